//! The bytes of buffers, statics and shared variables, and the addresses that name them.
//!
//! Every allocation is a *region* with a wide gap around it, so that an overrun names the region that it left.

use std::collections::VecDeque;

use crate::error::require;
use crate::types::Space;
use crate::{Error, limits};

/// The upper half of a generic address says what it points to: one of these, or a region.
pub const SHARED_WINDOW: u64 = 1 << 32;
pub const LOCAL_WINDOW: u64 = 2 << 32;
pub const CODE_WINDOW: u64 = 3 << 32;
pub const FIRST_REGION: u64 = 16 << 32;
/// Set in the addresses of constants and kernel parameters.
pub const READ_ONLY: u64 = 1 << 47;
/// A region starts in the middle of its 4 GiB.
const REGION_START: u64 = 1 << 31;

/// A shared address is a block's rank in its cluster, a variable's number, and an offset.
pub const RANK_SHIFT: u32 = 28;
pub const VARIABLE_SHIFT: u32 = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub region: u32,
    pub offset: u32,
}

impl Place {
    #[inline]
    pub fn add(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

pub struct Region {
    pub space: Space,
    pub name: String,
    pub len: u32,
    /// Padded to whole words.
    pub bytes: Vec<u8>,
    /// False once it is freed, or its block has ended.
    pub is_live: bool,
}

impl Region {
    pub fn new(space: Space, name: String, len: usize) -> Self {
        Self { space, name, len: len as u32, bytes: vec![0; len.next_multiple_of(4)], is_live: true }
    }
}

#[derive(Default)]
pub struct Memory {
    /// During a launch, the resident blocks' shared variables follow the allocations.
    pub regions: Vec<Region>,
    /// Reused as late as possible, so that a dangling pointer is seen.
    freed: VecDeque<u32>,
    allocated: usize,
}

impl Memory {
    pub fn allocate(&mut self, space: Space, name: String, len: usize) -> Result<u32, Error> {
        let (one, all) = (limits::BUFFER_BYTES, limits::DEVICE_BYTES);
        require!(len <= one, "{name} is over the limit of {} GiB for one allocation; use a smaller input", one >> 30);
        require!(self.allocated + len <= all, "{name} takes the device past its {} GiB; drop other buffers", all >> 30);
        let index = if self.regions.len() < limits::ALLOCATIONS {
            self.regions.push(Region::new(space, name, len));
            self.regions.len() as u32 - 1
        } else {
            require!(!self.freed.is_empty(), "the device has {} allocations already; drop some", limits::ALLOCATIONS);
            let index = self.freed.pop_front().unwrap_or_default();
            self.regions[index as usize] = Region::new(space, name, len);
            index
        };
        self.allocated += len;
        Ok(index)
    }

    pub fn free(&mut self, index: u32) {
        let region = &mut self.regions[index as usize];
        self.allocated -= region.len as usize;
        (region.bytes, region.is_live) = (Vec::new(), false);
        self.freed.push_back(index);
    }

    pub fn address(&self, index: u32) -> u64 {
        let flag = if self.regions[index as usize].space == Space::Global { 0 } else { READ_ONLY };
        flag | (FIRST_REGION + (u64::from(index) << 32) + REGION_START)
    }

    /// The allocation that `address` is nearest to, and the distance from its start.
    #[inline]
    pub fn find(&self, address: u64) -> Option<(u32, i64)> {
        let index = (address & !READ_ONLY).checked_sub(FIRST_REGION)? >> 32;
        let region = self.regions.get(index as usize)?;
        (region.space != Space::Shared).then(|| (index as u32, i64::from(address as u32) - REGION_START as i64))
    }

    #[inline]
    pub fn read(&self, place: Place, size: u32) -> u128 {
        read(&self.regions[place.region as usize].bytes[place.offset as usize..], size)
    }

    #[inline]
    pub fn write(&mut self, place: Place, size: u32, value: u128) {
        write(&mut self.regions[place.region as usize].bytes[place.offset as usize..], size, value);
    }
}

/// The little-endian value at the start of `bytes`. Each size is a copy of fixed length, which is one instruction.
#[inline]
pub fn read(bytes: &[u8], size: u32) -> u128 {
    fn exactly<const N: usize>(bytes: &[u8]) -> u128 {
        let mut value = [0; 16];
        value[..N].copy_from_slice(&bytes[..N]);
        u128::from_le_bytes(value)
    }
    match size {
        1 => exactly::<1>(bytes),
        2 => exactly::<2>(bytes),
        4 => exactly::<4>(bytes),
        8 => exactly::<8>(bytes),
        _ => exactly::<16>(bytes),
    }
}

#[inline]
pub fn write(bytes: &mut [u8], size: u32, value: u128) {
    let value = value.to_le_bytes();
    match size {
        1 => bytes[0] = value[0],
        2 => bytes[..2].copy_from_slice(&value[..2]),
        4 => bytes[..4].copy_from_slice(&value[..4]),
        8 => bytes[..8].copy_from_slice(&value[..8]),
        _ => bytes[..16].copy_from_slice(&value),
    }
}

impl Space {
    /// What turns an address in this space into a generic one.
    pub fn window(self) -> u64 {
        match self {
            Self::Shared | Self::SharedCluster => SHARED_WINDOW,
            Self::Local => LOCAL_WINDOW,
            Self::Generic | Self::Global | Self::Const | Self::Param => 0,
        }
    }
}
