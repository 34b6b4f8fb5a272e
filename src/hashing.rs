//! Mixing the bits of integers, for random numbers and for small caches.

/// 2^64 over the golden ratio.
pub const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// The output of the generator SplitMix64 in this `state`.
#[inline]
pub fn split_mix(state: u64) -> u64 {
    let mixed = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ mixed >> 31
}

/// SplitMix64's output for a counter. It keeps a sample from lining up with a periodic pattern.
#[inline]
pub fn scramble(counter: u64) -> u64 {
    split_mix((counter + 1).wrapping_mul(GOLDEN))
}

/// A key's slot in a table whose length is a power of two.
#[inline]
pub fn slot(key: u64, len: usize) -> usize {
    (key.wrapping_mul(GOLDEN) >> (u64::BITS - len.trailing_zeros())) as usize & (len - 1)
}
