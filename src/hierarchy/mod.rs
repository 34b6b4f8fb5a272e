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

pub use leaves::{Gradient, Leaves, Scene, Subject};
pub use outlines::Embeddings;
pub use ranked::ranks;
pub use selection::{default_threshold, select};

use crate::exec::Executor;
use crate::regions::{Border, Totals, map_each};
use crate::stats::ColourSums;
use crate::{Result, memory};
use appearance::Appearances;
use growth::Growth;
use level::{Level, Tie};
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

pub struct Merged {
    pub tree: Growth,
    /// For each node of an outlines tree, the probability at which it is made.
    pub heights: Option<Vec<f32>>,
    /// The leaves that touch.
    pub borders: Vec<[u32; 2]>,
    pub ranks: Ranks,
}

/// The leaves' PageRank. Outlines do not need it, so it is left until somebody asks for the `ranks`.
pub enum Ranks {
    Found(Vec<f64>),
    Pending(Vec<Tie>),
}

impl Leaves {
    /// Each leaf must have a pixel. Only outlines use the `embeddings`.
    pub fn merge(
        mut self,
        exec: &Executor,
        options: Options,
        embeddings: Embeddings,
    ) -> Result<Merged> {
        let tables = (options.method == Method::Outlines).then(|| self.tables(exec, embeddings));
        let tables = tables.transpose()?;
        (self.slopes, self.outlines) = Default::default();
        let borders = map_each(exec, &self.borders, |border| border.regions)?;
        let (level, appearances) = first_level(exec, &self.subject, self.totals, self.borders)?;
        let mut tree = Growth::new(appearances, options.connected)?;
        let (ranks, heights) = match tables {
            Some(tables) => (
                Ranks::Pending(ranked::ties(exec, level, &tree.appearances)?),
                Some(outlines::grow(exec, tables, &mut tree)?),
            ),
            None => (Ranks::Found(ranked::grow(exec, level, &mut tree)?), None),
        };
        Ok(Merged { tree, heights, borders, ranks })
    }

    /// Joins each leaf of fewer than `min_area` pixels to a neighbour, until only islands are that
    /// small. Returns the number of each leaf's group. They count in the order of their first members.
    pub fn join_small(
        &self,
        exec: &Executor,
        method: Method,
        embeddings: &Embeddings,
        min_area: u64,
    ) -> Result<Vec<u32>> {
        if method == Method::Outlines {
            let embeddings = Embeddings { rows: memory::copy(&embeddings.rows)?, ..*embeddings };
            return outlines::join_small(exec, self.tables(exec, embeddings)?, min_area);
        }
        let (totals, borders) = (self.totals.copy()?, memory::copy(&self.borders)?);
        let (level, appearances) = first_level(exec, &self.subject, totals, borders)?;
        ranked::join_small(exec, level, appearances, min_area)
    }

    pub fn tables(&self, exec: &Executor, embeddings: Embeddings) -> Result<Tables> {
        Tables::new(exec, self, embeddings)
    }
}

fn first_level(
    exec: &Executor,
    subject: &Subject,
    totals: Totals<ColourSums>,
    borders: Vec<Border>,
) -> Result<(Level, Appearances)> {
    let nodes = memory::collect(0..totals.shapes.len() as u32)?;
    let level = Level { nodes, borders, full_strength: subject.full_strength() };
    Ok((level, Appearances::new(exec, totals, subject)?))
}
