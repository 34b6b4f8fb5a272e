//! The quantiles and the mode of values that each stand for some pixels.

use std::hint::select_unpredictable;

use bytemuck::Zeroable;

use crate::Result;
use crate::exec::Executor;
use crate::regions::{Keyed, for_each, sort};

const SIGN: u64 = 1 << 63;
/// The search for a quantile takes at most this many bits of the keys in a round.
const MOST_BITS: u32 = 8;

/// A type of the values that can be pooled.
pub trait Poolable: Copy + Sync + Into<f64> {
    fn is_finite(self) -> bool;

    /// An integer that sorts as the value does.
    fn key(self) -> u64;

    fn from_key(key: u64) -> f64;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Poolable for $integer {
            #[inline]
            fn is_finite(self) -> bool {
                true
            }

            #[inline]
            fn key(self) -> u64 {
                i64::from(self) as u64 ^ SIGN
            }

            fn from_key(key: u64) -> f64 {
                (key ^ SIGN) as i64 as f64
            }
        }
    )*};
}
integers!(u8, u16, i16, i32);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Poolable for $float {
            #[inline]
            fn is_finite(self) -> bool {
                self.abs() < Self::INFINITY
            }

            #[inline]
            fn key(self) -> u64 {
                // Adding zero makes the two zeros one.
                let bits = f64::from(self + 0.0).to_bits();
                bits ^ ((bits as i64 >> 63) as u64 | SIGN)
            }

            fn from_key(key: u64) -> f64 {
                f64::from_bits(if key >= SIGN { key ^ SIGN } else { !key })
            }
        }
    )*};
}
floats!(f32, f64);

#[derive(Clone, Copy, Zeroable)]
pub struct Value {
    pub key: u64,
    pub pixels: u32,
}

impl Keyed for Value {
    fn key(&self) -> u64 {
        self.key
    }

    fn absorb(&mut self, other: &Self) {
        self.pixels += other.pixels;
    }
}

/// The lowest and the highest key of some values, and how many pixels they stand for.
#[derive(Clone, Copy)]
pub struct Extent {
    low: u64,
    high: u64,
    pixels: u32,
}

impl Extent {
    pub const EMPTY: Self = Self { low: u64::MAX, high: 0, pixels: 0 };

    #[inline]
    pub fn with(self, Value { key, pixels }: Value) -> Self {
        Self { low: self.low.min(key), high: self.high.max(key), pixels: self.pixels + pixels }
    }
}

/// The key that most pixels have, and the smallest of those that tie.
pub fn commonest(exec: &Executor, values: &[Value]) -> Result<Option<u64>> {
    let distinct = sort(exec, values)?;
    Ok(distinct.iter().rev().max_by_key(|value| value.pixels).map(Keyed::key))
}

/// The value below which a `share` of the pixels lie, as `numpy.quantile` has it. NaN without any.
pub fn quantile<T: Poolable>(
    exec: &Executor,
    (values, extent): (&mut [Value], Extent),
    share: f64,
) -> Result<f64> {
    if extent.pixels == 0 {
        return Ok(f64::NAN);
    }
    let place = share * f64::from(extent.pixels - 1);
    let (rank, fraction) = (place as u32, place - f64::from(place as u32));
    let wanted = [rank, rank + u32::from(fraction > 0.0)];
    let [a, b] = select(exec, values, extent, wanted)?.map(T::from_key);
    Ok(match b - a {
        _ if fraction == 0.5 => a.midpoint(b),
        gap if gap.is_finite() => a + gap * fraction,
        _ => a * (1.0 - fraction) + b * fraction,
    })
}

/// The keys of the pixels at two ranks, which are equal or consecutive.
///
/// Each round sorts the values into bins by their leading bits, and keeps the bin of those two.
fn select(
    exec: &Executor,
    mut values: &mut [Value],
    mut extent: Extent,
    mut wanted: [u32; 2],
) -> Result<[u64; 2]> {
    loop {
        let Extent { low, high, .. } = extent;
        if low == high {
            return Ok([low; 2]);
        }
        let bits = (values.len().ilog2() + 1).min(MOST_BITS);
        let shift = ((high - low).ilog2() + 1).saturating_sub(bits);
        let bin = |value: Value| ((value.key - low) >> shift) as u8 as usize;
        let mut bins = [0; 1 << MOST_BITS];
        for_each(exec, values.len(), |index| bins[bin(values[index])] += values[index].pixels)?;

        let (mut middle, mut before) = (0, 0);
        while before + bins[middle] <= wanted[0] {
            (middle, before) = (middle + 1, before + bins[middle]);
        }
        if before + bins[middle] <= wanted[1] {
            // The two lie in different bins, as the last of one and the first of the next.
            let (mut lower, mut upper) = (low, high);
            for_each(exec, values.len(), |index| {
                let (key, is_lower) = (values[index].key, bin(values[index]) <= middle);
                lower = lower.max(select_unpredictable(is_lower, key, low));
                upper = upper.min(select_unpredictable(is_lower, high, key));
            })?;
            return Ok([lower, upper]);
        }
        if shift == 0 {
            return Ok([low + middle as u64; 2]);
        }
        let mut kept = 0;
        for_each(exec, values.len(), |index| {
            let value = values[index];
            values[kept] = value;
            kept += usize::from(bin(value) == middle);
        })?;
        (values, wanted) = (&mut values[..kept], wanted.map(|rank| rank - before));
        extent = Extent::EMPTY;
        for_each(exec, kept, |index| extent = extent.with(values[index]))?;
    }
}
