//! Seeded inputs for the tests, over the whole range of the fixed point.

use super::centres::Centres;
use super::scan::Scan;
use crate::image::{Features, Grid, Quad};
use crate::kernels::nearest::place_of;
use crate::testing::Dice;

/// An image or a volume of noise, half of the time under a mask that keeps the first pixel.
pub fn features(dice: &mut Dice) -> Features {
    let widest = [20, 70, 600][dice.below(3)];
    let (height, width) = (1 + dice.below(40), 1 + dice.below(widest));
    let mut grid = match dice.below(2) {
        0 => Grid::plane(height, width),
        _ => Grid::volume(1 + dice.below(6), height.div_ceil(5), width),
    };
    if dice.below(2) == 0 {
        let spacing = [(); 3].map(|()| [1.0, 2.0, 16.0][dice.below(3)]);
        grid = grid.with_spacing(&spacing[..grid.axes()]).unwrap();
    }
    let is_grey = grid.is_volume && dice.below(2) == 0;
    let channels = if is_grey { 1 } else { 4 * (1 + dice.below(3)) };
    let mut features = Features::zeroed(grid, channels).unwrap();
    features.values.fill_with(|| quad(dice));
    if dice.below(2) == 0 {
        let kept = dice.below(10);
        features.mask =
            Some((0..grid.pixels()).map(|at| at == 0 || dice.below(10) <= kept).collect());
    }
    features
}

/// Places in quarters of a pixel, so that some windows end exactly on one.
pub fn centres(dice: &mut Dice, features: &Features) -> Centres {
    let count = 1 + dice.below(30);
    let grid = &features.grid;
    let mut place =
        || place_of(grid, grid.lengths().map(|len| dice.below(4 * len - 3) as f64 / 4.0));
    let places = (0..count).map(|_| place()).collect();
    let mut colours: Vec<_> = (0..count * features.quads()).map(|_| quad(dice)).collect();
    if features.is_narrow() {
        colours.iter_mut().for_each(|colour| colour[1..].fill(0));
    }
    Centres { places, colours }
}

pub fn scan(dice: &mut Dice, grid: &Grid) -> Scan {
    let counts = [1 + dice.below(60), 1 + dice.below(8)];
    Scan::new(grid, counts, [(); 2].map(|()| dice.below(16) as u64))
}

fn quad(dice: &mut Dice) -> Quad {
    match dice.below(20) {
        0 => [i16::MIN; 4],
        1 => [i16::MAX; 4],
        _ => [(); 4].map(|()| dice.below(4000) as i16 - 2000),
    }
}
