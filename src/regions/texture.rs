//! How a region's values vary from pixel to pixel. Only its own pixels are compared.

use super::{Pixels, Summary, Window};
use crate::Result;
use crate::exec::Executor;

/// In this unit, no difference of two values overflows, even times the number of levels.
const SHRINK: f64 = 1.0 / 1024.0;
/// A band's sums begin with those of the slopes and of the pixels. Its co-occurrences follow.
const HEAD: usize = 2;

impl Summary for f64 {
    #[inline]
    fn merge(&mut self, other: &Self) {
        *self += other;
    }
}

/// The number of sums for each band. Its symmetric matrix is kept as the lower triangle.
pub const fn texture_len(levels: usize) -> usize {
    HEAD + levels * (levels + 1) / 2
}

/// For each region and band, `texture_len(levels)` sums. The window needs a halo of one pixel.
///
/// Each band's `limits` are divided into so many `levels`. `spacing` is along x, y and z.
pub fn texture_sums<T: Copy + Sync + Into<f64>>(
    exec: &Executor,
    window: &Window,
    Pixels { values, channels, mask }: Pixels<T>,
    (levels, limits): (usize, &[[f64; 2]]),
    spacing: [f64; 3],
) -> Result<Vec<f64>> {
    let (lattice, grid, len) = (window.lattice, window.lattice.grid(), texture_len(levels));
    let (strides, per_step) = (grid.strides(), spacing.map(f64::recip));
    window.sum_runs(exec, channels, len, |run, sums: &mut [f64]| {
        let beside = |dz, dy| &lattice.framed_beside(run.row, dz, dy)[1..];
        let own = lattice.framed_row(run.row + 1);
        let rows = [[own, &own[2..]], [beside(0, -1), beside(0, 1)], [beside(-1, 0), beside(1, 0)]];
        let label = own[run.columns.start + 1];
        for (band, (sums, &[low, high])) in sums.chunks_exact_mut(len).zip(limits).enumerate() {
            let (low, span) = (low * SHRINK, high * SHRINK - low * SHRINK);
            let level = |value: f64| {
                (((value * SHRINK - low) * levels as f64 / span) as u8 as usize).min(levels - 1)
            };
            let value_at = |pixel: usize| {
                let value: f64 = values[pixel * channels + band].into();
                (value.is_finite() && mask.is_none_or(|mask| mask[pixel])).then_some(value)
            };
            for (x, pixel) in run.columns.clone().zip(run.pixels.clone()) {
                let Some(value) = value_at(pixel) else { continue };
                let (own_level, mut squares) = (level(value), 0.0);
                for (axis, [previous, next]) in rows[..grid.axes()].iter().enumerate() {
                    let before = (previous[x] == label).then(|| value_at(pixel - strides[axis]));
                    let after = (next[x] == label).then(|| value_at(pixel + strides[axis]));
                    let (before, after) = (before.flatten(), after.flatten());
                    let rise = after.unwrap_or(value) - before.unwrap_or(value);
                    let slope =
                        rise * per_step[axis] * if before.and(after).is_some() { 0.5 } else { 1.0 };
                    squares += slope * slope;
                    if let Some(other) = after.map(level) {
                        let (i, j) = (own_level.max(other), own_level.min(other));
                        sums[HEAD + i * (i + 1) / 2 + j] += 1.0;
                    }
                }
                sums[0] += squares.sqrt();
                sums[1] += 1.0;
            }
        }
    })
}

/// The mean slope, and the contrast, homogeneity and entropy of one band's co-occurrences.
///
/// All are NaN without values. Values of which no two touch count as flat.
pub fn texture(sums: &[f64]) -> [f64; 4] {
    let (&[slopes, pixels], counts) = sums.split_first_chunk::<HEAD>().expect("a head");
    let pairs: f64 = counts.iter().sum();
    if pairs == 0.0 {
        return if pixels > 0.0 { [0.0, 0.0, 1.0, 0.0] } else { [f64::NAN; 4] };
    }
    let (mut contrast, mut homogeneity, mut entropy) = (0.0, 0.0, 0.0);
    let gaps = (0u32..).flat_map(|level| (0..=level).rev());
    for (&count, gap) in counts.iter().zip(gaps).filter(|(count, _)| **count > 0.0) {
        let (share, square) = (count / pairs, f64::from(gap * gap));
        contrast += share * square;
        homogeneity += share / (1.0 + square);
        // Off the diagonal, the share is split between two cells.
        entropy -= share * libm::log(if gap > 0 { share / 2.0 } else { share });
    }
    [slopes / pixels, contrast, homogeneity, entropy]
}
