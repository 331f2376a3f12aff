//! Says who waits, where, and for what.

use super::{Reporter, place_name};
use crate::FaultKind;
use crate::execute::{Path, Stage, Wait, Warp, World};
use crate::geometry::Thread;
use crate::program::Site;

const GROUPS_SHOWN: usize = 6;

#[derive(Clone, Copy)]
pub enum Stall {
    /// Every thread is held at a barrier.
    Blocked,
    /// Those that are not held repeat themselves.
    Spinning,
    /// They do not repeat themselves exactly, but have polled for too long.
    GaveUp,
}

/// Threads that do the same thing at the same place.
struct Group {
    site: Site,
    stage: Option<Stage>,
    first: Thread,
    threads: u32,
    doing: String,
}

impl Reporter<'_> {
    pub fn hang(&mut self, world: &World, warps: &[Warp], stall: Stall, started: u32) {
        let mut in_order: Vec<_> = warps.iter().collect();
        in_order.sort_by_key(|warp| warp.id);
        let spinning = in_order.iter().flat_map(|warp| warp.paths.iter().map(|path| spinner(world, warp, path)));
        let held = in_order.iter().flat_map(|warp| warp.waits.iter().map(|wait| waiter(warp, wait)));
        let mut groups = Vec::<Group>::new();
        for group in spinning.chain(held) {
            match groups.iter_mut().find(|other| (other.site, other.stage) == (group.site, group.stage)) {
                Some(other) => other.threads += group.threads,
                None => groups.push(group),
            }
        }

        let describe = |group: &Group| {
            let others = if group.threads > 1 { format!(" (and {} more)", group.threads - 1) } else { String::new() };
            self.detail(
                world,
                &format!("{}{others} {}", world.geometry.thread_name(group.first), group.doing),
                group.site,
            )
        };
        let mut details: Vec<_> = groups.iter().take(GROUPS_SHOWN).map(describe).collect();
        if groups.len() > GROUPS_SHOWN {
            details.push(format!("other threads wait in {} more places", groups.len() - GROUPS_SHOWN));
        }
        let (geometry, resident) = (&world.geometry, world.shared.resident_blocks);
        let help = (started < geometry.blocks()).then(|| {
            let (first, last) = (geometry.block_name(started), geometry.block_name(geometry.blocks() - 1));
            let blocks = if first == last { format!("block {first}") } else { format!("blocks {first} to {last}") };
            details.push(format!("{blocks} never started, since only {resident} can be resident"));
            "blocks that wait for each other must all be resident: launch no more than the GPU can hold at once"
                .to_owned()
        });
        let headline = match stall {
            Stall::Blocked => "every thread waits for one that will never come",
            Stall::Spinning => "no thread can make progress",
            Stall::GaveUp => "the simulator gave up on threads that have long polled while none wrote data or exited",
        };
        self.add(
            FaultKind::Hang,
            headline,
            &details,
            help,
            self.places(world, groups.iter().take(GROUPS_SHOWN).map(|group| group.site)),
        );
    }
}

fn spinner(world: &World, warp: &Warp, path: &Path) -> Group {
    let latch = warp.spin.latch(path.lanes).unwrap_or(path.site);
    let is_in_loop = |site: Site| {
        let position = world.calls.position_in(latch.context, site);
        position.is_some_and(|pc| world.program.loop_ending_at(latch.pc).contains(&pc))
    };
    let (site, doing) = match warp.spin.last_poll(path.lanes).filter(|poll| is_in_loop(poll.site)) {
        Some(poll) => (poll.site, format!("polls {}", place_name(world, poll.place))),
        None => (latch, "loops for ever".to_owned()),
    };
    Group { site, stage: None, first: warp.thread(path.lanes), threads: path.lanes.count_ones(), doing }
}

fn waiter(warp: &Warp, wait: &Wait) -> Group {
    let doing = match wait.stage {
        Stage::Collective => "waits for the other lanes of its mask".to_owned(),
        Stage::Gathering => "waits at a barrier for the rest of its warp".to_owned(),
        Stage::Block(0) => "waits at the block's barrier".to_owned(),
        Stage::Block(number) => format!("waits at the block's barrier {number}"),
        Stage::Cluster => "waits at the cluster's barrier".to_owned(),
    };
    Group {
        site: wait.site,
        stage: Some(wait.stage),
        first: warp.thread(wait.lanes),
        threads: wait.lanes.count_ones(),
        doing,
    }
}
