//! The curve that standardises a band: straight over its range, and logarithmic beyond.
//!
//! A rare bright object that the sample missed thus keeps its inner contrast, while even a huge
//! fill value fits in fixed point.

use crate::exec::vectorised;

/// The curve stops rising after this many doublings of the distance from the range.
const OCTAVES: f32 = 14.0;

#[derive(Clone, Copy, Debug)]
pub struct Curve {
    pub centre: f64,
    pub root_gain: f64,
    /// The ends of the straight part, standardised.
    pub low: f32,
    pub high: f32,
    /// Beyond them, each doubling of the distance adds this much.
    pub softness: f32,
}

impl Curve {
    /// `value` counts from the band's origin. A value that is not finite gives NaN.
    #[inline]
    pub fn at(&self, value: f64) -> f32 {
        let straight =
            ((value - self.centre) * self.root_gain * self.root_gain + value * 0.0) as f32;
        let inner = if straight < self.low { self.low } else { straight };
        let inner = if inner > self.high { self.high } else { inner };
        let excess = straight - inner;
        // Read as an integer, a float's bits give a piecewise linear approximation of its
        // logarithm.
        let bits = (1.0 + excess.abs() * (1.0 / self.softness)).to_bits() as i32;
        let octaves = bits.wrapping_sub(1f32.to_bits() as i32) as f32 / (1 << 23) as f32;
        inner + (if octaves < OCTAVES { octaves } else { OCTAVES } * self.softness).copysign(excess)
    }
}

vectorised! {
    pub fn standardise<S: Simd>(_: S, curve: Curve, values: &[f64], standard: &mut [f32]) {
        for (standard, &value) in standard.iter_mut().zip(values) {
            *standard = curve.at(value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CURVE: Curve = Curve { centre: 2.0, root_gain: 0.5, low: -1.0, high: 3.0, softness: 0.5 };

    #[test]
    fn it_is_straight_and_then_gains_a_step_with_each_doubling() {
        let found = [-6.0, -2.0, 2.0, 10.0, 14.0, 16.0, 20.0, 28.0, 1e308].map(|v| CURVE.at(v));
        assert_eq!(found, [-1.75, -1.0, 0.0, 2.0, 3.0, 3.5, 4.0, 4.5, 10.0]);
    }

    #[test]
    fn many_values_are_standardised_as_one_is() {
        let values: Vec<_> = (-50..50).map(|step| f64::from(step * step * step) / 7.0).collect();
        for (_, vectors) in crate::exec::Vectors::available() {
            let mut standard = [0.0; 100];
            standardise(vectors, CURVE, &values, &mut standard);
            assert!(values.iter().map(|&value| CURVE.at(value)).eq(standard));
        }
    }

    #[test]
    fn missing_values_stay_missing() {
        assert!([f64::NAN, f64::INFINITY, f64::NEG_INFINITY].iter().all(|&v| CURVE.at(v).is_nan()));
    }
}
