//! The moments and extremes of each region's values, in the image's own units.

use bytemuck::{Pod, Zeroable};

use super::{Summary, Window};
use crate::Result;
use crate::exec::Executor;

/// The fourth powers of distances of these sizes add up without overflow or underflow.
const SAFE_SPREADS: std::ops::Range<f64> = 1e-60..1e60;
/// Integers below this are exact as floats.
const EXACT: f64 = (1u64 << 53) as f64;

/// The sums are of the distances from the first value, so that a large common offset costs no
/// precision. Those distances are multiplied by `scale()`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ValueSums {
    /// The first to the fourth.
    powers: [f64; 4],
    count: f64,
    origin: f64,
    low: f64,
    high: f64,
}

impl ValueSums {
    #[inline]
    fn extend<T: Into<f64>>(&mut self, values: impl Iterator<Item = T> + Clone) {
        let values = values.map(T::into).filter(|value| value.is_finite());
        if self.count == 0.0 {
            let Some(first) = values.clone().next() else { return };
            (self.origin, self.low, self.high) = (first, first, first);
        }
        let plain = self.with(values.clone(), 1.0);
        // Narrower types cannot leave the safe range.
        *self = match size_of::<T>() < 8 || (self.is_plain() && plain.is_plain()) {
            true => plain,
            false => self.with_scaled(values, [plain.low, plain.high]),
        };
    }

    #[inline]
    fn with(mut self, values: impl Iterator<Item = f64>, scale: f64) -> Self {
        for value in values {
            let distance = value * scale - self.origin * scale;
            let square = distance * distance;
            let powers = [distance, square, square * distance, square * square];
            self.powers = std::array::from_fn(|i| self.powers[i] + powers[i]);
            self.count += 1.0;
            self.low = if value < self.low { value } else { self.low };
            self.high = if value > self.high { value } else { self.high };
        }
        self
    }

    #[cold]
    fn with_scaled(self, values: impl Iterator<Item = f64>, extremes: [f64; 2]) -> Self {
        let widened = self.widened(extremes);
        widened.with(values, widened.scale())
    }

    #[inline]
    fn is_plain(&self) -> bool {
        let spread = self.high - self.low;
        (spread == 0.0) | SAFE_SPREADS.contains(&spread)
    }

    /// A power of two that brings the distances to a safe size.
    #[inline]
    fn scale(&self) -> f64 {
        match self.is_plain() {
            true => 1.0,
            false => libm::scalbn(1.0, -libm::ilogb(self.high - self.low).clamp(-1000, 1000)),
        }
    }

    /// The same sums, at the scale of wider extremes.
    #[inline]
    fn widened(self, [low, high]: [f64; 2]) -> Self {
        let mut wider = Self { low, high, ..self };
        let ratio = wider.scale() / self.scale();
        for first in 0..4 {
            wider.powers[first..].iter_mut().for_each(|sum| *sum *= ratio);
        }
        wider
    }

    /// The count, mean and standard deviation. Without values the last two are NaN.
    #[inline]
    pub fn moments(&self) -> [f64; 3] {
        let (Self { powers, count, origin, .. }, scale) = (*self, self.scale());
        // For integers, this and the variance give the same bits whichever value came first.
        let is_exact = (origin * count).abs() < EXACT && origin as i64 as f64 == origin;
        match scale == 1.0 && is_exact {
            true => [count, (origin * count + powers[0]) / count, self.variance().sqrt()],
            false => [
                count,
                (origin * scale + powers[0] / count) / scale,
                self.variance().sqrt() / scale,
            ],
        }
    }

    /// At the `scale`.
    #[inline]
    fn variance(&self) -> f64 {
        let Self { powers, count, .. } = *self;
        (count * powers[1] - powers[0] * powers[0]).max(0.0) / (count * count)
    }

    /// The `moments`, minimum, maximum, skewness and excess kurtosis.
    ///
    /// Without values all but the count are NaN. If the values are equal, the last two are 0.
    #[inline]
    pub fn statistics(&self) -> [f64; 7] {
        let (Self { powers, low, high, .. }, [count, mean, deviation]) = (*self, self.moments());
        if count == 0.0 {
            return std::array::from_fn(|i| if i == 0 { 0.0 } else { f64::NAN });
        }
        let (variance, [shift, squares, cubes, fourths]) =
            (self.variance(), powers.map(|it| it / count));
        let third = cubes - shift * (3.0 * squares - 2.0 * shift * shift);
        let fourth =
            fourths - shift * (4.0 * cubes - shift * (6.0 * squares - 3.0 * shift * shift));
        let [skewness, kurtosis] = match variance > 0.0 {
            true => [third / (variance * variance.sqrt()), fourth / (variance * variance) - 3.0],
            false => [0.0; 2],
        };
        [count, mean, deviation, low, high, skewness, kurtosis]
    }
}

impl Summary for ValueSums {
    #[inline]
    fn merge(&mut self, other: &Self) {
        if self.count == 0.0 {
            *self = *other;
        } else if other.count > 0.0 {
            let extremes = [self.low.min(other.low), self.high.max(other.high)];
            *self = self.widened(extremes);
            let [a, b, c, d] = other.widened(extremes).powers;
            let (shift, n) =
                (other.origin * self.scale() - self.origin * self.scale(), other.count);
            // The binomial theorem moves the other's sums to this origin.
            self.powers[0] += a + shift * n;
            self.powers[1] += b + shift * (2.0 * a + shift * n);
            self.powers[2] += c + shift * (3.0 * b + shift * (3.0 * a + shift * n));
            self.powers[3] +=
                d + shift * (4.0 * c + shift * (6.0 * b + shift * (4.0 * a + shift * n)));
            self.count += n;
        }
    }
}

/// An image of the lattice's size, with `channels` values a pixel.
#[derive(Clone, Copy)]
pub struct Pixels<'a, T> {
    pub values: &'a [T],
    pub channels: usize,
    /// True where there is data.
    pub mask: Option<&'a [bool]>,
}

/// For each region and channel, the sums of its finite values where the mask is true.
pub fn value_sums<T: Copy + Sync + Into<f64>>(
    exec: &Executor,
    window: &Window,
    Pixels { values, channels, mask }: Pixels<T>,
) -> Result<Vec<ValueSums>> {
    window.sum_runs(exec, channels, 1, |run, sums: &mut [ValueSums]| {
        let mut run = run.pixels;
        while !run.is_empty() {
            let gap = mask.and_then(|mask| run.clone().find(|&pixel| !mask[pixel]));
            let stretch = run.start..gap.unwrap_or(run.end);
            for (channel, sums) in sums.iter_mut().enumerate() {
                sums.extend(stretch.clone().map(|pixel| values[pixel * channels + channel]));
            }
            run.start = stretch.end + 1;
        }
    })
}
