//! How many regions each piece of a mask has beyond its least share of the count.

use super::contacts::Contacts;
use crate::labels::least_labels;
use crate::stats::Statistics;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Without a mask the lists are empty, and nothing is limited.
#[derive(Default)]
pub struct Quotas {
    /// The piece of each region.
    pieces: Vec<u32>,
    /// For each piece. Negative where it lacks regions.
    spare: Vec<i32>,
}

impl Quotas {
    pub fn new(contacts: &Contacts, statistics: &Statistics, count: usize) -> Result<Self> {
        let mut sets = UnionFind::new(statistics.regions())?;
        contacts.pairs().for_each(|[a, b]| _ = sets.join(a, b));
        let (pieces, len) = sets.into_numbers();
        let (mut spare, mut areas): (Vec<i32>, Vec<usize>) =
            (memory::zeroed(len)?, memory::zeroed(len)?);
        for (&piece, place) in pieces.iter().zip(&statistics.places) {
            spare[piece as usize] += 1;
            areas[piece as usize] += place.n as usize;
        }
        let present = areas.iter().sum();
        for (spare, &area) in spare.iter_mut().zip(&areas) {
            *spare -= least_labels(area, present, count) as i32;
        }
        Ok(Self { pieces, spare })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { pieces: memory::copy(&self.pieces)?, spare: memory::copy(&self.spare)? })
    }

    /// Whether the region's piece may lose one more.
    #[inline(always)]
    pub fn has_spare(&self, region: u32) -> bool {
        self.pieces.get(region as usize).is_none_or(|&piece| self.spare[piece as usize] > 0)
    }

    pub fn is_short(&self, region: u32) -> bool {
        self.pieces.get(region as usize).is_some_and(|&piece| self.spare[piece as usize] < 0)
    }

    /// Books that the region's piece has gained or lost regions.
    #[inline(always)]
    pub fn book(&mut self, region: u32, change: i32) {
        if let Some(&piece) = self.pieces.get(region as usize) {
            self.spare[piece as usize] += change;
        }
    }

    /// How many merges the pieces allow in all.
    pub fn total_spare(&self) -> usize {
        match self.pieces.is_empty() {
            true => usize::MAX,
            false => self.spare.iter().map(|&spare| spare.max(0) as usize).sum(),
        }
    }
}
