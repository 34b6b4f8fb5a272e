//! Random numbers that depend only on a seed and on what they are for.

use rand::RngCore;

use crate::hashing::{GOLDEN, split_mix};
use crate::kernels::math::ln;

/// A SplitMix64 generator that can branch into independent streams.
#[derive(Clone, Copy, Debug)]
pub struct Noise(pub u64);

impl Noise {
    /// An independent stream for each `key`.
    #[inline]
    pub fn branch(self, key: u64) -> Self {
        Self(Self(self.0 ^ Self(key).next_u64()).next_u64())
    }

    /// A standard Gumbel variate, always the same for one pixel and label.
    #[inline]
    pub fn gumbel(self, x: usize, y: usize, label: u32) -> f32 {
        let bits = self.branch((y as u64) << 32 | x as u64).branch(label.into()).0;
        let uniform = ((bits >> 41) as f32 + 0.5) / (1 << 23) as f32;
        -ln(-ln(uniform))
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
