//! A unit for images that have none: the contrast of the leaves nearby.
//!
//! Such an image is scaled by its own spread, which differs between a scene and a crop of it. In
//! units of their surroundings, the cues of a border are the same in both.

use super::tables::Tables;
use crate::exec::Executor;
use crate::regions::{for_each, map_each};
use crate::{Result, memory};

/// How often each leaf's contrast is averaged with its neighbours'. It spreads over about four leaves.
const ROUNDS: usize = 32;
/// The contrast that all surroundings are brought to, in CIELAB units.
const USUAL: f32 = 14.0;
/// Added to every contrast, so that a flat lake's ripples stay faint.
const LEAST: f32 = 3.0;

/// For each leaf, the square root of the factor that gives its surroundings the usual contrast.
pub(super) fn root_gains(exec: &Executor, tables: &Tables) -> Result<Vec<f32>> {
    let (ends, leaves) = (&tables.ends[..], tables.leaves());
    let (mut squares, mut shares) = (memory::zeroed::<f32>(leaves)?, memory::filled(leaves, 1f32)?);
    for_each(exec, ends.len(), |border| {
        let [ours, theirs] = ends[border].map(|end| tables.colours_of(end));
        let channels = ours.iter().zip(theirs);
        let square: f32 = channels.map(|([a, u], [b, v])| (a - b) * (a - b) + u + v).sum();
        for end in ends[border] {
            squares[end as usize] += square / 2.0;
            shares[end as usize] += 1.0;
        }
    })?;
    for (square, share) in squares.iter_mut().zip(&mut shares) {
        (*square, *share) = (*square / (*share - 1.0).max(1.0), 1.0 / *share);
    }
    let mut sums = memory::copy(&squares)?;
    for _ in 0..ROUNDS {
        for_each(exec, ends.len(), |border| {
            let [a, b] = ends[border].map(|end| end as usize);
            sums[a] += squares[b];
            sums[b] += squares[a];
        })?;
        sums.iter_mut().zip(&shares).for_each(|(sum, share)| *sum *= share);
        squares.copy_from_slice(&sums);
    }
    map_each(exec, &squares, |square| (USUAL / (square + LEAST * LEAST).sqrt()).sqrt())
}
