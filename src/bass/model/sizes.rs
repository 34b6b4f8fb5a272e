//! The prior on a superpixel's size.
//!
//! Its cost is convex, so for a given count it is least where the sizes are even. A merge pays the
//! rise in cost, and in a sweep a pixel pays the slope for the superpixel that it joins.

use crate::bass::math::ln;
use crate::bass::tuned::tuned;

tuned! {
    /// The weight of a term that grows with the square of the size, and so holds back giants.
    GIANT_COST = 0.015;
    /// The weight of a term that rises steeply as the size falls, and so prevents dust...
    DUST_COST = 0.49;
    /// ...below about this share of the mean size.
    DUST_SHARE = 0.066;
}

#[derive(Clone, Copy)]
pub struct SizePrior {
    evenness: f32,
    giant: f32,
    dust: f32,
    dust_size: f32,
}

impl SizePrior {
    /// For superpixels of this mean `area`.
    pub fn new(evenness: f64, area: f64) -> Self {
        let dust_size = DUST_SHARE.get() * area;
        Self {
            evenness: evenness as f32,
            giant: (GIANT_COST.get() / area) as f32,
            dust: (DUST_COST.get() * area * dust_size) as f32,
            dust_size: dust_size as f32,
        }
    }

    /// In nats. Differences of n ln n are the log of equation (13)'s proposal factor, to first order.
    #[inline(always)]
    pub fn cost(self, n: f32) -> f32 {
        self.evenness * n * ln(n) + self.giant * n * n + self.dust / (n + self.dust_size)
    }

    /// The derivative of the cost, less a constant.
    #[inline(always)]
    pub fn slope(self, n: f32) -> f32 {
        let shifted = n + self.dust_size;
        self.evenness * ln(n) + 2.0 * self.giant * n - self.dust / (shifted * shifted)
    }
}
