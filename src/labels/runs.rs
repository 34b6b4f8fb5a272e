//! Rows as runs of one label.

use fearless_simd::{dispatch, prelude::*};

use super::{Lattice, NONE};
use crate::exec::Vectors;
use crate::{Result, memory};

/// The columns `start..end` of a row.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub label: u32,
}

/// Room for one vector past the last entry.
const SLACK: usize = 17;

/// Finds the runs of one row after another.
pub struct RunFinder {
    vectors: Vectors,
    changes: Vec<u32>,
}

impl RunFinder {
    pub fn new(vectors: Vectors, width: usize) -> Result<Self> {
        let changes = memory::zeroed(width + SLACK)?;
        Ok(Self { vectors, changes })
    }

    /// The labelled runs of row `y`, from left to right.
    #[inline(always)]
    pub fn runs<'a>(
        &'a mut self,
        lattice: &'a Lattice,
        y: usize,
    ) -> impl Iterator<Item = Run> + 'a {
        let row = lattice.framed_row(y + 1);
        let count = self.find_changes(row);
        let runs = self.changes[..count].windows(2).map(|ends| Run {
            start: ends[0],
            end: ends[1],
            label: row[ends[0] as usize + 1],
        });
        runs.filter(|run| run.label != NONE)
    }

    /// Appends the labelled runs of row `y`.
    pub fn append(&mut self, lattice: &Lattice, y: usize, runs: &mut Vec<Run>) -> Result<()> {
        runs.try_reserve(lattice.width())?;
        runs.extend(self.runs(lattice, y));
        Ok(())
    }

    fn find_changes(&mut self, row: &[u32]) -> usize {
        let changes = &mut self.changes[..];
        match self.vectors.level() {
            Some(level) => dispatch!(level, simd => changes_vector(simd, row, changes)),
            None => changes_scalar(row, 0, changes),
        }
    }
}

/// Lists each column from `first` on whose label differs from that to its left.
#[inline(always)]
fn changes_scalar(row: &[u32], first: usize, changes: &mut [u32]) -> usize {
    let mut count = 0;
    for (x, pair) in (first as u32..).zip(row[first..].windows(2)) {
        changes[count] = x;
        count += usize::from(pair[0] != pair[1]);
    }
    count
}

#[inline(always)]
fn changes_vector<S: Simd>(simd: S, row: &[u32], changes: &mut [u32]) -> usize {
    let lanes = S::u32s::LEN;
    let offsets = S::u32s::from_fn(simd, |lane| lane as u32);
    let (mut x, mut count) = (0, 0);
    while let Some(window) = row.get(x..=x + lanes) {
        let left = S::u32s::from_slice(simd, &window[..lanes]);
        let changed = left.simd_ne(S::u32s::from_slice(simd, &window[1..]));
        (offsets + x as u32).compress(changed).store_slice(&mut changes[count..count + lanes]);
        count += changed.to_bitmask().count_ones() as usize;
        x += lanes;
    }
    count + changes_scalar(row, x, &mut changes[count..])
}

/// Calls `visit(i, j)` for each run `above[i]` that shares a column with a run `below[j]`.
#[inline(always)]
pub fn for_each_contact(above: &[Run], below: &[Run], mut visit: impl FnMut(usize, usize)) {
    let (mut i, mut j) = (0, 0);
    while let (Some(upper), Some(lower)) = (above.get(i), below.get(j)) {
        if upper.start.max(lower.start) < upper.end.min(lower.end) {
            visit(i, j);
        }
        i += usize::from(upper.end <= lower.end);
        j += usize::from(lower.end <= upper.end);
    }
}

/// The most labels that `differences` compares at once.
pub const BATCH: usize = u64::BITS as usize;

/// A bit for each place where two slices of at most `BATCH` labels differ.
#[inline(always)]
pub fn differences(own: &[u32], other: &[u32]) -> u64 {
    #[inline(always)]
    fn compare(own: &[u32], other: &[u32]) -> u64 {
        let mut bits = 0;
        for (lane, (a, b)) in own.iter().zip(other).enumerate() {
            bits |= u64::from(a != b) << lane;
        }
        bits
    }
    match (own.first_chunk::<BATCH>(), other.first_chunk::<BATCH>()) {
        // Given the length, the compiler turns this call into a few vector comparisons.
        (Some(own), Some(other)) => compare(own, other),
        _ => compare(own, other),
    }
}
