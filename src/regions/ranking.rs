//! Regions in the order of some value of theirs.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{for_each, sort, sort_key};
use crate::exec::Executor;
use crate::{Result, memory};

/// The indices `0..count`, sorted by their values. On a tie the lower index comes first.
pub fn ascending(exec: &Executor, count: usize, value: impl Fn(usize) -> f32) -> Result<Vec<u32>> {
    let mut keys = memory::with_capacity(count)?;
    for_each(exec, count, |index| {
        keys.push(u64::from(sort_key(value(index))) << 32 | index as u64);
    })?;
    memory::collect(sort(exec, &keys)?.into_iter().map(|key| key as u32))
}

/// The `count` largest of some regions, given as (region, area). On a tie the higher number wins.
pub fn largest(
    exec: &Executor,
    areas: impl Iterator<Item = (usize, u32)>,
    count: usize,
) -> Result<Vec<usize>> {
    let mut kept = BinaryHeap::from(memory::with_capacity(count)?);
    for (index, (region, area)) in areas.enumerate() {
        exec.checkpoint_at(index + 1)?;
        let rank = Reverse(u64::from(area) << 32 | region as u64);
        if kept.len() < count {
            kept.push(rank);
        } else if let Some(mut least) = kept.peek_mut().filter(|least| rank < **least) {
            *least = rank;
        }
    }
    memory::collect(kept.into_iter().map(|Reverse(rank)| rank as u32 as usize))
}
