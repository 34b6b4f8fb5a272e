//! Loops and orderings over regions or borders, which an interruption can end.

use bytemuck::Zeroable;

use crate::exec::Executor;
use crate::graph::{sort, sort_key};
use crate::{Result, memory};

/// Steps between two checkpoints.
const STRETCH: usize = 1 << 13;

#[inline(always)]
pub fn for_each(exec: &Executor, count: usize, mut step: impl FnMut(usize)) -> Result<()> {
    for start in (0..count).step_by(STRETCH) {
        if start > 0 {
            exec.checkpoint()?;
        }
        (start..count.min(start + STRETCH)).for_each(&mut step);
    }
    Ok(())
}

/// The indices `0..count` in the order of their values, and of themselves where those tie.
pub fn ascending(exec: &Executor, count: usize, value: impl Fn(usize) -> f32) -> Result<Vec<u32>> {
    let mut keys = memory::with_capacity(count)?;
    for_each(exec, count, |index| {
        keys.push(u64::from(sort_key(value(index))) << 32 | index as u64);
    })?;
    memory::collect(sort(exec, &keys)?.into_iter().map(|key| key as u32))
}

/// Items grouped by a small key.
pub struct Buckets<T> {
    pub starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Zeroable> Buckets<T> {
    /// A counting sort of the keys and items `entries(0..count)`, which keeps their order.
    #[inline(always)]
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

    #[inline(always)]
    pub fn of(&self, key: usize) -> &[T] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}
