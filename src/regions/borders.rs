//! The borders between regions, with their exact sizes and strengths.

use bytemuck::Zeroable;

use super::sorted::{Summed, condense, unite};
use super::{Pairs, Sides, Window, map_each};
use crate::exec::Executor;
use crate::{Result, memory};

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

impl Border {
    /// Adds the faces of another.
    pub fn extend(&mut self, other: &Self) {
        self.length += other.length;
        self.weight += other.weight;
    }
}

impl Window<'_> {
    /// The borders between the regions that touch, sorted. It counts the faces whose first pixel is in
    /// the core, and needs a halo of one pixel.
    ///
    /// `spacing` is a pixel's length along x, y and z, where z is 1 for an image. `strength` gets the
    /// indices of the two pixels at a face.
    pub fn borders(
        &self,
        exec: &Executor,
        spacing: [f64; 3],
        strength: impl Fn(usize, usize) -> u64 + Sync,
    ) -> Result<Vec<Border>> {
        let [x, y, z] = spacing;
        // Faces of each size are counted as integers, so the sums do not depend on the threads.
        let sizes = [y * z, x * z, x * y];
        let kinds = sizes.map(|size| sizes.iter().take_while(|&&other| other != size).count());
        let border = |regions, sums: &[u64]| {
            let total = |entry: usize| {
                sums.chunks(2).zip(sizes).map(|(sums, size)| size * sums[entry] as f64).sum()
            };
            Border { regions, length: total(0), weight: total(1) }
        };
        if kinds[..self.lattice.grid().axes()].iter().all(|&kind| kind == 0) {
            let pairs = count_faces::<2>(exec, self, kinds, strength)?;
            map_each(exec, &pairs, |pair| border(pair.ends, &pair.sums))
        } else {
            let pairs = count_faces::<6>(exec, self, kinds, strength)?;
            map_each(exec, &pairs, |pair| border(pair.ends, &pair.sums))
        }
    }
}

/// `FULL_STRENGTH` times the mean of `edges` at a face's two pixels. The values lie in 0..=1.
pub fn strength_on_map(edges: &[f32]) -> impl Fn(usize, usize) -> u64 + Sync {
    let half = |pixel: usize| u64::from((edges[pixel] * (FULL_STRENGTH / 2) as f32) as u32);
    move |a, b| half(a) + half(b)
}

/// The sorted pairs, each with `N` sums: the count and the strength of its faces of each size.
/// `kinds` says which of those sizes the faces across each axis have.
fn count_faces<const N: usize>(
    exec: &Executor,
    window: &Window,
    kinds: [usize; 3],
    strength: impl Fn(usize, usize) -> u64 + Sync,
) -> Result<Vec<Summed<N>>> {
    let (lattice, regions, grid) = (window.lattice, window.regions, window.lattice.grid());
    let measure = |sides: &Sides, sums: &mut [[u64; N]]| {
        let (first, step) = (sides.row * grid.width, grid.strides()[sides.axis]);
        let core = window.columns(sides.row);
        for (sums, x) in sums.iter_mut().zip(sides.columns()) {
            let face = [1, strength(first + x, first + x + step)]
                .map(|it| it * u64::from(core.contains(&x)));
            *sums = std::array::from_fn(|i| u64::from(i / 2 == kinds[sides.axis]) * face[i % 2]);
        }
    };
    let strips = Pairs::scan_strips(exec, lattice, regions, None, Some(&measure), |pairs| {
        let ends = pairs.ends().iter().zip(pairs.sums());
        let mut pairs = memory::collect(ends.map(|(&ends, &sums)| Summed { ends, sums }))?;
        pairs.retain(|pair| pair.sums != [0; N]);
        Ok(condense(pairs))
    })?;
    unite(exec, &strips)
}
