//! How the pieces of an image share the count. A piece is a connected part, as the mask and the
//! zones cut it.

use super::{Buckets, collect, for_each, largest};
use crate::exec::Executor;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The fewest labels that a piece of `area` pixels may get, when `present` pixels have data: one,
/// or three quarters of its share of `n_segments` by area, rounded down.
///
/// A label map has `n_segments` labels, or the sum of this over its pieces if that is more.
pub fn least_labels(area: usize, present: usize, n_segments: usize) -> usize {
    let count = n_segments.min(present) as u128;
    let least = 3 * count * area as u128 / (4 * present.max(1) as u128);
    (least as usize).max(1)
}

/// How many regions each piece may lose or gain. The default has no pieces, and limits nothing.
#[derive(Default)]
pub struct Quotas {
    /// The piece of each region.
    pieces: Vec<u32>,
    quotas: Vec<Quota>,
}

/// How many regions a piece has, must keep and may have.
#[derive(Clone, Copy)]
struct Quota {
    regions: u32,
    least: u32,
    most: u32,
}

impl Quotas {
    /// Each piece must keep most of its share of `count` (see `least_labels`), but within the
    /// fewest and the most regions that `limits` gives for its area.
    pub fn new<'a>(
        exec: &Executor,
        touching: impl IntoIterator<Item = &'a [[u32; 2]]>,
        areas: &[u32],
        count: usize,
        limits: impl Fn(usize) -> [usize; 2],
    ) -> Result<Self> {
        let mut sets = UnionFind::new(areas.len())?;
        for pairs in touching {
            for_each(exec, pairs.len(), |index| _ = sets.join(pairs[index][0], pairs[index][1]))?;
        }
        let (pieces, len) = sets.into_numbers();
        let mut totals: Vec<[usize; 2]> = memory::zeroed(len)?;
        for_each(exec, areas.len(), |region| {
            let [regions, area] = &mut totals[pieces[region] as usize];
            (*regions, *area) = (*regions + 1, *area + areas[region] as usize);
        })?;
        let present = totals.iter().map(|[_, area]| area).sum();
        let quotas = totals.into_iter().map(|[regions, area]| {
            let [fewest, most] = limits(area);
            let least = least_labels(area, present, count).clamp(fewest, most);
            Quota { regions: regions as u32, least: least as u32, most: most as u32 }
        });
        Ok(Self { pieces, quotas: collect(exec, quotas)? })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { pieces: memory::copy(&self.pieces)?, quotas: memory::copy(&self.quotas)? })
    }

    #[inline]
    fn of(&self, region: u32) -> Option<Quota> {
        self.pieces.get(region as usize).map(|&piece| self.quotas[piece as usize])
    }

    /// Whether the region's piece may lose one more.
    #[inline]
    pub fn has_spare(&self, region: u32) -> bool {
        self.of(region).is_none_or(|quota| quota.regions > quota.least)
    }

    pub fn is_short(&self, region: u32) -> bool {
        self.of(region).is_some_and(|quota| quota.regions < quota.least)
    }

    pub fn is_any_short(&self) -> bool {
        self.quotas.iter().any(|quota| quota.regions < quota.least)
    }

    pub fn has_room(&self, region: u32) -> bool {
        self.of(region).is_none_or(|quota| quota.regions < quota.most)
    }

    /// Records that the region's piece has gained or lost regions.
    #[inline]
    pub fn book(&mut self, region: u32, change: i32) {
        if let Some(&piece) = self.pieces.get(region as usize) {
            let regions = &mut self.quotas[piece as usize].regions;
            *regions = regions.saturating_add_signed(change);
        }
    }

    /// How many merges the pieces allow in all.
    pub fn total_spare(&self) -> usize {
        let spare = |quota: &Quota| quota.regions.saturating_sub(quota.least) as usize;
        if self.quotas.is_empty() { usize::MAX } else { self.quotas.iter().map(spare).sum() }
    }

    /// How many regions the pieces must keep in all.
    pub fn total_least(&self) -> usize {
        self.quotas.iter().map(|quota| quota.least as usize).sum()
    }

    /// The largest regions of each piece: `wanted(least, regions)` of them, given how many it must
    /// keep and how many it has.
    pub fn largest(
        &self,
        exec: &Executor,
        areas: &[u32],
        wanted: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<usize>> {
        let member = |region: usize| [(self.pieces[region], region as u32)];
        let members = Buckets::new(exec, self.quotas.len(), self.pieces.len(), member)?;
        let mut found = Vec::new();
        for (piece, quota) in self.quotas.iter().enumerate() {
            exec.checkpoint_at(piece)?;
            let regions = members.of(piece).iter().map(|&region| region as usize);
            let count = wanted(quota.least as usize, regions.len());
            found.try_reserve(count)?;
            if count >= regions.len() {
                found.extend(regions);
            } else if count > 0 {
                found.extend(largest(exec, regions.map(|region| (region, areas[region])), count)?);
            }
        }
        Ok(found)
    }

    /// Follows merges that were not booked. Each region became its entry in `numbers`, which count
    /// the unions in the order of their first members.
    pub fn renumber(&mut self, exec: &Executor, numbers: &[u32]) -> Result<()> {
        let mut count = 0;
        for_each(exec, self.pieces.len(), |region| {
            let (piece, is_first) = (self.pieces[region], numbers[region] as usize == count);
            self.pieces[numbers[region] as usize] = piece;
            self.quotas[piece as usize].regions -= u32::from(!is_first);
            count += usize::from(is_first);
        })?;
        self.pieces.truncate(count);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_keeps_three_quarters_of_its_share() {
        assert_eq!(least_labels(970, 1000, 500), 363);
        assert_eq!([15, 16].map(|area| least_labels(area, 120, 30)), [2, 3]);
        assert_eq!(least_labels(1 << 31, 1 << 31, 1 << 31), 3 << 29);
    }

    #[test]
    fn a_speck_gets_one_label_and_no_piece_more_than_its_pixels() {
        assert_eq!(least_labels(1, 1000, 500), 1);
        assert_eq!(least_labels(8, 10, usize::MAX), 6);
    }
}
