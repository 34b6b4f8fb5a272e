//! Sharp edges and small marks on a plain image.
//!
//! Halving blurs an edge into a band of mixed blocks, which becomes thin superpixels of both
//! colours, and it can hide a mark inside a large one. Sweeps undo neither, since a pixel moves
//! only across a border and only if it is simple. On a photograph this is lost among larger errors.
//! On a page or a drawing it is all the error there is, so such regions are divided by colour.

use super::engine::{Engine, Partition};
use crate::image::UNIT;
use crate::labels::make_valid;
use crate::{Result, memory};

/// In a plain image, the typical variance is below this share of the expected one...
const PLAIN_VARIANCE: f64 = 0.5;
/// ...and the regions that stand out from it hold at most this share of the pixels.
const MOST_MIXED: f64 = 0.12;
/// Two tones are at least this many expected standard deviations apart.
const LEAST_CONTRAST: f64 = 1.5;

impl Engine<'_> {
    /// On a plain image, the regions that vary far more than the rest, each with the channel that does.
    pub fn mixed_regions(&self) -> Result<Vec<(u32, usize)>> {
        let statistics = &self.statistics;
        let mut variances =
            memory::collect(statistics.places.iter().enumerate().map(|(region, place)| {
                let n = place.n as f64;
                let moments = statistics.colours_of(region).iter().flat_map(|sums| sums.moments(n));
                let relative = self
                    .model
                    .channels
                    .iter()
                    .zip(moments)
                    .map(|(prior, (_, scatter))| scatter / n * prior.a / prior.b);
                let (variance, channel) =
                    relative.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
                (variance, n, region as u32, channel)
            }))?;
        let pixels: f64 = variances.iter().map(|entry| entry.1).sum();
        let share_above = |entries: &[(f64, f64, u32, usize)], level: f64| {
            entries.iter().filter(|entry| entry.0 > level).map(|entry| entry.1).sum::<f64>()
                / pixels
        };
        // The least of a few levels that nearly all the pixels keep under.
        let levels = [128.0, 32.0, 8.0, 2.0, 1.0].map(|divisor| PLAIN_VARIANCE / divisor);
        match levels.into_iter().find(|&level| share_above(&variances, level) <= MOST_MIXED) {
            Some(level) => variances.retain(|entry| entry.0 > level),
            None => variances.clear(),
        }
        memory::collect(variances.into_iter().map(|(_, _, region, channel)| (region, channel)))
    }

    /// Divides each region that holds two tones at the middle of its range, into as many pieces as that makes.
    pub fn separate(mut self, mixed: &[(u32, usize)]) -> Result<Partition> {
        let (exec, features, quads) = (self.exec, self.features, self.features.quads());
        let (runs, starts) =
            self.runs_of(&memory::collect(mixed.iter().map(|&(region, _)| region))?)?;
        for (&(region, channel), bounds) in mixed.iter().zip(starts.windows(2)) {
            let pixels = || {
                runs[bounds[0]..bounds[1]].iter().flat_map(|&(y, run)| {
                    (run.start..run.end).map(move |x| (x as usize, y as usize))
                })
            };
            let value = |(x, y): (usize, usize)| {
                i32::from(features.row(y)[x * quads + channel / 4][channel % 4])
            };
            let (low, high) = pixels()
                .map(value)
                .fold((i32::MAX, i32::MIN), |(low, high), value| (low.min(value), high.max(value)));
            let prior = &self.model.channels[channel];
            if f64::from(high - low) > LEAST_CONTRAST * (prior.b / prior.a).sqrt() * f64::from(UNIT)
            {
                let above = || pixels().filter(|&at| 2 * value(at) > low + high);
                let is_larger =
                    2 * above().count() as i64 > self.statistics.places[region as usize].n;
                let label = self.lineage.0.len() as u32;
                self.lineage.split(region as usize, is_larger)?;
                above().for_each(|(x, y)| self.lattice.row_mut(y)[x] = label);
            }
            exec.checkpoint()?;
        }
        let Partition { mut lattice, lineage } = self.into_partition();
        let lineage = lineage.of_pieces(&make_valid(exec, &mut lattice)?)?;
        Ok(Partition { lattice, lineage })
    }
}
