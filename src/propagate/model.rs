//! From the cues against each candidate to its score.

use std::array::from_fn;

use super::candidates::{CUES, Candidates, SLOTS};
use super::consensus::Row;
use super::traits::TRAITS;
use crate::exec::Executor;
use crate::kernels::math::{at_most, rough_exp};
use crate::labels::NONE;
use crate::regions::map_each;
use crate::{Result, memory};

pub struct Model {
    /// A row for the log of each cue's weight, and a last one for a class's own score. Each holds a
    /// factor for every trait, and then a constant.
    pub rows: [[f32; TRAITS + 1]; CUES + 1],
    /// The strongest bond between neighbours; how fast it falls with the log odds of an outline; and
    /// the log odds at which it is half.
    pub bonds: [f32; 3],
}

impl Model {
    pub fn of(is_volume: bool) -> &'static Self {
        if is_volume { &Self::VOLUMES } else { &Self::IMAGES }
    }

    pub fn bond(&self, log_odds: f32) -> f32 {
        let [strongest, steepness, middle] = self.bonds;
        strongest / (1.0 + rough_exp(steepness * (log_odds - middle)))
    }

    /// Each cue counts by how much worse it is than the best candidate's. Its weight is positive, so
    /// no class ever gains from being further or less alike.
    pub fn scores(
        &self,
        exec: &Executor,
        candidates: &[Candidates],
        traits: &[[f32; TRAITS]],
    ) -> Result<Vec<Row>> {
        let classes = memory::collect(traits.iter().map(|traits| {
            let sum = |row: &[f32; TRAITS + 1]| {
                row.iter().zip(traits).fold(row[TRAITS], |sum, (factor, it)| sum + factor * it)
            };
            (from_fn::<_, CUES, _>(|cue| libm::expf(sum(&self.rows[cue]))), sum(&self.rows[CUES]))
        }))?;
        map_each(exec, candidates, |own| {
            let (mut best, mut values) = ([f32::MAX; CUES], [f32::NEG_INFINITY; SLOTS]);
            let slots = (0..SLOTS).filter(|&slot| own.classes[slot] != NONE);
            for slot in slots.clone() {
                best = from_fn(|cue| at_most(own.cues[cue][slot], best[cue]));
            }
            for slot in slots {
                let (weights, score) = &classes[own.classes[slot] as usize];
                let against = (0..CUES).map(|cue| weights[cue] * (own.cues[cue][slot] - best[cue]));
                values[slot] = score - against.sum::<f32>();
            }
            Row { classes: own.classes, values }
        })
    }
}
