//! A network with one hidden layer, whose units fill one vector.

use fearless_simd::{f32x8, f32x16, prelude::*};

use super::records::totals;

/// The first unit is a weighted sum of the inputs. Each of the others counts only where it is positive.
pub const UNITS: usize = 16;

/// The outputs for the first `len` of eight cases, each of which has a lane of the `inputs`.
///
/// `rows` has each input's weight in each unit. Then come the units' constants, and their own weights.
#[inline(always)]
pub fn outputs<S: Simd, const INPUTS: usize>(
    simd: S,
    rows: &[[f32; UNITS]],
    inputs: &[[f32; 8]; INPUTS],
    len: usize,
) -> [f32; 8] {
    let (rows, mut floors, mut terms) =
        (&rows[..INPUTS + 2], [0.0; UNITS], [f32x8::splat(simd, 0.0); 8]);
    floors[0] = f32::MIN;
    // Four cases at a time fit the registers, and need not wait for each other.
    for (four, terms) in terms.as_chunks_mut::<4>().0.iter_mut().enumerate().take(len.div_ceil(4)) {
        let mut sums = [f32x16::load_array_ref(simd, &rows[INPUTS]); 4];
        for (row, inputs) in rows.iter().zip(inputs) {
            for (sum, &input) in sums.iter_mut().zip(&inputs.as_chunks::<4>().0[four]) {
                *sum += f32x16::load_array_ref(simd, row) * input;
            }
        }
        for (term, sum) in terms.iter_mut().zip(sums) {
            let units = sum.max(f32x16::load_array(simd, floors));
            let (low, high) = (units * f32x16::load_array_ref(simd, &rows[INPUTS + 1])).split();
            *term = low + high;
        }
    }
    totals(|case| terms[case]).to_array()
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::exec::Vectors;
    use crate::kernels::records::total;
    use crate::testing::Dice;

    #[test]
    fn every_width_gives_the_bits_of_plain_loops() {
        let mut dice = Dice::new(3);
        for _ in 0..100 {
            let mut number = |_| (dice.below(2000) as f32 - 1000.0) / 777.0;
            let inputs: [[f32; 8]; 3] = from_fn(|_| from_fn(&mut number));
            let rows: [[f32; UNITS]; 5] = from_fn(|_| from_fn(&mut number));
            let term = |case: usize, unit: usize| {
                let sum =
                    (0..3).fold(rows[3][unit], |sum, i| sum + rows[i][unit] * inputs[i][case]);
                rows[4][unit] * if unit == 0 { sum } else { sum.max(0.0) }
            };
            let plain =
                from_fn(|case| total(from_fn(|unit| term(case, unit) + term(case, unit + 8))));
            for (_, vectors) in Vectors::available() {
                let found = fearless_simd::dispatch!(
                    vectors.any_level(), simd => outputs(simd, &rows, &inputs, 8)
                );
                assert_eq!(found, plain);
            }
        }
    }
}
