//! The order of sweeps, splits and merges.
//!
//! A fit starts with several times too many superpixels, on a reduced image where each is a few
//! pixels wide, and merges down. Then the resolution rises, and sweeps alone refine the borders.
//! So borders move by blocks before pixels, and the result depends little on the image's size.

use libm::pow;
use ndarray::ArrayView2;

use super::engine::{Accept, Engine, Partition, Round};
use super::lineage::Lineage;
use super::pyramid::{Layer, MISSING, pyramid};
use super::sizes::DUST;
use super::{Model, Priors};
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::stats::Statistics;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub n_segments: usize,
    /// Whether the Hastings ratios decide the count.
    pub adaptive: bool,
    pub priors: Priors,
}

pub struct Fit {
    pub lattice: Lattice,
    pub statistics: Statistics,
    pub model: Model,
    pub history: Vec<Round>,
    pub(super) lineage: Lineage,
}

/// One round: sweep, split a share of the regions, sweep again, merge down.
#[derive(Clone, Copy)]
pub struct Step {
    pub sweeps: usize,
    pub split_share: f64,
    pub sweeps_after_splits: usize,
}

const PLAIN: Step = Step { sweeps: 1, split_share: 0.0, sweeps_after_splits: 0 };
/// The rounds from the grid to the target, each with the power of the first surplus that it leaves.
const MERGING: [(Step, f64); 4] = [
    (PLAIN, 0.67),
    (PLAIN, 0.38),
    (Step { sweeps: 0, split_share: 0.1, sweeps_after_splits: 1 }, 0.14),
    (PLAIN, 0.0),
];
/// The rounds that improve a given label map.
const REFINING: [Step; 3] = [Step { sweeps: 1, split_share: 0.4, sweeps_after_splits: 2 }; 3];
/// With an adaptive count, this is repeated on the full image until the count settles.
const ADAPTING: Step = Step { sweeps: 0, split_share: 1.0, sweeps_after_splits: 1 };
const MOST_ADAPTING_ROUNDS: usize = 6;
/// Each divides the mixed regions of a plain image between two tones.
const MOST_SEPARATIONS: usize = 4;
/// The sweeps on each layer after the coarsest.
const LAYER_SWEEPS: usize = 2;

/// Segments an image from scratch. Here and in `refine`, its left-out pixels are overwritten.
pub fn fit(exec: &Executor, features: &mut Features, settings: Settings) -> Result<Fit> {
    let mut plan = Plan::new(exec, features, settings);
    let layers = pyramid(exec, features, plan.depth())?;
    let engine = plan.merge_down(&layers[layers.len() - 1])?;
    plan.descend(&layers, engine)
}

/// Improves any label map of the image's size, whose negative labels are filled from neighbours.
pub fn refine(
    exec: &Executor,
    features: &mut Features,
    init: ArrayView2<i32>,
    settings: Settings,
) -> Result<Fit> {
    let mut plan = Plan::new(exec, features, settings);
    let layers = pyramid(exec, features, 0)?;
    let partition = layers[0].adopt(exec, &Lineage(Vec::new()), |y, row| {
        let mask = layers[0].features.mask_row(y);
        for (x, (label, &given)) in row.iter_mut().zip(init.row(y)).enumerate() {
            *label =
                if given >= 0 && mask.is_none_or(|mask| mask[x]) { given as u32 } else { MISSING };
        }
    })?;
    let mut engine = plan.engine(&layers[0], partition)?;
    plan.meet_count(&mut engine)?;
    REFINING.into_iter().try_for_each(|step| plan.round(&mut engine, step, 1.0))?;
    plan.descend(&layers, engine)
}

pub struct Plan<'a> {
    exec: &'a Executor,
    settings: Settings,
    pixels: usize,
    /// The count asked for, or the number of pixels if that is less.
    target: usize,
    /// The model at full resolution.
    model: Model,
    history: Vec<Round>,
}

impl<'a> Plan<'a> {
    pub fn new(exec: &'a Executor, features: &Features, settings: Settings) -> Self {
        let pixels = features.present();
        let target = settings.n_segments.min(pixels);
        let model =
            Model::new(settings.priors, features, pixels.max(1) as f64 / target.max(1) as f64);
        Self { exec, settings, pixels, target, model, history: Vec::new() }
    }

    fn area(&self, layer: &Layer) -> f64 {
        self.model.area * layer.present.max(1) as f64 / self.pixels.max(1) as f64
    }

    /// How often to halve the image: while a superpixel keeps 64 pixels, and once even for 20.
    pub fn depth(&self) -> usize {
        let area = self.model.area as usize;
        (area / 64).max(1).ilog(4).max(u32::from(area >= 80)) as usize
    }

    pub fn engine(&self, layer: &'a Layer, partition: Partition) -> Result<Engine<'a>> {
        let model = match layer.present < self.pixels {
            true => self.model.reduced(&layer.features, self.area(layer)),
            false => self.model.clone(),
        };
        Engine::new(self.exec, &layer.features, model, partition)
    }

    /// From a fine grid to the target count.
    pub fn merge_down(&mut self, layer: &'a Layer) -> Result<Engine<'a>> {
        // A finer start is always more accurate. It goes further where this layer has pixels to
        // spare, and stops where cells would be too small to repay their cost.
        let (area, full_area) = (self.area(layer), self.model.area);
        let affordable = (full_area / 22.0).max((full_area / 3.0).clamp(1.0, 2.0));
        let surplus = (7.0 * pow((area / 80.0).clamp(1.0, 4.0), 0.4)).min(affordable);
        let cells = surplus * self.target as f64;
        let mut engine =
            self.engine(layer, self.exec.stage("pyramid", || layer.grid(self.exec, cells))?)?;
        for (step, power) in MERGING {
            self.round(&mut engine, step, pow(surplus, power))?;
        }
        engine.sweep(1)?;
        Ok(engine)
    }

    fn accept(&self) -> Accept {
        if self.settings.adaptive { Accept::Favoured } else { Accept::Best }
    }

    /// Merges stop at `surplus` times the target.
    pub fn round(&mut self, engine: &mut Engine, step: Step, surplus: f64) -> Result<()> {
        let accept = self.accept();
        let lacking = self.target.saturating_sub(engine.count());
        engine.sweep(step.sweeps)?;
        engine.split(lacking + (step.split_share * engine.count() as f64) as usize, accept)?;
        engine.sweep(step.sweeps_after_splits)?;
        engine.merge((surplus * self.target as f64).round() as usize, accept)?;
        self.history.push(engine.end_round());
        Ok(())
    }

    /// Merges or splits to the target, unless the ratios are to decide.
    pub fn meet_count(&self, engine: &mut Engine) -> Result<()> {
        if self.settings.adaptive {
            return Ok(());
        }
        engine.merge(self.target, Accept::Best)?;
        while engine.count() < self.target {
            engine.split(self.target - engine.count(), Accept::Best)?;
            engine.sweep(1)?;
        }
        Ok(())
    }

    /// Carries the superpixels of the last of `layers` to the first, and finishes them there.
    pub fn descend(mut self, layers: &'a [Layer], mut engine: Engine<'a>) -> Result<Fit> {
        for (level, pair) in layers.windows(2).enumerate().rev() {
            if let Some(gaps) = &pair[1].gaps {
                engine.reopen(gaps)?;
            }
            engine = self.restart(engine, &pair[0], |engine| {
                pair[0].enlarge(self.exec, engine.into_partition())
            })?;
            engine.sweep(if level > 0 { LAYER_SWEEPS } else { 0 })?;
        }
        if self.settings.adaptive {
            engine.sweep(1)?;
            for _ in 0..MOST_ADAPTING_ROUNDS {
                let before = engine.count();
                self.round(&mut engine, ADAPTING, 0.0)?;
                if before.abs_diff(engine.count()) <= before / 20 {
                    break;
                }
            }
        }
        self.meet_count(&mut engine)?;
        engine.sweep(LAYER_SWEEPS)?;
        self.recycle_dust(&mut engine)?;
        engine = self.separate_tones(engine, &layers[0])?;
        if let Some(gaps) = &layers[0].gaps {
            let count = if self.settings.adaptive { engine.count() } else { self.target };
            engine.reopen(gaps)?;
            engine.merge(count, Accept::DustFirst)?;
            self.meet_count(&mut engine)?;
        }
        self.history.push(engine.end_round());
        let Engine { lattice, statistics, model, lineage, .. } = engine;
        Ok(Fit { lattice, statistics, model, history: self.history, lineage })
    }

    fn separate_tones(&self, mut engine: Engine<'a>, layer: &'a Layer) -> Result<Engine<'a>> {
        for _ in 0..MOST_SEPARATIONS {
            let (regions, count) = (engine.two_toned_regions()?, engine.count());
            if regions.is_empty() {
                break;
            }
            engine = self.restart(engine, layer, |engine| {
                self.exec.stage("repair", || engine.separate(&regions))
            })?;
            // Splits let the slivers that are now of one colour merge away as well.
            engine.split(regions.len(), self.accept())?;
            engine.merge(count, Accept::Alike)?;
            engine.merge(count, self.accept())?;
            engine.sweep(1)?;
            self.recycle_dust(&mut engine)?;
        }
        Ok(engine)
    }

    /// Sweeps can wear a region down to its last pixels. Where many are, their labels go to better use.
    fn recycle_dust(&self, engine: &mut Engine) -> Result<()> {
        let (count, most) = (engine.count(), (DUST * self.model.area) as i64);
        let dust = engine.statistics.places.iter().filter(|place| place.n <= most).count();
        if dust > count / 100 {
            engine.split(dust, self.accept())?;
            engine.sweep(1)?;
            engine.merge(count - if self.settings.adaptive { dust } else { 0 }, self.accept())?;
        }
        Ok(())
    }

    /// Goes on with the round in progress, after a change that calls for a recount.
    fn restart(
        &self,
        engine: Engine,
        layer: &'a Layer,
        change: impl FnOnce(Engine) -> Result<Partition>,
    ) -> Result<Engine<'a>> {
        let round = engine.round;
        let mut engine = self.engine(layer, change(engine)?)?;
        engine.round = round;
        Ok(engine)
    }
}
