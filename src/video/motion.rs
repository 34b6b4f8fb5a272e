//! The motion of each superpixel.
//!
//! A superpixel's first guesses are the shifts of the blocks around it, and its own shift in the
//! last frame. Then it tries its neighbours' shifts, and is tugged towards those of similar colour,
//! which probably belong to the same object.

use super::blocks::BlockShifts;
use super::matching::{Match, Shift, Template, Tug, search_each};
use super::picture::{Picture, within};
use crate::Result;
use crate::exec::Executor;
use crate::labels::Lattice;

/// How much more a superpixel's own pixels count than the others in its window.
const OWN_WEIGHT: u32 = 3;
/// The penalty, in units of mismatch, for each pixel by which a shift differs from the blocks'.
const BLOCK_TUG: f32 = 0.4;
/// The same for the neighbours' shifts, if they all have the superpixel's colour.
const NEIGHBOUR_TUG: f32 = 2.0;
/// The share of `Motion::lag` that carries over to the next frame. If all did, noise would add up
/// to a false shift.
const LAG_KEPT: f32 = 0.5;
/// A contrast of so many CIELAB units halves a neighbour's tug.
const HALVING_CONTRAST: f32 = 8.0;
/// The offsets at which a superpixel looks for its neighbours, in units of a superpixel's side.
const COMPASS: [[f32; 2]; 8] = [
    [1.0, 0.0],
    [0.7, 0.7],
    [0.0, 1.0],
    [-0.7, 0.7],
    [-1.0, 0.0],
    [-0.7, -0.7],
    [0.0, -1.0],
    [0.7, -0.7],
];

/// A superpixel of the earlier frame.
#[derive(Clone, Copy)]
pub struct Mover {
    pub centre: [i32; 2],
    pub colour: [f32; 3],
    /// Its motion from the frame before that one.
    pub motion: Motion,
}

#[derive(Clone, Copy, Default)]
pub struct Motion {
    pub shift: Shift,
    pub mismatch: f32,
    /// The subpixel motion that shifts by whole pixels have not yet made up for.
    lag: [f32; 2],
}

impl Motion {
    /// The next frame's motion. Its shift gains a pixel once the subpixel remainders exceed a half.
    fn followed_by(self, Match { mut shift, mismatch }: Match, remainder: [f32; 2]) -> Self {
        let mut lag = remainder;
        for axis in 0..2 {
            lag[axis] += LAG_KEPT * self.lag[axis];
            let step = i32::from(lag[axis] > 0.5) - i32::from(lag[axis] < -0.5);
            shift[axis] += step;
            lag[axis] -= step as f32;
        }
        Self { shift, mismatch, lag }
    }
}

/// Where each of the `regions` of `lattice`, about `side` pixels wide, goes between two pyramids.
pub fn motions(
    exec: &Executor,
    lattice: &Lattice,
    regions: &[Mover],
    side: f32,
    [earlier, later]: [&[Picture]; 2],
) -> Result<Vec<Motion>> {
    let blocks = BlockShifts::between(exec, &earlier[1..], &later[1..])?;
    let template = |region: usize, expected| {
        Template::new(&earlier[0], &later[0], regions[region].centre, expected).favouring(
            lattice,
            region as u32,
            OWN_WEIGHT,
        )
    };
    let guesses = search_each(exec, regions.len(), |region| {
        let tugs = blocks.tugs(regions[region].centre, BLOCK_TUG);
        template(region, tugs[0].shift).search(regions[region].motion.shift, &tugs).shift
    })?;
    search_each(exec, regions.len(), |region| {
        let (Mover { centre: [x, y], colour, motion }, guess) = (regions[region], guesses[region]);
        let tugs = COMPASS.map(|[dx, dy]| {
            let row = lattice.row(within(y + (dy * side) as i32, lattice.height()));
            let other = row[within(x + (dx * side) as i32, row.len())] as usize;
            match regions.get(other).filter(|_| other != region) {
                Some(neighbour) => Tug {
                    shift: guesses[other],
                    strength: NEIGHBOUR_TUG / COMPASS.len() as f32
                        * likeness(colour, neighbour.colour),
                },
                None => Tug { shift: guess, strength: 0.0 },
            }
        });
        let template = template(region, guess);
        let found = template.search(guess, &tugs);
        motion.followed_by(found, template.remainder(found))
    })
}

fn likeness(a: [f32; 3], b: [f32; 3]) -> f32 {
    let contrast: f32 = a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum();
    HALVING_CONTRAST / (HALVING_CONTRAST + contrast)
}
