//! The order of the moves.
//!
//! A fit smooths the image if it is noisy, and reduces (downsamples) it until a superpixel is a few
//! pixels wide. Each resolution is a *layer*. On the coarsest, it starts with several times too
//! many regions, the *cells*. A first round merges most of them, in *blocks* that stay in the cache,
//! and a last round over the whole layer reaches the count. On each finer layer, sweeps refine the
//! borders. At full resolution, splits by tone find the details that the reduction hid. So
//! borders move in large steps first, and the result depends little on the image's size.

mod blocks;
mod cells;
mod descent;
mod plan;
mod rounds;

use ndarray::{Axis, CowArray, Ix3, IxDyn, s};

pub use plan::Plan;

use super::layers::{LabelMap, Layer, Lineage, MISSING, Partition, pyramid};
use super::moves::Round;
use super::{AreaLimits, Model, Priors};
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::stats::Statistics;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub n_segments: usize,
    /// How far a mask may move the count. Putting it right takes a third of a fit's time.
    pub slack: usize,
    /// Whether the Hastings ratios decide the count.
    pub adaptive: bool,
    /// Above 1, shape and smoothness count for more and colour for less.
    pub regularity: f64,
    pub priors: Priors,
    /// The limits on area. Where they conflict with the count, they win.
    pub limits: AreaLimits,
}

impl Settings {
    pub fn new(n_segments: usize) -> Self {
        Self {
            n_segments,
            slack: 0,
            adaptive: false,
            regularity: 1.0,
            priors: Priors::default(),
            limits: AreaLimits::NONE,
        }
    }
}

pub struct Fit {
    pub labels: LabelMap,
    pub model: Model,
    pub history: Vec<Round>,
    pub(crate) lineage: Lineage,
    /// Whether splits by tone made regions that the coarsest layer lacks.
    pub(crate) is_sharpened: bool,
}

impl Fit {
    pub fn count(&self) -> usize {
        self.lineage.0.len()
    }

    /// Counts the exact statistics. `features` must be as the fit left them.
    pub fn statistics(&self, exec: &Executor, features: &Features) -> Result<Statistics> {
        Statistics::count(exec, features, self.labels.rows(), self.count())
    }
}

/// Segments an image from scratch. Like `refine`, it changes `features` to what the model saw:
/// turned if their rows are short, smoothed if they are noisy, and with their gaps bridged.
pub fn fit(exec: &Executor, features: &mut Features, settings: Settings) -> Result<Fit> {
    features.turn()?;
    from_scratch(Plan::new(exec, features, settings)?, features)
}

fn from_scratch<'a>(mut plan: Plan<'a>, features: &'a mut Features) -> Result<Fit> {
    let (coarsest, finer) = pyramid(plan.exec, features, plan.depth())?;
    let engine = plan.merge_down(coarsest)?;
    plan.descend(engine, finer)
}

/// Improves any label map of the image's size. Pixels with negative labels take a neighbour's. If
/// there are zones, no label may be negative or occur in two zones.
pub fn refine<'a>(
    exec: &Executor,
    features: &mut Features,
    init: impl Into<CowArray<'a, i32, IxDyn>>,
    settings: Settings,
) -> Result<Fit> {
    features.turn()?;
    let (grid, init) = (features.grid, init.into());
    let init = if grid.is_volume { init } else { init.insert_axis(Axis(0)) };
    let mut init = init.into_dimensionality::<Ix3>().expect("the image's shape");
    init.swap_axes(2, 2 - grid.turned_with);

    let plan = Plan::new(exec, features, settings)?;
    // A reduced image would lose the thin regions and the exact borders that were given.
    let layer = pyramid(exec, features, 0)?.0;
    // The closure owns `init`, which is thus freed before the search for its pieces.
    let seen = &*layer.features;
    let partition = layer.adopt_without_specks(exec, plan.target, move |y, row| {
        // A left-out pixel that took its label from a neighbour might link two zones.
        let mask = seen.mask_row(y).filter(|_| seen.zones.is_none());
        let (plane, within) = grid.locate(y);
        for (x, (label, &given)) in
            row.iter_mut().zip(init.slice(s![plane, within, ..])).enumerate()
        {
            *label =
                if given >= 0 && mask.is_none_or(|mask| mask[x]) { given as u32 } else { MISSING };
        }
    })?;
    let Some(partition) = partition else {
        drop(layer);
        return from_scratch(plan, features);
    };
    from_partition(plan, layer, partition)
}

fn from_partition<'a>(mut plan: Plan<'a>, layer: Layer<'a>, partition: Partition) -> Result<Fit> {
    let engine = plan.improve(layer, partition)?;
    plan.descend(engine, Vec::new())
}
