//! The map from a frame's channels to bytes, which cancels a change of exposure.

use super::picture::{LEFT_OUT, Picture, Pixel, byte, distance};
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad, UNIT};
use crate::stats::ColourSums;

/// Every frame's colours are scaled to this standard deviation, so that exposure does not matter.
const SPREAD: f64 = 40.0;
/// The weights of the channels. Chroma varies less than lightness, but tells more of an object.
const WEIGHTS: [f64; 4] = [1.0, 1.5, 1.5, 0.0];
/// The gain stops growing below this spread, in CIELAB units. Such a frame may be only noise.
const LEAST_SPREAD: f64 = 4.0;
/// A frame counts as blank next to another if it has less than this share of the other's spread.
const BLANK_SHARE: f64 = 0.2;
/// In that comparison, every frame's spread counts as at least this many CIELAB units.
const NOISE: f64 = 0.5;
/// Gains are in fixed point with so many bits.
const GAIN_BITS: u32 = 14;
/// `still_holds` samples every `SAMPLE_STEP`-th row and column, and caps each pixel's difference at
/// `MOST_DIFFERENCE`. The earlier exposure is kept if its total difference is less than `CLEARLY`
/// times that of the frame's own.
const SAMPLE_STEP: usize = 4;
const MOST_DIFFERENCE: u32 = 30;
const CLEARLY: f64 = 0.8;

#[derive(Clone, Copy)]
pub struct Exposure {
    means: [i32; 4],
    gains: [i32; 4],
    /// In CIELAB units.
    spread: f64,
}

impl Exposure {
    pub fn of(exec: &Executor, features: &Features) -> Result<Self> {
        let colours = features.texture().unwrap_or(features.channels).min(3);
        let (means, variances) = moments(exec, features)?;
        let spread = variances[..colours].iter().sum::<f64>().sqrt() / f64::from(UNIT);
        let gain = SPREAD / (spread.max(LEAST_SPREAD) * f64::from(UNIT));
        let mut gains = WEIGHTS.map(|weight| (weight * gain * f64::from(1 << GAIN_BITS)) as i32);
        gains[colours..].fill(0);
        Ok(Self { means: means.map(|mean| mean as i32), gains, spread })
    }

    #[inline(always)]
    pub fn pixel(&self, quad: Quad) -> Pixel {
        std::array::from_fn(|lane| {
            byte(((i32::from(quad[lane]) - self.means[lane]) * self.gains[lane]) >> GAIN_BITS)
        })
    }

    /// Whether one of the two frames is blank compared with the other.
    pub fn is_far_from(&self, other: &Self) -> bool {
        let [a, b] = [self.spread, other.spread].map(|spread| spread.max(NOISE));
        a.min(b) < BLANK_SHARE * a.max(b)
    }

    /// Whether this exposure, that of the `earlier` picture, suits the `later` frame clearly better
    /// than its `own`. It does when a bright or dark object has entered an otherwise unchanged
    /// scene.
    pub fn still_holds(
        &self,
        exec: &Executor,
        earlier: &Picture,
        later: &Features,
        own: &Self,
    ) -> Result<bool> {
        let mut sums = [0; 2];
        for y in (0..later.grid.height).step_by(SAMPLE_STEP) {
            exec.checkpoint()?;
            for x in (0..later.grid.width).step_by(SAMPLE_STEP) {
                let (before, after) = (earlier.row(y)[x], later.row(y)[x * later.quads()]);
                if before != LEFT_OUT && later.mask_row(y).is_none_or(|mask| mask[x]) {
                    for (sum, exposure) in sums.iter_mut().zip([self, own]) {
                        let [a, b, c, _] = exposure.pixel(after);
                        *sum +=
                            u64::from(distance(before, [a, b, c, before[3]]).min(MOST_DIFFERENCE));
                    }
                }
            }
        }
        Ok((sums[0] as f64) < CLEARLY * sums[1] as f64)
    }
}

/// The means and variances of the first four channels, in fixed point.
fn moments(exec: &Executor, features: &Features) -> Result<([f64; 4], [f64; 4])> {
    let strips = exec.map(exec.ranges(features.grid.height, features.grid.width), |rows| {
        let mut sums = ColourSums::default();
        for y in rows {
            let mask = features.mask_row(y);
            for (x, quads) in features.row(y).chunks_exact(features.quads()).enumerate() {
                if mask.is_none_or(|mask| mask[x]) {
                    sums += ColourSums::of_pixel(quads[0]);
                }
            }
        }
        sums
    })?;
    let (mut total, count) = (ColourSums::default(), features.present().max(1) as f64);
    strips.into_iter().for_each(|sums| total += sums);
    let [means, squares] =
        [total.values, total.squares].map(|sums| sums.map(|sum| sum as f64 / count));
    Ok((means, std::array::from_fn(|lane| (squares[lane] - means[lane] * means[lane]).max(0.0))))
}
