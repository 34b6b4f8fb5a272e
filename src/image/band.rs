//! Estimates one band's level, spread and range, ignoring hot pixels and fill values.

use super::curve::Curve;
use super::pairs::Pair;
use super::raster::{Number, Raster};
use crate::{Result, memory};

/// The share of the pairs that may lie beyond either end of a band's range.
const TAIL: f64 = 0.005;
/// The range ends at most this many median deviations from the median. Otherwise glare would
/// squeeze the rest of the image into a small part of it.
const MOST_DEVIATIONS: f64 = 20.0;
/// The straight part of the curve extends past each end of the range by this share of the range.
const REACH: f64 = 0.25;
/// The least [`Curve::softness`], as a share of the range.
const LEAST_SOFTNESS: f64 = 1.0 / 16.0;
/// In a noisy band, both the softness and that extension are at least this many standard deviations
/// of the noise.
const NOISE_SOFTNESS: f64 = 5.5;
/// The spread is taken to be at least this share of the range.
const LEAST_SPREAD: f64 = 0.125;
/// A band whose neighbouring pixels correlate less than this looks like noise.
const LEAST_CORRELATION: f64 = 0.3;
/// A fill value lies at least this many widths of the range outside it.
const FILL_DISTANCE: f64 = 1.0;
/// The fewest pairs from which a range is estimated once the flat areas have been set aside.
const LEAST_SCENE: usize = 8;

/// How to standardise one band, so that its spread is about one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Band {
    pub index: usize,
    /// A value near the median. `low`, `high` and `centre` are relative to it.
    pub origin: f64,
    /// The limits of the curve's straight part.
    pub low: f64,
    pub high: f64,
    /// The median. It is zero, except for 64-bit integers with more digits than `origin` can hold.
    pub centre: f64,
    /// The square root of the gain. The gain itself might overflow.
    pub root_gain: f64,
    /// See [`Curve::softness`].
    pub softness: f64,
}

/// The estimate of one band, with the sampled values behind it.
pub(super) struct Survey {
    /// If the band is flat, both limits equal the centre.
    pub band: Band,
    pub noisy: bool,
    /// Each pair's values, less the origin. They are NaN where both are missing.
    pub values: Vec<[f64; 2]>,
}

impl Band {
    pub fn fields(&self) -> [f64; 6] {
        [self.origin, self.low, self.high, self.centre, self.root_gain, self.softness]
    }

    pub fn from_fields(index: usize, fields: [f64; 6]) -> Self {
        let [origin, low, high, centre, root_gain, softness] = fields;
        Self { index, origin, low, high, centre, root_gain, softness }
    }

    pub(super) fn curve(&self) -> Curve {
        let Self { centre, root_gain, .. } = *self;
        let [low, high] =
            [self.low, self.high].map(|limit| ((limit - centre) * root_gain * root_gain) as f32);
        Curve { centre, root_gain, low, high, softness: self.softness as f32 }
    }

    /// Whether `value` is outside the limits. False if it is missing.
    #[inline(always)]
    pub(super) fn is_beyond(&self, value: f64) -> bool {
        ((value < self.low) | (value > self.high)) & value.is_finite()
    }

    /// Whether a value that both pixels of a pair have is so extreme that it must stand for no
    /// data.
    pub(super) fn is_fill(&self, value: f64) -> bool {
        let width = self.high - self.low;
        value < self.low - FILL_DISTANCE * width || value > self.high + FILL_DISTANCE * width
    }

    pub(super) fn is_flat(&self) -> bool {
        self.low == self.high
    }

    /// Reads this band at each pair. A missing value is replaced by the other one of its pair.
    pub(super) fn read(&self, raster: &Raster, pairs: &[Pair]) -> Result<Vec<[f64; 2]>> {
        memory::collect(pairs.iter().map(|pair| {
            match pair.map(|pixel| raster.value(pixel, self.index, self.origin)) {
                [a, b] if a.is_finite() && b.is_finite() => [a, b],
                [only, _] | [_, only] if only.is_finite() => [only; 2],
                _ => [f64::NAN; 2],
            }
        }))
    }

    /// Gives a flat band a range, so that pixels about `contrast` from its level stand out.
    pub(super) fn with_contrast(self, contrast: f64) -> Self {
        let range = [self.centre - contrast, self.centre + contrast];
        self.with_range(range, contrast, LEAST_SPREAD, 0.0)
    }

    /// `spread` and `noise` are shares of `extent`, since their absolute values might overflow.
    fn with_range(self, [low, high]: [f64; 2], extent: f64, spread: f64, noise: f64) -> Self {
        let reach = (REACH * (high - low)).max(NOISE_SOFTNESS * noise * extent);
        Self {
            low: finite(low - reach),
            high: finite(high + reach),
            root_gain: 1.0 / (spread.sqrt() * extent.sqrt()),
            softness: LEAST_SOFTNESS.max(NOISE_SOFTNESS * noise) / spread,
            ..self
        }
    }
}

impl Survey {
    /// `None` if the band is missing throughout the sample.
    pub fn new(raster: &Raster, pairs: &[Pair], index: usize) -> Result<Option<Self>> {
        let raw = Band::from_fields(index, [0.0; 6]);
        let values = raw.read(raster, pairs)?;
        let survey = |keep: fn(&[f64; 2]) -> bool, least: usize| {
            let kept = pairs.iter().zip(&values).filter(|(_, pair)| keep(pair));
            let (pairs, values): (Vec<_>, Vec<_>) = kept.map(|(a, b)| (*a, *b)).unzip();
            (pairs.len() >= least).then(|| Self::of(raster, &pairs, raw, values)).transpose()
        };
        let Some(mut found) = survey(|[a, _]| a.is_finite(), 1)? else { return Ok(None) };

        // Estimate again without the flat areas. If that halves the range, they were a fill value,
        // and the second estimate is the better one.
        let flat = values.iter().filter(|[a, b]| a == b).count();
        if flat as f64 > TAIL * pairs.len() as f64
            && let Some(scene) = survey(|[a, b]| a.is_finite() && a != b, LEAST_SCENE)?
            && !scene.band.is_flat()
            && scene.width() < found.width() / 2.0
        {
            found = scene;
        }
        if found.values.len() < pairs.len() {
            found.values = found.band.read(raster, pairs)?;
        }
        Ok(Some(found))
    }

    /// Half the width of the range. The whole width might overflow.
    fn width(&self) -> f64 {
        self.band.high / 2.0 - self.band.low / 2.0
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
            values = band.read(raster, pairs)?;
            band.centre = median(&values);
            (band.low, band.high) = (band.centre, band.centre);
        } else {
            values.as_flattened_mut().iter_mut().for_each(|v| *v = finite(*v - band.origin));
        }

        // A hot pixel has an ordinary neighbour, so take the less extreme value of each pair.
        let low = quantile(values.iter().map(|[a, b]| a.max(*b)), TAIL).min(band.centre);
        let high = quantile(values.iter().map(|[a, b]| a.min(*b)), 1.0 - TAIL).max(band.centre);
        if low == high {
            return Ok(Self { band, noisy: false, values });
        }
        let deviations = values.as_flattened().iter().map(|value| (value - band.centre).abs());
        let most = MOST_DEVIATIONS * quantile(deviations.filter(|&off| off > 0.0), 0.5);
        let (low, high) = (low.max(band.centre - most), high.min(band.centre + most));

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
        let spread = variance.max(LEAST_SPREAD * LEAST_SPREAD).sqrt();
        let band = band.with_range([low, high], extent, spread, noise);
        Ok(Self { band, noisy: covariance < LEAST_CORRELATION * variance, values })
    }
}

/// Replaces an infinity by the largest finite float of its sign.
fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}

/// The value below which `share` of the `values` lie. There must be at least one.
pub(super) fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    // Map the floats to integers of the same order, which compare faster. `flip` is its own
    // inverse.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let mut keys: Vec<_> = values.map(|value| flip(value.to_bits() as i64)).collect();
    let rank = (share * keys.len() as f64) as usize;
    f64::from_bits(flip(*keys.select_nth_unstable(rank).1) as u64)
}
