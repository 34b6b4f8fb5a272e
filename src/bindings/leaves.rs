//! A hierarchy block by block: the sums of each block's leaves out, and those of all of them in.

use bytemuck::{Pod, cast_slice};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArrayDyn};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::exec::run;
use super::graph::{PyTable, table};
use super::hierarchy::{embeddings, fields, options};
use super::image::{PyFeatures, PyImage, PyScaling};
use super::maps::PyEdges;
use super::sums::{PySums, to_rows};
use super::window::{PyPlace, placed};
use crate::api::{Summed, align, maps};
use crate::exec::Executor;
use crate::hierarchy::{Gradient, Leaves, Options, Scene, Subject};
use crate::image::Grid;
use crate::regions::{Border, Numbering, Totals, collect, map_each};
use crate::{Result, memory};

/// The package's `Part`. It is read by position, since names are set up under a lock on first use,
/// and a fork at that moment would leave the child waiting.
#[derive(FromPyObject)]
struct PyBlock<'py>(
    PyImage<'py>,
    PyScaling,
    PyReadwriteArrayDyn<'py, i32>,
    usize,
    Option<PyPlace>,
    PyEdges<'py>,
    bool,
);

impl PyBlock<'_> {
    fn scan<R: Send>(
        self,
        threads: Option<usize>,
        scan: impl FnOnce(&Executor, Scene, Options) -> Result<R> + Send,
    ) -> PyResult<R> {
        let Self(image, scaling, mut dense, regions, place, edges, by_rank) = self;
        let (source, options) = (image.source(Some(scaling))?, options(by_rank, false, &edges)?);
        let (py, dense) = (dense.py(), dense.as_slice_mut()?);
        run(py, threads, |exec| {
            let mut features = align(exec, source, dense, options)?;
            let lattice = maps::lattice(exec, features.grid, dense)?;
            let window = placed(&lattice, regions, place.as_ref());
            scan(exec, Scene { features: &mut features, window }, options)
        })
    }
}

#[pyfunction]
fn sum_gradient(block: PyBlock, threads: Option<usize>) -> PyResult<Gradient> {
    block.scan(threads, |exec, scene, _| scene.gradient(exec))
}

/// Shapes, colours and slopes by leaf, and then the pairs with their borders and outlines. All but the
/// shapes and the pairs add up as plain numbers. PageRank has no rows of slopes or of outlines.
type PyLeafSums<'py> = ([PySums<'py>; 3], PyTable<'py, i64>, PyTable<'py, f64>, PySums<'py>);

#[pyfunction]
fn sum_leaves<'py>(
    py: Python<'py>,
    block: PyBlock,
    gradient: Option<Gradient>,
    threads: Option<usize>,
) -> PyResult<PyLeafSums<'py>> {
    let (leaves, pairs, sizes) = block.scan(threads, |exec, mut scene, options| {
        let leaves = scene.leaves(exec, options, gradient)?;
        let pairs = map_each(exec, &leaves.borders, |border| border.regions.map(i64::from))?;
        let sizes = map_each(exec, &leaves.borders, |border| [border.length, border.weight])?;
        Ok((leaves, pairs, sizes))
    })?;
    let Leaves { totals: Totals { stride, shapes, summaries }, slopes, outlines, .. } = leaves;
    Ok((
        [to_rows(py, shapes, 1), to_rows(py, summaries, stride), to_rows(py, slopes, 1)],
        table(py, pairs.into_flattened(), 2),
        table(py, sizes.into_flattened(), 2),
        to_rows(py, outlines, 1),
    ))
}

/// As `hierarchy`, given the `sum_leaves` of all the blocks, and features `like` theirs. The tree's map
/// is a row with a pixel for each of the `ids`.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
fn merge_leaves<'py>(
    ids: PyReadonlyArray1<'py, u64>,
    sums: Bound<'py, PyDict>,
    like: &PyFeatures,
    gradient: Option<Gradient>,
    features: Option<PyReadonlyArray2<'py, f32>>,
    min_area: Option<usize>,
    by_rank: bool,
    connected: bool,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyDict>> {
    let (py, ids, subject) =
        (ids.py(), memory::copy(ids.as_slice()?)?, Subject::new(&like.0, gradient));
    let (shapes, summaries) = (take(&sums, "shapes")?, take(&sums, "colours")?);
    let totals = Totals { stride: subject.stride(), shapes, summaries };
    let (slopes, outlines) = (take(&sums, "slopes")?, take(&sums, "outlines")?);
    let borders =
        take::<[u64; 2]>(&sums, "pairs")?.into_iter().zip(take::<[f64; 2]>(&sums, "borders")?);
    let (embeddings, options) = (embeddings(features)?, options(by_rank, connected, &None)?);
    let grouped = run(py, threads, |exec| {
        let borders = borders.map(|(ends, [length, weight])| Border {
            regions: ends.map(|end| end as u32),
            length,
            weight,
        });
        let sums = Leaves { subject, totals, borders: collect(exec, borders)?, slopes, outlines };
        let (grid, dense) = (Grid::plane(1, ids.len()), memory::collect(0..ids.len() as i32)?);
        let leaves = Numbering { ids, dense };
        Summed { sums, grid, leaves, embeddings, min_area, options }.solve(exec)
    })?;
    fields(py, grouped, threads)
}

/// Moves a table of 64-bit words out of `sums`, so that it is not held twice.
fn take<T: Pod>(sums: &Bound<'_, PyDict>, name: &str) -> PyResult<Vec<T>> {
    let rows: PyReadonlyArray2<u64> = sums.call_method1("pop", (name,))?.extract()?;
    Ok(memory::copy(cast_slice(rows.as_slice()?))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("LEAF_HALO", Scene::HALO)?;
    module.add("LEAF_STEP", Scene::STEP)?;
    module.add_function(wrap_pyfunction!(sum_gradient, module)?)?;
    module.add_function(wrap_pyfunction!(sum_leaves, module)?)?;
    module.add_function(wrap_pyfunction!(merge_leaves, module)?)
}
