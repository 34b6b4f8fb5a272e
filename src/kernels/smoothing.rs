//! One step of a filter that averages noise away, but not across an edge.

use bytemuck::cast;
use fearless_simd::{i16x32, i32x16, prelude::*, u64x8};

use crate::exec::{Vectors, vectorised};

/// Weights are in fixed point with so many bits.
pub const WEIGHT_BITS: u32 = 12;
const HALF: i32 = 1 << (WEIGHT_BITS - 1);

#[derive(Clone, Copy)]
pub struct Pull {
    /// The weight of a neighbour that is alike.
    pub weight: i32,
    /// The weight falls to zero as the largest difference of any channel rises from half of this to
    /// all of it.
    pub edge: i32,
}

impl Pull {
    /// Moves each pixel of `out` by a share of the difference from its `own` value to that of its
    /// neighbour. Each has `lanes` numbers.
    pub fn apply(
        self,
        vectors: Vectors,
        out: &mut [i16],
        own: &[i16],
        neighbours: &[i16],
        lanes: usize,
    ) {
        pull_row(vectors, self, out, own, neighbours, lanes);
    }

    /// How fast the weight falls.
    fn ramp(self) -> i32 {
        ((2 * self.weight) << WEIGHT_BITS) / self.edge.max(1)
    }

    #[inline(always)]
    fn pull(self, out: &mut [i16], own: &[i16], neighbours: &[i16], lanes: usize) {
        let ramp = self.ramp();
        let pixels = out.chunks_exact_mut(lanes).zip(own.chunks_exact(lanes));
        for ((out, own), neighbour) in pixels.zip(neighbours.chunks_exact(lanes)) {
            let step = |lane: usize| i32::from(neighbour[lane]) - i32::from(own[lane]);
            let steepest = (0..lanes).fold(0, |steepest, lane| step(lane).abs().max(steepest));
            let weight = self.weight.min(((self.edge - steepest).max(0) * ramp) >> WEIGHT_BITS);
            for (lane, out) in out.iter_mut().enumerate() {
                let change = (step(lane) * weight + HALF) >> WEIGHT_BITS;
                *out = out.wrapping_add(change as i16);
            }
        }
    }

    /// As `pull` with four lanes, eight pixels at a time. Returns how many numbers are done.
    #[inline(always)]
    fn pull_quads<S: Simd>(self, simd: S, out: &mut [i16], own: &[i16], next: &[i16]) -> usize {
        let (ramp, mut done) = (self.ramp(), 0);
        let [zero, fullest, edge] = [0, self.weight, self.edge].map(|it| i32x16::splat(simd, it));
        let groups = out.as_chunks_mut::<32>().0.iter_mut().zip(own.as_chunks::<32>().0);
        for ((out, own), next) in groups.zip(next.as_chunks::<32>().0) {
            // A word holds two channels, and two words a pixel.
            let own = i32x16::load_array(simd, cast(*own));
            let next = i32x16::load_array(simd, cast(*next));
            let (low, high) = ((next << 16 >> 16) - (own << 16 >> 16), (next >> 16) - (own >> 16));
            let steeper = low.abs().max(high.abs());
            let pixels: u64x8<S> = steeper.bitcast();
            let steepest = steeper.max((pixels << 32 | pixels >> 32).bitcast::<i32x16<S>>());
            let weight = fullest.min(((edge - steepest).max(zero) * ramp) >> WEIGHT_BITS);
            let (low, high) = (low * weight + HALF, high * weight + HALF);
            let changes = (low >> WEIGHT_BITS) & 0xFFFF | high >> WEIGHT_BITS << 16;
            *out = (i16x32::load_array(simd, *out) + changes.bitcast::<i16x32<S>>()).to_array();
            done += out.len();
        }
        done
    }
}

vectorised!(
    fn pull_row<S: Simd>(
        simd: S,
        pull: Pull,
        out: &mut [i16],
        own: &[i16],
        neighbours: &[i16],
        lanes: usize,
    ) {
        match lanes {
            1 => pull.pull(out, own, neighbours, 1),
            4 => {
                let done = pull.pull_quads(simd, out, own, neighbours);
                pull.pull(&mut out[done..], &own[done..], &neighbours[done..], 4)
            }
            _ => pull.pull(out, own, neighbours, lanes),
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Dice;

    #[test]
    fn the_twins_agree() {
        let mut dice = Dice::new(5);
        for len in (0..200).step_by(4) {
            let pull = Pull { weight: dice.below(1400) as i32, edge: dice.below(6400) as i32 };
            // Some steps are edges, and some overflow 16 bits.
            let mut row = |len: usize| {
                Vec::from_iter((0..len).map(|_| match dice.below(20) {
                    0 => [i16::MIN, i16::MAX][dice.below(2)],
                    _ => dice.below(pull.edge as usize + 1) as i16 - 3000,
                }))
            };
            let (before, own, neighbours) = (row(len + 8), row(len + 8), row(len));
            let mut plain = before.clone();
            pull.pull(&mut plain, &own, &neighbours, 4);
            assert!(len < 40 || plain != before);
            for (_, vectors) in Vectors::available() {
                let mut found = before.clone();
                pull.apply(vectors, &mut found, &own, &neighbours, 4);
                assert_eq!(found, plain);
            }
        }
    }
}
