//! The one way to a tree, for Rust and for Python.

use super::maps::{lattice, leave_out, lowest_edge, renumber};
use super::problem::Problem;
use super::request::Request;
use super::source::Source;
use super::tree::Tree;
use crate::Result;
use crate::exec::Executor;
use crate::hierarchy::{Merged, Options, join_small, merge};
use crate::regions::{Numbering, map_each, number_labels};

/// What is to be grouped, and how. Its maps have a value for each pixel, in reading order.
pub struct Grouping<'a> {
    pub source: Source<'a>,
    /// By default, the superpixels that `segment` finds.
    pub leaves: Option<Numbering>,
    pub min_area: Option<usize>,
    pub options: Options<'a>,
}

pub struct Grouped {
    pub tree: Tree<'static>,
    /// The label that each leaf had: the lowest, if `min_area` joined several.
    pub ids: Vec<u64>,
    /// What the merging found out about the nodes.
    pub merged: Merged,
}

impl Grouping<'_> {
    pub fn solve(self, exec: &Executor) -> Result<Grouped> {
        let Self { mut source, leaves, min_area, options } = self;
        let mut leaves = match leaves {
            Some(leaves) => leaves,
            None => {
                // A fit may smooth its features, so only the scaling serves twice.
                source.scaling = Some(source.own_scaling(exec)?);
                let labels = Problem::new(source.clone(), Request::default()).segment(exec)?;
                number_labels(exec, labels.as_slice().expect("in reading order"), None)?
            }
        };
        let (features, grid) = (source.features(exec)?, source.grid());
        leave_out(exec, &mut leaves, features.mask.as_deref())?;
        if let Some(edges) = options.edges {
            lowest_edge(exec, edges, Some(&leaves.dense), |leaf| leaf >= 0)?;
        }
        if let Some(least) = min_area {
            let (cells, count) = (lattice(exec, grid, &leaves.dense)?, leaves.ids.len());
            let numbers = join_small(exec, &features, &cells, count, options.edges, least as u64)?;
            renumber(exec, &mut leaves, &numbers)?;
        }
        let Numbering { ids, dense } = leaves;
        let merged = merge(exec, &features, &lattice(exec, grid, &dense)?, ids.len(), options)?;
        let tree = Tree {
            grid,
            leaves: dense.into(),
            parents: map_each(exec, &merged.merges.parents, |&parent| i64::from(parent))?.into(),
            spans: merged.merges.spans()?.into(),
            borders: map_each(exec, &merged.borders, |border| border.regions)?.into(),
            appearance: merged.appearances.vectors(exec)?.into(),
            columns: merged.appearances.dimensions(),
            start_label: 0,
        };
        Ok(Grouped { tree, ids, merged })
    }
}
