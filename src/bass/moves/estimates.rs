//! The parameters under which a fit updates its labels.
//!
//! Like the posterior modes, they are the data's means, with its variances and shapes shrunk
//! towards the priors'. There are two differences, because a fit starts with far smaller regions
//! than it ends with. The shrinkage has its own strengths (`sweep_colour_strength` and
//! `sweep_shape_strength`), and the target shape is scaled to each region's present size.

use std::ops::Range;

use super::costs::{Colours, Costs, Places};
use crate::Result;
use crate::bass::Model;
use crate::bass::batch::{BATCH, Column, columns, depth_columns, place_columns};
use crate::bass::math::{at_least, ln};
use crate::bass::model::SizePrior;
use crate::bass::tuned::tuned;
use crate::exec::{Executor, Vectors};
use crate::image::UNIT;
use crate::stats::Statistics;

tuned! {
    /// A pixel pays this share of the slope of the prior on size. All the pixels of a sweep see the
    /// sizes from before it, so at the full slope they would overshoot.
    SIZE_STRENGTH = 0.8;
}

impl Costs {
    /// Estimates every region's parameters. `area` is the mean area that the prior on size assumes.
    pub fn estimate(
        exec: &Executor,
        model: &Model,
        statistics: &Statistics,
        area: f64,
    ) -> Result<Self> {
        let (vectors, sizes) = (exec.vectors(), model.sizes(area));
        let strength = SIZE_STRENGTH.get() as f32;
        Self::from_parameters(
            exec,
            statistics,
            &[],
            #[inline(always)]
            |regions| places(model, sizes, strength, statistics, regions),
            #[inline(always)]
            |regions, quad| colours(vectors, model, statistics, regions, quad),
        )
    }
}

#[inline(always)]
fn places(
    model: &Model,
    sizes: SizePrior,
    size_strength: f32,
    statistics: &Statistics,
    regions: Range<usize>,
) -> Places {
    let sums = &statistics.places[regions.clone()];
    let mut plane = place_columns(sums);
    let mut depth = statistics.depths.as_ref().map(|depths| depth_columns(sums, &depths[regions]));
    let [n, _, _, xx, xy, yy] = &mut plane;
    // The squared side of a square of `n` pixels, or of a cube of `n` voxels.
    let faces = if depth.is_some() { n.map(|n| libm::cbrtf(n * n)) } else { *n };
    let strength = model.priors.sweep_shape_strength as f32;
    let shares = n.map(|n| 1.0 / (n + strength * n));
    let shrink = |scatters: &mut Column, axis: Option<usize>| {
        let per_face =
            axis.map_or(0.0, |axis| (model.priors.shape_scale * model.aspects[axis]) as f32 / 12.0);
        let blur = axis.map_or(0.0, |axis| model.blur[axis] as f32);
        for i in 0..BATCH {
            scatters[i] =
                (scatters[i] + (strength * faces[i] * per_face + blur) * n[i]) * shares[i];
        }
    };
    shrink(xx, Some(0));
    shrink(xy, None);
    shrink(yy, Some(1));
    if let Some([_, xz, yz, zz]) = &mut depth {
        shrink(xz, None);
        shrink(yz, None);
        shrink(zz, Some(2));
    }
    for n in n {
        *n = ln(*n) - size_strength * sizes.slope(*n);
    }
    Places { plane, depth }
}

#[inline(always)]
fn colours(
    vectors: Vectors,
    model: &Model,
    statistics: &Statistics,
    regions: Range<usize>,
    quad: usize,
) -> Colours {
    let (mut n, mut colours) = ([1.0; BATCH], [[0.0; BATCH]; 8]);
    for (n, place) in n.iter_mut().zip(&statistics.places[regions.clone()]) {
        *n = place.n as f32;
    }
    let sums = columns(
        vectors,
        regions.len(),
        #[inline(always)]
        |i| statistics.colours[(regions.start + i) * statistics.quads + quad].to_floats(),
    );
    colours[4..].fill([1.0; BATCH]);
    let strength = (model.priors.sweep_colour_strength * model.area) as f32;
    for (lane, prior) in model.channels[4 * quad..].iter().take(4).enumerate() {
        let expected = prior.expected_variance() as f32;
        let grain = model.grains[4 * quad + lane] as f32;
        for i in 0..BATCH {
            let mean = sums[lane][i] / n[i];
            let scatter = at_least(sums[4 + lane][i] - mean * sums[lane][i], 0.0) / (UNIT * UNIT);
            colours[lane][i] = mean / UNIT;
            colours[4 + lane][i] =
                (scatter + (strength + grain * n[i]) * expected) / (n[i] + strength);
        }
    }
    colours
}
