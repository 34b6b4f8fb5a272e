//! What a fit settles before its first move: the count, the priors and the layers.

use super::Settings;
use crate::Result;
use crate::bass::Model;
use crate::bass::layers::{Layer, smooth_noise};
use crate::bass::moves::Round;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid};

tuned! {
    /// The image is reduced as long as a superpixel keeps so many pixels: the first time, and later.
    FIRST_LAYER_AREA = 6.0, 14.0;
    LAYER_AREA = 60.0;
}

pub struct Plan<'a> {
    pub(super) exec: &'a Executor,
    pub(super) settings: Settings,
    pub(super) grid: Grid,
    pub(super) pixels: usize,
    /// The count asked for, or the number of pixels if that is less. An adaptive fit replaces it by
    /// the count that it finds on the coarsest layer.
    pub(super) target: usize,
    /// The model at full resolution.
    pub(super) model: Model,
    pub(super) history: Vec<Round>,
    pub(super) is_sharpened: bool,
}

impl<'a> Plan<'a> {
    /// Smooths `features` if they are noisy, and takes the priors from them.
    pub fn new(exec: &'a Executor, features: &mut Features, settings: Settings) -> Result<Self> {
        let pixels = features.present();
        let [fewest, most] = settings.limits.counts(pixels);
        // Pieces smaller than the lower limit each get a label too, so the count may exceed `most`.
        let target =
            settings.n_segments.clamp(fewest, if features.has_pieces() { pixels } else { most });
        let area = pixels.max(1) as f64 / target.max(1) as f64;
        exec.stage("smoothing", || smooth_noise(exec, features))?;
        let model = exec.stage("priors", || {
            Model::new(exec, settings.priors, settings.regularity, features, area)
        })?;
        let model = Model { limits: settings.limits, ..model };
        Ok(Self {
            exec,
            settings,
            grid: features.grid,
            pixels,
            target,
            model,
            history: Vec::new(),
            is_sharpened: false,
        })
    }

    /// How many times to reduce the image.
    pub fn depth(&self) -> usize {
        let first = FIRST_LAYER_AREA.on(&self.grid);
        let (mut grid, mut area, mut depth) = (self.grid, self.model.area, 0);
        loop {
            let shrinks = |axis: usize| grid.block()[axis].min(grid.lengths()[axis]);
            let factor = (0..3).map(shrinks).product::<usize>() as f64;
            if factor == 1.0 || area / factor < if depth == 0 { first } else { LAYER_AREA.get() } {
                return depth;
            }
            (grid, area, depth) = (grid.reduced(), area / factor, depth + 1);
        }
    }

    pub fn model(&self, layer: &Layer) -> Result<Model> {
        if layer.level == 0 {
            return Ok(self.model.clone());
        }
        let Settings { priors, regularity, .. } = self.settings;
        let area = self.model.area * layer.present.max(1) as f64 / self.pixels.max(1) as f64;
        let model = self
            .exec
            .stage("priors", || Model::new(self.exec, priors, regularity, &layer.features, area))?;
        Ok(model.reduced_from(&self.model, self.grid))
    }
}
