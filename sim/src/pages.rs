//! Bookkeeping beside memory, made only where memory is touched.

use crate::memory::Place;

pub const PAGE_BYTES: u32 = 1024;
/// No access that is checked as one is wider than this, and each is aligned to its size.
pub const GRANULE_BYTES: u32 = 16;

/// A `T` for each granule of a page.
pub type Granules<T> = Box<[T; (PAGE_BYTES / GRANULE_BYTES) as usize]>;

pub fn granules<T: Default>() -> Granules<T> {
    Box::new(std::array::from_fn(|_| T::default()))
}

impl Place {
    /// Its granule, within its page.
    #[inline]
    pub fn granule(self) -> usize {
        (self.offset % PAGE_BYTES / GRANULE_BYTES) as usize
    }

    /// A bit for each byte that an access of `size` touches in its granule.
    #[inline]
    pub fn bytes(self, size: u32) -> u16 {
        (((1u32 << size) - 1) << (self.offset % GRANULE_BYTES)) as u16
    }
}

/// A `T` for each page of each region.
#[derive(Default)]
pub struct Pages<T>(Vec<Vec<T>>);

impl<T: Default> Pages<T> {
    #[inline]
    pub fn get_mut(&mut self, place: Place) -> Option<&mut T> {
        self.0.get_mut(place.region as usize)?.get_mut((place.offset / PAGE_BYTES) as usize)
    }

    #[inline]
    pub fn entry(&mut self, place: Place) -> &mut T {
        grown(grown(&mut self.0, place.region as usize), (place.offset / PAGE_BYTES) as usize)
    }

    pub fn take(&mut self, region: u32) -> Vec<T> {
        self.0.get_mut(region as usize).map(std::mem::take).unwrap_or_default()
    }
}

#[inline]
fn grown<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Default>(items: &mut Vec<T>, len: usize) {
        items.resize_with(len, T::default);
    }
    if index >= items.len() {
        grow(items, index + 1);
    }
    &mut items[index]
}
