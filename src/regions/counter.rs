//! Counting pairs of regions.

use bytemuck::Zeroable;

use super::sorted::{Keyed, condense};
use crate::hashing::slot;
use crate::{Result, memory};

const CACHE_BITS: u32 = 10;

/// How often a scan found two regions together, and the sum of the weights that it gave them.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
pub struct Pair {
    pub regions: [u32; 2],
    pub count: u64,
    pub weight: u64,
}

/// Sorts pairs by their first region, and then by their second.
#[inline(always)]
pub fn pair_key([first, second]: [u32; 2]) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

impl Keyed for Pair {
    #[inline(always)]
    fn key(&self) -> u64 {
        pair_key(self.regions)
    }

    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.weight += other.weight;
    }
}

/// A scan finds the same few pairs again and again, so most are counted in a small cache.
pub struct PairCounter {
    cache: Vec<Pair>,
    evicted: Vec<Pair>,
}

impl PairCounter {
    pub fn new() -> Result<Self> {
        Ok(Self { cache: memory::zeroed(1 << CACHE_BITS)?, evicted: Vec::new() })
    }

    #[inline(always)]
    pub fn add(&mut self, pair: Pair) -> Result<()> {
        let cached = &mut self.cache[slot(pair.key(), 1 << CACHE_BITS)];
        if cached.regions == pair.regions {
            cached.absorb(&pair);
        } else if let old @ Pair { count: 1.., .. } = std::mem::replace(cached, pair) {
            memory::push(&mut self.evicted, old)?;
        }
        Ok(())
    }

    /// Each pair once, in order.
    pub fn finish(mut self) -> Result<Vec<Pair>> {
        self.evicted.try_reserve(self.cache.len())?;
        self.evicted.extend(self.cache.iter().filter(|pair| pair.count > 0));
        Ok(condense(self.evicted))
    }
}
