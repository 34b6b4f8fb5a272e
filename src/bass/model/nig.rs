//! The Normal-Inverse-Gamma distribution over one channel's mean and variance.

use std::f64::consts::TAU;

use libm::{lgamma, log, sqrt};
use rand::Rng;
use rand_distr::{Gamma, StandardNormal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nig {
    pub m: f64,
    pub kappa: f64,
    pub a: f64,
    pub b: f64,
}

impl Nig {
    /// Equation (8), for `n` values with this mean and centred sum of squares.
    pub fn update(&self, n: f64, mean: f64, scatter: f64) -> Self {
        let (kappa, shift) = (self.kappa + n, mean - self.m);
        Self {
            m: self.m + shift * n / kappa,
            kappa,
            a: self.a + n / 2.0,
            b: self.b + (scatter + self.kappa * n / kappa * shift * shift) / 2.0,
        }
    }

    /// The mode of the variance's marginal distribution. The mode of the mean is `m`.
    pub fn variance_mode(&self) -> f64 {
        self.b / (self.a + 1.0)
    }

    /// The inverse of the expected precision.
    pub fn expected_variance(&self) -> f64 {
        self.b / self.a
    }

    /// The log of the density's normalising constant, less a term that no update changes.
    pub fn log_normaliser(&self) -> f64 {
        lgamma(self.a) - self.a * log(self.b) - log(self.kappa) / 2.0
    }

    /// Equation (10): the log marginal likelihood of the `n` values that led to `posterior`.
    pub fn log_marginal(&self, posterior: &Self, n: f64) -> f64 {
        posterior.log_normaliser() - self.log_normaliser() - n / 2.0 * log(TAU)
    }

    /// Equations (5) and (6): a mean and a variance.
    pub fn draw(&self, rng: &mut impl Rng) -> (f64, f64) {
        let variance = self.b / rng.sample(Gamma::new(self.a, 1.0).expect("a is positive"));
        let normal: f64 = rng.sample(StandardNormal);
        (self.m + normal * sqrt(variance / self.kappa), variance)
    }
}
