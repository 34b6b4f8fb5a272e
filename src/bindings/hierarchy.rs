//! The package's `Hierarchy` as the core's `Tree`.

use numpy::{
    IntoPyArray, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::exec::{run, run_pass};
use super::graph::{shape_tables, table};
use super::image::PyImage;
use super::maps::{PyCells, PyEdges, PyRange, PyVector, grid_of, ranges, slice};
use super::problem::PyLabels;
use crate::api::{Grouped, Grouping, Tree};
use crate::hierarchy::{Embeddings, Method, Options, Ranks, ranks};
use crate::memory;

/// The fields of a `Hierarchy`, by their names.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn hierarchy<'py>(
    py: Python<'py>,
    image: PyImage,
    leaves: Option<PyCells>,
    features: Option<PyReadonlyArray2<'py, f32>>,
    min_area: Option<usize>,
    by_rank: bool,
    connected: bool,
    edges: PyEdges,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let leaves = leaves.map(|cells| cells.numbered(threads)).transpose()?;
    let (embeddings, options) = (embeddings(features)?, options(by_rank, connected, &edges)?);
    let grouping = Grouping { source: image.source(None)?, leaves, embeddings, min_area, options };
    fields(py, run(py, threads, |exec| grouping.solve(exec))?, threads)
}

pub(super) fn options<'a>(
    by_rank: bool,
    connected: bool,
    edges: &'a PyEdges,
) -> PyResult<Options<'a>> {
    let method = if by_rank { Method::PageRank } else { Method::Outlines };
    Ok(Options { method, connected, edges: slice(edges)? })
}

pub(super) fn embeddings(features: Option<PyReadonlyArray2<f32>>) -> PyResult<Option<Embeddings>> {
    let Some(table) = features else { return Ok(None) };
    Ok(Some(Embeddings { rows: memory::copy(table.as_slice()?)?, columns: table.shape()[1] }))
}

pub(super) fn fields(
    py: Python<'_>,
    grouped: Grouped,
    threads: Option<usize>,
) -> PyResult<Bound<'_, PyDict>> {
    let Grouped { tree, ids, merged } = grouped;
    let nodes = &merged.tree.appearances;
    let (areas, centroids, boxes) = shape_tables(py, nodes.shapes(), nodes.grid(), threads)?;
    let fields = PyDict::new(py);
    fields.set_item("ids", ids.into_pyarray(py))?;
    fields.set_item("parents", tree.parents.into_owned().into_pyarray(py))?;
    fields.set_item("level_sizes", PyTuple::new(py, merged.tree.level_sizes)?)?;
    fields.set_item("areas", areas)?;
    fields.set_item("centroids", centroids)?;
    fields.set_item("boxes", boxes)?;
    fields.set_item("appearance", table(py, tree.appearance.into_owned(), tree.columns))?;
    match merged.ranks {
        Ranks::Found(ranks) => fields.set_item("_ranks", ranks.into_pyarray(py))?,
        Ranks::Pending(ties) => fields.set_item("_ties", table(py, ties.into_flattened(), 3))?,
    }
    let leaves = tree.leaves.into_owned().into_pyarray(py);
    fields.set_item("_leaves", leaves.reshape(tree.grid.shape())?)?;
    fields.set_item("_borders", table(py, tree.borders.into_owned().into_flattened(), 2))?;
    fields.set_item("_spans", table(py, tree.spans.into_owned().into_flattened(), 2))?;
    fields.set_item("_heights", tree.heights.map(|it| it.into_owned().into_pyarray(py)))?;
    Ok(fields)
}

#[derive(FromPyObject)]
struct PyTree<'py> {
    _leaves: PyReadonlyArrayDyn<'py, i32>,
    parents: PyReadonlyArray1<'py, i64>,
    _spans: PyReadonlyArray2<'py, u32>,
    _borders: PyReadonlyArray2<'py, u32>,
    appearance: PyReadonlyArray2<'py, f32>,
    _heights: Option<PyReadonlyArray1<'py, f32>>,
    start_label: i32,
}

impl PyTree<'_> {
    fn tree(&self) -> PyResult<Tree<'_>> {
        Ok(Tree {
            grid: grid_of(&self._leaves)?,
            leaves: self._leaves.as_slice()?.into(),
            parents: self.parents.as_slice()?.into(),
            spans: self._spans.as_slice()?.as_chunks().0.into(),
            borders: self._borders.as_slice()?.as_chunks().0.into(),
            appearance: self.appearance.as_slice()?.into(),
            columns: self.appearance.shape()[1],
            heights: self._heights.as_ref().map(|it| it.as_slice()).transpose()?.map(Into::into),
            start_label: self.start_label,
        })
    }
}

#[pyfunction]
fn cut<'py>(py: Python<'py>, tree: PyTree, n_regions: usize) -> PyResult<PyLabels<'py>> {
    let tree = tree.tree()?;
    Ok(run(py, Some(1), |exec| tree.cut(exec, n_regions))?.into_pyarray(py))
}

#[pyfunction]
fn cut_at<'py>(py: Python<'py>, tree: PyTree, scale: f64) -> PyResult<PyLabels<'py>> {
    let tree = tree.tree()?;
    Ok(run(py, Some(1), |exec| tree.cut_at(exec, scale))?.into_pyarray(py))
}

#[pyfunction]
fn contours<'py>(py: Python<'py>, tree: PyTree) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let tree = tree.tree()?;
    run(py, Some(1), |exec| tree.contours(exec))?.into_pyarray(py).reshape(tree.grid.shape())
}

#[pyfunction]
fn select<'py>(py: Python<'py>, tree: PyTree, threshold: Option<f64>) -> PyResult<PyLabels<'py>> {
    let tree = tree.tree()?;
    Ok(run(py, Some(1), |exec| tree.select(exec, threshold))?.into_pyarray(py))
}

#[pyfunction]
fn default_threshold(py: Python, tree: PyTree) -> PyResult<f64> {
    let tree = tree.tree()?;
    run(py, Some(1), |exec| tree.default_threshold(exec))
}

#[pyfunction]
fn leaf_ranks<'py>(
    leaves: usize,
    borders: PyReadonlyArray2<'py, u32>,
    ties: PyReadonlyArray2<f32>,
) -> PyResult<PyVector<'py, f64>> {
    let (py, ends, ties) =
        (borders.py(), borders.as_slice()?.as_chunks().0, ties.as_slice()?.as_chunks().0);
    Ok(run(py, Some(1), |exec| ranks(exec, leaves, ends, ties))?.into_pyarray(py))
}

#[pyfunction]
fn enclosing(tree: PyTree, leaf: i32) -> PyResult<Vec<usize>> {
    Ok(tree.tree()?.enclosing(leaf))
}

/// Which pixels of a box a node holds.
#[pyfunction]
fn node_mask<'py>(
    py: Python<'py>,
    tree: PyTree,
    node: usize,
    window: Vec<PyRange>,
) -> PyResult<Bound<'py, PyArrayDyn<bool>>> {
    let (tree, ranges) = (tree.tree()?, ranges(&window));
    let shape: Vec<_> = ranges[..window.len()].iter().rev().map(ExactSizeIterator::len).collect();
    let mask = run_pass(py, Some(1), shape.iter().product(), |exec| tree.mask(exec, node, ranges))?;
    mask.into_pyarray(py).reshape(shape)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(hierarchy, module)?)?;
    module.add_function(wrap_pyfunction!(cut, module)?)?;
    module.add_function(wrap_pyfunction!(cut_at, module)?)?;
    module.add_function(wrap_pyfunction!(contours, module)?)?;
    module.add_function(wrap_pyfunction!(select, module)?)?;
    module.add_function(wrap_pyfunction!(default_threshold, module)?)?;
    module.add_function(wrap_pyfunction!(leaf_ranks, module)?)?;
    module.add_function(wrap_pyfunction!(enclosing, module)?)?;
    module.add_function(wrap_pyfunction!(node_mask, module)?)
}
