//! Bayesian Adaptive Superpixel Segmentation (Uziel, Ronen and Freifeld, ICCV 2019).
//!
//! `model` says how probable a segmentation is, `moves` changes one, and `schedule` puts the moves
//! in order. Equation numbers are those of the paper's supplement.

mod batch;
mod checks;
mod counts;
mod math;
mod tuned;

pub(crate) mod model;
pub(crate) mod moves;
pub(crate) mod schedule;

#[cfg(test)]
mod tests;

pub use model::{AreaLimits, Model, Nig, Niw, Priors};
pub use moves::Sampler;
pub use schedule::{Fit, Settings, fit, refine};
