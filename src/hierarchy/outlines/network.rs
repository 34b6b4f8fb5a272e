//! From the cues of borders to the log odds that each is the outline of an object.

use bytemuck::Zeroable;

use super::cues::{CUES, Encounter, PLAIN, RATIOS};
use super::tables::Tables;
use crate::exec::vectorised;
use crate::kernels::math::ln;
use crate::kernels::perceptron::{UNITS, output};

/// An edge map's 0 and 1 count as probabilities this far from certainty.
const LEAST_DOUBT: f32 = 0.02;
/// A crumb may lie on a ridge of the edge map, and not beside it. At this area, the map counts half.
const CRUMB: f32 = 4.0;
/// The most borders that are judged at once.
pub const BATCH: usize = 48;

pub struct Network {
    /// As `perceptron::output` takes them.
    pub rows: [[f32; UNITS]; CUES + 2],
    /// The weights of the edge map's log odds, and of the log of the distance between features.
    pub edge: f32,
    pub distance: f32,
}

/// What the network found for a batch of borders.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Verdicts {
    logarithms: [[f32; RATIOS]; BATCH],
    plain: [[f32; PLAIN]; BATCH],
    pub log_odds: [f32; BATCH],
}

#[cfg(feature = "tuning")]
impl Verdicts {
    pub fn cues(&self, index: usize) -> impl Iterator<Item = &f32> {
        self.logarithms[index].iter().chain(&self.plain[index])
    }
}

vectorised!(
    /// Each step runs over the whole batch, so that it vectorises and no border waits for the last.
    pub fn judge<S: Simd>(
        simd: S,
        network: &Network,
        tables: &Tables,
        borders: &[u32],
        found: &mut Verdicts,
    ) {
        let (borders, rows) = (&borders[..borders.len().min(BATCH)], &network.rows);
        for (index, &border) in borders.iter().enumerate() {
            let pair = Encounter::new(tables, border);
            (found.logarithms[index], found.plain[index]) = pair.measure();
            found.log_odds[index] = network.hints(&pair);
        }
        // Whole vectors, even if the last reaches into what an earlier batch left.
        let ratios = found.logarithms.as_flattened_mut().as_chunks_mut::<16>().0;
        for ratios in &mut ratios[..(borders.len() * RATIOS).div_ceil(16)] {
            ratios.iter_mut().for_each(|ratio| *ratio = ln(*ratio));
        }
        for index in 0..borders.len() {
            found.log_odds[index] +=
                output(simd, rows, (&found.logarithms[index], &found.plain[index]));
        }
    }
);

impl Network {
    /// The log odds that the user's edge map and features add.
    #[inline(always)]
    fn hints(&self, pair: &Encounter) -> f32 {
        let face = pair.regions[0].side * pair.regions[0].side;
        let trusted = |mean: f32| mean / (1.0 + (CRUMB / face) * (CRUMB / face));
        let edge = |mean: f32| self.edge * ln((mean + LEAST_DOUBT) / (1.0 - mean + LEAST_DOUBT));
        let distance = |square: f32| self.distance * ln(1.0 + square);
        pair.edge().map(trusted).map_or(0.0, edge) + pair.distance().map_or(0.0, distance)
    }
}
