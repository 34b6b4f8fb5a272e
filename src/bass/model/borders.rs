//! The prior on borders: a merge costs more if the border that it erases looks like an outline.
//!
//! The mixture sees only each region's sums, so it takes smooth shading for an edge, and misses a
//! thin line between similar regions. A logistic regression on measurements along the border gives
//! the probability that it is the outline of an object. A merge costs that probability times the
//! pixels at stake, n₁ n₂ / (n₁ + n₂), which is about the area of the smaller region.

use crate::bass::batch::{BATCH, Column};
use crate::bass::math::{at_least, at_most, rough_exp2, rough_log2};
use crate::bass::tuned::tuned;

tuned! {
    /// Nats for each pixel at stake, if the border is certainly an outline.
    OUTLINE_COST = 1.8;
    /// Nats for each pixel at stake, if the user's edge map is 1 along the border. The cost grows
    /// with the square of the map's mean.
    EDGE_COST = 400.0;
    /// The regression's intercept and coefficients. It predicts the log odds, to base 2.
    ODDS_BASE = -3.3;
    ODDS_CONTRAST = 0.8;
    ODDS_STEP = 0.69;
    ODDS_SHARPNESS = 2.7;
    ODDS_SHARE = -0.35;
    ODDS_VARIANCE = 0.7;
    /// Added to the contrast and the step before their logarithms are taken, so that values far
    /// below these all count alike.
    LEAST_CONTRAST = 0.12;
    LEAST_STEP = 1.5;
}
/// The sharpness is clamped to plus or minus this many expected spreads.
const MOST_SHARPNESS: f32 = 2.0;

/// Measurements along the border of each pair of regions in a batch.
#[derive(Clone, Copy)]
pub struct Borders {
    /// The length, as a share of the shorter of the two regions' outlines.
    pub share: Column,
    /// The mean step of the first channel across the border, in expected spreads. A step is the
    /// difference between the sums of two pixels on either side.
    pub step: Column,
    /// The mean texture along the border minus that within the regions, in expected spreads.
    pub sharpness: Column,
    /// The mean of the user's edge map along it, from 0 to 1.
    pub edge: Column,
}

pub(super) struct BorderPrior {
    cost: f32,
    edge_cost: f32,
    odds: [f32; 6],
    least: [f32; 2],
}

impl BorderPrior {
    pub fn new(edge_strength: f64) -> Self {
        let odds = [ODDS_BASE, ODDS_CONTRAST, ODDS_STEP, ODDS_SHARPNESS, ODDS_SHARE, ODDS_VARIANCE];
        Self {
            cost: OUTLINE_COST.get() as f32,
            edge_cost: (edge_strength * EDGE_COST.get()) as f32,
            odds: odds.map(|weight| weight.get() as f32),
            least: [LEAST_CONTRAST, LEAST_STEP].map(|least| least.get() as f32),
        }
    }

    /// The cost of erasing each border. `stake` is n₁ n₂ / (n₁ + n₂). `gain` is the channels'
    /// evidence for keeping the two regions apart. `log_variance` is the log of the union's
    /// variance over the expected one, summed over the channels.
    #[inline(always)]
    pub fn costs(
        &self,
        Borders { share, step, sharpness, edge }: &Borders,
        [stake, gain, log_variance]: [&Column; 3],
    ) -> Column {
        let [base, by_contrast, by_step, by_sharpness, by_share, by_variance] = self.odds;
        let mut costs = [0.0; BATCH];
        for i in 0..BATCH {
            let contrast = at_least(gain[i], 0.0) / stake[i];
            let log_odds = base
                + by_contrast * rough_log2(contrast + self.least[0])
                + by_step * rough_log2(step[i] + self.least[1])
                + by_sharpness * at_most(at_least(sharpness[i], -MOST_SHARPNESS), MOST_SHARPNESS)
                + by_share * rough_log2(share[i])
                + by_variance * log_variance[i];
            costs[i] = stake[i]
                * (self.cost / (1.0 + rough_exp2(-log_odds)) + self.edge_cost * edge[i] * edge[i]);
        }
        costs
    }
}
