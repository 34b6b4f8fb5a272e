//! How steep an image is at each pixel, at three scales, in one word a pixel.

use super::math::round_to_i16;
use crate::exec::vectorised;
use crate::image::UNIT;
use crate::labels::Run;

/// The square roots of the gradient's length at three scales, the finest first, and the user's edge
/// map from 0 to 255.
pub type Slopes = [u8; 4];

/// The steps of a root, for the root of one CIELAB unit.
pub const ROOT_UNIT: f32 = 16.0;

vectorised!(
    /// The roots of lengths in fixed point. They stop at 255, far above a step from black to white.
    pub fn take_roots<S: Simd>(_: S, lengths: &[u16], roots: &mut [u8]) {
        for (root, &length) in roots.iter_mut().zip(lengths) {
            let scaled = f32::from(length) * (ROOT_UNIT * ROOT_UNIT / UNIT);
            *root = round_to_i16(scaled.sqrt()).min(255) as u8;
        }
    }
);

vectorised!(
    /// Adds each run of a row to the entry of `sums` with its label.
    pub fn add_slopes<S: Simd>(_: S, row: &[Slopes], runs: &[Run], sums: &mut [[i64; 4]]) {
        for run in runs {
            // No row is long enough to overflow these.
            let mut own = [0u32; 4];
            for pixel in &row[run.columns()] {
                own = std::array::from_fn(|lane| own[lane] + u32::from(pixel[lane]));
            }
            let sums = &mut sums[run.label as usize];
            *sums = std::array::from_fn(|lane| sums[lane] + i64::from(own[lane]));
        }
    }
);
