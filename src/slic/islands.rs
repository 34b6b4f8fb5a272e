//! The islands of the mask, each of which is due its share of the superpixels.

use super::contacts::Contacts;
use crate::exec::Executor;
use crate::labels::{Piece, least_labels};
use crate::regions::{Buckets, collect, for_each, largest};
use crate::union_find::UnionFind;
use crate::{Result, memory};

pub struct Islands {
    of_region: Vec<u32>,
    /// The fewest superpixels of each island.
    least: Vec<usize>,
}

impl Islands {
    /// The islands that some pieces make up, as the first regions.
    pub fn find(
        exec: &Executor,
        pieces: &[Piece],
        contacts: &Contacts,
        n_segments: usize,
    ) -> Result<Self> {
        let mut sets = UnionFind::new(pieces.len())?;
        for list in &contacts.0 {
            for_each(exec, list.len(), |index| _ = sets.join(list[index][0], list[index][1]))?;
        }
        let (of_region, count) = sets.into_numbers();
        let mut areas = memory::zeroed::<usize>(count)?;
        for_each(exec, pieces.len(), |piece| {
            areas[of_region[piece] as usize] += pieces[piece].area as usize;
        })?;
        let present = areas.iter().sum();
        let least = areas.iter().map(|&area| least_labels(area, present, n_segments));
        Ok(Self { of_region, least: collect(exec, least)? })
    }

    /// The fewest superpixels in all.
    pub fn least_count(&self) -> usize {
        self.least.iter().sum()
    }

    pub fn of(&self, region: usize) -> usize {
        self.of_region[region] as usize
    }

    /// How many regions each island has beyond its fewest.
    pub fn spare_regions(&self) -> Result<Vec<usize>> {
        let mut counts = memory::zeroed::<usize>(self.least.len())?;
        self.of_region.iter().for_each(|&island| counts[island as usize] += 1);
        counts.iter_mut().zip(&self.least).for_each(|(count, least)| *count -= least);
        Ok(counts)
    }

    /// The largest regions of each island: `wanted(least, regions)` of them, given its fewest
    /// superpixels and its number of regions.
    pub fn largest(
        &self,
        exec: &Executor,
        area: impl Fn(usize) -> u32,
        wanted: impl Fn(usize, usize) -> usize,
    ) -> Result<Vec<usize>> {
        let member = |region: usize| [(self.of_region[region], region as u32)];
        let members = Buckets::new(exec, self.least.len(), self.of_region.len(), member)?;
        let mut found = Vec::new();
        for (island, &least) in self.least.iter().enumerate() {
            exec.checkpoint_at(island)?;
            let regions = members.of(island).iter().map(|&region| region as usize);
            let count = wanted(least, regions.len());
            found.try_reserve(count)?;
            if count >= regions.len() {
                found.extend(regions);
            } else if count > 0 {
                found.extend(largest(exec, regions.map(|region| (region, area(region))), count)?);
            }
        }
        Ok(found)
    }

    /// Follows a merge, in which each region became its entry in `numbers`, one of `count`.
    pub fn renumber(&mut self, exec: &Executor, numbers: &[u32], count: usize) -> Result<()> {
        // No region's number rises, so nothing is overwritten before it is read.
        let islands = &mut self.of_region;
        for_each(exec, numbers.len(), |region| {
            islands[numbers[region] as usize] = islands[region]
        })?;
        islands.truncate(count);
        Ok(())
    }
}
