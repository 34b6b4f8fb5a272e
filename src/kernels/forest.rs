//! The trees that cells form when each points at one other.

use super::links::CELL_BITS;
use crate::exec::{Vectors, vectorised};
use crate::labels::NONE;
use crate::{Result, memory};

/// Joins each cell to the one that it has an offer for, if that is below `limit`. Replaces each
/// offer by the number of the cell's tree, or by `NONE` outside the `mask`. Returns their count.
///
/// Both ends of a link rank it alike, so the only cycles are two cells that point at each other.
pub fn join(
    vectors: Vectors,
    offers: &mut [u32],
    limit: u32,
    mask: Option<&[bool]>,
) -> Result<usize> {
    let mut parents = memory::zeroed(offers.len())?;
    point(vectors, offers, limit, &mut parents);
    let (mut numbers, mut count) = (memory::zeroed::<u16>(offers.len())?, 0);
    let (parents, numbers) = (&mut parents[..], &mut numbers[..offers.len()]);
    // A pass forwards shortens the paths that lead backwards, and makes a root of each cycle's first.
    for cell in 0..parents.len() {
        let parent = parents[usize::from(parents[cell])];
        (parents[cell], numbers[cell]) = (parent, count);
        count += u16::from((usize::from(parent) == cell) & mask.is_none_or(|mask| mask[cell]));
    }
    for cell in (0..parents.len()).rev() {
        let up = |cell: u16| parents[usize::from(cell)];
        let mut root = up(up(up(parents[cell])));
        while up(root) != root {
            root = up(root);
        }
        (parents[cell], offers[cell]) = (root, numbers[usize::from(root)].into());
    }
    for (number, &has_data) in offers.iter_mut().zip(mask.unwrap_or_default()) {
        *number = if has_data { *number } else { NONE };
    }
    Ok(count.into())
}

vectorised!(
    fn point<S: Simd>(_: S, offers: &[u32], limit: u32, parents: &mut [u16]) {
        for (cell, (parent, &offer)) in parents.iter_mut().zip(offers).enumerate() {
            *parent = if offer < limit { offer & CELL_BITS } else { cell as u32 } as u16;
        }
    }
);
