//! A fast path for sums, means and extremes of values that are on the labels' grid, with no gaps.
//!
//! Each column keeps a running result, so a row of values is added in whole vectors. A column's
//! result is added to its region only where the label changes. A volume is scanned as a tall image.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Labels, Statistic, Values};
use crate::exec::{Executor, Vectors};
use crate::kernels::folds::{Fold, Least, Sum};
use crate::kernels::runs::Changes;
use crate::labels::Label;
use crate::{Result, memory};

/// Labels index a table. It may have `FEW_TOTALS` rows, or one for every `PIXELS_A_ROW` pixels.
const FEW_TOTALS: usize = 1 << 14;
const PIXELS_A_ROW: usize = 64;
/// Threads take strips of rows. These do not depend on the threads, so neither do the sums.
const MOST_STRIPS: usize = 4;
const VALUES_A_STRIP: usize = 1 << 17;
/// How many values each strip scans between two checkpoints.
const VALUES_A_STEP: usize = 1 << 22;

/// As [`super::pool`], or `None` if the fast path does not apply.
pub fn pool<L: Label>(
    exec: &Executor,
    labels: Labels<L>,
    grid: &dyn Values,
    statistic: Statistic,
) -> Result<Option<Vec<f64>>> {
    let [layers, depth, height, width, channels] = grid.shape();
    let scan = match statistic {
        _ if grid.is_masked() || [depth, height, width] != labels.shape => return Ok(None),
        Statistic::Quantile(_) | Statistic::Mode => return Ok(None),
        Statistic::Mean | Statistic::Sum => scan::<L, Sum>,
        Statistic::Min | Statistic::Max => scan::<L, Least>,
    };
    let (vectors, rows, mut pooled) = (exec.vectors(), depth * height, Vec::new());
    for layer in 0..layers {
        let fold =
            |y, running: &mut _| grid.fold_row(vectors, statistic, layer * rows + y, running);
        let Some(totals) = scan(exec, labels, channels, &fold)? else { return Ok(None) };
        for (label, totals) in totals.chunks_exact(channels + 1).skip(1).enumerate() {
            exec.checkpoint_at(label)?;
            let (area, results) = (totals[channels], &totals[..channels]);
            if area == 0.0 || Some(label as u64) == labels.background {
                continue;
            }
            // It met a missing value, or overflowed.
            if !results.iter().all(|result| result.is_finite()) {
                return Ok(None);
            }
            pooled.try_reserve(channels)?;
            pooled.extend(results.iter().map(|&result| match statistic {
                Statistic::Mean => result / area,
                Statistic::Max => -result,
                _ => result,
            }));
        }
    }
    Ok(Some(pooled))
}

/// Returns a table whose rows hold each channel's result and then the area. Row 0 is for all the
/// negative labels, and row `n + 1` for label `n`. Returns `None` if a label is too large for it.
fn scan<L: Label, F: Fold>(
    exec: &Executor,
    labels: Labels<L>,
    channels: usize,
    fold_row: &(dyn Fn(usize, &mut [f64]) + Sync),
) -> Result<Option<Vec<f64>>> {
    let (height, width) = (labels.shape[0] * labels.shape[1], labels.shape[2]);
    let count = (height * width * channels / VALUES_A_STRIP).clamp(1, MOST_STRIPS.min(height));
    let strips = (0..count).map(|index| {
        let rows = index * height / count..(index + 1) * height / count;
        ColumnScan::new::<F>(exec.vectors(), labels, rows, channels)
    });
    let mut strips = strips.collect::<Result<Vec<_>>>()?;
    let step = VALUES_A_STEP.div_ceil(width * channels);
    for _ in (0..height.div_ceil(count)).step_by(step) {
        if exec.try_map(&mut strips, |strip| strip.advance::<F>(step, fold_row))?.contains(&false) {
            return Ok(None);
        }
    }
    strips.sort_by_key(|strip| Reverse(strip.totals.len()));
    let mut tables = strips.into_iter().map(|strip| strip.totals);
    let mut totals = tables.next().expect("a strip");
    for table in tables {
        exec.checkpoint()?;
        for (row, other) in totals.chunks_mut(channels + 1).zip(table.chunks(channels + 1)) {
            (0..channels).for_each(|channel| row[channel] = F::of(row[channel], other[channel]));
            row[channels] += other[channels];
        }
    }
    Ok(Some(totals))
}

/// Some rows of the image, and the state of the scan down them.
struct ColumnScan<'a, L> {
    labels: Labels<'a, L>,
    /// The rows that are still to be scanned.
    rows: Range<usize>,
    channels: usize,
    changes: Changes,
    running: Vec<f64>,
    /// The row in which each column's label began.
    tops: Vec<f64>,
    totals: Vec<f64>,
}

impl<'a, L: Label> ColumnScan<'a, L> {
    fn new<F: Fold>(
        vectors: Vectors,
        labels: Labels<'a, L>,
        rows: Range<usize>,
        channels: usize,
    ) -> Result<Self> {
        let width = labels.shape[2];
        let changes = Changes::new(vectors, width)?;
        let running = memory::filled(width * channels, F::EMPTY)?;
        let tops = memory::filled(width, rows.start as f64)?;
        Ok(Self { labels, rows, channels, changes, running, tops, totals: Vec::new() })
    }

    /// Takes up to `count` more rows. Returns whether all their labels fit the table.
    fn advance<F: Fold>(&mut self, count: usize, fold: &dyn Fn(usize, &mut [f64])) -> Result<bool> {
        let (Labels { cells, shape: [.., width], .. }, channels) = (self.labels, self.channels);
        let most_rows = FEW_TOTALS.max(cells.len() / PIXELS_A_ROW);
        let cells = &cells[..self.rows.end * width];
        for y in self.rows.by_ref().take(count) {
            fold(y, &mut self.running);
            let (row, rest) = cells[y * width..].split_at(width);
            let mut ends = self.changes.between(row, &rest[..width.min(rest.len())]);
            loop {
                let (running, tops) = (&mut self.running[..], &mut self.tops[..]);
                let step = Columns { row, bottom: (y + 1) as f64, running, tops };
                let wanted = match channels {
                    1 => step.hand_over::<F>(1, &mut ends, &mut self.totals),
                    3 => step.hand_over::<F>(3, &mut ends, &mut self.totals),
                    _ => step.hand_over::<F>(channels, &mut ends, &mut self.totals),
                };
                match wanted {
                    None => break,
                    Some(place) if place >= most_rows => return Ok(false),
                    Some(place) => grow::<F>(&mut self.totals, place, channels)?,
                }
            }
        }
        Ok(true)
    }
}

/// Makes the table reach well past the row `place`.
#[cold]
fn grow<F: Fold>(totals: &mut Vec<f64>, place: usize, channels: usize) -> Result<()> {
    let (old, len) = (totals.len(), (place + place / 2 + 64) * (channels + 1));
    totals.try_reserve_exact(len - old)?;
    totals.resize(len, F::EMPTY);
    totals[old..].chunks_exact_mut(channels + 1).for_each(|row| row[channels] = 0.0);
    Ok(())
}

/// The state of the columns after a row, whose lower edge is at `bottom`.
struct Columns<'a, L> {
    row: &'a [L],
    bottom: f64,
    running: &'a mut [f64],
    tops: &'a mut [f64],
}

impl<L: Label> Columns<'_, L> {
    /// Adds the results of the columns in `ends` to their regions. If `totals` is too short for a
    /// label, it returns the row that is needed, and leaves the remaining columns in `ends`.
    #[inline(always)]
    fn hand_over<F: Fold>(
        self,
        channels: usize,
        ends: &mut &[u32],
        totals: &mut [f64],
    ) -> Option<usize> {
        let width = self.row.len();
        let (running, tops) = (&mut self.running[..width * channels], &mut self.tops[..width]);
        let rows = totals.len() / (channels + 1);
        for (done, &x) in ends.iter().enumerate() {
            let x = x as usize;
            let place = self.row[x].try_into().map_or(0, |id| id.min(u32::MAX.into()) as usize + 1);
            if place >= rows {
                *ends = &ends[done..];
                return Some(place);
            }
            let totals = &mut totals[place * (channels + 1)..][..=channels];
            for (total, result) in totals.iter_mut().zip(&mut running[x * channels..][..channels]) {
                *total = F::of(*total, std::mem::replace(result, F::EMPTY));
            }
            totals[channels] += self.bottom - std::mem::replace(&mut tops[x], self.bottom);
        }
        None
    }
}
