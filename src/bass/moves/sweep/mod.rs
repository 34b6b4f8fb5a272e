//! Label updates: each pixel takes the cheapest of the labels that topology allows it.
//!
//! With Gumbel noise on the costs, the cheapest label is a draw from the pixel's conditional, so
//! the same sweep serves for Gibbs sampling. Images and volumes each have their own kernel, which
//! finds the moves of a row and computes their costs.

mod plane;
mod volume;

use fearless_simd::{f32x4, i16x8, prelude::*, u64x2};

use super::costs::Costs;
use super::sampling::Noise;
use crate::Result;
use crate::bass::model::Potts;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::Lattice;
use crate::stats::Tally;

pub struct Sweep<'a> {
    pub features: &'a Features,
    pub costs: &'a Costs,
    pub potts: &'a Potts,
    pub noise: Option<Noise>,
}

/// What moving one pixel to another label would gain.
pub struct Offer {
    /// The cost saved, in nats, apart from the Potts reward for `agreement`.
    pub saving: f32,
    /// The gain in agreement with its neighbours. One side neighbour in an image counts as 1.
    pub agreement: f32,
}

impl Sweep<'_> {
    /// Visits every pixel once. Returns how many moved, and leaves the change in `tallies`.
    pub fn run(
        &self,
        exec: &Executor,
        lattice: &mut Lattice,
        tallies: &mut [Tally],
    ) -> Result<usize> {
        tallies.iter_mut().try_for_each(|tally| tally.reset(self.costs.count(), self.features))?;
        match self.features.grid.is_volume {
            true => volume::Kernel::new(self).run(exec, lattice, tallies),
            false => plane::Kernel(self).run(exec, lattice, tallies),
        }
    }

    /// The move of one labelled pixel to another label, if topology allows it.
    pub fn offer(&self, lattice: &Lattice, x: usize, y: usize, to: u32) -> Option<Offer> {
        match self.features.grid.is_volume {
            true => volume::Kernel::new(self).offer(lattice, x, y, to),
            false => plane::Kernel(self).offer(lattice, x, y, to),
        }
    }
}

/// Whether a move to `to` that gains `gain` beats the pixel's best move so far, which led to
/// `label` and gained `best`. If `label` is still `from`, the pixel has not moved yet. Ties go to
/// the lower label.
#[inline(always)]
fn is_better((gain, to): (f32, u32), from: u32, (best, label): (f32, u32)) -> bool {
    label == from || (gain, label) > (best, to)
}

#[inline(always)]
fn widen<S: Simd>(simd: S, quad: &Quad) -> f32x4<S> {
    let (channels, _) = u64x2::splat(simd, bytemuck::cast(*quad)).bitcast::<i16x8<S>>().widen();
    f32x4::float_from(channels)
}
