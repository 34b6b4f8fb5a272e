//! The borders between regions, with their exact sizes and strengths.

use bytemuck::Zeroable;

use super::{Sides, Window, ascending_pairs, collect, for_each, map_each, sorted_pairs};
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
    /// The sorted borders between the `count` groups that `numbers` puts the regions in. `moved` is
    /// told each old border's index, and that of the new one which it becomes a part of.
    pub fn regrouped(
        exec: &Executor,
        borders: &[Self],
        (numbers, count): (&[u32], usize),
        mut moved: impl FnMut(usize, usize),
    ) -> Result<Vec<Self>> {
        let ends = map_each(exec, borders, |border| {
            let [a, b] = border.regions.map(|region| numbers[region as usize]);
            [a.min(b), a.max(b)]
        })?;
        let order = ascending_pairs(exec, count, &ends)?;
        let mut grouped = memory::with_capacity::<Self>(order.len())?;
        for_each(exec, order.len(), |place| {
            let index = order[place] as usize;
            let (regions, Self { length, weight, .. }) = (ends[index], borders[index]);
            match grouped.last_mut() {
                _ if regions[0] == regions[1] => return,
                Some(last) if last.regions == regions => {
                    (last.length, last.weight) = (last.length + length, last.weight + weight)
                }
                _ => grouped.push(Self { regions, length, weight }),
            }
            moved(index, grouped.len() - 1);
        })?;
        Ok(grouped)
    }
}

/// The fields of some `Border`s, with a list for each.
pub struct BorderColumns {
    pub regions: Vec<[u32; 2]>,
    pub lengths: Vec<f64>,
    /// They may be missing if no strengths were asked for.
    pub weights: Vec<f64>,
}

impl BorderColumns {
    pub fn rows(&self, exec: &Executor) -> Result<Vec<Border>> {
        let rows = self.regions.iter().zip(&self.lengths).zip(&self.weights);
        collect(exec, rows.map(|((&regions, &length), &weight)| Border { regions, length, weight }))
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
    ) -> Result<BorderColumns> {
        self.borders_with::<2>(exec, spacing, strength)
    }

    /// As `borders`, without their weights.
    pub fn bare_borders(&self, exec: &Executor, spacing: [f64; 3]) -> Result<BorderColumns> {
        self.borders_with::<1>(exec, spacing, |_, _| 0)
    }

    /// It takes `N` sums for each pair if the faces all have one size.
    fn borders_with<const N: usize>(
        &self,
        exec: &Executor,
        [x, y, z]: [f64; 3],
        strength: impl Fn(usize, usize) -> u64 + Sync,
    ) -> Result<BorderColumns> {
        // Faces of each size are counted as integers, so the sums do not depend on the threads.
        let sizes = [y * z, x * z, x * y];
        let kinds = sizes.map(|size| sizes.iter().take_while(|&&other| other != size).count());
        match kinds[..self.lattice.grid().axes()].iter().all(|&kind| kind == 0) {
            true => count_faces::<N>(exec, self, (sizes, kinds), strength),
            false => count_faces::<6>(exec, self, (sizes, kinds), strength),
        }
    }
}

/// `FULL_STRENGTH` times the mean of `edges` at a face's two pixels. The values lie in 0..=1.
pub fn strength_on_map(edges: &[f32]) -> impl Fn(usize, usize) -> u64 + Sync {
    let half = |pixel: usize| u64::from((edges[pixel] * (FULL_STRENGTH / 2) as f32) as u32);
    move |a, b| half(a) + half(b)
}

/// Takes the first `N` of these sums for each pair: the count and the strength of its faces of each size.
/// `kinds` says which of the `sizes` the faces across each axis have.
fn count_faces<const N: usize>(
    exec: &Executor,
    window: &Window,
    (sizes, kinds): ([f64; 3], [usize; 3]),
    strength: impl Fn(usize, usize) -> u64 + Sync,
) -> Result<BorderColumns> {
    let (lattice, regions, grid) = (window.lattice, window.regions, window.lattice.grid());
    let measure = |sides: &Sides, sums: &mut [[u64; N]]| {
        let (first, step) = (sides.row * grid.width, grid.strides()[sides.axis]);
        for (sums, x) in sums.iter_mut().zip(sides.columns()) {
            let face = [1, strength(first + x, first + x + step)];
            *sums = std::array::from_fn(|i| u64::from(i / 2 == kinds[sides.axis]) * face[i % 2]);
        }
        window.clear_halo(sides, sums);
    };
    let (regions, sums) = sorted_pairs(exec, lattice, regions, &measure)?;
    let column = |entry: usize| {
        map_each(exec, &sums, |sums| {
            (entry..N).step_by(2).fold(0.0, |total, at| total + sizes[at / 2] * sums[at] as f64)
        })
    };
    let weights = if N > 1 { column(1)? } else { Vec::new() };
    Ok(BorderColumns { regions, lengths: column(0)?, weights })
}
