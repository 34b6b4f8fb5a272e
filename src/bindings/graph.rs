//! Label maps in, tables of regions out.

use bytemuck::Zeroable;
use ndarray::Array2;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2, PyReadonlyArrayDyn,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::exec::run;
use crate::exec::Executor;
use crate::graph::{self, Border, Pixels, Shape, ValueSums, map_each};
use crate::image::Grid;
use crate::labels::Lattice;
use crate::{Error, Result};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Table<'py, T> = Bound<'py, PyArray2<T>>;

/// Region numbers as `number_labels` gives them, in which -1 has the bits of `NONE`.
pub struct Dense<'a> {
    cells: &'a [u32],
    grid: Grid,
}

impl<'a> Dense<'a> {
    pub fn new(array: &'a PyReadonlyArrayDyn<'_, i32>) -> PyResult<Self> {
        // Not `Grid::of_shape`, since a map with a frame around it may exceed its limits.
        let grid = match *array.shape() {
            [height, width] => Grid::plane(height, width),
            [depth, height, width] => Grid::volume(depth, height, width),
            _ => return Err(Error::Invalid("labels must have 2 or 3 axes".into()).into()),
        };
        Ok(Self { cells: bytemuck::cast_slice(array.as_slice()?), grid })
    }

    pub fn lattice(&self, exec: &Executor) -> Result<Lattice> {
        let width = self.grid.width;
        Lattice::from_rows(exec, self.grid, |y, row| {
            row.copy_from_slice(&self.cells[y * width..][..width]);
        })
    }
}

pub fn table<T: Element>(py: Python<'_>, values: Vec<T>, columns: usize) -> Table<'_, T> {
    let shape = (values.len() / columns, columns);
    Array2::from_shape_vec(shape, values).expect("whole rows").into_pyarray(py)
}

/// Evaluates `$body` with `$array` cast to whichever of the `$types` it holds, or raises TypeError.
macro_rules! with_type {
    ($array:ident as $kind:ident<$($types:ty),*>, $body:expr) => {
        $(if let Ok($array) = $array.extract::<$kind<$types>>() {
            $body
        } else)* {
            let text = concat!(stringify!($array), " must hold one of ", stringify!($($types),*));
            return Err(pyo3::exceptions::PyTypeError::new_err(text));
        }
    };
}
pub(super) use with_type;

/// The distinct labels, and each pixel's index among them.
#[pyfunction]
fn number_labels<'py>(
    labels: &Bound<'py, PyAny>,
    background: Option<u64>,
    threads: Option<usize>,
) -> PyResult<(Vector<'py, u64>, Table<'py, i32>)> {
    let py = labels.py();
    with_type!(labels as PyReadonlyArray2<i32, i64, u8, u16, u32, u64, i8, i16>, {
        let cells = labels.as_slice()?;
        let found = run(py, threads, |exec| graph::number_labels(exec, cells, background))?;
        Ok((found.ids.into_pyarray(py), table(py, found.dense, labels.shape()[1])))
    })
}

type Borders<'py> = (Table<'py, i64>, Vector<'py, f64>, Option<Vector<'py, f64>>);

/// The regions that touch, the sizes of their borders, and the mean of `edges` along those.
/// `spacing` is in the order of the array's axes.
#[pyfunction]
fn borders<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    spacing: Vec<f64>,
    edges: Option<PyReadonlyArrayDyn<'py, f32>>,
    threads: Option<usize>,
) -> PyResult<Borders<'py>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let edges = edges.as_ref().map(|edges| edges.as_slice()).transpose()?;
    let spacing = [0, 1, 2].map(|axis| *spacing.iter().nth_back(axis).unwrap_or(&1.0));
    let (regions, lengths, strengths) = run(py, threads, |exec| {
        let found = match edges {
            Some(edges) => graph::borders_on_map(exec, &cells.lattice(exec)?, spacing, edges)?,
            None => graph::borders(exec, &cells.lattice(exec)?, spacing, |_, _| 0)?,
        };
        let mean = |border: &Border| border.weight / (border.length * graph::FULL_STRENGTH as f64);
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
) -> PyResult<(Table<'py, i64>, Vector<'py, i64>)> {
    let (py, a, b) = (first.py(), Dense::new(&first)?, Dense::new(&second)?);
    let (regions, counts) = run(py, threads, |exec| {
        let pairs = graph::overlaps(exec, a.cells, b.cells)?;
        let regions = map_each(exec, &pairs, |pair| pair.regions.map(i64::from))?;
        Ok((regions, map_each(exec, &pairs, |pair| pair.count as i64)?))
    })?;
    Ok((table(py, regions.into_flattened(), 2), counts.into_pyarray(py)))
}

pub type Shapes<'py> = (Vector<'py, i64>, Table<'py, f64>, Table<'py, i64>);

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
    let totals = run(py, threads, |exec| graph::shapes(exec, &cells.lattice(exec)?, regions))?;
    shape_tables(py, &totals.shapes, &cells.grid, threads)
}

/// For each region and band, the number of values, their mean and their standard deviation.
#[pyfunction]
fn region_moments<'py>(
    dense: PyReadonlyArrayDyn<'py, i32>,
    regions: usize,
    pixels: &Bound<'py, PyAny>,
    mask: Option<PyReadonlyArrayDyn<'py, bool>>,
    threads: Option<usize>,
) -> PyResult<(Table<'py, f64>, Table<'py, f64>, Table<'py, f64>)> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let mask = mask.as_ref().map(|mask| mask.as_slice()).transpose()?;
    let totals = with_type!(pixels as PyReadonlyArrayDyn<u8, u16, i16, i32, f32, f64>, {
        let channels = pixels.shape()[cells.grid.axes()];
        let pixels = Pixels { values: pixels.as_slice()?, channels, mask };
        run(py, threads, |exec| {
            graph::measure(exec, &cells.lattice(exec)?, regions, pixels, f64::from)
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
    module.add_function(wrap_pyfunction!(number_labels, module)?)?;
    module.add_function(wrap_pyfunction!(borders, module)?)?;
    module.add_function(wrap_pyfunction!(overlaps, module)?)?;
    module.add_function(wrap_pyfunction!(region_shapes, module)?)?;
    module.add_function(wrap_pyfunction!(region_moments, module)?)
}
