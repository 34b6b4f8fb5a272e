//! Channels as the models see them: CIELAB, scaling and the mask.

mod band;
mod components;
mod estimate;
mod features;
mod lab;
mod linear;
mod missing;
mod projection;
mod raster;
mod sample;
mod scaling;

pub use band::Band;
pub use components::MAX_CHANNELS;
pub use features::{Features, Quad, UNIT};
pub use lab::srgb_to_lab;
pub use missing::non_finite;
pub use raster::{Layout, Number, Raster};
pub use scaling::Scaling;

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
