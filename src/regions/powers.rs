//! The count, mean and standard deviation of some values, at any size of those.

use bytemuck::{Pod, Zeroable};

use super::Summary;

/// The fourth powers of distances within so many doublings of 1 add up without overflow or underflow.
const SAFE_DOUBLINGS: i32 = 200;
/// Integers below this are exact as floats.
const EXACT: f64 = (1u64 << 53) as f64;
const COUNT_BITS: u32 = 52;

/// The sums are of the distances from the first value, so that a large common offset costs no
/// precision. Those distances are multiplied by `scale()`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PowerSums {
    /// The first and the second.
    pub(super) powers: [f64; 2],
    origin: f64,
    /// The count, and above its bits the `magnitude` of the longest distance.
    tally: u64,
}

/// 0 for no distance, and else its exponent plus 1,024.
#[inline]
fn magnitude(distance: f64) -> u64 {
    (distance.abs().to_bits() >> 52) + u64::from(distance != 0.0)
}

impl PowerSums {
    #[inline]
    pub fn count(&self) -> f64 {
        (self.tally % (1 << COUNT_BITS)) as i64 as f64
    }

    /// A power of two that brings the distances to a safe size.
    #[inline]
    fn scale(&self) -> f64 {
        let exponent = (self.tally >> COUNT_BITS) as i32 - 1024;
        match exponent == -1024 || exponent.abs() < SAFE_DOUBLINGS {
            true => 1.0,
            // A call of `scalbn` here would slow the loops that this is inlined in.
            false => f64::from_bits(((1023 - exponent.clamp(-1000, 1000)) as u64) << 52),
        }
    }

    #[inline]
    fn note(&mut self, magnitude: u64) {
        self.tally = self.tally.max((magnitude << COUNT_BITS) + self.tally % (1 << COUNT_BITS));
    }

    /// Suits the scale to distances of this `magnitude` too. Returns by what factor it changed.
    #[inline]
    fn widen(&mut self, magnitude: u64) -> f64 {
        let before = self.scale();
        self.note(magnitude);
        let ratio = if self.scale() == before { 1.0 } else { self.scale() / before };
        self.powers = [self.powers[0] * ratio, self.powers[1] * ratio * ratio];
        ratio
    }

    /// Adds the finite `values`, and folds each with its distance into `start`. Also returns by what
    /// factor the scale changed.
    #[inline]
    pub(super) fn add<T: Into<f64>, S: Copy>(
        &mut self,
        values: impl Iterator<Item = T> + Clone,
        start: S,
        fold: impl Fn(S, f64, f64) -> S,
    ) -> (S, f64) {
        let values = values.map(T::into).filter(|value| value.is_finite());
        if self.tally == 0 {
            self.origin = values.clone().next().unwrap_or(0.0);
        }
        let (mut sums, mut state, longest) = self.with(values.clone(), 1.0, start, &fold);
        let mut ratio = 1.0;
        // Narrower types cannot leave the safe range.
        if size_of::<T>() == 8 {
            sums.note(magnitude(longest));
            if self.scale() != 1.0 || sums.scale() != 1.0 {
                ratio = self.widen(magnitude(longest));
                (sums, state, _) = self.with(values, self.scale(), start, &fold);
            }
        }
        *self = sums;
        (state, ratio)
    }

    /// As `add` at a given scale. It also returns the longest distance.
    #[inline]
    fn with<S>(
        mut self,
        values: impl Iterator<Item = f64>,
        scale: f64,
        mut state: S,
        fold: impl Fn(S, f64, f64) -> S,
    ) -> (Self, S, f64) {
        let mut longest = 0.0;
        for value in values {
            let distance = value * scale - self.origin * scale;
            self.powers = [self.powers[0] + distance, self.powers[1] + distance * distance];
            self.tally += 1;
            longest = if distance.abs() > longest { distance.abs() } else { longest };
            state = fold(state, value, distance);
        }
        (self, state, longest)
    }

    /// Brings two sets that have values to one scale. Returns by what factor that of each changed,
    /// and the distance from this origin to the other's.
    #[inline]
    pub(super) fn align(&mut self, other: &mut Self) -> ([f64; 2], f64) {
        let apart = magnitude(other.origin - self.origin);
        let widest = apart.max(self.tally.max(other.tally) >> COUNT_BITS);
        let ratios = [self.widen(widest), other.widen(widest)];
        (ratios, other.origin * self.scale() - self.origin * self.scale())
    }

    /// Adds sums that are aligned with these, and whose origin is `shift` away.
    #[inline]
    pub(super) fn absorb(&mut self, other: &Self, shift: f64) {
        // The binomial theorem moves the other's sums to this origin.
        let ([a, b], n) = (other.powers, other.count());
        self.powers[0] += a + shift * n;
        self.powers[1] += b + shift * (2.0 * a + shift * n);
        self.tally += other.tally % (1 << COUNT_BITS);
    }

    /// At the `scale`.
    #[inline]
    pub(super) fn variance(&self) -> f64 {
        let ([sum, squares], count) = (self.powers, self.count());
        (count * squares - sum * sum).max(0.0) / (count * count)
    }

    /// The mean and the standard deviation. Without values they are NaN.
    #[inline]
    pub fn moments(&self) -> [f64; 2] {
        let (sum, origin, count, scale) = (self.powers[0], self.origin, self.count(), self.scale());
        // For integers, this and the variance give the same bits whichever value came first.
        let is_exact = (origin * count).abs() < EXACT && origin as i64 as f64 == origin;
        match scale == 1.0 && is_exact {
            true => [(origin * count + sum) / count, self.variance().sqrt()],
            false => [(origin * scale + sum / count) / scale, self.variance().sqrt() / scale],
        }
    }
}

impl Summary for PowerSums {
    #[inline]
    fn merge(&mut self, &(mut other): &Self) {
        if self.tally == 0 {
            *self = other;
        } else if other.tally > 0 {
            let (_, shift) = self.align(&mut other);
            self.absorb(&other, shift);
        }
    }
}
