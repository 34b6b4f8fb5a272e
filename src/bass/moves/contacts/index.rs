//! An index from a pair of labels to its place in the list of contacts.
//!
//! Each label has a cache line or two for its pairs with higher ones, so that nearby regions use
//! nearby memory. The few pairs that do not fit go into a hash map.

use std::collections::HashMap;

use fearless_simd::{prelude::*, u32x8};

use crate::{Result, memory};

const SLOTS: usize = 8;

#[derive(Clone, Copy, bytemuck::Zeroable)]
struct Bucket {
    /// The higher label of each pair. An empty slot holds 0, which cannot be the higher of two
    /// labels.
    labels: [u32; SLOTS],
    places: [u32; SLOTS],
}

pub struct Index {
    buckets: Vec<Bucket>,
    /// The number of buckets for each label.
    width: usize,
    overflow: HashMap<[u32; 2], u32>,
}

impl Index {
    /// A region of a volume has about twice the neighbours of one in an image.
    pub fn new(labels: usize, is_volume: bool) -> Result<Self> {
        let width = 1 + usize::from(is_volume);
        Ok(Self { buckets: memory::zeroed(labels * width)?, width, overflow: HashMap::new() })
    }

    pub fn clear(&mut self) {
        self.overflow.clear();
        self.buckets.iter_mut().for_each(|bucket| bucket.labels = [0; SLOTS]);
    }

    /// The bucket and slot that hold a pair, or else the first empty one. `None` if all are taken.
    #[inline(always)]
    fn slot<S: Simd>(&self, simd: S, [low, high]: [u32; 2]) -> Option<(usize, usize)> {
        let first = low as usize * self.width;
        for at in first..first + self.width {
            let labels = u32x8::load_array(simd, self.buckets[at].labels);
            let fitting = (labels.simd_eq(high) | labels.simd_eq(0)).to_bitmask();
            if fitting != 0 {
                return Some((at, fitting.trailing_zeros() as usize % SLOTS));
            }
        }
        None
    }

    /// The place of a pair that has been entered.
    #[inline(always)]
    pub fn find<S: Simd>(&self, simd: S, pair: [u32; 2]) -> u32 {
        match self.slot(simd, pair) {
            Some((at, slot)) => self.buckets[at].places[slot],
            None => self.overflow[&pair],
        }
    }

    /// The place of a pair, which becomes `next` if it has none yet.
    #[inline(always)]
    pub fn enter<S: Simd>(&mut self, simd: S, pair: [u32; 2], next: u32) -> Result<u32> {
        let Some((at, slot)) = self.slot(simd, pair) else {
            self.overflow.try_reserve(1)?;
            return Ok(*self.overflow.entry(pair).or_insert(next));
        };
        let Bucket { labels, places } = &mut self.buckets[at];
        let place = std::hint::select_unpredictable(labels[slot] == 0, next, places[slot]);
        // Stores the whole vector, because a vector load just after a scalar store would stall.
        let is_slot = u32x8::from_fn(simd, |lane| lane as u32).simd_eq(slot as u32);
        *labels = is_slot
            .select(u32x8::splat(simd, pair[1]), u32x8::load_array(simd, *labels))
            .to_array();
        places[slot] = place;
        Ok(place)
    }
}
