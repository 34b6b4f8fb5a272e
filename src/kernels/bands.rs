//! Passes over one band of a batch of pixels, whose values have been decoded.

use super::math::{at_least, at_most, round_to_i16};
use crate::exec::vectorised;
use crate::image::Quad;

/// The most pixels that are decoded at once.
pub const DECODED: usize = 256;

/// Whether `value` is outside the limits. False if it is missing.
#[inline]
pub fn is_beyond(value: f64, [low, high]: [f64; 2]) -> bool {
    ((value < low) | (value > high)) & value.is_finite()
}

vectorised! {
    pub fn any_beyond<S: Simd>(_: S, values: &[f64], limits: [f64; 2], mask: &[bool]) -> bool {
        let mut any = false;
        for (&value, &present) in values.iter().zip(mask) {
            any |= present & is_beyond(value, limits);
        }
        any
    }
}

vectorised! {
    /// Sets `unlike` at the pixels with data whose value has other bits than `level`.
    pub fn mark_unlike<S: Simd>(
        _: S, values: &[f64], level: f64, mask: &[bool], unlike: &mut [bool],
    ) {
        for ((is, &value), &present) in unlike.iter_mut().zip(values).zip(mask) {
            *is |= present & (value.to_bits() != level.to_bits());
        }
    }
}

vectorised! {
    /// Clears `missing` where the value is finite, and returns whether any is left.
    pub fn still_missing<S: Simd>(_: S, values: &[f64], missing: &mut [bool]) -> bool {
        let mut found = false;
        for (missing, value) in missing.iter_mut().zip(values) {
            *missing &= !value.is_finite();
            found |= *missing;
        }
        found
    }
}

vectorised! {
    /// Rounds the values, times `factor`, to bytes. Returns whether all are finite.
    pub fn round_to_codes<S: Simd>(_: S, values: &[f64], factor: f64, codes: &mut [u8]) -> bool {
        let mut all_finite = true;
        for (code, value) in codes.iter_mut().zip(values) {
            // Adding 2^23 leaves the nearest integer in the mantissa.
            *code = round_to_i16(((value * factor) as f32).clamp(0.0, 255.0)) as u8;
            all_finite &= value.is_finite();
        }
        all_finite
    }
}

vectorised! {
    pub fn clear_left_out<S: Simd>(_: S, mask: &[bool], out: &mut [Quad]) {
        let quads = out.len() / mask.len();
        if quads == 1 {
            for (quad, &present) in out.iter_mut().zip(mask) {
                *quad = bytemuck::cast(bytemuck::cast::<_, u64>(*quad) * u64::from(present));
            }
        } else {
            let left_out = out.chunks_exact_mut(quads).zip(mask).filter(|(_, present)| !**present);
            left_out.for_each(|(pixel, _)| pixel.fill([0; 4]));
        }
    }
}

vectorised! {
    /// The least and the greatest bits of the `values` whose entry of `map` counts. Positive floats
    /// keep their order as bits. NaN and the negative ones lie above them.
    pub fn extreme_bits<S: Simd, T: Copy, F: Fn(T) -> bool>(
        _: S, values: &[f32], map: &[T], counts: F,
    ) -> [u32; 2] {
        let (mut least, mut greatest) = (u32::MAX, 0);
        for (value, &entry) in values.iter().zip(map) {
            // Adding zero turns -0 into 0.
            let (bits, kept) = ((value + 0.0).to_bits(), u32::from(counts(entry)).wrapping_neg());
            (least, greatest) = (least.min(bits | !kept), greatest.max(bits & kept));
        }
        [least, greatest]
    }
}

vectorised! {
    /// Maps `black` to 0 and `white` to 255. Missing values become 0.
    pub fn stretch<S: Simd>(_: S, values: &[f64], limits: [f64; 2], codes: &mut [u8]) {
        // Halves and roots, because a difference or the gain itself can overflow.
        let [black, white] = limits.map(|limit| limit / 2.0);
        let root_gain = 255f64.sqrt() / (white - black).sqrt();
        for (code, &value) in codes.iter_mut().zip(values) {
            let level = ((value / 2.0 - black) * root_gain * root_gain) as f32;
            let level = if value.is_finite() { at_most(at_least(level, 0.0), 255.0) } else { 0.0 };
            *code = round_to_i16(level) as u8;
        }
    }
}

vectorised! {
    pub fn interleave<S: Simd>(_: S, planes: [&[u8; DECODED]; 3], rgb: &mut [[u8; 3]]) {
        let [red, green, blue] = planes;
        for (i, pixel) in (0..DECODED).zip(rgb) {
            *pixel = [red[i], green[i], blue[i]];
        }
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::exec::Vectors;

    const LEN: usize = 99;

    #[test]
    fn each_pass_does_what_its_plain_twin_does() {
        let cycle = [3.2, -7.0, f64::NAN, 0.25, 900.0, f64::INFINITY, 0.75];
        let values: [f64; LEN] = from_fn(|i| cycle[i % cycle.len()]);
        let mask: [bool; LEN] = from_fn(|i| i % 5 > 0);
        for (_, vectors) in Vectors::available() {
            assert!(any_beyond(vectors, &values, [-7.0, 899.0], &mask));
            assert!(!any_beyond(vectors, &values, [-7.0, 900.0], &mask));
            assert!(!any_beyond(vectors, &values, [-7.0, 4.0], &values.map(|it| it != 900.0)));

            let (mut unlike, mut missing, mut codes) = ([false; LEN], mask, [0; LEN]);
            mark_unlike(vectors, &values, 0.25, &mask, &mut unlike);
            assert_eq!(unlike, from_fn(|i| mask[i] && values[i] != 0.25));
            assert!(still_missing(vectors, &values, &mut missing));
            assert_eq!(missing, from_fn(|i| mask[i] && !values[i].is_finite()));

            assert!(!round_to_codes(vectors, &values, 2.0, &mut codes));
            let numbers = values.map(|it| if it.is_finite() { it } else { 1.0 });
            assert!(round_to_codes(vectors, &numbers, 2.0, &mut codes));
            assert_eq!(codes, numbers.map(|it| (2.0 * it).round_ties_even() as u8));

            let singles = values.map(|it| it as f32);
            let ends = extreme_bits(vectors, &singles, &values, |it| (0.5..1e3).contains(&it));
            assert_eq!(ends.map(f32::from_bits), [0.75, 900.0]);

            for quads in [1, 2] {
                let mut out = vec![[-3; 4]; quads * LEN];
                clear_left_out(vectors, &mask, &mut out);
                assert!(
                    (0..out.len()).all(|i| out[i] == [if mask[i / quads] { -3 } else { 0 }; 4])
                );
            }
        }
    }
}
