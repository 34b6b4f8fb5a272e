//! Splits by tone, which find the small marks and sharp edges that a reduced image hides.

use super::engine::Engine;
use super::split::highest;
use crate::bass::model::{Model, naturalness};
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::regions::Bounds;
use crate::stats::Moments;
use crate::{Result, memory};

tuned! {
    /// A region has *two clear tones* if thresholding a channel at the middle of its range leaves
    /// less than this share of the channel's scatter. In a drawing any share may be left, since its
    /// only variation is that of edges.
    TONE_SCATTER = 0.12;
    /// It has several flat tones instead if this share of its pixels differ from the one before them
    /// by next to nothing, and gentle steps make up less than `GENTLE_SHARE` of all its variation.
    FLAT_SHARE = 0.7;
    GENTLE_SHARE = 0.15;
}
/// "Next to nothing" and a gentle step are at most the range over these.
const FLAT_STEPS: u16 = 64;
const GENTLE_STEPS: u16 = 12;
/// The two tones must differ by so many expected spreads.
const LEAST_TONE_GAP: f32 = 3.0;
/// So many regions for the root of their count, those with the highest scatter, are looked at first.
/// The rest follow only if those with two clear tones hold `CLEAR_SHARE` of their scatter. In a photograph they seldom do.
/// A drawing is always looked at in full.
const SAMPLE_SIZE: f64 = 0.35;
const CLEAR_SHARE: f32 = 0.35;
/// For the sample, a region's pixels are looked for within so many standard deviations of its centre.
const REACH: f32 = 2.5;

/// The pixels whose `channel` exceeds `middle` have the other tone.
#[derive(Clone, Copy)]
struct Threshold {
    channel: usize,
    middle: i16,
}

/// What a region's pixels show.
#[derive(Clone, Copy)]
struct Finding {
    region: u32,
    /// Of its widest channel, in expected variances.
    scatter: f32,
    /// Only if it has two clear tones.
    threshold: Option<Threshold>,
}

/// Some regions of an image, to be looked at for tones.
pub(super) struct Tones<'a> {
    features: &'a Features,
    /// Each of its labels stands for a `block` of the image.
    lattice: &'a Lattice,
    block: [usize; 3],
    moments: &'a Moments,
    precisions: Vec<f32>,
    /// Each region's scatter, in expected variances.
    scatters: Vec<f32>,
    area: usize,
    /// A box around each region, or none.
    boxes: Vec<Bounds>,
}

impl Engine<'_> {
    /// Makes a region of each connected part of each tone. If there is any, returns the total scatter
    /// of all regions beforehand, and that of the regions that were split.
    pub fn split_by_tone(&mut self) -> Result<Option<[f64; 2]>> {
        let tones =
            Tones::new(self.features(), (&self.lattice, [1; 3]), &self.model, &self.moments)?;
        if !self.exec.stage("splits", || tones.are_common(self.exec))? {
            return Ok(None);
        }
        let tones =
            Tones { boxes: Bounds::of_regions(self.exec, &self.lattice, self.count())?, ..tones };
        let findings = self
            .exec
            .stage("splits", || tones.find(self.exec, &tones.most_scattered(usize::MAX)?, 0.0))?;

        let (count, features) = (self.count(), &*self.layer.features);
        let (before, mut freed) = (self.scatter()?, 0.0);
        let mut thresholds = memory::filled(count, None)?;
        for found in findings.iter().filter(|found| found.threshold.is_some()) {
            thresholds[found.region as usize] = found.threshold;
            freed += f64::from(tones.scatters[found.region as usize]);
        }
        self.lattice.edit_rows(self.exec, |y, row| {
            let pixels = row.iter_mut().zip(features.flat_row(y).chunks_exact(features.lanes));
            for (label, pixel) in pixels.filter(|(label, _)| **label != NONE) {
                if thresholds[*label as usize]
                    .is_some_and(|it: Threshold| pixel[it.channel] > it.middle)
                {
                    *label += count as u32;
                }
            }
        })?;
        // Both tones stand for the region, so that the largest part of either is its heir.
        self.repair(|label| label % count as u32)?;
        self.round.splits += self.count() - count;
        Ok(Some([before, freed]))
    }
}

impl<'a> Tones<'a> {
    pub fn new(
        features: &'a Features,
        (lattice, block): (&'a Lattice, [usize; 3]),
        model: &Model,
        moments: &'a Moments,
    ) -> Result<Self> {
        let (precisions, area) = (model.precisions(), model.area as usize);
        Ok(Self {
            features,
            lattice,
            block,
            moments,
            scatters: moments.scatters(&precisions)?,
            precisions,
            area,
            boxes: Vec::new(),
        })
    }

    /// See `SAMPLE_SIZE`.
    pub fn are_common(&self, exec: &Executor) -> Result<bool> {
        if naturalness(self.features) < 1.0 {
            return Ok(true);
        }
        let sample =
            self.most_scattered((SAMPLE_SIZE * (self.scatters.len() as f64).sqrt()) as usize + 2)?;
        // A few pixels fall into two tones by chance, so a tiny region tells nothing about the image.
        let findings = self.find(exec, &sample, 1.0)?;
        // On a coarse layer, a plain region beside an edge only seems scattered.
        let weight = |found: &Finding| found.scatter.min(self.scatters[found.region as usize]);
        let clear: f32 = findings.iter().filter(|it| it.threshold.is_some()).map(weight).sum();
        Ok(clear > CLEAR_SHARE * findings.iter().map(weight).sum::<f32>())
    }

    fn most_scattered(&self, most: usize) -> Result<Vec<u32>> {
        let mut scored =
            memory::collect(self.scatters.iter().copied().zip(0..self.scatters.len() as u32))?;
        scored.retain(|&(scatter, _)| scatter > LEAST_TONE_GAP);
        highest(scored, most)
    }

    /// The scatter of `doubt` more pixels counts as left by a threshold.
    fn find(&self, exec: &Executor, regions: &[u32], doubt: f64) -> Result<Vec<Finding>> {
        let Self { features, moments, precisions, .. } = self;
        let most_left = 1.0 - (1.0 - TONE_SCATTER.get()) * naturalness(features);
        let parts =
            exec.try_map(regions.chunks(exec.task_len(regions.len(), 2 * self.area)), |regions| {
                let (mut values, mut findings) = (
                    memory::with_capacity(self.area.min(1024) * 4)?,
                    memory::with_capacity(regions.len())?,
                );
                for &region in regions {
                    let variance = |&channel: &usize| {
                        moments.channel(region as usize, channel)[1] * precisions[channel]
                    };
                    let widest =
                        (0..precisions.len()).max_by(|a, b| variance(a).total_cmp(&variance(b)));
                    let channel = widest.expect("an image has a channel");
                    self.read(region, channel, &mut values)?;
                    let contrast = LEAST_TONE_GAP / precisions[channel].sqrt();
                    let (scatter, middle) = two_tones(&values, contrast, most_left, doubt);
                    let threshold = middle.map(|middle| Threshold { channel, middle });
                    findings.push(Finding {
                        region,
                        scatter: scatter as f32 * precisions[channel],
                        threshold,
                    });
                }
                Ok(findings)
            })?;
        memory::concat(&parts)
    }

    /// Reads one channel of a region's pixels. Without boxes, it may miss those of a long thin arm.
    fn read(&self, region: u32, channel: usize, values: &mut Vec<i16>) -> Result<()> {
        let Self { features: &Features { grid, lanes, .. }, moments, block, .. } = *self;
        let ((centre, scatter), shift) = (moments.place(region as usize), block[0] - 1);
        let [columns, rows, planes] = [0, 1, 2].map(|axis| {
            if let Some(bounds) = self.boxes.get(region as usize) {
                return bounds.lowest()[axis]..bounds.highest()[axis] + 1;
            }
            let variance =
                scatter[[0, 2, 5][axis]].max(0.0) / moments.areas[region as usize] as f32;
            let (reach, len) = (REACH * variance.sqrt() + 1.0, grid.lengths()[axis]);
            len.min((centre[axis] - reach) as usize)..len.min((centre[axis] + reach) as usize + 1)
        });
        values.clear();
        for y in planes.flat_map(|z| rows.clone().map(move |y| z * grid.height + y)) {
            let (labels, pixels) =
                (self.lattice.row(grid.block_of_row(block, y)), self.features.flat_row(y));
            let labels = &labels[columns.start >> shift..(columns.end + shift) >> shift];
            let mut start = columns.start >> shift << shift;
            for run in labels.chunk_by(|a, b| (*a == region) == (*b == region)) {
                let run_columns = start..grid.width.min(start + (run.len() << shift));
                if run[0] == region {
                    values.try_reserve(run_columns.len())?;
                    values.extend(run_columns.clone().map(|x| pixels[x * lanes + channel]));
                }
                start = run_columns.end;
            }
        }
        Ok(())
    }
}

/// The scatter of the `values`, and the middle between their tones if they have two clear ones.
fn two_tones(
    values: &[i16],
    least_contrast: f32,
    most_left: f64,
    doubt: f64,
) -> (f64, Option<i16>) {
    let (Some(&low), Some(&high)) = (values.iter().min(), values.iter().max()) else {
        return (0.0, None);
    };
    let middle = low + (low.abs_diff(high) / 2) as i16;
    let sums = |above: i16| {
        let tone = values
            .iter()
            .map(|&value| [1, i64::from(value)].map(|it| it * i64::from(value >= above)));
        tone.fold([0; 3], |[n, sum, squares], [one, value]| {
            [n + one, sum + value, squares + value * value]
        })
    };
    let (whole, upper) = (sums(low), sums(middle.saturating_add(1)));
    let scatter =
        |[n, sum, squares]: [i64; 3]| squares as f64 - sum as f64 * sum as f64 / n.max(1) as f64;
    let left = scatter(upper)
        + scatter([0, 1, 2].map(|i| whole[i] - upper[i]))
        + doubt * scatter(whole) / values.len() as f64;
    let range = low.abs_diff(high);
    let are_clear = f32::from(range) > least_contrast
        && (left < most_left * scatter(whole) || are_flat_tones(values, range));
    (scatter(whole), are_clear.then_some(middle))
}

fn are_flat_tones(values: &[i16], range: u16) -> bool {
    let steps = values.iter().zip(&values[1..]).map(|(a, b)| a.abs_diff(*b));
    let flat = steps.clone().filter(|&step| step <= range / FLAT_STEPS).count();
    let sum_up_to =
        |most: u16| steps.clone().filter(|&step| step <= most).map(u64::from).sum::<u64>() as f64;
    flat as f64 > FLAT_SHARE.get() * values.len() as f64
        && sum_up_to(range / GENTLE_STEPS) < GENTLE_SHARE.get() * sum_up_to(range)
}
