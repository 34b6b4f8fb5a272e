//! One level's regions, and the directed graph of their dissimilarities.

use bytemuck::Zeroable;

use super::dissimilarity::Metric;
use super::{REGION_WORK, for_each};
use crate::exec::Executor;
use crate::graph::{Pair, sort};
use crate::union_find::UnionFind;
use crate::{Result, memory};

pub struct Level {
    /// The tree's node for each region.
    pub nodes: Vec<u32>,
    pub borders: Vec<Pair>,
    /// A border's weight for each unit of length where the edge term is 1.
    pub full_strength: u64,
}

/// A border as the region i on one side sees it.
#[derive(Clone, Copy, Debug, Zeroable)]
pub struct Link {
    /// The region j on the other side.
    pub to: u32,
    pub length: f32,
    /// D(i|j).
    pub cost: f32,
    /// D(j|i).
    pub cost_back: f32,
}

/// Each region's links, in the order of the regions that they lead to.
pub struct Links {
    pub starts: Vec<usize>,
    pub all: Vec<Link>,
}

impl Links {
    pub fn regions(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn of(&self, region: usize) -> &[Link] {
        &self.all[self.starts[region]..self.starts[region + 1]]
    }
}

impl Level {
    /// D(i|j) = (E + A(i|j)) c across every border.
    pub fn links(&self, exec: &Executor, metric: &Metric) -> Result<Links> {
        let mut costs = memory::zeroed::<[f32; 2]>(self.borders.len())?;
        let step = exec.task_len(costs.len(), REGION_WORK);
        exec.map(costs.chunks_mut(step).zip(self.borders.chunks(step)), |(costs, borders)| {
            for (costs, border) in costs.iter_mut().zip(borders) {
                let edge = border.weight as f32 / (border.count as f32 * self.full_strength as f32);
                let contact = metric.contact(border.regions, border.count as f32);
                *costs = metric.changes(border.regions).map(|change| (edge + change) * contact);
            }
        })?;

        // Each entry counts down from the end of its region's links to their start.
        let mut starts = memory::zeroed::<usize>(self.nodes.len() + 1)?;
        for_each(exec, costs.len(), |index| {
            self.borders[index].regions.iter().for_each(|&region| starts[region as usize] += 1);
        })?;
        for_each(exec, self.nodes.len(), |region| starts[region + 1] += starts[region])?;
        let mut all = memory::zeroed(2 * costs.len())?;
        for_each(exec, costs.len(), |done| {
            let index = costs.len() - 1 - done;
            let Pair { regions, count, .. } = self.borders[index];
            for (own, other) in [(0, 1), (1, 0)] {
                let start = &mut starts[regions[own] as usize];
                *start -= 1;
                let (cost, cost_back) = (costs[index][own], costs[index][other]);
                all[*start] = Link { to: regions[other], length: count as f32, cost, cost_back };
            }
        })?;
        Ok(Links { starts, all })
    }

    /// Makes each group one region, which has the node of the group's first member.
    pub fn contract(&mut self, exec: &Executor, groups: UnionFind) -> Result<()> {
        let (numbers, count) = groups.into_numbers();
        let mut next = 0;
        for (region, &number) in numbers.iter().enumerate() {
            if number as usize == next {
                self.nodes[next] = self.nodes[region];
                next += 1;
            }
        }
        self.nodes.truncate(count);
        self.borders = sort(exec, &self.borders, |border| {
            let [a, b] = border.regions.map(|region| numbers[region as usize]);
            (a != b).then_some(Pair { regions: [a.min(b), a.max(b)], ..border })
        })?;
        Ok(())
    }
}
