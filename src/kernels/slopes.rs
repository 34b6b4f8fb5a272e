//! How steep an image is at each pixel, at three scales, in one word a pixel.

use super::colours::by_running_sums;
use super::math::round_to_i16;
use crate::exec::vectorised;
use crate::image::UNIT;
use crate::labels::Run;

/// The square roots of the gradient's length at three scales, the finest first, and the user's edge
/// map from 0 to 255.
pub type Slopes = [u8; 4];

/// The steps of a root, for the root of one CIELAB unit.
pub const ROOT_UNIT: f32 = 16.0;

vectorised!(
    /// The roots of lengths in fixed point. They stop at 255, far above a step from black to white.
    pub fn take_roots<S: Simd>(_: S, lengths: &[u16], roots: &mut [u8]) {
        for (root, &length) in roots.iter_mut().zip(lengths) {
            let scaled = f32::from(length) * (ROOT_UNIT * ROOT_UNIT / UNIT);
            *root = round_to_i16(scaled.sqrt()).min(255) as u8;
        }
    }
);

vectorised!(
    /// Fills a row from the roots at three scales. The last two have a value for 2^`shifts` pixels.
    pub fn combine<S: Simd>(_: S, roots: [&[u8]; 3], shifts: [usize; 2], row: &mut [Slopes]) {
        let [fine, middle, coarse] = roots;
        let mut done = 0;
        if shifts == [1, 2] {
            let fours = row.as_chunks_mut::<4>().0.iter_mut().zip(fine.as_chunks::<4>().0);
            for ((out, fine), (middle, &coarse)) in
                fours.zip(middle.as_chunks::<2>().0.iter().zip(coarse))
            {
                *out = std::array::from_fn(|i| [fine[i], middle[i / 2], coarse, 0]);
            }
            done = row.len() / 4 * 4;
        }
        for (x, out) in row.iter_mut().enumerate().skip(done) {
            *out = [fine[x], middle[x >> shifts[0]], coarse[x >> shifts[1]], 0];
        }
    }
);

/// Adds each run of a row to the entry of `sums` with its label.
pub fn add_slopes(row: &[Slopes], runs: &[Run], sums: &mut [[i64; 4]]) {
    // Each scale has 21 bits of one word, which the running sums do not fill.
    let accumulate = |start: usize, running: &mut [u64]| {
        let mut total = 0;
        for (out, &[fine, middle, coarse, _]) in running.iter_mut().zip(&row[start..]) {
            total += u64::from(fine) | u64::from(middle) << 21 | u64::from(coarse) << 42;
            *out = total;
        }
    };
    by_running_sums(runs, accumulate, |label, before, after| {
        (0..3).for_each(|i| sums[label][i] += ((after - before) >> (21 * i)) as i64 & 0x1F_FFFF);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_of_the_steepest_slopes_keeps_its_scales_apart() {
        let (row, mut sums) = (vec![[255, 0, 254, 9]; 9000], [[0; 4]; 2]);
        let runs = [Run { start: 1, end: 4, label: 1 }, Run { start: 5, end: 9000, label: 0 }];
        add_slopes(&row, &runs, &mut sums);
        assert_eq!(sums, [[255 * 8995, 0, 254 * 8995, 0], [765, 0, 762, 0]]);
    }
}
