//! A network with one hidden layer, whose units fill one vector.

use fearless_simd::{f32x16, prelude::*};

use super::records::total;

/// The first unit is a weighted sum of the inputs. Each of the others counts only where it is positive.
pub const UNITS: usize = 16;

/// `rows` has each input's weight in each unit. Then come the units' constants, and their own weights.
#[inline(always)]
pub fn output<S: Simd, const ROWS: usize>(
    simd: S,
    rows: &[[f32; UNITS]; ROWS],
    inputs: impl Iterator<Item = f32>,
) -> f32 {
    let mut floors = [0.0; UNITS];
    floors[0] = f32::MIN;
    let mut sums = f32x16::load_array_ref(simd, &rows[ROWS - 2]);
    for (row, input) in rows[..ROWS - 2].iter().zip(inputs) {
        sums += f32x16::load_array_ref(simd, row) * input;
    }
    let units = sums.max(f32x16::load_array(simd, floors));
    let (low, high) = (units * f32x16::load_array_ref(simd, &rows[ROWS - 1])).split();
    total((low + high).to_array())
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_gives_the_bits_of_plain_loops() {
        let mut dice = Dice::new(3);
        for _ in 0..100 {
            let mut number = |_| (dice.below(2000) as f32 - 1000.0) / 777.0;
            let inputs: [f32; 3] = from_fn(&mut number);
            let rows: [[f32; UNITS]; 5] = from_fn(|_| from_fn(&mut number));
            let term = |unit: usize| {
                let sum = (0..3).fold(rows[3][unit], |sum, i| sum + rows[i][unit] * inputs[i]);
                rows[4][unit] * if unit == 0 { sum } else { sum.max(0.0) }
            };
            let plain = total(from_fn(|unit| term(unit) + term(unit + 8)));
            for (_, vectors) in Vectors::available() {
                let found = fearless_simd::dispatch!(
                    vectors.any_level(), simd => output(simd, &rows, inputs.into_iter())
                );
                assert_eq!(found, plain);
            }
        }
    }
}
