//! Sufficient statistics. They are integers, so sums are exact in any order, on any thread.

mod moments;
mod sums;
mod table;
mod tally;
#[cfg(test)]
mod tests;

pub use moments::PlaceMoments;
pub use sums::{ColourSums, DepthSums, PlaceSums};
pub use table::Statistics;
pub use tally::Tally;
