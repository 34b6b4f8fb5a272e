//! Serial loops that stay open to interruption.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::exec::Executor;
use crate::{Result, memory};

const TURNS: usize = 1 << 14;

/// As `memory::collect`, for vectors so long that touching their pages takes a while.
pub fn collect<T>(exec: &Executor, mut items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = memory::with_capacity(items.len())?;
    while items.len() > 0 {
        exec.checkpoint()?;
        values.extend(items.by_ref().take(TURNS));
    }
    Ok(values)
}

/// The `count` largest of some regions, given with their areas; the later one on a tie.
pub fn largest(
    exec: &Executor,
    areas: impl Iterator<Item = (usize, u32)>,
    count: usize,
) -> Result<Vec<usize>> {
    let mut kept = BinaryHeap::from(memory::with_capacity(count)?);
    for (index, (region, area)) in areas.enumerate() {
        exec.checkpoint_at(index)?;
        let rank = Reverse(u64::from(area) << 32 | region as u64);
        if kept.len() < count {
            kept.push(rank);
        } else if let Some(mut least) = kept.peek_mut().filter(|least| rank < **least) {
            *least = rank;
        }
    }
    memory::collect(kept.into_iter().map(|Reverse(rank)| rank as u32 as usize))
}
