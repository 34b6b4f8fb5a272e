//! Which regions touch, and which overlap those of another map.

use bytemuck::Zeroable;

use super::counter::{Pair, PairCounter, pair_key};
use super::sorted::unite;
use super::{Keyed, map_each};
use crate::Result;
use crate::exec::Executor;
use crate::labels::{BATCH, Lattice, NONE, differences};

/// The work for one pixel in the worst case, where each is a region, relative to a plain pass.
const WORK: usize = 4;
/// An edge strength of 1, in fixed point. The sum over all the faces of a volume fits in 64 bits.
pub const FULL_STRENGTH: u64 = 1 << 31;

/// The pixel faces that two regions share. In an image, a face is a pixel's side.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
pub struct Border {
    /// The smaller number first.
    pub regions: [u32; 2],
    /// The total size of the faces: a length in an image, and an area in a volume.
    pub length: f64,
    /// The sum of each face's strength times its size.
    pub weight: f64,
}

impl Keyed for Border {
    #[inline(always)]
    fn key(&self) -> u64 {
        pair_key(self.regions)
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.length += other.length;
        self.weight += other.weight;
    }
}

/// The borders between all regions that touch, sorted.
///
/// `spacing` is a pixel's length along x, y and z, where z is 1 for an image. `strength` gets the
/// indices of the two pixels at a face.
pub fn borders(
    exec: &Executor,
    lattice: &Lattice,
    spacing: [f64; 3],
    strength: impl Fn(usize, usize) -> u64 + Sync,
) -> Result<Vec<Border>> {
    let [x, y, z] = spacing;
    let (sizes, mut lists) = ([y * z, x * z, x * y], Vec::new());
    // Faces of each size are counted as integers, so the sums do not depend on the threads.
    for (axis, &size) in sizes[..lattice.grid().axes()].iter().enumerate() {
        if !sizes[..axis].contains(&size) {
            let pairs = count_faces(exec, lattice, sizes.map(|other| other == size), &strength)?;
            lists.push(map_each(exec, &pairs, |pair| Border {
                regions: pair.regions,
                length: size * pair.count as f64,
                weight: size * pair.weight as f64,
            })?);
        }
    }
    if lists.len() == 1 { Ok(lists.remove(0)) } else { unite(exec, &lists) }
}

/// As `borders`, where a face's strength is `FULL_STRENGTH` times the mean of `edges` at its two
/// pixels. The values of `edges` lie in 0..=1.
pub fn borders_on_map(
    exec: &Executor,
    lattice: &Lattice,
    spacing: [f64; 3],
    edges: &[f32],
) -> Result<Vec<Border>> {
    let half = |pixel: usize| u64::from((edges[pixel] * (FULL_STRENGTH / 2) as f32) as u32);
    borders(exec, lattice, spacing, |a, b| half(a) + half(b))
}

/// Counts the faces between regions across those of the axes x, y and z that are `chosen`.
fn count_faces(
    exec: &Executor,
    lattice: &Lattice,
    chosen: [bool; 3],
    strength: impl Fn(usize, usize) -> u64 + Sync,
) -> Result<Vec<Pair>> {
    let (vectors, grid, width) = (exec.vectors(), lattice.grid(), lattice.width());
    let strips = exec.try_map(exec.ranges(grid.rows(), WORK * width), |rows| {
        let mut counter = PairCounter::new()?;
        vectors.run(
            #[inline(always)]
            || {
                for y in rows {
                    // For each axis, the row that holds the next pixels and their shift along it.
                    let next = [(Some(y), 1), (grid.beside(y, 0, 1), 0), (grid.beside(y, 1, 0), 0)];
                    for (axis, &(other, shift)) in next.iter().enumerate() {
                        let Some(other) = other.filter(|_| chosen[axis]) else { continue };
                        let others = &lattice.framed_row(other + 1)[1 + shift..][..width];
                        let strength = |x| strength(y * width + x, other * width + shift + x);
                        count_in_row(lattice.row(y), others, strength, &mut counter)?;
                    }
                }
                counter.finish()
            },
        )
    })?;
    unite(exec, &strips)
}

#[inline(always)]
fn count_in_row(
    row: &[u32],
    others: &[u32],
    strength: impl Fn(usize) -> u64,
    counter: &mut PairCounter,
) -> Result<()> {
    for (batch, (own, other)) in row.chunks(BATCH).zip(others.chunks(BATCH)).enumerate() {
        let mut faces = differences(own, other);
        while faces != 0 {
            let lane = faces.trailing_zeros() as usize;
            faces &= faces - 1;
            let regions = [own[lane].min(other[lane]), own[lane].max(other[lane])];
            if regions[1] != NONE {
                counter.add(Pair { regions, count: 1, weight: strength(batch * BATCH + lane) })?;
            }
        }
    }
    Ok(())
}

/// How many pixels each region of `first` shares with each region of `second`, sorted.
pub fn overlaps(exec: &Executor, first: &[u32], second: &[u32]) -> Result<Vec<Pair>> {
    let parts = exec.try_map(exec.ranges(first.len(), WORK), |range| {
        let mut counter = PairCounter::new()?;
        for (&a, &b) in first[range.clone()].iter().zip(&second[range]) {
            if a != NONE && b != NONE {
                counter.add(Pair { regions: [a, b], count: 1, weight: 0 })?;
            }
        }
        counter.finish()
    })?;
    unite(exec, &parts)
}
