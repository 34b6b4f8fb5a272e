//! Chooses the pixels from which a scaling is estimated.
//!
//! They come in neighbouring pairs, because neighbours share structure but not noise. Only pixels
//! with data are chosen, and the choice does not depend on the threads.

use super::band::Band;
use super::raster::{PixelPair, Raster};
use crate::exec::{Executor, Vectors};
use crate::hashing::scramble;
use crate::image::{Grid, evenly_chosen};
use crate::kernels::bands::{DECODED, any_beyond, mark_unlike};
use crate::{Result, memory};

/// There is a pair for every `SPACE` pixels, within `PAIRS`.
const PAIRS: [usize; 2] = [256, 1024];
const SPACE: usize = 4;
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
    pub pair: PixelPair,
}

impl PairFinder<'_> {
    /// Pairs from all over the image. If most have one value, as many again are taken from the
    /// other pixels, so that a small scene inside a wide fill is sampled too.
    pub fn pairs(&self, exec: &Executor) -> Result<Vec<PixelPair>> {
        let mut pairs = self.spread_evenly();
        if let Some(common) = self.majority(exec.vectors(), &pairs)? {
            let others = self.unlike(exec, common)?;
            let more = PairFinder { mask: Some(&others), ..*self }.spread_evenly();
            pairs.extend(more.into_iter().filter(|[a, b]| a != b));
        }
        Ok(pairs)
    }

    /// If most pairs start with the same colour, a pixel of that colour (Boyer and Moore's vote).
    fn majority(&self, vectors: Vectors, pairs: &[PixelPair]) -> Result<Option<usize>> {
        let pixels = memory::collect(pairs.iter().map(|pair| pair[0]))?;
        let firsts = self.raster.values_at(vectors, &pixels, 0, 0.0)?;
        let is_same = |a: usize, b: usize| {
            let bits = |pair: usize, band| self.raster.value(pixels[pair], band, 0.0).to_bits();
            firsts[a].to_bits() == firsts[b].to_bits()
                && (1..self.raster.bands()).all(|band| bits(a, band) == bits(b, band))
        };
        let (mut leader, mut lead) = (0, 0);
        for pair in 0..pairs.len() {
            // A new leader needs no comparing with itself.
            (leader, lead) = match lead {
                0 => (pair, 1),
                _ => (leader, lead + if is_same(pair, leader) { 1 } else { -1 }),
            };
        }
        let votes = || (0..pairs.len()).filter(|&pair| is_same(pair, leader)).count();
        Ok((lead > 0 && 2 * votes() > pairs.len()).then(|| pixels[leader]))
    }

    /// Marks the pixels with data that differ from `pixel` in any band.
    fn unlike(&self, exec: &Executor, pixel: usize) -> Result<Vec<bool>> {
        let Self { raster, mask } = *self;
        let (mut unlike, vectors) = (memory::zeroed(raster.pixels())?, exec.vectors());
        let len = exec.task_len(raster.pixels(), raster.bands());
        exec.map(unlike.chunks_mut(len).enumerate(), |(task, unlike): (_, &mut [bool])| {
            let (first, mut buffer) = (task * len, [0.0; DECODED]);
            for batch in raster.batches(first..first + unlike.len()) {
                let unlike = &mut unlike[batch.start - first..batch.end - first];
                let mask = mask.map_or(&[true; DECODED][..], |mask| &mask[batch.clone()]);
                for band in 0..raster.bands() {
                    let level = raster.value(pixel, band, 0.0);
                    let values = raster.read(vectors, batch.clone(), band, 0.0, &mut buffer);
                    mark_unlike(vectors, values, level, mask, unlike);
                }
            }
        })?;
        Ok(unlike)
    }

    /// One pair from each of many equal stretches of the pixels with data.
    fn spread_evenly(&self) -> Vec<PixelPair> {
        let Grid { width, .. } = self.raster.grid();
        let (pixels, mut row_end) = (self.raster.pixels(), 0);
        let pair = |pixel: usize| {
            if row_end <= pixel {
                row_end += width * (1 + (pixel - row_end) / width);
            }
            // Most pixels have the neighbour that comes first.
            let first = pixel + if looks_down(pixel) { width } else { 1 };
            let is_inner = pixel + 1 < row_end && row_end < pixels;
            match is_inner && self.mask.is_none_or(|mask| mask[first]) {
                true => [pixel, first],
                false => [pixel, self.neighbours(pixel).next().unwrap_or(pixel)],
            }
        };
        evenly_chosen(self.mask, pixels, (pixels / SPACE).clamp(PAIRS[0], PAIRS[1]))
            .map(pair)
            .collect()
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
            let mut buffer = [0.0; DECODED];
            for batch in self.raster.batches(pixels) {
                for (band, marks) in bands.iter().zip(&mut *found) {
                    let values = self.raster.read(
                        vectors,
                        batch.clone(),
                        band.index,
                        band.origin,
                        &mut buffer,
                    );
                    let mask = self.mask.map_or(&[true; DECODED][..], |mask| &mask[batch.clone()]);
                    if any_beyond(vectors, values, band.limits(), mask) {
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
        sides.swap(0, looks_down(pixel).into());
        sides.into_iter().flatten().filter(|&side| self.mask.is_none_or(|mask| mask[side]))
    }
}

fn looks_down(pixel: usize) -> bool {
    scramble(pixel as u64) % 2 == 1
}

fn keep_least(marks: &mut Vec<Mark>, mark: Mark) {
    if marks.len() < MARKS || mark < marks[MARKS - 1] {
        marks.insert(marks.partition_point(|kept| *kept < mark), mark);
        marks.truncate(MARKS);
    }
}
