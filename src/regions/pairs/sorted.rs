//! The pairs of a label map in ascending order.
//!
//! The sort brings together what several strips found of one pair, so their lists are never joined.

use bytemuck::bytes_of;

use super::scan::Measure;
use super::{BorderSums, Pairs};
use crate::exec::Executor;
use crate::labels::Lattice;
use crate::regions::{ascending_pairs, for_each};
use crate::{Result, memory};

/// The pairs among the labels below `regions`, and their sums. Those whose border is empty are left out.
pub fn sorted_pairs<S: BorderSums>(
    exec: &Executor,
    lattice: &Lattice,
    regions: usize,
    measure: Measure<S>,
) -> Result<(Vec<[u32; 2]>, Vec<S>)> {
    let parts = Pairs::scan_parts(exec, lattice, regions, None, Some(measure))?;
    let found = parts.iter().map(|part| part.len).sum();
    let mut all = memory::with_capacity(found)?;
    for part in &parts {
        exec.checkpoint()?;
        all.extend_from_slice(part.ends());
    }
    let order = ascending_pairs(exec, regions, &all)?;
    let (mut ends, mut places) = (memory::with_capacity(found)?, memory::zeroed::<u32>(found)?);
    for_each(exec, found, |rank| {
        let index = order[rank] as usize;
        if ends.last() != Some(&all[index]) {
            ends.push(all[index]);
        }
        places[index] = ends.len() as u32 - 1;
    })?;
    drop((all, order));

    let (mut sums, mut places) = (memory::zeroed::<S>(ends.len())?, &places[..]);
    for part in parts {
        let (own, places) = (part.sums(), places.split_off(..part.len).expect("a place for each"));
        for_each(exec, own.len(), |index| {
            let total = &mut sums[places[index] as usize];
            *total = total.plus(own[index]);
        })?;
    }
    let is_filled = |sums: &S| bytes_of(sums) != bytes_of(&S::zeroed());
    if !sums.iter().all(is_filled) {
        let mut kept = sums.iter().map(is_filled);
        ends.retain(|_| kept.next() == Some(true));
        sums.retain(is_filled);
    }
    Ok((ends, sums))
}
