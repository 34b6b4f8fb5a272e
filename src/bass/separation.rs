//! Sharp edges and small marks on a plain image.
//!
//! Halving blurs an edge into a band of mixed blocks, which becomes thin superpixels of both
//! colours, and it can hide a mark inside a large one. Sweeps undo neither, since a pixel moves
//! only across a border and only if it is simple. On a photograph this is lost among larger errors.
//! On a page or a drawing it is all the error there is, so such regions are divided by colour.

use super::engine::{Engine, Partition};
use crate::image::UNIT;
use crate::labels::make_valid;
use crate::topology::RowRun;
use crate::{Result, memory};

/// An image is plain if, for one of these (variance, share), no more than that share of its pixels
/// lies in regions that exceed that multiple of the expected variance.
const PLAIN: [(f64, f64); 5] =
    [(0.004, 0.12), (0.016, 0.12), (0.06, 0.12), (0.25, 0.12), (2.0, 0.01)];
/// Two tones are at least this many of their own standard deviations apart...
const LEAST_SHARPNESS: f64 = 6.0;
/// ...and this many expected ones.
const LEAST_CONTRAST: f64 = 1.5;

/// A region whose pixels are of two tones in one channel.
pub struct TwoTones {
    region: usize,
    runs: Vec<RowRun>,
    channel: usize,
    middle: i16,
    is_mostly_above: bool,
}

fn pixels(runs: &[RowRun]) -> impl Iterator<Item = (usize, usize)> {
    runs.iter().flat_map(|&(y, run)| (run.start..run.end).map(move |x| (x as usize, y as usize)))
}

impl Engine<'_> {
    /// On a plain image, the regions that vary far more than the rest, each with the channel that does.
    fn outstanding_regions(&self) -> Result<Vec<(u32, usize)>> {
        let sizes = self.statistics.places.iter().map(|place| place.n as f64);
        let variances = memory::collect((0..self.count()).map(|region| {
            let by_channel = self.model.relative_variances(&self.statistics, region).zip(0..);
            by_channel.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
        }))?;
        let pixels_above = |level: f64| -> f64 {
            sizes.clone().zip(&variances).map(|(n, most)| n * f64::from(most.0 > level)).sum()
        };
        let (all, mut regions) = (pixels_above(-1.0), Vec::new());
        if let Some((level, _)) = PLAIN.iter().find(|&&(at, share)| pixels_above(at) <= share * all)
        {
            for (region, &(_, channel)) in (0..).zip(&variances).filter(|(_, most)| most.0 > *level)
            {
                memory::push(&mut regions, (region, channel))?;
            }
        }
        Ok(regions)
    }

    fn value(&self, (x, y): (usize, usize), channel: usize) -> i16 {
        self.features.row(y)[x * self.features.quads() + channel / 4][channel % 4]
    }

    pub fn two_toned_regions(&self) -> Result<Vec<TwoTones>> {
        let (outstanding, mut found) = (self.outstanding_regions()?, Vec::new());
        if outstanding.is_empty() {
            return Ok(found);
        }
        let (runs, starts) =
            self.runs_of(&memory::collect(outstanding.iter().map(|entry| entry.0))?)?;
        for (&(region, channel), bounds) in outstanding.iter().zip(starts.windows(2)) {
            let runs = &runs[bounds[0]..bounds[1]];
            let values = || pixels(runs).map(|at| self.value(at, channel));
            let (low, high) = values()
                .fold((i16::MAX, i16::MIN), |(low, high), value| (low.min(value), high.max(value)));
            let (middle, mut sums) = (low + (low.abs_diff(high) / 2) as i16, [[0.0; 3]; 2]);
            for value in values() {
                let [n, sum, squares] = &mut sums[usize::from(value > middle)];
                let value = f64::from(value) / f64::from(UNIT);
                (*n, *sum, *squares) = (*n + 1.0, *sum + value, *squares + value * value);
            }
            let [below, above] =
                sums.map(|[n, sum, squares]| (n, sum / n, squares - sum * sum / n));
            let (gap, variance) = (above.1 - below.1, (below.2 + above.2) / (below.0 + above.0));
            let expected = self.model.channels[channel].expected_variance();
            if gap > LEAST_SHARPNESS * variance.abs().sqrt()
                && gap > LEAST_CONTRAST * expected.sqrt()
            {
                let (region, runs, is_mostly_above) =
                    (region as usize, memory::copy(runs)?, above.0 > below.0);
                memory::push(
                    &mut found,
                    TwoTones { region, runs, channel, middle, is_mostly_above },
                )?;
            }
            self.exec.checkpoint()?;
        }
        // Where most of what stands out is of many tones, it is a photograph under a plain sky.
        let area = |region: usize| self.statistics.places[region].n;
        let two_toned: i64 = found.iter().map(|tones| area(tones.region)).sum();
        let is_busy = |&region: &usize| {
            self.model.relative_variances(&self.statistics, region).any(|variance| variance > 1.0)
        };
        let regions = outstanding.iter().map(|&(region, _)| region as usize);
        if 4 * two_toned < regions.filter(is_busy).map(area).sum() {
            found.clear();
        }
        Ok(found)
    }

    /// Divides each region between its tones, into as many pieces as that makes.
    pub fn separate(mut self, regions: &[TwoTones]) -> Result<Partition> {
        for tones in regions {
            let label = self.lineage.0.len() as u32;
            self.lineage.split(tones.region, tones.is_mostly_above)?;
            for (x, y) in pixels(&tones.runs) {
                if self.value((x, y), tones.channel) > tones.middle {
                    self.lattice.row_mut(y)[x] = label;
                }
            }
        }
        let (exec, Partition { mut lattice, lineage }) = (self.exec, self.into_partition());
        let lineage = lineage.of_pieces(&make_valid(exec, &mut lattice)?)?;
        Ok(Partition { lattice, lineage })
    }
}
