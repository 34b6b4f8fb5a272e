//! Channels as the models see them: CIELAB, scaling and the mask.

mod features;
mod lab;

pub use features::{Features, Quad, UNIT};
pub use lab::srgb_to_lab;

use crate::Result;
use crate::exec::Executor;

/// Coordinates up to here are exact in `f32`.
pub const MAX_SIDE: usize = 1 << 24;
/// A label for every pixel fits in `i32`.
pub const MAX_PIXELS: usize = i32::MAX as usize;

impl Features {
    /// CIELAB of an 8-bit sRGB image, given row by row.
    pub fn from_srgb(exec: &Executor, rgb: &[[u8; 3]], width: usize) -> Result<Self> {
        let mut features = Self::zeroed(rgb.len() / width, width, 3)?;
        let vectors = exec.vectors();
        exec.for_bands(&mut features.values, width, |y, lab| {
            srgb_to_lab(vectors, &rgb[y * width..][..lab.len()], lab);
        })?;
        Ok(features)
    }
}
