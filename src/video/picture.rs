//! A frame in the form used to estimate motion: four bytes a pixel, at several resolutions.

use super::exposure::Exposure;
use crate::exec::Executor;
use crate::image::Features;
use crate::{Result, memory};

/// A picture is halved while both its sides have so many pixels.
const HALVED_SIDE: usize = 32;
/// A pixel's detail compares it with the four pixels at this distance.
const DETAIL_REACH: usize = 2;
/// The byte that stands for the frame's mean colour, and for zero detail.
const MIDDLE: i32 = 128;

/// The side of a window, in pixels.
pub const SIDE: usize = 8;

/// Three channels, then the first one's detail. Only a left-out pixel has a zero byte.
pub type Pixel = [u8; 4];
pub const LEFT_OUT: Pixel = [0; 4];

pub type Window = [Pixel; SIDE * SIDE];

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
            let [upper, lower] = [2 * y, (2 * y + 1).min(self.height - 1)].map(|y| self.row(y));
            for (x, pixel) in row.iter_mut().enumerate() {
                let (left, right) = (2 * x, (2 * x + 1).min(self.width - 1));
                *pixel = mean(mean(upper[left], lower[left]), mean(upper[right], lower[right]));
            }
        })
    }

    /// Detail is how a pixel differs from those around it. Unlike colour, it survives a shadow.
    fn with_detail(&self, exec: &Executor) -> Result<Self> {
        Self::from_rows(exec, [self.height, self.width], self.has_gaps, |y, row| {
            let rows = [y.saturating_sub(DETAIL_REACH), y, (y + DETAIL_REACH).min(self.height - 1)];
            let [above, own, below] = rows.map(|y| self.row(y));
            let detailed = |pixel: Pixel, around: [Pixel; 4]| {
                let first = |pixel| (u32::from_le_bytes(pixel) & 0xFF) as i32;
                let step = |other| if first(other) == 0 { 0 } else { first(pixel) - first(other) };
                let detail = byte(around.into_iter().map(step).sum::<i32>() >> 1);
                let bytes = u32::from_le_bytes(pixel) & 0xFF_FFFF | u32::from(detail) << 24;
                if first(pixel) == 0 { 0 } else { bytes }.to_le_bytes()
            };
            row.copy_from_slice(own);
            if let Some(len) = self.width.checked_sub(2 * DETAIL_REACH) {
                let [above, middle, below] =
                    [above, own, below].map(|row| &row[DETAIL_REACH..][..len]);
                let (left, right) = (&own[..len], &own[2 * DETAIL_REACH..][..len]);
                let out = &mut row[DETAIL_REACH..][..len];
                for x in 0..len {
                    out[x] = detailed(middle[x], [above[x], below[x], left[x], right[x]]);
                }
            }
        })
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[Pixel] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The window whose first pixel is (x, y). Beyond the frame, its edge is repeated.
    #[inline(always)]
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
#[inline(always)]
pub fn within(at: i32, len: usize) -> usize {
    (at.max(0) as usize).min(len - 1)
}

#[inline(always)]
pub fn distance(a: Pixel, b: Pixel) -> u32 {
    a.into_iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

#[inline(always)]
pub fn byte(offset: i32) -> u8 {
    (MIDDLE + offset).clamp(1, 255) as u8
}

/// The mean of two pixels. If one is left out, it is the other.
#[inline(always)]
fn mean(a: Pixel, b: Pixel) -> Pixel {
    let [a, b] = [a, b].map(u32::from_le_bytes);
    let halfway = (a | b) - ((a ^ b) >> 1 & 0x7F7F_7F7F);
    if a == 0 || b == 0 { a | b } else { halfway }.to_le_bytes()
}
