//! What any method needs to know of the regions of a label map: which of them touch, and where
//! each lies.

mod bounds;
mod pairs;
mod repeats;

pub use bounds::Bounds;
pub use pairs::{Pairs, Sides, Sums};
