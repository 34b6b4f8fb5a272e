//! The rounds of merges and sweeps that take the cells, or a given label map, to the count.

use libm::pow;

use super::cells::Cells;
use super::{Plan, blocks};
use crate::Result;
use crate::bass::layers::{Layer, Partition};
use crate::bass::moves::{Engine, Goal};
use crate::bass::tuned::tuned;

tuned! {
    /// The *surplus* is the number of regions for each superpixel. After the first round it is that
    /// of the cells to this power.
    MIDWAY_POWER = 0.35, 0.55;
    /// The most merges of a pass in the first round and in the last, as a share of the regions.
    FIRST_PASS = 0.38;
    LAST_PASS = 0.18;
    /// The sweeps of the last round, and of each that improves a given label map.
    LAST_SWEEPS = 2.0, 1.0;
    /// A user's label map gets another round if the last one removed more than this share of the
    /// scatter.
    LEAST_GAIN = 0.07;
    /// The share of the regions that such a round splits.
    REFINING_SHARE = 0.4, 0.15;
}
/// The most rounds that improve a given label map.
const MOST_REFINING_ROUNDS: usize = 4;

impl<'a> Plan<'a> {
    /// Makes small cells, and merges them down to the target count.
    pub fn merge_down(&mut self, layer: Layer<'a>) -> Result<Engine<'a>> {
        let model = self.model(&layer)?;
        let cells = Cells::new(&model, &layer.features);
        let log_alpha = self.settings.adaptive.then_some(model.log_alpha);
        let mut engine = blocks::start(self.exec, layer, model, &cells, |block| {
            let share = (block.layer.present as f64 / block.model.area).max(1.0);
            let count = (share * pow(block.count() as f64 / share, MIDWAY_POWER.on(&self.grid)))
                .ceil() as usize;
            let pass_share = FIRST_PASS.get();
            block.merge(Goal {
                count,
                log_alpha,
                slack: count / 16,
                pass_share,
                undersized: None,
            })?;
            block.sweep(1)
        })?;
        self.history.push(engine.end_round());
        self.settle_count(&mut engine)?;
        engine.sweep(LAST_SWEEPS.on(&self.grid) as usize)?;
        Ok(engine)
    }

    pub fn engine(&self, layer: Layer<'a>, partition: Partition) -> Result<Engine<'a>> {
        let model = self.model(&layer)?;
        Engine::new(self.exec, layer, model, partition)
    }

    /// Brings a given partition to the target count, and improves it while that lowers the scatter.
    pub fn improve(&mut self, layer: Layer<'a>, partition: Partition) -> Result<Engine<'a>> {
        let mut engine = self.engine(layer, partition)?;
        self.meet_count(&mut engine, 1)?;
        let mut scatter = engine.scatter()?;
        for _ in 0..MOST_REFINING_ROUNDS {
            self.exchange(&mut engine, REFINING_SHARE.on(&self.grid))?;
            engine.sweep(LAST_SWEEPS.on(&self.grid) as usize)?;
            let before = std::mem::replace(&mut scatter, engine.scatter()?);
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
        self.settle_count(engine)
    }

    /// Merges to the target, and records the round. An adaptive fit stops instead when the ratios
    /// favour no merge, and makes that count its target.
    fn settle_count(&mut self, engine: &mut Engine) -> Result<()> {
        let log_alpha = self.settings.adaptive.then_some(engine.model.log_alpha);
        let count = log_alpha.map_or(self.target, |_| 1);
        engine.merge(Goal { log_alpha, pass_share: LAST_PASS.get(), ..Goal::exactly(count) })?;
        if self.settings.adaptive {
            let [fewest, most] = self.settings.limits.counts(self.pixels);
            self.target = engine.count().clamp(fewest, most);
        }
        self.history.push(engine.end_round());
        Ok(())
    }

    /// Splits and merges to the target, and gives each piece its share of it. So many `sweeps` follow
    /// each round of splits.
    pub(super) fn meet_count(&self, engine: &mut Engine, sweeps: usize) -> Result<()> {
        while engine.split_towards(self.target)? {
            engine.sweep(sweeps)?;
        }
        engine.merge(Goal::exactly(self.target))
    }
}
