//! The mixture's components, laid out so that a label's cost is one weighted sum of squares.

use bytemuck::Zeroable;

use super::Model;
use super::math::{at_least, ln};
use super::niw::{Symmetric, determinant};
use crate::exec::Executor;
use crate::image::{Quad, UNIT};
use crate::stats::Statistics;
use crate::tune::k;
use crate::{Result, memory};

/// Four terms of the form `weight * (value - mean)^2`.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
pub struct Terms {
    pub mean: [f32; 4],
    pub weight: [f32; 4],
}

/// The terms of position and of the first four channels, which fill one cache line.
///
/// Position enters as (x, y, x + y, 0). The third value carries the covariance's cross term, and
/// the fourth, whose mean is 1, the constant.
#[derive(Clone, Copy, Debug, Default, Zeroable)]
#[repr(C, align(64))]
pub struct Head {
    pub mean: [f32; 8],
    pub weight: [f32; 8],
}

pub struct Components {
    pub heads: Vec<Head>,
    /// The terms of any further channels, `tail_len` for each component.
    pub tails: Vec<Terms>,
    pub tail_len: usize,
}

/// Takes a component's parameters and keeps them as terms.
pub struct Slot<'a> {
    head: &'a mut Head,
    tail: &'a mut [Terms],
}

impl Slot<'_> {
    /// Sets the cost to -ln(weight * N(position) * N(channels)), up to a shared constant.
    /// `quad(i)` gives the means and variances of four channels.
    #[inline(always)]
    pub fn set(
        self,
        weight: f64,
        centre: [f64; 2],
        covariance: Symmetric,
        mut quad: impl FnMut(usize) -> ([f32; 4], [f32; 4]),
    ) {
        let mut log_variances = 0.0;
        let mut terms = |index| {
            let (means, variances) = quad(index);
            let variances = variances.map(|variance| at_least(variance, 1e-8));
            log_variances += ln((variances[0] * variances[1]) * (variances[2] * variances[3]));
            let weight = variances.map(|variance| 0.5 / (UNIT * UNIT) / variance);
            Terms { mean: means.map(|mean| mean * UNIT), weight }
        };
        let colour = terms(0);
        self.tail.iter_mut().enumerate().for_each(|(index, slot)| *slot = terms(index + 1));

        let ([x, y], [xx, xy, yy], det) = (centre, covariance, determinant(covariance));
        let constant = 0.5 * (log_variances + ln((det / (weight * weight)) as f32));
        let [x_weight, y_weight, sum_weight] =
            [yy + xy, xx + xy, -xy].map(|entry| (entry * (0.5 / det)) as f32);
        self.head.mean[..4].copy_from_slice(&[x as f32, y as f32, (x + y) as f32, 1.0]);
        self.head.weight[..4].copy_from_slice(&[x_weight, y_weight, sum_weight, constant]);
        self.head.mean[4..].copy_from_slice(&colour.mean);
        self.head.weight[4..].copy_from_slice(&colour.weight);
    }
}

impl Components {
    /// `fill(region, slot)` sets each component, in parallel.
    #[inline(always)]
    pub fn from_fn(
        exec: &Executor,
        regions: usize,
        quads: usize,
        fill: impl Fn(usize, Slot) + Sync,
    ) -> Result<Self> {
        let (tail_len, vectors) = (quads - 1, exec.vectors());
        let (mut heads, mut tails) =
            (memory::zeroed(regions)?, memory::zeroed(regions * tail_len)?);
        let len = exec.task_len(regions, 24 * quads);
        let mut rest = &mut tails[..];
        let chunks = heads.chunks_mut(len).enumerate().map(|(index, heads)| {
            (index * len, rest.split_off_mut(..heads.len() * tail_len).unwrap_or_default(), heads)
        });
        exec.map(chunks, |(first, tails, heads)| {
            vectors.run(
                #[inline(always)]
                || {
                    for (index, head) in heads.iter_mut().enumerate() {
                        fill(
                            first + index,
                            Slot { head, tail: &mut tails[index * tail_len..][..tail_len] },
                        );
                    }
                },
            );
        })?;
        Ok(Self { heads, tails, tail_len })
    }

    /// The estimates that `fit`'s label updates use: the data's means, and its variances and
    /// shapes shrunk towards the priors'.
    pub fn estimate(exec: &Executor, model: &Model, statistics: &Statistics) -> Result<Self> {
        let priors = &model.priors;
        let strength = (priors.sweep_colour_strength * model.area) as f32;
        let mut expected = vec![[1.0; 4]; statistics.quads];
        for (variance, prior) in expected.as_flattened_mut().iter_mut().zip(&model.channels) {
            *variance = (prior.b / prior.a * k(14, 1.0)) as f32;
        }
        expected[0][0] *= k(15, 1.0) as f32;
        let mut is_channel = vec![[0.0; 4]; statistics.quads];
        is_channel.as_flattened_mut()[..model.channels.len()].fill(1.0);
        let (scale, mix, wp, smix) = (k(16, 1.0), k(17, 0.0), k(18, 0.0), k(19, 0.0) as f32);
        Self::from_fn(
            exec,
            statistics.regions(),
            statistics.quads,
            #[inline(always)]
            |region, slot| {
                let place = statistics.places[region].moments();
                let ([xx, xy, yy], n) = (place.scatter, place.n);
                let pull = priors.sweep_shape_strength * (n + mix * (model.area - n));
                let round = pull * priors.shape_scale * scale * n / 12.0;
                let covariance =
                    [xx + round, xy, yy + round].map(|entry| entry * (1.0 / (n + pull)));
                slot.set(
                    n + wp * model.area,
                    place.mean,
                    covariance,
                    #[inline(always)]
                    |quad| {
                        let colour = statistics.colours_of(region)[quad].moments(n).narrowed();
                        let strength = strength
                            + smix * (n as f32 * priors.sweep_colour_strength as f32 - strength);
                        let (expected, is_channel) = (expected[quad], is_channel[quad]);
                        let variance = |lane: usize| {
                            (colour.scatter[lane] + strength * expected[lane])
                                / (n as f32 * is_channel[lane] + strength)
                        };
                        (colour.mean, [variance(0), variance(1), variance(2), variance(3)])
                    },
                );
            },
        )
    }

    #[inline(always)]
    pub fn tail(&self, label: u32) -> &[Terms] {
        &self.tails[label as usize * self.tail_len..][..self.tail_len]
    }

    /// The cost of a label for a pixel, in four parts that add up to it.
    pub fn cost(&self, label: u32, x: usize, y: usize, pixel: &[Quad]) -> [f32; 4] {
        let term = |value: f32, mean: f32, weight: f32| (value - mean) * (value - mean) * weight;
        let Head { mean, weight } = &self.heads[label as usize];
        let position = [x as f32, y as f32, x as f32 + y as f32, 0.0];
        std::array::from_fn(|i| {
            let head = term(position[i], mean[i], weight[i])
                + term(pixel[0][i].into(), mean[4 + i], weight[4 + i]);
            let tail = pixel[1..].iter().zip(self.tail(label));
            tail.fold(head, |sum, (quad, terms)| {
                sum + term(quad[i].into(), terms.mean[i], terms.weight[i])
            })
        })
    }
}
