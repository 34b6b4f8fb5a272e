//! Two ways to append pairs to a list without those that it has already. Neither branches on whether
//! a pair is new, which could not be predicted.

use crate::buffer::Buffer;
use crate::hashing::slot;
use crate::kernels::indices::SPAN;
use crate::{Result, memory};

/// An index has at least so many slots for each pair that it expects.
const SLOTS_A_PAIR: usize = 6;
/// The first slot to try for a pair is one of at least so many that its lower label has.
const NEAR_SLOTS: u64 = 32;
/// A pair comes again within a few rows, or planes. So this many recent ones hold nearly all repeats.
const MOST_RECENT: usize = 1 << 13;

/// A hash table of every pair's place in the list. A pair's first slot lies near those of the other
/// pairs of its lower label, so the table is read roughly in order.
pub struct PairIndex {
    /// The complement of each place, so that zero is an empty slot.
    slots: Buffer<u32>,
    /// The slots for each label, in units of 2^-16.
    spread: u64,
    /// Kept from call to call, since clearing it would take as long as entering a few pairs.
    found: Box<[u32; SPAN]>,
}

impl PairIndex {
    /// For up to a span more than so many `pairs`, which are spread over so many `labels`.
    pub fn new(pairs: usize, labels: usize) -> Result<Self> {
        let slots = (SLOTS_A_PAIR * pairs).next_power_of_two().max(4 * SPAN);
        Ok(Self {
            slots: Buffer::zeroed(slots)?,
            spread: ((slots as u64) << 16) / labels.max(1) as u64,
            found: Box::new([0; SPAN]),
        })
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
    }

    /// Finds each of the `pairs` among the first `len` of the `list`, or appends it. Returns the new
    /// length, and their places.
    #[inline(never)]
    pub fn enter(
        &mut self,
        list: &mut [[u32; 2]],
        mut len: usize,
        pairs: &[[u32; 2]],
    ) -> (usize, &[u32]) {
        let (slots, spread) = (&mut self.slots[..], self.spread);
        let found = &mut self.found[..pairs.len()];
        let (mask, near) = (slots.len() - 1, NEAR_SLOTS.max(spread >> 16).next_power_of_two() - 1);
        for (&pair, found) in pairs.iter().zip(&mut *found) {
            // An empty slot leads here. It is written as one word, or reading it back would stall.
            let key: u64 = bytemuck::cast(pair);
            let [a, b] = pair;
            list[len] = bytemuck::cast(key);
            let mut slot =
                ((u64::from(a).wrapping_mul(spread) >> 16) + (u64::from(b) & near)) as usize;
            let mut place = len.min(!slots[slot & mask] as usize);
            while bytemuck::cast::<_, u64>(list[place]) != key {
                slot = slot.wrapping_add(2 * b as usize + 1);
                place = len.min(!slots[slot & mask] as usize);
            }
            (slots[slot & mask], *found) = (!(place as u32), place as u32);
            len += usize::from(place == len);
        }
        (len, found)
    }
}

/// A small cache of the pairs that were met last.
pub struct Recent(Vec<u64>);

impl Recent {
    pub fn new(pairs: usize) -> Result<Self> {
        // No pair is two zeros.
        Ok(Self(memory::zeroed((2 * pairs).next_power_of_two().clamp(2, MOST_RECENT))?))
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Appends to the first `len` of the `list` those `pairs` that were not met lately. Returns the
    /// new length.
    #[inline(never)]
    pub fn enter(&mut self, list: &mut [[u32; 2]], len: usize, pairs: &[[u32; 2]]) -> usize {
        let (recent, mut is_new) = (&mut self.0[..], [false; SPAN]);
        for (is_new, &ends) in is_new.iter_mut().zip(pairs) {
            let key: u64 = bytemuck::cast(ends);
            *is_new = std::mem::replace(&mut recent[slot(key, recent.len())], key) != key;
        }
        // In the same loop, each read of the cache would wait for the place of the last write.
        let (room, mut added) = (&mut list[len..][..SPAN], 0);
        for (&is_new, &ends) in is_new.iter().zip(pairs) {
            room[added % SPAN] = ends;
            added += usize::from(is_new);
        }
        len + added
    }
}
