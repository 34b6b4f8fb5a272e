//! An image as the models see it: its grid, its channels and its mask.

mod choice;
mod edges;
mod features;
mod grid;
mod parts;

pub use choice::evenly_chosen;
pub use edges::edge_levels;
pub use features::{Features, Quad, UNIT, count_present};
pub use grid::Grid;

/// Coordinates up to here are exact in `f32`.
pub const MAX_SIDE: usize = 1 << 24;
/// A label for every pixel fits in `i32`.
pub const MAX_PIXELS: usize = i32::MAX as usize;
