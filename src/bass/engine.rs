//! Labels and their statistics, kept in step through sweeps, splits and merges.

use super::Model;
use super::assignment::Assignment;
use super::components::Components;
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::stats::{Statistics, Tally};

/// What a round did, and the count that it ended with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Round {
    pub count: usize,
    pub splits: usize,
    pub merges: usize,
    pub moved: usize,
}

/// Which of the ranked splits or merges are made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accept {
    Best,
    /// Only those whose Hastings ratio exceeds 1.
    Favoured,
}

pub struct Engine<'a> {
    pub(super) exec: &'a Executor,
    pub(super) features: &'a Features,
    pub(super) model: Model,
    pub(super) lattice: Lattice,
    pub(super) statistics: Statistics,
    pub(super) tallies: Vec<Tally>,
    /// The round in progress.
    pub(super) round: Round,
}

impl<'a> Engine<'a> {
    /// The labels of `lattice` are `0..regions`, each one piece with no hole that is not allowed.
    pub fn new(
        exec: &'a Executor,
        features: &'a Features,
        model: Model,
        lattice: Lattice,
        regions: usize,
    ) -> Result<Self> {
        let mut tallies = Tally::for_workers(exec);
        let count = || Statistics::count(exec, &mut tallies, features, &lattice, regions);
        let statistics = exec.stage("statistics", count)?;
        let mut model = model;
        for (c, prior) in model.channels.iter().enumerate() {
            let (mut s, mut n) = (0.0, 0.0);
            for r in (0..regions).step_by(7) {
                let m = statistics.places[r].n as f64;
                s += statistics.colours_of(r)[c / 4].moments(m)[c % 4].1;
                n += m;
            }
            let v = prior.b / prior.a;
            model.floors[c] =
                v * crate::tune::k(29, 0.0) / (1.0 + s / n / v / crate::tune::k(46, 0.05));
        }
        let engine =
            Self { exec, features, model, lattice, statistics, tallies, round: Round::default() };
        engine.check();
        Ok(engine)
    }

    pub fn count(&self) -> usize {
        self.statistics.regions()
    }

    /// Estimates every superpixel's parameters, then updates every pixel's label, `times` over.
    pub fn sweep(&mut self, times: usize) -> Result<()> {
        for _ in 0..times {
            let Self { exec, features, model, lattice, statistics, tallies, round } = self;
            let components =
                &exec.stage("estimates", || Components::estimate(exec, model, statistics))?;
            let assignment =
                Assignment { features, components, potts: model.priors.potts, noise: None };
            round.moved += exec.stage("sweeps", || assignment.sweep(exec, lattice, tallies))?;
            exec.stage("statistics", || statistics.absorb(exec, tallies))?;
            self.check();
        }
        Ok(())
    }

    pub(super) fn end_round(&mut self) -> Round {
        Round { count: self.count(), ..std::mem::take(&mut self.round) }
    }

    /// In the crate's tests, every step of every run must keep the invariants.
    pub(super) fn check(&self) {
        #[cfg(test)]
        {
            crate::testing::assert_valid(&self.lattice, self.count());
            assert_eq!(
                self.statistics,
                crate::testing::recount(self.features, &self.lattice, self.count())
            );
        }
    }
}
