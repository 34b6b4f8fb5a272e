//! The moments and extremes of each region's values, in the image's own units.

use bytemuck::{Pod, Zeroable};

use super::{PowerSums, Summary, Window};
use crate::Result;
use crate::exec::Executor;

/// A summary of the finite values in one band.
pub trait OfValues: Summary {
    fn extend<T: Into<f64>>(&mut self, values: impl Iterator<Item = T> + Clone);
}

impl OfValues for PowerSums {
    #[inline]
    fn extend<T: Into<f64>>(&mut self, values: impl Iterator<Item = T> + Clone) {
        self.add(values, |_, _| ());
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Distribution {
    moments: PowerSums,
    /// The sums of the third and fourth powers of the moments' distances.
    powers: [f64; 2],
    low: f64,
    high: f64,
}

fn rescaled([cubes, fourths]: [f64; 2], ratio: f64) -> [f64; 2] {
    // One factor after another, since their product may overflow where the sums are zero.
    [cubes * ratio * ratio * ratio, fourths * ratio * ratio * ratio * ratio]
}

impl OfValues for Distribution {
    #[inline]
    fn extend<T: Into<f64>>(&mut self, values: impl Iterator<Item = T> + Clone) {
        let (mut low, mut high) = match self.moments.count() == 0.0 {
            true => (f64::INFINITY, f64::NEG_INFINITY),
            false => (self.low, self.high),
        };
        let (mut cubes, mut fourths) = (0.0, 0.0);
        let ratio = self.moments.add(values, |value, distance| {
            let square = distance * distance;
            (cubes, fourths) = (cubes + square * distance, fourths + square * square);
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
        });
        let before = rescaled(self.powers, ratio);
        (self.powers, self.low, self.high) = ([before[0] + cubes, before[1] + fourths], low, high);
    }
}

impl Distribution {
    /// Those of the `PowerSums`, and the minimum, maximum, skewness and excess kurtosis.
    ///
    /// Without values all but the count are NaN. If the values are equal, the last two are 0.
    #[inline]
    pub fn statistics(&self) -> [f64; 7] {
        let Self { moments, powers, low, high } = *self;
        let ([count, mean, deviation], variance) = (moments.statistics(), moments.variance());
        if count == 0.0 {
            return std::array::from_fn(|i| if i == 0 { 0.0 } else { f64::NAN });
        }
        let [[shift, squares], [cubes, fourths]] =
            [moments.powers, powers].map(|sums| sums.map(|it| it / count));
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

impl Summary for Distribution {
    #[inline]
    fn merge(&mut self, other: &Self) {
        let (mut others, n) = (other.moments, other.moments.count());
        if self.moments.count() == 0.0 {
            *self = *other;
        } else if n > 0.0 {
            let (ratios, shift) = self.moments.align(&mut others);
            let ([a, b], [c, d]) = (others.powers, rescaled(other.powers, ratios[1]));
            self.powers = rescaled(self.powers, ratios[0]);
            self.powers[0] += c + shift * (3.0 * b + shift * (3.0 * a + shift * n));
            self.powers[1] +=
                d + shift * (4.0 * c + shift * (6.0 * b + shift * (4.0 * a + shift * n)));
            (self.low, self.high) = (self.low.min(other.low), self.high.max(other.high));
            self.moments.merge(&others);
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
pub fn value_sums<S: OfValues, T: Copy + Sync + Into<f64>>(
    exec: &Executor,
    window: &Window,
    Pixels { values, channels, mask }: Pixels<T>,
) -> Result<Vec<S>> {
    window.sum_runs(exec, channels, 1, |run, sums: &mut [S]| {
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
