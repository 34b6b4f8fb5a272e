//! What it costs to put two neighbouring pixels into one cell.

use crate::bass::Model;
use crate::bass::math::at_most;
use crate::bass::tuned::tuned;
use crate::image::{Features, Quad, UNIT};
use crate::labels::NONE;
use crate::{Result, memory};

tuned! {
    /// Each link gets a pseudo-random cost of one to two times this many expected variances, which
    /// breaks ties where the image is flat.
    LOT = 0.15;
    /// The cost of a link where the edge map is 1, in expected variances.
    CELL_EDGE = 500.0;
}
/// The cost of a link that may not be made.
pub const NEVER: f32 = f32::MAX;

pub struct Rule<'a> {
    features: &'a Features,
    /// The factors that convert each channel's squared difference to expected variances.
    weights: Vec<[f32; 4]>,
    lot: f32,
    /// The cost of a link for each unit of the edge map (0 to 255) at either end.
    edge_cost: f32,
}

impl<'a> Rule<'a> {
    pub fn new(features: &'a Features, model: &Model) -> Self {
        let mut weights = vec![[0.0; 4]; features.quads()];
        for (weight, prior) in weights.as_flattened_mut().iter_mut().zip(&model.channels) {
            *weight = 1.0 / (prior.expected_variance() as f32 * UNIT * UNIT);
        }
        let edge_cost = (CELL_EDGE.get() * model.priors.edge_strength / (2.0 * 255.0)) as f32;
        Self { features, weights, lot: LOT.get() as f32, edge_cost }
    }

    /// Computes the costs of the links from the pixels of row `y` to their next neighbours along
    /// `axis`, given the groups and the channels at both ends.
    #[inline(always)]
    pub fn price(
        &self,
        costs: &mut [f32],
        y: usize,
        axis: usize,
        [own, others]: [&[u32]; 2],
        pixels: [&[Quad]; 2],
        quads: usize,
    ) {
        let Features { grid, edges, zones, .. } = self.features;
        draw_lots(costs, self.lot, (grid.axes() * y + axis) as u32);
        for (quad, &weights) in self.weights[..quads].iter().enumerate() {
            add_squares(
                costs,
                pixels.map(|row| row.get(quad..).unwrap_or_default()),
                weights,
                quads,
            );
        }
        for (cost, (&own, &other)) in costs.iter_mut().zip(own.iter().zip(others)) {
            let is_closed = (own == other) | (own.max(other) == NONE);
            *cost = f32::from_bits(
                cost.to_bits().max(NEVER.to_bits() & u32::from(is_closed).wrapping_neg()),
            );
        }
        let first = y * grid.width;
        let other = grid.pixels().min(first + [1, grid.width, grid.width * grid.height][axis]);
        if let Some(edges) = edges {
            for (cost, (&a, &b)) in costs.iter_mut().zip(edges[first..].iter().zip(&edges[other..]))
            {
                *cost += self.edge_cost * (f32::from(a) + f32::from(b));
            }
        }
        if let Some(zones) = zones {
            for (cost, (a, b)) in costs.iter_mut().zip(zones[first..].iter().zip(&zones[other..])) {
                *cost = if a == b { *cost } else { NEVER };
            }
        }
    }

    /// Multiplies each cost by the two groups' total area and by the link's `length`.
    #[inline(always)]
    pub fn weigh(&self, costs: &mut [f32], [own, others]: [&[u32]; 2], length: f32) {
        for ((cost, &a), &b) in costs.iter_mut().zip(own).zip(others) {
            *cost = at_most(*cost * (a + b).max(1) as i32 as f32 * length, NEVER);
        }
    }
}

/// The costs of the links of one row's pixels in an image.
pub struct Links {
    /// The link to the left of each pixel, and then the one to the right of the last.
    pub across: Vec<f32>,
    pub up: Vec<f32>,
    pub down: Vec<f32>,
}

impl Links {
    pub fn new(width: usize) -> Result<Self> {
        let never = || memory::filled(width + 1, NEVER);
        Ok(Self { across: never()?, up: never()?, down: never()? })
    }

    /// Moves on to row `y`, given its groups and channels and those of the row below.
    #[inline(always)]
    pub fn advance(
        &mut self,
        rule: &Rule,
        y: usize,
        [own, below]: [&[u32]; 2],
        pixels: [&[Quad]; 2],
        quads: usize,
    ) {
        std::mem::swap(&mut self.up, &mut self.down);
        let width = self.down.len() - 1;
        let (right, next) = (&own[1..], &pixels[0][quads..]);
        rule.price(&mut self.across[1..width], y, 0, [own, right], [pixels[0], next], quads);
        rule.price(&mut self.down[..width], y, 1, [own, below], pixels, quads);
    }
}

/// The mean of each group, from its `sums` and its area.
#[inline(always)]
pub fn means(sums: &[[i32; 4]], areas: &[u32], quads: usize) -> Result<Vec<Quad>> {
    let mut means: Vec<Quad> = memory::zeroed(sums.len())?;
    for ((means, sums), &area) in
        means.chunks_exact_mut(quads).zip(sums.chunks_exact(quads)).zip(areas)
    {
        let share = 1.0 / area.max(1) as f32;
        for (mean, sums) in means.iter_mut().zip(sums) {
            // Adding 1.5 * 2^23 leaves the nearest integer in the mantissa.
            *mean = sums.map(|sum| (sum as f32 * share + 12_582_912.0).to_bits() as i16);
        }
    }
    Ok(means)
}

/// Sets each cost to a number from `scale` to twice that, which depends on its place and `salt`.
#[inline(always)]
fn draw_lots(costs: &mut [f32], scale: f32, salt: u32) {
    for (x, cost) in costs.iter_mut().enumerate() {
        let bits = (x as u32 ^ salt.wrapping_mul(0x85EB_CA6B)).wrapping_mul(0x9E37_79B9);
        let bits = (bits ^ bits >> 15).wrapping_mul(0xC2B2_AE35);
        *cost = scale * f32::from_bits(bits >> 9 | 1f32.to_bits());
    }
}

/// Adds the weighted squared differences of every `quads`-th quad.
#[inline(always)]
fn add_squares(costs: &mut [f32], [ours, theirs]: [&[Quad]; 2], weights: [f32; 4], quads: usize) {
    let add = |cost: &mut f32, a: &Quad, b: &Quad| {
        // Shifting lanes out of whole words needs fewer shuffles than reading them one by one.
        let [a, b]: [[i32; 2]; 2] = [bytemuck::cast(*a), bytemuck::cast(*b)];
        for (lane, weight) in weights.into_iter().enumerate() {
            let shift = if (lane % 2 == 0) == cfg!(target_endian = "little") { 16 } else { 0 };
            let difference = ((a[lane / 2] << shift >> 16) - (b[lane / 2] << shift >> 16)) as f32;
            *cost += difference * difference * weight;
        }
    };
    // The compiler vectorises only the loop without a step.
    let pairs = ours.iter().zip(theirs);
    match quads {
        1 => costs.iter_mut().zip(pairs).for_each(|(cost, (a, b))| add(cost, a, b)),
        _ => costs.iter_mut().zip(pairs.step_by(quads)).for_each(|(cost, (a, b))| add(cost, a, b)),
    }
}
