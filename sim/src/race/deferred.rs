//! Plain reads of a page that nothing has written, listed a warp at a time and sorted out only if a write comes.

use super::{Group, Page, Races, Touch};
use crate::geometry::{Mask, first_lane, lanes};
use crate::memory::Place;
use crate::model::{Crowd, Stamp};
use crate::pages::{Granules, PAGE_BYTES};
use crate::program::Site;

/// A page that is read over and over is cheaper to check, which merges repeats.
const LONGEST_LIST: usize = 2048;

/// Each lane read `count` elements at `base + lane * stride`.
pub(super) struct Reads {
    site: Site,
    stamp: Stamp,
    base: u32,
    stride: u8,
    size: u8,
    count: u8,
}

impl Races {
    /// Lists the lanes' plain reads at `offsets` in a region. Returns the lanes that must be checked instead.
    pub fn defer_reads(
        &mut self,
        site: Site,
        stamp: Stamp,
        region: u32,
        offsets: &[u32; 32],
        [size, count]: [u32; 2],
    ) -> Mask {
        let (mut left, mut undeferred) = (stamp.lanes, 0);
        while left != 0 {
            let (lane, neighbour) = (first_lane(left), first_lane(left & (left - 1)));
            let offset = offsets[lane];
            let stride = if offsets[neighbour] == offset { 0 } else { size * count };
            let base = offset.wrapping_sub(lane as u32 * stride);
            let alike = (0..32).fold(0, |alike, other| {
                let own = offsets[other as usize];
                alike
                    | Mask::from((own == base.wrapping_add(other * stride)) & (own / PAGE_BYTES == offset / PAGE_BYTES))
                        << other
            });
            let stamp = Stamp { lanes: left & alike, ..stamp };
            left &= !alike;
            match self.pages.entry(Place { region, offset }) {
                Page::OnlyRead(list) if list.len() < LONGEST_LIST => {
                    list.push(Reads { site, stamp, base, stride: stride as u8, size: size as u8, count: count as u8 });
                }
                _ => undeferred |= stamp.lanes,
            }
        }
        undeferred
    }
}

impl Reads {
    pub(super) fn record_in(&self, page: &mut Granules<Vec<Group>>) {
        let (size, site) = (u32::from(self.size), self.site);
        let touch = Touch::new(false, None, size);
        for lane in lanes(self.stamp.lanes) {
            let (start, stamp) = (
                self.base.wrapping_add(lane as u32 * u32::from(self.stride)),
                Stamp { lanes: 1 << lane, ..self.stamp },
            );
            for element in 0..u32::from(self.count) {
                let place = Place { region: 0, offset: start + element * size };
                let (groups, bytes) = (&mut page[place.granule()], place.bytes(size));
                match groups.iter_mut().find(|group| group.is_for(site, touch, bytes)) {
                    Some(group) => group.members.add(stamp),
                    None => groups.push(Group { site, touch, bytes, members: Crowd::new(stamp) }),
                }
            }
        }
    }
}
