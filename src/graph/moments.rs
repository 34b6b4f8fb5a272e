//! Each region's mean and standard deviation, in the image's own units.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Summary, Totals, band_height, tally};
use crate::Result;
use crate::exec::Executor;
use crate::labels::{Lattice, RunFinder};

/// Sums of the distances from a first value, so that a large common offset costs no precision.
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Moments {
    pub count: f64,
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Moments {
    #[inline(always)]
    fn extend(&mut self, values: impl Iterator<Item = f64>) {
        let mut moments = *self;
        for value in values.filter(|value| value.is_finite()) {
            if moments.count == 0.0 {
                moments.origin = value;
            }
            let distance = value - moments.origin;
            moments.count += 1.0;
            moments.sum += distance;
            moments.squares += distance * distance;
        }
        *self = moments;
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

impl Summary for Moments {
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

/// The shapes, and each channel's moments over the pixels that have data and a finite value in it.
pub fn measure<T: Copy + Sync>(
    exec: &Executor,
    lattice: &Lattice,
    regions: usize,
    Pixels { values, channels, mask }: Pixels<T>,
    to_float: impl Fn(T) -> f64 + Sync,
) -> Result<Totals<Moments>> {
    scan_runs(exec, lattice, regions, channels, |mut run, moments: &mut [Moments]| {
        while !run.is_empty() {
            let gap = mask.and_then(|mask| run.clone().find(|&pixel| !mask[pixel]));
            let gap = gap.unwrap_or(run.end);
            let stretch = values[run.start * channels..gap * channels].chunks(channels);
            for (channel, moments) in moments.iter_mut().enumerate() {
                moments.extend(stretch.clone().map(|pixel| to_float(pixel[channel])));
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
    let (vectors, height, width) = (exec.vectors(), lattice.height(), lattice.width());
    let step = band_height(lattice, channels);
    tally(exec, regions, channels, (0..height).step_by(step), |first, ledger| {
        let mut finder = RunFinder::new(vectors, width)?;
        for y in first..height.min(first + step) {
            for run in finder.runs(lattice, y) {
                let pixels = y * width + run.start as usize..y * width + run.end as usize;
                add(pixels, ledger.enter(y, run)?);
            }
        }
        Ok(())
    })
}
