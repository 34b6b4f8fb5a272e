//! Loops over regions or borders that check for an interruption as they go.

use bytemuck::Zeroable;

use crate::exec::Executor;
use crate::{Result, memory};

/// Steps between two checkpoints.
const STRETCH: usize = 1 << 13;

/// Calls `step` with each of `0..count` in order, on this thread.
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

/// As `memory::collect`, for vectors so long that touching their pages takes a while.
pub fn collect<T>(exec: &Executor, mut items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = memory::with_capacity(items.len())?;
    while items.len() > 0 {
        exec.checkpoint()?;
        values.extend(items.by_ref().take(STRETCH));
    }
    Ok(values)
}

/// Converts each item, in parallel.
pub fn map_each<T: Sync, U: Zeroable + Send>(
    exec: &Executor,
    items: &[T],
    convert: impl Fn(&T) -> U + Sync,
) -> Result<Vec<U>> {
    let mut values = memory::zeroed(items.len())?;
    exec.for_strips(&mut values, 1, |first, part| {
        part.iter_mut().zip(&items[first..]).for_each(|(value, item)| *value = convert(item));
    })?;
    Ok(values)
}
