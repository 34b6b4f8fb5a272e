//! Batches of regions. Each has *records* of eight numbers, which one load fetches from anywhere.
//! Transposed into *columns*, one for each number, they suit plain loops that vectorise.

use bytemuck::Zeroable;
use fearless_simd::{dispatch, f32x8, f64x4, mask32x8, prelude::*};

use crate::exec::Vectors;

pub const BATCH: usize = 64;

pub type Record = [f32; 8];
pub type Column = [f32; BATCH];

/// The same numbers as records and as columns. Only one of the two is up to date at a time.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Table {
    pub rows: [Record; BATCH],
    pub columns: [Column; 8],
}

impl Table {
    /// Copies at least the first `len` rows into the columns.
    #[inline(never)]
    pub fn fill_columns(&mut self, vectors: Vectors, len: usize) {
        dispatch!(vectors.any_level(), simd => {
            for (eight, records) in self.rows.as_chunks::<8>().0.iter().enumerate().take(len.div_ceil(8)) {
                let mut rows = [f32x8::splat(simd, 0.0); 8];
                rows.iter_mut().zip(records).for_each(|(row, it)| *row = f32x8::load_array_ref(simd, it));
                for (column, values) in self.columns.iter_mut().zip(transpose(rows)) {
                    values.store_array(&mut column.as_chunks_mut().0[eight]);
                }
            }
        })
    }

    /// The opposite of `fill_columns`.
    #[inline(never)]
    pub fn fill_rows(&mut self, vectors: Vectors, len: usize) {
        dispatch!(vectors.any_level(), simd => {
            for (eight, records) in self.rows.as_chunks_mut::<8>().0.iter_mut().enumerate().take(len.div_ceil(8)) {
                let mut columns = [f32x8::splat(simd, 0.0); 8];
                for (values, column) in columns.iter_mut().zip(&self.columns) {
                    *values = f32x8::load_array(simd, column.as_chunks().0[eight]);
                }
                records.iter_mut().zip(transpose(columns)).for_each(|(it, row)| row.store_array(it));
            }
        })
    }
}

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d, e, f, g, h]: [f32x8<S>; 8]) -> [f32x8<S>; 8] {
    let ([ab0, ab1], [cd0, cd1]) = (zip_lanes(a, b), zip_lanes(c, d));
    let ([ef0, ef1], [gh0, gh1]) = (zip_lanes(e, f), zip_lanes(g, h));
    let ([front0, front1], [front2, front3]) = (zip_pairs(ab0, cd0), zip_pairs(ab1, cd1));
    let ([back0, back1], [back2, back3]) = (zip_pairs(ef0, gh0), zip_pairs(ef1, gh1));
    let ([c0, c4], [c1, c5]) = (zip_halves(front0, back0), zip_halves(front1, back1));
    let ([c2, c6], [c3, c7]) = (zip_halves(front2, back2), zip_halves(front3, back3));
    [c0, c1, c2, c3, c4, c5, c6, c7]
}

/// Interleaves two vectors within each half: AVX2 is slow across the halves.
#[inline(always)]
fn zip_lanes<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let ((a_low, a_high), (b_low, b_high)) = (a.split(), b.split());
    let (low, high) = (a_low.interleave(b_low), a_high.interleave(b_high));
    [low.0.combine(high.0), low.1.combine(high.1)]
}

/// The same, two lanes at a time.
#[inline(always)]
fn zip_pairs<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let ((a_low, a_high), (b_low, b_high)) =
        (a.bitcast::<f64x4<S>>().split(), b.bitcast::<f64x4<S>>().split());
    let (low, high) = (a_low.interleave(b_low), a_high.interleave(b_high));
    [low.0.combine(high.0).bitcast(), low.1.combine(high.1).bitcast()]
}

/// The two low halves, and the two high ones.
#[inline]
fn zip_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> [f32x8<S>; 2] {
    let ((a_low, a_high), (b_low, b_high)) = (a.split(), b.split());
    [a_low.combine(b_low), a_high.combine(b_high)]
}

/// The sum of a record: the twin of `totals`.
pub fn total([a, b, c, d, e, f, g, h]: Record) -> f32 {
    ((a + c) + (b + d)) + ((e + g) + (f + h))
}

/// The sum of each of the records `record(0..8)`.
#[inline(always)]
pub fn totals<S: Simd>(record: impl Fn(usize) -> f32x8<S>) -> f32x8<S> {
    let front = fold_lanes(fold_pairs(record(0), record(2)), fold_pairs(record(1), record(3)));
    let back = fold_lanes(fold_pairs(record(4), record(6)), fold_pairs(record(5), record(7)));
    let [low, high] = zip_halves(front, back);
    low + high
}

/// Within each half: (a0 + a2, a1 + a3, b0 + b2, b1 + b3).
#[inline]
fn fold_pairs<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    mask32x8::from_bitmask(a.simd, 0x33).select(a, b) + a.slide_within_blocks::<2>(b)
}

/// Within each half: (a0 + a1, b0 + b1, a2 + a3, b2 + b3).
#[inline(always)]
fn fold_lanes<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let is_even = mask32x8::from_bitmask(a.simd, 0x55);
    is_even.select(a, b)
        + is_even.select(a.slide_within_blocks::<1>(a), b.slide_within_blocks::<3>(b))
}
