//! Which regions touch, and which overlap those of another map.

use super::pairs::{Pair, PairCounter};
use super::sorted::unite;
use crate::Result;
use crate::exec::Executor;
use crate::labels::{BATCH, Lattice, NONE, differences};

/// What a pixel costs at worst, when each is a region, in pixels' worth.
const WORK: usize = 4;
/// Fine enough for a float's digits, while the weight of 2^32 sides still fits.
pub const FULL_STRENGTH: u64 = 1 << 31;

/// Every two 4-adjacent regions, the smaller first, in order.
///
/// `count` is the number of pixel sides that they share. `weight` sums `strength` over those
/// sides, given the reading-order indices of the two pixels.
pub fn borders(
    exec: &Executor,
    lattice: &Lattice,
    strength: impl Fn(usize, usize) -> u64 + Sync,
) -> Result<Vec<Pair>> {
    let (vectors, width) = (exec.vectors(), lattice.width());
    let bands = exec.try_map(exec.ranges(lattice.height(), WORK * width), |rows| {
        let mut counter = PairCounter::new()?;
        vectors.run(
            #[inline(always)]
            || {
                for y in rows {
                    let row = lattice.row(y);
                    let right = &lattice.framed_row(y + 1)[2..];
                    let below = &lattice.framed_row(y + 2)[1..=width];
                    for (others, step) in [(right, 1), (below, width)] {
                        let strength = |x| strength(y * width + x, y * width + x + step);
                        count_sides(row, others, strength, &mut counter)?;
                    }
                }
                counter.finish()
            },
        )
    })?;
    unite(exec, &bands)
}

/// As `borders`, where a side weighs `FULL_STRENGTH` times the mean of `edges` at its two pixels.
/// Those lie in 0..=1.
pub fn borders_on_map(exec: &Executor, lattice: &Lattice, edges: &[f32]) -> Result<Vec<Pair>> {
    let half = |pixel: usize| u64::from((edges[pixel] * (FULL_STRENGTH / 2) as f32) as u32);
    borders(exec, lattice, |a, b| half(a) + half(b))
}

#[inline(always)]
fn count_sides(
    row: &[u32],
    others: &[u32],
    strength: impl Fn(usize) -> u64,
    counter: &mut PairCounter,
) -> Result<()> {
    for (batch, (own, other)) in row.chunks(BATCH).zip(others.chunks(BATCH)).enumerate() {
        let mut sides = differences(own, other);
        while sides != 0 {
            let lane = sides.trailing_zeros() as usize;
            sides &= sides - 1;
            let regions = [own[lane].min(other[lane]), own[lane].max(other[lane])];
            if regions[1] != NONE {
                counter.add(Pair { regions, count: 1, weight: strength(batch * BATCH + lane) })?;
            }
        }
    }
    Ok(())
}

/// The pixels that each region of `first` shares with each of `second`, in order.
pub fn overlaps(exec: &Executor, first: &[u32], second: &[u32]) -> Result<Vec<Pair>> {
    let bands = exec.try_map(exec.ranges(first.len(), WORK), |range| {
        let mut counter = PairCounter::new()?;
        for (&a, &b) in first[range.clone()].iter().zip(&second[range]) {
            if a != NONE && b != NONE {
                counter.add(Pair { regions: [a, b], count: 1, weight: 0 })?;
            }
        }
        counter.finish()
    })?;
    unite(exec, &bands)
}
