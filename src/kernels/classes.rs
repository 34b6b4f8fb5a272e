//! Values as votes for classes.

use crate::exec::vectorised;

/// The ballot of a value that is not a whole number from 0 to 255.
pub const NO_CLASS: u16 = u16::MAX;
/// Adding this leaves the nearest integer in the low bits of a float.
const ROUNDER: f64 = (1u64 << 52) as f64;

vectorised!(
    /// Writes each value's class plus one, or 0 where it is missing. Returns the highest ballot.
    pub fn fill_ballots<S: Simd, T: Copy, V: Fn(T) -> f64>(
        _: S,
        values: &[T],
        value: V,
        ballots: &mut [u16],
    ) -> u16 {
        let mut top = 0;
        for (ballot, &given) in ballots.iter_mut().zip(values) {
            let class = (value(given) + ROUNDER).to_bits() as u8;
            let other = if value(given).is_finite() { NO_CLASS } else { 0 };
            *ballot = if f64::from(class) == value(given) { u16::from(class) + 1 } else { other };
            top = top.max(*ballot);
        }
        top
    }
);
