//! The largest buffers, such as those with a value for each pixel, and where their memory comes from.
//!
//! The heap suits most images, but not two kinds of work. It may hand a tile's buffers back to the
//! system as they are freed, as it does on Dask's workers, and the next tile must fault them in
//! again. And it may keep those of a large image's coarse layers, which raises the peak.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::memory::HUGE_PAGE;
use crate::{Error, Result, memory};

/// The most bytes that a thread keeps for its next tile.
const MOST_SPARE: usize = 1 << 26;

#[derive(Clone, Copy, Debug)]
pub enum Supply {
    Heap,
    /// Pages that the thread keeps, for tile after tile.
    Reused,
    /// Pages that go back to the system with the buffer.
    Fresh,
}

thread_local! {
    static SUPPLY: Cell<Supply> = const { Cell::new(Supply::Heap) };
    /// The one that has waited longest comes first.
    static SPARES: RefCell<Vec<MmapMut>> = const { RefCell::new(Vec::new()) };
}

impl Supply {
    pub fn for_image(pixels: usize) -> Self {
        if pixels < 1 << 22 { Self::Heap } else { Self::Fresh }
    }

    /// Supplies the large buffers that this thread makes during `work`.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let before = SUPPLY.replace(self);
        let result = work();
        SUPPLY.set(before);
        result
    }
}

#[derive(Debug)]
pub struct Buffer<T> {
    values: Vec<T>,
    /// In place of `values`: pages, and how many of their bytes are in use.
    pages: Option<(MmapMut, usize)>,
    is_reused: bool,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let (pages, is_reused) = match (SUPPLY.get(), bytes >> 10) {
            (Supply::Reused, 128..=16_384) => (reused(bytes)?, true),
            (Supply::Reused | Supply::Fresh, 1024..) => (fresh(bytes)?, false),
            _ => return memory::zeroed(len).map(Self::on_heap),
        };
        Ok(Self { values: Vec::new(), pages: Some((pages, bytes)), is_reused })
    }

    pub fn copied(values: &[T]) -> Result<Self> {
        memory::copy(values).map(Self::on_heap)
    }

    pub fn into_vec(mut self) -> Result<Vec<T>> {
        if self.pages.is_some() {
            memory::copy(&self)
        } else {
            Ok(std::mem::take(&mut self.values))
        }
    }

    fn on_heap(values: Vec<T>) -> Self {
        Self { values, pages: None, is_reused: false }
    }
}

fn fresh(bytes: usize) -> Result<MmapMut> {
    // Linux aligns a map of whole huge pages. The last gets small ones, unless it is mostly used.
    let unit = if bytes > HUGE_PAGE / 2 { HUGE_PAGE } else { 1 };
    let room = bytes.checked_next_multiple_of(unit).ok_or(Error::OutOfMemory)?;
    let pages = MmapMut::map_anon(room).map_err(|_| Error::OutOfMemory)?;
    #[cfg(target_os = "linux")]
    let _ = pages.advise_range(
        memmap2::Advice::HugePage,
        0,
        (bytes + HUGE_PAGE / 4) / HUGE_PAGE * HUGE_PAGE,
    );
    Ok(pages)
}

fn reused(bytes: usize) -> Result<MmapMut> {
    // Tiles differ a little in size. Room that none of them touches costs no memory.
    let room = bytes.next_power_of_two();
    let spare = SPARES.with_borrow_mut(|spares| {
        let suitable =
            (0..spares.len()).filter(|&at| (bytes..=2 * room).contains(&spares[at].len()));
        suitable.min_by_key(|&at| spares[at].len()).map(|at| spares.remove(at))
    });
    let Some(mut pages) = spare else { return fresh(room) };
    pages[..bytes].fill(0);
    Ok(pages)
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some((pages, _)) = self.pages.take().filter(|_| self.is_reused) {
            SPARES.with_borrow_mut(|spares| {
                spares.push(pages);
                while spares.iter().map(|pages| pages.len()).sum::<usize>() > MOST_SPARE {
                    spares.remove(0);
                }
            });
        }
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.pages {
            Some((pages, bytes)) => bytemuck::cast_slice(&pages[..*bytes]),
            None => &self.values,
        }
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        match &mut self.pages {
            Some((pages, bytes)) => bytemuck::cast_slice_mut(&mut pages[..*bytes]),
            None => &mut self.values,
        }
    }
}

impl<T: Pod> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::on_heap(self.to_vec())
    }
}

impl<T: Pod + PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<'a, T: Pod> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spare_bytes() -> usize {
        SPARES.with_borrow(|spares| spares.iter().map(|pages| pages.len()).sum())
    }

    #[test]
    fn reused_pages_are_zeroed_again() {
        let mut first = Supply::Reused.during(|| Buffer::<u32>::zeroed(100_000).unwrap());
        first.fill(7);
        let place = first.as_ptr().addr();
        drop(first);
        assert!(spare_bytes() > 0);
        let second = Supply::Reused.during(|| Buffer::<i16>::zeroed(210_000).unwrap());
        assert_eq!((second.as_ptr().addr(), spare_bytes()), (place, 0));
        assert_eq!(*second, vec![0; 210_000]);
    }

    #[test]
    fn only_reused_pages_are_kept_and_not_without_limit() {
        let many = || drop([(); 20].map(|()| Buffer::<u8>::zeroed(1 << 22).unwrap()));
        for (supply, kept) in [(Supply::Heap, 0), (Supply::Fresh, 0), (Supply::Reused, MOST_SPARE)]
        {
            supply.during(many);
            assert_eq!(spare_bytes(), kept);
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        let buffer = Supply::Fresh.during(|| Buffer::<u64>::zeroed(1 << 58));
        assert!(matches!(buffer, Err(Error::OutOfMemory)));
    }
}
