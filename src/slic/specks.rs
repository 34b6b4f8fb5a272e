//! A cheap first step towards connected clusters, which spares the merging most of its pieces.

use super::centres::Centres;
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::{Lattice, NONE};

/// Gives each pixel the commonest label among its four neighbours, unless that centre's colour
/// is further from the pixel's than its own centre's by more than `tolerance`.
pub fn remove(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    clusters: &Lattice,
    tolerance: f32,
) -> Result<Lattice> {
    let (quads, vectors) = (features.quads(), exec.vectors());
    Lattice::from_rows(exec, features.height, features.width, |y, labels| {
        let fits = |x: usize, own: u32, new: u32| {
            let pixel = &features.row(y)[x * quads..][..quads];
            let to = |centre: u32| distance(pixel, &centres.colours[centre as usize * quads..]);
            (own.max(new) as usize) < centres.places.len() && to(new) <= to(own) + tolerance
        };
        vectors.run(
            #[inline(always)]
            || {
                for (first, labels) in (0..).step_by(64).zip(labels.chunks_mut(64)) {
                    let len = labels.len();
                    let part = |dy, dx: usize| &clusters.framed_row(y + dy)[first + dx..][..len];
                    let (up, down) = (part(0, 1), part(2, 1));
                    let (left, own, right) = (part(1, 0), part(1, 1), part(1, 2));
                    let mut changed = 0u64;
                    for x in 0..len {
                        labels[x] = commonest(own[x], [left[x], right[x], up[x], down[x]]);
                    }
                    for x in 0..len {
                        changed |= u64::from(labels[x] != own[x]) << x;
                    }
                    while changed != 0 {
                        let x = changed.trailing_zeros() as usize;
                        let (own, new) = (own[x], labels[x]);
                        labels[x] = if fits(first + x, own, new) { new } else { own };
                        changed &= changed - 1;
                    }
                }
            },
        );
    })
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
    let mut squares = 0;
    for (a, b) in a.iter().zip(b) {
        for lane in 0..4 {
            squares += (i64::from(a[lane]) - i64::from(b[lane])).pow(2);
        }
    }
    (squares as f32).sqrt()
}
