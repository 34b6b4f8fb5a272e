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
#[derive(Clone, Copy)]
pub enum Turn {
    /// The first one found by counting upwards from its own label, or downwards, and wrapping around.
    Next { is_downwards: bool },
    /// That of the side with this index in reading order, unless an earlier side has it too.
    Side(usize),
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
        Self { labels, tallies, gains, increments, found: Indices::default() }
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

    pub fn find(&mut self, vectors: Vectors, subset: &Subset<L>, turn: Turn) {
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
            let (own, mut sides) = (
                label(13),
                SIDES[usize::from(self.increments.is_volume)].iter().map(|&at| label(at)),
            );
            let other = match turn {
                Turn::Next { is_downwards } => {
                    sides.filter(|&side| side != own).min_by_key(|&side| {
                        let (low, high) = if is_downwards { (side, own) } else { (own, side) };
                        L::of(high.wrapping_sub(low)).unsigned()
                    })
                }
                Turn::Side(side) => (sides.clone().nth(side)).filter(|&label| {
                    label != own && sides.position(|it| it == label) == Some(side)
                }),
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
        self.found.fill(8, &mut masks, len);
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
            let other = tried::<S, L>(own, &sides[..SIDES[usize::from(IS_VOLUME)].len()], turn);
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
                            left = label.simd_eq(own).select(left + increment, left);
                            joined = label.simd_eq(other).select(joined + increment, joined);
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
            *mask = may_move.to_bitmask();
        }
        self.found.fill(lanes, &mut masks, subset.len);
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

/// The label that each pixel tries, or its own if it has none to try.
#[inline(always)]
fn tried<S: Simd, L: Lane>(own: L::Native<S>, sides: &[L::Native<S>], turn: Turn) -> L::Native<S> {
    match turn {
        Turn::Next { is_downwards } => {
            // Shifted so that the pixel's own label is the highest number.
            let (flip, mut next) =
                (L::of(u32::from(is_downwards).wrapping_neg()), (own & L::of(0)) + L::MAX);
            let shift = next - (own ^ flip);
            sides.iter().for_each(|&side| next = next.min((side ^ flip) + shift));
            (next - shift) ^ flip
        }
        Turn::Side(index) => {
            let mut label = own;
            for (earlier, &side) in sides.iter().enumerate().rev() {
                label =
                    if earlier == index { side } else { side.simd_eq(label).select(own, label) };
            }
            label
        }
    }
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
            let turn = match case % 8 {
                0..4 => Turn::Next { is_downwards: case % 4 < 2 },
                _ => Turn::Side(dice.below(SIDES[usize::from(is_volume)].len())),
            };
            let mut found = Vectors::available().into_iter().map(|(_, vectors)| {
                candidates.find(vectors, &subset, turn);
                let describe = |&it: &u8| {
                    (it, candidates.labels(it), candidates.agreement(it), candidates.cubes(it))
                };
                Vec::from_iter(candidates.found.places().iter().map(describe))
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
