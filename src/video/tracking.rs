//! Superpixels through a video.
//!
//! Only the coarsest layer's partition is carried from frame to frame. Each region is moved with
//! its part of the scene, and a few are replaced by splits and merges. The finer layers are then
//! refined as in any fit. If they hold regions of their own, as in a drawing, the full resolution is
//! carried instead.

use ndarray::ArrayD;

use super::exposure::Exposure;
use super::motion::{Motion, Mover, motions};
use super::picture::Picture;
use super::warp::Warp;
use crate::bass::Settings;
use crate::bass::layers::{Layer, Lineage, pyramid};
use crate::bass::moves::Engine;
use crate::bass::schedule::{Fit, Plan};
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::labels::{Lattice, NONE};
use crate::stats::Moments;
use crate::{Error, Result, memory};

/// The margin by which a new region must beat an old one to replace it, in nats for each pixel of
/// the mean area. The first is for new content in the frame, and the second for splits.
const ARRIVAL_COST: f64 = 0.6;
const EXCHANGE_COST: f64 = 1.5;
/// The share of the regions that each frame tries to split.
const EXCHANGE_SHARE: f64 = 0.015;
/// No region may grow beyond this many times the largest one in its scene's first frame.
const GROWTH: f64 = 1.4;
/// A frame begins a new scene (a cut) if motion leaves more than this share of it unexplained.
const CUT_SHARE: f64 = 0.45;

pub struct Tracker {
    settings: Settings,
    start_label: i32,
    next_id: u32,
    /// The largest area that a region may have in this scene, in mean areas.
    ceiling: f64,
    last: Option<Frame>,
}

/// The layer of a frame that is carried, with an id for each region.
struct Frame {
    depth: usize,
    lattice: Lattice,
    regions: Vec<Mover>,
    ids: Vec<u32>,
    exposed: Exposed,
}

/// A frame's exposure, and its pyramid of pictures at that exposure.
struct Exposed {
    exposure: Exposure,
    pictures: Vec<Picture>,
}

/// What a region takes over from one of the frame before.
#[derive(Clone, Copy)]
struct Legacy {
    id: u32,
    motion: Motion,
}

impl Tracker {
    pub fn new(settings: Settings, start_label: i32) -> Self {
        Self { settings, start_label, next_id: 0, ceiling: 1.0, last: None }
    }

    /// Segments the first frame of a scene, and gives every superpixel a new id.
    pub fn begin(&mut self, exec: &Executor, features: &mut Features) -> Result<ArrayD<i32>> {
        let mut plan = self.plan(exec, features)?;
        let (layer, finer) = pyramid(exec, features, plan.depth())?;
        let exposed = Exposed::of(exec, &layer.features)?;
        let engine = plan.merge_down(layer)?;
        let largest = engine.moments().areas.iter().copied().max().unwrap_or(0);
        self.ceiling = GROWTH * (f64::from(largest) / engine.model.area).max(1.0);
        let fit = self.refine(exec, plan, engine, finer, exposed, &[])?;
        self.finish(exec, features, fit)
    }

    /// Carries the ids to the next frame, which must have the last one's size and scaling. Returns
    /// `None` if there is no last frame, or this one shows another scene. Call `begin` then.
    pub fn follow(
        &mut self,
        exec: &Executor,
        features: &mut Features,
    ) -> Result<Option<ArrayD<i32>>> {
        let Some(last) = self.last.take() else { return Ok(None) };
        let mut plan = self.plan(exec, features)?;
        // A small change of the mask must not change the layer that carries the ids, so the last
        // depth is kept unless it is off by more than one.
        if (last.depth > 0 && last.depth.abs_diff(plan.depth()) > 1) || last.regions.is_empty() {
            return Ok(None);
        }
        let (layer, finer) = pyramid(exec, features, last.depth)?;
        let exposed = exec.stage("motion", || Exposed::of(exec, &layer.features))?;
        let moved = exec.stage("motion", || last.move_onto(exec, &layer, &exposed))?;
        let Some((warp, legacies)) = moved else { return Ok(None) };
        let lineage = Lineage::founded(legacies.len())?;
        let partition = layer.adopt(exec, &lineage, |y, row| warp.fill_row(y, row))?;
        drop((warp, last));
        let mut engine = plan.engine(layer, partition)?;
        self.settle(&mut plan, &mut engine, legacies.len() as u32)?;
        let fit = self.refine(exec, plan, engine, finer, exposed, &legacies)?;
        self.finish(exec, features, fit).map(Some)
    }

    /// Reads the last frame again, with the new scaling of values that the next frames will have.
    pub fn rescale(&mut self, exec: &Executor, features: &mut Features) -> Result<()> {
        self.plan(exec, features)?;
        let Some(last) = &mut self.last else { return Ok(()) };
        last.exposed = Exposed::of(exec, &pyramid(exec, features, last.depth)?.0.features)?;
        Ok(())
    }

    /// Turns a narrow frame and smooths a noisy one, as any fit does.
    fn plan<'a>(&self, exec: &'a Executor, features: &mut Features) -> Result<Plan<'a>> {
        features.turn()?;
        Plan::new(exec, features, self.settings)
    }

    /// Restores the count, and then replaces a few regions by clearly better ones. Every ancestor
    /// in the engine's lineage is less than `ancestors`.
    fn settle(&self, plan: &mut Plan, engine: &mut Engine, ancestors: u32) -> Result<()> {
        let (area, limits) = (engine.model.area, engine.model.limits);
        let most = limits.most.min((self.ceiling * area).ceil() as usize);
        engine.model.limits.most = most;
        engine.retirement_cost = (ARRIVAL_COST * area) as f32;
        plan.exchange(engine, 0.0)?;

        // Give the new regions placeholder ancestors, so that they are as hard to replace as the
        // rest.
        let regions = engine.lineage.0.iter_mut();
        let arrivals = regions.filter(|ancestor| **ancestor == NONE);
        arrivals.zip(ancestors..).for_each(|(ancestor, unknown)| *ancestor = unknown);
        engine.retirement_cost = (EXCHANGE_COST * area) as f32;
        engine.split_oversized()?;
        plan.exchange(engine, EXCHANGE_SHARE)?;
        engine.sweep(1)?;
        engine.model.limits = limits;
        Ok(())
    }

    /// Saves the coarsest layer for the next frame, and refines it to full resolution. Its regions'
    /// ancestors are indices into `legacies`. Those of the result are the ids.
    fn refine<'a>(
        &mut self,
        exec: &Executor,
        plan: Plan<'a>,
        mut engine: Engine<'a>,
        finer: Vec<Layer<'a>>,
        exposed: Exposed,
        legacies: &[Legacy],
    ) -> Result<Fit> {
        let depth = finer.len();
        let founded = Lineage::founded(engine.count())?;
        let ancestors = std::mem::replace(&mut engine.lineage, founded).0;
        let legacy = |region: usize| legacies.get(*ancestors.get(region)? as usize);
        let motion = |region| legacy(region).map(|legacy| legacy.motion).unwrap_or_default();
        let regions = describe(engine.moments(), motion)?;
        let lattice = engine.lattice().copy(exec)?;
        let mut fit = plan.descend(engine, finer)?;

        // If the mask removes a coarse region from this frame, its id is not used again.
        let mut ids = memory::filled(regions.len(), NONE)?;
        for entry in &mut fit.lineage.0 {
            let region = *entry as usize;
            *entry = match legacy(region) {
                Some(legacy) if legacy.id != NONE => legacy.id,
                _ => self.new_id()?,
            };
            if let Some(id) = ids.get_mut(region) {
                *id = *entry;
            }
        }
        self.last = Some(Frame { depth, lattice, regions, ids, exposed });
        Ok(fit)
    }

    /// Returns each pixel's id, after saving the full resolution if that has regions of its own.
    fn finish(&mut self, exec: &Executor, features: &Features, fit: Fit) -> Result<ArrayD<i32>> {
        let mut lattice = fit.labels.into_lattice(exec)?;
        if fit.is_sharpened {
            let ids = memory::collect(fit.lineage.0.iter().copied())?;
            let moments = Moments::count(exec, features, &lattice, ids.len())?;
            let regions = describe(&moments, |_| Motion::default())?;
            let exposed = Exposed::of(exec, features)?;
            self.last =
                Some(Frame { depth: 0, lattice: lattice.copy(exec)?, regions, ids, exposed });
        }
        lattice.relabel(exec, &fit.lineage.0)?;
        lattice.to_array(exec, self.start_label)
    }

    fn new_id(&mut self) -> Result<u32> {
        if i64::from(self.next_id) + i64::from(self.start_label.max(0)) > i64::from(i32::MAX) {
            return Err(Error::Invalid(
                "frames have used up the int32 ids above start_label".into(),
            ));
        }
        self.next_id += 1;
        Ok(self.next_id - 1)
    }
}

fn describe(moments: &Moments, motion: impl Fn(usize) -> Motion) -> Result<Vec<Mover>> {
    memory::collect((0..moments.regions()).map(|region| Mover {
        centre: [0, 1].map(|axis| moments.place(region).0[axis] as i32 + 1),
        colour: [0, 1, 2].map(|channel| moments.channel(region, channel)[0] / UNIT),
        motion: motion(region),
    }))
}

impl Exposed {
    fn of(exec: &Executor, features: &Features) -> Result<Self> {
        let exposure = Exposure::of(exec, features)?;
        Ok(Self { exposure, pictures: Picture::pyramid(exec, features, &exposure)? })
    }
}

impl Frame {
    /// Moves the regions onto the next frame's `layer`. Returns `None` at a cut.
    fn move_onto(
        &self,
        exec: &Executor,
        layer: &Layer,
        exposed: &Exposed,
    ) -> Result<Option<(Warp, Vec<Legacy>)>> {
        let Self { lattice, regions, exposed: Exposed { exposure, pictures: earlier }, .. } = self;
        let later =
            if earlier[0].keeps_exposure(exec, &layer.features, [exposure, &exposed.exposure])? {
                &Picture::pyramid(exec, &layer.features, exposure)?
            } else if exposure.is_far_from(&exposed.exposure) {
                return Ok(None); // Any motion would fit a blank frame.
            } else {
                &exposed.pictures
            };
        let side = (layer.present as f32 / regions.len() as f32).sqrt();
        let motions = motions(exec, lattice, regions, side, [earlier, later])?;
        let warp = Warp::new(exec, lattice, &motions, side, [&earlier[0], &later[0]])?;
        if warp.unexplained > CUT_SHARE {
            return Ok(None);
        }
        let legacies = self.ids.iter().zip(motions).map(|(&id, motion)| Legacy { id, motion });
        Ok(Some((warp, memory::collect(legacies)?)))
    }
}
