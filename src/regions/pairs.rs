//! One flat list of the pairs of regions that share a side, each with sums along its border.
//!
//! One scan builds it. After merges it is contracted, without reading the pixels again. The pairs
//! stand in the order in which a scan first meets them.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, bytes_of};

use super::repeats::{PairIndex, Recent};
use super::{ascending_pairs, map_each};
use crate::Result;
use crate::buffer::Buffer;
use crate::exec::{Executor, prefetch};
use crate::kernels::indices::{Indices, SPAN};
use crate::kernels::sides;
use crate::labels::Lattice;

/// Whatever a caller measures along a border. All zeros stand for no border.
pub trait BorderSums: Pod + Send + Sync {
    fn plus(self, other: Self) -> Self;
}

/// The quickest kind. Each sum stops growing at `i32::MAX`.
pub type Sums = [u32; 4];

impl BorderSums for Sums {
    #[inline]
    fn plus(self, other: Self) -> Self {
        from_fn(|i| (self[i] + other[i]).min(i32::MAX as u32))
    }
}

impl<const N: usize> BorderSums for [u64; N] {
    #[inline]
    fn plus(self, other: Self) -> Self {
        from_fn(|i| self[i] + other[i])
    }
}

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

pub struct Pairs<S = Sums> {
    /// The first `len` are the pairs, each with its lower label first. The rest is room.
    ends: Buffer<[u32; 2]>,
    len: usize,
    repeats: Repeats<S>,
}

/// How a pair is recognised when it is met again.
enum Repeats<S> {
    /// With sums to add up, always. The index is kept only while pairs are added.
    Summed { sums: Buffer<S>, index: Option<PairIndex> },
    /// Without, nearly always, which is several times as fast. The few repeats left do no harm.
    Dropped(Recent),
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
        if exec.is_serial() && measure.is_some() {
            // One index for all the rows spares a second pass over the pairs.
            return Self::of_rows(exec, (lattice, regions), 0..lattice.rows(), zones, measure);
        }
        let mut strips = Self::scan_strips(exec, lattice, regions, zones, measure)?;
        if strips.len() == 1 {
            return Ok(strips.remove(0));
        }
        let len = strips.iter().map(|strip| strip.len).sum();
        let mut all = Self::with_room(len, regions, measure.is_some())?;
        for strip in strips {
            exec.checkpoint()?;
            all.add_all(&strip);
        }
        all.drop_index();
        Ok(all)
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
        exec.try_map(exec.ranges(grid.rows(), work * grid.width), |rows| {
            Self::of_rows(&within_task(), (lattice, regions), rows, zones, measure)
        })
    }

    #[inline]
    pub fn ends(&self) -> &[[u32; 2]] {
        &self.ends[..self.len]
    }

    /// Empty if nothing was measured.
    #[inline]
    pub fn sums(&self) -> &[S] {
        match &self.repeats {
            Repeats::Summed { sums, .. } => &sums[..self.len],
            Repeats::Dropped(_) => &[],
        }
    }

    /// What `describe` makes of each pair and its sums, in ascending order. Empty borders are dropped.
    pub fn sorted<T: Zeroable + Send>(
        &self,
        exec: &Executor,
        regions: usize,
        describe: impl Fn([u32; 2], &S) -> T + Sync,
    ) -> Result<Vec<T>> {
        let (ends, sums) = (self.ends(), self.sums());
        let mut order = ascending_pairs(exec, regions, ends)?;
        order.retain(|&pair| bytes_of(&sums[pair as usize]) != bytes_of(&S::zeroed()));
        map_each(exec, &order, |&pair| describe(ends[pair as usize], &sums[pair as usize]))
    }

    /// Gives each region its entry of `names`, drops the borders that vanish, and adds together
    /// those that now join the same two.
    pub fn contract(&mut self, exec: &Executor, names: &[u32]) -> Result<()> {
        let len = std::mem::take(&mut self.len);
        match &mut self.repeats {
            Repeats::Summed { index, .. } => *index = Some(PairIndex::new(len, names.len())?),
            Repeats::Dropped(recent) => *recent = Recent::new(len)?,
        }
        let (mut ends, mut sources, mut sums) = ([[0; 2]; SPAN], [0; SPAN], [S::zeroed(); SPAN]);
        for start in (0..len).step_by(SPAN) {
            exec.checkpoint_at(start)?;
            let mut kept = 0;
            for (source, &[a, b]) in (start..).zip(&self.ends[start..len.min(start + SPAN)]) {
                let (a, b) = (names[a as usize], names[b as usize]);
                (ends[kept % SPAN], sources[kept % SPAN]) = ([a.min(b), a.max(b)], source);
                kept += usize::from(a != b);
            }
            if let Repeats::Summed { sums: old, .. } = &self.repeats {
                let (old, sources) = (&old[..], &sources[..kept]);
                sums.iter_mut().zip(sources).for_each(|(sums, &source)| *sums = old[source]);
            }
            self.add(&ends[..kept], &sums);
        }
        self.drop_index();
        Ok(())
    }

    fn drop_index(&mut self) {
        if let Repeats::Summed { index, .. } = &mut self.repeats {
            *index = None;
        }
    }

    /// The pairs are expected to be spread over so many `labels`.
    fn with_room(pairs: usize, labels: usize, has_sums: bool) -> Result<Self> {
        let repeats = match has_sums {
            true => Repeats::Summed {
                sums: Buffer::zeroed(pairs + SPAN)?,
                index: Some(PairIndex::new(pairs, labels)?),
            },
            false => Repeats::Dropped(Recent::new(pairs)?),
        };
        Ok(Self { ends: Buffer::zeroed(pairs + SPAN)?, len: 0, repeats })
    }

    /// Makes sure that a span of further pairs fits.
    fn make_room(&mut self, labels: usize) -> Result<()> {
        if self.len + SPAN > self.ends.len() {
            let has_sums = matches!(self.repeats, Repeats::Summed { .. });
            self.drop_index();
            let larger = Self::with_room(2 * self.ends.len(), labels, has_sums)?;
            let known = std::mem::replace(self, larger);
            self.add_all(&known);
        }
        Ok(())
    }

    fn add_all(&mut self, other: &Self) {
        for (span, ends) in other.ends().chunks(SPAN).enumerate() {
            self.add(ends, other.sums().get(span * SPAN..).unwrap_or_default());
        }
    }

    /// Adds up to a span of pairs, with their sums if the list has any.
    fn add(&mut self, ends: &[[u32; 2]], sums: &[S]) {
        let (list, before) = (&mut self.ends[..], self.len);
        match &mut self.repeats {
            Repeats::Dropped(recent) => self.len = recent.enter(list, before, ends),
            Repeats::Summed { sums: totals, index } => {
                let (totals, mut indices) = (&mut totals[..], [0; SPAN]);
                let index = index.as_mut().expect("an index while pairs are added");
                self.len = index.enter(list, before, ends, &mut indices);
                totals[before..self.len].fill(S::zeroed());
                for (&index, sums) in indices[..ends.len()].iter().zip(sums) {
                    let totals = &mut totals[index as usize];
                    *totals = totals.plus(*sums);
                }
            }
        }
    }

    fn of_rows(
        exec: &Executor,
        (lattice, regions): (&Lattice, usize),
        rows: Range<usize>,
        zones: Option<&[u32]>,
        measure: Option<Measure<S>>,
    ) -> Result<Self> {
        let (grid, mut found) = (lattice.grid(), Indices::default());
        let labels = (regions * rows.len()).div_ceil(grid.rows());
        let mut pairs = Self::with_room(
            labels * if grid.is_volume { 16 } else { 7 } / 2,
            labels,
            measure.is_some(),
        )?;
        let (mut ends, mut sums) = ([[0; 2]; SPAN], [S::zeroed(); SPAN]);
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
                    sides::find(exec.vectors(), [own, others], zones, &mut found);
                    let places = found.places();
                    for (ends, &place) in ends.iter_mut().zip(places) {
                        let (a, b) = (own[usize::from(place)], others[usize::from(place)]);
                        *ends = [a.min(b), a.max(b)];
                    }
                    measure.inspect(|it| {
                        it(&Sides { row: y, axis, start, places }, &mut sums[..places.len()])
                    });
                    let mut len = places.len();
                    if axis > 0 && measure.is_some() {
                        len = join_runs(&mut ends[..len], &mut sums);
                    }
                    pairs.make_room(labels)?;
                    pairs.add(&ends[..len], &sums);
                }
            }
        }
        pairs.drop_index();
        Ok(pairs)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::labels::NONE;
    use crate::testing::{Dice, neighbours, place};
    use std::collections::{BTreeMap, BTreeSet};

    /// Each pair's number of sides, and the sums of their columns, rows and axes.
    fn by_pixels(lattice: &Lattice, zones: Option<&[u32]>) -> BTreeMap<[u32; 2], Sums> {
        let (grid, mut pairs) = (*lattice.grid(), BTreeMap::<_, Sums>::new());
        let label = |at: usize| lattice.row(at / grid.width)[at % grid.width];
        for at in 0..grid.pixels() {
            for next in neighbours(grid, at, false).filter(|&next| next > at) {
                let ends = [label(at).min(label(next)), label(at).max(label(next))];
                let axis = (0..3).position(|i| place(grid, at)[i] != place(grid, next)[i]).unwrap();
                if ends[0] != ends[1] && ends[1] != NONE && zones.is_none_or(|z| z[at] == z[next]) {
                    let sums = pairs.entry(ends).or_default().iter_mut();
                    let side = [1, at % grid.width, at / grid.width, axis];
                    sums.zip(side).for_each(|(sum, more)| *sum += more as u32);
                }
            }
        }
        pairs
    }

    #[test]
    fn a_scan_and_its_contraction_have_every_border_once_in_one_order() {
        let mut dice = Dice::new(24);
        for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(90).enumerate() {
            let grid = dice.grid([9, 30, 300][case % 3], case % 3 == 1);
            let (mut lattice, regions) = dice.partition_of(grid, case % 2 == 0);
            let zones = Vec::from_iter((0..grid.pixels()).map(|at| (at / 7 % 2) as u32));
            let zones = (case % 4 == 0).then_some(&zones[..]);
            let [one, many] = [1, 5].map(|it| Executor::new(Some(it)).with_vectors(vectors));
            let along = Some::<Measure>(&|sides, sums| {
                for (sums, x) in sums.iter_mut().zip(sides.columns()) {
                    *sums = [1, x, sides.row, sides.axis].map(|it| it as u32);
                }
            });
            let mut pairs = Pairs::scan(&many, &lattice, regions, zones, along).unwrap();
            assert_eq!(
                pairs.ends(),
                Pairs::scan(&one, &lattice, regions, zones, along).unwrap().ends()
            );
            let mut bare = Pairs::touching(&many, &lattice, regions, zones).unwrap();
            for _ in 0..2 {
                let mut found =
                    Vec::from_iter(pairs.ends().iter().copied().zip(pairs.sums().iter().copied()));
                found.sort_unstable();
                assert_eq!(found, Vec::from_iter(by_pixels(&lattice, zones)));
                assert!(
                    BTreeSet::from_iter(bare.ends()).into_iter().eq(found.iter().map(|it| &it.0))
                );
                assert!(bare.ends().len() <= 2 * found.len());
                let names = Vec::from_iter((0..regions).map(|it| dice.below(it / 2 + 1) as u32));
                pairs.contract(&many, &names).unwrap();
                bare.contract(&many, &names).unwrap();
                lattice.relabel(&many, &names).unwrap();
            }
        }
    }
}
