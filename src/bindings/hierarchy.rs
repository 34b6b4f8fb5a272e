//! Features and a label map in, a tree of regions out.

use numpy::{
    IntoPyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::exec::run;
use super::graph::{Dense, Vector, shape_tables, table};
use super::image::PyFeatures;
use crate::graph::map_each;
use crate::hierarchy::{Options, Tree};
use crate::memory;

/// The arrays that make up a `Hierarchy`, by the names of its fields.
#[pyfunction]
fn hierarchy<'py>(
    features: &PyFeatures,
    dense: PyReadonlyArrayDyn<'py, i32>,
    leaves: usize,
    connected: bool,
    edges: Option<PyReadonlyArrayDyn<'py, f32>>,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let edges = edges.as_ref().map(|edges| edges.as_slice()).transpose()?;
    let (found, parents, spans, vectors, borders) = run(py, threads, |exec| {
        let (lattice, options) = (cells.lattice(exec)?, Options { connected, edges });
        let found = crate::hierarchy::hierarchy(exec, &features.0, &lattice, leaves, options)?;
        let parents = map_each(exec, &found.tree.parents, |&parent| i64::from(parent))?;
        let borders = map_each(exec, &found.borders, |border| border.regions)?;
        let (spans, vectors) = (found.tree.spans()?, found.appearances.vectors(exec)?);
        Ok((found, parents, spans, vectors, borders))
    })?;
    let (areas, centroids, boxes) =
        shape_tables(py, found.appearances.shapes(), &features.0.grid, threads)?;
    let fields = PyDict::new(py);
    fields.set_item("parents", parents.into_pyarray(py))?;
    fields.set_item("areas", areas)?;
    fields.set_item("centroids", centroids)?;
    fields.set_item("boxes", boxes)?;
    fields.set_item("appearance", table(py, vectors, found.appearances.dimensions()))?;
    fields.set_item("ranks", found.ranks.into_pyarray(py))?;
    fields.set_item("level_sizes", PyTuple::new(py, found.level_sizes)?)?;
    fields.set_item("_spans", table(py, spans.into_flattened(), 2))?;
    fields.set_item("_borders", table(py, borders.into_flattened(), 2))?;
    Ok(fields)
}

/// Each region's new number, once those of less than `min_area` pixels have joined a neighbour.
#[pyfunction]
fn join_small<'py>(
    features: &PyFeatures,
    dense: PyReadonlyArrayDyn<'py, i32>,
    regions: usize,
    edges: Option<PyReadonlyArrayDyn<'py, f32>>,
    min_area: u64,
    threads: Option<usize>,
) -> PyResult<Vector<'py, u32>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let edges = edges.as_ref().map(|edges| edges.as_slice()).transpose()?;
    let numbers = run(py, threads, |exec| {
        let lattice = cells.lattice(exec)?;
        crate::hierarchy::join_small(exec, &features.0, &lattice, regions, edges, min_area)
    })?;
    Ok(numbers.into_pyarray(py))
}

/// The largest homogeneous nodes.
#[pyfunction]
fn select_nodes<'py>(
    parents: PyReadonlyArray1<'py, i64>,
    borders: PyReadonlyArray2<'py, u32>,
    appearance: PyReadonlyArray2<'py, f32>,
    threshold: f64,
) -> PyResult<Vector<'py, u32>> {
    let (py, parents, borders) = (parents.py(), parents.as_slice()?, borders.as_slice()?);
    let vectors = appearance.as_slice()?.chunks_exact(appearance.shape()[1]);
    let nodes = run(py, Some(1), |exec| {
        let tree = Tree { parents: map_each(exec, parents, |&parent| parent as u32)? };
        let (borders, vectors) = (borders.as_chunks().0, memory::collect(vectors)?);
        crate::hierarchy::select(exec, &tree, borders, &vectors, threshold)
    })?;
    Ok(nodes.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(hierarchy, module)?)?;
    module.add_function(wrap_pyfunction!(join_small, module)?)?;
    module.add_function(wrap_pyfunction!(select_nodes, module)?)
}
