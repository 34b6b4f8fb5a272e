//! The Normal-Inverse-Wishart distribution over a superpixel's centre and shape.

use std::f64::consts::PI;

use libm::{lgamma, log, sqrt};
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

use crate::stats::{ENTRIES, PlaceMoments};

/// The entries (xx, xy, yy, xz, yz, zz) of a symmetric matrix. In a plane the last three are 0.
pub type Symmetric = [f64; 6];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Niw {
    /// 2 or 3.
    pub axes: usize,
    /// (x, y, z)
    pub m: [f64; 3],
    pub kappa: f64,
    pub lambda: Symmetric,
    pub nu: f64,
}

/// The variance of x, the residual variance of y given x, and that of z given both. They are kept
/// positive, because for a long diagonal line rounding could make them zero.
fn residuals([xx, xy, yy, xz, yz, zz]: Symmetric) -> [f64; 3] {
    let of_y = (xx * yy - xy * xy).max(xx * yy * 1e-12) / xx;
    let rest = yz - xy * xz / xx;
    [xx, of_y, (zz - xz * xz / xx - rest * rest / of_y).max(zz * 1e-12)]
}

impl Niw {
    /// Equation (7).
    pub fn update(&self, data: &PlaceMoments) -> Self {
        let kappa = self.kappa + data.n;
        let shift = [0, 1, 2].map(|axis| data.mean[axis] - self.m[axis]);
        let (products, weight) =
            (ENTRIES.map(|[i, j]| shift[i] * shift[j]), self.kappa * data.n / kappa);
        Self {
            axes: self.axes,
            m: [0, 1, 2].map(|axis| self.m[axis] + shift[axis] * data.n / kappa),
            kappa,
            lambda: std::array::from_fn(|i| {
                self.lambda[i] + data.scatter[i] + weight * products[i]
            }),
            nu: self.nu + data.n,
        }
    }

    /// The mode of the covariance's marginal distribution. The mode of the centre is `m`.
    pub fn covariance_mode(&self) -> Symmetric {
        self.lambda.map(|entry| entry / (self.nu + (self.axes + 1) as f64))
    }

    /// The log of the density's normalising constant, less a term that no update changes.
    pub fn log_normaliser(&self) -> f64 {
        let term = |(axis, residual): (usize, f64)| {
            lgamma((self.nu - axis as f64) / 2.0)
                - (self.nu * log(residual) + log(self.kappa)) / 2.0
        };
        residuals(self.lambda).into_iter().enumerate().take(self.axes).map(term).sum()
    }

    /// Equation (11): the log marginal likelihood of the `n` positions that led to `posterior`.
    pub fn log_marginal(&self, posterior: &Self, n: f64) -> f64 {
        posterior.log_normaliser() - self.log_normaliser() - n * self.axes as f64 / 2.0 * log(PI)
    }

    /// Equations (3) and (4): draws a centre and a covariance. For each axis it draws the slopes of
    /// a regression on the earlier axes, and the residual variance.
    pub fn draw(&self, rng: &mut impl Rng) -> ([f64; 3], Symmetric) {
        let (scales, mut left) = (residuals(self.lambda), [0.0; 3]);
        for axis in 0..self.axes {
            let degrees = self.nu - (self.axes - 1 - axis) as f64;
            left[axis] = scales[axis] / rng.sample(ChiSquared::new(degrees).expect("nu is large"));
        }
        let mut normal = |variance: f64| rng.sample::<f64, _>(StandardNormal) * sqrt(variance);
        let [xx, xy, _, xz, yz, _] = self.lambda;
        let slope = xy / xx + normal(left[1] / xx);
        let dx = normal(left[0] / self.kappa);
        let dy = slope * dx + normal(left[1] / self.kappa);
        let mut centre = [self.m[0] + dx, self.m[1] + dy, 0.0];
        let mut shape =
            [left[0], slope * left[0], left[1] + slope * slope * left[0], 0.0, 0.0, 0.0];
        if self.axes == 3 {
            let by_y = (yz - xy * xz / xx) / scales[1] + normal(left[2] / scales[1]);
            let by_x = (xz - by_y * xy) / xx + normal(left[2] / xx);
            centre[2] = self.m[2] + by_x * dx + by_y * dy + normal(left[2] / self.kappa);
            shape[3] = by_x * shape[0] + by_y * shape[1];
            shape[4] = by_x * shape[1] + by_y * shape[2];
            shape[5] = left[2] + by_x * shape[3] + by_y * shape[4];
        }
        (centre, shape)
    }
}
