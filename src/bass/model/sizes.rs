//! The prior on a superpixel's size.
//!
//! Its cost is convex, so for a given count it is least when the sizes are equal. A merge pays the
//! increase in cost. In a sweep, a pixel pays the cost's derivative for the superpixel it joins.

use crate::Result;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::math::{at_least, at_most, ln};
use crate::regions::{Pairs, Quotas};

tuned! {
    /// The cost of dust is halved at this share of the mean area.
    DUST_SHARE = 0.014;
    /// What a single pixel costs besides, in nats over the last mean area. It counts in thumbnails.
    SPECK_COST = 100.0;
    /// The share of the walls that counts in a merge. Sweeps can mend a size, but not a wrong merge.
    MERGE_WALL = 0.7;
}

/// The weight of the *walls*: quadratic costs that keep areas away from the hard limits. An area
/// that is d pixels into a wall costs `WALL * d * d / mean area` nats.
const WALL: f64 = 12.0;
/// The cap on a wall's slope in a sweep. A steeper one would move every pixel that can move, and
/// fray the borders.
const STEEPEST_WALL: f32 = 6.0;
/// A wall begins inside its limit, by this share of the limit.
const MARGIN: f64 = 0.15;

/// Hard limits on the area of a region, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AreaLimits {
    pub least: usize,
    pub most: usize,
}

impl AreaLimits {
    /// How the pieces of `features` share `count` regions, within these limits.
    pub fn quotas(
        self,
        exec: &Executor,
        features: &Features,
        pairs: &Pairs,
        areas: &[u32],
        count: usize,
    ) -> Result<Quotas> {
        if !features.has_pieces() {
            return Ok(Quotas::default());
        }
        Quotas::new(exec, [pairs.ends()], areas, count, |area| self.counts(area))
    }

    pub const NONE: Self = Self { least: 1, most: crate::image::MAX_PIXELS };

    pub fn are_set(self) -> bool {
        self != Self::NONE
    }

    /// The fewest and the most regions that a piece of this `area` can have. If no count meets both
    /// limits, the upper limit on area wins.
    pub fn counts(self, area: usize) -> [usize; 2] {
        let fewest = area.div_ceil(self.most);
        [fewest, (area / self.least).max(fewest)]
    }

    /// The same limits for a resolution at which areas are `factor` times as large.
    pub fn scaled(self, factor: f64) -> Self {
        let most = if self.most < Self::NONE.most {
            (self.most as f64 * factor).ceil() as usize
        } else {
            self.most
        };
        Self { least: ((self.least as f64 * factor) as usize).max(1), most: most.max(1) }
    }
}

#[derive(Clone, Copy)]
pub struct SizePrior {
    wall: f32,
    merge_wall: f32,
    /// The range of areas on which the walls put no cost.
    free: [f32; 2],
    evenness: f32,
    small: f32,
    dust: f32,
    dust_size: f32,
}

impl SizePrior {
    /// `area` is the regions' mean area now. `last` is the mean area that the fit will end with,
    /// which is within `limits`.
    pub fn new(
        [evenness, small, dust]: [f64; 3],
        area: f64,
        last: f64,
        limits: AreaLimits,
    ) -> Self {
        let [least, most] = [limits.least - 1, limits.most].map(|limit| limit as f64);
        let low = (least * (1.0 + MARGIN)).min((least + last) / 2.0) * (area / last).min(1.0);
        let high = (most * (1.0 - MARGIN)).max((most + last) / 2.0);
        Self {
            wall: (WALL / area) as f32,
            merge_wall: (MERGE_WALL.get() * WALL / area) as f32,
            free: [low as f32, high as f32],
            evenness: evenness as f32,
            small: small as f32,
            dust: (dust * area * DUST_SHARE.get() * area + SPECK_COST.get() / last) as f32,
            dust_size: (DUST_SHARE.get() * area) as f32,
        }
    }

    /// In nats. Differences of n ln n are the log of equation (13)'s proposal factor, to first
    /// order.
    #[inline(always)]
    pub fn cost(self, n: f32) -> f32 {
        (self.evenness * n - self.small) * ln(n)
            + self.dust / (n + self.dust_size)
            + self.merge_wall * self.excess(n) * self.excess(n)
    }

    /// The derivative of the cost, up to a constant, with the walls in full and their slope capped.
    #[inline(always)]
    pub fn slope(self, n: f32) -> f32 {
        let shifted = n + self.dust_size;
        self.evenness * ln(n) - self.small / n - self.dust / (shifted * shifted)
            + at_most(at_least(2.0 * self.wall * self.excess(n), -STEEPEST_WALL), STEEPEST_WALL)
    }

    #[inline(always)]
    fn excess(self, n: f32) -> f32 {
        n - at_most(at_least(n, self.free[0]), self.free[1])
    }
}
