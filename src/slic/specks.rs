//! A cheap first step towards connected clusters, which spares the merging most of its pieces.

use std::hint::select_unpredictable;

use super::centres::{Centres, squared_distance};
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::{BATCH, Lattice, NONE, differences};

/// Gives each pixel the commonest label among its four neighbours, unless that centre's colour
/// is further from the pixel's than its own centre's by more than `tolerance`.
pub fn remove(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    clusters: &Lattice,
    tolerance: f32,
) -> Result<Lattice> {
    let vectors = exec.vectors();
    Lattice::from_rows(exec, features.grid, |y, labels| {
        let filter = Filter { pixels: features.row(y), centres, clusters, tolerance };
        vectors.run(
            #[inline(always)]
            || match features.quads() {
                1 => filter.row(1, y, labels),
                quads => filter.row(quads, y, labels),
            },
        );
    })
}

struct Filter<'a> {
    pixels: &'a [Quad],
    centres: &'a Centres,
    clusters: &'a Lattice,
    tolerance: f32,
}

impl Filter<'_> {
    #[inline(always)]
    fn row(&self, quads: usize, y: usize, labels: &mut [u32]) {
        let part = |dy, dx: usize| &self.clusters.framed_row(y + dy)[dx..][..labels.len()];
        let (up, down) = (part(0, 1), part(2, 1));
        let (left, own, right) = (part(1, 0), part(1, 1), part(1, 2));
        for x in 0..labels.len() {
            labels[x] = commonest(own[x], [left[x], right[x], up[x], down[x]]);
        }
        for (index, (labels, own)) in labels.chunks_mut(BATCH).zip(own.chunks(BATCH)).enumerate() {
            let mut changed = differences(labels, own);
            while changed != 0 {
                let x = changed.trailing_zeros() as usize;
                let fits = self.fits(quads, BATCH * index + x, own[x], labels[x]);
                labels[x] = select_unpredictable(fits, labels[x], own[x]);
                changed &= changed - 1;
            }
        }
    }

    #[inline(always)]
    fn fits(&self, quads: usize, x: usize, own: u32, new: u32) -> bool {
        let pixel = &self.pixels[x * quads..][..quads];
        let colour = |centre: u32| &self.centres.colours[centre as usize * quads..][..quads];
        (own.max(new) as usize) < self.centres.places.len()
            && distance(pixel, colour(new)) <= distance(pixel, colour(own)) + self.tolerance
    }
}

/// `own` wins a tie, and a pixel without data stays so.
#[inline(always)]
fn commonest(own: u32, [a, b, c, d]: [u32; 4]) -> u32 {
    let votes = |label: u32| {
        u32::from(label == a)
            + u32::from(label == b)
            + u32::from(label == c)
            + u32::from(label == d)
    };
    let (mut best, mut most) = (own, if own == NONE { 4 } else { votes(own) });
    for label in [a, b, c] {
        if (label != NONE) & (votes(label) > most) {
            (best, most) = (label, votes(label));
        }
    }
    best
}

#[inline(always)]
fn distance(a: &[Quad], b: &[Quad]) -> f32 {
    (squared_distance(a, b) as f32).sqrt()
}
