//! Labels and their statistics, kept in step through sweeps, splits and merges.

use super::contacts::Contacts;
use super::costs::Costs;
use super::lineage::Lineage;
use super::sweep::Sweep;
use crate::Result;
use crate::bass::Model;
use crate::bass::model::{AreaLimits, Potts};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::stats::{Statistics, Tally};

/// Up to this many regions, the tallies are too small to be worth freeing.
const MANY_REGIONS: usize = 1 << 14;

/// Regions numbered from 0. Each is connected, and has a hole only around a left-out pixel or
/// another zone.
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

pub struct Engine<'a> {
    pub(super) exec: &'a Executor,
    pub(super) features: &'a Features,
    pub(super) model: Model,
    pub(super) potts: Potts,
    pub(super) lattice: Lattice,
    pub(super) statistics: Statistics,
    pub lineage: Lineage,
    /// The extra cost, in nats, of merging two regions that both have an ancestor. In a video, such
    /// a merge ends an id.
    pub retirement_cost: f32,
    /// The round in progress.
    pub round: Round,
    /// Kept from one step to the next while no pixel moves.
    pub(super) contacts: Option<Contacts>,
    tallies: Vec<Tally>,
}

/// A paused engine. It does not borrow the image, so the layers that are finished can be freed.
pub struct Progress {
    model: Model,
    potts: Potts,
    partition: Partition,
    statistics: Statistics,
    round: Round,
}

impl<'a> Engine<'a> {
    pub fn new(
        exec: &'a Executor,
        features: &'a Features,
        model: Model,
        partition: Partition,
    ) -> Result<Self> {
        let (mut tallies, Partition { lattice, lineage }) = (Tally::for_workers(exec), &partition);
        let count = || Statistics::count(exec, &mut tallies, features, lattice, lineage.0.len());
        let statistics = exec.stage("statistics", count)?;
        let potts = exec.stage("priors", || Potts::new(exec, &model, features))?;
        let progress = Progress { model, potts, partition, statistics, round: Round::default() };
        Ok(Self { tallies, ..Self::resume(exec, features, progress) })
    }

    pub fn pause(self) -> Progress {
        let Self { model, potts, lattice, lineage, statistics, round, .. } = self;
        Progress { model, potts, partition: Partition { lattice, lineage }, statistics, round }
    }

    pub fn resume(exec: &'a Executor, features: &'a Features, progress: Progress) -> Self {
        let Progress { model, potts, partition: Partition { lattice, lineage }, statistics, round } =
            progress;
        let engine = Self {
            exec,
            features,
            model,
            potts,
            lattice,
            lineage,
            retirement_cost: 0.0,
            statistics,
            round,
            contacts: None,
            tallies: Tally::for_workers(exec),
        };
        engine.check();
        engine
    }

    pub fn into_parts(self) -> (Partition, Statistics) {
        (Partition { lattice: self.lattice, lineage: self.lineage }, self.statistics)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn set_limits(&mut self, limits: AreaLimits) {
        self.model.limits = limits;
    }

    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub fn statistics(&self) -> &Statistics {
        &self.statistics
    }

    pub fn count(&self) -> usize {
        self.statistics.regions()
    }

    /// The mean area that `count` regions would have.
    pub(super) fn mean_area(&self, count: usize) -> f64 {
        let pixels: i64 = self.statistics.places.iter().map(|place| place.n).sum();
        (pixels as f64 / count.max(1) as f64).max(1.0)
    }

    /// Estimates every superpixel's parameters, then updates every pixel's label, `times` over.
    pub fn sweep(&mut self, times: usize) -> Result<()> {
        for _ in 0..times {
            self.contacts = None;
            let area = self.mean_area(self.count());
            let Self { exec, features, model, potts, lattice, statistics, tallies, round, .. } =
                self;
            let costs =
                &exec.stage("estimates", || Costs::estimate(exec, model, statistics, area))?;
            let sweep = Sweep { features, costs, potts, noise: None };
            round.moved += exec.stage("sweeps", || sweep.run(exec, lattice, tallies))?;
            exec.stage("statistics", || statistics.absorb(exec, tallies))?;
            self.check();
        }
        Ok(())
    }

    /// Frees the workers' tallies before merges, which do not use them and need much memory.
    pub(super) fn free_tallies(&mut self) {
        if self.count() > MANY_REGIONS {
            self.tallies = Tally::for_workers(self.exec);
        }
    }

    pub fn end_round(&mut self) -> Round {
        Round { count: self.count(), ..std::mem::take(&mut self.round) }
    }

    /// In the crate's tests, every step of every run must keep the invariants.
    pub(super) fn check(&self) {
        #[cfg(test)]
        {
            use crate::testing::{assert_valid_within, recount};
            assert_valid_within(&self.lattice, self.count(), self.features.zones.as_deref());
            assert_eq!(self.statistics, recount(self.features, &self.lattice, self.count()));
            assert_eq!(self.lineage.0.len(), self.count());
        }
    }
}
