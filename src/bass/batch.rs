//! Batches of regions, stored as one array for each quantity so that plain loops vectorise.

use fearless_simd::{dispatch, f32x8, prelude::*};

use crate::exec::Vectors;
use crate::stats::{DepthSums, PlaceSums};

pub const BATCH: usize = 64;

pub type Column = [f32; BATCH];
/// Eight quantities of one region, which can be fetched from anywhere in one load.
pub type Record = [f32; 8];

/// The regions' sizes, means (x, y) and scatters (xx, xy, yy). Any further columns hold ones.
#[inline(always)]
pub fn place_columns<const N: usize>(sums: &[PlaceSums]) -> [Column; N] {
    let mut columns = [[1.0; BATCH]; N];
    for (i, sums) in (0..BATCH).zip(sums) {
        let moments = sums.moments();
        let ([x, y, _], [xx, xy, yy, ..]) = (moments.mean, moments.scatter);
        for (column, value) in columns.iter_mut().zip([moments.n, x, y, xx, xy, yy]) {
            column[i] = value as f32;
        }
    }
    columns
}

/// The regions' mean z and scatters (xz, yz, zz).
#[inline(always)]
pub fn depth_columns(places: &[PlaceSums], depths: &[DepthSums]) -> [Column; 4] {
    let mut columns = [[1.0; BATCH]; 4];
    for (i, (place, depth)) in (0..BATCH).zip(places.iter().zip(depths)) {
        for (column, value) in columns.iter_mut().zip(depth.moments(place)) {
            column[i] = value as f32;
        }
    }
    columns
}

/// Transposes `len` records into columns. Rows from `len` on are padding: they repeat the last
/// record, or hold ones.
#[inline(always)]
pub fn columns(vectors: Vectors, len: usize, record: impl Fn(usize) -> Record) -> [Column; 8] {
    let mut columns = [[1.0; BATCH]; 8];
    match vectors.level() {
        Some(level) => dispatch!(level, simd => {
            for first in (0..len.min(BATCH)).step_by(8) {
                let mut rows = [f32x8::splat(simd, 0.0); 8];
                for (i, row) in rows.iter_mut().enumerate() {
                    *row = f32x8::load_array(simd, record((first + i).min(len - 1)));
                }
                for (column, values) in columns.iter_mut().zip(transpose(rows)) {
                    values.store_slice(&mut column[first..first + 8]);
                }
            }
        }),
        None => {
            for i in 0..len {
                columns.iter_mut().zip(record(i)).for_each(|(column, value)| column[i] = value);
            }
        }
    }
    columns
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d, e, f, g, h]: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    let ([ab0, ab1], [cd0, cd1]) = (unzip_halves(a, b), unzip_halves(c, d));
    let ([ef0, ef1], [gh0, gh1]) = (unzip_halves(e, f), unzip_halves(g, h));
    let ([front0, front2], [front1, front3]) = (unzip_halves(ab0, cd0), unzip_halves(ab1, cd1));
    let ([back0, back2], [back1, back3]) = (unzip_halves(ef0, gh0), unzip_halves(ef1, gh1));
    let ([c0, c4], [c1, c5]) = (pair_halves(front0, back0), pair_halves(front1, back1));
    let ([c2, c6], [c3, c7]) = (pair_halves(front2, back2), pair_halves(front3, back3));
    [c0, c1, c2, c3, c4, c5, c6, c7]
}

/// The even and the odd lanes of two vectors, within each half: AVX2 is slow across the halves.
#[inline(always)]
fn unzip_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let ((a_low, a_high), (b_low, b_high)) = (a.split(), b.split());
    let (low, high) = (a_low.deinterleave(b_low), a_high.deinterleave(b_high));
    [low.0.combine(high.0), low.1.combine(high.1)]
}

/// The two low halves, and the two high ones.
#[inline(always)]
fn pair_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let ((a_low, a_high), (b_low, b_high)) = (a.split(), b.split());
    [a_low.combine(b_low), a_high.combine(b_high)]
}

/// The sum of a record. It adds in the same order as `totals`, so the two round alike.
pub fn total([a, b, c, d, e, f, g, h]: Record) -> f32 {
    ((a + b) + (c + d)) + ((e + f) + (g + h))
}

/// The sum of each record.
#[inline(always)]
pub fn totals<S: Simd>(simd: S, records: &[Record; 8]) -> [f32; 8] {
    let mut sums = [f32x8::splat(simd, 0.0); 8];
    for (sum, &record) in sums.iter_mut().zip(records) {
        *sum = f32x8::load_array(simd, record);
    }
    for pairs in [4, 2] {
        for pair in 0..pairs {
            let [even, odd] = unzip_halves(sums[2 * pair], sums[2 * pair + 1]);
            sums[pair] = even + odd;
        }
    }
    let [low, high] = pair_halves(sums[0], sums[1]);
    (low + high).to_array()
}
