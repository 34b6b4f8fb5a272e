//! Label updates: each pixel takes the cheapest of the labels that topology allows it.
//!
//! With Gumbel noise on the costs, the cheapest label is a draw from the pixel's conditional, so
//! the same sweep serves for Gibbs sampling.

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};

use super::components::Components;
use super::sampling::Noise;
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::Lattice;
use crate::stats::Tally;
use crate::topology::{self, AXIAL_AGREEMENT, Moves, SPAN};

pub struct Assignment<'a> {
    pub features: &'a Features,
    pub components: &'a Components,
    pub potts: f64,
    pub noise: Option<Noise>,
}

struct Worker<'a> {
    tally: &'a mut Tally,
    moves: Moves,
    /// The cost that each move saves, in four parts.
    savings: [[f32; 4]; Moves::CAPACITY],
    gains: [f32; Moves::CAPACITY],
    winners: [u16; Moves::CAPACITY],
    /// The gain of the best move made so far in each column of the span.
    best: [f32; SPAN],
}

impl Assignment<'_> {
    /// Visits every pixel once. Returns how many moved, and leaves the change in `tallies`.
    pub fn sweep(
        &self,
        exec: &Executor,
        lattice: &mut Lattice,
        tallies: &mut [Tally],
    ) -> Result<usize> {
        let mut workers = Vec::with_capacity(tallies.len());
        for tally in tallies {
            tally.reset(self.components.heads.len(), self.features.quads())?;
            workers.push(Worker {
                tally,
                moves: Moves::new(),
                savings: [[0.0; 4]; Moves::CAPACITY],
                gains: [0.0; Moves::CAPACITY],
                winners: [0; Moves::CAPACITY],
                best: [0.0; SPAN],
            });
        }
        let (level, width, quads) =
            (exec.vectors().level(), self.features.width, self.features.quads());
        topology::sweep(exec, lattice, &mut workers, |worker, y, above, row, below| {
            let mut moved = 0;
            for start in (0..width).step_by(SPAN).chain((1..width).step_by(SPAN)) {
                let columns = start..width.min(start + SPAN);
                moved += match level {
                    Some(level) => dispatch!(level, simd => {
                        worker.moves.find_vector(simd, [above, row, below], columns);
                        // The usual case gets code of its own, without the loops over channels.
                        if quads == 1 {
                            self.price_vector(simd, worker, y, row, 1);
                            self.apply(worker, y, row, 1)
                        } else {
                            self.price_vector(simd, worker, y, row, quads);
                            self.apply(worker, y, row, quads)
                        }
                    }),
                    None => {
                        worker.moves.find_scalar([above, row, below], columns);
                        self.price_scalar(worker, y, row, quads);
                        self.apply(worker, y, row, quads)
                    }
                }?;
            }
            Ok(moved)
        })
    }

    fn price_scalar(&self, worker: &mut Worker, y: usize, row: &[u32], quads: usize) {
        for (found, saving) in worker.moves.iter().zip(&mut worker.savings) {
            let pixel = &self.features.row(y)[found.x * quads..][..quads];
            let before = self.components.cost(row[found.x + 1], found.x, y, pixel);
            let after = self.components.cost(found.to, found.x, y, pixel);
            *saving = std::array::from_fn(|part| before[part] - after[part]);
        }
    }

    #[inline(always)]
    fn price_vector<S: Simd>(
        &self,
        simd: S,
        worker: &mut Worker,
        y: usize,
        row: &[u32],
        quads: usize,
    ) {
        let (pixels, heads) = (self.features.row(y), &self.components.heads[..]);
        let across = f32x4::load_array(simd, [1.0, 0.0, 1.0, 0.0]);
        let down = f32x4::load_array(simd, [0.0, y as f32, y as f32, 0.0]);
        for (found, saving) in worker.moves.iter().zip(&mut worker.savings) {
            let pixel = &pixels[found.x * quads..][..quads];
            let values = (across * found.x as i32 as f32 + down).combine(widen(simd, pixel[0]));
            let mut costs = [f32x4::splat(simd, 0.0); 2];
            for (cost, label) in costs.iter_mut().zip([row[found.x + 1], found.to]) {
                let head = &heads[label as usize];
                let offset = values - f32x8::load_array(simd, head.mean);
                let (place, colour) =
                    (offset * offset * f32x8::load_array(simd, head.weight)).split();
                *cost = place + colour;
                if quads > 1 {
                    for (&quad, terms) in pixel[1..].iter().zip(self.components.tail(label)) {
                        let offset = widen(simd, quad) - f32x4::load_array(simd, terms.mean);
                        *cost += offset * offset * f32x4::load_array(simd, terms.weight);
                    }
                }
            }
            *saving = (costs[0] - costs[1]).to_array();
        }
    }

    /// Makes each pixel's best move, if it gains anything.
    #[inline(always)]
    fn apply(&self, worker: &mut Worker, y: usize, row: &mut [u32], quads: usize) -> Result<usize> {
        let Worker { tally, moves, savings, gains, winners, best } = worker;
        let potts = self.potts as f32 / AXIAL_AGREEMENT as f32;
        for first in (0..moves.len()).step_by(16) {
            // Whole blocks, since a loop of fixed length becomes a few vector instructions.
            let (savings, gains) = (&savings[first..first + 16], &mut gains[first..first + 16]);
            let agreements = moves.agreements::<16>(first);
            for i in 0..16 {
                let [a, b, c, d] = savings[i];
                gains[i] = (a + b) + (c + d) + potts * agreements[i] as f32;
            }
        }
        if let Some(noise) = &self.noise {
            for (found, gain) in moves.iter().zip(gains.iter_mut()) {
                *gain +=
                    noise.gumbel(found.x, y, found.to) - noise.gumbel(found.x, y, row[found.x + 1]);
            }
        }
        let mut count = 0;
        for (index, &gain) in gains[..moves.len()].iter().enumerate() {
            winners[count] = index as u16;
            count += usize::from(gain > 0.0);
        }

        let (pixels, mut moved) = (self.features.row(y), 0);
        for index in winners[..count].iter().map(|&index| usize::from(index)) {
            let found = moves.get(index);
            let best = &mut best[found.x % SPAN];
            if gains[index] > *best {
                moved += usize::from(*best == 0.0);
                *best = gains[index];
                let from = std::mem::replace(&mut row[found.x + 1], found.to);
                tally.move_pixel(
                    found.x,
                    y,
                    &pixels[found.x * quads..][..quads],
                    from,
                    found.to,
                )?;
            }
        }
        for &index in &winners[..count] {
            best[moves.get(index.into()).x % SPAN] = 0.0;
        }
        Ok(moved)
    }
}

#[inline(always)]
fn widen<S: Simd>(simd: S, [a, b, c, d]: Quad) -> f32x4<S> {
    let quad = fearless_simd::i16x8::load_array(simd, [a, b, c, d, 0, 0, 0, 0]);
    f32x4::float_from(quad.widen().0)
}
