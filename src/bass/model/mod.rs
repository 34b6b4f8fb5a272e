//! The probability model: its priors, their conjugate updates, and the ratios of splits and merges.

mod borders;
mod hastings;
mod nig;
mod niw;
mod posterior;
mod potts;
mod priors;
mod sizes;
mod spreads;

pub use borders::find_borders;
pub use hastings::Hastings;
pub use nig::Nig;
pub use niw::Niw;
pub use potts::Potts;
pub use priors::{Model, Priors};
pub use sizes::{AreaLimits, SizePrior};
pub use spreads::naturalness;
