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
        self.add(values, (), |(), _, _| ());
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Distribution {
    sums: PowerSums,
    /// The sums of the third and fourth powers of the same distances.
    powers: [f64; 2],
    /// The negative of the minimum, and the maximum. So one instruction updates both.
    extremes: [f64; 2],
}

#[inline]
fn rescaled([cubes, fourths]: [f64; 2], ratio: f64) -> [f64; 2] {
    // One factor after another, since their product may overflow where the sums are zero.
    [cubes * ratio * ratio * ratio, fourths * ratio * ratio * ratio * ratio]
}

#[inline]
fn wider(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|end| if b[end] > a[end] { b[end] } else { a[end] })
}

impl OfValues for Distribution {
    #[inline]
    fn extend<T: Into<f64>>(&mut self, values: impl Iterator<Item = T> + Clone) {
        let extremes = if self.sums.count() > 0.0 { self.extremes } else { [f64::MIN; 2] };
        let fold = |([cubes, fourths], extremes): ([f64; 2], _), value: f64, distance: f64| {
            let square = distance * distance;
            (
                [cubes + square * distance, fourths + square * square],
                wider(extremes, [-value, value]),
            )
        };
        let ((more, extremes), ratio) = self.sums.add(values, ([0.0; 2], extremes), fold);
        let before = rescaled(self.powers, ratio);
        (self.powers, self.extremes) = ([before[0] + more[0], before[1] + more[1]], extremes);
    }
}

impl Distribution {
    /// The mean, standard deviation, minimum, maximum, skewness and excess kurtosis.
    ///
    /// Without values they are NaN. If the values are equal, the last two are 0.
    #[inline]
    pub fn statistics(&self) -> [f64; 6] {
        let Self { sums, powers, extremes } = *self;
        let (count, [mean, deviation], variance) = (sums.count(), sums.moments(), sums.variance());
        if count == 0.0 {
            return [f64::NAN; 6];
        }
        let [[shift, squares], [cubes, fourths]] =
            [sums.powers, powers].map(|pair| pair.map(|it| it / count));
        let third = cubes - shift * (3.0 * squares - 2.0 * shift * shift);
        let fourth =
            fourths - shift * (4.0 * cubes - shift * (6.0 * squares - 3.0 * shift * shift));
        let [skewness, kurtosis] = match variance > 0.0 {
            true => [third / (variance * variance.sqrt()), fourth / (variance * variance) - 3.0],
            false => [0.0; 2],
        };
        [mean, deviation, -extremes[0], extremes[1], skewness, kurtosis]
    }
}

impl Summary for Distribution {
    #[inline]
    fn merge(&mut self, other: &Self) {
        let (mut others, n) = (other.sums, other.sums.count());
        if self.sums.count() == 0.0 {
            *self = *other;
        } else if n > 0.0 {
            let (ratios, shift) = self.sums.align(&mut others);
            let ([a, b], [c, d]) = (others.powers, rescaled(other.powers, ratios[1]));
            self.powers = rescaled(self.powers, ratios[0]);
            self.powers[0] += c + shift * (3.0 * b + shift * (3.0 * a + shift * n));
            self.powers[1] +=
                d + shift * (4.0 * c + shift * (6.0 * b + shift * (4.0 * a + shift * n)));
            self.extremes = wider(self.extremes, other.extremes);
            self.sums.absorb(&others, shift);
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
