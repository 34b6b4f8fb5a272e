//! Which regions of two maps overlap.

use super::sorted::{Keyed, Summed, condense, unite};
use crate::exec::Executor;
use crate::hashing::slot;
use crate::labels::NONE;
use crate::{Result, memory};

const CACHED: usize = 1 << 10;
/// The work for one pixel in the worst case, where each is a region, relative to a plain pass.
const PIXEL_WORK: usize = 4;

/// A region of each map, and the number of pixels that they share.
pub type Overlap = Summed<1>;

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
        let overlap = Overlap { ends, sums: [pixels] };
        let cached = &mut self.cache[slot(overlap.key(), CACHED)];
        if cached.ends == ends {
            cached.absorb(&overlap);
        } else {
            let old = std::mem::replace(cached, overlap);
            if old.sums != [0] {
                memory::push(&mut self.evicted, old)?;
            }
        }
        Ok(())
    }

    /// Each overlap once, in order.
    pub fn finish(mut self) -> Result<Vec<Overlap>> {
        self.evicted.try_reserve(self.cache.len())?;
        self.evicted.extend(self.cache.iter().filter(|overlap| overlap.sums != [0]));
        Ok(condense(self.evicted))
    }
}
