//! How one band is standardised.

use super::raster::{PixelPair, Raster};
use crate::Result;
use crate::exec::Vectors;
use crate::kernels::bands::is_beyond;
use crate::kernels::curve::Curve;
use crate::kernels::samples::count;

/// The straight part of the curve extends past each end of the range by this share of the range.
const EXTENSION: f64 = 0.25;
/// The least [`Curve::softness`], as a share of the range.
const LEAST_SOFTNESS: f64 = 1.0 / 16.0;
/// In a noisy band, both the softness and that extension are at least this many standard deviations
/// of the noise.
const NOISE_SOFTNESS: f64 = 5.5;
/// The spread is taken to be at least this share of the range.
pub(super) const LEAST_SPREAD: f64 = 0.125;
/// A fill value lies at least this many widths of the range outside it.
const FILL_DISTANCE: f64 = 1.0;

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

    pub(super) fn limits(&self) -> [f64; 2] {
        [self.low, self.high]
    }

    pub(super) fn is_beyond(&self, value: f64) -> bool {
        is_beyond(value, self.limits())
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
    pub(super) fn read(
        &self,
        vectors: Vectors,
        raster: &Raster,
        pairs: &[PixelPair],
    ) -> Result<Vec<[f64; 2]>> {
        let mut values =
            raster.values_at(vectors, pairs.as_flattened(), self.index, self.origin)?;
        if count(vectors, &values, |value| !value.is_finite()) > 0 {
            for pair in values.as_chunks_mut().0 {
                *pair = match *pair {
                    [a, b] if a.is_finite() && b.is_finite() => [a, b],
                    [only, _] | [_, only] if only.is_finite() => [only; 2],
                    _ => [f64::NAN; 2],
                };
            }
        }
        Ok(bytemuck::cast_vec(values))
    }

    /// Gives a flat band a range, so that pixels about `contrast` from its level stand out.
    pub(super) fn with_contrast(self, contrast: f64) -> Self {
        let range = [self.centre - contrast, self.centre + contrast];
        self.with_range(range, contrast, LEAST_SPREAD, 0.0)
    }

    /// `spread` and `noise` are shares of `extent`, since their absolute values might overflow.
    pub(super) fn with_range(
        self,
        [low, high]: [f64; 2],
        extent: f64,
        spread: f64,
        noise: f64,
    ) -> Self {
        let extension = (EXTENSION * (high - low)).max(NOISE_SOFTNESS * noise * extent);
        Self {
            low: finite(low - extension),
            high: finite(high + extension),
            root_gain: 1.0 / (spread.sqrt() * extent.sqrt()),
            softness: LEAST_SOFTNESS.max(NOISE_SOFTNESS * noise) / spread,
            ..self
        }
    }
}

/// Replaces an infinity by the largest finite float of its sign.
#[inline]
pub(super) fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}
