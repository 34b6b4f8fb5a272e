//! The vote of a pixel's neighbours, which removes specks from SLIC's clusters.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use super::indices::SPAN;
use super::sides;
use crate::exec::{Vectors, vectorised};
use crate::image::Quad;
use crate::labels::{Lattice, NONE};

vectorised!(
    /// Gives each pixel of row `y` the commonest label among its side neighbours.
    pub fn vote<S: Simd>(
        _: S,
        clusters: &Lattice,
        y: usize,
        planes_vote: bool,
        labels: &mut [u32],
    ) {
        let width = labels.len();
        let beside = |dz, dy| &clusters.framed_beside(y, dz, dy)[1..][..width];
        let along = |dx: usize| &clusters.framed_row(y + 1)[dx..][..width];
        let (left, own, right, up, down) =
            (along(0), along(1), along(2), beside(0, -1), beside(0, 1));
        if planes_vote {
            let (behind, ahead) = (beside(-1, 0), beside(1, 0));
            for x in 0..width {
                labels[x] =
                    commonest(own[x], [left[x], right[x], up[x], down[x], behind[x], ahead[x]]);
            }
        } else {
            for x in 0..width {
                labels[x] = commonest(own[x], [left[x], right[x], up[x], down[x]]);
            }
        }
    }
);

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

/// Decides whether a pixel of a row may change its label.
pub struct Judge<'a> {
    pub pixels: &'a [i16],
    /// Those of the centres.
    pub colours: &'a [Quad],
    /// How much further from the pixel's colour the new centre's may be.
    pub tolerance: f32,
}

impl Judge<'_> {
    #[inline(always)]
    fn fits(&self, lanes: usize, x: usize, own: u32, new: u32) -> bool {
        let (pixel, quads) = (&self.pixels[x * lanes..][..lanes], lanes.div_ceil(4));
        let colour = |centre: u32| self.colours[centre as usize * quads..][..quads].as_flattened();
        own.max(new) as usize * quads < self.colours.len()
            && distance(pixel, colour(new)) <= distance(pixel, colour(own)) + self.tolerance
    }
}

/// Puts back the `own` label wherever the new one does not fit the pixel's colour.
pub fn undo_misfits(
    vectors: Vectors,
    judge: &Judge,
    lanes: usize,
    own: &[u32],
    labels: &mut [u32],
) {
    let mut changed = sides::Found::zeroed();
    for (span, (labels, own)) in labels.chunks_mut(SPAN).zip(own.chunks(SPAN)).enumerate() {
        sides::find(vectors, labels, own, None, &mut changed);
        for x in changed.places().iter().map(|&place| usize::from(place)) {
            let fits = match lanes {
                1 => judge.fits(1, SPAN * span + x, own[x], labels[x]),
                4 => judge.fits(4, SPAN * span + x, own[x], labels[x]),
                _ => judge.fits(lanes, SPAN * span + x, own[x], labels[x]),
            };
            labels[x] = select_unpredictable(fits, labels[x], own[x]);
        }
    }
}

#[inline]
fn distance(a: &[i16], b: &[i16]) -> f32 {
    (squared_distance(a, b) as f32).sqrt()
}

/// d_lab squared, exactly, over the lanes of `a`.
#[inline]
pub fn squared_distance(a: &[i16], b: &[i16]) -> i64 {
    let mut squares = 0;
    for lane in 0..a.len() {
        let gap = i64::from(a[lane]) - i64::from(b[lane]);
        squares += gap * gap;
    }
    squares
}
