//! The parameters under which a fit updates its labels.
//!
//! Like the posterior modes, they are the data's means, with its variances and shapes shrunk
//! towards the priors'. They differ because a fit starts with far smaller regions
//! than it ends with. The shrinkage has its own strengths (`sweep_colour_strength` and
//! `sweep_shape_strength`). They and the target shape are scaled to each region's present size, or
//! large regions would seem the purer and swallow small ones. The variances are widened by the
//! grain, the blur and the leeway.

use std::ops::Range;

use super::costs::{Components, Costs, Parameters};
use crate::Result;
use crate::bass::Model;
use crate::bass::model::SizePrior;
use crate::bass::tuned::tuned;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT};
use crate::kernels::math::{at_least, ln, rough_exp2, rough_log2};
use crate::kernels::pixels::cross;
use crate::kernels::records::{BATCH, Column};
use crate::stats::Moments;

tuned! {
    /// A pixel pays this share of the slope of the prior on size. All the pixels of a sweep see the
    /// sizes from before it, so at the full slope they would overshoot.
    SIZE_STRENGTH = 0.258;
}

struct Estimates<'a> {
    model: &'a Model,
    moments: &'a Moments,
    sizes: SizePrior,
    size_strength: f32,
}

impl Costs {
    /// Estimates every region's parameters.
    pub fn estimate(
        exec: &Executor,
        features: &Features,
        model: &Model,
        moments: &Moments,
    ) -> Result<Self> {
        let (sizes, size_strength) =
            (model.sizes(moments.mean_area(moments.regions())), SIZE_STRENGTH.get() as f32);
        Self::new(
            exec,
            features,
            moments.regions(),
            &[],
            &Estimates { model, moments, sizes, size_strength },
        )
    }
}

impl Parameters for Estimates<'_> {
    #[inline(always)]
    fn fill(&self, vectors: Vectors, regions: Range<usize>, record: usize, out: &mut Components) {
        let (records, axes, mut n) = (self.moments.records, self.moments.axes, [1.0; BATCH]);
        for (n, &area) in n.iter_mut().zip(&self.moments.areas[regions.clone()]) {
            *n = area as f32;
        }
        let (all, len) = (&self.moments.all()[regions.start * records..], regions.len());
        let rows = out.means.rows.iter_mut().zip(&mut out.variances.rows);
        for ((mean, scatter), own) in rows.zip(all.chunks_exact(records)) {
            (*mean, *scatter) = (own[record].mean, own[record].scatter);
        }
        out.means.fill_columns(vectors, len);
        out.variances.fill_columns(vectors, len);
        self.shrink_channels(&n, record, &mut out.variances.columns[4..]);

        let [first, second, third, ..] = &mut out.variances.columns;
        if record == 0 {
            for i in 0..BATCH {
                third[i] = cross(first[i], second[i], third[i]);
                out.means.columns[3][i] = ln(n[i]) - self.size_strength * self.sizes.slope(n[i]);
            }
            self.shrink_shape(&n, [(first, Some(0)), (second, Some(1)), (third, None)]);
        } else if record + 1 < axes {
            for i in 0..len {
                let [xx, yy, ..] = all[i * records].scatter;
                (second[i], third[i]) =
                    (cross(xx, first[i], second[i]), cross(yy, first[i], third[i]));
            }
            self.shrink_shape(&n, [(first, Some(2)), (second, None), (third, None)]);
        }
    }
}

impl Estimates<'_> {
    /// Turns scatters into covariances. Those on the diagonal come with their axis.
    #[inline(always)]
    fn shrink_shape(&self, n: &Column, scatters: [(&mut Column, Option<usize>); 3]) {
        let Model { priors, aspects, blur, leeway, .. } = self.model;
        let strength = priors.sweep_shape_strength as f32;
        // The squared side of a square of `n` pixels, or of a cube of `n` voxels.
        let (power, mut faces, mut shares) = (2.0 / self.moments.axes as f32, *n, *n);
        for i in 0..BATCH {
            faces[i] = rough_exp2(power * rough_log2(n[i]));
            shares[i] = leeway.place as f32 / (n[i] + strength * n[i]);
        }
        for (scatters, axis) in scatters {
            let per_face =
                axis.map_or(0.0, |axis| (priors.shape_scale * aspects[axis]) as f32 / 12.0);
            let (blur, least) = axis.map_or((0.0, f32::MIN), |axis| (blur[axis] as f32, 0.0));
            for i in 0..BATCH {
                let prior = (strength * faces[i] * per_face + blur) * n[i];
                scatters[i] = (at_least(scatters[i], least) + prior) * shares[i];
            }
        }
    }

    #[inline(always)]
    fn shrink_channels(&self, n: &Column, record: usize, scatters: &mut [Column]) {
        let Model { priors, channels, grains, leeway, .. } = self.model;
        let strength = priors.sweep_colour_strength as f32;
        let shares = n.map(|n| leeway.colour as f32 / (n + strength * n));
        for ((prior, &grain), scatters) in
            channels.iter().zip(grains).skip(4 * record).zip(scatters)
        {
            let (expected, grain) = (prior.expected_variance() as f32 * UNIT * UNIT, grain as f32);
            for i in 0..BATCH {
                scatters[i] =
                    (at_least(scatters[i], 0.0) + (strength + grain) * expected * n[i]) * shares[i];
            }
        }
    }
}
