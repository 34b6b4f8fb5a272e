//! The order of sweeps, splits and merges.
//!
//! A fit starts with several times too many superpixels, at a resolution where each is a few pixels
//! wide, and merges down while the resolution rises. So borders first move by blocks, then by
//! pixels, and the result depends little on the size of the image.

use ndarray::ArrayView2;

use super::engine::{Accept, Engine, Round};
use super::pyramid::Layer;
use super::{Model, Priors};
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE, fill_from_neighbours, make_valid};
use crate::stats::Statistics;
use crate::tune::k;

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
}

/// One round: sweep, split a share of the regions, sweep again, merge down.
#[derive(Clone, Copy)]
struct Step {
    sweeps: usize,
    split_share: f64,
    sweeps_after_splits: usize,
    /// The count to merge down to, as a multiple of the one asked for.
    surplus: f64,
}

fn steps() -> (Vec<Step>, usize) {
    let rounds = k(1, 4.0) as usize;
    let start = k(0, 6.0);
    let steps = (0..rounds).map(|r| Step {
        sweeps: k(32 + r, 1.0) as usize,
        split_share: k(40 + r, if r == 0 { 0.0 } else { 0.1 }),
        sweeps_after_splits: k(48 + r, if r == 0 { 0.0 } else { 1.0 }) as usize,
        surplus: k(56 + r, libm::pow(start, 1.0 - (r + 1) as f64 / rounds as f64)),
    });
    (steps.collect(), k(2, 2.0) as usize)
}

const ADAPTIVE_ROUNDS: usize = 6;

struct Plan {
    settings: Settings,
    /// The count asked for, or the number of pixels if that is less.
    target: usize,
    pixels: usize,
    history: Vec<Round>,
}

/// Segments an image from scratch.
pub fn fit(exec: &Executor, features: &Features, settings: Settings) -> Result<Fit> {
    let mut layers = vec![exec.stage("pyramid", || Layer::new(exec, features))?];
    let mut plan = Plan::new(settings, layers[0].present);
    if plan.pixels == 0 {
        return plan.empty(exec, &layers[0]);
    }
    let least_pixels = k(3, 36.0) * plan.target as f64;
    while let Some(last) = layers.last().filter(|last| last.present as f64 >= 4.0 * least_pixels) {
        layers.push(exec.stage("pyramid", || last.halved(exec))?);
    }

    let mut layer = layers.pop().expect("the image itself");
    let cells = (k(0, 6.0) * plan.target as f64).min((layer.present / 4).max(plan.target) as f64);
    let (mut lattice, mut count) = exec.stage("pyramid", || layer.grid(exec, cells))?;
    let (steps, coarse) = steps();
    let mut steps = &steps[..];
    let mut coarse = coarse;
    while let Some(finer) = layers.pop() {
        let mut engine = plan.engine(exec, &layer, lattice, count)?;
        let now;
        (now, steps) = steps.split_at(coarse.min(steps.len()));
        coarse = usize::MAX;
        now.iter().try_for_each(|&step| plan.round(&mut engine, step))?;
        engine.sweep(if steps.is_empty() { k(5, 1.0) } else { k(6, 0.0) } as usize)?;
        count = engine.count();
        lattice = engine.lattice;
        if layer.has_gaps() {
            count = exec.stage("mask", || layer.reopen_gaps(exec, &mut lattice))?;
        }
        layer = finer;
        lattice = exec.stage("pyramid", || layer.enlarge(exec, &lattice))?;
    }
    let mut engine = plan.engine(exec, &layer, lattice, count)?;
    steps.iter().try_for_each(|&step| plan.round(&mut engine, step))?;
    plan.finish(engine, &layer)
}

/// Improves any label map of the image's size, whose negative labels are filled from neighbours.
pub fn refine(
    exec: &Executor,
    features: &Features,
    init: ArrayView2<i32>,
    settings: Settings,
) -> Result<Fit> {
    const MISSING: u32 = NONE - 1;
    let layer = Layer::new(exec, features)?;
    let mut plan = Plan::new(settings, layer.present);
    if plan.pixels == 0 {
        return plan.empty(exec, &layer);
    }
    let mut lattice = layer.lattice(exec, |y, row| {
        let mask = features.mask_row(y);
        for (x, (label, &given)) in row.iter_mut().zip(init.row(y)).enumerate() {
            *label =
                if given >= 0 && mask.is_none_or(|mask| mask[x]) { given as u32 } else { MISSING };
        }
    })?;
    fill_from_neighbours(exec, &mut lattice, MISSING)?;
    let count = make_valid(exec, &mut lattice)?.len();

    let mut engine = plan.engine(exec, &layer, lattice, count)?;
    plan.meet_count(&mut engine)?;
    for _ in 0..3 {
        plan.round(
            &mut engine,
            Step { sweeps: 1, split_share: 0.3, sweeps_after_splits: 2, surplus: 1.0 },
        )?;
    }
    plan.finish(engine, &layer)
}

impl Plan {
    fn new(settings: Settings, pixels: usize) -> Self {
        Self {
            settings,
            target: settings.n_segments.min(pixels).max(1),
            pixels,
            history: Vec::new(),
        }
    }

    fn model(&self, layer: &Layer) -> Model {
        let present = layer.present.max(1) as f64;
        let (area, shrinkage) = (present / self.target as f64, self.pixels.max(1) as f64 / present);
        Model::new(self.settings.priors, &layer.features, area, shrinkage)
    }

    fn engine<'a>(
        &self,
        exec: &'a Executor,
        layer: &'a Layer,
        lattice: Lattice,
        count: usize,
    ) -> Result<Engine<'a>> {
        Engine::new(exec, &layer.features, self.model(layer), lattice, count)
    }

    fn empty(self, exec: &Executor, layer: &Layer) -> Result<Fit> {
        let (lattice, statistics) =
            (layer.lattice(exec, |_, _| ())?, Statistics::zeroed(0, layer.features.quads())?);
        Ok(Fit { lattice, statistics, model: self.model(layer), history: self.history })
    }

    fn accept(&self) -> Accept {
        if self.settings.adaptive { Accept::Favoured } else { Accept::Best }
    }

    fn round(&mut self, engine: &mut Engine, step: Step) -> Result<()> {
        engine.sweep(step.sweeps)?;
        engine.split((step.split_share * engine.count() as f64) as usize, self.accept())?;
        engine.sweep(step.sweeps_after_splits)?;
        engine.merge((step.surplus * self.target as f64).round() as usize, self.accept())?;
        self.history.push(engine.end_round());
        Ok(())
    }

    /// Merges or splits to the target, unless the ratios are to decide.
    fn meet_count(&self, engine: &mut Engine) -> Result<()> {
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

    /// The last rounds, at full resolution.
    fn finish<'a>(mut self, mut engine: Engine<'a>, layer: &'a Layer) -> Result<Fit> {
        if self.settings.adaptive {
            for _ in 0..ADAPTIVE_ROUNDS {
                let before = engine.count();
                self.round(
                    &mut engine,
                    Step { sweeps: 0, split_share: 1.0, sweeps_after_splits: 1, surplus: 0.0 },
                )?;
                if before.abs_diff(engine.count()) <= before / 20 {
                    break;
                }
            }
        }
        self.meet_count(&mut engine)?;
        engine.sweep(k(4, 2.0) as usize)?;
        if layer.has_gaps() {
            let Engine { exec, mut lattice, round, .. } = engine;
            let count = exec.stage("mask", || layer.reopen_gaps(exec, &mut lattice))?;
            engine = Engine { round, ..self.engine(exec, layer, lattice, count)? };
            self.meet_count(&mut engine)?;
        }
        self.history.push(engine.end_round());
        let Engine { lattice, statistics, model, .. } = engine;
        Ok(Fit { lattice, statistics, model, history: self.history })
    }
}
