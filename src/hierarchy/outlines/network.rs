//! From a border's cues to the log odds that it is the outline of an object.

use super::cues::{CUES, Cues, Encounter};
use crate::kernels::math::{at_least, ln};

/// The first unit is a weighted sum of the cues. Each of the others counts only where it is positive.
pub const UNITS: usize = 16;
/// An edge map's 0 and 1 count as probabilities this far from certainty.
const LEAST_DOUBT: f32 = 0.02;
/// A crumb may lie on a ridge of the edge map, and not beside it. At this area, the map counts half.
const CRUMB: f32 = 4.0;

pub struct Network {
    /// For each cue, its weight in each unit. Then the units' constants, and their own weights.
    pub rows: [[f32; UNITS]; CUES + 2],
    /// The weights of the edge map's log odds, and of the log of the distance between features.
    pub edge: f32,
    pub distance: f32,
}

impl Network {
    /// The log odds of a pair that has these `cues`.
    #[inline(always)]
    pub fn log_odds(&self, pair: &Encounter, cues: &Cues) -> f32 {
        let mut units = self.rows[CUES];
        for (cue, weights) in cues.iter().zip(&self.rows) {
            for unit in 0..UNITS {
                units[unit] += cue * weights[unit];
            }
        }
        units[1..].iter_mut().for_each(|unit| *unit = at_least(*unit, 0.0));
        let own: f32 = units.iter().zip(&self.rows[CUES + 1]).map(|(unit, it)| unit * it).sum();
        let face = pair.regions[0].side * pair.regions[0].side;
        let trusted = |mean: f32| mean / (1.0 + (CRUMB / face) * (CRUMB / face));
        let edge = |mean: f32| self.edge * ln((mean + LEAST_DOUBT) / (1.0 - mean + LEAST_DOUBT));
        let distance = |square: f32| self.distance * ln(1.0 + square);
        own + pair.edge().map(trusted).map_or(0.0, edge) + pair.distance().map_or(0.0, distance)
    }
}
