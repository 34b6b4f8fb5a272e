//! The order of the moves.
//!
//! A fit smooths the image if it is noisy, and reduces (downsamples) it until a superpixel is a few
//! pixels wide. Each resolution is a *layer*. On the coarsest, it starts with several times too
//! many regions, the *cells*, and merges them down to the count. On each finer layer, sweeps refine
//! the borders. At full resolution, splits by tone find the details that the reduction hid. So
//! borders move in large steps first, and the result depends little on the image's size.

mod cells;
mod gaps;
mod plan;
mod pyramid;
mod reduction;
mod rounds;
mod smoothing;

use ndarray::{ArrayViewD, Axis, Ix3, s};

pub use plan::Plan;
pub use pyramid::{Layer, MISSING, pyramid};

use super::moves::{Lineage, Round};
use super::{AreaLimits, Model, Priors};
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
            adaptive: false,
            regularity: 1.0,
            priors: Priors::default(),
            limits: AreaLimits::NONE,
        }
    }
}

pub struct Fit {
    pub lattice: Lattice,
    pub statistics: Statistics,
    pub model: Model,
    pub history: Vec<Round>,
    pub(crate) lineage: Lineage,
}

/// Segments an image from scratch. Like `refine`, it changes `features` to what the model saw:
/// smoothed if they are noisy, and with their gaps bridged.
pub fn fit(exec: &Executor, features: &mut Features, settings: Settings) -> Result<Fit> {
    features.grid = features.grid.laid_flat();
    from_scratch(Plan::new(exec, features, settings)?, features)
}

fn from_scratch(mut plan: Plan, features: &mut Features) -> Result<Fit> {
    let layers = pyramid(plan.exec, features, plan.depth())?;
    let progress = plan.merge_down(&layers[layers.len() - 1])?.pause();
    plan.descend(layers, progress)
}

/// Improves any label map of the image's size. Pixels with negative labels take a neighbour's. If
/// there are zones, no label may be negative or occur in two zones.
pub fn refine(
    exec: &Executor,
    features: &mut Features,
    init: ArrayViewD<i32>,
    settings: Settings,
) -> Result<Fit> {
    features.grid = features.grid.laid_flat();
    let grid = features.grid;
    let init = if grid.is_turned { init.reversed_axes() } else { init };
    let init = if grid.is_volume { init } else { init.insert_axis(Axis(0)) };
    let init = init.into_dimensionality::<Ix3>().expect("the image's shape");

    let mut plan = Plan::new(exec, features, settings)?;
    // A reduced image would lose the thin regions and the exact borders that were given.
    let layers = pyramid(exec, features, 0)?;
    let layer = &layers[0];
    let partition = layer.adopt_without_specks(exec, plan.target, |y, row| {
        // A left-out pixel that took its label from a neighbour might link two zones.
        let mask = layer.features.mask_row(y).filter(|_| layer.features.zones.is_none());
        let (plane, within) = grid.locate(y);
        for (x, (label, &given)) in
            row.iter_mut().zip(init.slice(s![plane, within, ..])).enumerate()
        {
            *label =
                if given >= 0 && mask.is_none_or(|mask| mask[x]) { given as u32 } else { MISSING };
        }
    })?;
    let Some(partition) = partition else { return from_scratch(plan, features) };
    let progress = plan.improve(layer, partition)?.pause();
    plan.descend(layers, progress)
}
