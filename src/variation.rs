//! How much each channel typically changes over a distance, from a sample of small patches.
//!
//! A patch is the four corners of a square. Roots of the patches' differences are
//! averaged, so that an edge or a hot pixel counts for little.

use std::ops::RangeInclusive;

use crate::Result;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT, evenly_chosen};
use crate::kernels::patches::{
    Axis, Corner, PatchSums, Sizes, Squares, sum_roughness, sum_variation,
};

/// One patch for every `SPACE` pixels, within `PATCHES`. A tiny image has one for every `TINY_SPACE`.
const SPACE: usize = 256;
const TINY_SPACE: usize = 16;
const PATCHES: RangeInclusive<usize> = 512..=4096;
/// So many patches are one task. It is fixed, since the sums are of floats.
const PART: usize = 1024;
/// The squares have sides of these multiples of the distance in turn. So a regular pattern cannot
/// match them all, and their mean side changes smoothly with the distance.
const SIDE_FACTORS: [f64; 8] = [0.7, 1.3, 0.87, 1.13, 0.78, 1.22, 0.96, 1.04];
/// Noise is judged by comparing neighbours with pixels this far apart, or a third of the image.
const FAR: f64 = 10.0;

/// Places spread evenly over the pixels with data.
pub struct Patches<'a> {
    exec: &'a Executor,
    features: &'a Features,
    corners: Vec<Corner>,
    /// They lie in the plane of the two axes along which a region has the most pixels.
    axes: [Axis; 2],
    /// A region's sides along those axes, as shares of its longest side.
    scales: [f64; 2],
}

/// How one channel varies. Differences are in CIELAB units, and are 0 for a flat image.
#[derive(Clone, Copy)]
pub struct Variation {
    /// The typical difference between pixels at the given distance, where the image is not flat.
    pub nearby: f64,
    /// The standard deviation from patch to patch.
    pub overall: f64,
    /// The share of all the patches in which the channel is flat.
    pub flat_share: f64,
}

/// How neighbouring pixels differ, apart from in wide flat areas.
pub struct Roughness {
    /// The typical difference between neighbours, over that between distant pixels: 1 for pure noise.
    pub noisiness: f64,
    /// For each channel, the typical difference between neighbours in CIELAB units. The plainest
    /// places count most, so sharp marks on a clean ground hardly raise it.
    pub noise: Vec<f64>,
    /// The share of the neighbours that differ at all: near 1 in a photograph, and 0 in a drawing. It is
    /// up to a half in a smooth ramp too, which has no wide flat area.
    pub graininess: f64,
}

impl<'a> Patches<'a> {
    /// They have the proportions of a region of this `area`.
    pub fn new(exec: &'a Executor, features: &'a Features, area: f64) -> Self {
        let (grid, pixels) = (features.grid, features.grid.pixels());
        let (squares, mut order) = (grid.squared_sides(area), [0, 1, 2]);
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let axes = [order[0], order[1]]
            .map(|axis| Axis { stride: grid.strides()[axis], last: grid.lengths()[axis] - 1 });
        let scales = [order[0], order[1]].map(|axis| (squares[axis] / squares[order[0]]).sqrt());
        let corner = |pixel: usize| {
            let (z, y) = grid.locate(pixel / grid.width);
            let place = [pixel % grid.width, y, z];
            Corner { pixel, along: [place[order[0]], place[order[1]]] }
        };
        let count = (pixels / SPACE).clamp(*PATCHES.start(), *PATCHES.end());
        let corners =
            evenly_chosen(features.mask.as_deref(), pixels, count.min(pixels / TINY_SPACE + 4));
        Self { exec, features, corners: corners.map(corner).collect(), axes, scales }
    }

    /// Adds up what `sum` finds in each part of the patches.
    fn total<const N: usize, const M: usize>(
        &self,
        distance: f64,
        sum: fn(Vectors, &Squares, &Sizes) -> PatchSums<N, M>,
    ) -> Result<PatchSums<N, M>> {
        let (&Self { features, axes, .. }, vectors, sizes) =
            (self, self.exec.vectors(), &self.sizes(distance));
        let of_part = |corners| sum(vectors, &Squares { features, axes, corners }, sizes);
        let parts = self.exec.map(self.corners.chunks(PART), of_part)?;
        let total = parts.into_iter().reduce(|(mut sums, mut rest), (more, others)| {
            let all = sums.as_flattened_mut().as_flattened_mut().iter_mut().chain(&mut rest);
            all.zip(more.as_flattened().as_flattened().iter().chain(&others))
                .for_each(|(a, b)| *a += b);
            (sums, rest)
        });
        Ok(total.unwrap_or_else(|| of_part(&[])))
    }

    pub fn variation(&self, distance: f64) -> Result<Vec<Variation>> {
        let (sums, [uneven]) = self.total(distance, sum_variation)?;
        let variation = |channel: usize| {
            let [differences, values, squares, count] = sums[channel / 4].map(|it| it[channel % 4]);
            let mean = |sum: f64| sum / f64::max(uneven, f64::MIN_POSITIVE);
            Variation {
                nearby: mean(differences) * libm::cbrt(mean(differences)) / f64::from(UNIT),
                overall: (mean(squares) - mean(values) * mean(values)).abs().sqrt()
                    / f64::from(UNIT),
                flat_share: 1.0 - count / self.corners.len().max(1) as f64,
            }
        };
        Ok((0..self.features.channels).map(variation).collect())
    }

    pub fn roughness(&self) -> Result<Roughness> {
        let far = FAR.min(self.axes[0].last as f64 / 3.0).max(2.0);
        let (sums, [uneven, unequal]) = self.total(far, sum_roughness)?;
        let typical = |channel: usize| {
            sums[channel / 4]
                .map(|it| it[channel % 4] / f64::max(uneven, 1.0))
                .map(|it| (it * it) * (it * it))
        };
        let channels = (0..self.features.channels).map(typical);
        // The channels that vary most count most.
        let weighted = |i: usize| channels.clone().map(|it| it[i] * it[1] * it[1]).sum::<f64>();
        let uneven_share = uneven / self.corners.len().max(1) as f64;
        Ok(Roughness {
            noisiness: weighted(0) / weighted(1).max(f64::MIN_POSITIVE),
            noise: channels.clone().map(|[near, _]| near / f64::from(UNIT)).collect(),
            graininess: (unequal / f64::max(uneven, 1.0))
                .max(uneven_share * uneven_share * uneven_share / 2.0),
        })
    }

    fn sizes(&self, distance: f64) -> Sizes {
        let side = |axis: usize, factor: f64| {
            let side = (distance * self.scales[axis] * factor + 0.5) as usize;
            side.max(1).min(self.axes[axis].last)
        };
        SIDE_FACTORS.map(|factor| [0, 1].map(|axis| side(axis, factor)))
    }
}
