//! Means and scatters: the sums, centred, in pixels and in CIELAB units.

use super::{ColourSums, DepthSums, PlaceSums};
use crate::image::UNIT;

/// The row and the column of each entry of a scatter.
pub const ENTRIES: [[usize; 2]; 6] = [[0, 0], [0, 1], [1, 1], [0, 2], [1, 2], [2, 2]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlaceMoments {
    pub n: f64,
    /// (x, y, z)
    pub mean: [f64; 3],
    /// Centred sums of (xx, xy, yy, xz, yz, zz).
    pub scatter: [f64; 6],
}

/// `as f64` is a library call for 128 bits.
#[inline]
fn to_float(sum: i128) -> f64 {
    match i64::try_from(sum) {
        Ok(small) => small as f64,
        Err(_) => (sum >> 32) as i64 as f64 * 4_294_967_296.0,
    }
}

impl PlaceSums {
    #[inline]
    pub fn moments(&self) -> PlaceMoments {
        let (n, x, y) = (self.n as f64, self.x as f64, self.y as f64);
        let mean = [x * (1.0 / n), y * (1.0 / n), 0.0];
        let (xx, yy) = (to_float(self.xx) - x * mean[0], to_float(self.yy) - y * mean[1]);
        // Rounding can make a scatter of zero slightly negative.
        let scatter = [xx.abs(), self.xy as f64 - x * mean[1], yy.abs(), 0.0, 0.0, 0.0];
        PlaceMoments { n, mean, scatter }
    }
}

impl DepthSums {
    /// The mean of z, and the centred sums of (xz, yz, zz).
    #[inline]
    pub fn moments(&self, place: &PlaceSums) -> [f64; 4] {
        let z = self.z as f64 / place.n as f64;
        let (xz, yz) = (self.xz as f64 - z * place.x as f64, self.yz as f64 - z * place.y as f64);
        [z, xz, yz, (to_float(self.zz) - z * self.z as f64).abs()]
    }
}

impl ColourSums {
    /// Each channel's mean and centred sum of squares, over `n` pixels.
    #[inline]
    pub fn moments(&self, n: f64) -> [(f64, f64); 4] {
        let step = 1.0 / f64::from(UNIT);
        std::array::from_fn(|lane| {
            let sum = self.values[lane] as f64 * step;
            let scatter = self.squares[lane] as f64 * (step * step) - sum * sum * (1.0 / n);
            (sum * (1.0 / n), scatter.abs())
        })
    }
}
