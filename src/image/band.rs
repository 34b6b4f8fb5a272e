//! One band's level, spread and limits, estimated so that hot pixels do not move them.

use super::raster::{Number, Raster};
use super::sample::Pair;
use crate::{Result, memory};

/// The share of the pairs that may lie beyond either end of a band's range.
const TAIL: f64 = 0.005;
/// Values are clamped beyond the range by this share of it, so that hot pixels weigh little,
const REACH: f64 = 0.5;
/// or by so many standard deviations of the noise, if that is more.
const NOISE_REACH: f64 = 5.5;
/// A band whose neighbouring pixels correlate less than this looks like noise.
const LEAST_CORRELATION: f64 = 0.3;
/// Fewer pairs than this cannot tell a picture from noise.
const LEAST_SCENE: usize = 100;

/// Brings a band to a spread of about one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub index: usize,
    /// A value near the median. The limits and the centre count from here.
    pub origin: f64,
    pub low: f64,
    pub high: f64,
    /// The median: zero, but for integers with more digits than `origin` holds.
    pub centre: f64,
    /// The square root of the gain, which itself may be out of range.
    pub root_gain: f64,
}

/// What the sample says of a band.
pub(super) struct Survey {
    /// If flat, the limits are the centre.
    pub band: Band,
    pub noisy: bool,
    /// Each pair's values, less the origin.
    pub values: Vec<[f64; 2]>,
}

impl Band {
    pub fn fields(&self) -> [f64; 5] {
        [self.origin, self.low, self.high, self.centre, self.root_gain]
    }

    #[inline(always)]
    pub fn from_fields(index: usize, [origin, low, high, centre, root_gain]: [f64; 5]) -> Self {
        Self { index, origin, low, high, centre, root_gain }
    }

    /// `value` counts from the origin. NaN gives the low limit.
    #[inline(always)]
    pub(super) fn standardise(&self, value: f64) -> f32 {
        let value = if value > self.low { value } else { self.low };
        let value = if value < self.high { value } else { self.high };
        ((value - self.centre) * self.root_gain * self.root_gain) as f32
    }

    #[inline(always)]
    pub(super) fn is_beyond(&self, value: f64) -> bool {
        (value < self.low) | (value > self.high)
    }

    pub(super) fn is_flat(&self) -> bool {
        self.low == self.high
    }

    pub(super) fn sample(&self, raster: &Raster, pairs: &[Pair]) -> Result<Vec<[f64; 2]>> {
        let value = |pixel| finite(raster.value(pixel, self.index, self.origin));
        memory::collect(pairs.iter().map(|&[a, b]| [value(a), value(b)]))
    }

    /// For a flat band whose few marks lie about `contrast` from its level.
    pub(super) fn with_contrast(self, contrast: f64) -> Self {
        let range = [self.centre - contrast, self.centre + contrast];
        self.with_range(range, contrast, 0.125, 0.0)
    }

    /// The spread and the noise are shares of `extent`, as the products might be out of range.
    fn with_range(self, [low, high]: [f64; 2], extent: f64, spread: f64, noise: f64) -> Self {
        let reach = (REACH * (high - low)).max(NOISE_REACH * noise * extent);
        let root_gain = 1.0 / (spread.sqrt() * extent.sqrt());
        Self { low: finite(low - reach), high: finite(high + reach), root_gain, ..self }
    }
}

impl Survey {
    /// `pairs` is not empty.
    pub fn new(raster: &Raster, pairs: &[Pair], index: usize) -> Result<Self> {
        let raw = Band::from_fields(index, [0.0; 5]);
        let values = raw.sample(raster, pairs)?;
        // The range is that of the scene without its fill, if what remains is a picture.
        if let Some(fill) = fill_value(values.as_flattened()) {
            let scene = pairs.iter().zip(&values).filter(|(_, pair)| !pair.contains(&fill));
            let (scene_pairs, scene_values): (Vec<_>, Vec<_>) =
                scene.map(|(a, b)| (*a, *b)).unzip();
            if scene_pairs.len() >= LEAST_SCENE {
                let Self { band, noisy, .. } = Self::of(raster, &scene_pairs, raw, scene_values)?;
                if !noisy && !band.is_flat() {
                    return Ok(Self { band, noisy, values: band.sample(raster, pairs)? });
                }
            }
        }
        Self::of(raster, pairs, raw, values)
    }

    fn of(
        raster: &Raster,
        pairs: &[Pair],
        mut band: Band,
        mut values: Vec<[f64; 2]>,
    ) -> Result<Self> {
        let median = |values: &[[f64; 2]]| quantile(values.iter().map(|pair| pair[0]), 0.5);
        band.origin = median(&values);
        if matches!(raster.number(), Number::I64 | Number::U64) {
            values = band.sample(raster, pairs)?;
            band.centre = median(&values);
            (band.low, band.high) = (band.centre, band.centre);
        } else {
            values.as_flattened_mut().iter_mut().for_each(|v| *v = finite(*v - band.origin));
        }

        // A hot pixel has an ordinary neighbour, so the tamer of each two sets the range.
        let low = quantile(values.iter().map(|[a, b]| a.max(*b)), TAIL).min(band.centre);
        let high = quantile(values.iter().map(|[a, b]| a.min(*b)), 1.0 - TAIL).max(band.centre);
        if low == high {
            return Ok(Self { band, noisy: false, values });
        }
        let extent = (high - band.centre).max(band.centre - low);
        let (mut sum, mut squares, mut products) = (0.0, 0.0, 0.0);
        for pair in &values {
            let [a, b] = pair.map(|value| (value.clamp(low, high) - band.centre) / extent);
            sum += a + b;
            squares += a * a + b * b;
            products += 2.0 * a * b;
        }
        let count = 2.0 * values.len() as f64;
        let [variance, covariance] = [squares, products].map(|s| (s - sum * sum / count) / count);
        let noise = (variance - covariance).max(0.0).sqrt();
        let band = band.with_range([low, high], extent, variance.max(1.0 / 64.0).sqrt(), noise);
        Ok(Self { band, noisy: covariance < LEAST_CORRELATION * variance, values })
    }
}

/// A value further from all the others than they span, such as -9999 around a satellite scene.
fn fill_value(values: &[f64]) -> Option<f64> {
    let (mut least, mut most) = (f64::MAX, f64::MIN);
    for &value in values {
        least = if value < least { value } else { least };
        most = if value > most { value } else { most };
    }
    let middle = least / 2.0 + most / 2.0;
    if values.iter().all(|&value| value == least || value > middle) {
        Some(least)
    } else {
        values.iter().all(|&value| value == most || value < middle).then_some(most)
    }
}

/// Takes infinities to the largest floats, and NaN to the least.
#[allow(clippy::manual_clamp)]
fn finite(value: f64) -> f64 {
    value.max(f64::MIN).min(f64::MAX)
}

/// One of `values`, which are not empty.
pub(super) fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    // Integers in the floats' order compare faster. The map is its own inverse.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let mut keys: Vec<_> = values.map(|value| flip(value.to_bits() as i64)).collect();
    let rank = (share * keys.len() as f64) as usize;
    f64::from_bits(flip(*keys.select_nth_unstable(rank).1) as u64)
}
