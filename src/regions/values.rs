//! Each region's mean and standard deviation, in the image's own units.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Summary, Totals, strip_height, sum_by_region};
use crate::Result;
use crate::exec::Executor;
use crate::labels::Lattice;

/// Sums that give a mean and a standard deviation. They are of the differences from the first
/// value, so that a large common offset costs no precision.
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct ValueSums {
    pub count: f64,
    origin: f64,
    sum: f64,
    squares: f64,
}

impl ValueSums {
    #[inline(always)]
    fn extend(&mut self, values: impl Iterator<Item = f64>) {
        let mut sums = *self;
        for value in values.filter(|value| value.is_finite()) {
            if sums.count == 0.0 {
                sums.origin = value;
            }
            let distance = value - sums.origin;
            sums.count += 1.0;
            sums.sum += distance;
            sums.squares += distance * distance;
        }
        *self = sums;
    }

    /// NaN without values.
    pub fn mean(&self) -> f64 {
        self.origin + self.sum / self.count
    }

    /// NaN without values; infinite when the squares overflow.
    pub fn deviation(&self) -> f64 {
        if !self.squares.is_finite() {
            return f64::INFINITY;
        }
        let shift = self.sum / self.count;
        (self.squares / self.count - shift * shift).clamp(0.0, f64::INFINITY).sqrt()
    }
}

impl Summary for ValueSums {
    fn merge(&mut self, other: &Self) {
        if self.count == 0.0 {
            *self = *other;
        } else if other.count > 0.0 {
            let shift = other.origin - self.origin;
            self.count += other.count;
            self.sum += other.sum + other.count * shift;
            self.squares += other.squares + shift * (2.0 * other.sum + other.count * shift);
        }
    }
}

/// An image of the lattice's size, with `channels` values a pixel.
pub struct Pixels<'a, T> {
    pub values: &'a [T],
    pub channels: usize,
    /// True where there is data.
    pub mask: Option<&'a [bool]>,
}

/// The shapes of the regions `0..regions`.
pub fn shapes(exec: &Executor, lattice: &Lattice, regions: usize) -> Result<Totals<()>> {
    scan_runs(exec, lattice, regions, 0, |_, _| {})
}

/// The shapes, and the sums of each channel over its finite values where the mask is true.
pub fn measure<T: Copy + Sync>(
    exec: &Executor,
    lattice: &Lattice,
    regions: usize,
    Pixels { values, channels, mask }: Pixels<T>,
    to_float: impl Fn(T) -> f64 + Sync,
) -> Result<Totals<ValueSums>> {
    scan_runs(exec, lattice, regions, channels, |mut run, sums: &mut [ValueSums]| {
        while !run.is_empty() {
            let gap = mask.and_then(|mask| run.clone().find(|&pixel| !mask[pixel]));
            let gap = gap.unwrap_or(run.end);
            let stretch = values[run.start * channels..gap * channels].chunks(channels);
            for (channel, sums) in sums.iter_mut().enumerate() {
                sums.extend(stretch.clone().map(|pixel| to_float(pixel[channel])));
            }
            run.start = gap + 1;
        }
    })
}

/// Calls `add` with each run's pixel indices and its region's summaries.
fn scan_runs<T: Summary>(
    exec: &Executor,
    lattice: &Lattice,
    regions: usize,
    channels: usize,
    add: impl Fn(Range<usize>, &mut [T]) + Sync,
) -> Result<Totals<T>> {
    let (rows, width, step) = (lattice.rows(), lattice.width(), strip_height(lattice, channels));
    sum_by_region(exec, (lattice, regions), channels, (0..rows).step_by(step), |first, ledger| {
        for y in first..rows.min(first + step) {
            let (runs, summaries) = ledger.enter(y)?;
            for run in runs {
                let pixels = y * width + run.start as usize..y * width + run.end as usize;
                add(pixels, &mut summaries[run.label as usize * channels..][..channels]);
            }
        }
        Ok(())
    })
}
