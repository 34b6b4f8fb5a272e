//! The borders in the order of their prices.
//!
//! Most prices go out of date long before their turn. So they wait unsorted in *bands*, and only those
//! that still hold when their band opens are sorted. A price that comes after that goes into a small heap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::slice::from_ref;

use crate::exec::prefetch;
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
    /// The bands before this one are open.
    next_band: usize,
    /// What is left of the last one, the cheapest last.
    sorted: Vec<Entry>,
    heap: BinaryHeap<Reverse<Entry>>,
}

impl Queue {
    pub fn new(borders: usize) -> Result<Self> {
        let (keys, bands) =
            (memory::filled(borders, NO_PRICE)?, memory::filled(BANDS, Vec::new())?);
        Ok(Self { keys, bands, next_band: 0, sorted: Vec::new(), heap: BinaryHeap::new() })
    }

    /// Replaces a border's price. Without one, it leaves the queue.
    #[inline]
    pub fn set(&mut self, border: u32, price: Option<f32>) -> Result<()> {
        self.keys[border as usize] = price.map_or(NO_PRICE, sort_key);
        let Some(price) = price else { return Ok(()) };
        let band = usize::from((price * BANDS_A_NAT + (BANDS / 2) as f32) as u16).min(BANDS - 1);
        if band >= self.next_band {
            return memory::push(&mut self.bands[band], (sort_key(price), border));
        }
        self.heap.try_reserve(1)?;
        self.heap.push(Reverse((sort_key(price), border)));
        Ok(())
    }

    /// The border that has so many `turns` to wait, unless prices change.
    #[inline]
    pub fn coming(&self, turns: usize) -> Option<u32> {
        Some(self.sorted[self.sorted.len().checked_sub(turns + 1)?].1)
    }

    #[inline]
    pub fn fetch(&self, border: usize) {
        prefetch(from_ref(&self.keys[border]));
    }

    /// Takes out the cheapest border, the first on a tie, with its price. `watch` is called whenever
    /// the coming borders move up.
    pub fn pop(&mut self, watch: impl Fn(&Self)) -> Result<Option<(u32, f32)>> {
        loop {
            let late = self.heap.peek().map(|entry| entry.0);
            let entry = match self.sorted.pop_if(|next| late.is_none_or(|late| *next < late)) {
                None => self.heap.pop().map(|entry| entry.0),
                next => next.inspect(|_| watch(self)),
            };
            let Some((key, border)) = entry else {
                let Some(band) = self.bands.get_mut(self.next_band) else { return Ok(None) };
                self.sorted = std::mem::take(band);
                self.sorted.retain(|&(key, border)| self.keys[border as usize] == key);
                self.sorted.sort_unstable_by_key(|&(key, border)| {
                    !(u64::from(key) << 32 | u64::from(border))
                });
                self.next_band += 1;
                continue;
            };
            if self.keys[border as usize] == key {
                self.keys[border as usize] = NO_PRICE;
                return Ok(Some((border, from_sort_key(key))));
            }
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
                    queue.pop(|_| ()).unwrap(),
                    cheapest.and_then(|it| Some((it, prices[it as usize]?)))
                );
                cheapest.inspect(|&border| prices[border as usize] = None);
            }
        }
    }
}
