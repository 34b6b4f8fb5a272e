//! Labels and their statistics, kept in step through sweeps, splits and merges.

use super::Model;
use super::assignment::Assignment;
use super::components::Components;
use super::lineage::Lineage;
use super::sizes::plainness;
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::stats::{Statistics, Tally};

/// Regions numbered from 0, each one piece whose every hole holds a left-out pixel.
pub struct Partition {
    pub lattice: Lattice,
    pub lineage: Lineage,
}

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
    /// The best, but merges that take in dust come before all others.
    DustFirst,
    /// Only merges of regions whose mean colours are alike.
    Alike,
    /// Only those whose Hastings ratio exceeds 1.
    Favoured,
}

pub struct Engine<'a> {
    pub exec: &'a Executor,
    pub features: &'a Features,
    pub model: Model,
    pub lattice: Lattice,
    pub lineage: Lineage,
    pub statistics: Statistics,
    /// The round in progress.
    pub round: Round,
    tallies: Vec<Tally>,
}

impl<'a> Engine<'a> {
    pub fn new(
        exec: &'a Executor,
        features: &'a Features,
        mut model: Model,
        partition: Partition,
    ) -> Result<Self> {
        let Partition { lattice, lineage } = partition;
        let mut tallies = Tally::for_workers(exec);
        let count = || Statistics::count(exec, &mut tallies, features, &lattice, lineage.0.len());
        let statistics = exec.stage("statistics", count)?;
        model.plainness = plainness(&model, &statistics);
        let engine = Self {
            exec,
            features,
            model,
            lattice,
            lineage,
            statistics,
            round: Round::default(),
            tallies,
        };
        engine.check();
        Ok(engine)
    }

    pub fn into_partition(self) -> Partition {
        Partition { lattice: self.lattice, lineage: self.lineage }
    }

    pub fn count(&self) -> usize {
        self.statistics.regions()
    }

    /// Estimates every superpixel's parameters, then updates every pixel's label, `times` over.
    pub fn sweep(&mut self, times: usize) -> Result<()> {
        for _ in 0..times {
            let Self { exec, features, model, lattice, statistics, tallies, round, .. } = self;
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

    pub fn end_round(&mut self) -> Round {
        Round { count: self.count(), ..std::mem::take(&mut self.round) }
    }

    /// In the crate's tests, every step of every run must keep the invariants.
    pub fn check(&self) {
        #[cfg(test)]
        {
            use crate::testing::{assert_valid, recount};
            assert_valid(&self.lattice, self.count());
            assert_eq!(self.statistics, recount(self.features, &self.lattice, self.count()));
            assert_eq!(self.lineage.0.len(), self.count());
        }
    }
}
