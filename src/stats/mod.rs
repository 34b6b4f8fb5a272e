//! Sufficient statistics. `Statistics` are integers, so they are exact in any order, on any thread.
//! `Moments` are rounded, and far quicker to work with.

mod centring;
mod moments;
mod sums;
mod table;
mod tally;
#[cfg(test)]
mod tests;

pub use centring::PlaceMoments;
pub use moments::{Centred, Moments, Move};
pub use sums::{ColourSums, DepthSums, PlaceSums};
pub use table::Statistics;
