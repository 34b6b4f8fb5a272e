//! The rounds of sweeps, splits and merges on each layer.

use libm::pow;

use super::cells::cells;
use super::pyramid::Layer;
use super::{Fit, Plan};
use crate::bass::AreaLimits;
use crate::bass::moves::{Engine, Goal, Partition, Progress};
use crate::bass::tuned::tuned;
use crate::{Result, memory};

tuned! {
    /// After the first and the second round of merges, the surplus (regions for each superpixel) is
    /// the initial one to these powers.
    FIRST_POWER = 0.76;
    SECOND_POWER = 0.25;
    /// The most merges of a pass in the last round, as a share of the regions.
    LAST_PASS = 0.18;
    /// A user's label map gets another round if the last one removed more than this share of the
    /// scatter.
    LEAST_GAIN = 0.07;
}
/// Up to this surplus, one round of merges is enough. The values are for an image and a volume.
const LEAST_STAGED_SURPLUS: [f64; 2] = [3.3, 9.0];
/// Below this surplus, that round merges up to `LEAN_PASS` of the regions in each pass, and has no
/// sweeps. Those of the next layer are enough.
const LEAN_SURPLUS: f64 = 2.6;
const LEAN_PASS: f64 = 0.5;
/// Below this area, the last merges skip the prior on borders. Such superpixels are nearly all
/// border, so it says no more than their means do.
const TINY_AREA: f64 = 48.0;
/// If there are this many times the planned cells, many must be specks cut off by a mask or zones.
const CROWDED: f64 = 1.3;
/// The share of the regions that the first round tries to split by tone. Each later round tries
/// `TONE_GROWTH` times as many.
const TONE_SHARE: f64 = 0.02;
const TONE_GROWTH: usize = 16;
const MOST_TONE_ROUNDS: usize = 5;
/// A region that the edge of a mask or a zone cuts off is a *sliver* if it has less than this share
/// of the mean area.
const SLIVER_SHARE: f64 = 0.06;
/// Sweeps alternate with balancing while this share of the pixels breaches the limits on area.
const FAR_FROM_LIMITS: f64 = 0.01;
const MOST_SMOOTHING_ROUNDS: usize = 5;
/// How many times to merge and split the regions that balancing cannot bring within the limits.
const MOST_LIMIT_ROUNDS: usize = 4;
/// The most rounds that improve a given label map, and the share of the regions that each splits.
const MOST_REFINING_ROUNDS: usize = 4;
const REFINING_SHARE: f64 = 0.4;

impl<'a> Plan<'a> {
    /// Makes small cells, and merges them down to the target count.
    pub fn merge_down<'b>(&mut self, layer: &'b Layer) -> Result<Engine<'b>>
    where
        'a: 'b,
    {
        let (features, planned, model) = (&*layer.features, self.surplus(layer), self.model(layer));
        let cell_area = self.area(layer) / planned;
        let cells = self.exec.stage("cells", || cells(self.exec, layer, &model, cell_area))?;
        let mut engine = Engine::new(self.exec, features, model, cells)?;
        let surplus = (engine.count() as f64 / self.target.max(1) as f64).max(1.0);
        let mut last = self.last_goal();
        if surplus > LEAST_STAGED_SURPLUS[usize::from(self.grid.is_volume)] {
            let [first, second] = [FIRST_POWER, SECOND_POWER].map(|power| {
                Goal::about((pow(surplus, power.get()) * self.target as f64) as usize)
            });
            // The cells were just formed from the differences across their borders. So measuring
            // the borders again helps only with an edge map, or if so many cells are specks that
            // each piece's share of the count must be protected.
            let is_crowded = features.has_pieces() && surplus > CROWDED * planned;
            let sees_borders = is_crowded || features.edges.is_some();
            self.merge(&mut engine, Goal { sees_borders, ..first })?;
            engine.sweep(1)?;
            self.merge(&mut engine, second)?;
            last.pass_share =
                if self.settings.adaptive { last.pass_share } else { LAST_PASS.get() };
        }
        let is_tiny = self.model.area < TINY_AREA;
        last.sees_borders = !is_tiny || features.has_pieces() || features.edges.is_some();
        if planned.max(surplus) < LEAN_SURPLUS && layer.level > 0 && !self.settings.adaptive {
            self.merge_last(&mut engine, Goal { pass_share: LEAN_PASS, ..last })?;
        } else {
            engine.sweep(1)?;
            self.merge_last(&mut engine, last)?;
            engine.sweep(1)?;
        }
        Ok(engine)
    }

    /// Brings a given partition to the target count, and improves it while that lowers the scatter.
    pub fn improve<'b>(&mut self, layer: &'b Layer, partition: Partition) -> Result<Engine<'b>>
    where
        'a: 'b,
    {
        let mut engine = self.engine(layer, partition)?;
        self.meet_count(&mut engine)?;
        let mut scatter = engine.scatter();
        for _ in 0..MOST_REFINING_ROUNDS {
            self.exchange(&mut engine, REFINING_SHARE)?;
            engine.sweep(1)?;
            let before = std::mem::replace(&mut scatter, engine.scatter());
            if scatter >= (1.0 - LEAST_GAIN.get()) * before {
                break;
            }
        }
        Ok(engine)
    }

    /// Splits this `share` of the regions, plus as many as the count lacks. Then sweeps, and merges
    /// back down to the target.
    pub fn exchange(&mut self, engine: &mut Engine, share: f64) -> Result<()> {
        let lacking = self.target.saturating_sub(engine.count());
        engine.split(lacking + (share * engine.count() as f64) as usize)?;
        engine.sweep(1)?;
        self.merge_last(engine, self.last_goal())
    }

    /// Merges, and records the round. An adaptive fit makes only the merges that the ratios favour.
    fn merge(&mut self, engine: &mut Engine, goal: Goal) -> Result<()> {
        let log_alpha = self.settings.adaptive.then_some(engine.model().log_alpha);
        engine.merge(Goal { log_alpha, ..goal })?;
        self.history.push(engine.end_round());
        Ok(())
    }

    fn last_goal(&self) -> Goal {
        Goal::exactly(if self.settings.adaptive { 1 } else { self.target })
    }

    /// The merges that settle the count.
    fn merge_last(&mut self, engine: &mut Engine, goal: Goal) -> Result<()> {
        self.merge(engine, goal)?;
        if self.settings.adaptive {
            let [fewest, most] = self.settings.limits.counts(self.pixels);
            self.target = engine.count().clamp(fewest, most);
        }
        Ok(())
    }

    /// Merges away regions below this `share` of the mean area, down to `count` at most. A merge is
    /// made only if the model favours it even when a region has no price.
    fn merge_slivers(&self, engine: &mut Engine, share: f64, count: usize) -> Result<()> {
        let model = engine.model();
        let least = (share * model.area).ceil() as usize;
        if engine.statistics().places.iter().all(|place| place.n as usize >= least) {
            return Ok(());
        }
        let (log_alpha, undersized) =
            (Some(model.vagueness()), Some(AreaLimits { least, ..model.limits }));
        engine.merge(Goal { log_alpha, undersized, ..Goal::exactly(count) })
    }

    /// Splits and merges to the target, and gives each piece its share of it.
    fn meet_count(&self, engine: &mut Engine) -> Result<()> {
        while engine.split_towards(self.target)? {
            engine.sweep(1)?;
        }
        engine.merge(Goal::exactly(self.target))
    }

    /// Brings every area within the limits: by balancing, and where that gets stuck, by merges and
    /// splits. If several rounds of those fail too, the count changes instead.
    fn meet_limits(&self, engine: &mut Engine) -> Result<()> {
        if !self.settings.limits.are_set() {
            return Ok(());
        }
        // Moving many pixels leaves ragged borders, so sweeps smooth them on the way.
        for _ in 0..MOST_SMOOTHING_ROUNDS {
            if engine.breaches().iter().sum::<i64>() as f64 <= FAR_FROM_LIMITS * self.pixels as f64
            {
                break;
            }
            engine.balance()?;
            engine.sweep(2)?;
        }
        for round in 0..=MOST_LIMIT_ROUNDS {
            if engine.balance()? {
                break;
            }
            engine.merge(Goal { undersized: Some(self.settings.limits), ..Goal::exactly(1) })?;
            engine.split_oversized()?;
            match round < MOST_LIMIT_ROUNDS {
                true => self.meet_count(engine)?,
                false => _ = engine.balance()?,
            }
        }
        Ok(())
    }

    /// Splits regions by tone and merges back to the count, for as long as that lowers the scatter
    /// enough. It does for small marks and in drawings.
    fn sharpen(&self, engine: &mut Engine) -> Result<()> {
        let mut tries = (TONE_SHARE * self.target as f64) as usize + 2;
        for _ in 0..MOST_TONE_ROUNDS {
            let [before, freed] = engine.split_by_tone(tries)?;
            if freed == 0.0 {
                break;
            }
            self.merge_slivers(engine, 1.0, 1)?;
            self.meet_count(engine)?;
            if before - engine.scatter() < freed / 2.0 {
                break;
            }
            tries = tries.saturating_mul(TONE_GROWTH);
        }
        Ok(())
    }

    /// Carries the superpixels from the coarsest of `layers`, the last, to full resolution, and
    /// finishes them there.
    pub fn descend(mut self, mut layers: Vec<Layer>, mut progress: Progress) -> Result<Fit> {
        let was_reduced = layers.len() > 1;
        while let Some(coarse) = layers.pop_if(|layer| layer.level > 0) {
            let mut engine = Engine::resume(self.exec, &coarse.features, progress);
            coarse.reopen_gaps(&mut engine)?;
            let (round, (partition, _)) = (engine.round, engine.into_parts());
            drop(coarse);
            let fine = &layers[layers.len() - 1];
            memory::release_before(fine.features.grid.pixels());
            let mut engine = self.engine(fine, fine.enlarge(self.exec, partition)?)?;
            engine.round = round;
            if fine.features.zones.is_some() {
                self.merge_slivers(&mut engine, SLIVER_SHARE, self.target)?;
            }
            engine.sweep(if fine.level > 0 { 2 } else { 0 })?;
            progress = engine.pause();
        }
        let mut engine = Engine::resume(self.exec, &layers[0].features, progress);
        // With gaps, the pieces among which the count is shared are not known until the bridged
        // pixels are left out again.
        let has_gaps = layers[0].gaps.is_some();
        if !has_gaps {
            self.meet_count(&mut engine)?;
        }
        engine.sweep(usize::from(was_reduced))?;
        self.sharpen(&mut engine)?;
        engine.sweep(1)?;
        if has_gaps {
            layers[0].reopen_gaps(&mut engine)?;
            self.merge_slivers(&mut engine, SLIVER_SHARE, 1)?;
            self.meet_count(&mut engine)?;
        }
        self.meet_limits(&mut engine)?;
        self.history.push(engine.end_round());
        let (Partition { lattice, lineage }, statistics) = engine.into_parts();
        Ok(Fit { lattice, statistics, model: self.model, history: self.history, lineage })
    }
}
