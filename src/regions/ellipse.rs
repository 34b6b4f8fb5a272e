//! The ellipse, or the ellipsoid, that has the same second moments as a region.

use std::f64::consts::FRAC_PI_4;

use bytemuck::{Pod, Zeroable, cast};

use super::{Geometry, Shape, Summary};
use crate::labels::Run;

/// Jacobi's method on three axes reaches full precision in fewer sweeps.
const SWEEPS: usize = 6;

/// Exact sums of the products of a pixel's coordinates: zz, zy, yy, zx, yx and xx.
///
/// Each is a `u128`, held in a type that is aligned as a NumPy array is.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Products([[u64; 2]; 6]);

impl Geometry for Products {
    #[inline]
    fn of_run((z, y): (usize, usize), run: Run) -> Self {
        let (z, y, start) = (z as u64, y as u64, u64::from(run.start));
        let (area, last) = (u64::from(run.end) - start, u64::from(run.end) - 1);
        let wide = |a: u64, b: u64| u128::from(a) * u128::from(b);
        let columns = (start + last) * area / 2;
        // The squares of the columns, around the product of the first and the last.
        let xx = wide(area, start * last) + wide(area * (area - 1), 2 * area - 1) / 6;
        let [zz, zy, yy] = [z * z, z * y, y * y].map(|product| wide(area, product));
        Self(cast([zz, zy, yy, wide(z, columns), wide(y, columns), xx]))
    }
}

impl Summary for Products {
    #[inline]
    fn merge(&mut self, other: &Self) {
        for (sum, more) in self.0.iter_mut().zip(other.0) {
            *sum = cast(cast::<_, u128>(*sum) + cast::<_, u128>(more));
        }
    }
}

pub struct Ellipse {
    pub major: f64,
    pub minor: f64,
    pub eccentricity: f64,
    /// In an image, the angle from the first axis to the major one, from -π/2 to π/2.
    pub orientation: f64,
}

impl Ellipse {
    /// `spacing` has an entry for each axis of the array.
    pub fn of(shape: &Shape, products: &Products, spacing: &[f64]) -> Self {
        let (axes, area) = (spacing.len(), u128::from(shape.area));
        let (first, sums) = (3 - axes, shape.coordinate_sums.map(u128::from));
        let mut covariance = [[0.0; 3]; 3];
        for (i, j) in (0..axes).flat_map(|i| (0..axes).map(move |j| (i, j))) {
            let (a, b) = (first + i.max(j), first + i.min(j));
            let product: u128 = cast(products.0[a * (a + 1) / 2 + b]);
            let centred = product.wrapping_mul(area).wrapping_sub(sums[a] * sums[b]) as i128;
            covariance[i][j] = centred as f64 / (area * area) as f64 * (spacing[i] * spacing[j]);
        }
        let [[down, across, _], [_, along, _], _] = covariance;
        let orientation = match down == along {
            // scikit-image's choice where no axis is longer.
            true => FRAC_PI_4 * if across > 0.0 { 1.0 } else { -1.0 },
            false => libm::atan2(2.0 * across, down - along) / 2.0,
        };
        let variances = &eigenvalues(covariance)[..axes];
        let most = variances.iter().copied().fold(0.0, f64::max);
        let least = variances.iter().copied().fold(most, f64::min).max(0.0);
        let length = |variance: f64| 2.0 * ((axes + 2) as f64 * variance).sqrt();
        let eccentricity = if most > 0.0 { (1.0 - least / most).sqrt() } else { 0.0 };
        Self { major: length(most), minor: length(least), eccentricity, orientation }
    }
}

/// Of a symmetric matrix, by Jacobi's rotations. An axis whose entries are all 0 stays in place.
fn eigenvalues(mut matrix: [[f64; 3]; 3]) -> [f64; 3] {
    for [p, q, r] in [[[0, 1, 2], [0, 2, 1], [1, 2, 0]]; SWEEPS].into_iter().flatten() {
        let coupling = matrix[p][q];
        if coupling != 0.0 {
            let ratio = (matrix[q][q] - matrix[p][p]) / (2.0 * coupling);
            let tangent = ratio.signum() / (ratio.abs() + (ratio * ratio + 1.0).sqrt());
            let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
            let (a, b) = (matrix[r][p] * cosine, matrix[r][q] * cosine);
            matrix[p][p] -= tangent * coupling;
            matrix[q][q] += tangent * coupling;
            for (i, j, value) in [(p, q, 0.0), (r, p, a - tangent * b), (r, q, b + tangent * a)] {
                (matrix[i][j], matrix[j][i]) = (value, value);
            }
        }
    }
    [0, 1, 2].map(|axis| matrix[axis][axis])
}
