//! The regions of one layer, carried to the next finer one.
//!
//! Sweeps there need no statistics of their own: estimates from the coarse layer do as well. So the
//! pixels of the finer layer are counted only if some other move follows.

use super::costs::Costs;
use super::engine::{Engine, Round};
use super::sweep::{Sweep, Trial, potts_shares};
use super::tones::Tones;
use crate::Result;
use crate::bass::Model;
use crate::bass::layers::{Crumbs, LabelMap, Layer, Lineage, Partition};
use crate::bass::model::Potts;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::hashing::split_mix;
use crate::kernels::reduction::range_of_texture;
use crate::kernels::sheet::Sheet;
use crate::regions::Pairs;
use crate::stats::Moments;

tuned! {
    /// The variance within a block of pixels, as a share of the square of its range.
    HIDDEN_VARIANCE = 0.071;
    /// Each centre is moved so many pixels, in a pseudo-random diagonal direction. In a plain area a
    /// border lies midway between two centres, so it would otherwise stay on the coarse layer's grid.
    DRIFT = 3.0, 0.0;
    /// The drift is halved for superpixels of this area. Larger ones have few such borders.
    DRIFT_AREA = 80.0;
}

pub struct Draft<'a> {
    exec: &'a Executor,
    pub layer: Layer<'a>,
    model: Model,
    /// Still at the coarse resolution.
    coarse: LabelMap,
    lineage: Lineage,
    estimates: Moments,
    round: Round,
}

/// A draft after its sweeps.
pub struct Swept<'a> {
    exec: &'a Executor,
    layer: Layer<'a>,
    model: Model,
    pub sheet: Sheet,
    pub lineage: Lineage,
    pub round: Round,
}

/// A draft after its sweeps, with its gaps open again.
pub struct Reopened<'a> {
    exec: &'a Executor,
    layer: Layer<'a>,
    model: Model,
    pub partition: Partition,
    /// Known only if there were gaps.
    areas: Option<Vec<u32>>,
    pub round: Round,
}

impl<'a> Engine<'a> {
    /// `fine` is the next finer layer, and `model` its model. This layer's gaps must be open.
    pub fn enlarge(self, fine: Layer<'a>, model: Model) -> Draft<'a> {
        let (exec, round, texture) = (self.exec, self.round, self.features().texture());
        let (Partition { lattice, lineage }, moments) = self.into_parts();
        Draft::new(
            exec,
            (LabelMap::Framed(lattice), lineage, moments),
            texture,
            (fine, model),
            round,
        )
    }
}

impl<'a> Draft<'a> {
    /// `texture` is the index of the coarse layer's channel for texture, if it has one.
    fn new(
        exec: &'a Executor,
        (coarse, lineage, mut estimates): (LabelMap, Lineage, Moments),
        texture: Option<usize>,
        (fine, model): (Layer<'a>, Model),
        round: Round,
    ) -> Self {
        let share = HIDDEN_VARIANCE.get() as f32;
        let hidden = |square: f32| share * range_of_texture(square) * range_of_texture(square);
        let step =
            DRIFT.on(&fine.features.grid) / (1.0 + libm::pow(model.area / DRIFT_AREA.get(), 2.0));
        let steps = [-step as f32, step as f32];
        let drift = |region| [0, 1, 2].map(|i| steps[(split_mix(region as u64) >> i & 1) as usize]);
        exec.stage("estimates", || estimates.enlarge(fine.block, texture, hidden, drift));
        Self { exec, layer: fine, model, coarse, lineage, estimates, round }
    }

    /// Whether a split by tone is worth trying.
    pub fn has_two_tones(&self) -> Result<bool> {
        let Self { exec, layer, model, coarse, estimates, .. } = self;
        let lattice = exec.stage("pyramid", || coarse.lattice(exec))?;
        let labels = (&*lattice, layer.block);
        exec.stage("splits", || {
            Tones::new(&layer.features, labels, model, estimates)?.are_common(exec)
        })
    }

    pub fn counted(self) -> Result<Engine<'a>> {
        let Self { exec, layer, model, coarse, lineage, round, .. } = self;
        let partition =
            layer.enlarge(exec, Partition { lattice: coarse.into_lattice(exec)?, lineage })?;
        Ok(Engine { round, ..Engine::new(exec, layer, model, partition)? })
    }

    /// Not for a layer with zones, whose regions are not simply the coarse ones enlarged.
    pub fn sweep(self, times: usize) -> Result<Swept<'a>> {
        let Self { exec, layer, model, coarse, lineage, estimates, mut round } = self;
        let features = &*layer.features;
        let costs =
            &exec.stage("estimates", || Costs::estimate(exec, features, &model, &estimates))?;
        drop(estimates);
        let mut sheet = exec.stage("pyramid", || {
            Sheet::enlarged(exec, coarse.rows(), lineage.0.len(), (features.grid, layer.block))
        })?;
        drop(coarse);
        let potts = &exec.stage("priors", || Potts::new(exec, &model, features))?;
        for (turn, share) in potts_shares(times, features.grid).enumerate() {
            let sweep = Sweep { features, costs, potts, potts_share: share, zones: None };
            let tasks =
                exec.stage("sweeps", || sweep.run(exec, &mut sheet, Trial::nth(turn), false))?;
            round.moved += tasks.iter().map(|moved| moved.count).sum::<usize>();
        }
        Ok(Swept { exec, layer, model, sheet, lineage, round })
    }
}

impl<'a> Swept<'a> {
    /// As `Engine::enlarge`, for a layer without gaps. The labels stay in their smaller form, since
    /// a fit's memory peaks here.
    pub fn enlarge(self, fine: Layer<'a>, model: Model) -> Result<Draft<'a>> {
        let Self { exec, layer, sheet, lineage, round, .. } = self;
        let count = || Moments::count(exec, &layer.features, &sheet, lineage.0.len());
        let (moments, texture) = (exec.stage("statistics", count)?, layer.features.texture());
        Ok(Draft::new(
            exec,
            (LabelMap::Swept(sheet), lineage, moments),
            texture,
            (fine, model),
            round,
        ))
    }

    pub fn reopened(self) -> Result<Reopened<'a>> {
        let Self { exec, mut layer, model, sheet, mut lineage, round } = self;
        let mut lattice = exec.stage("pyramid", || sheet.to_lattice(exec))?;
        drop(sheet);
        let areas = layer.reopen_gaps(
            exec,
            &mut lattice,
            &mut lineage,
            Crumbs::new(model.area, model.limits.least),
        )?;
        Ok(Reopened { exec, layer, model, partition: Partition { lattice, lineage }, areas, round })
    }
}

impl<'a> Reopened<'a> {
    /// Whether it is known to have `count` regions, give or take `slack`, all within the limits,
    /// and each piece its quota.
    pub fn meets(&self, count: usize, slack: usize) -> Result<bool> {
        let Self { exec, layer, model: Model { limits, .. }, partition, .. } = self;
        let Some(areas) = &self.areas else { return Ok(false) };
        let is_allowed = |&area: &u32| (limits.least..=limits.most).contains(&(area as usize));
        if areas.len().abs_diff(count) > slack || !areas.iter().all(is_allowed) {
            return Ok(false);
        }
        let pairs =
            exec.stage("borders", || Pairs::touching(exec, &partition.lattice, areas.len(), None))?;
        Ok(!limits.quotas(exec, &layer.features, &pairs, areas, count)?.is_any_short())
    }

    pub fn counted(self) -> Result<Engine<'a>> {
        let Self { exec, layer, model, partition, round, .. } = self;
        Ok(Engine { round, ..Engine::new(exec, layer, model, partition)? })
    }
}
