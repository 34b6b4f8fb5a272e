//! Exact sums of the channels over the runs of a row.
//!
//! Each kernel adds a run to the entries of `sums` that begin at its label times their number.

use std::array::from_fn;
use std::ops::{AddAssign, Range};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{i16x8, i64x4, prelude::*, u32x8};

use super::pixels::widened;
use crate::exec::vectorised;
use crate::image::Quad;
use crate::labels::Run;

/// How many pixels' running sums are kept at once.
const RUNNING: usize = 256;

/// Sums over four channels of a region's pixels, in fixed point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ColourSums {
    pub values: [i64; 4],
    pub squares: [i64; 4],
}

impl ColourSums {
    #[inline]
    pub fn of_pixel(quad: Quad) -> Self {
        let [a, b, c, d] = [quad[0].into(), quad[1].into(), quad[2].into(), quad[3].into()];
        Self { values: [a, b, c, d], squares: [a * a, b * b, c * c, d * d] }
    }

    /// Some columns of some rows, for one quad of each pixel's `lanes`.
    #[inline(always)]
    pub fn of_stretch(rows: &[&[i16]], columns: Range<usize>, quad: usize, lanes: usize) -> Self {
        let mut sums = Self::default();
        for row in rows {
            if lanes == 1 {
                row[columns.clone()].iter().for_each(|&it| sums += Self::of_pixel([it, 0, 0, 0]));
            } else {
                let (row, quads) = (row.as_chunks().0, lanes / 4);
                columns.clone().for_each(|x| sums += Self::of_pixel(row[x * quads + quad]));
            }
        }
        sums
    }

    #[inline]
    pub fn negated(self) -> Self {
        Self { values: self.values.map(|sum| -sum), squares: self.squares.map(|sum| -sum) }
    }
}

impl AddAssign for ColourSums {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        for lane in 0..4 {
            self.values[lane] += other.values[lane];
            self.squares[lane] += other.squares[lane];
        }
    }
}

vectorised!(
    /// Adds one row, or two that have the same runs, with an entry for each quad.
    pub fn add_colours<S: Simd>(
        simd: S,
        rows: &[&[i16]],
        lanes: usize,
        runs: &[Run],
        sums: &mut [ColourSums],
    ) {
        match (lanes, rows) {
            (1, _) => {
                let (upper, lower, is_pair) = (rows[0], rows[rows.len() - 1], rows.len() == 2);
                let accumulate = |start: usize, running: &mut [[i64; 2]]| {
                    let mut total = [0; 2];
                    for ((out, &a), &b) in
                        running.iter_mut().zip(&upper[start..]).zip(&lower[start..])
                    {
                        let (a, b) = (i64::from(a), if is_pair { i64::from(b) } else { 0 });
                        total = [total[0] + (a + b), total[1] + (a * a + b * b)];
                        *out = total;
                    }
                };
                by_running_sums(runs, accumulate, |label, before, after| {
                    sums[label].values[0] += after[0] - before[0];
                    sums[label].squares[0] += after[1] - before[1];
                });
            }
            (4, [row]) => {
                let accumulate = std::convert::identity(
                    #[inline(always)]
                    |start: usize, running: &mut [[[i64; 4]; 2]]| {
                        let [mut values, mut squares] = [i64x4::splat(simd, 0); 2];
                        for (out, quad) in running.iter_mut().zip(&row.as_chunks::<4>().0[start..])
                        {
                            let pixel = widened(simd, *quad);
                            let ((low, high), (low_square, high_square)) =
                                (pixel.widen(), (pixel * pixel).widen());
                            values += low.combine(high);
                            squares += low_square.combine(high_square);
                            *out = [values.to_array(), squares.to_array()];
                        }
                    },
                );
                by_running_sums(runs, accumulate, |label, before, after| {
                    let [values, squares] =
                        [0, 1].map(|it| from_fn(|i| after[it][i] - before[it][i]));
                    sums[label] += ColourSums { values, squares };
                });
            }
            (4, [upper, lower]) => {
                let (upper, lower) = (upper.as_chunks().0, lower.as_chunks().0);
                for run in runs {
                    sums[run.label as usize] +=
                        sum_vector(simd, &upper[run.columns()], &lower[run.columns()]);
                }
            }
            _ => {
                for run in runs {
                    let own = &mut sums[run.label as usize * (lanes / 4)..][..lanes / 4];
                    for (quad, sums) in own.iter_mut().enumerate() {
                        *sums += ColourSums::of_stretch(rows, run.columns(), quad, lanes);
                    }
                }
            }
        }
    }
);

/// The vector twin of `ColourSums::of_stretch`, for two rows of one quad.
#[inline(always)]
fn sum_vector<S: Simd>(simd: S, upper: &[Quad], lower: &[Quad]) -> ColourSums {
    let ((upper_pairs, upper_rest), (lower_pairs, lower_rest)) =
        (upper.as_chunks::<2>(), lower.as_chunks::<2>());
    let mut sums = [i64x4::splat(simd, 0); 4];
    for (upper, lower) in upper_pairs.iter().zip(lower_pairs) {
        let upper = i16x8::from_slice(simd, upper.as_flattened());
        let (left, right) = upper.interleave(i16x8::from_slice(simd, lower.as_flattened()));
        let pairs = left.combine(right);
        let (left_values, right_values) = pairs.pairwise_widening_add().widen();
        // The sum of two squares can overflow `i32`.
        let (left_squares, right_squares) =
            pairs.pairwise_dot_product(pairs).bitcast::<u32x8<S>>().widen();
        for (sum, more) in sums.iter_mut().zip([
            left_values,
            right_values,
            left_squares.bitcast(),
            right_squares.bitcast(),
        ]) {
            *sum += more;
        }
    }
    let mut total = ColourSums {
        values: (sums[0] + sums[1]).to_array(),
        squares: (sums[2] + sums[3]).to_array(),
    };
    for (&upper, &lower) in upper_rest.iter().zip(lower_rest) {
        total += ColourSums::of_pixel(upper);
        total += ColourSums::of_pixel(lower);
    }
    total
}

vectorised!(
    /// Adds a row of pixels of so many `quads`, and then its derivatives: those `in_plane`, and
    /// those `in_depth` unless that is empty.
    pub fn add_with_derivatives<S: Simd>(
        _: S,
        row: &[Quad],
        quads: usize,
        in_plane: &[Quad],
        in_depth: &[Quad],
        runs: &[Run],
        sums: &mut [ColourSums],
    ) {
        let stride = quads + 1 + usize::from(!in_depth.is_empty());
        for run in runs {
            let (own, columns) =
                (&mut sums[run.label as usize * stride..][..stride], run.columns());
            let ([first, others @ ..], [planar, deep @ ..]) = own.split_at_mut(quads) else {
                return;
            };
            let pixels = &row[columns.start * quads..columns.end * quads];
            // The copies stay in registers.
            let (mut colour, mut slope) = (*first, *planar);
            for (x, derivative) in in_plane[columns.clone()].iter().enumerate() {
                let Some(quad) = pixels.get(x * quads) else { break };
                add_pixel(&mut colour, quad);
                add_pixel(&mut slope, derivative);
            }
            (*first, *planar) = (colour, slope);
            for (quad, sums) in (1..).zip(others) {
                pixels.chunks_exact(quads).for_each(|pixel| add_pixel(sums, &pixel[quad]));
            }
            if let [sums] = deep {
                in_depth[columns].iter().for_each(|quad| add_pixel(sums, quad));
            }
        }
    }
);

/// Faster than adding `ColourSums::of_pixel`, since a quad behind a reference widens in one load.
#[inline]
fn add_pixel(sums: &mut ColourSums, quad: &Quad) {
    for (lane, &value) in quad.iter().enumerate() {
        sums.values[lane] += i64::from(value);
        sums.squares[lane] += i64::from(value) * i64::from(value);
    }
}

vectorised!(
    /// Adds a row without the squares, with an entry for each quad.
    pub fn add_values<S: Simd>(
        _: S,
        row: &[i16],
        lanes: usize,
        runs: &[Run],
        sums: &mut [[i64; 4]],
    ) {
        match lanes {
            1 => add_quad(row, (1, 0), runs, sums),
            4 => add_quad(row, (4, 0), runs, sums),
            _ => {
                for quad in 0..lanes / 4 {
                    add_quad(row, (lanes, quad), runs, sums);
                }
            }
        }
    }
);

#[inline(always)]
fn add_quad(row: &[i16], (lanes, quad): (usize, usize), runs: &[Run], sums: &mut [[i64; 4]]) {
    let accumulate = std::convert::identity(
        #[inline(always)]
        |start: usize, running: &mut [[i32; 4]]| {
            let mut total = [0; 4];
            for (out, pixel) in running.iter_mut().zip(row[start * lanes..].chunks_exact(lanes)) {
                let pixel =
                    if lanes == 1 { [pixel[0], 0, 0, 0] } else { pixel.as_chunks().0[quad] };
                total = from_fn(|i| total[i] + i32::from(pixel[i]));
                *out = total;
            }
        },
    );
    by_running_sums(runs, accumulate, |label, before, after| {
        let sum = &mut sums[label * lanes.div_ceil(4) + quad];
        *sum = from_fn(|i| sum[i] + i64::from(after[i] - before[i]));
    });
}

/// Makes a run of any length cost one subtraction. `accumulate` writes the sums of the first 1, 2,
/// ... pixels from a column on. `add` gets a label, and those sums before and after its pixels.
#[inline(always)]
pub(super) fn by_running_sums<T: Copy + Zeroable>(
    runs: &[Run],
    accumulate: impl Fn(usize, &mut [T]),
    mut add: impl FnMut(usize, T, T),
) {
    let (mut running, mut known) = ([T::zeroed(); RUNNING + 1], 0..0);
    for run in runs {
        let Range { mut start, end } = run.columns();
        while start < end {
            if start >= known.end {
                known = start..start + RUNNING;
                accumulate(start, &mut running[1..]);
            }
            let stop = end.min(known.end);
            add(run.label as usize, running[start - known.start], running[stop - known.start]);
            start = stop;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_gives_the_sums_of_the_twin() {
        let mut dice = Dice::new(1);
        let runs = [(0, 1, 1), (1, 4, 0), (9, 611, 2), (611, 700, 3)];
        let runs = runs.map(|(start, end, label)| Run { start, end, label });
        for lanes in [1usize, 4, 12] {
            let mut value = || [i16::MIN, i16::MAX, dice.below(999) as i16][dice.below(3)];
            let rows = [(); 2].map(|()| Vec::from_iter((0..700 * lanes.max(4)).map(|_| value())));
            let (rows, quads) = (rows.each_ref().map(|row| &row[..]), lanes.div_ceil(4));
            let twin = |rows: &[&[i16]], label: usize, quad: usize, lanes: usize| {
                ColourSums::of_stretch(rows, runs[[1, 0, 2, 3][label]].columns(), quad, lanes)
            };
            let table = |rows: &[&[i16]]| {
                Vec::from_iter((0..4 * quads).map(|at| twin(rows, at / quads, at % quads, lanes)))
            };
            for (_, vectors) in Vectors::available() {
                for rows in [&rows[..1], &rows] {
                    let mut sums = vec![ColourSums::default(); 4 * quads];
                    add_colours(vectors, rows, lanes, &runs, &mut sums);
                    assert_eq!(sums, table(rows));
                }
                let mut values = vec![[0; 4]; 4 * quads];
                add_values(vectors, rows[0], lanes, &runs, &mut values);
                assert!(values.into_iter().eq(table(&rows[..1]).iter().map(|sums| sums.values)));

                let [row, slopes] = rows.map(|row| row.as_chunks().0);
                let mut sums = vec![ColourSums::default(); 4 * (quads + 2)];
                add_with_derivatives(vectors, row, quads, slopes, row, &runs, &mut sums);
                for (label, sums) in sums.chunks(quads + 2).enumerate() {
                    let colours = (0..quads).map(|quad| twin(&rows[..1], label, quad, 4 * quads));
                    let derivatives = [1, 0].map(|row| twin(&[rows[row]], label, 0, 4));
                    assert_eq!(sums, Vec::from_iter(colours.chain(derivatives)));
                }
            }
        }
    }
}
