//! How much each band counts.

use crate::{Error, Result};

/// A lighter band would be lost in the rounding of the others.
const LEAST_SHARE: f64 = 1e-6;

/// A band that counts, with its weight as a share of the greatest.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub(super) band: usize,
    pub(super) share: f32,
}

impl Weight {
    /// Leaves out the bands of weight 0.
    pub fn of_bands(weights: &[f64], bands: usize) -> Result<Vec<Self>> {
        let (given, most) = (weights.len(), weights.iter().copied().fold(0.0, f64::max));
        if given != bands {
            let problem = format!("weights must have one for each of {bands} band(s), got {given}");
            return Err(Error::Invalid(problem));
        }
        if most == 0.0 || !weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)) {
            let problem = "weights must be finite and not negative, and one must be above 0";
            return Err(Error::Invalid(problem.into()));
        }
        let kept = weights.iter().enumerate().filter(|&(_, &weight)| weight > 0.0);
        let share = |weight: f64| (weight / most).max(LEAST_SHARE) as f32;
        Ok(kept.map(|(band, &weight)| Self { band, share: share(weight) }).collect())
    }
}
