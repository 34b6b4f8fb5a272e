//! Weighted sums of a batch's standardised bands, and their packing into quads.

use super::bands::DECODED;
use super::curve::Curve;
use super::lab::{join_halves, two_lanes};
use super::products::add_scaled;
use crate::exec::{Vectors, vectorised};
use crate::image::Quad;

/// In CIELAB units: the most that fixed point holds.
const LIMIT: f32 = 511.0;
/// Pixels whose sums run side by side, to hide the latency of an addition.
pub const GROUP: usize = 8;

/// One channel's sum for each pixel of a batch.
pub type Projected = [f32; DECODED];

vectorised! {
    /// Adds the `standard` values of a `band` to each channel, by that channel's row of `weights`.
    pub fn add_band<S: Simd>(
        _: S, standard: &[f32], band: usize, weights: &[Vec<f32>], sums: &mut [Projected],
    ) {
        for (sums, weights) in sums.iter_mut().zip(weights) {
            add_scaled(sums, weights[band], standard);
        }
    }
}

/// A projection's parameters, laid out like one pixel's bands. A dropped band has zeros.
pub struct Interleaved {
    /// The bands' origins and the fields of their curves, repeated to fill whole vectors.
    wide: [Vec<f64>; 3],
    narrow: [Vec<f32>; 3],
    /// For each quad of channels, each band's weights.
    weights: Vec<Vec<[f32; 4]>>,
}

impl Interleaved {
    /// For pixels of `count` bands. Each band that is kept has an index, an origin and a curve.
    pub fn new(
        count: usize,
        kept: impl Iterator<Item = (usize, f64, Curve)>,
        channels: &[Vec<f32>],
    ) -> Self {
        let (mut wide, mut narrow) =
            ([0.0; 3].map(|v| vec![v; count]), [0.0, 0.0, 1.0].map(|v| vec![v; count]));
        let mut weights = vec![vec![[0.0; 4]; count]; channels.len().div_ceil(4)];
        for (i, (index, origin, curve)) in kept.enumerate() {
            let Curve { centre, root_gain, low, high, softness } = curve;
            for field in 0..3 {
                wide[field][index] = [origin, centre, root_gain][field];
                narrow[field][index] = [low, high, softness][field];
            }
            for (channel, row) in channels.iter().enumerate() {
                weights[channel / 4][index][channel % 4] = row[i];
            }
        }
        let times = if count < 64 { GROUP } else { 1 };
        Self {
            wide: wide.map(|field| field.repeat(times)),
            narrow: narrow.map(|field| field.repeat(times)),
            weights,
        }
    }

    /// Writes the sums of a group of pixels, from pixel `first` of the batch on. `values` has their
    /// bands, and `standard` is as long.
    pub fn sum_group(
        &self,
        vectors: Vectors,
        values: &[f64],
        standard: &mut [f32],
        first: usize,
        sums: &mut [Projected],
    ) {
        standardise_pixels(vectors, self, values, standard);
        for (sums, weights) in sums.as_chunks_mut::<4>().0.iter_mut().zip(&self.weights) {
            let group = weigh(standard, weights);
            for (lane, sums) in sums.iter_mut().enumerate() {
                for (sum, quad) in sums[first..][..GROUP].iter_mut().zip(&group) {
                    *sum = quad[lane];
                }
            }
        }
    }
}

vectorised! {
    fn standardise_pixels<S: Simd>(_: S, order: &Interleaved, values: &[f64], out: &mut [f32]) {
        let ([origin, centre, gain], [low, high, soft]) = (&order.wide, &order.narrow);
        let len = origin.len();
        let (centre, gain) = (&centre[..len], &gain[..len]);
        let (low, high, soft) = (&low[..len], &high[..len], &soft[..len]);
        for (out, values) in out.chunks_exact_mut(len).zip(values.chunks_exact(len)) {
            for i in 0..len {
                let (centre, root_gain, softness) = (centre[i], gain[i], soft[i]);
                let curve = Curve { centre, root_gain, low: low[i], high: high[i], softness };
                let value = curve.at(values[i] - origin[i]);
                // A missing value in a dropped band must not make the sum NaN.
                out[i] = if root_gain > 0.0 { value } else { 0.0 };
            }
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

vectorised! {
    pub fn any_nan<S: Simd>(_: S, sums: &[f32]) -> bool {
        sums.iter().fold(false, |any, sum| any | sum.is_nan())
    }
}

vectorised! {
    /// `sums` has whole quads of channels.
    pub fn pack<S: Simd>(_: S, sums: &[Projected], out: &mut [Quad]) {
        let groups = sums.as_chunks::<4>().0;
        let (mut front, mut back) = ([0; DECODED], [0; DECODED]);
        for (quad, [a, b, c, d]) in groups.iter().enumerate() {
            for i in 0..DECODED {
                (front[i], back[i]) = (clamped_lanes(a[i], b[i]), clamped_lanes(c[i], d[i]));
            }
            if groups.len() == 1 {
                join_halves(&front, &back, out);
            } else {
                let mut packed = [[0; 4]; DECODED];
                join_halves(&front, &back, &mut packed);
                let places = out.chunks_exact_mut(groups.len());
                places.zip(&packed).for_each(|(pixel, packed)| pixel[quad] = *packed);
            }
        }
    }
}

#[inline]
fn clamped_lanes(first: f32, second: f32) -> u32 {
    two_lanes(first.clamp(-LIMIT, LIMIT), second.clamp(-LIMIT, LIMIT))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hashing::scramble;
    use crate::image::UNIT;

    #[test]
    fn both_orders_give_the_channels_of_a_plain_sum() {
        let (bands, kept) = (7, [0, 2, 3, 6]);
        let curve = Curve { centre: 1.0, root_gain: 0.5, low: -9.0, high: 9.0, softness: 2.0 };
        let number = |i: usize| (scramble(i as u64) % 999) as f32 / 7.0 - 70.0;
        let values: Vec<_> = (0..GROUP * bands).map(|i| f64::from(number(i))).collect();
        let weights: Vec<Vec<_>> =
            (0..5).map(|row| kept.map(|i| number(9 * row + i)).into()).collect();
        let standard = |pixel: usize, band: usize| curve.at(values[pixel * bands + band] - 3.0);
        let plain = |pixel: usize, channel: usize| {
            let Some(row) = weights.get(channel) else { return 0 };
            let sum: f32 = kept.iter().zip(row).map(|(&band, by)| by * standard(pixel, band)).sum();
            (sum.clamp(-LIMIT, LIMIT) * UNIT).round_ties_even() as i16
        };
        let order = Interleaved::new(bands, kept.iter().map(|&band| (band, 3.0, curve)), &weights);
        for (_, vectors) in Vectors::available() {
            let (mut by_band, mut by_pixel) = ([[0.0; DECODED]; 8], [[0.0; DECODED]; 8]);
            for (i, band) in kept.into_iter().enumerate() {
                let column: Vec<_> = (0..GROUP).map(|pixel| standard(pixel, band)).collect();
                add_band(vectors, &column, i, &weights, &mut by_band);
            }
            order.sum_group(vectors, &values, &mut vec![0.0; values.len()], 0, &mut by_pixel);
            for sums in [by_band, by_pixel] {
                let mut quads = [[0; 4]; 2 * GROUP];
                pack(vectors, &sums, &mut quads);
                assert!((0..8 * GROUP).map(|i| plain(i / 8, i % 8)).eq(quads.concat()));
            }
        }
    }
}
