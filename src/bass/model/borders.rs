//! The prior on borders: a merge costs more if the border that it erases looks like an outline.
//!
//! The mixture sees only each region's sums, so it takes smooth shading for an edge, and misses a
//! thin line between similar regions. A logistic regression on measurements along the border gives
//! the probability that it is the outline of an object. A merge costs that probability times the
//! pixels at stake, n₁ n₂ / (n₁ + n₂), which is about the area of the smaller region.

use super::Model;
use crate::Result;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};
use crate::kernels::math::{at_least, at_most, rough_exp2, rough_log2};
use crate::kernels::records::{BATCH, Column};
use crate::labels::Lattice;
use crate::regions::{Pairs, Sides, Sums};

tuned! {
    /// Nats for each pixel at stake, if the border is certainly an outline.
    OUTLINE_COST = 3.0;
    /// Nats for each pixel at stake, if the user's edge map is 1 along the border. The cost grows
    /// with the square of the map's mean.
    EDGE_COST = 400.0;
    /// The share of the Potts reward, for the sides that a merge joins, that counts in its ratio.
    MERGE_POTTS = 1.0, 0.0;
    /// The regression's intercept and coefficients. It predicts the log odds, to base 2.
    ODDS_BASE = -3.15;
    ODDS_CONTRAST = 0.55;
    ODDS_STEP = 1.56;
    ODDS_SHARPNESS = 2.13;
    ODDS_SHARE = -0.819;
    ODDS_VARIANCE = 0.5;
    /// Added to the contrast and the step before their logarithms are taken, so that values far
    /// below these all count alike.
    LEAST_CONTRAST = 0.18;
    LEAST_STEP = 0.3;
}
/// The sharpness is clamped to plus or minus this many expected spreads.
const MOST_SHARPNESS: f32 = 2.0;
/// Where pixels are oblong, their largest side counts so many times in the sums.
const LARGEST_SIDE: f64 = 8.0;

/// The pairs of regions that touch. Their sums are over the sides along the border, of: 1; the step
/// of the first channel, which is the difference between the sums of two pixels on either side; the
/// texture on both sides; and the edge map, on the side where it is higher.
pub fn find_borders(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    regions: usize,
) -> Result<Pairs> {
    let weights = side_weights(&features.grid);
    let measure = |sides: &Sides, sums: &mut [Sums]| {
        match features.lanes {
            1 => measure_channels(features, 1, sides, sums),
            4 => measure_channels(features, 4, sides, sums),
            lanes => measure_channels(features, lanes, sides, sums),
        }
        if let Some(edges) = &features.edges {
            let (own, next) =
                (&edges[sides.row * features.grid.width..], features.grid.strides()[sides.axis]);
            for (sums, x) in sums.iter_mut().zip(sides.columns()) {
                sums[3] = own[x].max(own[x + next]).into();
            }
        }
        if weights[sides.axis] > 1 {
            sums.as_flattened_mut().iter_mut().for_each(|sum| *sum *= weights[sides.axis]);
        }
    };
    Pairs::scan(exec, lattice, regions, features.zones.as_deref(), Some(&measure))
}

#[inline(always)]
fn measure_channels(features: &Features, lanes: usize, sides: &Sides, sums: &mut [Sums]) {
    let (grid, texture) = (&features.grid, features.texture());
    let (lane, texture_bits) =
        (texture.unwrap_or(0).min(lanes - 1), if texture.is_some() { !0 } else { 0 });
    let row = |it: isize| {
        let (deep, down) = (isize::from(sides.axis == 2), isize::from(sides.axis == 1));
        &features.flat_row(grid.towards(sides.row, it * deep, it * down))[..grid.width * lanes]
    };
    let (before, own, next, after) = (row(-1), row(0), row(1), row(2));
    let (across, last) = (usize::from(sides.axis == 0), grid.width - 1);
    for (sums, x) in sums.iter_mut().zip(sides.columns()) {
        let (own, next) = (&own[x * lanes..][..lanes], &next[(x + across) * lanes..][..lanes]);
        let (before, after) =
            (before[x.saturating_sub(across) * lanes], after[last.min(x + 2 * across) * lanes]);
        let step = i32::from(before) + i32::from(own[0]) - i32::from(next[0]) - i32::from(after);
        *sums = [
            1,
            step.unsigned_abs(),
            (i32::from(own[lane]) + i32::from(next[lane])) as u32 & texture_bits,
            0,
        ];
    }
}

/// How often a side across each axis counts, in proportion to its extent in space.
fn side_weights(grid: &Grid) -> [u32; 3] {
    let largest = if grid.spacing == [1.0; 3] { 1.0 } else { LARGEST_SIDE };
    grid.spacing.map(|step| ((largest / step + 0.5) as u32).max(1))
}

/// What is known of each pair in a batch.
pub(super) struct Measurements<'a> {
    /// The sums of `find_borders`.
    pub sums: &'a [Column; 8],
    /// n₁ n₂ / (n₁ + n₂)
    pub stakes: &'a Column,
    /// The mean texture of each of the two regions.
    pub textures: [&'a Column; 2],
    /// The channels' evidence for keeping the two apart.
    pub gains: &'a Column,
    /// The log of the union's variance over the expected one, summed over the channels.
    pub log_variances: &'a Column,
}

pub(super) struct BorderPrior {
    cost: f32,
    edge_cost: f32,
    /// The reward for each unit of length.
    potts: f32,
    odds: [f32; 6],
    least: [f32; 2],
    /// The factors that convert the first channel, and twice the texture, to expected spreads.
    scales: [f32; 2],
    /// A region's outline grows with its area to this power.
    outline_power: f32,
}

impl BorderPrior {
    pub fn new(model: &Model, features: &Features) -> Self {
        let odds = [ODDS_BASE, ODDS_CONTRAST, ODDS_STEP, ODDS_SHARPNESS, ODDS_SHARE, ODDS_VARIANCE];
        let mut odds = odds.map(|weight| weight.get() as f32);
        let side = side_weights(&features.grid).into_iter().fold(1, u32::max) as f32;
        odds[0] -= odds[4] * rough_log2(side);
        let scale = |channel: usize| {
            1.0 / (model.channels[channel].expected_variance().sqrt() as f32 * UNIT)
        };
        Self {
            cost: OUTLINE_COST.get() as f32,
            edge_cost: (model.priors.edge_strength * EDGE_COST.get()) as f32 / (255.0 * 255.0),
            potts: (MERGE_POTTS.on(&features.grid) * model.potts) as f32 / side,
            odds,
            least: [LEAST_CONTRAST, LEAST_STEP].map(|least| least.get() as f32),
            scales: [scale(0), features.texture().map_or(0.0, scale) / 2.0],
            outline_power: 1.0 - 1.0 / features.grid.axes() as f32,
        }
    }

    /// The cost of erasing each border.
    #[inline(always)]
    pub fn costs(&self, evidence: Measurements) -> Column {
        let Measurements { sums, stakes, textures, gains, log_variances } = evidence;
        let [lengths, steps, along, edges] = [&sums[0], &sums[1], &sums[2], &sums[3]];
        let [base, by_contrast, by_step, by_sharpness, by_share, by_variance] = self.odds;
        let [mut log_odds, mut mean_edges, mut costs] = [[0.0; BATCH]; 3];
        for i in 0..BATCH {
            let (per_length, log_stake) = (1.0 / lengths[i], rough_log2(stakes[i]));
            let contrast =
                rough_log2(at_least(gains[i], 0.0) + self.least[0] * stakes[i]) - log_stake;
            let sharpness =
                (along[i] * per_length - (textures[0][i] + textures[1][i])) * self.scales[1];
            log_odds[i] = base
                + by_contrast * contrast
                + by_step * rough_log2(steps[i] * per_length * self.scales[0] + self.least[1])
                + by_sharpness * at_most(at_least(sharpness, -MOST_SHARPNESS), MOST_SHARPNESS)
                + by_share * (rough_log2(lengths[i]) - self.outline_power * log_stake)
                + by_variance * log_variances[i];
            mean_edges[i] = edges[i] * per_length;
        }
        for (i, edge) in mean_edges.into_iter().enumerate() {
            let cost = self.cost / (1.0 + rough_exp2(-log_odds[i])) + self.edge_cost * edge * edge;
            costs[i] = stakes[i] * cost - self.potts * lengths[i];
        }
        costs
    }
}
