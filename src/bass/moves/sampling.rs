//! Gibbs sampling: parameters from their posteriors, then labels from their conditionals.
//!
//! Every random number is a function of the seed, the sweep, and the superpixel or pixel that it
//! is for, so the draws do not depend on which thread asks.

use std::ops::Range;

use rand::{Rng, RngCore};
use rand_distr::Gamma;

use super::costs::{Costs, Places};
use super::sweep::Sweep;
use super::{Engine, Lineage, Partition};
use crate::Result;
use crate::bass::batch::BATCH;
use crate::bass::math::ln;
use crate::bass::model::Potts;
use crate::bass::{Fit, Model, Nig};
use crate::exec::Executor;
use crate::hashing::{GOLDEN, split_mix};
use crate::image::Features;
use crate::labels::Lattice;
use crate::stats::{Statistics, Tally};

/// A SplitMix64 generator that can branch into independent streams.
#[derive(Clone, Copy, Debug)]
pub struct Noise(u64);

impl Noise {
    /// An independent stream for each `key`.
    #[inline(always)]
    fn branch(self, key: u64) -> Self {
        Self(Self(self.0 ^ Self(key).next_u64()).next_u64())
    }

    /// A standard Gumbel variate, always the same for one pixel and label.
    #[inline(always)]
    pub fn gumbel(self, x: usize, y: usize, label: u32) -> f32 {
        let bits = self.branch((y as u64) << 32 | x as u64).branch(label.into()).0;
        let uniform = ((bits >> 41) as f32 + 0.5) / (1 << 23) as f32;
        -ln(-ln(uniform))
    }
}

impl RngCore for Noise {
    #[inline(always)]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        split_mix(self.0)
    }

    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}

impl Model {
    /// An unnormalised weight. Dividing by the sum over all regions would give a Dirichlet draw,
    /// but no label's conditional depends on that sum.
    fn draw_weight(&self, n: f64, rng: &mut impl Rng) -> f64 {
        rng.sample(Gamma::new(self.concentration(n), 1.0).expect("a positive concentration"))
    }
}

impl Costs {
    fn draw(exec: &Executor, model: &Model, statistics: &Statistics, noise: Noise) -> Result<Self> {
        let grains = model.channels.iter().zip(&model.grains);
        let grains: Vec<_> =
            grains.map(|(prior, grain)| (grain * prior.expected_variance()) as f32).collect();
        let places = |regions: Range<usize>| {
            let (mut plane, mut depth) = ([[1.0; BATCH]; 6], [[1.0; BATCH]; 4]);
            for (i, region) in regions.enumerate() {
                let mut rng = noise.branch(region as u64);
                let data = statistics.moments(region);
                let weight = model.draw_weight(data.n, &mut rng);
                let ([x, y, z], [xx, xy, yy, xz, yz, zz]) =
                    model.place.update(&data).draw(&mut rng);
                let values = [libm::log(weight), x, y, xx, xy, yy, z, xz, yz, zz];
                for (column, value) in plane.iter_mut().chain(&mut depth).zip(values) {
                    column[i] = value as f32;
                }
            }
            Places { plane, depth: statistics.depths.is_some().then_some(depth) }
        };
        let colours = |regions: Range<usize>, quad: usize| {
            let mut colours = [[0.0; BATCH]; 8];
            colours[4..].fill([1.0; BATCH]);
            for (i, region) in regions.enumerate() {
                let mut rng = noise.branch(region as u64).branch(quad as u64);
                for (lane, channel) in model.quad_posteriors(statistics, region, quad).enumerate() {
                    let scatter =
                        statistics.places[region].n as f64 * f64::from(grains[4 * quad + lane]);
                    let (mean, variance) =
                        Nig { b: channel.b + scatter / 2.0, ..channel }.draw(&mut rng);
                    (colours[lane][i], colours[4 + lane][i]) = (mean as f32, variance as f32);
                }
            }
            colours
        };
        Self::from_parameters(exec, statistics, &grains, places, colours)
    }
}

/// A Markov chain over label maps with a fixed count, started at a fit.
pub struct Sampler {
    lattice: Lattice,
    statistics: Statistics,
    model: Model,
    seed: Noise,
    sweeps: u64,
}

impl Sampler {
    pub fn new(fit: Fit, seed: u64) -> Self {
        let Fit { lattice, statistics, model, .. } = fit;
        Self { lattice, statistics, model, seed: Noise(0).branch(seed), sweeps: 0 }
    }

    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// Runs this many Gibbs sweeps. After an error the chain must not be used again.
    pub fn advance(&mut self, exec: &Executor, features: &Features, sweeps: usize) -> Result<()> {
        let Self { lattice, statistics, model, seed, sweeps: done } = self;
        let (mut tallies, potts) = (Tally::for_workers(exec), &Potts::new(exec, model, features)?);
        let last = match model.limits.are_set() {
            true => Some((lattice.copy(exec)?, undersized(model, statistics))),
            false => None,
        };
        for _ in 0..sweeps {
            let noise = seed.branch(*done);
            *done += 1;
            let costs = &Costs::draw(exec, model, statistics, noise.branch(0))?;
            let sweep = Sweep { features, costs, potts, noise: Some(noise.branch(1)) };
            sweep.run(exec, lattice, &mut tallies)?;
            statistics.absorb(exec, &tallies)?;
        }
        last.map_or(Ok(()), |last| self.restore_limits(exec, features, last))
    }

    /// Gibbs sweeps ignore the limits on area, so this balances the draw. If a region is still too
    /// large, or more are too small than the `too_small` of the `last` state, the chain goes back
    /// to that state.
    fn restore_limits(
        &mut self,
        exec: &Executor,
        features: &Features,
        (last, too_small): (Lattice, usize),
    ) -> Result<()> {
        let start = |lattice| {
            let lineage = Lineage::founded(self.statistics.regions())?;
            Engine::new(exec, features, self.model.clone(), Partition { lattice, lineage })
        };
        let mut drawn = start(self.lattice.copy(exec)?)?;
        drawn.balance()?;
        let holds =
            drawn.breaches()[0] == 0 && undersized(&self.model, drawn.statistics()) <= too_small;
        (Partition { lattice: self.lattice, .. }, self.statistics) =
            if holds { drawn } else { start(last)? }.into_parts();
        Ok(())
    }
}

fn undersized(model: &Model, statistics: &Statistics) -> usize {
    statistics.places.iter().filter(|place| (place.n as usize) < model.limits.least).count()
}

#[cfg(test)]
mod tests;
