//! Random numbers that depend only on a seed and on what they are for.

use rand::RngCore;

use crate::hashing::{GOLDEN, split_mix};

/// A SplitMix64 generator that can branch into independent streams.
#[derive(Clone, Copy, Debug)]
pub struct Noise(pub u64);

impl Noise {
    /// An independent stream for each `key`.
    #[inline]
    pub fn branch(self, key: u64) -> Self {
        Self(Self(self.0 ^ Self(key).next_u64()).next_u64())
    }
}

impl RngCore for Noise {
    #[inline]
    fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        split_mix(self.0)
    }

    fn next_u32(&mut self) -> u32 {
        (self.next_u64() >> 32) as u32
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        rand::rand_core::impls::fill_bytes_via_next(self, bytes);
    }
}
