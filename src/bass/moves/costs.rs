//! The mixture's components, laid out so that a label's cost is one weighted sum of squares.

use std::ops::Range;

use bytemuck::Zeroable;

use crate::exec::{Executor, Vectors};
use crate::image::Features;
use crate::kernels::math::{at_least, determinant, ln, regress};
use crate::kernels::pixels::Layout;
use crate::kernels::prices::Terms;
use crate::kernels::records::{BATCH, Column, Table};
use crate::{Result, memory};

pub struct Costs {
    /// For each component, an entry for each of a pixel's records.
    pub terms: Vec<Terms>,
}

/// The parameters of a batch of components, for one of a pixel's records.
///
/// The last four columns are the channels' means and variances, in fixed point. In the first record
/// the others are (x, y, nothing, the log weight) and (xx, yy, xy). In a volume's second they are
/// (z) and (zz, xz, yz).
#[derive(Zeroable)]
pub struct Components {
    pub means: Table,
    pub variances: Table,
}

pub trait Parameters: Sync {
    /// A channel that the image lacks must get a mean of 0.
    fn fill(&self, vectors: Vectors, regions: Range<usize>, record: usize, out: &mut Components);
}

impl Costs {
    /// Makes each cost -ln(weight * N(position) * N(channels)), up to a shared constant. `grains`
    /// are variances that every pixel has in addition, or are empty.
    pub fn new(
        exec: &Executor,
        features: &Features,
        count: usize,
        grains: &[f32],
        parameters: &impl Parameters,
    ) -> Result<Self> {
        let (records, vectors) = (Layout::of(features).records, exec.vectors());
        let mut terms: Vec<Terms> = memory::zeroed(count * records)?;
        let len = exec.task_len(count, 6 * records);
        exec.map(terms.chunks_mut(len * records).enumerate(), |(task, terms)| {
            let (mut first, mut later) = (Components::zeroed(), Components::zeroed());
            vectors.run(
                #[inline(always)]
                || {
                    for (batch, terms) in terms.chunks_mut(BATCH * records).enumerate() {
                        let start = task * len + batch * BATCH;
                        let (regions, mut constants) =
                            (start..start + terms.len() / records, [0.0; BATCH]);
                        parameters.fill(vectors, regions.clone(), 0, &mut first);
                        let plane = first.invert_plane(&mut constants);
                        for record in (0..records).rev() {
                            if record > 0 {
                                parameters.fill(vectors, regions.clone(), record, &mut later);
                                match record + 1 < features.grid.axes() {
                                    true => later.invert_depth(&mut first, &plane, &mut constants),
                                    false => later.variances.columns[..4].fill([0.0; BATCH]),
                                }
                            }
                            let own = if record > 0 { &mut later } else { &mut first };
                            let channels = features.channels.saturating_sub(4 * record);
                            own.invert_channels(
                                channels,
                                grains.get(4 * record..).unwrap_or(&[]),
                                &mut constants,
                            );
                            own.means.columns[3] = [1.0; BATCH];
                            own.variances.columns[3] =
                                if record > 0 { [0.0; BATCH] } else { constants };
                            own.means.fill_rows(vectors, regions.len());
                            own.variances.fill_rows(vectors, regions.len());
                            let rows = own.means.rows.iter().zip(&own.variances.rows);
                            for (terms, (mean, weight)) in terms.chunks_exact_mut(records).zip(rows)
                            {
                                terms[record].mean = *mean;
                                terms[record].weight = *weight;
                            }
                        }
                    }
                },
            );
        })?;
        Ok(Self { terms })
    }
}

/// Each step turns some variances into the weights of `Terms`, and adds to the cost's constant.
impl Components {
    #[inline(always)]
    fn invert_channels(&mut self, channels: usize, grains: &[f32], constants: &mut Column) {
        let mut products = [1.0; BATCH];
        for (lane, variances) in self.variances.columns[4..].iter_mut().enumerate() {
            if lane >= channels {
                *variances = [0.0; BATCH];
                continue;
            }
            let grain = grains.get(lane).copied().unwrap_or(0.0);
            for i in 0..BATCH {
                // Scaled so that the product of four stays within the range of an `f32`.
                products[i] *= at_least(variances[i], 1e-4) * (1.0 / 4096.0);
                variances[i] = 0.5 / at_least(variances[i], 1e-4);
                constants[i] += grain * variances[i];
            }
        }
        (0..BATCH).for_each(|i| constants[i] += 0.5 * ln(products[i]));
    }

    /// Returns the covariances (xx, xy, yy).
    #[inline(always)]
    fn invert_plane(&mut self, constants: &mut Column) -> [Column; 3] {
        let ([x, y, sum, log_weight, ..], [xx, yy, xy, ..]) =
            (&mut self.means.columns, &mut self.variances.columns);
        let plane = [*xx, *xy, *yy];
        for i in 0..BATCH {
            let determinant = determinant([xx[i], xy[i], yy[i]]);
            let half = 0.5 / determinant;
            (xx[i], yy[i], xy[i]) = ((yy[i] + xy[i]) * half, (xx[i] + xy[i]) * half, -xy[i] * half);
            sum[i] = x[i] + y[i];
            constants[i] += 0.5 * ln(determinant) - log_weight[i];
        }
        plane
    }

    /// Expands (z - a x - b y)² into the squares of x, y, z, x + y, x + z and y + z.
    #[inline(always)]
    fn invert_depth(
        &mut self,
        first: &mut Self,
        [xx, xy, yy]: &[Column; 3],
        constants: &mut Column,
    ) {
        let ([z, with_x, with_y, ..], [zz, xz, yz, ..]) =
            (&mut self.means.columns, &mut self.variances.columns);
        let ([x, y, ..], weights) = (&first.means.columns, &mut first.variances.columns);
        for i in 0..BATCH {
            let ([a, b], residual) = regress([xx[i], xy[i], yy[i]], [xz[i], yz[i], zz[i]]);
            let half = 0.5 / residual;
            weights[0][i] += a * (a - b + 1.0) * half;
            weights[1][i] += b * (b - a + 1.0) * half;
            weights[2][i] += a * b * half;
            constants[i] += 0.5 * ln(residual);
            (with_x[i], with_y[i]) = (x[i] + z[i], y[i] + z[i]);
            (zz[i], xz[i], yz[i]) = ((1.0 + a + b) * half, -a * half, -b * half);
        }
    }
}
