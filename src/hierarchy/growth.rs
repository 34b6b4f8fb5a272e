//! A tree in the making, level by level, whichever method chooses its merges.

use super::appearance::Appearances;
use super::islands;
use super::level::Level;
use super::merges::Merges;
use crate::Result;
use crate::exec::Executor;

pub struct Growth {
    pub merges: Merges,
    pub appearances: Appearances,
    /// The number of regions at each level.
    pub level_sizes: Vec<usize>,
    /// The regions that touch no other. The rest are *open*.
    pub(super) islands: Level,
    /// Whether islands wait until no other merge is left.
    pub(super) connected: bool,
    pixels: usize,
}

impl Growth {
    pub(super) fn new(appearances: Appearances, connected: bool) -> Result<Self> {
        let leaves = appearances.shapes();
        let pixels = leaves.iter().map(|shape| shape.area as usize).sum();
        let (merges, level_sizes) = (Merges::new(leaves.len())?, vec![leaves.len()]);
        Ok(Self { merges, appearances, level_sizes, islands: Level::default(), connected, pixels })
    }

    /// Adds the parent of two nodes, and returns it.
    pub(super) fn join(&mut self, children: [u32; 2]) -> u32 {
        self.appearances.join(children);
        self.merges.join(children)
    }

    /// How many of the `due` merges so many `open` regions may make before islands must merge.
    pub(super) fn merges_allowed(&self, open: usize, due: usize) -> usize {
        if self.connected || self.islands.len() < 2 {
            return due;
        }
        let area = self.pixels - self.islands.area(&self.appearances);
        islands::merges_allowed([open, open + self.islands.len()], [area, self.pixels], due)
    }

    pub(super) fn merge_islands(&mut self, exec: &Executor) -> Result<()> {
        let mut islands = std::mem::take(&mut self.islands);
        let pairs = islands::choose(exec, &islands, &self.appearances)?;
        islands.merge(exec, &pairs, |children| self.join(children))?;
        self.islands = islands;
        Ok(())
    }

    pub(super) fn end_level(&mut self, open: usize) {
        self.level_sizes.push(open + self.islands.len());
    }
}
