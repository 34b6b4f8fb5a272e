//! Finds the pairs in a label map, by strips of rows.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{BorderSums, CACHED_PAIRS, PAIR_WORK, Pairs, Sums};
use crate::Result;
use crate::exec::{Executor, prefetch};
use crate::kernels::indices::SPAN;
use crate::kernels::sides::{self, Found};
use crate::labels::Lattice;

/// Sides between pixels of one row and their next neighbours along an axis.
pub struct Sides<'a> {
    pub row: usize,
    pub axis: usize,
    /// The column that the `places` count from.
    pub start: usize,
    pub places: &'a [u8],
}

impl Sides<'_> {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.places.iter().map(|&place| self.start + usize::from(place))
    }
}

/// Fills in the sums of some sides.
pub type Measure<'a, S = Sums> = &'a (dyn Fn(&Sides, &mut [S]) + Sync);

impl Pairs {
    /// The pairs alone, without any sums. A few are listed more than once, and which depends on the
    /// number of threads.
    pub fn touching(
        exec: &Executor,
        lattice: &Lattice,
        regions: usize,
        zones: Option<&[u32]>,
    ) -> Result<Self> {
        Self::scan(exec, lattice, regions, zones, None)
    }
}

impl<S: BorderSums> Pairs<S> {
    /// Finds the pairs among the labels below `regions`. Regions of different `zones` make no pair.
    pub fn scan(
        exec: &Executor,
        lattice: &Lattice,
        regions: usize,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<Self> {
        let mut parts = Self::scan_parts(exec, lattice, regions, zones, measure)?;
        let mut pairs;
        if parts.len() == 1 {
            pairs = parts.remove(0);
        } else {
            pairs =
                Self::without_index(parts.iter().map(|part| part.len).sum(), measure.is_some())?;
            pairs.join(exec, parts, regions)?;
        }
        Ok(Self { most_strips: lattice.rows() / thick_rows(lattice, regions), ..pairs })
    }

    /// One list, or one for each strip if that is quicker.
    pub(super) fn scan_parts(
        exec: &Executor,
        lattice: &Lattice,
        regions: usize,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<Vec<Self>> {
        let (has_sums, thick) = (measure.is_some(), thick_rows(lattice, regions));
        let rows = strip_rows(exec, lattice, regions, has_sums);
        // On one thread, strips pay only if few pairs lie in several.
        let is_whole = rows == lattice.rows() || (has_sums && rows < thick && exec.workers() == 1);
        if !is_whole {
            return Self::scan_strips(exec, lattice, regions, zones, measure);
        }
        let mut pairs = Self::for_labels(regions, lattice, has_sums)?;
        pairs.add_rows(exec, (lattice, regions), 0..lattice.rows(), zones, measure)?;
        pairs.drop_index();
        Ok(vec![pairs])
    }

    /// As `scan`, with a list for each strip of rows. The strips depend on the number of threads.
    pub fn scan_strips(
        exec: &Executor,
        lattice: &Lattice,
        regions: usize,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<Vec<Self>> {
        let (rows, len) = (lattice.rows(), strip_rows(exec, lattice, regions, measure.is_some()));
        let labels = (regions * len).div_ceil(rows);
        let strips = (0..rows).step_by(len).map(|first| first..rows.min(first + len));
        let new = || Self::for_labels(labels, lattice, measure.is_some());
        Self::by_strips(exec, strips, new, |exec, desk, rows| {
            desk.add_rows(exec, (lattice, labels), rows, zones, measure)?;
            desk.make_room(labels, [1, 1])
        })
    }

    fn for_labels(labels: usize, lattice: &Lattice, has_sums: bool) -> Result<Self> {
        Self::with_room(expected_pairs(lattice, labels), labels, has_sums)
    }

    fn add_rows(
        &mut self,
        exec: &Executor,
        (lattice, labels): (&Lattice, usize),
        rows: Range<usize>,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<()> {
        let (grid, mut found) = (lattice.grid(), Found::zeroed());
        let mut sums = [S::zeroed(); SPAN];
        let rows_a_checkpoint = exec.task_len(grid.rows(), grid.width);
        for y in rows.clone() {
            if y % rows_a_checkpoint == 0 {
                exec.checkpoint()?;
            }
            let next_rows = [Some(y), grid.beside(y, 0, 1), grid.beside(y, 1, 0)];
            // The rows that are read first lie a plane ahead, where the cache does not expect them.
            if let Some(soon) = next_rows[2].map(|next| (next + 2).min(grid.rows() - 1)) {
                prefetch(lattice.row(soon));
                zones.inspect(|zones| prefetch(&zones[soon * grid.width..][..grid.width]));
            }
            for (axis, next) in next_rows.into_iter().enumerate() {
                let Some(next) = next else { continue };
                if axis > 0 && lattice.row(next) == lattice.row(y) {
                    continue;
                }
                let others = &lattice.row(next)[usize::from(axis == 0)..];
                for (span, others) in others.chunks(SPAN).enumerate() {
                    let (start, own) =
                        (span * SPAN, &lattice.row(y)[span * SPAN..][..others.len()]);
                    let (first, step) = (y * grid.width + start, grid.strides()[axis]);
                    let zones = zones.map(|zones| [&zones[first..], &zones[first + step..]]);
                    sides::find(exec.vectors(), own, others, zones, &mut found);
                    let (places, ends) = found.with_ends();
                    if places.is_empty() {
                        continue;
                    }
                    measure.inspect(|it| {
                        it(&Sides { row: y, axis, start, places }, &mut sums[..places.len()])
                    });
                    let mut len = places.len();
                    if axis > 0 && measure.is_some() {
                        len = join_runs(ends, &mut sums);
                    }
                    self.make_room(labels, [y + 1 - rows.start, rows.len()])?;
                    self.add(&ends[..len], &sums);
                }
            }
        }
        Ok(())
    }
}

fn expected_pairs(lattice: &Lattice, regions: usize) -> usize {
    regions * if lattice.grid().is_volume { 16 } else { 7 } / 2
}

/// The rows of a strip that is several regions thick. In a thinner one, most pairs lie in others too.
fn thick_rows(lattice: &Lattice, regions: usize) -> usize {
    let (grid, area) = (lattice.grid(), lattice.grid().pixels() / regions.max(1) + 1);
    let face = grid.squared_sides(area as f64)[grid.axes() - 1];
    (4.0 * face.sqrt()).ceil().max(1.0) as usize * if grid.is_volume { grid.height } else { 1 }
}

/// A task's rows. There are fewer where the index would outgrow the cache, as long as that leaves
/// the strips thick.
fn strip_rows(exec: &Executor, lattice: &Lattice, regions: usize, has_sums: bool) -> usize {
    let (rows, width, pairs) = (lattice.rows(), lattice.width(), expected_pairs(lattice, regions));
    let usual = exec.task_len(rows, width);
    if !has_sums || pairs <= CACHED_PAIRS {
        return usual;
    }
    let cached = exec.task_len(rows, width + pairs * PAIR_WORK / rows);
    cached.max(thick_rows(lattice, regions)).min(usual)
}

/// Adds up neighbouring entries that have the same `ends`, and returns how many are left.
fn join_runs<S: BorderSums>(ends: &mut [[u32; 2]], sums: &mut [S; SPAN]) -> usize {
    let (mut len, mut last, mut total) = (0, [0; 2], S::zeroed());
    for index in 0..ends.len().min(SPAN) {
        let is_new = ends[index] != last;
        total = std::hint::select_unpredictable(is_new, S::zeroed(), total).plus(sums[index]);
        (len, last) = (len + usize::from(is_new), ends[index]);
        (ends[len - 1], sums[(len - 1) % SPAN]) = (last, total);
    }
    len
}
