//! The regions and their borders, as far as they do not depend on the strokes.

use bytemuck::Zeroable;

use super::looks::Looks;
use super::model::Model;
use crate::exec::Executor;
use crate::hierarchy::outlines::Tables;
use crate::kernels::math::{at_most, rough_exp};
use crate::regions::{Buckets, collect};
use crate::{Result, memory};

/// The cost of crossing a border is its odds of being an outline, to this power.
const STEEPNESS: f32 = 1.5;
/// The range of that cost's logarithm. Long paths of such steps still add up in single precision.
const LOG_COSTS: [f32; 2] = [-3.0, 9.0];

/// A border, seen from one of its regions.
#[derive(Clone, Copy, Zeroable)]
pub struct Link {
    pub other: u32,
    pub cost: f32,
    /// Its log odds of being an outline, less the `usual_odds`.
    pub odds: f32,
    /// The weight of the other region's beliefs in this one's scores.
    pub bond: f32,
}

impl Link {
    /// With log odds that are lower by the `relief`.
    pub fn eased(self, relief: f32) -> Self {
        let cost = self.cost * rough_exp(log_cost(self.odds - relief) - log_cost(self.odds));
        Self { cost, odds: self.odds - relief, ..self }
    }
}

fn log_cost(odds: f32) -> f32 {
    (STEEPNESS * odds).clamp(LOG_COSTS[0], LOG_COSTS[1])
}

pub struct Graph {
    pub links: Buckets<Link>,
    /// Each region's share of the pixels, and its side over the mean side.
    pub shares: Vec<f32>,
    pub sides: Vec<f32>,
    pub looks: Looks,
    pub is_volume: bool,
}

impl Graph {
    pub fn new(exec: &Executor, tables: &Tables) -> Result<Self> {
        let (regions, odds) = (&tables.regions, tables.log_odds(exec)?);
        let (usual, is_volume) = (usual_odds(tables, &odds)?, tables.grid.is_volume);
        let links = Buckets::new(exec, regions.len(), odds.len(), |border| {
            let ([a, b], size) = (tables.ends[border], tables.outlines[border].size);
            let odds = odds[border] - usual;
            let side = at_most(regions[a as usize].side, regions[b as usize].side);
            // A border that is only a corner of the smaller region is easily misjudged.
            let contact = at_most(size / if is_volume { side * side } else { side } + 0.1, 1.0);
            let cost = rough_exp(log_cost(odds)) / contact.sqrt();
            let bond = size * Model::of(is_volume).bond(odds);
            let link = |own: u32, other| {
                (own, Link { other, cost, odds, bond: bond / regions[own as usize].perimeter })
            };
            [link(a, b), link(b, a)]
        })?;
        let pixels = regions.iter().map(|region| region.area).sum::<u64>() as f32;
        let sides = regions.iter().map(|region| f64::from(region.side)).sum::<f64>();
        let mean_side = (sides / regions.len() as f64) as f32;
        Ok(Self {
            links,
            shares: collect(exec, regions.iter().map(|region| region.area as f32 / pixels))?,
            sides: collect(exec, regions.iter().map(|region| region.side / mean_side))?,
            looks: Looks::new(exec, tables)?,
            is_volume,
        })
    }

    pub fn regions(&self) -> usize {
        self.shares.len()
    }
}

/// Those of a border within an object: the median, over the half on which the edge map is lowest.
/// Among small cells, most borders lie on its membranes.
fn usual_odds(tables: &Tables, odds: &[f32]) -> Result<f32> {
    let edges = || tables.outlines.iter().map(|outline| outline.edge());
    let mut odds = memory::copy(odds)?;
    if tables.has_edges {
        let (middle, mut edges) = (median(memory::collect(edges())?), edges());
        odds.retain(|_| edges.next().is_some_and(|edge| edge <= middle));
    }
    Ok(median(odds))
}

fn median(mut values: Vec<f32>) -> f32 {
    match values.len() {
        0 => 0.0,
        len => *values.select_nth_unstable_by(len / 2, f32::total_cmp).1,
    }
}
