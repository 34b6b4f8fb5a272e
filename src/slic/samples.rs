//! Seeded inputs for the tests, over the whole range of the fixed point.

use super::centres::Centres;
use crate::image::{Features, Grid, Quad};
use crate::testing::Dice;

/// Noise of any size and depth, half of the time under a mask that keeps the first pixel.
pub fn features(dice: &mut Dice) -> Features {
    let widest = [20, 70, 600][dice.below(3)];
    let (height, width) = (1 + dice.below(40), 1 + dice.below(widest));
    let mut features =
        Features::zeroed(Grid::plane(height, width), 4 * (1 + dice.below(3))).unwrap();
    features.values.fill_with(|| quad(dice));
    if dice.below(2) == 0 {
        let kept = dice.below(10);
        features.mask =
            Some((0..height * width).map(|at| at == 0 || dice.below(10) <= kept).collect());
    }
    features
}

/// Places in quarters of a pixel, so that some windows end exactly on one.
pub fn centres(dice: &mut Dice, features: &Features) -> Centres {
    let count = 1 + dice.below(30);
    let sides = [features.grid.width, features.grid.height];
    let mut place = || sides.map(|side| dice.below(4 * side - 3) as f32 / 4.0);
    let places = (0..count).map(|_| place()).collect();
    Centres { places, colours: (0..count * features.quads()).map(|_| quad(dice)).collect() }
}

fn quad(dice: &mut Dice) -> Quad {
    match dice.below(20) {
        0 => [i16::MIN; 4],
        1 => [i16::MAX; 4],
        _ => [(); 4].map(|()| dice.below(4000) as i16 - 2000),
    }
}
