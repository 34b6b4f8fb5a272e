//! The mixture's components, laid out so that a label's cost is one weighted sum of squares.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::bass::batch::{BATCH, Column, Record};
use crate::bass::math::{at_least, ln};
use crate::exec::Executor;
use crate::image::{Quad, UNIT};
use crate::stats::Statistics;
use crate::{Result, memory};

/// Eight terms of the form `weight * (value - mean)^2`, which fill one cache line.
///
/// A component's first terms are for (x, y, x + y, 0) and four channels. The third carries the
/// covariance's cross term, and the fourth, whose mean is 1, the constant. Further channels have
/// further terms, four at a time in the upper half.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C, align(64))]
pub struct Terms {
    pub mean: Record,
    pub weight: Record,
}

pub struct Costs {
    /// One entry for each component's each quad of channels.
    pub terms: Vec<Terms>,
    quads: usize,
}

/// A batch of components' log weights, centres (x, y) and covariances (xx, xy, yy).
pub type Places = [Column; 6];
/// Their means of four channels, then the variances, in CIELAB units.
pub type Colours = [Column; 8];

impl Costs {
    /// Makes each cost -ln(weight * N(position) * N(channels)), up to a shared constant.
    /// `places(regions)` and `colours(regions, quad)` give the parameters of a batch. `grains`
    /// are variances that every pixel has in addition, or are empty.
    #[inline(always)]
    pub fn from_parameters(
        exec: &Executor,
        statistics: &Statistics,
        grains: &[f32],
        places: impl Fn(Range<usize>) -> Places + Sync,
        colours: impl Fn(Range<usize>, usize) -> Colours + Sync,
    ) -> Result<Self> {
        let (quads, vectors) = (statistics.quads, exec.vectors());
        let mut terms: Vec<Terms> = memory::zeroed(statistics.regions() * quads)?;
        let len = exec.task_len(statistics.regions(), 12 * quads);
        exec.map(terms.chunks_mut(len * quads).enumerate(), |(task, terms)| {
            vectors.run(
                #[inline(always)]
                || {
                    for (batch, terms) in terms.chunks_mut(BATCH * quads).enumerate() {
                        let first = task * len + batch * BATCH;
                        let regions = first..first + terms.len() / quads;
                        let mut log_variances = [0.0; BATCH];
                        for quad in 0..quads {
                            set_colours(
                                &mut terms[quad..],
                                quads,
                                colours(regions.clone(), quad),
                                grains.get(4 * quad..).unwrap_or_default(),
                                &mut log_variances,
                            );
                        }
                        set_places(terms, quads, places(regions), &log_variances);
                    }
                },
            );
        })?;
        Ok(Self { terms, quads })
    }

    pub fn count(&self) -> usize {
        self.terms.len() / self.quads
    }

    /// What a pixel's move from one label to the other saves, in eight parts that add up to it.
    pub fn savings(&self, labels: [u32; 2], x: usize, y: usize, pixel: &[Quad]) -> Record {
        let [before, after] = labels.map(|label| self.cost(label, x, y, pixel));
        std::array::from_fn(|part| before[part] - after[part])
    }

    fn cost(&self, label: u32, x: usize, y: usize, pixel: &[Quad]) -> Record {
        let mut parts = [0.0; 8];
        for (terms, quad) in self.terms[label as usize * self.quads..].iter().zip(pixel) {
            let [a, b, c, d] = quad.map(f32::from);
            for (i, value) in
                [x as f32, y as f32, x as f32 + y as f32, 0.0, a, b, c, d].into_iter().enumerate()
            {
                parts[i] += (value - terms.mean[i]) * (value - terms.mean[i]) * terms.weight[i];
            }
        }
        parts
    }
}

/// Sets every `stride`-th of `terms`, and adds to each component's sum of log variances.
#[inline(always)]
fn set_colours(
    terms: &mut [Terms],
    stride: usize,
    mut colours: Colours,
    grains: &[f32],
    log_variances: &mut Column,
) {
    let mut products = [1.0; BATCH];
    for lane in 0..4 {
        let grain = grains.get(lane).copied().unwrap_or(0.0);
        for i in 0..BATCH {
            let variance = at_least(colours[4 + lane][i], 1e-8);
            products[i] *= variance;
            log_variances[i] += grain / variance;
            (colours[lane][i], colours[4 + lane][i]) =
                (colours[lane][i] * UNIT, 0.5 / (UNIT * UNIT) / variance);
        }
    }
    for i in 0..BATCH {
        log_variances[i] += ln(products[i]);
    }
    for (i, terms) in (0..BATCH).zip(terms.iter_mut().step_by(stride)) {
        for lane in 0..4 {
            (terms.mean[4 + lane], terms.weight[4 + lane]) =
                (colours[lane][i], colours[4 + lane][i]);
        }
    }
}

#[inline(always)]
fn set_places(
    terms: &mut [Terms],
    stride: usize,
    [log_weight, x, y, xx, xy, yy]: Places,
    log_variances: &Column,
) {
    let mut weights = [[0.0; BATCH]; 4];
    for i in 0..BATCH {
        // Rounding could cancel the determinant of a long diagonal line.
        let determinant = at_least(xx[i] * yy[i] - xy[i] * xy[i], xx[i] * yy[i] * 1e-6);
        let half = 0.5 / determinant;
        (weights[0][i], weights[1][i], weights[2][i]) =
            ((yy[i] + xy[i]) * half, (xx[i] + xy[i]) * half, -xy[i] * half);
        weights[3][i] = 0.5 * (log_variances[i] + ln(determinant)) - log_weight[i];
    }
    for (i, terms) in (0..BATCH).zip(terms.iter_mut().step_by(stride)) {
        terms.mean[..4].copy_from_slice(&[x[i], y[i], x[i] + y[i], 1.0]);
        terms.weight[..4].copy_from_slice(&[
            weights[0][i],
            weights[1][i],
            weights[2][i],
            weights[3][i],
        ]);
    }
}
