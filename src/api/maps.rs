//! The label maps and edge maps that go with an image, as flat lists.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::exec::Executor;
use crate::image::Grid;
use crate::kernels::bands::extreme_bits;
use crate::labels::Lattice;
use crate::regions::{Numbering, for_each};
use crate::{Error, Result, memory};

/// Leaves out the pixels where `mask` is false, and the regions that then have none.
pub fn leave_out(exec: &Executor, regions: &mut Numbering, mask: Option<&[bool]>) -> Result<()> {
    let Some(mask) = mask else { return Ok(()) };
    // The first entry stands for the left-out pixels.
    let seen = memory::collect((0..regions.ids.len() + 1).map(|_| AtomicBool::new(false)))?;
    exec.for_strips(&mut regions.dense, 1, |first, labels| {
        for (label, &has_data) in labels.iter_mut().zip(&mask[first..]) {
            // A branch would be slow where the gaps are scattered.
            *label |= i32::from(has_data) - 1;
            let seen = &seen[(*label + 1) as usize];
            if !seen.load(Relaxed) {
                seen.store(true, Relaxed);
            }
        }
    })?;
    let (mut numbers, mut count) = (memory::filled(regions.ids.len(), u32::MAX)?, 0);
    for_each(exec, numbers.len(), |region| {
        if seen[region + 1].load(Relaxed) {
            (numbers[region], count) = (count, count + 1);
        }
    })?;
    if count as usize == numbers.len() { Ok(()) } else { renumber(exec, regions, &numbers) }
}

/// Gives each region its entry of `numbers`, which count up in the order of their first regions.
/// A new region takes the id of its first member.
pub fn renumber(exec: &Executor, regions: &mut Numbering, numbers: &[u32]) -> Result<()> {
    let (mut rest, mut kept) = (numbers.iter(), 0);
    regions.ids.retain(|_| {
        let is_first_member = rest.next() == Some(&kept);
        kept += u32::from(is_first_member);
        is_first_member
    });
    let table = memory::concat(&[[-1].as_slice(), bytemuck::cast_slice(numbers)])?;
    exec.for_strips(&mut regions.dense, 1, |_, labels| {
        labels.iter_mut().for_each(|label| *label = table[(*label + 1) as usize]);
    })
}

/// The lattice of numbered regions. Their -1 has the bits of `NONE`.
pub fn lattice(exec: &Executor, grid: Grid, dense: &[i32]) -> Result<Lattice> {
    Lattice::from_rows(exec, grid, |y, row| {
        row.copy_from_slice(bytemuck::cast_slice(&dense[y * grid.width..][..grid.width]));
    })
}

/// The lowest of the `strengths`, which must lie from 0 to 1. Given a `map`, only the pixels whose
/// entry `counts` are looked at.
pub fn lowest_edge<T: Copy + Sync>(
    exec: &Executor,
    strengths: &[f32],
    map: Option<&[T]>,
    counts: impl Fn(T) -> bool + Sync,
) -> Result<f32> {
    let vectors = exec.vectors();
    let ends = exec.map(exec.ranges(strengths.len(), 1), |pixels| {
        let strengths = &strengths[pixels.clone()];
        match map {
            Some(map) => extreme_bits(vectors, strengths, &map[pixels], &counts),
            None => extreme_bits(vectors, strengths, strengths, |_| true),
        }
    })?;
    let lowest = f32::from_bits(ends.iter().map(|ends| ends[0]).fold(1f32.to_bits(), u32::min));
    let worst = f32::from_bits(ends.iter().map(|ends| ends[1]).fold(0, u32::max));
    let fault = match worst {
        0.0..=1.0 => return Ok(lowest),
        _ if worst.is_finite() => format!(", got {worst:?}; scale it first"),
        _ => " in every region, got NaN, inf or masked".into(),
    };
    Err(Error::Invalid(format!("edges must be from 0 to 1{fault}")))
}
