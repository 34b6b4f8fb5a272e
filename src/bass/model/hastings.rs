//! The Hastings ratios of splits and merges, many at a time.
//!
//! A region's evidence is ln Γ(n) + ln f(its pixels), and by equation (12) ln H_split = ln α +
//! evidence(left) + evidence(right) - evidence(whole). A merge has the inverse ratio. Terms linear
//! in n cancel in the ratio and are left out. What remains is the `log_normaliser` of
//! [`super::Nig`] and [`super::Niw`], written again here so that it vectorises. The priors on the
//! means are so vague that their contribution to the scatters is left out too.
//!
//! The channels' variances are tempered, and the priors on sizes and on borders multiply the ratio.

use bytemuck::Zeroable;
use fearless_simd::{f32x8, prelude::*};

use super::borders::{BorderPrior, Measurements};
use super::{Model, SizePrior};
use crate::exec::{Executor, Vectors, vectorised};
use crate::image::{Features, UNIT};
use crate::kernels::math::{
    HALF_LN_TWO_PI, at_least, at_most, determinant, ln, regress, stirling_rest,
};
use crate::kernels::pixels::cross;
use crate::kernels::records::{BATCH, Column, Record, Table};
use crate::regions::Sums;
use crate::stats::{Centred, Moments};
use crate::{Result, memory};

/// The cap on a ratio of variances, so that the product of four does not overflow an `f32`.
const MOST_VARIANCE: f32 = 1e9;

/// A region's area; its evidence in two parts, that of its channels' variances and the rest less the
/// cost of its size; and its mean texture.
type Standing = [f32; 4];

pub struct Hastings<'a> {
    model: &'a Model,
    vectors: Vectors,
    sizes: SizePrior,
    borders: BorderPrior,
    texture: Option<usize>,
    /// For each channel, half its grain and half its expected precision in fixed point.
    channels: Vec<[f32; 2]>,
    /// The constant in every split's ratio: the normalisers of the extra region's priors.
    offset: f32,
    summaries: Vec<Standing>,
}

/// A batch of regions or of unions.
#[derive(Zeroable)]
struct Batch {
    /// The summaries of the two regions, and the sums along their border.
    parts: Table,
    borders: Table,
    /// The scatters of the first record, and of each later one in turn.
    scatters: [Table; 2],
}

/// The evidence of a batch in its two parts, and the log of the posterior's variance over the
/// prior's, summed over the channels.
type Weights = [Column; 3];

impl<'a> Hastings<'a> {
    /// `area` is the mean area that the prior on size assumes.
    pub fn new(
        exec: &Executor,
        model: &'a Model,
        features: &Features,
        moments: &Moments,
        area: f64,
    ) -> Result<Self> {
        let channels = model.channels.iter().zip(&model.grains).map(|(prior, &grain)| {
            [0.5 * grain as f32, 0.5 / (UNIT * UNIT * prior.expected_variance() as f32)]
        });
        let mut new = Self {
            model,
            vectors: exec.vectors(),
            sizes: model.sizes(area),
            borders: BorderPrior::new(model, features),
            texture: features.texture(),
            channels: channels.collect(),
            offset: offset(model),
            summaries: Vec::new(),
        };
        new.summaries =
            new.summarise(exec, moments, &memory::collect(0..moments.regions() as u32)?)?;
        Ok(new)
    }

    /// Weighs again some regions that have changed.
    pub fn update(&mut self, exec: &Executor, moments: &Moments, regions: &[u32]) -> Result<()> {
        for (&region, summary) in regions.iter().zip(self.summarise(exec, moments, regions)?) {
            self.summaries[region as usize] = summary;
        }
        Ok(())
    }

    /// ln (H_split / α) of each pair of regions, against its union. `sums` are those along their
    /// borders. If it is empty, the prior on borders is left out.
    pub fn log_ratios(
        &self,
        exec: &Executor,
        moments: &Moments,
        pairs: &[[u32; 2]],
        sums: &[Sums],
    ) -> Result<Vec<f32>> {
        let mut ratios = memory::zeroed(pairs.len())?;
        let len = exec.task_len(pairs.len(), 4 * moments.records);
        exec.map(
            pairs.chunks(len).zip(ratios.chunks_mut(len)).enumerate(),
            |(task, (pairs, ratios))| {
                let (mut batch, mut sums) =
                    (Batch::zeroed(), sums.get(task * len..).unwrap_or_default().chunks(BATCH));
                for (pairs, ratios) in pairs.chunks(BATCH).zip(ratios.chunks_mut(BATCH)) {
                    self.compare(moments, (pairs, sums.next()), &mut batch, ratios);
                }
            },
        )?;
        Ok(ratios)
    }

    fn summarise(
        &self,
        exec: &Executor,
        moments: &Moments,
        regions: &[u32],
    ) -> Result<Vec<Standing>> {
        let mut summaries: Vec<Standing> = memory::zeroed(regions.len())?;
        let len = exec.task_len(regions.len(), 4 * moments.records);
        exec.map(regions.chunks(len).zip(summaries.chunks_mut(len)), |(regions, summaries)| {
            let (mut scatters, mut n) = (Zeroable::zeroed(), [1.0; BATCH]);
            for (regions, summaries) in regions.chunks(BATCH).zip(summaries.chunks_mut(BATCH)) {
                let regions = regions.iter().map(|&region| region as usize);
                n.iter_mut()
                    .zip(regions.clone())
                    .for_each(|(n, region)| *n = moments.areas[region] as f32);
                let [colour, rest, _] = self.weigh(
                    &mut scatters,
                    &n,
                    (regions.len(), moments.records),
                    &|index, rows| {
                        rows.iter_mut()
                            .zip(regions.clone())
                            .for_each(|(row, it)| *row = moments.of(it)[index].scatter);
                    },
                );
                for (i, (summary, region)) in (0..BATCH).zip(summaries.iter_mut().zip(regions)) {
                    let texture = self.texture.map_or(0.0, |it| moments.channel(region, it)[0]);
                    *summary = [n[i], colour[i], rest[i], texture];
                }
            }
        })?;
        Ok(summaries)
    }

    fn compare(
        &self,
        moments: &Moments,
        (pairs, sums): (&[[u32; 2]], Option<&[Sums]>),
        batch: &mut Batch,
        out: &mut [f32],
    ) {
        let Batch { parts, borders, scatters } = batch;
        for (row, &[a, b]) in parts.rows.iter_mut().zip(pairs) {
            row[..4].copy_from_slice(&self.summaries[a as usize]);
            row[4..].copy_from_slice(&self.summaries[b as usize]);
        }
        parts.fill_columns(self.vectors, pairs.len());
        if let Some(sums) = sums {
            (borders.rows.iter_mut().zip(sums))
                .for_each(|(row, sums)| (0..4).for_each(|i| row[i] = sums[i] as i32 as f32));
            borders.fill_columns(self.vectors, pairs.len());
        }
        let [
            ours,
            our_colour,
            our_rest,
            our_texture,
            theirs,
            their_colour,
            their_rest,
            their_texture,
        ] = &parts.columns;
        self.vectors.run(
            #[inline(always)]
            || {
                let [mut n, mut stakes, mut gains, mut ratios] = [[0.0; BATCH]; 4];
                (0..BATCH).for_each(|i| {
                    (n[i], stakes[i]) =
                        (ours[i] + theirs[i], ours[i] * theirs[i] / (ours[i] + theirs[i]))
                });
                let [colour, rest, log_variances] =
                    &self.weigh(scatters, &n, (pairs.len(), moments.records), &|index, rows| {
                        pool_scatters(
                            self.vectors,
                            &moments.all()[index..],
                            moments.records,
                            pairs,
                            &stakes,
                            rows,
                        )
                    });
                (0..BATCH).for_each(|i| gains[i] = our_colour[i] + their_colour[i] - colour[i]);
                if sums.is_some() {
                    let (sums, textures) = (&borders.columns, [our_texture, their_texture]);
                    ratios = self.borders.costs(Measurements {
                        sums,
                        stakes: &stakes,
                        textures,
                        gains: &gains,
                        log_variances,
                    });
                }
                (0..BATCH).for_each(|i| {
                    ratios[i] += gains[i] + (our_rest[i] + their_rest[i] - rest[i]) + self.offset
                });
                out.copy_from_slice(&ratios[..out.len()]);
            },
        )
    }

    /// Weighs `len` regions of `n` pixels. `read(record, rows)` gives their scatters.
    #[inline(never)]
    fn weigh(
        &self,
        scatters: &mut [Table; 2],
        n: &Column,
        (len, records): (usize, usize),
        read: &dyn Fn(usize, &mut [Record; BATCH]),
    ) -> Weights {
        self.vectors.run(
            #[inline(always)]
            || self.evidence(scatters, n, (len, records), read),
        )
    }

    #[inline(always)]
    fn evidence(
        &self,
        scatters: &mut [Table; 2],
        n: &Column,
        (len, records): (usize, usize),
        read: &dyn Fn(usize, &mut [Record; BATCH]),
    ) -> Weights {
        let ([mut from_variances, mut rest, mut log_variances], mut per_a) =
            ([[0.0; BATCH]; 3], [0.0; BATCH]);
        let prior_a = self.model.channels[0].a as f32;
        for i in 0..BATCH {
            per_a[i] = 1.0 / (prior_a + n[i] / 2.0);
        }
        // The second record comes last, so that its positions are still there afterwards.
        for index in (0..records).rev() {
            let scatters = &mut scatters[index.min(1)];
            read(index, &mut scatters.rows);
            scatters.fill_columns(self.vectors, len);
            // Equation (8), with one logarithm for every four channels.
            let Some(channels) = self.channels.chunks(4).nth(index) else { continue };
            let mut products = [1.0; BATCH];
            for (&[grain, precision], scatters) in channels.iter().zip(&scatters.columns[4..]) {
                for i in 0..BATCH {
                    let b = prior_a + grain * n[i] + at_least(scatters[i], 0.0) * precision;
                    products[i] *= at_most(b * per_a[i], MOST_VARIANCE);
                }
            }
            (0..BATCH).for_each(|i| log_variances[i] += ln(products[i]));
        }

        // Equations (10) and (11), by Stirling's series and the duplication formula.
        let ([xx, yy, of_xy, ..], niw) = (&scatters[0].columns, &self.model.place);
        let (blur, count) = (self.model.blur.map(|blur| blur as f32), self.channels.len() as f32);
        let (lambda, prior_nu) = ([0, 2, 5].map(|entry| niw.lambda[entry] as f32), niw.nu as f32);
        let widened = |i: usize, axis: usize, scatter: f32| {
            lambda[axis] + blur[axis] * n[i] + at_least(scatter, 0.0)
        };
        let shape = |i: usize, scale: f32| {
            [
                widened(i, 0, xx[i]) * scale,
                cross(xx[i], yy[i], of_xy[i]) * scale,
                widened(i, 1, yy[i]) * scale,
            ]
        };
        let (tempering, sizes) = (self.model.tempering as f32, self.sizes);
        // Short loops, whose steps do not wait for each other, keep the processor busy.
        let [mut a, mut nu, mut determinants] = [[0.0; BATCH]; 3];
        for i in 0..BATCH {
            (a[i], nu[i]) = (prior_a + n[i] / 2.0, prior_nu - 1.0 + n[i]);
            determinants[i] = determinant(shape(i, 1.0 / nu[i]));
            from_variances[i] = -a[i] * tempering * log_variances[i];
        }
        let mut logs = [*n, a, nu, determinants];
        logs.as_flattened_mut().iter_mut().for_each(|it| *it = ln(*it));
        let [log_n, log_a, log_nu, log_determinants] = &logs;
        for i in 0..BATCH {
            let colour = count * (stirling_rest(a[i]) - log_a[i] / 2.0);
            let location =
                stirling_rest(nu[i]) - 1.5 * log_nu[i] - (nu[i] + 1.0) / 2.0 * log_determinants[i];
            // ln Γ(n), and the terms in κ* for the centre and each channel, with κ* taken as n.
            let counts = stirling_rest(n[i]) + (n[i] - 1.5 - count / 2.0) * log_n[i];
            rest[i] = counts + colour + location;
        }
        (0..BATCH).for_each(|i| rest[i] -= sizes.cost(n[i]));
        if niw.axes == 3 {
            let [zz, of_xz, of_yz, ..] = &scatters[1].columns;
            for i in 0..BATCH {
                let degrees = prior_nu - 2.0 + n[i];
                let (xz, yz) = (cross(xx[i], zz[i], of_xz[i]), cross(yy[i], zz[i], of_yz[i]));
                let (zz, scale) = (widened(i, 2, zz[i]), 1.0 / degrees);
                let (_, residual) = regress(shape(i, scale), [xz * scale, yz * scale, zz * scale]);
                rest[i] += third_axis(degrees, residual) - log_n[i] / 2.0;
            }
        }
        [from_variances, rest, log_variances]
    }
}

vectorised!(
    /// The scatters of each pair's union, from every `records`-th entry of `all`.
    fn pool_scatters<S: Simd>(
        simd: S,
        all: &[Centred],
        records: usize,
        pairs: &[[u32; 2]],
        stakes: &Column,
        rows: &mut [Record; BATCH],
    ) {
        for (pair, (row, &stake)) in pairs.iter().zip(rows.iter_mut().zip(stakes)) {
            let (a, b) = (&all[pair[0] as usize * records], &all[pair[1] as usize * records]);
            let shift = f32x8::load_array(simd, a.mean) - f32x8::load_array(simd, b.mean);
            let within = f32x8::load_array(simd, a.scatter) + f32x8::load_array(simd, b.scatter);
            *row = (within + shift * shift * stake).to_array();
        }
    }
);

/// The constant in a split's ratio. It is minus what `weigh` gives for the priors alone, plus the
/// constant of Stirling's formula for the extra ln Γ(n).
fn offset(model: &Model) -> f32 {
    let (a, nu) = (model.channels[0].a as f32, model.place.nu as f32 - 1.0);
    let colour = model.channels.len() as f32 * (stirling_rest(a) - ln(a) / 2.0);
    let [xx, _, yy, _, _, zz] = model.place.lambda.map(|entry| entry as f32);
    let mut location =
        stirling_rest(nu) - 1.5 * ln(nu) - (nu + 1.0) / 2.0 * (ln(xx / nu) + ln(yy / nu));
    if model.place.axes == 3 {
        location += third_axis(nu - 1.0, zz / (nu - 1.0));
    }
    HALF_LN_TWO_PI - colour - location - model.vagueness() as f32
}

/// The term that z adds to equation (11). `degrees` is ν - 2, and `residual` is the variance of z
/// after regression on x and y.
#[inline]
fn third_axis(degrees: f32, residual: f32) -> f32 {
    let half = degrees / 2.0;
    stirling_rest(half) - 1.5 * ln(half) - (half + 1.0) * ln(residual)
}
