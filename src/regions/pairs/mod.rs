//! One flat list of the pairs of regions that share a side, each with sums along its border.
//!
//! One scan builds it. After merges it is contracted, without reading the pixels again. The pairs
//! stand in the order in which a scan first meets them.

mod repeats;
mod scan;
mod sorted;
mod strips;

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

pub use scan::Sides;
pub use sorted::sorted_pairs;

use crate::Result;
use crate::buffer::Buffer;
use crate::exec::Executor;
use crate::kernels::indices::SPAN;
use crate::kernels::sides::{self, Found};
use repeats::{PairIndex, Recent};

/// The index of more pairs than this outgrows the cache, so they are handled in strips.
const CACHED_PAIRS: usize = 1 << 15;
/// A pair then counts as so many pixels of work.
const PAIR_WORK: usize = 32;

/// Whatever a caller measures along a border. All zeros stand for no border.
pub trait BorderSums: Pod + Send + Sync {
    fn plus(self, other: Self) -> Self;
}

/// The quickest kind. Each sum stops growing at `i32::MAX`.
pub type Sums = [u32; 4];

impl BorderSums for Sums {
    #[inline]
    fn plus(self, other: Self) -> Self {
        let capped = |sum: u32| (sum | (sum as i32 >> 31) as u32) & i32::MAX as u32;
        from_fn(|i| capped(self[i] + other[i]))
    }
}

impl<const N: usize> BorderSums for [u64; N] {
    #[inline]
    fn plus(self, other: Self) -> Self {
        from_fn(|i| self[i] + other[i])
    }
}

pub struct Pairs<S = Sums> {
    /// The first `len` are the pairs, each with its lower label first. The rest is room.
    ends: Buffer<[u32; 2]>,
    len: usize,
    repeats: Repeats<S>,
    /// Cut into more strips than this, the list would have most of its regions in several.
    most_strips: usize,
}

/// How a pair is recognised when it is met again.
enum Repeats<S> {
    /// With sums to add up, always. The index is kept only while pairs are added.
    Summed { sums: Buffer<S>, index: Option<PairIndex> },
    /// Without, nearly always, which is several times as fast. The few repeats left do no harm.
    Dropped(Recent),
}

impl<S: BorderSums> Pairs<S> {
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

    /// Gives each region its entry of `names`, drops the borders that vanish, and adds together
    /// those that now join the same two.
    pub fn contract(&mut self, exec: &Executor, names: &[u32]) -> Result<()> {
        let (len, has_sums) = (self.len, matches!(self.repeats, Repeats::Summed { .. }));
        let room = exec.task_len(len, PAIR_WORK);
        if has_sums && len > CACHED_PAIRS && len / room <= self.most_strips {
            let new = || Self::with_room(room, (names.len() * room).div_ceil(len), has_sums);
            let strips =
                Self::by_strips(exec, exec.ranges(len, PAIR_WORK), new, |exec, desk, range| {
                    let mut renamed = Renamed::new();
                    for start in range.clone().step_by(SPAN) {
                        let (ends, sums) =
                            renamed.read(exec, self, start..range.end.min(start + SPAN), names);
                        desk.add(ends, sums);
                    }
                    Ok(())
                })?;
            return self.join(exec, strips, names.len());
        }
        match &mut self.repeats {
            Repeats::Summed { index, .. } => *index = Some(PairIndex::new(len, names.len())?),
            Repeats::Dropped(recent) => *recent = Recent::new(len)?,
        }
        self.len = 0;
        let mut renamed = Renamed::new();
        for start in (0..len).step_by(SPAN) {
            exec.checkpoint_at(start)?;
            let (ends, sums) = renamed.read(exec, self, start..len.min(start + SPAN), names);
            self.add(ends, sums);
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
        Ok(Self { ends: Buffer::zeroed(pairs + SPAN)?, len: 0, repeats, most_strips: 0 })
    }

    /// Makes sure that a span of further pairs fits. So many `rows` are done, of so many in all.
    fn make_room(&mut self, labels: usize, rows: [usize; 2]) -> Result<()> {
        if self.len + SPAN > self.ends.len() {
            let has_sums = matches!(self.repeats, Repeats::Summed { .. });
            self.drop_index();
            let expected = (self.len * rows[1] / rows[0]).max(2 * self.ends.len());
            let larger = Self::with_room(expected + expected / 8, labels, has_sums)?;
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
                let totals = &mut totals[..];
                let index = index.as_mut().expect("an index while pairs are added");
                let (len, indices) = index.enter(list, before, ends);
                self.len = len;
                totals[before..self.len].fill(S::zeroed());
                for (&index, sums) in indices.iter().zip(sums) {
                    let totals = &mut totals[index as usize];
                    *totals = totals.plus(*sums);
                }
            }
        }
    }
}

/// A span of pairs under new names.
struct Renamed<S> {
    labels: [[u32; SPAN]; 2],
    found: Found,
    sums: [S; SPAN],
}

impl<S: BorderSums> Renamed<S> {
    fn new() -> Self {
        Self { labels: [[0; SPAN]; 2], found: Found::zeroed(), sums: [S::zeroed(); SPAN] }
    }

    /// Returns those that still join two regions, and their sums.
    #[inline]
    fn read(
        &mut self,
        exec: &Executor,
        pairs: &Pairs<S>,
        span: Range<usize>,
        names: &[u32],
    ) -> (&[[u32; 2]], &[S]) {
        let (old, [firsts, seconds]) = (&pairs.ends[span.clone()], &mut self.labels);
        for ((first, second), &[a, b]) in firsts.iter_mut().zip(&mut *seconds).zip(old) {
            (*first, *second) = (names[a as usize], names[b as usize]);
        }
        sides::find(exec.vectors(), &firsts[..old.len()], seconds, None, &mut self.found);
        let (places, ends) = self.found.with_ends();
        if let Repeats::Summed { sums: old, .. } = &pairs.repeats {
            let old = &old[span];
            self.sums.iter_mut().zip(places).for_each(|(sums, &it)| *sums = old[usize::from(it)]);
        }
        (ends, &self.sums)
    }
}

#[cfg(test)]
mod tests {
    use super::scan::Measure;
    use super::*;
    use crate::exec::Vectors;
    use crate::image::Grid;
    use crate::labels::{Lattice, NONE};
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
    fn a_long_list_is_contracted_in_strips_to_the_same_order_as_a_short_one() {
        let (mut dice, grid) = (Dice::new(25), Grid::plane(200, 190));
        let number =
            |y: usize, row: &mut [u32]| (190 * y as u32..).zip(row).for_each(|(at, it)| *it = at);
        // Most regions join the one above them, and a few one far away.
        let names = Vec::from_iter((0..grid.pixels()).map(|at| match dice.below(50) {
            0 => dice.below(40) as u32,
            _ => (at - at / 190 % 3 * 190) as u32,
        }));
        for exec in [1, 2, 7].map(|threads| Executor::new(Some(threads))) {
            let lattice = Lattice::from_rows(&exec, grid, number).unwrap();
            let along = Some::<Measure>(&|sides, sums| sums.fill([1, sides.row as u32, 0, 0]));
            let mut pairs = Pairs::scan(&exec, &lattice, grid.pixels(), None, along).unwrap();
            assert!(pairs.ends().len() > CACHED_PAIRS && pairs.most_strips > 7);
            let (mut expected, mut places) = (Vec::<([u32; 2], Sums)>::new(), BTreeMap::new());
            for (ends, &sums) in pairs.ends().iter().zip(pairs.sums()) {
                let [a, b] = ends.map(|end| names[end as usize]);
                if a != b {
                    let place = *places.entry([a.min(b), a.max(b)]).or_insert_with_key(|&ends| {
                        expected.push((ends, [0; 4]));
                        expected.len() - 1
                    });
                    expected[place].1 = expected[place].1.plus(sums);
                }
            }
            pairs.contract(&exec, &names).unwrap();
            assert!(pairs.ends().iter().copied().zip(pairs.sums().iter().copied()).eq(expected));
        }
    }

    #[test]
    fn strips_that_only_repeat_the_first_add_nothing() {
        let (exec, grid) = (Executor::new(Some(5)), Grid::plane(300, 200));
        let fill = |_, row: &mut [u32]| (0..).zip(row).for_each(|(x, it)| *it = x / 50);
        let lattice = Lattice::from_rows(&exec, grid, fill).unwrap();
        let pairs = Pairs::touching(&exec, &lattice, 4, None).unwrap();
        assert_eq!(pairs.ends(), [[0, 1], [1, 2], [2, 3]]);
    }

    #[test]
    fn scattered_labels_outgrow_the_room_and_lose_no_border() {
        let (mut dice, grid, regions) = (Dice::new(26), Grid::plane(150, 130), 90);
        let labels = Vec::from_iter((0..grid.pixels()).map(|_| dice.below(regions) as u32));
        for exec in [1, 3].map(|threads| Executor::new(Some(threads))) {
            let fill = |y: usize, row: &mut [u32]| row.copy_from_slice(&labels[130 * y..][..130]);
            let lattice = Lattice::from_rows(&exec, grid, fill).unwrap();
            let along: Measure<[u64; 4]> = &|sides, sums| {
                for (sums, x) in sums.iter_mut().zip(sides.columns()) {
                    *sums = [1, x, sides.row, sides.axis].map(|it| it as u64);
                }
            };
            let expected = by_pixels(&lattice, None).into_iter();
            let expected = Vec::from_iter(expected.map(|(ends, sums)| (ends, sums.map(u64::from))));
            let pairs = Pairs::scan(&exec, &lattice, regions, None, Some(along)).unwrap();
            let mut found =
                Vec::from_iter(pairs.ends().iter().copied().zip(pairs.sums().iter().copied()));
            found.sort_unstable();
            assert_eq!(found, expected);
            let (ends, sums) = sorted_pairs(&exec, &lattice, regions, along).unwrap();
            assert!(ends.into_iter().zip(sums).eq(expected));
        }
    }

    #[test]
    fn a_sorted_list_leaves_out_the_borders_that_measure_nothing() {
        let (exec, grid) = (Executor::new(Some(1)), Grid::plane(2, 4));
        let fill = |_, row: &mut [u32]| row.copy_from_slice(&[3, 2, 1, 0]);
        let lattice = Lattice::from_rows(&exec, grid, fill).unwrap();
        let along: Measure<[u64; 1]> = &|sides, sums| {
            sums.iter_mut().zip(sides.columns()).for_each(|(sum, x)| *sum = [[5, 0, 7][x]]);
        };
        let found = sorted_pairs(&exec, &lattice, 4, along).unwrap();
        assert_eq!(found, (vec![[0, 1], [2, 3]], vec![[14], [10]]));
    }

    #[test]
    fn a_sum_stops_at_its_cap() {
        let most = i32::MAX as u32;
        assert_eq!([most, most, most - 2, 3].plus([most, 1, 1, 4]), [most, most, most - 1, 7]);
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
            let measure: Measure = &|sides, sums| {
                for (sums, x) in sums.iter_mut().zip(sides.columns()) {
                    *sums = [1, x, sides.row, sides.axis].map(|it| it as u32);
                }
            };
            let along = Some(measure);
            let mut pairs = Pairs::scan(&many, &lattice, regions, zones, along).unwrap();
            assert_eq!(
                pairs.ends(),
                Pairs::scan(&one, &lattice, regions, zones, along).unwrap().ends()
            );
            let mut bare = Pairs::touching(&many, &lattice, regions, zones).unwrap();
            let expected = by_pixels(&lattice, None);
            for exec in [&one, &many] {
                let (ends, sums) = sorted_pairs(exec, &lattice, regions, measure).unwrap();
                assert!(ends.iter().zip(&sums).eq(&expected));
            }
            for mut strip in Pairs::scan_strips(&many, &lattice, regions, zones, along).unwrap() {
                let before = strip.ends().to_vec();
                strip.contract(&many, &Vec::from_iter(0..regions as u32)).unwrap();
                assert_eq!(strip.ends(), before);
            }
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
