//! The counting sort.

use bytemuck::Zeroable;

use super::for_each;
use crate::exec::Executor;
use crate::{Result, memory};

/// Items grouped by a small key.
pub struct Buckets<T> {
    pub starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Zeroable> Buckets<T> {
    /// A counting sort of the keys and items `entries(0..count)`, which keeps their order.
    #[inline]
    pub fn new<const N: usize>(
        exec: &Executor,
        keys: usize,
        count: usize,
        entries: impl Fn(usize) -> [(u32, T); N],
    ) -> Result<Self> {
        // Each start counts down from the end of its bucket.
        let mut starts = memory::zeroed::<usize>(keys + 1)?;
        for_each(exec, count, |index| {
            entries(index).into_iter().for_each(|(key, _)| starts[key as usize] += 1);
        })?;
        for_each(exec, keys, |key| starts[key + 1] += starts[key])?;
        let mut items = memory::zeroed(N * count)?;
        for_each(exec, count, |done| {
            for (key, item) in entries(count - 1 - done).into_iter().rev() {
                starts[key as usize] -= 1;
                items[starts[key as usize]] = item;
            }
        })?;
        Ok(Self { starts, items })
    }

    pub fn keys(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}

/// The indices of some pairs of numbers below `keys`, in ascending order. Equal ones keep their order.
pub fn ascending_pairs(exec: &Executor, keys: usize, pairs: &[[u32; 2]]) -> Result<Vec<u32>> {
    let count = pairs.len();
    let entry = |index: usize| [(pairs[index][1], (pairs[index][0], index as u32))];
    let by_second = Buckets::new(exec, keys, count, entry)?.items;
    let entry = |place: usize| [by_second[place]];
    Ok(Buckets::new(exec, keys, count, entry)?.items)
}
