//! Threads, and how a launch groups them.

use crate::types::Scope;

/// A set of one warp's lanes.
pub type Mask = u32;

/// The lanes of `mask`, lowest first.
#[inline]
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[inline]
pub fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize % 32
}

/// As [`lanes_where`] for all lanes, in a form that the compiler vectorises.
#[inline]
pub fn mask_of(test: impl Fn(usize) -> bool) -> Mask {
    (0..32).fold(0, |passed, lane| passed | Mask::from(test(lane)).wrapping_neg() & 1 << lane)
}

/// The lanes of `mask` that pass `test`.
#[inline]
pub fn lanes_where(mask: Mask, mut test: impl FnMut(usize) -> bool) -> Mask {
    lanes(mask).fold(0, |passed, lane| passed | Mask::from(test(lane)) << lane)
}

/// A warp of the grid, or its *agent*, which carries out its asynchronous operations.
///
/// A block's warps share all but the low [`WarpId::INDEX_BITS`], so that a clock can cover them with one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WarpId(pub u32);

impl WarpId {
    pub const INDEX_BITS: u32 = 6;
    const AGENT: u32 = 1 << Self::INDEX_BITS;

    pub fn new(block: u32, index: u32) -> Self {
        Self(block << (Self::INDEX_BITS + 1) | index)
    }

    pub fn block(self) -> u32 {
        self.0 >> (Self::INDEX_BITS + 1)
    }

    pub fn index(self) -> u32 {
        self.0 % Self::AGENT
    }

    pub fn agent(self) -> Self {
        Self(self.0 | Self::AGENT)
    }

    pub fn is_agent(self) -> bool {
        self.0 & Self::AGENT != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub warp: WarpId,
    pub lane: usize,
}

/// The threads that a scope holds, as one thread sees it: one block, one cluster, or the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instance {
    pub scope: Scope,
    index: u32,
}

pub type Dimensions = [u32; 3];

/// The shape of a launch. Blocks are numbered a cluster at a time, which is also the order in which they start.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub grid: Dimensions,
    pub block: Dimensions,
    pub cluster: Dimensions,
}

pub fn coordinates(index: u32, [x, y, _]: Dimensions) -> Dimensions {
    [index % x, index / x % y, index / x / y]
}

impl Geometry {
    pub fn blocks(&self) -> u32 {
        self.grid.iter().product()
    }

    pub fn threads(&self) -> u32 {
        self.block.iter().product()
    }

    pub fn warps(&self) -> u32 {
        self.threads().div_ceil(32)
    }

    pub fn cluster_size(&self) -> u32 {
        self.cluster.iter().product()
    }

    pub fn clusters(&self) -> Dimensions {
        std::array::from_fn(|axis| self.grid[axis] / self.cluster[axis])
    }

    pub fn rank(&self, block: u32) -> u32 {
        block % self.cluster_size()
    }

    pub fn cluster_coordinates(&self, block: u32) -> Dimensions {
        coordinates(block / self.cluster_size(), self.clusters())
    }

    pub fn block_coordinates(&self, block: u32) -> Dimensions {
        let (cluster, within) = (self.cluster_coordinates(block), coordinates(self.rank(block), self.cluster));
        std::array::from_fn(|axis| cluster[axis] * self.cluster[axis] + within[axis])
    }

    /// Whether `scope`, from one of these blocks, holds the other.
    #[inline]
    pub fn in_scope(&self, scope: Scope, a: u32, b: u32) -> bool {
        a == b || scope >= Scope::Gpu || scope == Scope::Cluster && a / self.cluster_size() == b / self.cluster_size()
    }

    /// The instances around `block`, up to that of `scope`. A cluster of one block is that block.
    pub fn instances(&self, block: u32, scope: Scope) -> impl Iterator<Item = Instance> + use<> {
        let size = self.cluster_size();
        let around = [(Scope::Cta, block), (Scope::Cluster, block / size), (Scope::Gpu, 0)];
        let wanted = move |&(level, _): &(Scope, u32)| level <= scope && (level != Scope::Cluster || size > 1);
        around.into_iter().filter(wanted).map(|(scope, index)| Instance { scope, index })
    }

    pub fn block_name(&self, block: u32) -> String {
        position(self.block_coordinates(block), self.grid)
    }

    pub fn thread_name(&self, thread: Thread) -> String {
        let within = coordinates(thread.warp.index() * 32 + thread.lane as u32, self.block);
        let mut name =
            format!("thread {} of block {}", position(within, self.block), self.block_name(thread.warp.block()));
        if thread.warp.is_agent() {
            name += ", asynchronously";
        }
        name
    }
}

fn position([x, y, z]: Dimensions, extent: Dimensions) -> String {
    if extent[1..] == [1, 1] { x.to_string() } else { format!("({x}, {y}, {z})") }
}
