//! The label that each pixel of a row might take in a sweep, and its neighbours with either label.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::indices::{Indices, SPAN};
use super::sheet::{Lane, MOST_LANES, index};
use super::simple::{Cube, kind_of};
use crate::exec::{Vectors, vectorised};
use crate::labels::NONE;

/// The places of a plane of 3 x 3 pixels, clockwise from the east. Even ones share a side.
const RING: [usize; 8] = [5, 8, 7, 6, 3, 0, 1, 2];
/// The places in a cube of the side neighbours, in an image and in a volume.
const SIDES: [&[usize]; 2] = [&[10, 12, 14, 16], &[4, 10, 12, 14, 16, 22]];
/// A *tally* has a bit for each neighbour in one plane that has some label, and above these bits their
/// agreement. In a volume the bits are in reading order, and in an image in that of `RING`.
const TALLY_BITS: u32 = 9;

/// For each set of `RING`'s bits, the same pixels as a cube.
static CUBES: [u32; 256] = {
    let (mut table, mut step) = ([0; 256], 0);
    while step < 256 * 8 {
        table[step / 8] |= (((step / 8) >> (step % 8) & 1) as u32) << (9 + RING[step % 8]);
        step += 1;
    }
    table
};

/// Which of its side neighbours' labels a pixel tries.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    /// The first one found by counting upwards from its own label, or downwards, and wrapping around.
    Next { is_downwards: bool },
    /// Turn after turn, each of them, counting upwards from the label that it had at the first.
    Each { is_first: bool },
}

/// Up to a span of pixels from every second column of a row. A *place* is an index among them.
#[derive(Clone, Copy)]
pub struct Subset<'a, L> {
    /// The nine dealt rows around them.
    pub rows_around: [&'a [L]; 9],
    /// The column of the first, and their number.
    pub first: usize,
    pub len: usize,
}

/// The moves that the pixels of a subset might make.
#[repr(C, align(64))]
pub struct Candidates<'a, L> {
    /// For each place: its label and the one that it tries, and the tallies of each by plane.
    labels: [[L; SPAN]; 2],
    tallies: [[[L; SPAN]; 3]; 2],
    /// The agreement that it would gain, plus 256.
    gains: [L; SPAN],
    /// For `Turn::Each`: the label that it started with, and the last that it has tried.
    rounds: [[L; SPAN]; 2],
    /// False once `Turn::Each` has run out of labels at every place.
    pub has_tried: bool,
    increments: &'a Increments<L>,
    /// The places that have a label to try. In an image they are simple points of both labels too.
    pub found: Indices,
}

/// What each neighbour adds to a tally, in every lane.
#[repr(C, align(64))]
pub struct Increments<L> {
    by_place: [[L; MOST_LANES]; 27],
    is_volume: bool,
}

impl<L: Lane> Increments<L> {
    /// `weights` has the agreement of each kind of neighbour.
    pub fn new(is_volume: bool, weights: &[u8; 8]) -> Self {
        let by_place = std::array::from_fn(|place| {
            let bit = if is_volume {
                place % 9
            } else {
                RING.iter().position(|&it| it == place % 9).unwrap_or(0)
            };
            [L::of(u32::from(weights[kind_of(place)]) << TALLY_BITS | 1 << bit); _]
        });
        Self { by_place, is_volume }
    }
}

impl<'a, L: Lane> Candidates<'a, L> {
    pub fn new(increments: &'a Increments<L>) -> Self {
        let (labels, tallies, gains) = (Zeroable::zeroed(), Zeroable::zeroed(), Zeroable::zeroed());
        let (rounds, found) = (Zeroable::zeroed(), Indices::default());
        Self { labels, tallies, gains, rounds, has_tried: false, increments, found }
    }

    #[inline]
    pub fn labels(&self, place: u8) -> [u32; 2] {
        [
            self.labels[0][usize::from(place)].unsigned(),
            self.labels[1][usize::from(place)].unsigned(),
        ]
    }

    #[inline]
    pub fn agreement(&self, place: u8) -> i32 {
        self.gains[usize::from(place)].unsigned() as i32 - 256
    }

    /// The neighbours with a place's own label, and those with the one that it tries.
    #[inline]
    pub fn cubes(&self, place: u8) -> [Cube; 2] {
        let bits = |label: usize, plane: usize| {
            self.tallies[label][plane][usize::from(place)].unsigned() & 511
        };
        let cube = |label: usize| match self.increments.is_volume {
            true => Cube(bits(label, 0) | bits(label, 1) << 9 | bits(label, 2) << 18),
            false => Cube(CUBES[bits(label, 1) as usize % 256]),
        };
        [cube(0), cube(1)]
    }

    /// Drops the moves between regions whose entries of `zones` differ.
    #[inline]
    pub fn keep_within(&mut self, zones: &[u32]) {
        let zone =
            |which: usize, place: usize| zones[self.labels[which][place].unsigned() as usize];
        self.found.retain(|place| zone(0, place) == zone(1, place));
    }

    pub fn find(&mut self, vectors: Vectors, subset: &Subset<L>, turn: Turn) {
        self.has_tried = false;
        match vectors.level() {
            Some(_) => find(vectors, self, subset, turn),
            None => self.find_plain(subset, turn),
        }
    }

    /// The twin of `find_in`.
    fn find_plain(&mut self, &Subset { rows_around, first, len }: &Subset<L>, turn: Turn) {
        let mut masks = [0; SPAN / 8];
        for place in 0..len {
            let label = |at: usize| {
                rows_around[at / 3][index(rows_around[4].len() / 2, first + 2 * place + at % 3)]
                    .label()
            };
            let own = label(13);
            let sides = SIDES[usize::from(self.increments.is_volume)].iter().map(|&at| label(at));
            let steps = |from: u32, to: u32| L::of(to.wrapping_sub(from)).unsigned();
            let other = match turn {
                Turn::Next { is_downwards } => {
                    let distance = |&side: &u32| {
                        if is_downwards { steps(side, own) } else { steps(own, side) }
                    };
                    sides.filter(|&side| side != own).min_by_key(distance)
                }
                Turn::Each { is_first } => {
                    let [start, last] = &mut self.rounds;
                    if is_first {
                        (start[place], last[place]) = (L::of(own), L::of(own));
                    }
                    let distance = |side: &u32| steps(start[place].unsigned(), *side);
                    let reached = distance(&last[place].unsigned());
                    let next = sides.filter(|side| distance(side) > reached).min_by_key(distance);
                    last[place] = next.map_or(last[place], L::of);
                    self.has_tried |= next.is_some();
                    next
                }
            };
            let Some(other) = other.filter(|&other| own != NONE && other != NONE) else { continue };
            let mut agreements = [0; 2];
            for (which, wanted) in [own, other].into_iter().enumerate() {
                self.labels[which][place] = L::of(wanted);
                for plane in 0..3 {
                    let members =
                        (9 * plane..9 * plane + 9).filter(|&at| at != 13 && label(at) == wanted);
                    let tally: u32 =
                        members.map(|at| self.increments.by_place[at][0].unsigned()).sum();
                    self.tallies[which][plane][place] = L::of(tally);
                    agreements[which] += tally >> TALLY_BITS;
                }
            }
            self.gains[place] = L::of(256 + agreements[1] - agreements[0]);
            let may_move = self.increments.is_volume
                || self.cubes(place as u8).into_iter().all(Cube::is_simple);
            masks[place / 8] |= u64::from(may_move) << (place % 8);
        }
        self.found.fill(8, len, |index| masks[index]);
    }

    #[inline(always)]
    fn find_in<S: Simd, const IS_VOLUME: bool>(&mut self, simd: S, subset: &Subset<L>, turn: Turn) {
        let (lanes, half) = (L::Native::<S>::LEN, subset.rows_around[4].len() / 2);
        let (zero, mut masks) = (L::Native::<S>::splat(simd, L::of(0)), [0; SPAN / 4]);
        // With rows of one length, the compiler checks the bounds of only three loads.
        let (mut rows, skipped) = (subset.rows_around, if IS_VOLUME { 0 } else { 3 });
        rows[skipped..9 - skipped].iter_mut().for_each(|row| *row = &row[..2 * half]);
        let starts = [
            index(half, subset.first),
            index(half, subset.first + 1),
            index(half, subset.first + 2),
        ];
        for (vector, mask) in
            masks[..SPAN / lanes].iter_mut().enumerate().take(subset.len.div_ceil(lanes))
        {
            let places = vector * lanes..(vector + 1) * lanes;
            let load = std::convert::identity(
                #[inline(always)]
                |at: usize| {
                    L::Native::<S>::from_slice(
                        simd,
                        &rows[at / 3][starts[at % 3] + places.start..][..lanes],
                    )
                },
            );
            let (own, mut sides) = (load(13), [zero; 6]);
            for (side, &at) in sides.iter_mut().zip(SIDES[usize::from(IS_VOLUME)]) {
                *side = load(at);
            }
            let sides = &sides[..SIDES[usize::from(IS_VOLUME)].len()];
            let other = match turn {
                Turn::Next { is_downwards } => next::<S, L>(own, sides, is_downwards),
                Turn::Each { is_first } => {
                    let [start, last] = self.rounds.each_mut().map(|it| &mut it[places.clone()]);
                    if is_first {
                        own.store_slice(start);
                        own.store_slice(last);
                    }
                    let start = L::Native::<S>::from_slice(simd, start);
                    let reached = L::Native::<S>::from_slice(simd, last);
                    let other = next_after::<S, L>(start, reached, sides);
                    let is_done = other.simd_eq(start);
                    if is_done.all_true() {
                        continue;
                    }
                    self.has_tried = true;
                    is_done.select(reached, other).store_slice(last);
                    is_done.select(own, other)
                }
            };
            let mut may_move =
                other.simd_ne(own) & own.simd_ne(L::of(NONE)) & other.simd_ne(L::of(NONE));
            let mut gain = zero + L::of(256);
            let mut tally = std::convert::identity(
                #[inline(always)]
                |plane: usize| {
                    let [mut left, mut joined] = [zero; 2];
                    for at in 9 * plane..9 * plane + 9 {
                        let (label, increment) = (
                            load(at),
                            L::Native::<S>::from_slice(
                                simd,
                                &self.increments.by_place[at][..lanes],
                            ),
                        );
                        if at != 13 {
                            left += label.simd_eq(own).select(increment, zero);
                            joined += label.simd_eq(other).select(increment, zero);
                        }
                    }
                    gain += (joined >> TALLY_BITS & L::of(127)) - (left >> TALLY_BITS & L::of(127));
                    left.store_slice(&mut self.tallies[0][plane][places.clone()]);
                    joined.store_slice(&mut self.tallies[1][plane][places.clone()]);
                    (left, joined)
                },
            );
            let (left, joined) = tally(1);
            match IS_VOLUME {
                true => _ = (tally(0), tally(2)),
                false => may_move &= is_simple::<S, L>(left) & is_simple::<S, L>(joined),
            }
            own.store_slice(&mut self.labels[0][places.clone()]);
            other.store_slice(&mut self.labels[1][places.clone()]);
            gain.store_slice(&mut self.gains[places]);
            *mask = may_move.to_bitmask() as u32;
        }
        self.found.fill(lanes, subset.len, |vector| masks[vector].into());
    }
}

vectorised!(
    fn find<S: Simd, L: Lane>(
        simd: S,
        candidates: &mut Candidates<L>,
        subset: &Subset<L>,
        turn: Turn,
    ) {
        match candidates.increments.is_volume {
            true => candidates.find_in::<S, true>(simd, subset, turn),
            false => candidates.find_in::<S, false>(simd, subset, turn),
        }
    }
);

/// The next label from each pixel's own among its `sides`, or its own if there is no other.
#[inline(always)]
fn next<S: Simd, L: Lane>(
    own: L::Native<S>,
    sides: &[L::Native<S>],
    is_downwards: bool,
) -> L::Native<S> {
    // Shifted so that the pixel's own label is the highest number.
    let (flip, mut next) =
        (L::of(u32::from(is_downwards).wrapping_neg()), (own & L::of(0)) + L::MAX);
    let shift = next - (own ^ flip);
    sides.iter().for_each(|&side| next = next.min((side ^ flip) + shift));
    (next - shift) ^ flip
}

/// The next label above `last` among the `sides`, or `start` if counting wraps around to that first.
#[inline(always)]
fn next_after<S: Simd, L: Lane>(
    start: L::Native<S>,
    last: L::Native<S>,
    sides: &[L::Native<S>],
) -> L::Native<S> {
    // Shifted so that `last` is the highest number.
    let shift = (last & L::of(0)) + L::MAX - last;
    let mut next = start + shift;
    sides.iter().for_each(|&side| next = next.min(side + shift));
    next - shift
}

/// Whether pixels of an image with these tallies are simple points. They are if exactly one side
/// neighbour has the label without the next two, clockwise, both having it (Yokoi's number).
#[inline(always)]
fn is_simple<S: Simd, L: Lane>(tallies: L::Native<S>) -> <L::Native<S> as SimdBase<S>>::Mask {
    let twice = (tallies & L::of(255)) | tallies << 8;
    let ends = twice & !(twice >> 1 & twice >> 2) & L::of(0x55);
    ends.simd_ne(L::of(0)) & (ends & (ends - L::of(1))).simd_eq(L::of(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Dice;

    fn assert_twins_agree<L: Lane>(is_volume: bool, highest: u32) {
        let (mut dice, mut moves) = (Dice::new(23), 0);
        let weights =
            if is_volume { [0, 10, 10, 7, 9, 6, 5, 4] } else { [0, 10, 10, 7, 0, 0, 0, 0] };
        let increments = Increments::<L>::new(is_volume, &weights);
        let mut candidates = Candidates::new(&increments);
        for case in 0..400 {
            let (len, first, kinds) =
                (1 + dice.below(SPAN), dice.below(2) + 64 * dice.below(2), 2 + dice.below(5));
            let mut label = |row: usize| match is_volume || row / 3 == 1 {
                true => L::of([3, highest, NONE, 0, highest / 2, 4][dice.below(kinds)]),
                false => L::of(NONE),
            };
            let rows: [Vec<L>; 9] =
                std::array::from_fn(|row| (0..2 * (SPAN + 33)).map(|_| label(row)).collect());
            let subset = Subset { rows_around: rows.each_ref().map(|row| &row[..]), first, len };
            let turns: Vec<_> = match case % 4 {
                0..2 => vec![Turn::Next { is_downwards: case % 4 == 0 }],
                _ => (0..6).map(|turn| Turn::Each { is_first: turn == 0 }).collect(),
            };
            let mut found = Vectors::available().into_iter().map(|(_, vectors)| {
                let mut all = Vec::new();
                for &turn in &turns {
                    candidates.find(vectors, &subset, turn);
                    let describe = |&it: &u8| {
                        (it, candidates.labels(it), candidates.agreement(it), candidates.cubes(it))
                    };
                    all.extend(candidates.found.places().iter().map(describe));
                }
                all
            });
            let plain = found.next().unwrap();
            found.for_each(|found| assert_eq!(found, plain));
            for (_, _, agreement, [left, joined]) in plain {
                assert_eq!(agreement, joined.agreement(&weights) - left.agreement(&weights));
                moves += 1;
            }
        }
        assert!(moves > 1000, "{moves}");
    }

    #[test]
    fn every_width_finds_the_moves_that_the_twin_does() {
        for is_volume in [false, true] {
            assert_twins_agree::<i16>(is_volume, 65_534);
            assert_twins_agree::<i32>(is_volume, i32::MAX as u32 - 1);
        }
    }
}
