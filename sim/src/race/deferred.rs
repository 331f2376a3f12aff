//! Accesses that cannot race yet. They are noted a warp at a time, and sorted into groups only if one comes that
//! could race with them.

use super::{Group, Page, Races, Touch};
use crate::geometry::{Mask, WarpId, first_lane, lanes, mask_of};
use crate::memory::Place;
use crate::model::{Crowd, Stamp, Time};
use crate::pages::{Granules, PAGE_BYTES, granules};
use crate::program::Site;

/// Past these, groups are cheaper, since they merge repeats.
const MOST_READS: usize = 2048;
const MOST_UPDATES: usize = 64;

/// One instruction's accesses, all in one region.
pub struct Spread {
    pub site: Site,
    pub stamp: Stamp,
    pub region: u32,
    pub offsets: [u32; 32],
}

impl Spread {
    /// The lanes whose access is in the same page as `lane`'s.
    #[inline]
    fn sharing_page(&self, lane: usize) -> Mask {
        mask_of(|other| (self.offsets[other] ^ self.offsets[lane]) < PAGE_BYTES)
    }

    fn place(&self, lane: usize) -> Place {
        Place { region: self.region, offset: self.offsets[lane] }
    }
}

/// Plain reads of a page that has had nothing else. Each lane read `count` elements at `base + lane * stride`.
pub(super) struct Reads {
    site: Site,
    stamp: Stamp,
    base: u32,
    touch: Touch,
    stride: u8,
    count: u8,
}

/// One warp's atomic updates of a page of its block's, since a barrier that all else there came before.
pub(super) struct Updates {
    site: Site,
    touch: Touch,
    warp: WarpId,
    time: Time,
    lanes_by_word: Box<[Mask; PAGE_BYTES as usize / 4]>,
}

impl Races {
    /// Returns the lanes that must be checked instead.
    pub fn defer_reads(&mut self, spread: &Spread, touch: Touch, count: u32) -> Mask {
        let (offsets, mut left, mut undeferred) = (&spread.offsets, spread.stamp.lanes, 0);
        while left != 0 {
            let (lane, neighbour) = (first_lane(left), first_lane(left & (left - 1)));
            let stride = if offsets[neighbour] == offsets[lane] { 0 } else { u32::from(touch.size) * count };
            let base = offsets[lane].wrapping_sub(lane as u32 * stride);
            let in_step = mask_of(|other| offsets[other] == base.wrapping_add(other as u32 * stride));
            let stamp = Stamp { lanes: left & in_step & spread.sharing_page(lane), ..spread.stamp };
            left &= !stamp.lanes;
            let page = self.pages.entry(spread.place(lane));
            if page.groups.is_none() && page.reads.len() < MOST_READS {
                page.reads.push(Reads {
                    site: spread.site,
                    stamp,
                    base,
                    touch,
                    stride: stride as u8,
                    count: count as u8,
                });
            } else {
                undeferred |= stamp.lanes;
            }
        }
        undeferred
    }

    /// `barrier` is when the warp's block last met. Returns the lanes that must be checked instead.
    pub fn defer_updates(&mut self, spread: &Spread, touch: Touch, barrier: Time) -> Mask {
        let (Stamp { warp, time, lanes: mut left }, site, mut undeferred) = (spread.stamp, spread.site, 0);
        while left != 0 {
            let (lane, page) = (first_lane(left), self.pages.entry(spread.place(first_lane(left))));
            let here = left & spread.sharing_page(lane);
            left &= !here;
            let index =
                page.updates.iter().position(|known| (known.warp, known.time, known.site) == (warp, time, site));
            let index = index.or_else(|| {
                let commutes = |known: &Updates| known.touch == touch && known.warp.block() == warp.block();
                if page.updates.len() == MOST_UPDATES || !page.updates.iter().all(commutes) {
                    page.sort_out(&mut self.checked_bytes);
                }
                page.extent.is_before(warp.block(), barrier).then(|| {
                    page.updates.push(Updates {
                        site,
                        touch,
                        warp,
                        time,
                        lanes_by_word: Box::new([0; PAGE_BYTES as usize / 4]),
                    });
                    page.updates.len() - 1
                })
            });
            match index.map(|index| &mut page.updates[index].lanes_by_word) {
                Some(words) => {
                    lanes(here).for_each(|lane| words[(spread.offsets[lane] % PAGE_BYTES / 4) as usize] |= 1 << lane)
                }
                None => undeferred |= here,
            }
        }
        undeferred
    }
}

impl Page {
    #[inline]
    pub(super) fn sort_out(&mut self, checked_bytes: &mut usize) -> &mut Granules<Vec<Group>> {
        let groups = self.groups.get_or_insert_with(|| {
            *checked_bytes += PAGE_BYTES as usize;
            granules()
        });
        if !self.reads.is_empty() || !self.updates.is_empty() {
            std::mem::take(&mut self.reads).iter().for_each(|reads| reads.record_in(groups));
            for updates in self.updates.drain(..) {
                self.extent.include(updates.warp, updates.time);
                updates.record_in(groups);
            }
        }
        groups
    }
}

impl Reads {
    fn record_in(&self, page: &mut Granules<Vec<Group>>) {
        for lane in lanes(self.stamp.lanes) {
            let start = self.base.wrapping_add(lane as u32 * u32::from(self.stride));
            for offset in (start..).step_by(self.touch.size.into()).take(self.count.into()) {
                record(page, offset, self.site, self.touch, Stamp { lanes: 1 << lane, ..self.stamp });
            }
        }
    }
}

impl Updates {
    fn record_in(&self, page: &mut Granules<Vec<Group>>) {
        for (offset, &lanes) in (0..).step_by(4).zip(&*self.lanes_by_word).filter(|(_, lanes)| **lanes != 0) {
            record(page, offset, self.site, self.touch, Stamp { warp: self.warp, lanes, time: self.time });
        }
    }
}

fn record(page: &mut Granules<Vec<Group>>, offset: u32, site: Site, touch: Touch, stamp: Stamp) {
    let place = Place { region: 0, offset };
    let (groups, bytes) = (&mut page[place.granule()], place.bytes(touch.size.into()));
    match groups.iter_mut().find(|group| group.is_for(site, touch, bytes)) {
        Some(group) => group.members.add(stamp),
        None => groups.push(Group { site, touch, bytes, members: Crowd::new(stamp) }),
    }
}
