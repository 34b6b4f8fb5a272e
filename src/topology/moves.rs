//! The moves that topology allows in one row: a pixel may take a side neighbour's label if it is
//! simple both for the label that it leaves and for the one that it joins.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::simple::{RING, is_simple};
use crate::labels::NONE;

/// The most columns that are looked at in one go, so that the lists stay in the nearest cache.
pub const SPAN: usize = 1024;
/// A pixel has at most three other labels beside it; the rest is room for a vector's spill.
const CAPACITY: usize = 3 * SPAN / 2 + 64;

/// What a side neighbour with the same label adds to a pixel's agreement.
pub const AXIAL_AGREEMENT: u32 = 10;
/// The same for a corner neighbour: less by about the square root of 2.
const DIAGONAL_AGREEMENT: u32 = 7;
const AGREEMENT_BIAS: u32 = 128;

/// A framed row of labels between the two around it.
pub type Rows<'a> = [&'a [u32]; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub x: usize,
    pub to: u32,
    /// The pixel's agreement with its neighbours after the move, less that before.
    pub agreement: i32,
}

/// One pixel's moves are listed in ring order, whatever lies between them.
pub struct Moves {
    /// The column, then a byte of biased agreement.
    places: [u32; CAPACITY],
    labels: [u32; CAPACITY],
    len: usize,
}

/// Summed over the ring positions that hold a label: its ring, and above that its agreement.
const fn vote(position: usize) -> u32 {
    let agreement = if position.is_multiple_of(2) { AXIAL_AGREEMENT } else { DIAGONAL_AGREEMENT };
    agreement << 8 | 1 << position
}

impl Moves {
    pub const CAPACITY: usize = CAPACITY;

    pub fn new() -> Self {
        Self { places: [0; CAPACITY], labels: [0; CAPACITY], len: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Move {
        Self::unpack(self.places[index], self.labels[index])
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Move> + '_ {
        let packed = self.places[..self.len].iter().zip(&self.labels[..self.len]);
        packed.map(|(&place, &to)| Self::unpack(place, to))
    }

    /// The agreements of a block of moves from `first` on. Past the end they mean nothing.
    #[inline(always)]
    pub fn agreements<const N: usize>(&self, first: usize) -> [i32; N] {
        let places = &self.places[first..first + N];
        std::array::from_fn(|index| Self::unpack(places[index], 0).agreement)
    }

    #[inline(always)]
    fn unpack(place: u32, to: u32) -> Move {
        let agreement = (place & 0xFF) as i32 - AGREEMENT_BIAS as i32;
        Move { x: (place >> 8) as usize, to, agreement }
    }

    /// Lists the moves of every second pixel of `columns`: the scalar twin of `find_vector`.
    pub fn find_scalar(&mut self, rows: Rows, columns: Range<usize>) {
        self.len = 0;
        for x in columns.step_by(2) {
            let ring = RING.map(|(dx, dy)| rows[dy][x + dx]);
            let votes = |label| (0..8).filter(|&i| ring[i] == label).map(vote).sum::<u32>();
            let own = rows[1][x + 1];
            let own_votes = votes(own);
            if own == NONE || !is_simple(own_votes as u8) {
                continue;
            }
            let sides = [ring[0], ring[2], ring[4], ring[6]];
            for (side, &label) in sides.iter().enumerate() {
                let is_new = label != own && label != NONE && !sides[..side].contains(&label);
                if is_new && is_simple(votes(label) as u8) {
                    let agreement = AGREEMENT_BIAS + (votes(label) >> 8) - (own_votes >> 8);
                    self.places[self.len] = (x as u32) << 8 | agreement;
                    self.labels[self.len] = label;
                    self.len += 1;
                }
            }
        }
    }

    #[inline(always)]
    pub fn find_vector<S: Simd>(&mut self, simd: S, rows: Rows, columns: Range<usize>) {
        let lanes = S::u32s::LEN;
        let window = 2 * lanes + 1;
        let Some(room) = rows[1].len().checked_sub(columns.start + window) else {
            return self.find_scalar(rows, columns);
        };
        // The last window slides back to end inside the row, and its lanes seen before are idle.
        let last = columns.start + room / 2 * 2;
        let offsets = S::u32s::from_fn(simd, |lane| 2 * lane as u32);
        let none = S::u32s::splat(simd, NONE);
        let mut len = 0;
        for wanted in columns.clone().step_by(2 * lanes) {
            let start = wanted.min(last);
            let [west, own, east] = thirds(simd, &rows[1][start..start + window]);
            let [north_west, north, north_east] = thirds(simd, &rows[0][start..start + window]);
            let [south_west, south, south_east] = thirds(simd, &rows[2][start..start + window]);
            let unlike = (own ^ east) | (own ^ south) | (own ^ west) | (own ^ north);
            if unlike.simd_eq(0).all_true() {
                continue;
            }
            let ring = [east, south_east, south, south_west, west, north_west, north, north_east];
            let x = offsets + start as u32;
            let own_votes = votes(simd, &ring, own);
            let in_range = x.simd_ge(wanted as u32) & x.simd_lt(columns.end as u32);
            let free = in_range & own.simd_ne(none) & simple::<S>(own_votes);
            let place = (x << 8) + AGREEMENT_BIAS - (own_votes >> 8);

            // Each turn takes every pixel's first untried side label. Most pixels have only one.
            let mut sides = [east, south, west, north];
            let mut tried = own;
            for turn in 0..3 {
                let mut label = none;
                for side in sides.iter_mut().rev() {
                    *side = side.simd_eq(tried).select(none, *side);
                    label = side.simd_eq(none).select(label, *side);
                }
                let open = free & label.simd_ne(none);
                if turn == 2 && !open.any_true() {
                    break;
                }
                let label_votes = votes(simd, &ring, label);
                let allowed = open & simple::<S>(label_votes);
                (place + (label_votes >> 8))
                    .compress(allowed)
                    .store_slice(&mut self.places[len..len + lanes]);
                label.compress(allowed).store_slice(&mut self.labels[len..len + lanes]);
                len += allowed.to_bitmask().count_ones() as usize;
                tried = label;
            }
        }
        self.len = len;
    }
}

impl Default for Moves {
    fn default() -> Self {
        Self::new()
    }
}

/// The left neighbours, the labels and the right neighbours of every second pixel.
#[inline(always)]
fn thirds<S: Simd>(simd: S, window: &[u32]) -> [S::u32s; 3] {
    let lanes = S::u32s::LEN;
    let first = S::u32s::from_slice(simd, &window[..lanes]);
    let second = S::u32s::from_slice(simd, &window[lanes..2 * lanes]);
    let shifted_first = S::u32s::from_slice(simd, &window[1..=lanes]);
    let shifted_second = S::u32s::from_slice(simd, &window[lanes + 1..]);
    [first.unzip_low(second), first.unzip_high(second), shifted_first.unzip_high(shifted_second)]
}

#[inline(always)]
fn votes<S: Simd>(simd: S, ring: &[S::u32s; 8], label: S::u32s) -> S::u32s {
    let mut sum = S::u32s::splat(simd, 0);
    for (position, neighbour) in ring.iter().enumerate() {
        sum = neighbour.simd_eq(label).select(sum + vote(position), sum);
    }
    sum
}

/// The rule behind the table of simple points, on the low byte of every lane.
#[inline(always)]
fn simple<S: Simd>(votes: S::u32s) -> S::mask32s {
    let twice = (votes & 0xFF) | (votes << 8);
    let arc_ends = votes & !((twice >> 1) & (twice >> 2)) & 0x55;
    // True for exactly one set bit: with more, the highest survives the subtraction.
    (arc_ends ^ (arc_ends - 1)).simd_gt(arc_ends - 1)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_finds_the_moves_of_the_scalar_twin() {
        let mut dice = Dice::new(1);
        let sorted = |moves: &Moves| {
            let mut list: Vec<_> = moves.iter().collect();
            list.sort_by_key(|found| found.x);
            list
        };
        for _ in 0..3000 {
            let (width, kinds) = (1 + dice.below(150), 2 + dice.below(5));
            let mut label = || (dice.below(kinds) as u32).wrapping_sub(u32::from(kinds > 3));
            let rows: [Vec<u32>; 3] = [(); 3].map(|()| (0..width + 2).map(|_| label()).collect());
            let rows = [&rows[0][..], &rows[1], &rows[2]];
            let start = dice.below(width);
            let columns = start..width.min(start + 1 + dice.below(200));
            let (mut expected, mut found) = (Moves::new(), Moves::new());
            expected.find_scalar(rows, columns.clone());
            for level in Vectors::available().into_iter().filter_map(|(_, vectors)| vectors.level())
            {
                dispatch!(level, simd => found.find_vector(simd, rows, columns.clone()));
                assert_eq!(sorted(&found), sorted(&expected));
            }
        }
    }
}
