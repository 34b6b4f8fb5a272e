//! The Normal-Inverse-Wishart distribution over a superpixel's centre and shape.

use std::f64::consts::PI;

use libm::{lgamma, log, sqrt};
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

use crate::stats::PlaceMoments;

/// The entries (xx, xy, yy) of a symmetric matrix.
pub type Symmetric = [f64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Niw {
    /// (x, y)
    pub m: [f64; 2],
    pub kappa: f64,
    pub lambda: Symmetric,
    pub nu: f64,
}

/// Kept positive where rounding would cancel it away, as for a long diagonal line.
#[inline(always)]
pub fn determinant([xx, xy, yy]: Symmetric) -> f64 {
    (xx * yy - xy * xy).max(xx * yy * 1e-12)
}

impl Niw {
    /// Equation (7).
    pub fn update(&self, data: &PlaceMoments) -> Self {
        let kappa = self.kappa + data.n;
        let (dx, dy) = (data.mean[0] - self.m[0], data.mean[1] - self.m[1]);
        let (shift, weight) = ([dx * dx, dx * dy, dy * dy], self.kappa * data.n / kappa);
        Self {
            m: [self.m[0] + dx * data.n / kappa, self.m[1] + dy * data.n / kappa],
            kappa,
            lambda: [0, 1, 2].map(|i| self.lambda[i] + data.scatter[i] + weight * shift[i]),
            nu: self.nu + data.n,
        }
    }

    /// The mode of the covariance's marginal. That of the centre is `m`.
    pub fn covariance_mode(&self) -> Symmetric {
        self.lambda.map(|entry| entry / (self.nu + 3.0))
    }

    /// The log of the density's normalising constant, less a term that no update changes.
    pub fn log_normaliser(&self) -> f64 {
        let half_nu = self.nu / 2.0;
        lgamma(half_nu) + lgamma(half_nu - 0.5)
            - half_nu * log(determinant(self.lambda))
            - log(self.kappa)
    }

    /// Equation (11): the log marginal likelihood of the `n` positions that led to `posterior`.
    pub fn log_marginal(&self, posterior: &Self, n: f64) -> f64 {
        posterior.log_normaliser() - self.log_normaliser() - n * log(PI)
    }

    /// Equations (3) and (4): a centre and a covariance.
    pub fn draw(&self, rng: &mut impl Rng) -> ([f64; 2], Symmetric) {
        let mut chi_squared = |degrees| rng.sample(ChiSquared::new(degrees).expect("nu exceeds 1"));
        let (first, second) = (chi_squared(self.nu - 1.0), chi_squared(self.nu));
        let [slope_noise, x_noise, y_noise] =
            [(); 3].map(|()| rng.sample::<f64, _>(StandardNormal));
        // The variance of x, the regression of y on x, and the variance that it leaves.
        let [xx, xy, _] = self.lambda;
        let (x_variance, residual) = (xx / first, determinant(self.lambda) / xx / second);
        let slope = xy / xx + slope_noise * sqrt(residual / xx);
        let dx = x_noise * sqrt(x_variance / self.kappa);
        let dy = slope * dx + y_noise * sqrt(residual / self.kappa);
        let covariance = [x_variance, slope * x_variance, residual + slope * slope * x_variance];
        ([self.m[0] + dx, self.m[1] + dy], covariance)
    }
}
