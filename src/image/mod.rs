//! Channels as the models see them: CIELAB, scaling and the mask.

mod band;
mod completion;
mod curve;
mod edges;
mod estimate;
mod features;
mod grid;
mod lab;
mod linear;
mod missing;
mod pairs;
mod parts;
mod principal;
mod projection;
mod raster;
mod scaling;
mod variation;

pub use band::Band;
pub use edges::edge_levels;
pub use features::{Features, Quad, UNIT, count_present};
pub use grid::Grid;
#[cfg(feature = "internals")]
pub use lab::srgb_to_lab;
pub use missing::without_data;
#[cfg(feature = "internals")]
pub use principal::MAX_CHANNELS;
pub use raster::{Layout, Number, Raster};
pub use scaling::Scaling;
pub use variation::{Patches, Roughness, Variation};

/// Coordinates up to here are exact in `f32`.
pub const MAX_SIDE: usize = 1 << 24;
/// A label for every pixel fits in `i32`.
pub const MAX_PIXELS: usize = i32::MAX as usize;
