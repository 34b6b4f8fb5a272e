//! Bayesian Adaptive Superpixel Segmentation (Uziel, Ronen and Freifeld, ICCV 2019).
//!
//! `layers` holds the image at several resolutions, `model` says how probable a segmentation is,
//! `moves` changes one, and `schedule` puts the moves in order. Equation numbers are
//! those of the paper's supplement.
//!
//! Terms used throughout:
//!
//! - A *region* is the pixels with one label: a superpixel, or something that will merge into one.
//! - A *zone* is an area, given by the user, that its regions may not leave.
//! - A *left-out* pixel, or *gap*, has no data or is masked, and belongs to no region.
//! - A *piece* is a connected component: of a label, or of the image as the mask and zones cut it.
//! - A grid's *block* is the pixels that one reduced pixel stands for. The schedule's *blocks* are
//!   the much larger parts of its first round.
//! - A *run* is consecutive pixels of one row with the same label.
//! - A *quad* is four channels of a pixel, and a *lane* is one of the four.
//! - A *spread* is a standard deviation, and a *scatter* a sum of squared deviations from the mean.
//! - *Costs* are negative log probabilities, and *evidence* is a log probability. Both are in nats.

mod checks;
mod counts;
mod tuned;

pub(crate) mod layers;
pub(crate) mod model;
pub(crate) mod moves;
pub(crate) mod schedule;

#[cfg(test)]
mod tests;

pub use model::{AreaLimits, Model, Nig, Niw, Priors};
pub use moves::Sampler;
pub use schedule::{Fit, Settings, fit, refine};
