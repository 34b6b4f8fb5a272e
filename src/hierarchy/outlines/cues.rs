//! The measurements by which a border is judged. The method's page lists them in the same order.

use fearless_simd::{f32x8, prelude::*};

use super::tables::{Outline, Region, Tables};
use crate::kernels::records::{Record, transpose};

/// The cues are the logarithms of some ratios, and then a few plain numbers.
pub const CUES: usize = RATIOS + PLAIN;
pub const RATIOS: usize = 20;
const PLAIN: usize = 4;
/// Added to slopes and to variances, so that values far below these all count alike.
const LEAST_SLOPE: f32 = 0.1;
const LEAST_VARIANCE: f32 = 0.2;

/// Two regions that touch, the smaller first.
#[derive(Clone, Copy)]
pub struct Encounter<'a> {
    pub regions: [&'a Region; 2],
    tables: &'a Tables,
    pub ends: [u32; 2],
    outline: &'a Outline,
}

impl<'a> Encounter<'a> {
    #[inline(always)]
    pub(super) fn new(tables: &'a Tables, border: u32) -> Self {
        let [a, b] = tables.ends[border as usize];
        let region = |end: u32| &tables.regions[end as usize];
        let ends = if (region(a).area, a) < (region(b).area, b) { [a, b] } else { [b, a] };
        let regions = [region(ends[0]), region(ends[1])];
        Self { regions, tables, ends, outline: &tables.outlines[border as usize] }
    }

    /// The mean of the user's edge map along the border.
    #[inline]
    pub(super) fn edge(&self) -> Option<f32> {
        self.tables.has_edges.then_some(self.outline.edge())
    }

    /// The squared distance between the user's features, over its mean between leaves that touch.
    #[inline]
    pub(super) fn distance(&self) -> Option<f32> {
        let embeddings = &self.tables.embeddings;
        (embeddings.columns > 0).then(|| embeddings.squared_distance(self.ends))
    }
}

/// The cues of eight `pairs`, with a lane for each. The ratios are not yet logarithms.
#[inline(always)]
pub(super) fn measure<S: Simd>(simd: S, pairs: &[Encounter; 8]) -> [f32x8<S>; CUES] {
    let (Tables { grid, channels, colours, .. }, zero) = (pairs[0].tables, f32x8::splat(simd, 0.0));
    let [size, fine, middle, coarse, square, tone, step, _] =
        columns(simd, pairs, |it| it.outline.record());
    let [small_side, perimeter, ours @ ..] = columns(simd, pairs, |it| it.regions[0].record());
    let [large_side, _, theirs @ ..] = columns(simd, pairs, |it| it.regions[1].record());
    let root_gain = f32x8::from_fn(simd, |i| pairs[i].outline.root_gain);
    let gain = root_gain * root_gain;

    let [mut contrast, mut our_variance, mut their_variance, mut separation, mut mismatch] =
        [zero; 5];
    let [mut lightness, mut both] = [zero; 2];
    for first in (0..*channels).step_by(4) {
        let of = |end: u32| record_from(colours[end as usize * channels + first..].as_flattened());
        let (ours, theirs) =
            (columns(simd, pairs, |it| of(it.ends[0])), columns(simd, pairs, |it| of(it.ends[1])));
        for (&[a, u], &[b, v]) in
            ours.as_chunks().0.iter().zip(theirs.as_chunks().0).take(channels - first)
        {
            let (step, u, v) = (gain * (a - b), gain * gain * u, gain * gain * v);
            let (square, share) = (step * step, (zero + 1.0) / (u + v + LEAST_VARIANCE));
            (our_variance, their_variance) = (our_variance + u, their_variance + v);
            contrast += square;
            separation += square * share;
            mismatch += (u - v).abs() * share;
        }
        if first == 0 {
            let step = gain * (ours[0] - theirs[0]);
            (lightness, both) = (step * step, ours[0] + theirs[0]);
        }
    }
    let (u, v) = (our_variance + LEAST_VARIANCE, their_variance + LEAST_VARIANCE);
    let least_square = LEAST_SLOPE * LEAST_SLOPE;
    let mut cues = [
        size,
        perimeter.max(size),
        small_side,
        large_side,
        step,
        fine,
        middle,
        coarse,
        (gain * square + least_square) / (gain * middle * middle + least_square),
        ours[0].min(theirs[0]),
        ours[1].min(theirs[1]),
        ours[2].min(theirs[2]),
        ours[0].max(theirs[0]),
        ours[1].max(theirs[1]),
        ours[2].max(theirs[2]),
        contrast + LEAST_VARIANCE,
        (contrast - lightness).max(zero) + LEAST_VARIANCE,
        separation / (*channels as f32).sqrt() + 0.05,
        u.min(v),
        u.max(v),
        mismatch / *channels as f32,
        gain * (tone - both / 2.0) / (u + v + lightness).sqrt(),
        zero + f32::from(*channels == 1),
        zero + f32::from(grid.is_volume),
    ];
    for size in &mut cues[..2] {
        // Faces have two dimensions, so their logarithms would vary twice as much as those of lengths.
        *size = if grid.is_volume {
            (*size / (small_side * small_side)).sqrt()
        } else {
            *size / small_side
        };
    }
    for slopes in [4..8, 9..15] {
        for slope in &mut cues[slopes] {
            *slope = root_gain * *slope + LEAST_SLOPE;
        }
    }
    cues
}

/// Each number of a `record`, with a lane for each pair.
#[inline(always)]
fn columns<S: Simd>(
    simd: S,
    pairs: &[Encounter; 8],
    record: impl Fn(&Encounter) -> Record,
) -> [f32x8<S>; 8] {
    let mut rows = [f32x8::splat(simd, 0.0); 8];
    for (row, pair) in rows.iter_mut().zip(pairs) {
        *row = f32x8::load_array(simd, record(pair));
    }
    transpose(rows)
}

#[inline]
fn record_from(values: &[f32]) -> Record {
    values
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|i| values.get(i).copied().unwrap_or(0.0)))
}
