//! Regions are worked on in batches with one array a quantity, so that plain loops vectorise.

use fearless_simd::{dispatch, prelude::*};

use crate::exec::Vectors;
use crate::stats::PlaceSums;

pub const BATCH: usize = 64;

pub type Column = [f32; BATCH];
/// Eight quantities of one region, which can be fetched from anywhere in one load.
pub type Record = [f32; 8];

/// The regions' sizes, means (x, y) and scatters (xx, xy, yy), and any further columns as ones.
#[inline(always)]
pub fn place_columns<const N: usize>(sums: &[PlaceSums]) -> [Column; N] {
    let mut columns = [[1.0; BATCH]; N];
    for (i, sums) in (0..BATCH).zip(sums) {
        let moments = sums.moments();
        let ([x, y], [xx, xy, yy]) = (moments.mean, moments.scatter);
        for (column, value) in columns.iter_mut().zip([moments.n, x, y, xx, xy, yy]) {
            column[i] = value as f32;
        }
    }
    columns
}

#[inline(always)]
pub fn columns(vectors: Vectors, records: &[Record; BATCH]) -> [Column; 8] {
    let mut columns = [[0.0; BATCH]; 8];
    match vectors.level() {
        Some(level) => dispatch!(level, simd => transpose(simd, records, &mut columns)),
        None => {
            for (i, record) in records.iter().enumerate() {
                columns.iter_mut().zip(record).for_each(|(column, &value)| column[i] = value);
            }
        }
    }
    columns
}

#[inline(always)]
fn transpose<S: Simd>(simd: S, records: &[Record; BATCH], columns: &mut [Column; 8]) {
    let lanes = S::f32s::LEN;
    for first in (0..BATCH).step_by(lanes) {
        let mut vectors = load(simd, &records[first..first + lanes]);
        // Each round moves the lowest bit of an element's index to the top.
        for _ in 0..3 {
            let before = vectors;
            for pair in 0..4 {
                (vectors[pair], vectors[4 + pair]) =
                    before[2 * pair].deinterleave(before[2 * pair + 1]);
            }
        }
        for (vector, column) in vectors.iter().zip(&mut *columns) {
            vector.store_slice(&mut column[first..first + lanes]);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, records: &[Record]) -> [S::f32s; 8] {
    let mut vectors = [S::f32s::splat(simd, 0.0); 8];
    for (vector, values) in
        vectors.iter_mut().zip(records.as_flattened().chunks_exact(S::f32s::LEN))
    {
        *vector = S::f32s::from_slice(simd, values);
    }
    vectors
}

/// The sum of a record, taken in pairs: the scalar twin of `totals`.
pub fn total([a, b, c, d, e, f, g, h]: Record) -> f32 {
    ((a + b) + (c + d)) + ((e + f) + (g + h))
}

/// The sum of each of a vector's worth of records.
#[inline(always)]
pub fn totals<S: Simd>(simd: S, records: &[Record]) -> S::f32s {
    let mut vectors = load(simd, records);
    for pairs in [4, 2, 1] {
        for pair in 0..pairs {
            let (even, odd) = vectors[2 * pair].deinterleave(vectors[2 * pair + 1]);
            vectors[pair] = even + odd;
        }
    }
    vectors[0]
}
