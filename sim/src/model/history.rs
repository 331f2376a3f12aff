//! The recent strong writes to each location: what they release, and which of them a load may still return.

use std::collections::VecDeque;

use super::{Actor, Crowd, Link, Model, Releases, Stamp, Writer};
use crate::memory::Place;
use crate::pages::{Granules, Pages, granules};
use crate::random::Random;
use crate::types::{Scope, Semantics};

/// How many overwritten values a location keeps.
const OLDER_VALUES: usize = 7;
/// When more warps than this have read a value, no thread gets an older one. That spares looking at them all.
const READERS_CONSULTED: usize = 8;

#[derive(Default)]
struct Write {
    value: u128,
    /// `None` for the value from before the first strong write of this shape.
    writer: Option<Writer>,
    releases: Releases,
    /// Whether it is an update that only passes on other threads' releases.
    is_relay: bool,
    readers: Option<Crowd>,
}

struct Location {
    /// The bytes of its granule that it last wrote.
    bytes: u16,
    /// False once a write of another size has taken some of them.
    is_whole: bool,
    newest: Write,
    older: VecDeque<Write>,
}

pub struct Histories {
    pages: Pages<Option<Granules<Vec<Location>>>>,
    /// No strong read looks at the regions from this one up, so they need no history.
    kept_regions: u32,
    /// False if no load will ask for an older value.
    keeps_older: bool,
    /// Whether a warp sees its own lanes' writes at once, as before sm_70.
    warps_are_coherent: bool,
}

impl Histories {
    pub fn new(kept_regions: u32, keeps_older: bool, warps_are_coherent: bool) -> Self {
        Self { pages: Pages::default(), kept_regions, keeps_older, warps_are_coherent }
    }

    #[inline]
    pub fn keeps(&self, region: u32) -> bool {
        region < self.kept_regions
    }

    #[inline]
    fn locations(&mut self, place: Place) -> Option<&mut Vec<Location>> {
        Some(&mut self.pages.get_mut(place)?.as_mut()?[place.granule()])
    }

    /// A strong read. With `random` it may choose an older value, which it then returns.
    pub fn read(
        &mut self,
        model: &Model,
        actor: &mut Actor,
        (place, size): (Place, u32),
        semantics: Semantics,
        mut random: Option<&mut Random>,
    ) -> Option<u128> {
        let (bytes, warps_are_coherent) = (place.bytes(size), self.warps_are_coherent);
        let mut stale = None;
        for location in self.locations(place)?.iter_mut().filter(|location| location.bytes & bytes != 0) {
            let is_same_shape = location.is_exactly(bytes);
            if !is_same_shape {
                // This reader is not recorded, so nobody may go back past what it saw.
                location.older.clear();
            }
            let age = match &mut random {
                Some(random) if !location.older.is_empty() => match random.one_in(2) {
                    true => random.below(location.oldest_allowed(actor, warps_are_coherent) + 1),
                    false => 0,
                },
                _ => 0,
            };
            let write = if age == 0 { &mut location.newest } else { &mut location.older[age - 1] };
            stale = stale.or((age > 0).then_some(write.value));
            write.read(model, actor, semantics, is_same_shape);
        }
        stale
    }

    /// A strong write of `new` over `old`. An update continues the releases before it, and a store cuts them.
    #[inline]
    pub fn write(
        &mut self,
        model: &Model,
        actor: &Actor,
        (place, size): (Place, u32),
        (semantics, scope): (Semantics, Scope),
        is_update: bool,
        [old, new]: [u128; 2],
    ) {
        if !self.keeps(place.region) {
            return;
        }
        let (bytes, locations) =
            (place.bytes(size), &mut self.pages.entry(place).get_or_insert_with(granules)[place.granule()]);
        let index = locations.iter().position(|location| location.is_exactly(bytes));
        let index = index.unwrap_or_else(|| reshape(locations, bytes, old));
        let Location { newest, older, .. } = &mut locations[index];

        // A thread's own release also covers its later stores.
        let is_own =
            !newest.is_relay && newest.writer.is_some_and(|writer| writer.stamp.thread() == actor.stamp.thread());
        let continues = newest.releases.0.is_empty()
            || is_own
            || is_update && newest.writer.as_ref().is_none_or(|writer| model.are_in_scope(writer, actor, scope));
        if self.keeps_older {
            let next = Write { releases: newest.releases.clone(), ..Write::default() };
            older.truncate(OLDER_VALUES - 1);
            older.push_front(std::mem::replace(newest, next));
        }
        if !continues {
            newest.releases = Releases::default();
        }
        model.release(actor, semantics, &mut newest.releases);
        (newest.value, newest.readers, newest.is_relay) = (new, None, is_update && !is_own && !semantics.releases);
        newest.writer = Some(Writer { stamp: actor.stamp, site: actor.site, scope });
    }

    /// A plain write.
    #[inline]
    pub fn overwrite(&mut self, place: Place, size: u32) {
        if let Some(locations) = self.locations(place).filter(|locations| !locations.is_empty()) {
            take_bytes(locations, place.bytes(size));
        }
    }

    /// Whether the newest strong write here has been read, by this access or by one that happens before it.
    /// The writes up to that one then come before this access. `updating` is its scope, if it is an update.
    pub fn is_observed(
        &mut self,
        model: &Model,
        actor: &Actor,
        (place, size): (Place, u32),
        updating: Option<Scope>,
    ) -> bool {
        let bytes = place.bytes(size);
        let is_observed = |location: &Location| {
            let Write { writer: Some(writer), readers, .. } = &location.newest else { return false };
            let precedes = |stamp: Stamp| actor.unordered(stamp) != stamp.lanes;
            updating.is_some_and(|scope| location.is_exactly(bytes) && model.are_in_scope(writer, actor, scope))
                || precedes(writer.stamp)
                || readers.as_ref().is_some_and(|readers| readers.has(actor.stamp) || readers.stamps().any(precedes))
        };
        self.locations(place).is_some_and(|locations| {
            let mut overlapping = locations.iter().filter(|location| location.bytes & bytes != 0).peekable();
            overlapping.peek().is_some() && overlapping.all(is_observed)
        })
    }

    pub fn forget(&mut self, region: u32) {
        self.pages.take(region);
    }
}

impl Location {
    #[inline]
    fn is_exactly(&self, bytes: u16) -> bool {
        self.bytes == bytes && self.is_whole
    }

    /// Coherence: a thread cannot go back past a write that it knows of, or knows to have been read.
    fn oldest_allowed(&self, actor: &Actor, warps_are_coherent: bool) -> usize {
        let must_see = |stamp: Stamp| actor.must_see(stamp) || warps_are_coherent && stamp.warp == actor.stamp.warp;
        let binds = |write: &Write| {
            write.writer.is_none_or(|writer| must_see(writer.stamp))
                || write
                    .readers
                    .as_ref()
                    .is_some_and(|readers| readers.len() > READERS_CONSULTED || readers.stamps().any(must_see))
        };
        std::iter::once(&self.newest).chain(&self.older).position(binds).unwrap_or(self.older.len())
    }
}

impl Write {
    fn read(&mut self, model: &Model, actor: &mut Actor, semantics: Semantics, is_same_shape: bool) {
        if let Some(writer) = self.writer.filter(|writer| writer.stamp.thread() != actor.stamp.thread()) {
            actor.view.link(Link { site: actor.site, semantics, fence: None, writer, releases: self.releases.clone() });
            if !semantics.scope.is_some_and(|scope| model.are_in_scope(&writer, actor, scope)) {
                return;
            }
            // A thread's first read is the one that others can come after.
            match &mut self.readers {
                _ if !is_same_shape => {}
                Some(readers) if readers.has(actor.stamp) => {}
                Some(readers) => readers.add(actor.stamp),
                none => *none = Some(Crowd::new(actor.stamp)),
            }
        }
        model.acquire(actor, semantics, &self.releases);
    }
}

/// Starts a location of a new shape, which inherits the releases of those that it overlaps.
#[cold]
fn reshape(locations: &mut Vec<Location>, bytes: u16, value: u128) -> usize {
    let mut newest = Write { value, ..Write::default() };
    for overlapped in locations.iter().filter(|location| location.bytes & bytes != 0) {
        newest.releases.add_all(&overlapped.newest.releases);
    }
    take_bytes(locations, bytes);
    locations.reserve_exact(1);
    locations.push(Location { bytes, is_whole: true, newest, older: VecDeque::new() });
    locations.len() - 1
}

fn take_bytes(locations: &mut Vec<Location>, bytes: u16) {
    locations.retain_mut(|location| {
        if location.bytes & bytes != 0 {
            (location.bytes, location.is_whole) = (location.bytes & !bytes, false);
            location.older.clear();
        }
        location.bytes != 0
    });
}
