//! Label maps in, tables of regions out.

use bytemuck::{Zeroable, cast_slice};
use ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::exec::run;
use super::maps::{PyVector, grid_of};
use super::window::reversed;
use crate::api::maps;
use crate::exec::Executor;
use crate::image::Grid;
use crate::regions::{self, BorderColumns, Buckets, Shape, Window, map_each};
use crate::{Result, memory};

pub type PyTable<'py, T> = Bound<'py, PyArray2<T>>;

pub fn table<T: Element>(py: Python<'_>, values: Vec<T>, columns: usize) -> PyTable<'_, T> {
    let shape = (values.len() / columns, columns);
    Array2::from_shape_vec(shape, values).expect("whole rows").into_pyarray(py)
}

/// The regions of two maps of one size that overlap, and by how many pixels.
#[pyfunction]
fn overlaps<'py>(
    first: PyReadonlyArrayDyn<'py, i32>,
    second: PyReadonlyArrayDyn<'py, i32>,
    threads: Option<usize>,
) -> PyResult<(PyTable<'py, i64>, PyVector<'py, i64>)> {
    let (py, a, b) = (first.py(), first.as_slice()?, second.as_slice()?);
    let (regions, counts) = run(py, threads, |exec| {
        let pairs = regions::overlaps(exec, cast_slice(a), cast_slice(b))?;
        let regions = map_each(exec, &pairs, |pair| pair.ends.map(i64::from))?;
        Ok((regions, map_each(exec, &pairs, |pair| pair.pixels as i64)?))
    })?;
    Ok((table(py, regions.into_flattened(), 2), counts.into_pyarray(py)))
}

/// A graph as PyTorch Geometric has it: each region's centroid, from x on; two rows with every pair
/// that touches, both ways and sorted; and the size of each of those borders.
#[pyfunction]
fn directed_graph<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    count: usize,
    spacing: Vec<f64>,
    threads: Option<usize>,
) -> PyResult<(PyTable<'py, f32>, PyTable<'py, i64>, PyVector<'py, f32>)> {
    let (py, cells, grid) = (dense.py(), dense.as_slice()?, grid_of(&dense)?);
    let spacing = reversed(&spacing, 1.0);
    let (places, ends, sizes) = run(py, threads, |exec| {
        let lattice = maps::lattice(exec, grid, cells)?;
        let window = Window::whole(&lattice, count);
        let mut places = memory::with_capacity(count * grid.axes())?;
        for shape in window.geometry::<Shape>(exec)? {
            let centroid = shape.centroid().into_iter().rev().zip(spacing).take(grid.axes());
            places.extend(centroid.map(|(at, step)| (at * step) as f32));
        }
        // The borders are sorted, and so each region's links will be.
        let BorderColumns { regions, lengths, .. } = window.bare_borders(exec, spacing)?;
        let links = Buckets::new(exec, count, regions.len(), |index| {
            let ([a, b], size) = (regions[index], lengths[index] as f32);
            [(a, ([a, b], size)), (b, ([b, a], size))]
        })?;
        let mut ends = memory::with_capacity(2 * links.items.len())?;
        for end in 0..2 {
            ends.extend(links.items.iter().map(|(ends, _)| i64::from(ends[end])));
        }
        Ok((places, ends, memory::collect(links.items.iter().map(|&(_, size)| size))?))
    })?;
    let ends = Array2::from_shape_vec((2, sizes.len()), ends).expect("two rows");
    Ok((table(py, places, grid.axes()), ends.into_pyarray(py), sizes.into_pyarray(py)))
}

pub type Shapes<'py> = (PyVector<'py, i64>, PyTable<'py, f64>, PyTable<'py, i64>);

/// Areas, centroids and boxes, with the axes that `grid` has.
pub fn shape_tables<'py>(
    py: Python<'py>,
    shapes: &[Shape],
    grid: &Grid,
    threads: Option<usize>,
) -> PyResult<Shapes<'py>> {
    let (areas, (centroids, boxes)) = run(py, threads, |exec| {
        let places = if grid.is_volume { places::<3> } else { places::<2> };
        Ok((map_each(exec, shapes, |shape| shape.area as i64)?, places(exec, shapes)?))
    })?;
    let axes = grid.axes();
    Ok((areas.into_pyarray(py), table(py, centroids, axes), table(py, boxes, 2 * axes)))
}

/// The centroids and the boxes along the last `AXES` axes.
fn places<const AXES: usize>(exec: &Executor, shapes: &[Shape]) -> Result<(Vec<f64>, Vec<i64>)>
where
    [f64; AXES]: Zeroable,
    [i64; AXES]: Zeroable,
{
    fn last<T: Copy, const AXES: usize>(all: [T; 3]) -> [T; AXES] {
        *all.last_chunk().expect("at most three axes")
    }
    let centroids = map_each(exec, shapes, |shape| last::<_, AXES>(shape.centroid()))?;
    let corner = |corner| last::<u32, AXES>(corner).map(i64::from);
    let boxes = map_each(exec, shapes, |shape| shape.bounds().map(corner))?;
    Ok((centroids.into_flattened(), boxes.into_flattened().into_flattened()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(directed_graph, module)?)?;
    module.add_function(wrap_pyfunction!(overlaps, module)?)
}
