//! The map from a frame's channels to bytes, which cancels a change of exposure.

use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad, UNIT};
use crate::kernels::pictures::{Pixel, byte};
use crate::stats::ColourSums;

/// Every frame's colours are scaled to this standard deviation, so that exposure does not matter.
const BYTE_SPREAD: f64 = 40.0;
/// The weights of the channels. Chroma varies less than lightness, but tells more of an object.
const WEIGHTS: [f64; 4] = [1.0, 1.5, 1.5, 0.0];
/// The gain stops growing below this spread, in CIELAB units. Such a frame may be only noise.
const FAINTEST: f64 = 4.0;
/// A frame counts as blank next to another if it has less than this share of the other's spread.
const BLANK_SHARE: f64 = 0.2;
/// In that comparison, every frame's spread counts as at least this many CIELAB units.
const BLANK_SPREAD: f64 = 0.5;
/// Gains are in fixed point with so many bits.
const GAIN_BITS: u32 = 14;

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
        let gain = BYTE_SPREAD / (spread.max(FAINTEST) * f64::from(UNIT));
        let mut gains = WEIGHTS.map(|weight| (weight * gain * f64::from(1 << GAIN_BITS)) as i32);
        gains[colours..].fill(0);
        Ok(Self { means: means.map(|mean| mean as i32), gains, spread })
    }

    #[inline]
    pub fn pixel(&self, quad: Quad) -> Pixel {
        std::array::from_fn(|lane| {
            byte(((i32::from(quad[lane]) - self.means[lane]) * self.gains[lane]) >> GAIN_BITS)
        })
    }

    /// Whether one of the two frames is blank compared with the other.
    pub fn is_far_from(&self, other: &Self) -> bool {
        let [a, b] = [self.spread, other.spread].map(|spread| spread.max(BLANK_SPREAD));
        a.min(b) < BLANK_SHARE * a.max(b)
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
