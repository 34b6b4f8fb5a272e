//! One level's regions, and the directed graph of their dissimilarities.

use bytemuck::Zeroable;

use super::appearance::Appearances;
use super::dissimilarity::Metric;
use crate::exec::Executor;
use crate::labels::NONE;
use crate::regions::{Border, Buckets, for_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The work for a border's dissimilarities, relative to a plain pass over one pixel.
const BORDER_WORK: usize = 8;

#[derive(Default)]
pub struct Level {
    /// The tree's node for each region.
    pub nodes: Vec<u32>,
    pub borders: Vec<Border>,
    /// A border's weight divided by its length, where the edge term is 1.
    pub full_strength: u64,
}

/// A border's length, D(i|j) and D(j|i), where i is the lower of its regions.
pub type Tie = [f32; 3];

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
pub type Links = Buckets<Link>;

impl Level {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn area_of(&self, region: usize, all: &Appearances) -> u64 {
        all.shapes()[self.nodes[region] as usize].area
    }

    pub fn area(&self, all: &Appearances) -> usize {
        (0..self.len()).map(|region| self.area_of(region, all) as usize).sum()
    }

    /// D(i|j) = (E + A(i|j)) c across every border.
    pub fn ties(&self, exec: &Executor, metric: &Metric) -> Result<Vec<Tie>> {
        let mut ties = memory::zeroed::<Tie>(self.borders.len())?;
        let (step, vectors) = (exec.task_len(ties.len(), BORDER_WORK), exec.vectors());
        exec.map(ties.chunks_mut(step).zip(self.borders.chunks(step)), |(ties, borders)| {
            vectors.run(
                #[inline(always)]
                || {
                    for (tie, border) in ties.iter_mut().zip(borders) {
                        let length = border.length as f32;
                        let edge = border.weight as f32 / (length * self.full_strength as f32);
                        let factor = metric.geometry(border.regions, length);
                        let [ij, ji] = metric.changes(border.regions);
                        *tie = [length, (edge + ij) * factor, (edge + ji) * factor];
                    }
                },
            )
        })?;
        Ok(ties)
    }

    pub fn links(&self, exec: &Executor, ties: &[Tie]) -> Result<Links> {
        Buckets::new(exec, self.nodes.len(), ties.len(), |index| {
            let ([i, j], [length, ij, ji]) = (self.borders[index].regions, ties[index]);
            let link = |to, cost, cost_back| Link { to, length, cost, cost_back };
            [(i, link(j, ij, ji)), (j, link(i, ji, ij))]
        })
    }

    /// Moves the regions that touch no other to `islands`.
    pub fn move_islands(&mut self, exec: &Executor, islands: &mut Self) -> Result<()> {
        let (nodes, borders) = (&mut self.nodes, &mut self.borders);
        let mut numbers = memory::filled(nodes.len(), NONE)?;
        for_each(exec, borders.len(), |index| {
            borders[index].regions.iter().for_each(|&region| numbers[region as usize] = 0);
        })?;
        let count = numbers.iter().filter(|&&number| number == NONE).count();
        if count == 0 {
            return Ok(());
        }
        islands.nodes.try_reserve(count)?;
        let mut kept = 0;
        for_each(exec, numbers.len(), |region| match numbers[region] {
            NONE => islands.nodes.push(nodes[region]),
            _ => (numbers[region], nodes[kept], kept) = (kept as u32, nodes[region], kept + 1),
        })?;
        nodes.truncate(kept);
        for_each(exec, borders.len(), |index| {
            borders[index].regions = borders[index].regions.map(|region| numbers[region as usize]);
        })
    }

    /// Merges the `pairs` of regions in turn. `join` makes the parent of two nodes.
    pub fn merge(
        &mut self,
        exec: &Executor,
        pairs: &[[u32; 2]],
        mut join: impl FnMut([u32; 2]) -> u32,
    ) -> Result<()> {
        let mut groups = UnionFind::new(self.len())?;
        for_each(exec, pairs.len(), |index| {
            let [a, b] = pairs[index].map(|region| groups.find(region));
            groups.join(a, b);
            self.nodes[a.min(b) as usize] = join([a, b].map(|group| self.nodes[group as usize]));
        })?;
        self.contract(exec, groups)
    }

    /// Makes each group one region, which has the node of the group's first member.
    fn contract(&mut self, exec: &Executor, groups: UnionFind) -> Result<()> {
        let (numbers, count) = groups.into_numbers();
        let mut next = 0;
        for (region, &number) in numbers.iter().enumerate() {
            if number as usize == next {
                self.nodes[next] = self.nodes[region];
                next += 1;
            }
        }
        self.nodes.truncate(count);

        self.borders = Border::regrouped(exec, &self.borders, (&numbers, count), |_, _| ())?;
        Ok(())
    }
}
