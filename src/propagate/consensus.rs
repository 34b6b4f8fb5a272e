//! Neighbours come to agree, unless an outline parts them: a Potts model's mean field.

use std::array::from_fn;

use bytemuck::Zeroable;

use super::candidates::SLOTS;
use super::graph::Graph;
use super::strokes::Strokes;
use crate::exec::Executor;
use crate::kernels::math::{at_least, rough_exp};
use crate::regions::{for_each, map_each};
use crate::{Result, memory};

const ROUNDS: usize = 3;
/// The score of a class in a region that its strokes touch, far above any that the cues give.
const MARKED: f32 = 1e4;
/// The work on a region, in pixels.
const WORK: usize = 8;

/// A score or a probability for each candidate of a region.
#[derive(Clone, Copy, Zeroable)]
pub struct Row {
    pub classes: [u32; SLOTS],
    pub values: [f32; SLOTS],
}

impl Row {
    /// The class with the highest value, and that.
    pub fn best(&self) -> (u32, f32) {
        let values = &self.values;
        let best = (1..SLOTS).fold(0, |best, at| if values[at] > values[best] { at } else { best });
        (self.classes[best], values[best])
    }

    #[inline]
    fn probabilities(&self) -> Self {
        let [a, b, c, d] = self.values;
        let highest = at_least(at_least(a, b), at_least(c, d));
        let shares @ [a, b, c, d] = self.values.map(|score| rough_exp(score - highest));
        let sum = (a + b) + (c + d);
        Self { values: shares.map(|share| share / sum), ..*self }
    }
}

/// The probabilities of each region's candidates, given their `scores`.
pub fn agree(
    exec: &Executor,
    graph: &Graph,
    strokes: &Strokes,
    mut scores: Vec<Row>,
) -> Result<Vec<Row>> {
    // A marked region's first candidate is the class of its strokes, whose path costs nothing.
    let votes = &strokes.votes;
    for_each(exec, votes.len(), |index| scores[votes[index].region as usize].values[0] = MARKED)?;
    let mut beliefs = map_each(exec, &scores, Row::probabilities)?;
    let mut next = memory::zeroed::<Row>(scores.len())?;
    let len = exec.task_len(scores.len(), WORK);
    for _ in 0..ROUNDS {
        exec.map(next.chunks_mut(len).enumerate(), |(task, rows)| {
            for (region, row) in (task * len..).zip(rows) {
                let Row { classes, mut values } = scores[region];
                for link in graph.links.of(region) {
                    let other = &beliefs[link.other as usize];
                    let mut support = [0; SLOTS];
                    for (class, belief) in other.classes.iter().zip(other.values) {
                        let is_same = |at: usize| u32::from(classes[at] == *class).wrapping_neg();
                        support = from_fn(|at| support[at] | is_same(at) & belief.to_bits());
                    }
                    values = from_fn(|at| values[at] + link.bond * f32::from_bits(support[at]));
                }
                *row = Row { classes, values }.probabilities();
            }
        })?;
        std::mem::swap(&mut beliefs, &mut next);
    }
    Ok(beliefs)
}
