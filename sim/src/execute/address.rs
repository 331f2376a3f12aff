//! From an address to a place in memory, or to the reason that it names none.

use super::{Executor, Halt, Step};
use crate::error::FaultKind;
use crate::geometry::{Mask, lanes};
use crate::memory::{LOCAL_WINDOW, Place, RANK_SHIFT, Region, SHARED_WINDOW, VARIABLE_SHIFT};
use crate::program::Access;
use crate::types::Space;

#[derive(Clone, Copy)]
pub enum Target {
    Region(Place),
    /// An offset in the lane's own stack.
    Stack(usize),
}

/// What an instruction wants of an address.
#[derive(Clone, Copy)]
pub struct Request {
    pub space: Space,
    pub size: u32,
    pub align: u32,
    pub writes: bool,
    pub is_strong: bool,
}

impl Request {
    /// Emulated 8- and 16-bit atomics touch a buffer's last word whole.
    #[inline]
    pub fn fits(&self, region: &Region, offset: i64) -> bool {
        let is_word = self.size == 4 && (self.is_strong || !self.writes);
        let len = if is_word { region.len.next_multiple_of(4) } else { region.len };
        offset >= 0 && offset + i64::from(self.size) <= len.into()
    }
}

/// The allocation that an address is nearest to.
enum Nearest {
    Region { index: u32, offset: i64, space: Space },
    Stack(u64),
    Nothing,
}

impl Executor<'_> {
    #[inline(always)]
    pub(super) fn locate(&self, address: u64, request: Request, lane: usize) -> Step<Target> {
        if address & u64::from(request.align - 1) == 0 {
            match self.nearest(address, request.space) {
                Nearest::Region { index, offset, space } if allows(request, space) => {
                    let region = &self.hardware.memory.regions[index as usize];
                    if region.is_live && request.fits(region, offset) && self.can_reach(region) {
                        return Ok(Target::Region(Place { region: index, offset: offset as u32 }));
                    }
                }
                Nearest::Stack(offset)
                    if allows(request, Space::Local)
                        && offset + u64::from(request.size) <= self.context.frame_end as u64 =>
                {
                    return Ok(Target::Stack(offset as usize));
                }
                _ => {}
            }
        }
        Err(self.bad_address(address, request, lane))
    }

    #[inline]
    fn can_reach(&self, region: &Region) -> bool {
        region.devices >> self.grid.device & 1 == 1
    }

    /// For an instruction that cannot work on the stack.
    pub(super) fn locate_place(&self, address: u64, request: Request, lane: usize) -> Step<Place> {
        match self.locate(address, request, lane)? {
            Target::Region(place) => Ok(place),
            Target::Stack(_) => Err(self.on_the_stack(lane)),
        }
    }

    #[cold]
    pub(super) fn on_the_stack(&self, lane: usize) -> Box<Halt> {
        let fault = self.fault(
            FaultKind::Address,
            1 << lane,
            "an atomic or ordered access is on the stack, where it is undefined",
        );
        fault.with_help(
            "use a plain access, or move the value to shared or global memory. No other thread can reach the stack.",
        )
    }

    /// For an update that is not atomic in another block's shared memory.
    pub(super) fn check_own_block(&self, access: &Access, mask: Mask) -> Step {
        let nearest =
            |lane: usize| self.nearest(self.input(access.base)[lane].wrapping_add(access.offset), access.space);
        let is_remote = |&lane: &usize| matches!(nearest(lane), Nearest::Region { space: Space::SharedCluster, .. });
        let Some(lane) = lanes(mask).find(is_remote) else { return Ok(()) };
        let headline = "ptxas makes this update a plain load and store in another block's shared memory";
        Err(self
            .fault(FaultKind::Misuse, 1 << lane, headline)
            .with_help("use a loop around `atom.cas`, as `Atomic` does."))
    }

    #[inline(always)]
    fn nearest(&self, address: u64, space: Space) -> Nearest {
        const WINDOW: u64 = !0xffff_ffff;
        match (space, address & WINDOW) {
            (Space::Shared | Space::SharedCluster, _) | (_, SHARED_WINDOW) => self.nearest_shared(address as u32),
            (Space::Local | Space::Param, 0) | (_, LOCAL_WINDOW) => Nearest::Stack(address & !WINDOW),
            _ => match self.hardware.memory.find(address) {
                Some((index, offset)) => {
                    Nearest::Region { index, offset, space: self.hardware.memory.regions[index as usize].space }
                }
                None => Nearest::Nothing,
            },
        }
    }

    #[inline]
    fn nearest_shared(&self, address: u32) -> Nearest {
        // Just below a variable is nearer to it than to the one before.
        const SLACK: u32 = 4096;
        let (shifted, shared, geometry) = (address.wrapping_add(SLACK), &self.grid.shared, &self.grid.geometry);
        let (rank, variable) = (shifted >> RANK_SHIFT, (shifted % (1 << RANK_SHIFT)) >> VARIABLE_SHIFT);
        if variable >= shared.variables || rank >= geometry.cluster_size() {
            return Nearest::Nothing;
        }
        let offset = i64::from(shifted % (1 << VARIABLE_SHIFT)) - i64::from(SLACK);
        let space = if rank == self.warp.rank { Space::Shared } else { Space::SharedCluster };
        Nearest::Region {
            index: shared.regions(self.warp.seat - self.warp.rank + rank)[variable as usize],
            offset,
            space,
        }
    }

    #[cold]
    #[inline(never)]
    fn bad_address(&self, address: u64, request: Request, lane: usize) -> Box<Halt> {
        let what = format!("a {}-byte {}", request.size, if request.writes { "write" } else { "read" });
        let fault = |headline: String| self.fault(FaultKind::Address, 1 << lane, headline);
        // A pointer that was converted to the wrong space still says where it came from.
        let nearest = match self.nearest(address, request.space) {
            Nearest::Nothing if address >> 32 != 0 => {
                self.nearest(address.wrapping_add(request.space.window()), Space::Generic)
            }
            nearest => nearest,
        };
        let regions = &self.hardware.memory.regions;
        let (space, name) = match nearest {
            Nearest::Region { index, space, .. } => (space, self.grid.region_name(&self.hardware.memory, index)),
            Nearest::Stack(_) => (Space::Local, "the stack".to_owned()),
            Nearest::Nothing => {
                let fault = fault(format!(
                    "{what} at {address:#x} is outside every allocation in {}",
                    request.space.description()
                ));
                return match request.space {
                    Space::Shared | Space::SharedCluster => fault.with_help(
                        "check that the pointer is into shared memory, and that its rank is in the cluster.",
                    ),
                    _ => fault,
                };
            }
        };
        if !allows(Request { writes: false, ..request }, space) {
            let (named, actual) = (request.space.description(), space.description());
            let fault = fault(format!("{what} names {named}, but its address is in {actual} ({name})"));
            return fault.with_help("name the space that the pointer is in, or leave it generic.");
        }
        if !allows(request, space) {
            return fault(format!("{what} to {name}, which is read-only"));
        }
        let Nearest::Region { index, offset, .. } = nearest else {
            let problem = if address.is_multiple_of(request.align.into()) { "outside" } else { "misaligned in" };
            return fault(format!("{what} is {problem} the thread's stack"));
        };
        let region = &regions[index as usize];
        if !region.is_live && region.space == Space::Shared {
            let fault = fault(format!("{what} to {name}, in the shared memory of a block that has ended"));
            fault.with_help(
                "end the kernel with a cluster barrier, so that no block leaves while others use its memory.",
            )
        } else if !region.is_live {
            fault(format!("{what} to {name}, which has been freed"))
        } else if !self.can_reach(region) {
            let fault = fault(format!("{what} to {name}, which is on another device"));
            fault.with_help(
                "let this device reach it. For memory from `cuMemAlloc`, call `cuCtxEnablePeerAccess`. For memory from \
                 `cuMemAllocAsync`, which cudarc uses, call `cuMemPoolSetAccess`.",
            )
        } else if !request.fits(region, offset) {
            fault(format!("{what} at byte {offset} is outside {name}, which has {} bytes", region.len))
        } else {
            fault(format!(
                "{what} at byte {offset} of {name} is misaligned: it must be a multiple of {}",
                request.align
            ))
        }
    }
}

/// Whether an instruction may reach memory that is in `space`.
#[inline]
fn allows(request: Request, space: Space) -> bool {
    let is_named = match request.space {
        Space::Generic => true,
        Space::SharedCluster => matches!(space, Space::Shared | Space::SharedCluster),
        // A function's parameters are in its frame.
        Space::Param => matches!(space, Space::Param | Space::Local),
        named => named == space,
    };
    is_named && !(request.writes && matches!(space, Space::Const | Space::Param))
}
