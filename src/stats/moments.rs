//! Means and scatters: the sums, centred, in pixels and in CIELAB units.

use super::{ColourSums, PlaceSums};
use crate::image::UNIT;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlaceMoments {
    pub n: f64,
    /// (x, y)
    pub mean: [f64; 2],
    /// Centred sums of (xx, xy, yy).
    pub scatter: [f64; 3],
}

/// `as f64` is a library call for 128 bits.
#[inline(always)]
fn to_float(sum: i128) -> f64 {
    match i64::try_from(sum) {
        Ok(small) => small as f64,
        Err(_) => (sum >> 32) as i64 as f64 * 4_294_967_296.0,
    }
}

impl PlaceSums {
    #[inline(always)]
    pub fn moments(&self) -> PlaceMoments {
        let (n, x, y) = (self.n as f64, self.x as f64, self.y as f64);
        let mean = [x * (1.0 / n), y * (1.0 / n)];
        let (xx, yy) = (to_float(self.xx) - x * mean[0], to_float(self.yy) - y * mean[1]);
        // Rounding may take a scatter of zero to either side.
        PlaceMoments { n, mean, scatter: [xx.abs(), self.xy as f64 - x * mean[1], yy.abs()] }
    }
}

impl ColourSums {
    /// Each channel's mean and centred sum of squares, over `n` pixels.
    #[inline(always)]
    pub fn moments(&self, n: f64) -> [(f64, f64); 4] {
        let step = 1.0 / f64::from(UNIT);
        std::array::from_fn(|lane| {
            let sum = self.values[lane] as f64 * step;
            let scatter = self.squares[lane] as f64 * (step * step) - sum * sum * (1.0 / n);
            (sum * (1.0 / n), scatter.abs())
        })
    }

    /// The four sums, then the four sums of squares, still in fixed point.
    #[inline(always)]
    pub fn to_floats(&self) -> [f32; 8] {
        let mut floats = [0.0; 8];
        for (float, &sum) in floats.iter_mut().zip(bytemuck::cast_ref::<_, [i64; 8]>(self)) {
            *float = sum as f32;
        }
        floats
    }
}
