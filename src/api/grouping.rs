//! The one way to a tree, for Rust and for Python.

use super::maps::{lattice, leave_out, lowest_edge, renumber};
use super::problem::Problem;
use super::request::Request;
use super::source::Source;
use super::tree::Tree;
use crate::exec::Executor;
use crate::hierarchy::{Embeddings, Merged, Method, Options, Scene};
use crate::regions::{Numbering, map_each, number_labels};
use crate::{Error, Result, memory};

/// What is to be grouped, and how. Its maps have a value for each pixel, in reading order.
pub struct Grouping<'a> {
    pub source: Source<'a>,
    /// By default, the superpixels that `segment` finds.
    pub leaves: Option<Numbering>,
    /// A row for each of the leaves.
    pub embeddings: Option<Embeddings>,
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
        let Self { mut source, leaves, embeddings, min_area, options } = self;
        let mut leaves = match leaves {
            Some(leaves) => leaves,
            None => {
                // A fit may smooth its features, so only the scaling serves twice.
                source.scaling = Some(source.own_scaling(exec)?);
                let labels = Problem::new(source.clone(), Request::default()).segment(exec)?;
                number_labels(exec, labels.as_slice().expect("in reading order"), None)?
            }
        };
        let (mut features, grid) = (source.features(exec)?, source.grid());
        let all_ids = embeddings.as_ref().map(|_| memory::copy(&leaves.ids)).transpose()?;
        leave_out(exec, &mut leaves, features.mask.as_deref())?;
        let mut embeddings = match embeddings.zip(all_ids) {
            Some((given, all_ids)) => rows_of(&given, [&all_ids, &leaves.ids], options.method)?,
            None => Embeddings::default(),
        };
        if leaves.dense.iter().fold(0, |signs, label| signs | label) < 0 {
            features.mask = Some(map_each(exec, &leaves.dense, |&label| label >= 0)?);
        }
        if let Some(edges) = options.edges {
            lowest_edge(exec, edges, Some(&leaves.dense), |leaf| leaf >= 0)?;
        }
        if let Some(least) = min_area {
            let (lattice, count) = (&lattice(exec, grid, &leaves.dense)?, leaves.ids.len());
            let scene = Scene { features: &mut features, lattice, count, embeddings };
            let numbers;
            (numbers, embeddings) = scene.join_small(exec, options, least as u64)?;
            renumber(exec, &mut leaves, &numbers)?;
        }
        let Numbering { ids, dense } = leaves;
        let lattice = &lattice(exec, grid, &dense)?;
        let scene = Scene { features: &mut features, lattice, count: ids.len(), embeddings };
        let mut merged = scene.merge(exec, options)?;
        let (merges, appearances) = (&merged.tree.merges, &merged.tree.appearances);
        let tree = Tree {
            grid,
            leaves: dense.into(),
            parents: map_each(exec, &merges.parents, |&parent| i64::from(parent))?.into(),
            spans: merges.spans()?.into(),
            borders: map_each(exec, &merged.borders, |border| border.regions)?.into(),
            appearance: appearances.vectors(exec)?.into(),
            columns: appearances.dimensions(),
            heights: merged.heights.take().map(Into::into),
            start_label: 0,
        };
        Ok(Grouped { tree, ids, merged })
    }
}

/// The rows of the `kept` leaves, given those of `all`.
fn rows_of(given: &Embeddings, [all, kept]: [&[u64]; 2], method: Method) -> Result<Embeddings> {
    let (columns, refuse) = (given.columns, |problem: String| Err(Error::Invalid(problem)));
    if method != Method::Outlines {
        return refuse("features need method=\"outlines\"".into());
    }
    if given.rows.len() != all.len() * columns {
        let (leaves, rows) = (all.len(), given.rows.len() / columns);
        return refuse(format!("features must have a row for each of {leaves} leaves, got {rows}"));
    }
    let mut rows = memory::with_capacity(kept.len() * columns)?;
    for id in kept {
        let row = &given.rows[all.partition_point(|other| other < id) * columns..][..columns];
        if !row.iter().all(|value| value.is_finite()) {
            return refuse(format!("features must be finite, but those of leaf {id} are not"));
        }
        rows.extend_from_slice(row);
    }
    Ok(Embeddings { rows, columns })
}
