//! One step of a filter that averages noise away, but not across an edge.

use crate::exec::{Vectors, vectorised};

/// Weights are in fixed point with so many bits.
pub const WEIGHT_BITS: u32 = 12;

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

    #[inline(always)]
    fn pull(self, out: &mut [i16], own: &[i16], neighbours: &[i16], lanes: usize) {
        let ramp = ((2 * self.weight) << WEIGHT_BITS) / self.edge.max(1);
        let pixels = out.chunks_exact_mut(lanes).zip(own.chunks_exact(lanes));
        for ((out, own), neighbour) in pixels.zip(neighbours.chunks_exact(lanes)) {
            let step = |lane: usize| i32::from(neighbour[lane]) - i32::from(own[lane]);
            let steepest = (0..lanes).fold(0, |steepest, lane| step(lane).abs().max(steepest));
            let weight = self.weight.min(((self.edge - steepest).max(0) * ramp) >> WEIGHT_BITS);
            for (lane, out) in out.iter_mut().enumerate() {
                let change = (step(lane) * weight + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
                *out = out.wrapping_add(change as i16);
            }
        }
    }
}

vectorised!(
    fn pull_row<S: Simd>(
        _: S,
        pull: Pull,
        out: &mut [i16],
        own: &[i16],
        neighbours: &[i16],
        lanes: usize,
    ) {
        match lanes {
            1 => pull.pull(out, own, neighbours, 1),
            4 => pull.pull(out, own, neighbours, 4),
            _ => pull.pull(out, own, neighbours, lanes),
        }
    }
);
