//! The one way to a tree, for Rust and for Python.

use super::maps::{lattice, lowest_edge, renumber};
use super::problem::Problem;
use super::request::Request;
use super::source::Source;
use super::tree::Tree;
use crate::exec::Executor;
use crate::hierarchy::{Embeddings, Leaves, Merged, Method, Options, Scene};
use crate::image::{Features, Grid};
use crate::labels::NONE;
use crate::regions::{Numbering, Window, collect, map_each, number_labels};
use crate::{Error, Result, memory};

/// What is to be grouped, and how. Its maps have a value for each pixel, in reading order.
pub struct Grouping<'a> {
    pub source: Source<'a>,
    /// By default, the superpixels that `segment` finds. For outlines, they follow the edge map.
    pub leaves: Option<Numbering>,
    /// A row for each of the leaves, or for each that the image has a pixel of.
    pub embeddings: Option<Embeddings>,
    pub min_area: Option<usize>,
    pub options: Options<'a>,
}

/// A grouping whose pixels have been summed, at once or block by block.
pub struct Summed<'a> {
    /// With a leaf for each of the ids, even if no pixel of it is left.
    pub sums: Leaves,
    /// That of `leaves`, which becomes the tree's map and is not otherwise read.
    pub grid: Grid,
    pub leaves: Numbering,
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
                let edges = options.edges.filter(|_| options.method == Method::Outlines);
                superpixels(exec, &mut source, Request::default(), edges)?
            }
        };
        let mut features = align(exec, source.clone(), &mut leaves.dense, options)?;
        let lattice = lattice(exec, features.grid, &leaves.dense)?;
        let window = Window::whole(&lattice, leaves.ids.len());
        let sums = Scene { features: &mut features, window }.leaves(exec, options, None)?;
        drop((features, lattice));
        Summed { sums, grid: source.grid(), leaves, embeddings, min_area, options }.solve(exec)
    }
}

/// Leaves for a caller that has none. A fit may smooth its features, so only the scaling serves
/// twice, and stays in the `source`.
pub(super) fn superpixels(
    exec: &Executor,
    source: &mut Source,
    request: Request,
    edges: Option<&[f32]>,
) -> Result<Numbering> {
    source.scaling = Some(source.own_scaling(exec)?);
    let labels = Problem { edges, ..Problem::new(source.clone(), request) }.segment(exec)?;
    number_labels(exec, labels.as_slice().expect("in reading order"), None)
}

/// The features of a `Scene`. What either the image or the map leaves out, both do.
pub fn align(
    exec: &Executor,
    mut source: Source,
    dense: &mut [i32],
    options: Options,
) -> Result<Features> {
    if options.method == Method::Outlines {
        let scaling = source.scaling.take().map_or_else(|| source.own_scaling(exec), Ok)?;
        source.scaling = Some(scaling.tempered());
    }
    let mut features = source.features(exec)?;
    if let Some(mask) = &features.mask {
        exec.for_strips(dense, 1, |first, labels| {
            let pixels = labels.iter_mut().zip(&mask[first..]);
            pixels.for_each(|(label, &has_data)| *label |= i32::from(has_data) - 1);
        })?;
    }
    if dense.iter().fold(0, |signs, label| signs | label) < 0 {
        features.mask = Some(map_each(exec, dense, |&label| label >= 0)?);
    }
    if let Some(edges) = options.edges {
        lowest_edge(exec, edges, Some(dense), |leaf| leaf >= 0)?;
    }
    Ok(features)
}

impl Summed<'_> {
    pub fn solve(self, exec: &Executor) -> Result<Grouped> {
        let Self { mut sums, grid, mut leaves, embeddings, min_area, options } = self;
        let all_ids = embeddings.as_ref().map(|_| memory::copy(&leaves.ids)).transpose()?;
        drop_empty(exec, &mut sums, &mut leaves)?;
        let mut embeddings = match embeddings.zip(all_ids) {
            Some((given, all_ids)) => rows_of(&given, [&all_ids, &leaves.ids], options.method)?,
            None => Embeddings::default(),
        };
        if let Some(least) = min_area {
            let numbers = sums.join_small(exec, options.method, &embeddings, least as u64)?;
            embeddings = embeddings.grouped(&numbers, sums.areas())?;
            sums = sums.grouped(exec, &numbers)?;
            renumber(exec, &mut leaves, &numbers)?;
        }
        let Numbering { ids, dense } = leaves;
        let mut merged = sums.merge(exec, options, embeddings)?;
        let (merges, appearances) = (&merged.tree.merges, &merged.tree.appearances);
        let tree = Tree {
            grid,
            leaves: dense.into(),
            parents: map_each(exec, &merges.parents, |&parent| i64::from(parent))?.into(),
            spans: merges.spans()?.into(),
            borders: std::mem::take(&mut merged.borders).into(),
            appearance: appearances.vectors(exec)?.into(),
            columns: appearances.dimensions(),
            heights: merged.heights.take().map(Into::into),
            start_label: 0,
        };
        Ok(Grouped { tree, ids, merged })
    }
}

/// Drops the leaves whose pixels are all left out.
fn drop_empty(exec: &Executor, sums: &mut Leaves, leaves: &mut Numbering) -> Result<()> {
    if sums.areas().all(|area| area > 0) {
        return Ok(());
    }
    let mut next = 0..;
    let numbers = sums.areas().map(|area| (area > 0).then(|| next.next()).flatten());
    let numbers = collect(exec, numbers.map(|number| number.unwrap_or(NONE)))?;
    *sums = sums.grouped(exec, &numbers)?;
    renumber(exec, leaves, &numbers)
}

/// The rows of the `kept` leaves, given those of `all` or only theirs.
fn rows_of(given: &Embeddings, [all, kept]: [&[u64]; 2], method: Method) -> Result<Embeddings> {
    let (columns, refuse) = (given.columns, |problem: String| Err(Error::Invalid(problem)));
    if method != Method::Outlines {
        return refuse("features need method=\"outlines\"".into());
    }
    let all = if given.rows.len() == kept.len() * columns { kept } else { all };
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
