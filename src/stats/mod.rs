//! Sufficient statistics. `Statistics` are integers, so they are exact in any order, on any thread.
//! `Moments` are rounded, and far quicker to work with.

mod centring;
mod moments;
mod sums;
mod table;
#[cfg(test)]
mod tests;

pub use crate::kernels::colours::ColourSums;
pub use crate::kernels::welford::{Centred, Move};
pub use centring::PlaceMoments;
pub use moments::Moments;
pub use sums::{DepthSums, PlaceSums};
pub use table::Statistics;
