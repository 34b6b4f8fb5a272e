//! The borders in the order of their prices.
//!
//! Most prices go out of date long before their turn. So they wait unsorted in *bands*, and only those
//! that still hold when their band opens go into a heap, which thus stays in the cache.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::regions::{from_sort_key, sort_key};
use crate::{Result, memory};

/// The bands for each unit of log odds, and how many there are. The middle one is at even odds.
const BANDS_A_NAT: f32 = 32.0;
const BANDS: usize = 1024;
const NO_PRICE: u32 = u32::MAX;

/// A price's sort key, and its border.
type Entry = (u32, u32);

pub struct Queue {
    /// The key of each border's present price.
    keys: Vec<u32>,
    bands: Vec<Vec<Entry>>,
    /// The bands before this one are in the heap.
    next_band: usize,
    heap: BinaryHeap<Reverse<Entry>>,
}

impl Queue {
    pub fn new(borders: usize) -> Result<Self> {
        let (keys, bands) =
            (memory::filled(borders, NO_PRICE)?, memory::filled(BANDS, Vec::new())?);
        Ok(Self { keys, bands, next_band: 0, heap: BinaryHeap::new() })
    }

    /// Replaces a border's price. Without one, it leaves the queue.
    #[inline]
    pub fn set(&mut self, border: u32, price: Option<f32>) -> Result<()> {
        self.keys[border as usize] = price.map_or(NO_PRICE, sort_key);
        let Some(price) = price else { return Ok(()) };
        let band = ((price * BANDS_A_NAT + (BANDS / 2) as f32) as usize).min(BANDS - 1);
        if band >= self.next_band {
            return memory::push(&mut self.bands[band], (sort_key(price), border));
        }
        self.heap.try_reserve(1)?;
        self.heap.push(Reverse((sort_key(price), border)));
        Ok(())
    }

    pub fn likely_next(&self) -> Option<u32> {
        self.heap.peek().map(|entry| entry.0.1)
    }

    /// Takes out the cheapest border, the first on a tie, with its price.
    pub fn pop(&mut self) -> Result<Option<(u32, f32)>> {
        loop {
            while let Some(Reverse((key, border))) = self.heap.pop() {
                if self.keys[border as usize] == key {
                    self.keys[border as usize] = NO_PRICE;
                    return Ok(Some((border, from_sort_key(key))));
                }
            }
            let Some(band) = self.bands.get_mut(self.next_band) else { return Ok(None) };
            let mut entries = std::mem::take(band);
            entries.retain(|&(key, border)| self.keys[border as usize] == key);
            self.heap.try_reserve(entries.len())?;
            self.heap.extend(entries.into_iter().map(Reverse));
            self.next_band += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Dice;

    #[test]
    fn the_cheapest_present_price_comes_first() {
        let (mut dice, mut queue, mut prices) =
            (Dice::new(32), Queue::new(50).unwrap(), [None; 50]);
        for _ in 0..5000 {
            let (border, price) = (dice.below(50), (dice.below(4000) as f32 - 2000.0) / 90.0);
            prices[border] = (dice.below(8) > 0).then_some(price);
            queue.set(border as u32, prices[border]).unwrap();
            if dice.below(3) == 0 {
                let present = (0..50).filter_map(|at| Some((sort_key(prices[at]?), at as u32)));
                let cheapest = present.min().map(|(_, border)| border);
                assert_eq!(
                    queue.pop().unwrap(),
                    cheapest.and_then(|it| Some((it, prices[it as usize]?)))
                );
                cheapest.inspect(|&border| prices[border as usize] = None);
            }
        }
    }
}
