//! A cheap first step towards connected clusters, which spares the merging most of its pieces.

use std::hint::select_unpredictable;

use super::centres::{Centres, squared_distance};
use super::step::Step;
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{BATCH, Lattice, NONE, differences};

/// Clusters of fewer planes than this would be worn away by the votes of the planes beside them.
const LEAST_PLANES_TO_VOTE: f64 = 3.0;

/// Gives each pixel the commonest label among its side neighbours, unless that centre's colour
/// is further from the pixel's than its own centre's by more than `tolerance`.
pub fn remove(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    clusters: &Lattice,
    step: Step,
    tolerance: f32,
) -> Result<Lattice> {
    let (vectors, planes_vote) = (exec.vectors(), step.pixels[2] >= LEAST_PLANES_TO_VOTE);
    Lattice::from_rows(exec, features.grid, |y, labels| {
        let filter = Filter { pixels: features.flat_row(y), centres, tolerance };
        vectors.run(
            #[inline(always)]
            || {
                vote(clusters, y, planes_vote, labels);
                match features.lanes {
                    1 => filter.undo_misfits(1, clusters.row(y), labels),
                    4 => filter.undo_misfits(4, clusters.row(y), labels),
                    lanes => filter.undo_misfits(lanes, clusters.row(y), labels),
                }
            },
        );
    })
}

#[inline(always)]
fn vote(clusters: &Lattice, y: usize, planes_vote: bool, labels: &mut [u32]) {
    let width = labels.len();
    let beside = |dz, dy| &clusters.framed_beside(y, dz, dy)[1..][..width];
    let along = |dx: usize| &clusters.framed_row(y + 1)[dx..][..width];
    let (left, own, right, up, down) = (along(0), along(1), along(2), beside(0, -1), beside(0, 1));
    if planes_vote {
        let (behind, ahead) = (beside(-1, 0), beside(1, 0));
        for x in 0..width {
            labels[x] = commonest(own[x], [left[x], right[x], up[x], down[x], behind[x], ahead[x]]);
        }
    } else {
        for x in 0..width {
            labels[x] = commonest(own[x], [left[x], right[x], up[x], down[x]]);
        }
    }
}

struct Filter<'a> {
    pixels: &'a [i16],
    centres: &'a Centres,
    tolerance: f32,
}

impl Filter<'_> {
    /// Puts back the `own` label wherever the new one does not fit the pixel's colour.
    #[inline(always)]
    fn undo_misfits(&self, lanes: usize, own: &[u32], labels: &mut [u32]) {
        for (index, (labels, own)) in labels.chunks_mut(BATCH).zip(own.chunks(BATCH)).enumerate() {
            let mut changed = differences(labels, own);
            while changed != 0 {
                let x = changed.trailing_zeros() as usize;
                let fits = self.fits(lanes, BATCH * index + x, own[x], labels[x]);
                labels[x] = select_unpredictable(fits, labels[x], own[x]);
                changed &= changed - 1;
            }
        }
    }

    #[inline(always)]
    fn fits(&self, lanes: usize, x: usize, own: u32, new: u32) -> bool {
        let (pixel, quads) = (&self.pixels[x * lanes..][..lanes], lanes.div_ceil(4));
        let colour =
            |centre: u32| self.centres.colours[centre as usize * quads..][..quads].as_flattened();
        (own.max(new) as usize) < self.centres.places.len()
            && distance(pixel, colour(new)) <= distance(pixel, colour(own)) + self.tolerance
    }
}

/// `own` wins a tie, and a pixel without data stays so.
#[inline(always)]
fn commonest<const N: usize>(own: u32, neighbours: [u32; N]) -> u32 {
    let votes = |label: u32| neighbours.iter().map(|&other| u32::from(other == label)).sum::<u32>();
    let (mut best, mut most) = (own, if own == NONE { N as u32 } else { votes(own) });
    for &label in &neighbours[..N - 1] {
        if (label != NONE) & (votes(label) > most) {
            (best, most) = (label, votes(label));
        }
    }
    best
}

#[inline(always)]
fn distance(a: &[i16], b: &[i16]) -> f32 {
    (squared_distance(a, b) as f32).sqrt()
}
