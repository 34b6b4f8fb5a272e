//! How far the colours differ across the sides of a span.

use fearless_simd::{f32x4, prelude::*};

use super::indices::SPAN;
use super::math::ROUNDING_BIAS;
use super::pixels::widened;
use crate::exec::vectorised;
use crate::image::{Features, UNIT};

/// Room for the squared differences in each lane, and for the results.
#[derive(bytemuck::Zeroable)]
pub struct Steps {
    squares: [[f32; 4]; SPAN],
    pub roots: [u32; SPAN],
}

vectorised!(
    /// For each of the `places` after the pixel `first`, the root of its colour's distance from that of
    /// the pixel `stride` further on, in fixed point and rounded down.
    pub fn find_steps<S: Simd>(
        simd: S,
        features: &Features,
        first: usize,
        stride: usize,
        places: &[u8],
        steps: &mut Steps,
    ) {
        let square = |own, next| {
            let step = f32x4::float_from(widened(simd, own) - widened(simd, next));
            step * step
        };
        let sides = steps.squares.iter_mut().zip(places.iter().map(|&it| first + usize::from(it)));
        if features.lanes == 4 {
            let values = &features.values[..];
            sides.for_each(|(out, at)| *out = square(values[at], values[at + stride]).to_array());
        } else {
            for (out, at) in sides {
                let quads = features.pixel(at).zip(features.pixel(at + stride));
                *out = quads
                    .fold(f32x4::splat(simd, 0.0), |sum, (a, b)| sum + square(a, b))
                    .to_array();
            }
        }
        let len = places.len().next_multiple_of(16);
        for (out, &[a, b, c, d]) in steps.roots.iter_mut().zip(&steps.squares).take(len) {
            let root = ((a + b + c + d).sqrt() * UNIT).sqrt();
            // Unlike a cast, this vectorises.
            let nearest = root + ROUNDING_BIAS;
            *out = (nearest.to_bits() & 0x3F_FFFF) - u32::from(nearest - ROUNDING_BIAS > root);
        }
    }
);

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;

    use super::*;
    use crate::exec::Vectors;
    use crate::image::Grid;
    use crate::testing::Dice;

    #[test]
    fn every_width_gives_the_roots_of_plain_distances() {
        let (mut dice, mut steps) = (Dice::new(5), Steps::zeroed());
        for channels in [1, 3, 7] {
            let mut features = Features::zeroed(Grid::plane(3, 100), channels).unwrap();
            features.flat_mut().fill_with(|| dice.below(60_000).wrapping_sub(30_000) as i16);
            let places = Vec::from_iter((0..190).filter(|_| dice.below(2) == 0));
            for (_, vectors) in Vectors::available() {
                find_steps(vectors, &features, 9, 100, &places, &mut steps);
                for (&place, &found) in places.iter().zip(&steps.roots) {
                    let [own, next] =
                        [9, 109].map(|at| features.pixel(at + usize::from(place)).flatten());
                    let squares = own.zip(next).map(|(a, b)| (f64::from(a) - f64::from(b)).powi(2));
                    let expected = (squares.sum::<f64>().sqrt() * f64::from(UNIT)).sqrt();
                    assert!((-0.01..1.01).contains(&(expected - f64::from(found))));
                }
            }
        }
    }
}
