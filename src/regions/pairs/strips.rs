//! Lists of pairs that are made in parts, on all threads, and then joined.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::repeats::{PairIndex, Recent};
use super::{BorderSums, Pairs, Repeats};
use crate::buffer::Buffer;
use crate::exec::Executor;
use crate::kernels::indices::SPAN;
use crate::{Result, memory};

/// The home of a region that occurs in more than one strip.
const SEVERAL: u32 = u32::MAX;

impl<S: BorderSums> Pairs<S> {
    /// A list for each of the `ranges`, whose pairs `fill` adds to an empty one from `new`.
    pub(super) fn by_strips(
        exec: &Executor,
        ranges: impl Iterator<Item = Range<usize>>,
        new: impl Fn() -> Result<Self> + Sync,
        fill: impl Fn(&Executor, &mut Self, Range<usize>) -> Result<()> + Sync,
    ) -> Result<Vec<Self>> {
        // Each worker keeps its tables, since new pages cost as much as the scan.
        let (mut desks, within_task) =
            (Vec::from_iter((0..exec.workers()).map(|_| None)), exec.within_task());
        exec.try_map_with(&mut desks, ranges, |kept: &mut Option<Self>, range| {
            let mut desk = kept.take().map_or_else(&new, Ok)?;
            fill(&within_task(), &mut desk, range)?;
            kept.insert(desk).take_list()
        })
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
        Ok(Self { ends, len: std::mem::take(&mut self.len), repeats, most_strips: 0 })
    }

    /// An empty list with room for so many `pairs`, which only `join` can fill.
    pub(super) fn without_index(pairs: usize, has_sums: bool) -> Result<Self> {
        let repeats = match has_sums {
            true => Repeats::Summed { sums: Buffer::zeroed(pairs + SPAN)?, index: None },
            false => Repeats::Dropped(Recent::new(0)?),
        };
        Ok(Self { ends: Buffer::zeroed(pairs + SPAN)?, len: 0, repeats, most_strips: 0 })
    }

    /// Replaces the pairs by those of the `strips`. One that is in several stands where it is first.
    pub(super) fn join(
        &mut self,
        exec: &Executor,
        mut strips: Vec<Self>,
        regions: usize,
    ) -> Result<()> {
        let (mut firsts, mut repeated) = (FxHashMap::default(), shared(exec, &strips, regions)?);
        for (strip, places) in repeated.iter_mut().enumerate() {
            exec.checkpoint()?;
            firsts.try_reserve(places.len())?;
            places.retain(|&place| {
                let (home, first) = *firsts
                    .entry(strips[strip].ends[place as usize])
                    .or_insert((strip as u32, place));
                let is_repeat = (home, first) != (strip as u32, place);
                if let Some(&more) = strips[strip].sums().get(place as usize).filter(|_| is_repeat)
                {
                    let sums = &mut strips[home as usize].room().1[first as usize];
                    *sums = sums.plus(more);
                }
                is_repeat
            });
        }
        let lens = strips.iter().zip(&repeated).map(|(strip, places)| strip.len - places.len());
        self.len = lens.clone().sum();
        let (mut ends, mut sums) = self.room();
        let parts = lens.map(|len| (ends.split_off_mut(..len), sums.split_off_mut(..len)));
        exec.map(strips.iter().zip(&repeated).zip(parts), |((strip, repeated), (ends, sums))| {
            copy_without(strip.ends(), repeated, ends.expect("room for the pairs"));
            if let Some(sums) = sums.filter(|sums| !sums.is_empty()) {
                copy_without(strip.sums(), repeated, sums);
            }
        })?;
        Ok(())
    }

    fn room(&mut self) -> (&mut [[u32; 2]], &mut [S]) {
        match &mut self.repeats {
            Repeats::Summed { sums, .. } => (&mut self.ends, sums),
            Repeats::Dropped(_) => (&mut self.ends, &mut []),
        }
    }
}

/// For each strip, the places of the pairs that another may have too. It can only if it has both regions.
fn shared<S: BorderSums>(
    exec: &Executor,
    strips: &[Pairs<S>],
    regions: usize,
) -> Result<Vec<Vec<u32>>> {
    let homes: Vec<AtomicU32> = memory::collect((0..regions).map(|_| AtomicU32::new(0)))?;
    exec.map((1..).zip(strips), |(number, strip)| {
        for &region in strip.ends().as_flattened() {
            let home = &homes[region as usize];
            if ![number, SEVERAL].contains(&home.load(Relaxed))
                && home.compare_exchange(0, number, Relaxed, Relaxed).is_err()
            {
                home.store(SEVERAL, Relaxed);
            }
        }
    })?;
    exec.try_map(strips, |strip| {
        let mut places = Vec::new();
        for (place, pair) in (0..).zip(strip.ends()) {
            let [a, b] = pair.map(|region| homes[region as usize].load(Relaxed));
            if a & b == SEVERAL {
                memory::push(&mut places, place)?;
            }
        }
        Ok(places)
    })
}

/// Copies the `values` but for those at the ascending `places`.
fn copy_without<T: Copy>(values: &[T], places: &[u32], out: &mut [T]) {
    let mut start = 0;
    for (skipped, end) in places.iter().map(|&it| it as usize).chain([values.len()]).enumerate() {
        out[start - skipped..end - skipped].copy_from_slice(&values[start..end]);
        start = end + 1;
    }
}
