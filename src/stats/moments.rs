//! Means and scatters: the sums, centred, in pixels and in CIELAB units.

use bytemuck::Zeroable;

use super::{ColourSums, PlaceSums};
use crate::image::UNIT;

#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
pub struct PlaceMoments<F = f64> {
    pub n: F,
    /// (x, y)
    pub mean: [F; 2],
    /// Centred sums of (xx, xy, yy).
    pub scatter: [F; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
pub struct ColourMoments<F = f64> {
    pub mean: [F; 4],
    /// Centred sums of squares.
    pub scatter: [F; 4],
}

/// `as f64` is a library call for 128 bits.
#[inline(always)]
fn to_float(sum: i128) -> f64 {
    (sum >> 32) as i64 as f64 * 4_294_967_296.0 + f64::from(sum as u32)
}

impl PlaceSums {
    #[inline(always)]
    pub fn moments(&self) -> PlaceMoments {
        let (n, x, y) = (self.n as f64, self.x as f64, self.y as f64);
        let mean = [x * (1.0 / n), y * (1.0 / n)];
        let xx = (to_float(self.xx) - x * mean[0]).max(0.0);
        let yy = (to_float(self.yy) - y * mean[1]).max(0.0);
        PlaceMoments { n, mean, scatter: [xx, self.xy as f64 - x * mean[1], yy] }
    }
}

impl ColourSums {
    #[inline(always)]
    pub fn moments(&self, n: f64) -> ColourMoments {
        let step = 1.0 / f64::from(UNIT);
        let mut moments = ColourMoments::default();
        for lane in 0..4 {
            let sum = self.values[lane] as f64 * step;
            moments.mean[lane] = sum * (1.0 / n);
            let scatter = self.squares[lane] as f64 * (step * step) - sum * moments.mean[lane];
            moments.scatter[lane] = if scatter > 0.0 { scatter } else { 0.0 };
        }
        moments
    }
}

impl PlaceMoments {
    #[inline(always)]
    pub fn narrowed(self) -> PlaceMoments<f32> {
        let Self { n, mean, scatter } = self;
        PlaceMoments {
            n: n as f32,
            mean: mean.map(|v| v as f32),
            scatter: scatter.map(|v| v as f32),
        }
    }
}

impl ColourMoments {
    #[inline(always)]
    pub fn narrowed(self) -> ColourMoments<f32> {
        let Self { mean, scatter } = self;
        ColourMoments { mean: mean.map(|v| v as f32), scatter: scatter.map(|v| v as f32) }
    }
}

impl PlaceMoments<f32> {
    /// The moments of two regions' union.
    #[inline(always)]
    pub fn pooled(&self, other: &Self) -> Self {
        let n = self.n + other.n;
        let (dx, dy, share) =
            (other.mean[0] - self.mean[0], other.mean[1] - self.mean[1], other.n / n);
        let between = [dx * dx, dx * dy, dy * dy];
        Self {
            n,
            mean: [self.mean[0] + share * dx, self.mean[1] + share * dy],
            scatter: std::array::from_fn(|i| {
                self.scatter[i] + other.scatter[i] + self.n * share * between[i]
            }),
        }
    }
}

impl ColourMoments<f32> {
    /// The moments of the union of two regions of these sizes.
    #[inline(always)]
    pub fn pooled(&self, other: &Self, [n, other_n]: [f32; 2]) -> Self {
        let share = other_n / (n + other_n);
        let gap: [f32; 4] = std::array::from_fn(|i| other.mean[i] - self.mean[i]);
        Self {
            mean: std::array::from_fn(|i| self.mean[i] + share * gap[i]),
            scatter: std::array::from_fn(|i| {
                self.scatter[i] + other.scatter[i] + n * share * gap[i] * gap[i]
            }),
        }
    }
}
