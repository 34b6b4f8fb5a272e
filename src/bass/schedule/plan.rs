//! What a fit settles before its first move: the count, the priors, the layers and the cells.

use libm::pow;

use super::Settings;
use super::pyramid::Layer;
use super::smoothing::smooth_noise;
use crate::Result;
use crate::bass::Model;
use crate::bass::moves::{Engine, Partition, Round};
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid};

tuned! {
    /// The *surplus*: how many cells a fit starts with for each superpixel. It applies on a layer
    /// where a superpixel's cross-section has up to `USUAL_AREA` pixels.
    SURPLUS = 6.0;
    /// For small superpixels, many cells cost much time and add little accuracy. So the surplus is
    /// at most (area / this)², with one constant for images and one for volumes.
    SURPLUS_AREA = 50.0;
    SURPLUS_VOLUME = 80.0;
}
/// The image is reduced as long as a superpixel's largest cross-section keeps this many pixels.
const LAYER_AREA: usize = 40;
/// The first reduction is made even if it keeps only this many: in an image, and in a volume.
const FIRST_LAYER_AREA: [usize; 2] = [6, 10];
/// The same for an adaptive fit. It needs more, since a few pixels are too little evidence on which
/// to decide the count.
const ADAPTIVE_LAYER_AREA: usize = 16;
/// On a layer where a superpixel's cross-section is larger than `USUAL_AREA`, the surplus grows
/// with the ratio of the two, to the power `SURPLUS_POWER`.
const USUAL_AREA: f64 = 80.0;
const SURPLUS_POWER: f64 = 0.4;
/// An adaptive fit raises the cap on the surplus by this factor, since a busy image keeps many
/// cells.
const ADAPTIVE_ROOM: f64 = 1.8;
/// With more channels than this the surplus is doubled. Reading them takes so long that the extra
/// cells add little time.
const MANY_CHANNELS: usize = 12;
/// The least surplus, as long as each cell still has `FEW_PIXELS` pixels at full resolution.
const LEAST_SURPLUS: f64 = 1.75;
const FEW_PIXELS: f64 = 3.0;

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
        exec.stage("smoothing", || smooth_noise(exec, features, area))?;
        let model = exec
            .stage("priors", || Model::new(settings.priors, settings.regularity, features, area));
        let model = Model { limits: settings.limits, ..model };
        Ok(Self { exec, settings, grid: features.grid, pixels, target, model, history: Vec::new() })
    }

    /// How many times to reduce the image.
    pub fn depth(&self) -> usize {
        let area = self.grid.face(self.model.area) as usize;
        let usual = FIRST_LAYER_AREA[usize::from(self.grid.is_volume)];
        let least = if self.settings.adaptive { ADAPTIVE_LAYER_AREA } else { usual };
        (area / LAYER_AREA).max(1).ilog(4).max(u32::from(area >= 4 * least)) as usize
    }

    pub(super) fn area(&self, layer: &Layer) -> f64 {
        self.model.area * layer.present.max(1) as f64 / self.pixels.max(1) as f64
    }

    pub fn engine<'b>(&self, layer: &'b Layer, partition: Partition) -> Result<Engine<'b>>
    where
        'a: 'b,
    {
        Engine::new(self.exec, &layer.features, self.model(layer), partition)
    }

    pub(super) fn model(&self, layer: &Layer) -> Model {
        let Settings { priors, regularity, .. } = self.settings;
        match layer.level {
            0 => self.model.clone(),
            _ => self
                .exec
                .stage("priors", || {
                    Model::new(priors, regularity, &layer.features, self.area(layer))
                })
                .reduced_from(&self.model),
        }
    }

    /// How many cells to start with for each superpixel on this layer.
    pub(super) fn surplus(&self, layer: &Layer) -> f64 {
        let (area, full_area) = (self.area(layer), self.model.area);
        let scale = if self.grid.is_volume { SURPLUS_VOLUME } else { SURPLUS_AREA };
        let least = (full_area / FEW_PIXELS).clamp(1.0, LEAST_SURPLUS);
        let room = if self.settings.adaptive { ADAPTIVE_ROOM } else { 1.0 };
        let affordable = room * pow(full_area / scale.get(), 2.0).max(least);
        let growth = pow((layer.features.grid.face(area) / USUAL_AREA).max(1.0), SURPLUS_POWER);
        let surplus = (SURPLUS.get() * growth).min(affordable).min(area.max(1.0));
        match layer.features.channels > MANY_CHANNELS {
            true => (2.0 * surplus).min(area / FEW_PIXELS).max(surplus),
            false => surplus,
        }
    }
}
