//! The labels that the voxels of one row might take: those of their side neighbours.
//!
//! Whether topology allows a move is tested later, and only if the move would gain.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::Window;
use crate::labels::NONE;
use crate::space::{lane_columns, thirds};

/// The most columns handled at once, so that the lists stay in the L1 cache.
pub const SPAN: usize = 256;
/// Every second voxel of a span has at most six candidates. The rest is padding for vector stores.
const CAPACITY: usize = 6 * SPAN / 2 + 32;
/// The rows of a window that hold side neighbours, besides the voxel's own.
const SIDE_ROWS: [usize; 4] = [1, 3, 5, 7];

/// A list of columns and labels, in no set order.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Candidates {
    columns: [u32; CAPACITY],
    labels: [u32; CAPACITY],
    len: usize,
}

impl Candidates {
    pub const CAPACITY: usize = CAPACITY;

    #[inline(always)]
    pub fn get(&self, index: usize) -> (usize, u32) {
        (self.columns[index] as usize, self.labels[index])
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, u32)> + '_ {
        let pairs = self.columns[..self.len].iter().zip(&self.labels[..self.len]);
        pairs.map(|(&x, &label)| (x as usize, label))
    }

    /// Lists the candidates of every second voxel of `columns`: the scalar twin of `find_vector`.
    pub fn find_scalar(&mut self, window: &Window, columns: Range<usize>) {
        self.len = 0;
        for x in columns.step_by(2).filter(|&x| window[4][x + 1] != NONE) {
            let [a, b, c, d] = SIDE_ROWS.map(|row| window[row][x + 1]);
            let labels = [NONE, window[4][x + 1], window[4][x], window[4][x + 2], a, b, c, d];
            for side in (2..8).filter(|&side| !labels[..side].contains(&labels[side])) {
                (self.columns[self.len], self.labels[self.len]) = (x as u32, labels[side]);
                self.len += 1;
            }
        }
    }

    #[inline(always)]
    pub fn find_vector<S: Simd>(&mut self, simd: S, window: &Window, columns: Range<usize>) {
        let (lanes, width) = (S::u32s::LEN, window[4].len());
        let reach = 2 * lanes + 1;
        if width < columns.start + reach {
            return self.find_scalar(window, columns);
        }
        // The last vector is moved back to end inside the row, and skips the lanes already seen.
        let last = columns.start + (width - reach - columns.start) / 2 * 2;
        let (offsets, mut len) = (lane_columns(simd), 0);
        for wanted in columns.clone().step_by(2 * lanes) {
            let start = wanted.min(last);
            let [west, own, east] = thirds(simd, &window[4][start..start + reach]);
            let mut sides = [west, east, own, own, own, own];
            let mut differences = (own ^ west) | (own ^ east);
            for (side, row) in sides[2..].iter_mut().zip(SIDE_ROWS) {
                *side = thirds(simd, &window[row][start..start + reach])[1];
                differences |= own ^ *side;
            }
            if differences.simd_eq(0).all_true() {
                continue;
            }
            let x = offsets + start as u32;
            let is_idle =
                (x - wanted as u32).simd_ge((columns.end - wanted) as u32) | own.simd_eq(NONE);
            for side in 0..6 {
                let label = sides[side];
                let mut is_known = is_idle | label.simd_eq(own) | label.simd_eq(NONE);
                for earlier in &sides[..side] {
                    is_known |= label.simd_eq(*earlier);
                }
                x.compress(!is_known).store_slice(&mut self.columns[len..len + lanes]);
                label.compress(!is_known).store_slice(&mut self.labels[len..len + lanes]);
                len += (!is_known).to_bitmask().count_ones() as usize;
            }
        }
        self.len = len;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use bytemuck::Zeroable;
    use fearless_simd::dispatch;

    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_lists_each_other_side_label_once() {
        let (mut dice, mut found) = (Dice::new(23), Candidates::zeroed());
        for _ in 0..600 {
            let (width, kinds) = (1 + dice.below(300), [2, 5, 9999][dice.below(3)]);
            let mut label = || (dice.below(kinds) as u32).wrapping_sub(u32::from(kinds > 3));
            let rows: [Vec<u32>; 9] = [(); 9].map(|()| (0..width + 2).map(|_| label()).collect());
            let (window, start) = (rows.each_ref().map(|row| &row[..]), dice.below(width.min(9)));
            let columns = start..width.min(start + SPAN);
            let places = [(4, 0), (4, 2), (1, 1), (3, 1), (5, 1), (7, 1)];
            let sides = |x: usize| places.map(|(row, dx)| (x, window[row][x + dx]));
            let mut expected = BTreeSet::from_iter(columns.clone().step_by(2).flat_map(sides));
            expected.retain(|&(x, to)| to != rows[4][x + 1] && to.max(rows[4][x + 1]) != NONE);
            for (_, vectors) in Vectors::available() {
                match vectors.level() {
                    Some(level) => {
                        dispatch!(level, simd => found.find_vector(simd, &window, columns.clone()))
                    }
                    None => found.find_scalar(&window, columns.clone()),
                }
                assert_eq!(found.iter().len(), expected.len());
                assert_eq!(BTreeSet::from_iter(found.iter()), expected);
            }
        }
    }
}
