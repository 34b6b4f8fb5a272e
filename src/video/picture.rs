//! A frame in the form used to estimate motion: four bytes a pixel, at several resolutions.

use super::exposure::Exposure;
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::pictures::{
    DETAIL_REACH, LEFT_OUT, Pixel, SIDE, Window, add_detail, distance, halve,
};
use crate::{Result, memory};

/// A picture is halved while both its sides have so many pixels.
const HALVED_SIDE: usize = 32;
/// `keeps_exposure` samples every `PROBE_STEP`-th row and column, and caps each pixel's difference at
/// `MOST_DIFFERENCE`. The earlier exposure is kept if its total difference is less than `CLEARLY`
/// times that of the frame's own.
const PROBE_STEP: usize = 4;
const MOST_DIFFERENCE: u32 = 30;
const CLEARLY: f64 = 0.8;

pub struct Picture {
    pub height: usize,
    pub width: usize,
    pub has_gaps: bool,
    pixels: Vec<Pixel>,
}

impl Picture {
    /// The picture of `features`, then at least one halving of it.
    pub fn pyramid(exec: &Executor, features: &Features, exposure: &Exposure) -> Result<Vec<Self>> {
        let mut plain = Self::exposed(exec, features, exposure)?;
        let mut levels = vec![plain.with_detail(exec)?];
        while levels.len() == 1 || plain.height.min(plain.width) >= HALVED_SIDE {
            plain = plain.halved(exec)?;
            levels.push(plain.with_detail(exec)?);
        }
        Ok(levels)
    }

    fn from_rows(
        exec: &Executor,
        [height, width]: [usize; 2],
        has_gaps: bool,
        fill: impl Fn(usize, &mut [Pixel]) + Sync,
    ) -> Result<Self> {
        let mut pixels = memory::zeroed(height * width)?;
        exec.for_strips(&mut pixels, width, |first, strip| {
            (first..).zip(strip.chunks_exact_mut(width)).for_each(|(y, row)| fill(y, row));
        })?;
        Ok(Self { height, width, has_gaps, pixels })
    }

    fn exposed(exec: &Executor, features: &Features, exposure: &Exposure) -> Result<Self> {
        let size = [features.grid.height, features.grid.width];
        Self::from_rows(exec, size, features.mask.is_some(), |y, row| {
            let quads = features.row(y).iter().step_by(features.quads());
            row.iter_mut().zip(quads).for_each(|(pixel, &quad)| *pixel = exposure.pixel(quad));
            let gaps = row.iter_mut().zip(features.mask_row(y).unwrap_or_default());
            gaps.filter(|(_, has)| !**has).for_each(|(pixel, _)| *pixel = LEFT_OUT);
        })
    }

    /// The means of the data in each 2x2 block.
    fn halved(&self, exec: &Executor) -> Result<Self> {
        let size = [self.height.div_ceil(2), self.width.div_ceil(2)];
        Self::from_rows(exec, size, self.has_gaps, |y, row| {
            halve([2 * y, (2 * y + 1).min(self.height - 1)].map(|y| self.row(y)), row);
        })
    }

    /// Detail is how a pixel differs from those around it. Unlike colour, it survives a shadow.
    fn with_detail(&self, exec: &Executor) -> Result<Self> {
        Self::from_rows(exec, [self.height, self.width], self.has_gaps, |y, row| {
            let rows = [y.saturating_sub(DETAIL_REACH), y, (y + DETAIL_REACH).min(self.height - 1)];
            add_detail(rows.map(|y| self.row(y)), row);
        })
    }

    /// Whether the first of the `exposures`, this picture's, suits the `later` frame clearly better
    /// than the second, that frame's own. It does when a bright or dark object has entered an
    /// otherwise unchanged scene.
    pub fn keeps_exposure(
        &self,
        exec: &Executor,
        later: &Features,
        exposures: [&Exposure; 2],
    ) -> Result<bool> {
        let mut sums = [0; 2];
        for y in (0..later.grid.height).step_by(PROBE_STEP) {
            exec.checkpoint()?;
            for x in (0..later.grid.width).step_by(PROBE_STEP) {
                let (before, after) = (self.row(y)[x], later.row(y)[x * later.quads()]);
                if before != LEFT_OUT && later.mask_row(y).is_none_or(|mask| mask[x]) {
                    for (sum, exposure) in sums.iter_mut().zip(exposures) {
                        let [a, b, c, _] = exposure.pixel(after);
                        *sum +=
                            u64::from(distance(before, [a, b, c, before[3]]).min(MOST_DIFFERENCE));
                    }
                }
            }
        }
        Ok((sums[0] as f64) < CLEARLY * sums[1] as f64)
    }

    #[inline]
    pub fn row(&self, y: usize) -> &[Pixel] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The window whose first pixel is (x, y). Beyond the frame, its edge is repeated.
    #[inline]
    pub fn window(&self, [x, y]: [i32; 2]) -> Window {
        let mut window = [LEFT_OUT; SIDE * SIDE];
        let is_inside = x >= 0 && x as usize + SIDE <= self.width;
        for (y, out) in (y..).zip(window.as_chunks_mut::<SIDE>().0) {
            let row = self.row(within(y, self.height));
            match is_inside {
                true => out.copy_from_slice(&row[x as usize..][..SIDE]),
                false => (x..).zip(out).for_each(|(x, out)| *out = row[within(x, self.width)]),
            }
        }
        window
    }
}

/// The index below `len` that is nearest to `at`.
#[inline]
pub fn within(at: i32, len: usize) -> usize {
    (at.max(0) as usize).min(len - 1)
}
