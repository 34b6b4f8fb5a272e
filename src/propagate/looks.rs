//! What a region looks like: its colour, its texture, and those of its surroundings.

use crate::exec::Executor;
use crate::hierarchy::outlines::Tables;
use crate::kernels::likeness::{COLOUR, CONTEXT, Look, TEXTURE};
use crate::kernels::math::ln;
use crate::regions::for_each;
use crate::{Result, memory};

/// Added to the roots of slopes and to deviations, so that values far below these all count alike.
const LEAST_SLOPE: f32 = 0.3;
const LEAST_DEVIATION: f32 = 1.0;
/// The entries whose means over the surroundings are the context: three channels and a slope.
const AROUND: [usize; 4] = [0, 1, 2, TEXTURE.start + 1];
/// The surroundings reach so many regions far.
const REACH: usize = 2;

pub struct Looks {
    /// A channel that the image lacks is 0.
    pub rows: Vec<Look>,
    /// Of each entry, over all the regions.
    pub variances: Look,
}

impl Looks {
    pub fn new(exec: &Executor, tables: &Tables) -> Result<Self> {
        let mut rows = memory::zeroed::<Look>(tables.regions.len())?;
        exec.for_strips(&mut rows, 1, |first, rows| {
            for (region, row) in (first..).zip(rows) {
                let colours = tables.colours_of(region as u32);
                row[COLOUR].iter_mut().zip(colours).for_each(|(entry, [mean, _])| *entry = *mean);
                let variance: f32 = colours.iter().map(|[_, variance]| variance).sum();
                let [a, b, c] = tables.regions[region].slopes.map(|slope| slope + LEAST_SLOPE);
                let deviation = variance.max(0.0).sqrt() + LEAST_DEVIATION;
                row[TEXTURE].copy_from_slice(&[a, b, c, deviation].map(ln));
            }
        })?;
        let mut context = memory::collect(rows.iter().map(|row| AROUND.map(|entry| row[entry])))?;
        for _ in 0..REACH {
            context = means_around(exec, tables, &context)?;
        }
        rows.iter_mut().zip(&context).for_each(|(row, means)| row[CONTEXT].copy_from_slice(means));
        let [_, variances] = moments(rows.iter().map(|row| (row, 1.0)));
        Ok(Self { rows, variances })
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

/// The mean and the variance of some looks with weights.
pub fn moments<'a>(looks: impl Iterator<Item = (&'a Look, f32)>) -> [Look; 2] {
    let (mut total, [mut sums, mut squares]) = (0.0, [Look::default().map(f64::from); 2]);
    for (look, weight) in looks {
        total += f64::from(weight);
        for (entry, &value) in look.iter().enumerate() {
            let weighted = f64::from(weight) * f64::from(value);
            sums[entry] += weighted;
            squares[entry] += weighted * f64::from(value);
        }
    }
    let means = sums.map(|sum| sum / total);
    let variances = std::array::from_fn(|i| (squares[i] / total - means[i] * means[i]).max(0.0));
    [means, variances].map(|values| values.map(|value| value as f32))
}
