//! Label maps in, tables of regions out.

use bytemuck::{Zeroable, cast_slice};
use ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::exec::run;
use super::maps::{PyEdges, PyMask, PyVector, grid_of, slice, with_type};
use crate::Result;
use crate::api::maps;
use crate::exec::Executor;
use crate::image::Grid;
use crate::labels::Lattice;
use crate::regions::{self, Border, Pixels, Shape, ValueSums, map_each};

pub type PyTable<'py, T> = Bound<'py, PyArray2<T>>;

/// Region numbers as `number_labels` gives them.
struct Dense<'a> {
    cells: &'a [i32],
    grid: Grid,
}

impl<'a> Dense<'a> {
    fn new(array: &'a PyReadonlyArrayDyn<'_, i32>) -> PyResult<Self> {
        Ok(Self { cells: array.as_slice()?, grid: grid_of(array)? })
    }

    fn lattice(&self, exec: &Executor) -> Result<Lattice> {
        maps::lattice(exec, self.grid, self.cells)
    }
}

pub fn table<T: Element>(py: Python<'_>, values: Vec<T>, columns: usize) -> PyTable<'_, T> {
    let shape = (values.len() / columns, columns);
    Array2::from_shape_vec(shape, values).expect("whole rows").into_pyarray(py)
}

type Borders<'py> = (PyTable<'py, i64>, PyVector<'py, f64>, Option<PyVector<'py, f64>>);

/// Which of `count` regions touch, the sizes of their borders, and the mean of `edges` along those.
/// `spacing` is in the order of the array's axes.
#[pyfunction]
fn borders<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    count: usize,
    spacing: Vec<f64>,
    edges: PyEdges,
    threads: Option<usize>,
) -> PyResult<Borders<'py>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let edges = slice(&edges)?;
    let spacing = [0, 1, 2].map(|axis| *spacing.iter().nth_back(axis).unwrap_or(&1.0));
    let (regions, lengths, strengths) = run(py, threads, |exec| {
        let found = match edges {
            Some(edges) => {
                maps::lowest_edge(exec, edges, Some(cells.cells), |region| region >= 0)?;
                regions::borders_on_map(exec, &cells.lattice(exec)?, count, spacing, edges)?
            }
            None => regions::borders(exec, &cells.lattice(exec)?, count, spacing, |_, _| 0)?,
        };
        let mean =
            |border: &Border| border.weight / (border.length * regions::FULL_STRENGTH as f64);
        Ok((
            map_each(exec, &found, |border| border.regions.map(i64::from))?.into_flattened(),
            map_each(exec, &found, |border| border.length)?,
            edges.map(|_| map_each(exec, &found, mean)).transpose()?,
        ))
    })?;
    let strengths = strengths.map(|strengths| strengths.into_pyarray(py));
    Ok((table(py, regions, 2), lengths.into_pyarray(py), strengths))
}

/// The regions of two maps of one size that overlap, and by how many pixels.
#[pyfunction]
fn overlaps<'py>(
    first: PyReadonlyArrayDyn<'py, i32>,
    second: PyReadonlyArrayDyn<'py, i32>,
    threads: Option<usize>,
) -> PyResult<(PyTable<'py, i64>, PyVector<'py, i64>)> {
    let (py, a, b) = (first.py(), Dense::new(&first)?, Dense::new(&second)?);
    let (regions, counts) = run(py, threads, |exec| {
        let pairs = regions::overlaps(exec, cast_slice(a.cells), cast_slice(b.cells))?;
        let regions = map_each(exec, &pairs, |pair| pair.ends.map(i64::from))?;
        Ok((regions, map_each(exec, &pairs, |pair| pair.sums[0] as i64)?))
    })?;
    Ok((table(py, regions.into_flattened(), 2), counts.into_pyarray(py)))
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

#[pyfunction]
fn region_shapes<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    regions: usize,
    threads: Option<usize>,
) -> PyResult<Shapes<'py>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let totals = run(py, threads, |exec| regions::shapes(exec, &cells.lattice(exec)?, regions))?;
    shape_tables(py, &totals.shapes, &cells.grid, threads)
}

/// For each region and band, the number of values, their mean and their standard deviation.
#[pyfunction]
fn region_moments<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    regions: usize,
    pixels: &Bound<'py, PyAny>,
    mask: PyMask,
    threads: Option<usize>,
) -> PyResult<(PyTable<'py, f64>, PyTable<'py, f64>, PyTable<'py, f64>)> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let mask = slice(&mask)?;
    let totals = with_type!(pixels as PyReadonlyArrayDyn<u8, u16, i16, i32, f32, f64>, {
        let channels = pixels.shape()[cells.grid.axes()];
        let pixels = Pixels { values: pixels.as_slice()?, channels, mask };
        run(py, threads, |exec| {
            regions::measure(exec, &cells.lattice(exec)?, regions, pixels, f64::from)
        })?
    });
    let columns = run(py, threads, |exec| {
        Ok([
            map_each(exec, &totals.summaries, |sums| sums.count)?,
            map_each(exec, &totals.summaries, ValueSums::mean)?,
            map_each(exec, &totals.summaries, ValueSums::deviation)?,
        ])
    })?;
    Ok(columns.map(|values| table(py, values, totals.stride)).into())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(borders, module)?)?;
    module.add_function(wrap_pyfunction!(overlaps, module)?)?;
    module.add_function(wrap_pyfunction!(region_shapes, module)?)?;
    module.add_function(wrap_pyfunction!(region_moments, module)?)
}
