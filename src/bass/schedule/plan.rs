//! What a fit settles before its first move: the count, the priors, the layers and the cells.

use super::Settings;
use crate::Result;
use crate::bass::Model;
use crate::bass::layers::{Layer, smooth_noise};
use crate::bass::moves::Round;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};
use crate::kernels::cells::Links;

tuned! {
    /// The image is reduced as long as a superpixel keeps so many pixels: the first time, and later.
    FIRST_LAYER_AREA = 6.0, 14.0;
    LAYER_AREA = 60.0;
    /// The weight of the slope in the links of the cells, for large superpixels. It is half of that
    /// for superpixels of `SLOPE_AREA` pixels on their layer, which need smaller cells.
    SLOPE_WEIGHT = 1.4, 0.7;
    SLOPE_AREA = 25.0;
    /// A link costs its length to this power. In an image, that would turn all the cells one way.
    LENGTH_POWER = 0.0, 1.0;
    /// See `Links`.
    SLOPE_CENTRE = 4.9;
    JITTER = 0.226, 0.325;
    /// The cost of a link where the edge map is 1, in expected spreads.
    CELL_EDGE = 50.0;
    /// Every pixel makes a link if a superpixel has this many or more, and none if it has just one.
    LINKED_AREA = 8.0;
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
        });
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

    pub fn model(&self, layer: &Layer) -> Model {
        if layer.level == 0 {
            return self.model.clone();
        }
        let Settings { priors, regularity, .. } = self.settings;
        let area = self.model.area * layer.present.max(1) as f64 / self.pixels.max(1) as f64;
        let model = self
            .exec
            .stage("priors", || Model::new(self.exec, priors, regularity, &layer.features, area));
        model.reduced_from(&self.model, self.grid)
    }
}

/// The rule for the cells of a layer with this model.
pub(super) fn links(model: &Model, grid: Grid) -> Links {
    let scale = |prior: &crate::bass::Nig| 1.0 / (prior.expected_variance().sqrt() as f32 * UNIT);
    Links {
        scales: model.channels.iter().map(scale).collect(),
        lengths: grid.spacing.map(|step| libm::pow(step, LENGTH_POWER.on(&grid)) as f32),
        slope: (SLOPE_WEIGHT.on(&grid) / (1.0 + libm::pow(SLOPE_AREA.get() / model.area, 2.0)))
            as f32,
        centre: SLOPE_CENTRE.get() as f32,
        jitter: JITTER.on(&grid) as f32,
        edge: (CELL_EDGE.get() * model.priors.edge_strength / (2.0 * 255.0)) as f32,
        share: (libm::log(model.area) / libm::log(LINKED_AREA.get())) as f32,
    }
}
