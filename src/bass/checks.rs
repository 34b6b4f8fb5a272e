//! The settings that a fit accepts.

use super::{Priors, Settings};
use crate::Result;
use crate::error::{check_count, check_range};

impl Priors {
    /// Each field's name, its value if it has one, and the least and the most that it may be.
    pub(crate) fn fields(&self) -> [(&'static str, Option<f64>, [f64; 2]); 13] {
        [
            ("lightness_std", self.lightness_std, [0.01, 1e3]),
            ("colour_std", self.colour_std, [0.01, 1e3]),
            ("colour_strength", Some(self.colour_strength), [1e-3, 1e3]),
            ("shape_scale", Some(self.shape_scale), [1e-3, 1e3]),
            ("shape_strength", Some(self.shape_strength), [1e-3, 1e3]),
            ("sweep_colour_strength", Some(self.sweep_colour_strength), [1e-3, 1e3]),
            ("sweep_shape_strength", Some(self.sweep_shape_strength), [1e-3, 1e3]),
            ("mean_strength", Some(self.mean_strength), [1e-12, 1e-3]),
            ("weight_strength", Some(self.weight_strength), [1e-3, 1e6]),
            ("potts", Some(self.potts), [0.0, 1e3]),
            ("evenness", Some(self.evenness), [0.0, 1e3]),
            ("edge_strength", Some(self.edge_strength), [0.0, 1e3]),
            ("log_alpha", self.log_alpha, [-1e30, 1e30]),
        ]
    }
}

impl Settings {
    pub fn checked(self) -> Result<Self> {
        check_count("n_segments", self.n_segments)?;
        check_range("regularity", self.regularity, [0.01, 100.0])?;
        for (name, value, range) in self.priors.fields() {
            value.map_or(Ok(()), |value| check_range(name, value, range))?;
        }
        Ok(self)
    }
}
