//! From an array of any type, layout and units to `Features`.

mod apply;
mod band;
mod completion;
#[cfg(feature = "python")]
mod display;
mod estimate;
pub mod linear;
mod missing;
mod pairs;
mod principal;
mod projection;
mod raster;
mod survey;
mod tempering;
mod weights;

pub use crate::kernels::decoding::Number;
pub use band::Band;
#[cfg(feature = "python")]
pub use display::to_rgb;
pub use missing::without_data;
#[cfg(feature = "internals")]
pub use principal::MAX_CHANNELS;
pub use raster::{Raster, Storage};
pub use weights::Weight;

/// The map from an image's own units to features.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scaling {
    /// If given, the first three bands times this are 8-bit sRGB, and the first channels its CIELAB.
    pub srgb: Option<f64>,
    pub bands: Vec<Band>,
    /// Each other channel is a sum of the standardised `bands`, weighted by its row.
    pub weights: Vec<Vec<f32>>,
    /// A row for each of the `bands`, by which a missing one is predicted.
    pub loadings: Vec<Vec<f32>>,
}
