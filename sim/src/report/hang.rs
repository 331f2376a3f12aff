//! Says who waits, where, and for what.

use super::{LaunchRecord, Reporter, sorted};
use crate::error::FaultKind;
use crate::execute::{Path, Poll, Polled, Stage, Wait, Warp};
use crate::geometry::Thread;
use crate::limits;
use crate::memory::Memory;
use crate::program::Site;
use crate::schedule::Obstacle;

const GROUPS_SHOWN: usize = 6;

/// Threads that do the same thing at the same place.
struct Group {
    site: Site,
    stage: Option<Stage>,
    first: Thread,
    threads: u32,
    doing: String,
}

impl Reporter {
    pub fn hang(&mut self, record: &LaunchRecord, memory: &Memory) {
        let (mut details, places) = record.whereabouts(memory, "loops for ever");
        let (grid, (started, _)) = (&record.launch.grid, record.launch.blocks());
        let (geometry, resident) = (&grid.geometry, grid.shared.resident_blocks);
        let help = (started < geometry.blocks()).then(|| {
            let (first, last) = (geometry.block_name(started), geometry.block_name(geometry.blocks() - 1));
            let blocks = if first == last { format!("block {first}") } else { format!("blocks {first} to {last}") };
            details.push(format!("{blocks} never started, since only {resident} can be resident"));
            "launch no more blocks than the GPU can hold at once. Blocks that wait for each other must all be resident."
                .to_owned()
        });
        let polls_the_host = record.launch.warps().iter().any(|warp| {
            let mut polls = warp.paths.iter().filter_map(|path| warp.polling.last_poll(path.lanes));
            polls.any(|poll| memory.region(poll.place).host.is_some())
        });
        let help = help.or(polls_the_host.then(|| {
            "have the host write what the kernel waits for before the host itself waits for the kernel.".to_owned()
        }));
        details.extend(
            record.call.as_ref().map(|call| format!("`{}` was launched by {call}", record.launch.program.name())),
        );
        details.extend(record.trail(memory));
        let headline = match record.launch.warps().iter().all(|warp| warp.paths.is_empty()) {
            true => "every thread waits for one that will never come",
            false => "no thread can make progress",
        };
        self.add(FaultKind::Hang, headline, &details, help, places);
    }

    /// What to say of a launch that has reached its limit of instructions.
    pub fn undecided(&self, record: &LaunchRecord, memory: &Memory, limit: u64) -> String {
        let headline = format!("undecided: after {limit} instructions, the launch has neither ended nor provably hung");
        let help = "if it should end, raise the limit with `--limit` or `Device::set_instruction_limit`.".to_owned();
        self.message(&headline, &record.whereabouts(memory, "is in a loop").0, Some(help))
    }

    pub fn unsearchable(&self, record: &LaunchRecord, memory: &Memory, obstacle: Obstacle) -> String {
        match obstacle {
            Obstacle::OldTarget => {
                "undecided: a search cannot keep a warp's lanes together, as they are before sm_70; \
                                    build for sm_70 or later, launch blocks of one thread, or use seeds"
                    .to_owned()
            }
            Obstacle::Threads => {
                "undecided: the launch has too many threads to search; launch two to four, or use seeds".to_owned()
            }
            Obstacle::Events => {
                let headline =
                    format!("undecided: one launch makes over {} atomic accesses and fences", limits::SEARCHED_EVENTS);
                let help = "use a smaller input, or seeds. A spin is a wait only if its laps change nothing, so one \
                            that stores or that counts its tries has no end of executions.";
                self.message(&headline, &record.whereabouts(memory, "is in a loop").0, Some(help.to_owned()))
            }
            Obstacle::Laps(latch) => {
                let headline = format!("undecided: the search finds no end to the loop at {}", record.location(latch));
                let help = "give the loop a limit of a few tries, let it wait with loads alone, or use seeds. A spin is \
                            a wait only if its laps change nothing, so one that stores or that counts its tries has no \
                            end of executions.";
                self.message(&headline, &record.whereabouts(memory, "is in a loop").0, Some(help.to_owned()))
            }
        }
    }
}

impl LaunchRecord {
    /// A paragraph for each group of threads, and their places. `looping` describes a loop that polls nothing.
    fn whereabouts(&self, memory: &Memory, looping: &str) -> (Vec<String>, Vec<String>) {
        let mut in_order: Vec<_> = self.launch.warps().iter().collect();
        in_order.sort_by_key(|warp| warp.id);
        let running =
            in_order.iter().flat_map(|warp| warp.paths.iter().map(|path| self.runner(memory, warp, path, looping)));
        let held = in_order.iter().flat_map(|warp| warp.waits.iter().map(|wait| waiter(warp, wait)));
        let mut groups = Vec::<Group>::new();
        for group in running.chain(held) {
            match groups.iter_mut().find(|other| (other.site, other.stage) == (group.site, group.stage)) {
                Some(other) => other.threads += group.threads,
                None => groups.push(group),
            }
        }

        let describe = |group: &Group| {
            self.detail(
                &format!("{} {}", self.launch.grid.threads_name(group.first, group.threads), group.doing),
                group.site,
            )
        };
        let mut details: Vec<_> = groups.iter().take(GROUPS_SHOWN).map(describe).collect();
        if groups.len() > GROUPS_SHOWN {
            details.push(format!("other threads wait in {} more places", groups.len() - GROUPS_SHOWN));
        }
        (details, sorted(groups.iter().take(GROUPS_SHOWN).map(|group| self.location(group.site))))
    }

    fn runner(&self, memory: &Memory, warp: &Warp, path: &Path, looping: &str) -> Group {
        let in_loop = |site: Site| Some(Site { pc: self.launch.program.latch_around(site.pc)?, ..site });
        let (site, doing, lanes) =
            match (warp.polling.last_poll(path.lanes), self.launch.grid.calls.chain(path.site).find_map(in_loop)) {
                (Some(poll), Some(_)) => {
                    (poll.site, self.polling(memory, poll), Some(1 << poll.lane).filter(|lane| lane & path.lanes != 0))
                }
                (None, Some(latch)) => (latch, looping.to_owned(), None),
                (_, None) => (path.site, "is running".to_owned(), None),
            };
        Group {
            site,
            stage: None,
            first: warp.thread(lanes.unwrap_or(path.lanes)),
            threads: path.lanes.count_ones(),
            doing,
        }
    }

    fn polling(&self, memory: &Memory, poll: &Poll) -> String {
        let (grid, value) = (&self.launch.grid, poll.value);
        let found = match grid.mbarriers.get(&poll.place).filter(|_| poll.polled == Polled::Mbarrier) {
            Some(mbarrier) => format!(
                "an mbarrier whose phase {} lacks {} arrivals and {} bytes",
                mbarrier.phase, mbarrier.pending, mbarrier.bytes
            ),
            None if value > 0xffff => format!("{value} ({value:#x})"),
            None => value.to_string(),
        };
        format!("polls {}, and finds {found}", grid.place_name(memory, poll.place))
    }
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
