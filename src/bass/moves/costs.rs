//! The mixture's components, laid out so that a label's cost is one weighted sum of squares.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::bass::batch::{BATCH, Column, Record};
use crate::bass::math::{at_least, determinant, ln, regress};
use crate::exec::Executor;
use crate::image::{Quad, UNIT};
use crate::stats::Statistics;
use crate::{Result, memory};

/// Eight terms of the form `weight * (value - mean)^2`, which fill one cache line.
///
/// A component's first `Terms` are for (x, y, x + y, 0) and four channels. The term in x + y
/// carries the covariance's cross term. The term in 0 has a mean of 1, so its weight is the cost's
/// constant. Each further quad of channels takes the upper half of another `Terms`. In a volume,
/// the lower half of the second `Terms` is for (z, x + z, y + z, 0).
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C, align(64))]
pub struct Terms {
    pub mean: Record,
    pub weight: Record,
}

pub struct Costs {
    pub terms: Vec<Terms>,
    /// The number of `Terms` for each component: one for each quad, and in a volume at least two.
    stride: usize,
}

/// A batch of components' positions.
pub struct Places {
    /// The log weights, centres (x, y) and covariances (xx, xy, yy).
    pub plane: [Column; 6],
    /// In a volume, the centres' z and the covariances (xz, yz, zz).
    pub depth: Option<[Column; 4]>,
}

/// For a batch of components, the means of four channels and then their variances, in CIELAB units.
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
        let stride = quads.max(1 + usize::from(statistics.depths.is_some()));
        let mut terms: Vec<Terms> = memory::zeroed(statistics.regions() * stride)?;
        let len = exec.task_len(statistics.regions(), 12 * quads);
        exec.map(terms.chunks_mut(len * stride).enumerate(), |(task, terms)| {
            vectors.run(
                #[inline(always)]
                || {
                    for (batch, terms) in terms.chunks_mut(BATCH * stride).enumerate() {
                        let first = task * len + batch * BATCH;
                        let regions = first..first + terms.len() / stride;
                        let mut log_variances = [0.0; BATCH];
                        for quad in 0..quads {
                            set_colours(
                                &mut terms[quad..],
                                stride,
                                colours(regions.clone(), quad),
                                grains.get(4 * quad..).unwrap_or_default(),
                                &mut log_variances,
                            );
                        }
                        set_places(terms, stride, &places(regions), &log_variances);
                    }
                },
            );
        })?;
        Ok(Self { terms, stride })
    }

    pub fn count(&self) -> usize {
        self.terms.len() / self.stride
    }

    /// The cost saved by moving a pixel from the first label to the second, as eight parts to sum.
    pub fn savings(
        &self,
        labels: [u32; 2],
        place: [usize; 3],
        pixel: impl Iterator<Item = Quad> + Clone,
    ) -> Record {
        let [before, after] = labels.map(|label| self.cost(label, place, pixel.clone()));
        std::array::from_fn(|part| before[part] - after[part])
    }

    fn cost(&self, label: u32, place: [usize; 3], mut pixel: impl Iterator<Item = Quad>) -> Record {
        let ([x, y, z], mut parts) = (place.map(|coordinate| coordinate as f32), [0.0; 8]);
        let own = &self.terms[label as usize * self.stride..][..self.stride];
        for (index, terms) in own.iter().enumerate() {
            let [p, q, r] = if index == 0 { [x, y, x + y] } else { [z, x + z, y + z] };
            let [a, b, c, d] = pixel.next().unwrap_or_default().map(f32::from);
            for (i, value) in [p, q, r, 0.0, a, b, c, d].into_iter().enumerate() {
                parts[i] += (value - terms.mean[i]) * (value - terms.mean[i]) * terms.weight[i];
            }
        }
        parts
    }
}

/// Sets the channel half of every `stride`-th entry of `terms`, and adds these channels' share of
/// each component's constant to `log_variances`.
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
fn set_places(terms: &mut [Terms], stride: usize, places: &Places, log_variances: &Column) {
    let ([log_weight, x, y, xx, xy, yy], mut weights) = (&places.plane, [[0.0; BATCH]; 4]);
    for i in 0..BATCH {
        let determinant = determinant([xx[i], xy[i], yy[i]]);
        let half = 0.5 / determinant;
        (weights[0][i], weights[1][i], weights[2][i]) =
            ((yy[i] + xy[i]) * half, (xx[i] + xy[i]) * half, -xy[i] * half);
        weights[3][i] = 0.5 * (log_variances[i] + ln(determinant)) - log_weight[i];
    }
    if let Some([z, xz, yz, zz]) = &places.depth {
        // Expands (z - a x - b y)² into the squares of x, y, z, x + y, x + z and y + z.
        for (i, terms) in (0..BATCH).zip(terms[1..].iter_mut().step_by(stride)) {
            let ([a, b], residual) = regress([xx[i], xy[i], yy[i]], [xz[i], yz[i], zz[i]]);
            let half = 0.5 / residual;
            weights[0][i] += a * (a - b + 1.0) * half;
            weights[1][i] += b * (b - a + 1.0) * half;
            weights[2][i] += a * b * half;
            weights[3][i] += 0.5 * ln(residual);
            terms.mean[..3].copy_from_slice(&[z[i], x[i] + z[i], y[i] + z[i]]);
            terms.weight[..3].copy_from_slice(&[(1.0 + a + b) * half, -a * half, -b * half]);
        }
    }
    for (i, terms) in (0..BATCH).zip(terms.iter_mut().step_by(stride)) {
        terms.mean[..4].copy_from_slice(&[x[i], y[i], x[i] + y[i], 1.0]);
        terms.weight[..4].copy_from_slice(&weights.each_ref().map(|column| column[i]));
    }
}
