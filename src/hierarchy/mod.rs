//! Merging the regions of a label map, the *leaves*, into a tree: by `outlines`, or `ranked`.

mod appearance;
mod dissimilarity;
mod growth;
mod islands;
mod leaves;
mod level;
mod merges;
pub mod outlines;
mod pagerank;
mod pairing;
mod ranked;
mod selection;
mod small;

pub use outlines::Embeddings;
pub use selection::{default_threshold, select};

use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::regions::Border;
use crate::{Result, memory};
use appearance::Appearances;
use growth::Growth;
use leaves::Leaves;
use level::Level;
use outlines::Tables;

/// What decides which regions merge first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Method {
    /// Always the two whose border is least likely to be the outline of an object.
    #[default]
    Outlines,
    /// A share of all the regions at every level, in the order of their PageRank.
    PageRank,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub method: Method,
    /// Merge only regions that touch, and islands last.
    pub connected: bool,
    /// Each pixel's edge strength in 0..=1.
    pub edges: Option<&'a [f32]>,
}

/// The regions `0..count` of a label map, and their image. Each region must have a pixel, and the
/// image's mask must leave out just the pixels that the map does. Those may be overwritten.
pub struct Scene<'a> {
    pub features: &'a mut Features,
    pub lattice: &'a Lattice,
    pub count: usize,
    /// Only outlines use them.
    pub embeddings: Embeddings,
}

pub struct Merged {
    pub tree: Growth,
    /// For each node of an outlines tree, the probability at which it is made.
    pub heights: Option<Vec<f32>>,
    /// The leaves that touch.
    pub borders: Vec<Border>,
    /// The leaves' PageRank.
    pub ranks: Vec<f64>,
}

impl Scene<'_> {
    pub fn merge(mut self, exec: &Executor, options: Options) -> Result<Merged> {
        let leaves = self.leaves(exec, options)?;
        let tables =
            (options.method == Method::Outlines).then(|| self.tables(exec, &leaves, options));
        let tables = tables.transpose()?;
        let (level, appearances) = self.first_level(exec, leaves)?;
        let borders = memory::copy(&level.borders)?;
        let mut tree = Growth::new(appearances, options.connected)?;
        let (ranks, heights) = match tables {
            Some(tables) => (
                ranked::ranks(exec, level, &tree.appearances)?,
                Some(outlines::grow(exec, tables, &mut tree)?),
            ),
            None => (ranked::grow(exec, level, &mut tree)?, None),
        };
        Ok(Merged { tree, heights, borders, ranks })
    }

    /// Joins each region of fewer than `min_area` pixels to a neighbour, until only islands are that
    /// small. Returns the new number of each region, and the joined regions' embeddings. They are
    /// numbered in the order of their first members.
    pub fn join_small(
        mut self,
        exec: &Executor,
        options: Options,
        min_area: u64,
    ) -> Result<(Vec<u32>, Embeddings)> {
        let leaves = self.leaves(exec, options)?;
        if options.method == Method::PageRank {
            let (level, appearances) = self.first_level(exec, leaves)?;
            return Ok((ranked::join_small(exec, level, appearances, min_area)?, self.embeddings));
        }
        let numbers = outlines::join_small(exec, self.tables(exec, &leaves, options)?, min_area)?;
        let areas = leaves.totals.shapes.iter().map(|shape| shape.area);
        let embeddings = self.embeddings.grouped(&numbers, areas)?;
        Ok((numbers, embeddings))
    }

    pub fn leaves(&self, exec: &Executor, options: Options) -> Result<Leaves> {
        Leaves::measure(exec, self.features, self.lattice, self.count, options.edges)
    }

    pub fn tables(&mut self, exec: &Executor, leaves: &Leaves, options: Options) -> Result<Tables> {
        let Embeddings { rows, columns } = &self.embeddings;
        let embeddings = Embeddings { rows: memory::copy(rows)?, columns: *columns };
        Tables::measure(exec, self.features, (self.lattice, leaves), options.edges, embeddings)
    }

    fn first_level(&self, exec: &Executor, leaves: Leaves) -> Result<(Level, Appearances)> {
        let Leaves { totals, borders, full_strength, .. } = leaves;
        let level = Level { nodes: memory::collect(0..self.count as u32)?, borders, full_strength };
        Ok((level, Appearances::new(exec, totals, self.features)?))
    }
}
