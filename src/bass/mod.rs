//! Bayesian Adaptive Superpixel Segmentation (Uziel, Ronen and Freifeld, ICCV 2019).
//!
//! Equation numbers are those of the paper's supplement.

mod assignment;
mod batch;
mod components;
mod engine;
mod estimates;
mod gaps;
mod halving;
mod hastings;
mod lineage;
mod matching;
mod math;
mod merge;
mod motion;
mod nig;
mod niw;
mod posterior;
mod priors;
mod pyramid;
mod sampling;
mod schedule;
mod separation;
mod sizes;
mod split;
#[cfg(test)]
mod tests;
mod tracking;

pub use engine::Round;
pub use nig::Nig;
pub use niw::Niw;
pub use posterior::Posterior;
pub use priors::{Model, Priors};
pub use sampling::Sampler;
pub use schedule::{Fit, Settings, fit, refine};
pub use tracking::Tracker;
