//! Label updates: each pixel takes the cheapest of the labels that topology allows it.
//!
//! With Gumbel noise on the costs, the cheapest label is a draw from the pixel's conditional, so
//! the same sweep serves for Gibbs sampling. Each space has its own kernel for finding and pricing
//! the moves of a row.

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

/// What one pixel's move would bring.
pub struct Offer {
    /// In nats, without the plain Potts reward.
    pub saving: f32,
    /// The gain in agreement with its neighbours, in side neighbours of an image.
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

/// Whether a pixel, which had label `from` and now has `label` by a move that gained `best`, should
/// rather make this move. Of two equally good ones, that to the lower label is made.
#[inline(always)]
fn is_better((gain, to): (f32, u32), from: u32, (best, label): (f32, u32)) -> bool {
    label == from || (gain, label) > (best, to)
}

#[inline(always)]
fn widen<S: Simd>(simd: S, quad: &Quad) -> f32x4<S> {
    let (channels, _) = u64x2::splat(simd, bytemuck::cast(*quad)).bitcast::<i16x8<S>>().widen();
    f32x4::float_from(channels)
}
