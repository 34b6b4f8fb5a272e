//! Chooses the pixels from which a scaling is estimated.
//!
//! They come in neighbouring pairs, because neighbours share structure but not noise. Only pixels
//! with data are chosen, and the choice does not depend on the threads.

use super::band::Band;
use super::features::count_present;
use super::raster::{BATCH, Raster};
use crate::exec::Executor;
use crate::hashing::{GOLDEN, split_mix};
use crate::{Result, memory};

pub(super) type Pair = [usize; 2];

const PAIRS: usize = 1024;
/// The most marks that are kept for a band. If it has fewer, they are repeated in the sample.
pub(super) const MARKS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct PairFinder<'a> {
    pub raster: &'a Raster<'a>,
    pub mask: Option<&'a [bool]>,
}

/// A pixel beyond its band's limits. Marks that are not alone sort first, and the first are kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mark {
    /// No neighbour is beyond the limits, so this may be a hot pixel.
    pub alone: bool,
    lot: u64,
    pub pair: Pair,
}

impl PairFinder<'_> {
    /// Pairs from all over the image. If most have one value, as many again are taken from the
    /// other pixels, so that a small scene inside a wide fill is sampled too.
    pub fn pairs(&self, exec: &Executor) -> Result<Vec<Pair>> {
        let mut pairs = self.spread_evenly();
        if let Some(common) = self.majority(&pairs) {
            let others = self.unlike(exec, common)?;
            let more = PairFinder { mask: Some(&others), ..*self }.spread_evenly();
            pairs.extend(more.into_iter().filter(|[a, b]| a != b));
        }
        Ok(pairs)
    }

    /// If most pairs start with the same colour, a pixel of that colour (Boyer and Moore's vote).
    fn majority(&self, pairs: &[Pair]) -> Option<usize> {
        let is_same = |a: usize, b: usize| {
            let bits = |pixel, band| self.raster.value(pixel, band, 0.0).to_bits();
            (0..self.raster.bands()).all(|band| bits(a, band) == bits(b, band))
        };
        let (mut leader, mut lead) = (pairs.first()?[0], 0);
        for &[pixel, _] in pairs {
            leader = if lead == 0 { pixel } else { leader };
            lead += if is_same(pixel, leader) { 1 } else { -1 };
        }
        let votes = pairs.iter().filter(|pair| is_same(pair[0], leader)).count();
        (2 * votes > pairs.len()).then_some(leader)
    }

    /// Marks the pixels with data that differ from `pixel` in any band.
    fn unlike(&self, exec: &Executor, pixel: usize) -> Result<Vec<bool>> {
        let Self { raster, mask } = *self;
        let (mut unlike, vectors) = (memory::zeroed(raster.pixels())?, exec.vectors());
        let len = exec.task_len(raster.pixels(), raster.bands());
        exec.map(unlike.chunks_mut(len).enumerate(), |(task, unlike): (_, &mut [bool])| {
            let (first, mut buffer) = (task * len, [0.0; BATCH]);
            for batch in raster.batches(first..first + unlike.len()) {
                let unlike = &mut unlike[batch.start - first..batch.end - first];
                let mask = mask.map_or(&[true; BATCH][..], |mask| &mask[batch.clone()]);
                for band in 0..raster.bands() {
                    let level = raster.value(pixel, band, 0.0);
                    let values = raster.read(vectors, batch.clone(), band, 0.0, &mut buffer);
                    vectors.run(
                        #[inline(always)]
                        || {
                            for ((is, &value), &has) in unlike.iter_mut().zip(values).zip(mask) {
                                *is |= has & (value.to_bits() != level.to_bits());
                            }
                        },
                    );
                }
            }
        })?;
        Ok(unlike)
    }

    /// One pair from each of many equal stretches of the pixels with data.
    fn spread_evenly(&self) -> Vec<Pair> {
        let pair = |pixel| [pixel, self.neighbours(pixel).next().unwrap_or(pixel)];
        spread_over(self.mask, self.raster.pixels(), PAIRS).map(pair).collect()
    }

    /// Searches the whole image for what a sample may miss: values beyond each band's limits.
    pub fn marks(&self, exec: &Executor, bands: &[Band]) -> Result<Vec<Vec<Mark>>> {
        let mut marks = vec![Vec::new(); bands.len()];
        if bands.is_empty() {
            return Ok(marks);
        }
        let mut found = vec![marks.clone(); exec.workers()];
        let (vectors, tasks) = (exec.vectors(), exec.ranges(self.raster.pixels(), bands.len()));
        exec.try_map_with(&mut found, tasks, |found, pixels| {
            let mut buffer = [0.0; BATCH];
            for batch in self.raster.batches(pixels) {
                for (band, marks) in bands.iter().zip(&mut *found) {
                    let values = self.raster.read(
                        vectors,
                        batch.clone(),
                        band.index,
                        band.origin,
                        &mut buffer,
                    );
                    let mask = self.mask.map_or(&[true; BATCH][..], |mask| &mask[batch.clone()]);
                    let any = vectors.run(
                        #[inline(always)]
                        || any_beyond(band, values, mask),
                    );
                    if any {
                        let is_mark = |&i: &usize| mask[i] && band.is_beyond(values[i]);
                        for i in (0..values.len()).filter(is_mark) {
                            keep_least(marks, self.mark(band, batch.start + i));
                        }
                    }
                }
            }
            Ok(())
        })?;
        for (kept, found) in found.iter().flat_map(|found| found.iter().enumerate()) {
            found.iter().for_each(|&mark| keep_least(&mut marks[kept], mark));
        }
        Ok(marks)
    }

    fn mark(&self, band: &Band, pixel: usize) -> Mark {
        let is_beyond =
            |&at: &usize| band.is_beyond(self.raster.value(at, band.index, band.origin));
        let partner = self.neighbours(pixel).find(is_beyond);
        let other = partner.or_else(|| self.neighbours(pixel).next()).unwrap_or(pixel);
        Mark { alone: partner.is_none(), lot: scramble(pixel as u64), pair: [pixel, other] }
    }

    /// The neighbours that have data. For half of the pixels the one to the right comes first, and
    /// for the others the one below.
    fn neighbours(&self, pixel: usize) -> impl Iterator<Item = usize> {
        let width = self.raster.grid().width;
        let x = pixel % width;
        let mut sides = [
            (x + 1 < width).then_some(pixel + 1),
            Some(pixel + width).filter(|&below| below < self.raster.pixels()),
            pixel.checked_sub(width),
            (x > 0).then(|| pixel - 1),
        ];
        sides.swap(0, scramble(pixel as u64) as usize % 2);
        sides.into_iter().flatten().filter(|&side| self.mask.is_none_or(|mask| mask[side]))
    }
}

/// One pixel from each of up to `count` equal stretches of those with data.
pub(super) fn spread_over(
    mask: Option<&[bool]>,
    pixels: usize,
    count: usize,
) -> impl Iterator<Item = usize> {
    let present = mask.map_or(pixels, count_present) as u64;
    let count = present.min(count as u64);
    let ranks = (0..count).map(move |i| ((i * present + scramble(i) % present) / count) as usize);
    let (mut pixel, mut passed) = (0, 0);
    let locate = move |rank: usize| {
        let Some(mask) = mask else { return rank };
        while let Some(block) = mask[pixel..].first_chunk::<32>()
            && let reached = passed + count_present(block)
            && reached <= rank
        {
            (pixel, passed) = (pixel + block.len(), reached);
        }
        while passed < rank || !mask[pixel] {
            passed += usize::from(mask[pixel]);
            pixel += 1;
        }
        pixel
    };
    ranks.map(locate)
}

#[inline(always)]
fn any_beyond(band: &Band, values: &[f64], mask: &[bool]) -> bool {
    let mut any = false;
    for (&value, &present) in values.iter().zip(mask) {
        any |= present & band.is_beyond(value);
    }
    any
}

fn keep_least(marks: &mut Vec<Mark>, mark: Mark) {
    if marks.len() < MARKS || mark < marks[MARKS - 1] {
        marks.insert(marks.partition_point(|kept| *kept < mark), mark);
        marks.truncate(MARKS);
    }
}

/// SplitMix64's output for a counter. It keeps a sample from lining up with a periodic pattern.
pub(super) fn scramble(counter: u64) -> u64 {
    split_mix((counter + 1).wrapping_mul(GOLDEN))
}
