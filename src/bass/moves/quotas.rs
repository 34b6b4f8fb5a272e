//! How many regions each piece may lose or gain. A piece is a connected part of the image, as the
//! mask and the zones cut it.

use crate::bass::model::AreaLimits;
use crate::image::Features;
use crate::labels::least_labels;
use crate::regions::Pairs;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// For an image in one piece the lists are empty, and nothing is limited.
#[derive(Default)]
pub struct Quotas {
    /// The piece of each region.
    pieces: Vec<u32>,
    /// For each piece, how many regions it may lose, and how many it may gain.
    margins: Vec<[i32; 2]>,
}

impl Quotas {
    /// Each piece must keep most of its share of `count` (see `least_labels`), as far as the
    /// `limits` allow.
    pub fn new(
        features: &Features,
        pairs: &Pairs,
        areas: &[u32],
        count: usize,
        limits: AreaLimits,
    ) -> Result<Self> {
        if !features.has_pieces() {
            return Ok(Self::default());
        }
        let mut sets = UnionFind::new(areas.len())?;
        pairs.ends().iter().for_each(|&[a, b]| _ = sets.join(a, b));
        let (pieces, len) = sets.into_numbers();
        let mut totals: Vec<[usize; 2]> = memory::zeroed(len)?;
        for (&piece, &pixels) in pieces.iter().zip(areas) {
            let [regions, area] = &mut totals[piece as usize];
            (*regions, *area) = (*regions + 1, *area + pixels as usize);
        }
        let present = totals.iter().map(|[_, area]| area).sum();
        let margins = totals.into_iter().map(|[regions, area]| {
            let [fewest, most] = limits.counts(area);
            let least = least_labels(area, present, count).clamp(fewest, most);
            [regions as i32 - least as i32, most as i32 - regions as i32]
        });
        Ok(Self { pieces, margins: memory::collect(margins)? })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { pieces: memory::copy(&self.pieces)?, margins: memory::copy(&self.margins)? })
    }

    #[inline(always)]
    fn margins(&self, region: u32) -> [i32; 2] {
        if self.margins.is_empty() {
            [1; 2]
        } else {
            self.margins[self.pieces[region as usize] as usize]
        }
    }

    /// Whether the region's piece may lose one more.
    #[inline(always)]
    pub fn has_spare(&self, region: u32) -> bool {
        self.margins(region)[0] > 0
    }

    pub fn is_short(&self, region: u32) -> bool {
        self.margins(region)[0] < 0
    }

    pub fn has_room(&self, region: u32) -> bool {
        self.margins(region)[1] > 0
    }

    /// Records that the region's piece has gained or lost regions.
    #[inline(always)]
    pub fn book(&mut self, region: u32, change: i32) {
        if !self.margins.is_empty() {
            let [spare, room] = &mut self.margins[self.pieces[region as usize] as usize];
            (*spare, *room) = (*spare + change, *room - change);
        }
    }

    /// How many merges the pieces allow in all.
    pub fn total_spare(&self) -> usize {
        match self.margins.is_empty() {
            true => usize::MAX,
            false => self.margins.iter().map(|&[spare, _]| spare.max(0) as usize).sum(),
        }
    }
}
