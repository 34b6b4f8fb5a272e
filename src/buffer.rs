//! Large buffers that tile after tile reuses.
//!
//! An allocator may hand each one back to the system as it is freed, as glibc does on Dask's
//! workers. Faulting the pages in again would take a quarter of a tile's time.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut, RangeInclusive};

use bytemuck::Pod;

use crate::{Result, memory};

/// The sizes that are kept, in bytes. Smaller buffers stay in the heap, and larger ones get huge
/// pages, which are cheap.
const KEPT: RangeInclusive<usize> = 1 << 17..=1 << 24;
/// The most bytes that a thread keeps.
const MOST_SPARE: usize = 1 << 26;

thread_local! {
    static IS_REUSING: Cell<bool> = const { Cell::new(false) };
    /// Vectors and their capacities in bytes, the one that has waited longest first.
    static SPARES: RefCell<Vec<(Box<dyn Any>, usize)>> = const { RefCell::new(Vec::new()) };
}

/// The buffers that this thread frees during `work` are kept, for it and for later such work.
pub fn reusing<R>(work: impl FnOnce() -> R) -> R {
    let was_reusing = IS_REUSING.replace(true);
    let result = work();
    IS_REUSING.set(was_reusing);
    result
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer<T: Pod>(Vec<T>);

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        if !(KEPT.contains(&bytes) && IS_REUSING.get()) {
            return memory::zeroed(len).map(Self);
        }
        // Tiles differ a little in size. Room that none of them touches costs no memory.
        let room = bytes.next_power_of_two();
        let spare = SPARES.with_borrow_mut(|spares| {
            let suits = |(values, size): &(Box<dyn Any>, usize)| {
                values.is::<Vec<T>>() && (room..=2 * room).contains(size)
            };
            spares.remove(spares.iter().rposition(suits)?).0.downcast::<Vec<T>>().ok()
        });
        let mut values = match spare {
            Some(values) => *values,
            None => memory::with_capacity(room / size_of::<T>())?,
        };
        values.clear();
        values.resize(len, T::zeroed());
        Ok(Self(values))
    }
}

impl<T: Pod> Drop for Buffer<T> {
    fn drop(&mut self) {
        let bytes = self.0.capacity() * size_of::<T>();
        if KEPT.contains(&bytes) && IS_REUSING.get() {
            SPARES.with_borrow_mut(|spares| {
                spares.push((Box::new(std::mem::take(&mut self.0)), bytes));
                while spares.iter().map(|(_, size)| size).sum::<usize>() > MOST_SPARE {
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
        &self.0
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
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
        SPARES.with_borrow(|spares| spares.iter().map(|(_, size)| size).sum())
    }

    #[test]
    fn a_reused_buffer_is_zeroed_again() {
        let place = reusing(|| {
            let mut first = Buffer::<u32>::zeroed(100_000).unwrap();
            first.fill(7);
            first.as_ptr()
        });
        assert!(spare_bytes() > 0);
        let second = reusing(|| Buffer::<u32>::zeroed(110_000).unwrap());
        assert_eq!((second.as_ptr(), spare_bytes()), (place, 0));
        assert_eq!(*second, vec![0; 110_000]);
    }

    #[test]
    fn nothing_is_kept_unasked_or_beyond_the_limit() {
        let many = || drop([(); 20].map(|()| Buffer::<u8>::zeroed(1 << 22).unwrap()));
        many();
        assert_eq!(spare_bytes(), 0);
        reusing(many);
        assert_eq!(spare_bytes(), MOST_SPARE);
    }
}
