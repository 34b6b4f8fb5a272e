//! What a region looks like: its colour, its texture, and those of its surroundings.

use crate::exec::Executor;
use crate::hierarchy::outlines::Tables;
use crate::kernels::likeness::{CONTEXT, Look, TEXTURE};
use crate::kernels::math::ln;
use crate::regions::for_each;
use crate::{Result, memory};

/// Added to the roots of slopes and to deviations, so that values far below these all count alike.
const LEAST_SLOPE: f32 = 0.3;
const LEAST_DEVIATION: f32 = 1.0;
/// The surroundings reach so many regions far.
const REACH: usize = 2;

#[derive(Default)]
pub struct Looks {
    /// Their colours are 0, since the strokes choose the axes for those.
    pub rows: Vec<Look>,
    /// For each region, the mean and the variance of every channel.
    channels: Vec<[f32; 2]>,
    /// Over all the regions: of each entry of the rows, and of each channel's mean.
    pub variances: Look,
    pub channel_variances: Vec<f32>,
}

impl Looks {
    pub fn new(exec: &Executor, tables: &Tables) -> Result<Self> {
        let mut rows = memory::zeroed::<Look>(tables.regions.len())?;
        exec.for_strips(&mut rows, 1, |first, rows| {
            for (region, row) in (first..).zip(rows) {
                let colours = tables.colours_of(region as u32);
                let variance: f32 = colours.iter().map(|[_, variance]| variance).sum();
                let [a, b, c] = tables.regions[region].slopes.map(|slope| slope + LEAST_SLOPE);
                let deviation = variance.max(0.0).sqrt() + LEAST_DEVIATION;
                row[TEXTURE].copy_from_slice(&[a, b, c, deviation].map(ln));
            }
        })?;
        let mut context = memory::collect(rows.iter().enumerate().map(|(region, row)| {
            let mean = |at: usize| tables.colours_of(region as u32).get(at).map_or(0.0, |it| it[0]);
            [mean(0), mean(1), mean(2), row[TEXTURE.start + 1]]
        }))?;
        for _ in 0..REACH {
            context = means_around(exec, tables, &context)?;
        }
        rows.iter_mut().zip(&context).for_each(|(row, means)| row[CONTEXT].copy_from_slice(means));
        let [_, variances] = moments(rows.iter().map(|&row| (row, 1.0)));
        let channel_variance = |at: usize| {
            let means = tables.colours.chunks(tables.channels).map(|it| ([it[at][0]], 1.0));
            moments(means)[1][0]
        };
        let channel_variances = (0..tables.channels).map(channel_variance).collect();
        Ok(Self { rows, channels: memory::copy(&tables.colours)?, variances, channel_variances })
    }

    #[inline]
    pub fn channels_of(&self, region: usize) -> &[[f32; 2]] {
        let count = self.channel_variances.len();
        &self.channels[region * count..][..count]
    }
}

/// The means of each region's neighbours, weighted by the shared borders. An island keeps its own.
fn means_around(exec: &Executor, tables: &Tables, own: &[[f32; 4]]) -> Result<Vec<[f32; 4]>> {
    let mut means = memory::copy(own)?;
    for_each(exec, tables.ends.len(), |border| {
        let [a, b] = tables.ends[border].map(|end| end as usize);
        for (to, from) in [(a, b), (b, a)] {
            let share = tables.outlines[border].size / tables.regions[to].perimeter;
            means[to] = std::array::from_fn(|i| means[to][i] + share * (own[from][i] - own[to][i]));
        }
    })?;
    Ok(means)
}

/// The mean and the variance of some rows with weights.
pub fn moments<const N: usize>(rows: impl Iterator<Item = ([f32; N], f32)>) -> [[f32; N]; 2] {
    let (mut total, [mut sums, mut squares]) = (0.0, [[0.0; N]; 2]);
    for (row, weight) in rows {
        total += f64::from(weight);
        for (entry, &value) in row.iter().enumerate() {
            let weighted = f64::from(weight) * f64::from(value);
            sums[entry] += weighted;
            squares[entry] += weighted * f64::from(value);
        }
    }
    let means = sums.map(|sum| sum / total);
    let variances = std::array::from_fn(|i| (squares[i] / total - means[i] * means[i]).max(0.0));
    [means, variances].map(|values| values.map(|value| value as f32))
}
