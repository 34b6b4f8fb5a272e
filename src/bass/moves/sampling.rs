//! Gibbs sampling: parameters from their posteriors, then labels from their conditionals.
//!
//! Every random number is a function of the seed, the sweep, and the superpixel or pixel that it
//! is for, so the draws do not depend on which thread asks.

use std::borrow::Cow;
use std::ops::Range;

use rand::Rng;
use rand_distr::Gamma;

use super::Engine;
use super::costs::{Components, Costs, Parameters};
use super::noise::Noise;
use super::sweep::{Sweep, Trial, zones_of_regions};
use crate::Result;
use crate::bass::layers::{Layer, Lineage, Partition};
use crate::bass::model::Potts;
use crate::bass::{Fit, Model, Nig};
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT};
use crate::kernels::sheet::Sheet;
use crate::labels::{Lattice, Run};
use crate::stats::{Move, Statistics};

impl Model {
    /// An unnormalised weight. Dividing by the sum over all regions would give a Dirichlet draw,
    /// but no label's conditional depends on that sum.
    fn draw_weight(&self, n: f64, rng: &mut impl Rng) -> f64 {
        rng.sample(Gamma::new(self.concentration(n), 1.0).expect("a positive concentration"))
    }
}

/// One draw of every region's parameters from their posteriors.
struct Draw<'a> {
    model: &'a Model,
    statistics: &'a Statistics,
    /// The variance that each channel of every pixel has in addition, in fixed point.
    grains: &'a [f32],
    noise: Noise,
}

impl Parameters for Draw<'_> {
    fn fill(&self, _: Vectors, regions: Range<usize>, record: usize, out: &mut Components) {
        let (Self { model, statistics, .. }, Components { means, variances }) = (self, out);
        means.columns[4..].fill([0.0; _]);
        for (i, region) in regions.enumerate() {
            let (mut rng, data) = (self.noise.branch(region as u64), statistics.moments(region));
            let mut channels_rng = rng.branch(record as u64);
            if record + 1 < model.place.axes {
                let log_weight = libm::log(model.draw_weight(data.n, &mut rng));
                let ([x, y, z], [xx, xy, yy, xz, yz, zz]) =
                    model.place.update(&data).draw(&mut rng);
                let place = [
                    [(x, xx), (y, yy), (0.0, xy), (log_weight, 0.0)],
                    [(z, zz), (0.0, xz), (0.0, yz), (0.0, 0.0)],
                ];
                for (lane, (mean, variance)) in place[record].into_iter().enumerate() {
                    (means.columns[lane][i], variances.columns[lane][i]) =
                        (mean as f32, variance as f32);
                }
            }
            if record < statistics.quads {
                for (lane, channel) in model.quad_posteriors(statistics, region, record).enumerate()
                {
                    let scatter =
                        data.n * f64::from(self.grains[4 * record + lane] / (UNIT * UNIT));
                    let (mean, variance) =
                        Nig { b: channel.b + scatter / 2.0, ..channel }.draw(&mut channels_rng);
                    means.columns[4 + lane][i] = mean as f32 * UNIT;
                    variances.columns[4 + lane][i] = variance as f32 * (UNIT * UNIT);
                }
            }
        }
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
    pub fn new(exec: &Executor, features: &Features, fit: Fit, seed: u64) -> Result<Self> {
        let (count, lattice, model) = (fit.count(), fit.labels.into_lattice(exec)?, fit.model);
        let statistics = Statistics::count(exec, features, &lattice, count)?;
        Ok(Self { lattice, statistics, model, seed: Noise(0).branch(seed), sweeps: 0 })
    }

    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    /// Runs this many Gibbs sweeps. After an error the chain must not be used again.
    pub fn advance(&mut self, exec: &Executor, features: &Features, sweeps: usize) -> Result<()> {
        let Self { lattice, statistics, model, seed, sweeps: done } = self;
        let potts = &Potts::new(exec, model, features)?;
        let grains = model.precisions().into_iter().zip(&model.grains);
        let grains = &Vec::from_iter(grains.map(|(precision, &grain)| grain as f32 / precision));
        let last = match model.limits.are_set() {
            true => Some((
                lattice.copy(exec)?,
                undersized(model, statistics.places.iter().map(|it| it.n as u32)),
            )),
            false => None,
        };
        let mut sheet = Sheet::of(exec, lattice, statistics.regions())?;
        let zones = zones_of_regions(exec, features, lattice, statistics.regions())?;
        for _ in 0..sweeps {
            let noise = seed.branch(*done);
            *done += 1;
            let draw = Draw { model, statistics, grains, noise: noise.branch(0) };
            let costs = &Costs::new(exec, features, statistics.regions(), grains, &draw)?;
            let sweep = Sweep { features, costs, potts, potts_share: 1.0, zones: zones.as_deref() };
            for moved in sweep.run(exec, &mut sheet, Trial::Draw(noise.branch(1)), true)? {
                for Move { x, row, from, to } in moved.list {
                    lattice.row_mut(row as usize)[x as usize] = to;
                    statistics.move_run(
                        features,
                        row as usize,
                        Run { start: x, end: x + 1, label: from },
                        to,
                    );
                }
                exec.checkpoint()?;
            }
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
        let (regions, layer) =
            (self.statistics.regions(), Layer::unbridged(0, Cow::Borrowed(features)));
        let partition =
            Partition { lattice: self.lattice.copy(exec)?, lineage: Lineage::founded(regions)? };
        let mut drawn = Engine::new(exec, layer, self.model.clone(), partition)?;
        drawn.balance()?;
        let holds = drawn.breaches()[0] == 0
            && undersized(&self.model, drawn.moments.areas.iter().copied()) <= too_small;
        self.lattice = if holds { drawn.lattice } else { last };
        self.statistics = Statistics::count(exec, features, &self.lattice, regions)?;
        Ok(())
    }
}

fn undersized(model: &Model, areas: impl Iterator<Item = u32>) -> usize {
    areas.filter(|&area| (area as usize) < model.limits.least).count()
}

#[cfg(test)]
mod tests;
