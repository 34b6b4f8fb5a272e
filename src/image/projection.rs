//! Computes each pixel's channels as weighted sums of its standardised bands.
//!
//! The array is read in its memory order: band by band, or pixel by pixel if it has many
//! interleaved bands. Both ways add the bands in the same order, so they give identical results.

use std::ops::Range;

use super::Quad;
use super::band::Band;
use super::completion::Completion;
use super::curve::Curve;
use super::lab::{join_halves, two_lanes};
use super::linear::{add_scaled, dot};
use super::raster::{BATCH, Number, Raster};
use crate::exec::Vectors;

/// In CIELAB units: the most that fixed point holds.
const LIMIT: f32 = 511.0;
/// Pixels whose sums run side by side, to hide the latency of an addition.
const GROUP: usize = 8;

pub(super) struct Projection<'a> {
    mask: Option<&'a [bool]>,
    bands: &'a [Band],
    curves: Vec<Curve>,
    weights: &'a [Vec<f32>],
    loadings: &'a [Vec<f32>],
    by_pixel: Option<Interleaved>,
}

/// The projection's parameters, laid out like one pixel's bands. A dropped band has zeros.
struct Interleaved {
    /// The bands' origins and the fields of their curves, repeated to fill whole vectors.
    wide: [Vec<f64>; 3],
    narrow: [Vec<f32>; 3],
    /// For each quad of channels, each band's weights.
    weights: Vec<Vec<[f32; 4]>>,
}

/// Working buffers for one batch of pixels.
pub(super) struct Scratch<'a> {
    values: Vec<f64>,
    standard: Vec<f32>,
    /// Whole quads of channels.
    sums: Vec<[f32; BATCH]>,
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
        let by_pixel = by_pixel.then(|| Interleaved::new(raster.bands(), bands, weights));
        let curves = bands.iter().map(Band::curve).collect();
        Self { mask, bands, curves, weights, loadings, by_pixel }
    }

    pub fn scratch(&self) -> Scratch<'a> {
        let len = self.by_pixel.as_ref().map_or(0, |order| GROUP * order.weights[0].len());
        let len = len.max(BATCH).max(self.bands.len());
        let sums = vec![[0.0; BATCH]; self.weights.len().next_multiple_of(4)];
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
        vectors.run(
            #[inline(always)]
            || {
                match &self.by_pixel {
                    Some(order) => order.sum(vectors, raster, batch.clone(), scratch),
                    None => self.sum_by_band(vectors, raster, batch.clone(), scratch),
                }
                if scratch.sums[0][..batch.len()].iter().fold(false, |any, s| any | s.is_nan()) {
                    self.sum_incomplete(raster, batch, scratch);
                }
                pack(&scratch.sums, out);
            },
        );
    }

    /// Sums again each pixel that lacks some bands, with predictions in their place.
    #[inline(never)]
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

    #[inline(always)]
    fn sum_by_band(
        &self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        Scratch { values, standard, sums, .. }: &mut Scratch,
    ) {
        let standard = &mut standard[..batch.len()];
        sums[..self.weights.len()].iter_mut().for_each(|sums| sums[..batch.len()].fill(0.0));
        for (i, (band, &curve)) in self.bands.iter().zip(&self.curves).enumerate() {
            let values = raster.read(vectors, batch.clone(), band.index, band.origin, values);
            for (standard, &value) in standard.iter_mut().zip(values) {
                *standard = curve.at(value);
            }
            for (sums, weights) in sums.iter_mut().zip(self.weights) {
                add_scaled(sums, weights[i], standard);
            }
        }
    }
}

impl Interleaved {
    fn new(count: usize, bands: &[Band], channels: &[Vec<f32>]) -> Self {
        let (mut wide, mut narrow) =
            ([0.0; 3].map(|v| vec![v; count]), [0.0, 0.0, 1.0].map(|v| vec![v; count]));
        let mut weights = vec![vec![[0.0; 4]; count]; channels.len().div_ceil(4)];
        for (i, band) in bands.iter().enumerate() {
            let Curve { centre, root_gain, low, high, softness } = band.curve();
            for field in 0..3 {
                wide[field][band.index] = [band.origin, centre, root_gain][field];
                narrow[field][band.index] = [low, high, softness][field];
            }
            for (channel, row) in channels.iter().enumerate() {
                weights[channel / 4][band.index][channel % 4] = row[i];
            }
        }
        let times = if count < 64 { GROUP } else { 1 };
        Self {
            wide: wide.map(|field| field.repeat(times)),
            narrow: narrow.map(|field| field.repeat(times)),
            weights,
        }
    }

    #[inline(always)]
    fn sum(
        &self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        Scratch { values, standard, sums, .. }: &mut Scratch,
    ) {
        let period = self.wide[0].len();
        for first in batch.clone().step_by(GROUP) {
            raster.read_packed(vectors, first..batch.end.min(first + GROUP), values);
            for (standard, values) in standard.chunks_mut(period).zip(values.chunks(period)) {
                self.standardise(values, standard);
            }
            for (sums, weights) in sums.as_chunks_mut::<4>().0.iter_mut().zip(&self.weights) {
                let group = weigh(standard, weights);
                for (lane, sums) in sums.iter_mut().enumerate() {
                    for (sum, quad) in sums[first - batch.start..][..GROUP].iter_mut().zip(&group) {
                        *sum = quad[lane];
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn standardise(&self, values: &[f64], standard: &mut [f32]) {
        let len = values.len();
        let ([origin, centre, gain], [low, high, soft]) = (&self.wide, &self.narrow);
        let (origin, centre, gain) = (&origin[..len], &centre[..len], &gain[..len]);
        let (low, high, soft) = (&low[..len], &high[..len], &soft[..len]);
        let standard = &mut standard[..len];
        for i in 0..len {
            let (centre, root_gain) = (centre[i], gain[i]);
            let curve = Curve { centre, root_gain, low: low[i], high: high[i], softness: soft[i] };
            let value = curve.at(values[i] - origin[i]);
            // A missing value in a dropped band must not make the sum NaN.
            standard[i] = if root_gain > 0.0 { value } else { 0.0 };
        }
    }
}

/// One quad of sums for each of a group of pixels. Out of line, the quads stay in registers.
#[inline(never)]
fn weigh(standard: &[f32], weights: &[[f32; 4]]) -> [[f32; 4]; GROUP] {
    let bands = weights.len();
    let pixels: [&[f32]; GROUP] = std::array::from_fn(|i| &standard[i * bands..][..bands]);
    let mut sums = [[0.0; 4]; GROUP];
    for (band, weights) in weights.iter().enumerate() {
        for i in 0..GROUP {
            for lane in 0..4 {
                sums[i][lane] += weights[lane] * pixels[i][band];
            }
        }
    }
    sums
}

#[inline(always)]
fn pack(sums: &[[f32; BATCH]], out: &mut [Quad]) {
    let groups = sums.as_chunks::<4>().0;
    let (mut front, mut back) = ([0; BATCH], [0; BATCH]);
    for (quad, [a, b, c, d]) in groups.iter().enumerate() {
        for i in 0..BATCH {
            (front[i], back[i]) = (clamped_lanes(a[i], b[i]), clamped_lanes(c[i], d[i]));
        }
        if groups.len() == 1 {
            join_halves(&front, &back, out);
        } else {
            let mut packed = [[0; 4]; BATCH];
            join_halves(&front, &back, &mut packed);
            let places = out.chunks_exact_mut(groups.len());
            places.zip(&packed).for_each(|(pixel, packed)| pixel[quad] = *packed);
        }
    }
}

#[inline(always)]
fn clamped_lanes(first: f32, second: f32) -> u32 {
    two_lanes(first.clamp(-LIMIT, LIMIT), second.clamp(-LIMIT, LIMIT))
}
