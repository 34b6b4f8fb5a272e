//! Computes each pixel's channels as weighted sums of its standardised bands.
//!
//! The array is read in its memory order: band by band, or pixel by pixel if it has many
//! interleaved bands. Both ways add the bands in the same order, so they give identical results.

use std::ops::Range;

use super::completion::Completion;
use super::{Band, Number, Raster};
use crate::exec::Vectors;
use crate::image::Quad;
use crate::kernels::bands::DECODED;
use crate::kernels::curve::{Curve, standardise};
use crate::kernels::products::dot;
use crate::kernels::projection::{GROUP, Interleaved, Projected, add_band, any_nan, pack};

pub(super) struct Projection<'a> {
    mask: Option<&'a [bool]>,
    bands: &'a [Band],
    curves: Vec<Curve>,
    weights: &'a [Vec<f32>],
    loadings: &'a [Vec<f32>],
    by_pixel: Option<Interleaved>,
}

/// Working buffers for one batch of pixels.
pub(super) struct Scratch<'a> {
    values: Vec<f64>,
    standard: Vec<f32>,
    /// Whole quads of channels.
    sums: Vec<Projected>,
    completion: Completion<'a>,
}

impl<'a> Projection<'a> {
    pub fn new(
        raster: &Raster,
        mask: Option<&'a [bool]>,
        bands: &'a [Band],
        weights: &'a [Vec<f32>],
        loadings: &'a [Vec<f32>],
    ) -> Self {
        // 64-bit integers are read band by band, since the origin must be subtracted before they
        // are converted to floats.
        let by_pixel = raster.bands() > 4
            && raster.packed(0..1).is_some()
            && !matches!(raster.number(), Number::I64 | Number::U64);
        let kept = bands.iter().map(|band| (band.index, band.origin, band.curve()));
        let by_pixel = by_pixel.then(|| Interleaved::new(raster.bands(), kept, weights));
        let curves = bands.iter().map(Band::curve).collect();
        Self { mask, bands, curves, weights, loadings, by_pixel }
    }

    pub fn scratch(&self, raster: &Raster) -> Scratch<'a> {
        let len = if self.by_pixel.is_some() { GROUP * raster.bands() } else { 0 };
        let len = len.max(DECODED).max(self.bands.len());
        let sums = vec![[0.0; DECODED]; self.weights.len().next_multiple_of(4)];
        let completion = Completion::new(self.loadings);
        Scratch { values: vec![0.0; len], standard: vec![0.0; len], sums, completion }
    }

    pub fn fill(
        &self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        scratch: &mut Scratch,
        out: &mut [Quad],
    ) {
        let Scratch { values, standard, sums, .. } = scratch;
        if let Some(order) = &self.by_pixel {
            let len = GROUP * raster.bands();
            for first in batch.clone().step_by(GROUP) {
                raster.read_packed(vectors, first..batch.end.min(first + GROUP), values);
                order.sum_group(
                    vectors,
                    &values[..len],
                    &mut standard[..len],
                    first - batch.start,
                    sums,
                );
            }
        } else {
            let standard = &mut standard[..batch.len()];
            sums[..self.weights.len()].iter_mut().for_each(|sums| sums[..batch.len()].fill(0.0));
            for (i, (band, &curve)) in self.bands.iter().zip(&self.curves).enumerate() {
                let values = raster.read(vectors, batch.clone(), band.index, band.origin, values);
                standardise(vectors, curve, values, standard);
                add_band(vectors, standard, i, self.weights, sums);
            }
        }
        if any_nan(vectors, &sums[0][..batch.len()]) {
            self.sum_incomplete(raster, batch, scratch);
        }
        pack(vectors, &scratch.sums, out);
    }

    /// Sums again each pixel that lacks some bands, with predictions in their place.
    fn sum_incomplete(&self, raster: &Raster, batch: Range<usize>, scratch: &mut Scratch) {
        let Scratch { standard, sums, completion, .. } = scratch;
        let standard = &mut standard[..self.bands.len()];
        for (i, pixel) in batch.enumerate() {
            if sums[0][i].is_nan() && self.mask.is_none_or(|mask| mask[pixel]) {
                for ((out, band), curve) in standard.iter_mut().zip(self.bands).zip(&self.curves) {
                    *out = curve.at(raster.value(pixel, band.index, band.origin));
                }
                completion.fill(standard);
                // The lanes beyond the last channel hold NaN too.
                sums[self.weights.len()..].iter_mut().for_each(|sums| sums[i] = 0.0);
                sums.iter_mut()
                    .zip(self.weights)
                    .for_each(|(sums, by)| sums[i] = dot(by, standard));
            }
        }
    }
}
