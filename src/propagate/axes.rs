//! The mixtures of the channels that tell the classes apart: Fisher's discriminants.

use super::looks::Looks;
use super::strokes::Strokes;
use crate::Result;
use crate::exec::Executor;
use crate::kernels::likeness::COLOUR;
use crate::kernels::products::dot;
use crate::scaling::linear::{Matrix, eigenvectors, product, product_transposed};

/// Short strokes show too little of a class, so this share of the image's variance is added to theirs.
pub const UNSEEN: f32 = 0.1;
pub const LEAST_VARIANCE: f32 = 1e-4;
/// In the image's variance, no channel counts as weaker than this share of the strongest.
const WEAKEST_CHANNEL: f32 = 0.05;
/// Even one marked region shows how its class varies: by this share of its pixels' variance.
const INNER: f64 = 0.1;

pub struct Axes {
    /// Each channel's part in each axis. A class varies by about 1 along all of them together.
    parts: Vec<[f32; COLOUR.end]>,
    pub count: usize,
    /// How much of that variation the strokes themselves show.
    pub seen: f32,
}

impl Axes {
    pub fn new(exec: &Executor, looks: &Looks, strokes: &Strokes) -> Result<Self> {
        let (overall, [seen, between]) =
            (&looks.channel_variances, scatters(exec, looks, strokes)?);
        let floor = WEAKEST_CHANNEL * overall.iter().fold(0.0, |most, &it| it.max(most));
        let (mut within, mut between) = (seen.clone(), between);
        for (at, variance) in overall.iter().enumerate() {
            within[at][at] += UNSEEN * (variance + floor) + LEAST_VARIANCE;
            // Two classes need only one axis. The others then follow the image.
            between[at][at] += UNSEEN * variance;
        }
        let mut whitening = eigenvectors(&within);
        for row in &mut whitening {
            let deviation = spread(&within, row).sqrt();
            row.iter_mut().for_each(|part| *part /= deviation);
        }
        let whitened = product_transposed(exec, &product(exec, &whitening, &between)?, &whitening)?;
        let mut axes = product(exec, &eigenvectors(&whitened), &whitening)?;
        axes.sort_by(|a, b| spread(&between, b).total_cmp(&spread(&between, a)));
        axes.truncate(overall.iter().filter(|&&it| it > 0.0).count().clamp(1, COLOUR.end));
        let count = axes.len();
        let part = |axis: &Vec<f32>, at: usize| axis[at] / (count as f32).sqrt();
        let parts = |at| std::array::from_fn(|axis| axes.get(axis).map_or(0.0, |it| part(it, at)));
        let seen = axes.iter().map(|axis| spread(&seen, axis)).sum::<f32>() / count as f32;
        Ok(Self { parts: (0..overall.len()).map(parts).collect(), count, seen })
    }

    /// Of a region whose channels have these means and variances.
    #[inline]
    pub fn colour(&self, channels: &[[f32; 2]]) -> [f32; COLOUR.end] {
        let terms = self.parts.iter().zip(channels);
        terms.fold([0.0; COLOUR.end], |sums, (parts, [mean, _])| {
            std::array::from_fn(|axis| sums[axis] + parts[axis] * mean)
        })
    }
}

/// The variance along an axis.
fn spread(covariance: &Matrix, axis: &[f32]) -> f32 {
    covariance.iter().zip(axis).map(|(row, part)| part * dot(row, axis)).sum()
}

/// The covariances of the channels within the classes and between them. All classes count alike.
fn scatters(exec: &Executor, looks: &Looks, strokes: &Strokes) -> Result<[Matrix; 2]> {
    let (size, share) = (looks.channel_variances.len(), 1.0 / strokes.classes() as f64);
    let add_square = |sums: &mut [Vec<f64>], values: &[f64], weight: f64| {
        for (row, a) in sums.iter_mut().zip(values) {
            row.iter_mut().zip(values).for_each(|(sum, b)| *sum += weight * a * b);
        }
    };
    let [mut within, mut between] = [(); 2].map(|_| vec![vec![0.0; size]; size]);
    let [mut middle, mut mean, mut values] = [(); 3].map(|_| vec![0.0; size]);
    for class in 0..strokes.classes() {
        let pixels: f64 = strokes.of(class).iter().map(|vote| f64::from(vote.pixels)).sum();
        mean.fill(0.0);
        for (turn, vote) in strokes.of(class).iter().enumerate() {
            exec.checkpoint_at(turn << 4)?;
            let weight = f64::from(vote.pixels) / pixels;
            for (at, [value, variance]) in
                looks.channels_of(vote.region as usize).iter().enumerate()
            {
                values[at] = f64::from(*value);
                mean[at] += weight * values[at];
                within[at][at] += share * weight * INNER * f64::from(*variance);
            }
            add_square(&mut within, &values, share * weight);
        }
        add_square(&mut within, &mean, -share);
        add_square(&mut between, &mean, share);
        middle.iter_mut().zip(&mean).for_each(|(sum, mean)| *sum += share * mean);
    }
    add_square(&mut between, &middle, -1.0);
    let narrow = |row: &Vec<f64>| row.iter().map(|&it| it as f32).collect();
    Ok([within, between].map(|rows| rows.iter().map(narrow).collect()))
}
