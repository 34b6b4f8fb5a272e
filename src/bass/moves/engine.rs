//! Labels and their moments on one layer, kept in step through sweeps, splits and merges.

use super::costs::Costs;
use super::sweep::{Moved, Sweep, Trial, potts_shares, zones_of_regions};
use crate::Result;
use crate::bass::Model;
use crate::bass::layers::{Crumbs, Layer, Lineage, Partition};
use crate::bass::model::{Potts, find_borders};
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::sheet::Sheet;
use crate::labels::Lattice;
use crate::regions::Pairs;
use crate::space::make_valid;
use crate::stats::Moments;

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
    pub layer: Layer<'a>,
    pub model: Model,
    pub(super) potts: Potts,
    pub(super) lattice: Lattice,
    pub(super) moments: Moments,
    /// False while the regions are cells, of which a few may have a hole. `merge` sees to those.
    pub(super) is_valid: bool,
    pub lineage: Lineage,
    /// The extra cost, in nats, of merging two regions that both have an ancestor. In a video, such
    /// a merge ends an id.
    pub retirement_cost: f32,
    /// The round in progress.
    pub round: Round,
    /// Kept from one step to the next while no pixel moves.
    pub(super) borders: Option<Pairs>,
    /// How many sweeps it has made.
    pub sweeps: usize,
}

impl<'a> Engine<'a> {
    pub fn new(
        exec: &'a Executor,
        layer: Layer<'a>,
        model: Model,
        partition: Partition,
    ) -> Result<Self> {
        let count =
            || Moments::count(exec, &layer.features, &partition.lattice, partition.lineage.0.len());
        let moments = exec.stage("statistics", count)?;
        Self::with_moments(exec, layer, model, partition, moments).inspect(Self::check)
    }

    /// Starts from connected cells, which `merge` makes valid.
    pub fn of_cells(
        exec: &'a Executor,
        layer: Layer<'a>,
        model: Model,
        cells: Partition,
    ) -> Result<Self> {
        let moments = Moments::of_cells(
            exec.vectors(),
            &layer.features,
            &cells.lattice,
            cells.lineage.0.len(),
        )?;
        Ok(Self { is_valid: false, ..Self::with_moments(exec, layer, model, cells, moments)? })
    }

    pub fn with_moments(
        exec: &'a Executor,
        layer: Layer<'a>,
        model: Model,
        partition: Partition,
        moments: Moments,
    ) -> Result<Self> {
        Ok(Self {
            exec,
            potts: exec.stage("priors", || Potts::new(exec, &model, &layer.features))?,
            layer,
            model,
            lattice: partition.lattice,
            moments,
            is_valid: true,
            lineage: partition.lineage,
            retirement_cost: 0.0,
            round: Round::default(),
            borders: None,
            sweeps: 0,
        })
    }

    pub fn into_parts(self) -> (Partition, Moments) {
        (Partition { lattice: self.lattice, lineage: self.lineage }, self.moments)
    }

    pub fn features(&self) -> &Features {
        &self.layer.features
    }

    pub fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub fn moments(&self) -> &Moments {
        &self.moments
    }

    pub fn count(&self) -> usize {
        self.lineage.0.len()
    }

    /// The pairs of regions that touch. Cells were just formed from the differences across their
    /// borders, so measuring those again would cost much and tell little, unless there is an edge map.
    pub(super) fn take_borders(&mut self) -> Result<Pairs> {
        if !self.is_valid && self.features().edges.is_none() {
            return self.take_touching();
        }
        let kept = self.borders.take().filter(|pairs| pairs.sums().len() == pairs.ends().len());
        let find = || find_borders(self.exec, self.features(), &self.lattice, self.count());
        kept.map_or_else(|| self.exec.stage("borders", find), Ok)
    }

    /// As `take_borders`, but perhaps without sums and with repeats.
    pub(super) fn take_touching(&mut self) -> Result<Pairs> {
        let (kept, Self { exec, lattice, .. }) = (self.borders.take(), &*self);
        let find =
            || Pairs::touching(exec, lattice, self.count(), self.features().zones.as_deref());
        kept.map_or_else(|| exec.stage("borders", find), Ok)
    }

    pub(super) fn costs(&self) -> Result<Costs> {
        self.exec.stage("estimates", || {
            Costs::estimate(self.exec, self.features(), &self.model, &self.moments)
        })
    }

    /// Estimates every superpixel's parameters, then updates every pixel's label, `times` over.
    pub fn sweep(&mut self, times: usize) -> Result<()> {
        if times == 0 {
            return Ok(());
        }
        let (exec, mut sheet) = (self.exec, Sheet::of(self.exec, &self.lattice, self.count())?);
        let zones = zones_of_regions(exec, self.features(), &self.lattice, self.count())?;
        for potts_share in potts_shares(times, self.features().grid) {
            let (costs, features) = (&self.costs()?, &*self.layer.features);
            let (potts, zones) = (&self.potts, zones.as_deref());
            let sweep = Sweep { features, costs, potts, potts_share, zones };
            for Moved { count, list } in
                exec.stage("sweeps", || sweep.run(exec, &mut sheet, Trial::nth(self.sweeps), true))?
            {
                exec.stage("statistics", || self.moments.apply(exec.vectors(), features, &list));
                list.iter()
                    .for_each(|it| self.lattice.row_mut(it.row as usize)[it.x as usize] = it.to);
                self.round.moved += count;
                exec.checkpoint()?;
            }
            (self.borders, self.sweeps) = (None, self.sweeps + 1);
            self.check();
        }
        Ok(())
    }

    /// See `Layer::reopen_gaps`.
    pub fn reopen_gaps(&mut self) -> Result<()> {
        let Self { exec, layer, model, lattice, lineage, .. } = self;
        if layer
            .reopen_gaps(exec, lattice, lineage, Crumbs::new(model.area, model.limits.least))?
            .is_some()
        {
            self.recount()?;
        }
        Ok(())
    }

    /// Makes valid regions of whatever labels the lattice holds. Each label stands for the region
    /// that `origin` names.
    pub(super) fn repair(&mut self, origin: impl Fn(u32) -> u32) -> Result<()> {
        let zones = self.layer.features.zones.as_deref();
        let mut pieces =
            self.exec.stage("repair", || make_valid(self.exec, &mut self.lattice, zones))?;
        pieces.iter_mut().for_each(|piece| piece.label = origin(piece.label));
        self.lineage = self.lineage.of_pieces(&pieces)?;
        self.recount()
    }

    fn recount(&mut self) -> Result<()> {
        let count = || Moments::count(self.exec, self.features(), &self.lattice, self.count());
        (self.moments, self.borders) = (self.exec.stage("statistics", count)?, None);
        self.check();
        Ok(())
    }

    pub fn end_round(&mut self) -> Round {
        Round { count: self.count(), ..std::mem::take(&mut self.round) }
    }

    /// In the crate's tests, every step of every run must keep the invariants.
    pub(super) fn check(&self) {
        #[cfg(test)]
        {
            use crate::testing::{assert_moments, assert_valid_within};
            assert_valid_within(&self.lattice, self.count(), self.features().zones.as_deref());
            assert_eq!(self.moments.regions(), self.count());
            assert_moments(&self.moments, self.features(), &self.lattice);
        }
    }
}
