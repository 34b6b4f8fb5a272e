//! How a region's values vary from pixel to pixel. Only its own pixels are compared.

use std::array::from_fn;
use std::hint::select_unpredictable;

use super::{Pixels, Summary, Window};
use crate::exec::Executor;
use crate::{Result, memory};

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
    pixels: Pixels<T>,
    (levels, limits): (usize, &[[f64; 2]]),
    spacing: [f64; 3],
) -> Result<Vec<f64>> {
    match window.lattice.grid().is_volume {
        true => along_axes::<T, 3>(exec, window, pixels, (levels, limits), spacing),
        false => along_axes::<T, 2>(exec, window, pixels, (levels, limits), spacing),
    }
}

fn along_axes<T: Copy + Sync + Into<f64>, const AXES: usize>(
    exec: &Executor,
    window: &Window,
    Pixels { values, channels, mask }: Pixels<T>,
    (levels, limits): (usize, &[[f64; 2]]),
    spacing: [f64; 3],
) -> Result<Vec<f64>> {
    let (lattice, len) = (window.lattice, texture_len(levels));
    let (strides, per_step) = (lattice.grid().strides(), spacing.map(f64::recip));
    let quantised = quantise(exec, values, levels, limits)?;
    window.sum_runs(exec, channels, len, |run, sums: &mut [f64]| {
        let beside = |dz, dy| &lattice.framed_beside(run.row, dz, dy)[1..];
        let own = lattice.framed_row(run.row + 1);
        let rows = [[own, &own[2..]], [beside(0, -1), beside(0, 1)], [beside(-1, 0), beside(1, 0)]];
        let label = own[run.columns.start + 1];
        let has_data = |pixel: usize| mask.is_none_or(|mask| mask[pixel]);
        for (x, pixel) in run.columns.zip(run.pixels).filter(|&(_, pixel)| has_data(pixel)) {
            // A neighbour that does not count is replaced by the pixel itself.
            let around: [[usize; 2]; AXES] = from_fn(|axis| {
                let others = [pixel.wrapping_sub(strides[axis]), pixel + strides[axis]];
                from_fn(|side| {
                    let other =
                        select_unpredictable(rows[axis][side][x] == label, others[side], pixel);
                    select_unpredictable(has_data(other), other, pixel) * channels
                })
            });
            for (band, sums) in sums.chunks_exact_mut(len).enumerate() {
                let (at, mut squares) = (pixel * channels + band, 0.0);
                let value: f64 = values[at].into();
                if !value.is_finite() {
                    continue;
                }
                for (axis, sides) in around.iter().enumerate() {
                    let [(before, has_before), (after, has_after)] = from_fn(|side| {
                        let other: f64 = values[sides[side] + band].into();
                        let counts = other.is_finite() & (sides[side] + band != at);
                        (if other.is_finite() { other } else { value }, counts)
                    });
                    let slope = (after - before)
                        * per_step[axis]
                        * [1.0, 0.5][usize::from(has_before & has_after)];
                    squares += slope * slope;
                    let (a, b) =
                        (usize::from(quantised[at]), usize::from(quantised[sides[1] + band]));
                    sums[HEAD + a.max(b) * (a.max(b) + 1) / 2 + a.min(b)] +=
                        f64::from(u8::from(has_after));
                }
                sums[0] += squares.sqrt();
                sums[1] += 1.0;
            }
        }
    })
}

/// Each value's level.
fn quantise<T: Copy + Sync + Into<f64>>(
    exec: &Executor,
    values: &[T],
    levels: usize,
    limits: &[[f64; 2]],
) -> Result<Vec<u8>> {
    let (mut quantised, channels, top) =
        (memory::zeroed(values.len())?, limits.len(), (levels - 1) as u8);
    exec.for_strips(&mut quantised, channels, |first, strip| {
        let pixels =
            strip.chunks_exact_mut(channels).zip(values[first * channels..].chunks_exact(channels));
        for (quantised, values) in pixels {
            for ((level, &value), [low, high]) in quantised.iter_mut().zip(values).zip(limits) {
                let (above, span) =
                    (value.into() * SHRINK - low * SHRINK, high * SHRINK - low * SHRINK);
                *level = top.min((above * levels as f64 / span) as u8);
            }
        }
    })?;
    Ok(quantised)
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
