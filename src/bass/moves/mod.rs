//! The changes to a segmentation: sweeps, splits, merges and Gibbs sampling. Each keeps every
//! region in one piece without a hole.

mod balance;
mod costs;
mod draft;
mod engine;
mod estimates;
mod matching;
mod merge;
mod ridges;
mod sampling;
mod split;
mod sweep;
mod tones;

pub use engine::{Engine, Round};
pub use merge::Goal;
pub use sampling::Sampler;
