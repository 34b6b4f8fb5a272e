//! The moves that topology allows in one row: a pixel may take a side neighbour's label if it is
//! simple both for the label that it leaves and for the one that it joins.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::simple::{RING, is_simple};
use crate::exec::prefetch;
use crate::labels::NONE;
use crate::space::{AXIAL_AGREEMENT, lane_columns, thirds};

/// The most columns handled at once, so that the lists stay in the L1 cache.
pub const SPAN: usize = 1024;
/// Every second pixel of a span has at most three moves. The rest is padding for vector stores.
const CAPACITY: usize = 3 * SPAN / 2 + 64;

/// The agreement of a corner neighbour: less than a side neighbour's by the square root of 2.
const DIAGONAL_AGREEMENT: u32 = 7;

// A move is packed into a word. From the lowest bit: a mask of the eight neighbours with the old
// label, one of those with the new label, the change of agreement plus a bias, and the pixel's
// index in the span.
const AGREEMENT_SHIFT: u32 = 16;
const AGREEMENT_BIAS: u32 = 64;
const PIXEL_SHIFT: u32 = 23;

/// What a neighbour with the pixel's own label adds to the word.
const fn vote_to_stay(position: usize) -> u32 {
    (1u32 << position).wrapping_sub(agreement(position) << AGREEMENT_SHIFT)
}

const fn vote_to_move(position: usize) -> u32 {
    1 << (8 + position) | agreement(position) << AGREEMENT_SHIFT
}

const fn agreement(position: usize) -> u32 {
    if position.is_multiple_of(2) { AXIAL_AGREEMENT } else { DIAGONAL_AGREEMENT }
}

/// A framed row of labels between the two around it.
pub type Rows<'a> = [&'a [u32]; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub x: usize,
    pub to: u32,
    /// The pixel's agreement with its neighbours after the move, less that before.
    pub agreement: i32,
    /// Masks over `RING`: the neighbours with the pixel's old label, and those with its new one.
    pub rings: [u8; 2],
}

impl Move {
    /// The move of a labelled pixel to another label, if topology allows it.
    pub fn to(rows: Rows, x: usize, to: u32) -> Option<Self> {
        let (own, ring) = (rows[1][x + 1], RING.map(|(dx, dy)| rows[dy][x + dx]));
        let add_votes = |word: u32, label, vote: fn(usize) -> u32| {
            (0..8).filter(|&i| ring[i] == label).map(vote).fold(word, u32::wrapping_add)
        };
        let word = add_votes(AGREEMENT_BIAS << AGREEMENT_SHIFT, own, vote_to_stay);
        let found = unpack(x, add_votes(word, to, vote_to_move), to);
        found.rings.into_iter().all(is_simple).then_some(found)
    }

    /// The (column, row), in the pixel's 3x3 window, of a side neighbour with the new label.
    #[inline(always)]
    pub fn side(self) -> (usize, usize) {
        RING[(self.rings[1] & 0x55).trailing_zeros() as usize % 8]
    }
}

/// A list of moves, in no set order.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Moves {
    words: [u32; CAPACITY],
    labels: [u32; CAPACITY],
    len: usize,
    first_column: usize,
}

impl Moves {
    pub const CAPACITY: usize = CAPACITY;

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Move {
        unpack(self.first_column, self.words[index], self.labels[index])
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Move> + '_ {
        let (packed, first) =
            (self.words[..self.len].iter().zip(&self.labels[..self.len]), self.first_column);
        packed.map(move |(&word, &to)| unpack(first, word, to))
    }

    /// The columns and the agreements of one vector of moves, from `first` on. Lanes past the end
    /// of the list hold garbage.
    #[inline(always)]
    pub fn vectors<S: Simd>(&self, simd: S, first: usize) -> (S::f32s, S::f32s) {
        let words = S::u32s::from_slice(simd, &self.words[first..first + S::u32s::LEN]);
        let columns = (words >> PIXEL_SHIFT) * 2 + self.first_column as u32;
        let agreements = ((words >> AGREEMENT_SHIFT) & (2 * AGREEMENT_BIAS - 1)) - AGREEMENT_BIAS;
        (
            S::f32s::float_from(columns.bitcast::<S::i32s>()),
            S::f32s::float_from(agreements.bitcast::<S::i32s>()),
        )
    }

    /// Lists the moves of every second pixel of `columns`: the scalar twin of `find_vector`.
    pub fn find_scalar(&mut self, rows: Rows, columns: Range<usize>) {
        (self.len, self.first_column) = (0, columns.start);
        for (pixel, x) in (0u32..).zip(columns.step_by(2)) {
            let (own, sides) =
                (rows[1][x + 1], [0, 2, 4, 6].map(|side| rows[RING[side].1][x + RING[side].0]));
            for (side, &label) in sides.iter().enumerate() {
                if own == NONE || label == NONE || label == own || sides[..side].contains(&label) {
                    continue;
                }
                if let Some(Move { agreement, rings, .. }) = Move::to(rows, x, label) {
                    let votes = AGREEMENT_BIAS.wrapping_add_signed(agreement) << AGREEMENT_SHIFT;
                    self.words[self.len] =
                        pixel << PIXEL_SHIFT | votes | u32::from(u16::from_le_bytes(rings));
                    self.labels[self.len] = label;
                    self.len += 1;
                }
            }
        }
    }

    /// Lists the moves of every second pixel of `columns`. It calls `ahead` on each range of
    /// columns that has a border, so that the caller can prefetch those pixels.
    #[inline(always)]
    pub fn find_vector<S: Simd>(
        &mut self,
        simd: S,
        rows: Rows,
        columns: Range<usize>,
        ahead: impl Fn(Range<usize>),
    ) {
        if rows[1].len() <= columns.start + 2 * S::u32s::LEN {
            return self.find_scalar(rows, columns);
        }
        self.first_column = columns.start;
        // Two short loops overlap better in the processor than one long one.
        let candidates = self.list_candidates(simd, rows, columns, ahead);
        self.len = self.keep_simple(simd, candidates);
    }

    /// Lists the other labels beside each pixel, in whole vectors, with `NONE` in the unused lanes.
    #[inline(always)]
    fn list_candidates<S: Simd>(
        &mut self,
        simd: S,
        rows: Rows,
        columns: Range<usize>,
        ahead: impl Fn(Range<usize>),
    ) -> usize {
        let lanes = S::u32s::LEN;
        let (window, width) = (2 * lanes + 1, rows[1].len());
        let rows = [&rows[0][..width], rows[1], &rows[2][..width]];
        // The last window is moved back to end inside the row, and skips the lanes already seen.
        let last = columns.start + (width - window - columns.start) / 2 * 2;
        let offsets = lane_columns(simd);
        let none = S::u32s::splat(simd, NONE);
        let mut len = 0;
        for wanted in columns.clone().step_by(2 * lanes) {
            let start = wanted.min(last);
            prefetch(simd, rows[2], start + width..start + width + 2 * lanes);
            let [west, own, east] = thirds(simd, &rows[1][start..start + window]);
            let [north_west, north, north_east] = thirds(simd, &rows[0][start..start + window]);
            let [south_west, south, south_east] = thirds(simd, &rows[2][start..start + window]);

            // Each side's label is held as its XOR with `own`, which is 0 where they agree. A
            // simple pixel has its own label on some side, so at most three are not 0: the highest,
            // the lowest, and a middle one, which is the sum minus those two.
            let [e, s, w, n] = [own ^ east, own ^ south, own ^ west, own ^ north];
            let highest = e.max(s).max(w.max(n));
            if highest.simd_eq(0).all_true() {
                continue;
            }
            ahead(start..start + 2 * lanes);
            let lowest = (e - 1).min(s - 1).min((w - 1).min(n - 1)) + 1;
            let middle = (e + s) + (w + n) - (highest + lowest);
            let x = offsets + (start - columns.start) as u32;
            let seen = (wanted - columns.start) as u32;
            let free = (x - seen).simd_lt((columns.end - wanted) as u32) & own.simd_ne(none);
            let turns = [
                (highest, free & highest.simd_ne(0)),
                (lowest, free & lowest.simd_ne(highest)),
                (middle, free & middle.simd_gt(lowest) & middle.simd_lt(highest)),
            ];

            let ring = [east, south_east, south, south_west, west, north_west, north, north_east];
            let word = (x << (PIXEL_SHIFT - 1)) + (AGREEMENT_BIAS << AGREEMENT_SHIFT);
            let word = word + votes(simd, &ring, own, vote_to_stay);
            for (turn, (difference, open)) in turns.into_iter().enumerate() {
                if turn == 2 && !open.any_true() {
                    break;
                }
                let label = own ^ difference;
                (word + votes(simd, &ring, label, vote_to_move))
                    .store_slice(&mut self.words[len..len + lanes]);
                open.select(label, none).store_slice(&mut self.labels[len..len + lanes]);
                len += lanes * usize::from(turn == 0 || open.any_true());
            }
        }
        len
    }

    #[inline(always)]
    fn keep_simple<S: Simd>(&mut self, simd: S, candidates: usize) -> usize {
        let (lanes, mut len) = (S::u32s::LEN, 0);
        for first in (0..candidates).step_by(lanes) {
            let words = S::u32s::from_slice(simd, &self.words[first..first + lanes]);
            let labels = S::u32s::from_slice(simd, &self.labels[first..first + lanes]);
            let allowed = both_simple(simd, words, labels);
            words.compress(allowed).store_slice(&mut self.words[len..len + lanes]);
            labels.compress(allowed).store_slice(&mut self.labels[len..len + lanes]);
            len += allowed.to_bitmask().count_ones() as usize;
        }
        len
    }
}

#[inline(always)]
fn unpack(first_column: usize, word: u32, to: u32) -> Move {
    let agreement =
        (word >> AGREEMENT_SHIFT & (2 * AGREEMENT_BIAS - 1)) as i32 - AGREEMENT_BIAS as i32;
    Move {
        x: first_column + 2 * (word >> PIXEL_SHIFT) as usize,
        to,
        agreement,
        rings: [word as u8, (word >> 8) as u8],
    }
}

#[inline(always)]
fn votes<S: Simd>(
    simd: S,
    ring: &[S::u32s; 8],
    label: S::u32s,
    vote: impl Fn(usize) -> u32,
) -> S::u32s {
    let mut sum = S::u32s::splat(simd, 0);
    for (position, neighbour) in ring.iter().enumerate() {
        sum = neighbour.simd_eq(label).select(sum + vote(position), sum);
    }
    sum
}

/// The test of `is_simple`, computed without its table, on the two low bytes of every word at once.
#[inline(always)]
fn both_simple<S: Simd>(simd: S, words: S::u32s, labels: S::u32s) -> S::mask32s {
    let next_side = ((words >> 2) & 0x1515) | ((words << 6) & 0x4040);
    let arc_ends = (words & !((words >> 1) & next_side) & 0x5555).bitcast::<S::u8s>();
    // A byte b has exactly one bit set if and only if b ^ (b - 1) exceeds b - 1.
    let below = arc_ends - 1;
    let single = (arc_ends ^ below).saturating_sub(below).min(S::u8s::splat(simd, 1));
    single.bitcast::<S::u32s>().simd_eq(0x0101) & labels.simd_ne(NONE)
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;
    use fearless_simd::dispatch;

    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    /// The moves by their definition, with the pixel's window cut out afresh for each.
    fn allowed(rows: Rows, columns: Range<usize>) -> Vec<Move> {
        let mut moves = Vec::new();
        for x in columns.step_by(2) {
            let (own, ring) = (rows[1][x + 1], RING.map(|(dx, dy)| rows[dy][x + dx]));
            let places = |label| (0..8).filter(move |&i| ring[i] == label);
            let bits = |label| places(label).map(|i| 1 << i).sum();
            let is_free = |label| label != NONE && is_simple(bits(label));
            let agreement = |label| places(label).map(|i| [10, 7][i % 2]).sum::<i32>();
            for to in (0..6).filter(|&to| to != own && is_free(to) && is_free(own)) {
                moves.push(Move {
                    x,
                    to,
                    agreement: agreement(to) - agreement(own),
                    rings: [bits(own), bits(to)],
                });
            }
        }
        moves
    }

    fn sorted(moves: impl Iterator<Item = Move>) -> Vec<Move> {
        let mut list: Vec<_> = moves.collect();
        list.sort_by_key(|found| (found.x, found.to));
        list
    }

    fn assert_finds(rows: Rows, columns: Range<usize>) {
        let (expected, mut found) = (allowed(rows, columns.clone()), Moves::zeroed());
        found.find_scalar(rows, columns.clone());
        assert_eq!(sorted(found.iter()), expected);
        for level in Vectors::available().into_iter().filter_map(|(_, vectors)| vectors.level()) {
            dispatch!(level, simd => found.find_vector(simd, rows, columns.clone(), |_| ()));
            assert_eq!(sorted((0..found.len()).map(|index| found.get(index))), expected);
            assert_eq!(found.len() == 0, expected.is_empty());
            for (index, Move { x, agreement, .. }) in found.iter().enumerate().take(3) {
                let first_lanes = dispatch!(level, simd => {
                    let (columns, agreements) = found.vectors(simd, index);
                    (columns[0], agreements[0])
                });
                assert_eq!(first_lanes, (x as f32, agreement as f32));
            }
        }
    }

    #[test]
    fn every_width_finds_the_allowed_moves() {
        let mut dice = Dice::new(1);
        for _ in 0..1500 {
            let (width, kinds) = (1 + dice.below(150), 2 + dice.below(5));
            let mut label = || (dice.below(kinds) as u32).wrapping_sub(u32::from(kinds > 3));
            let rows: [Vec<u32>; 3] = [(); 3].map(|()| (0..width + 2).map(|_| label()).collect());
            let start = dice.below(width);
            assert_finds(
                [&rows[0], &rows[1], &rows[2]],
                start..width.min(start + 1 + dice.below(200)),
            );
        }
    }

    #[test]
    fn the_list_holds_a_span_where_every_pixel_has_three_moves() {
        let middle: Vec<_> = (0..SPAN as u32 + 40).map(|x| 2 + x / 2 % 2).collect();
        let rows: Rows = [&vec![0; middle.len()], &middle, &vec![1; middle.len()]];
        assert_eq!(allowed(rows, 0..SPAN).len(), 3 * SPAN / 2);
        assert_finds(rows, 0..SPAN);
    }
}
