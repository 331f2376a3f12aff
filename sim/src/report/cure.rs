//! Says why two accesses race, by looking for the synchronisation that nearly ordered them.

use crate::execute::{Calls, Warp, World};
use crate::geometry::{Geometry, Thread};
use crate::model::Link;
use crate::program::Site;
use crate::race::Race;
use crate::types::Scope;

/// `location` names a site in the user's source.
pub fn for_race(world: &World, warps: &[Warp], race: &Race, location: &dyn Fn(Site) -> String) -> String {
    let case = Case { geometry: &world.geometry, calls: &world.calls, race, location };
    // The later thread's own reads come first, and then those of its block, one of which may read a flag for all.
    let later = race.later.thread();
    let block = warps.iter().filter(|warp| warp.id.block() == later.warp.block());
    let views = block.flat_map(|warp| (0..32).map(move |lane| (Thread { warp: warp.id, lane }, &warp.views[lane])));
    let mut links: Vec<_> = views.flat_map(|(reader, view)| view.links().map(move |link| (reader, link))).collect();
    // An access that races is no synchronisation for itself.
    links.retain(|(_, link)| {
        [race.earlier.site, race.later.site].iter().all(|site| ![link.site, link.writer.site].contains(site))
    });
    links.sort_by_key(|(reader, _)| *reader != later);

    case.in_the_accesses()
        .or_else(|| links.iter().find_map(|&(reader, link)| case.in_the_acquire(reader, link)))
        .or_else(|| links.iter().find_map(|&(reader, link)| case.in_the_release(reader, link)))
        .unwrap_or_else(|| case.in_general())
}

struct Case<'a> {
    geometry: &'a Geometry,
    calls: &'a Calls,
    race: &'a Race,
    location: &'a dyn Fn(Site) -> String,
}

impl Case<'_> {
    /// The narrowest scope that holds both, and how far apart that makes them.
    fn distance(&self, a: Thread, b: Thread) -> (Scope, &'static str) {
        match self.geometry.in_scope(Scope::Cluster, a.warp.block(), b.warp.block()) {
            true if a.warp.block() == b.warp.block() => (Scope::Cta, "the same block"),
            true => (Scope::Cluster, "another block"),
            false if self.geometry.cluster_size() == 1 => (Scope::Gpu, "another block"),
            false => (Scope::Gpu, "another block and cluster"),
        }
    }

    fn in_the_accesses(&self) -> Option<String> {
        let Race { earlier, later, .. } = self.race;
        if self.race.lacks_proxy_fence {
            return Some("a bulk operation sees ordinary writes only through a proxy fence: put `fence_proxy::async_()` after them".into());
        }
        let scope = earlier.touch.scope.min(later.touch.scope)?;
        let (wanted, apart) = self.distance(earlier.thread(), later.thread());
        Some(match earlier.touch.common_scope(later.touch) {
            Some(_) => format!("one has scope `{scope:?}`, but the other is in {apart}: give both scope `{wanted:?}`"),
            None => format!(
                "atomics of {} and {} bytes are not atomic with each other: use one size",
                earlier.touch.size, later.touch.size
            ),
        })
    }

    /// For a read that found a release of the earlier access.
    fn in_the_acquire(&self, reader: Thread, link: &Link) -> Option<String> {
        let (earlier, later) = (self.race.earlier.stamp, self.race.later.thread());
        let covering = || link.releases.0.iter().filter(|(_, release)| release.clock.before.missing(earlier) == 0);
        let ((wanted, apart), read) = (self.distance(earlier.thread(), reader), (self.location)(link.site));
        let is_for_reader =
            |instance| self.geometry.instances(reader.warp.block(), Scope::Gpu).any(|own| own == instance);
        if !covering().any(|(&instance, _)| is_for_reader(instance)) {
            let (_, release) = covering().next_back()?;
            let (scope, at) = (release.scope, (self.location)(release.site));
            return Some(format!(
                "the release at {at} has scope `{scope:?}`, but the reader is in {apart}: give it scope `{wanted:?}`"
            ));
        }
        let acquire = link.semantics.scope.filter(|_| link.semantics.acquires).max(link.fence);
        Some(match acquire.min(link.semantics.scope) {
            None => format!(
                "the read at {read} finds a release, but does not acquire: make it `Acquire`, or follow it with a fence"
            ),
            Some(scope) if scope < wanted => {
                format!(
                    "the acquire for the read at {read} has scope `{scope:?}`, but the writer is in {apart}: give it scope `{wanted:?}`"
                )
            }
            Some(_) if reader != later => {
                format!(
                    "only {} acquired, at {read}: put a barrier after that, before other threads go on",
                    self.geometry.thread_name(reader)
                )
            }
            Some(_) => format!("the write that {read} acquires is out of its scope: give both scope `{wanted:?}`"),
        })
    }

    /// For a flag that is written after the earlier access and read before the later one, and does not release it.
    fn in_the_release(&self, reader: Thread, link: &Link) -> Option<String> {
        let (Race { earlier, later, .. }, writer) = (self.race, link.writer);
        let (write, read) = ((self.location)(writer.site), (self.location)(link.site));
        let (is_same_thread, has_release) = (writer.stamp.thread() == earlier.thread(), !link.releases.0.is_empty());
        if earlier.stamp.warp.is_agent()
            || writer.stamp.warp.is_agent()
            || self.calls.order(link.site, later.site).is_gt()
        {
            return None;
        }
        if self.calls.order(writer.site, earlier.site).is_lt() {
            let cure =
                format!("the release at {write} comes too early: put it after the access that it should publish");
            return (is_same_thread && has_release).then_some(cure);
        }
        // Within a block, a barrier is the likelier cure unless these very threads wrote and read the flag. Across
        // blocks, the last writer of a counter stands for all of them.
        let is_related = match self.distance(earlier.thread(), later.thread()) {
            (Scope::Cta, _) => is_same_thread && reader == later.thread(),
            _ => writer.stamp.warp.block() == earlier.stamp.warp.block() || !has_release && link.site == writer.site,
        };
        let (wanted, apart) = self.distance(writer.stamp.thread(), reader);
        is_related.then(|| {
            if writer.scope < wanted {
                let scope = writer.scope;
                format!("the write at {write} has scope `{scope:?}`, but the reader is in {apart}: give it scope `{wanted:?}`")
            } else if has_release && !is_same_thread {
                let releaser = self.geometry.thread_name(writer.stamp.thread());
                format!("{releaser} releases at {write} only what it has done or waited for: put a barrier before its release")
            } else {
                let acquires = link.semantics.acquires || link.fence.is_some();
                let acquire = if acquires { String::new() } else { format!(", and the read at {read} `Acquire`") };
                format!("a relaxed or volatile write orders nothing: make the write at {write} `Release`{acquire}")
            }
        })
    }

    fn in_general(&self) -> String {
        let Race { earlier, later, .. } = self.race;
        let (first, second) = (earlier.thread(), later.thread());
        let order = match self.distance(first, second) {
            _ if first.warp.is_agent() || second.warp.is_agent() => {
                return "an asynchronous operation may touch its memory until its mbarrier or group is waited for"
                    .into();
            }
            _ if first.warp == second.warp => {
                "put `warp::sync` (`__syncwarp`) between them, since lanes are not in step".into()
            }
            (Scope::Cta, _) => "put a block barrier between them".into(),
            (scope, _) => format!(
                "order them by a release and an acquire of scope `{scope:?}`, with a block barrier where one thread does \
                 either for its block"
            ),
        };
        match [(earlier, later), (later, earlier)].iter().find(|(_, other)| other.touch.scope.is_some()) {
            Some((plain, _)) => format!("make the access at {} atomic too, or {order}", (self.location)(plain.site)),
            None => format!("make both atomic, or {order}"),
        }
    }
}
