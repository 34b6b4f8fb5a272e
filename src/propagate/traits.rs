//! What the strokes tell about each class as a whole.
//!
//! Nuclei look unlike their ground and lie all over the image, so their looks must decide. Each of
//! many cells looks like the others, so only the paths can.

use std::array::from_fn;

use super::candidates::{BY_COLOUR, BY_LOOK, Candidates, SLOTS};
use super::graph::Graph;
use super::strokes::{Strokes, Vote};
use crate::exec::Executor;
use crate::kernels::math::ln;
use crate::labels::NONE;
use crate::regions::for_each;
use crate::union_find::UnionFind;
use crate::{Result, memory};

pub const TRAITS: usize = 5;
/// Added to shares of the image, so that all that are far below it count alike.
const LEAST_SHARE: f64 = 0.003;

/// The method's page lists them in the same order.
pub fn traits(
    exec: &Executor,
    graph: &Graph,
    strokes: &Strokes,
    candidates: &[Candidates],
) -> Result<Vec<[f32; TRAITS]>> {
    // The shares of the image that are nearest to a class, that look most like it, and both.
    let mut shares = memory::zeroed::<[f64; 3]>(strokes.classes())?;
    for_each(exec, candidates.len(), |region| {
        let (own, share) = (&candidates[region], f64::from(graph.shares[region]));
        // Texture alone would mislead if all of a class's strokes lie along an edge.
        let looks: [f32; SLOTS] = from_fn(|at| own.cues[BY_COLOUR][at] + own.cues[BY_LOOK][at]);
        let alike = own.slots().fold(0, |best, at| if looks[at] < looks[best] { at } else { best });
        shares[own.classes[0] as usize][0] += share;
        shares[own.classes[alike] as usize][1] += share;
        shares[own.classes[0] as usize][2] += share * f64::from(alike == 0);
    })?;
    let mut places = memory::filled(candidates.len(), NONE)?;
    let mut traits = memory::with_capacity(shares.len())?;
    for (class, &[nearest, alike, both]) in shares.iter().enumerate() {
        exec.checkpoint()?;
        let votes = strokes.of(class);
        traits.push([
            distinctness(votes, candidates),
            1.0 - 1.0 / pieces(graph, votes, &mut places)? as f32,
            ln((nearest + LEAST_SHARE) as f32),
            ln((alike + LEAST_SHARE) as f32),
            ((both + LEAST_SHARE / 2.0) / (alike + LEAST_SHARE)) as f32,
        ]);
    }
    Ok(traits)
}

/// By how much the colours favour a class over its closest rival, on average along its strokes.
fn distinctness(votes: &[Vote], candidates: &[Candidates]) -> f32 {
    let (mut sum, mut pixels) = (0.0, 0.0);
    for vote in votes {
        let all = &candidates[vote.region as usize];
        let lowest = |is_own: bool| {
            let slots = all.slots().filter(|&slot| (all.classes[slot] == vote.class) == is_own);
            slots.map(|slot| all.cues[BY_COLOUR][slot]).reduce(f32::min)
        };
        let lead = lowest(false).zip(lowest(true)).map_or(0.0, |(rival, own)| rival - own);
        sum += f64::from(vote.pixels) * f64::from(lead);
        pixels += f64::from(vote.pixels);
    }
    (sum / pixels) as f32
}

/// The number of a class's strokes that do not touch. `places` is all `NONE`, before and after.
fn pieces(graph: &Graph, votes: &[Vote], places: &mut [u32]) -> Result<usize> {
    let (mut sets, mut pieces) = (UnionFind::new(votes.len())?, votes.len());
    for (place, vote) in (0..).zip(votes) {
        places[vote.region as usize] = place;
        for link in graph.links.of(vote.region as usize) {
            let other = places[link.other as usize];
            pieces -= usize::from(other != NONE && sets.join(place, other));
        }
    }
    votes.iter().for_each(|vote| places[vote.region as usize] = NONE);
    Ok(pieces)
}
