//! The changes to a segmentation: sweeps, splits, merges and Gibbs sampling. Each keeps every
//! region in one piece without a hole.

mod balance;
mod contacts;
mod costs;
mod engine;
mod estimates;
mod lineage;
mod matching;
mod merge;
mod proposals;
mod quotas;
mod removal;
mod ridges;
mod sampling;
mod split;
mod sweep;

pub use engine::{Engine, Partition, Progress, Round};
pub use lineage::Lineage;
pub use merge::Goal;
pub use sampling::Sampler;
