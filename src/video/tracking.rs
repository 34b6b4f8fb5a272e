//! Superpixels through a video.
//!
//! What lasts from frame to frame is the coarsest layer's partition. It is moved with the scene,
//! repaired, and given one short round; the finer layers follow as in any fit.

use ndarray::Array2;

use super::motion::{Lightness, Motion, Shift};
use crate::bass::Settings;
use crate::bass::moves::{Engine, Lineage};
use crate::bass::schedule::{Layer, MISSING, Plan, pyramid};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::{Error, Result, memory};

/// A superpixel whose colour changes by more CIELAB units than this shows something else now.
const CHANGE: f32 = 4.0;
/// A frame in which a larger share of them changes begins a new scene.
const CUT: f64 = 0.6;

pub struct Tracker {
    settings: Settings,
    start_label: i32,
    next_id: u32,
    last: Option<Frame>,
}

/// The coarsest layer of a frame, with an id and a tone for each region.
struct Frame {
    depth: usize,
    lattice: Lattice,
    ids: Lineage,
    tones: Vec<Tone>,
    lightness: Lightness,
    shift: Shift,
}

/// Mean lightness and chroma. Each frame is scaled by itself, so hue has no fixed meaning.
type Tone = [f32; 2];

impl Tracker {
    pub fn new(settings: Settings, start_label: i32) -> Self {
        Self { settings, start_label, next_id: 0, last: None }
    }

    /// The ids of the next frame, which has the size of those before it.
    pub fn next(&mut self, exec: &Executor, features: &mut Features) -> Result<Array2<i32>> {
        let (mut plan, channels) = (Plan::new(exec, features, self.settings)?, features.channels);
        // A mask that changes a little must not change the layer that the ids live on.
        let last = self.last.take().filter(|last| last.depth.abs_diff(plan.depth()) <= 1);
        let depth = last.as_ref().map_or(plan.depth(), |last| last.depth);
        let layers = pyramid(exec, features, depth)?;
        let lightness = Lightness::of(&layers[depth].features)?;

        let followed =
            last.map(|last| last.follow(exec, &mut plan, &layers[depth], &lightness, channels));
        let (mut engine, shift) = match followed.transpose()?.flatten() {
            Some(followed) => followed,
            None => {
                let mut engine = plan.merge_down(&layers[depth])?;
                engine.lineage.0.fill(NONE);
                (engine, [0, 0])
            }
        };
        let founded = Lineage::founded(engine.count())?;
        let inherited = std::mem::replace(&mut engine.lineage, founded);
        let (coarse, tones) = (engine.lattice().copy(exec)?, tones(&engine, channels)?);
        let mut fit = plan.descend(&layers, engine)?;

        // A coarse region that a mask keeps out of this frame retires its id.
        let mut ids = Lineage(memory::filled(tones.len(), NONE)?);
        for entry in &mut fit.lineage.0 {
            let region = *entry as usize;
            *entry = match inherited.0.get(region) {
                Some(&id) if id != NONE => id,
                _ => self.new_id()?,
            };
            if let Some(id) = ids.0.get_mut(region) {
                *id = *entry;
            }
        }
        self.last = Some(Frame { depth, lattice: coarse, ids, tones, lightness, shift });
        fit.lattice.relabel(exec, &fit.lineage.0)?;
        fit.lattice.to_array(exec, self.start_label)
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

impl Frame {
    /// This frame's regions on the next one, with their ids as ancestors; none after a cut.
    fn follow<'a>(
        self,
        exec: &Executor,
        plan: &mut Plan<'a>,
        layer: &'a Layer,
        lightness: &Lightness,
        channels: usize,
    ) -> Result<Option<(Engine<'a>, Shift)>> {
        let motion =
            exec.stage("motion", || Motion::between(exec, &self.lightness, lightness, self.shift))?;
        let partition = layer.adopt(exec, &Lineage::founded(self.tones.len())?, |y, row| {
            motion.warp_row(y, lightness.height, row, |x, y| self.lattice.row(y)[x].min(MISSING));
        })?;
        let mut engine = plan.engine(layer, partition)?;
        let now = tones(&engine, channels)?;
        let mut pairs = memory::with_capacity(now.len())?;
        let heirs = engine.lineage.0.iter().zip(now);
        pairs.extend(
            heirs.filter_map(|(&region, now)| Some([*self.tones.get(region as usize)?, now])),
        );
        let changed = changed_share(&pairs);
        if changed > CUT {
            return Ok(None);
        }
        for ancestor in &mut engine.lineage.0 {
            *ancestor = self.ids.0.get(*ancestor as usize).copied().unwrap_or(NONE);
        }
        plan.exchange(&mut engine, 0.04 + changed)?;
        Ok(Some((engine, motion.shift)))
    }
}

fn tones(engine: &Engine, channels: usize) -> Result<Vec<Tone>> {
    let statistics = engine.statistics();
    memory::collect(statistics.places.iter().enumerate().map(|(region, place)| {
        let means =
            statistics.colours_of(region)[0].moments(place.n as f64).map(|(mean, _)| mean as f32);
        [means[0], means[1..channels.min(4)].iter().map(|mean| mean * mean).sum::<f32>().sqrt()]
    }))
}

/// The share of (earlier, later) tones that differ by more than a change of exposure explains.
fn changed_share(pairs: &[[Tone; 2]]) -> f64 {
    if pairs.is_empty() {
        return 1.0;
    }
    let mean = |of: &dyn Fn(f32, f32) -> f32| {
        pairs.iter().map(|[before, now]| of(before[0], now[0])).sum::<f32>() / pairs.len() as f32
    };
    let (before_mean, now_mean) = (mean(&|before, _| before), mean(&|_, now| now));
    let covariance = mean(&|before, now| (before - before_mean) * (now - now_mean));
    let variance = mean(&|before, _| (before - before_mean) * (before - before_mean));
    let gain = ((covariance + 1.0) / (variance + 1.0)).clamp(0.5, 2.0);
    let count = |gain: f32, offset: f32| {
        let differs = |[before, now]: &&[Tone; 2]| {
            let (lightness, chroma) =
                (now[0] - gain * before[0] - offset, now[1] - gain * before[1]);
            lightness * lightness + chroma * chroma > CHANGE * CHANGE
        };
        pairs.iter().filter(differs).count()
    };
    // A large object that enters would pass for a change of exposure, to the rest's cost.
    count(1.0, 0.0).min(count(gain, now_mean - gain * before_mean)) as f64 / pairs.len() as f64
}
