//! Which regions of two maps overlap.

use bytemuck::Zeroable;

use super::sorted::{Keyed, condense, unite};
use crate::exec::Executor;
use crate::hashing::slot;
use crate::labels::NONE;
use crate::{Result, memory};

const CACHED: usize = 1 << 10;
/// The work for one pixel in the worst case, where each is a region, relative to a plain pass.
const PIXEL_WORK: usize = 4;

/// A region of each map, and the number of pixels that they share.
#[derive(Clone, Copy, Zeroable)]
pub struct Overlap {
    pub ends: [u32; 2],
    pub pixels: u64,
}

impl Keyed for Overlap {
    #[inline]
    fn key(&self) -> u64 {
        u64::from(self.ends[0]) << 32 | u64::from(self.ends[1])
    }

    #[inline]
    fn absorb(&mut self, other: &Self) {
        self.pixels += other.pixels;
    }
}

/// How many pixels each region of `first` shares with each region of `second`, sorted.
pub fn overlaps(exec: &Executor, first: &[u32], second: &[u32]) -> Result<Vec<Overlap>> {
    let parts = exec.try_map(exec.ranges(first.len(), PIXEL_WORK), |range| {
        let mut counter = OverlapCounter::new()?;
        for (&a, &b) in first[range.clone()].iter().zip(&second[range]) {
            if a != NONE && b != NONE {
                counter.add([a, b], 1)?;
            }
        }
        counter.finish()
    })?;
    unite(exec, &parts)
}

/// A scan finds the same few overlaps again and again, so most are counted in a small cache.
pub struct OverlapCounter {
    cache: Vec<Overlap>,
    evicted: Vec<Overlap>,
}

impl OverlapCounter {
    pub fn new() -> Result<Self> {
        Ok(Self { cache: memory::zeroed(CACHED)?, evicted: Vec::new() })
    }

    #[inline]
    pub fn add(&mut self, ends: [u32; 2], pixels: u64) -> Result<()> {
        let overlap = Overlap { ends, pixels };
        let cached = &mut self.cache[slot(overlap.key(), CACHED)];
        if cached.ends == ends {
            cached.absorb(&overlap);
        } else {
            let old = std::mem::replace(cached, overlap);
            if old.pixels > 0 {
                memory::push(&mut self.evicted, old)?;
            }
        }
        Ok(())
    }

    /// Each overlap once, in order.
    pub fn finish(mut self) -> Result<Vec<Overlap>> {
        self.evicted.try_reserve(self.cache.len())?;
        self.evicted.extend(self.cache.iter().filter(|overlap| overlap.pixels > 0));
        Ok(condense(self.evicted))
    }
}
