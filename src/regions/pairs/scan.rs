//! Finds the pairs in a label map, by strips of rows.

use std::ops::Range;

use bytemuck::Zeroable;
use rustc_hash::FxHashMap;

use super::repeats::{PairIndex, Recent};
use super::{BorderSums, Pairs, Repeats, Sums};
use crate::buffer::Buffer;
use crate::exec::{Executor, prefetch};
use crate::kernels::indices::SPAN;
use crate::kernels::sides::{self, Found};
use crate::labels::Lattice;
use crate::{Result, memory};

/// Sides between pixels of one row and their next neighbours along an axis.
pub struct Sides<'a> {
    pub row: usize,
    pub axis: usize,
    start: usize,
    places: &'a [u8],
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
        // On one thread, one index for all the rows spares a second pass over the pairs.
        let is_whole = (exec.is_serial() && measure.is_some())
            || exec.task_len(lattice.rows(), lattice.width()) == lattice.rows();
        if !is_whole {
            return Self::joined(
                exec,
                &Self::scan_strips(exec, lattice, regions, zones, measure)?,
                regions,
            );
        }
        let mut pairs = Self::for_labels(regions, lattice, measure.is_some())?;
        pairs.add_rows(exec, (lattice, regions), 0..lattice.rows(), zones, measure)?;
        pairs.drop_index();
        Ok(pairs)
    }

    /// A pair can be in several strips only if both its regions are, so few need be looked up.
    fn joined(exec: &Executor, strips: &[Self], regions: usize) -> Result<Self> {
        const SEVERAL: u32 = u32::MAX;
        let mut homes = memory::zeroed::<u32>(regions)?;
        for (number, strip) in (1..).zip(strips) {
            exec.checkpoint()?;
            for &region in strip.ends().as_flattened() {
                let home = &mut homes[region as usize];
                *home = if (*home == 0) | (*home == number) { number } else { SEVERAL };
            }
        }
        let room = strips.iter().map(|strip| strip.len).sum::<usize>() + SPAN;
        let has_sums = matches!(strips[0].repeats, Repeats::Summed { .. });
        let (mut ends, mut sums) =
            (Buffer::zeroed(room)?, Buffer::<S>::zeroed(if has_sums { room } else { 0 })?);
        let (mut len, mut places) = (0, FxHashMap::default());
        for strip in strips {
            exec.checkpoint()?;
            let (ends, sums) = (&mut ends[..], &mut sums[..]);
            for (index, &pair) in strip.ends().iter().enumerate() {
                let mut place = len;
                if homes[pair[0] as usize] & homes[pair[1] as usize] == SEVERAL {
                    places.try_reserve(1)?;
                    place = *places.entry(pair).or_insert(len);
                }
                (ends[place], len) = (pair, len + usize::from(place == len));
                if let Some(more) = strip.sums().get(index) {
                    sums[place] = sums[place].plus(*more);
                }
            }
        }
        let repeats = match has_sums {
            true => Repeats::Summed { sums, index: None },
            false => Repeats::Dropped(Recent::new(0)?),
        };
        Ok(Self { ends, len, repeats })
    }

    /// As `scan`, with a list for each strip of rows. The strips depend on the number of threads.
    pub fn scan_strips(
        exec: &Executor,
        lattice: &Lattice,
        regions: usize,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<Vec<Self>> {
        let (grid, within_task) = (lattice.grid(), exec.within_task());
        // Tiny regions get smaller strips, or the index would outgrow the cache.
        let work = measure.map_or(1, |_| 1 + regions / grid.pixels().div_ceil(32).max(1));
        let (rows, work) = (grid.rows(), work * grid.width);
        let labels = (regions * exec.task_len(rows, work)).div_ceil(rows);
        // Each worker keeps its tables, since new pages cost as much as the scan.
        let mut desks = Vec::from_iter((0..exec.workers()).map(|_| None));
        exec.try_map_with(&mut desks, exec.ranges(rows, work), |kept: &mut Option<Self>, rows| {
            let new = || Self::for_labels(labels, lattice, measure.is_some());
            let mut desk = kept.take().map_or_else(new, Ok)?;
            desk.add_rows(&within_task(), (lattice, labels), rows, zones, measure)?;
            desk.make_room(labels)?;
            kept.insert(desk).take_list()
        })
    }

    fn for_labels(labels: usize, lattice: &Lattice, has_sums: bool) -> Result<Self> {
        Self::with_room(
            labels * if lattice.grid().is_volume { 16 } else { 7 } / 2,
            labels,
            has_sums,
        )
    }

    /// Moves the pairs to a list with only the span of room that `contract` needs.
    fn take_list(&mut self) -> Result<Self> {
        let ends = Buffer::copied(&self.ends[..self.len + SPAN])?;
        let repeats = match &mut self.repeats {
            Repeats::Summed { sums, index } => {
                index.iter_mut().for_each(PairIndex::clear);
                Repeats::Summed { sums: Buffer::copied(&sums[..ends.len()])?, index: None }
            }
            Repeats::Dropped(recent) => {
                recent.clear();
                Repeats::Dropped(Recent::new(0)?)
            }
        };
        Ok(Self { ends, len: std::mem::take(&mut self.len), repeats })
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
        for y in rows {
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
                let others = &lattice.row(next)[usize::from(axis == 0)..];
                for (span, others) in others.chunks(SPAN).enumerate() {
                    let (start, own) =
                        (span * SPAN, &lattice.row(y)[span * SPAN..][..others.len()]);
                    let (first, step) = (y * grid.width + start, grid.strides()[axis]);
                    let zones = zones.map(|zones| [&zones[first..], &zones[first + step..]]);
                    sides::find(exec.vectors(), own, others, zones, &mut found);
                    let (places, ends) = found.with_ends();
                    measure.inspect(|it| {
                        it(&Sides { row: y, axis, start, places }, &mut sums[..places.len()])
                    });
                    let mut len = places.len();
                    if axis > 0 && measure.is_some() {
                        len = join_runs(ends, &mut sums);
                    }
                    self.make_room(labels)?;
                    self.add(&ends[..len], &sums);
                }
            }
        }
        Ok(())
    }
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
