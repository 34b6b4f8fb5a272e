//! Label maps in, tables of regions out.

use ndarray::Array2;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::exec::run;
use crate::exec::Executor;
use crate::graph::{self, Moments, Pair, Pixels, Shape};
use crate::labels::Lattice;
use crate::{Result, memory};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;
pub type Table<'py, T> = Bound<'py, PyArray2<T>>;

/// Region numbers as `number_labels` gives them, in which -1 has the bits of `NONE`.
pub struct Dense<'a> {
    cells: &'a [u32],
    width: usize,
}

impl<'a> Dense<'a> {
    pub fn new(array: &'a PyReadonlyArray2<'_, i32>) -> PyResult<Self> {
        Ok(Self { cells: bytemuck::cast_slice(array.as_slice()?), width: array.shape()[1] })
    }

    pub fn lattice(&self, exec: &Executor) -> Result<Lattice> {
        Lattice::from_rows(exec, self.cells.len() / self.width, self.width, |y, row| {
            row.copy_from_slice(&self.cells[y * self.width..][..self.width]);
        })
    }
}

pub fn table<T: Element>(py: Python<'_>, values: Vec<T>, columns: usize) -> Table<'_, T> {
    let shape = (values.len() / columns, columns);
    Array2::from_shape_vec(shape, values).expect("whole rows").into_pyarray(py)
}

/// `convert` of each item, in parallel.
pub fn column<T: Sync, U: bytemuck::Zeroable + Send>(
    exec: &Executor,
    items: &[T],
    convert: impl Fn(&T) -> U + Sync,
) -> Result<Vec<U>> {
    let mut values = memory::zeroed(items.len())?;
    exec.for_bands(&mut values, 1, |first, band| {
        band.iter_mut().zip(&items[first..]).for_each(|(value, item)| *value = convert(item));
    })?;
    Ok(values)
}

/// The distinct labels, and each pixel's index among them.
#[pyfunction]
fn number_labels<'py>(
    labels: &Bound<'py, PyAny>,
    background: Option<u64>,
    threads: Option<usize>,
) -> PyResult<(Vector<'py, u64>, Table<'py, i32>)> {
    let py = labels.py();
    macro_rules! try_types {
        ($($integer:ty),*) => {$(
            if let Ok(array) = labels.extract::<PyReadonlyArray2<$integer>>() {
                let labels = array.as_slice()?;
                let found = run(py, threads, |exec| graph::number_labels(exec, labels, background))?;
                return Ok((found.ids.into_pyarray(py), table(py, found.dense, array.shape()[1])));
            }
        )*};
    }
    try_types!(i32, i64, u8, u16, u32, u64, i8, i16);
    Err(PyTypeError::new_err("labels must be a 2-D array of native integers"))
}

type Pairs<'py> = (Table<'py, i64>, Vector<'py, i64>);

fn pairs(
    py: Python<'_>,
    threads: Option<usize>,
    find: impl FnOnce(&Executor) -> Result<Vec<Pair>> + Send,
) -> PyResult<Pairs<'_>> {
    let (regions, counts) = run(py, threads, |exec| {
        let pairs = find(exec)?;
        let regions = column(exec, &pairs, |pair| pair.regions.map(i64::from))?;
        Ok((regions, column(exec, &pairs, |pair| pair.count as i64)?))
    })?;
    Ok((table(py, regions.into_flattened(), 2), counts.into_pyarray(py)))
}

/// The regions that touch, and the lengths of their borders.
#[pyfunction]
fn borders<'py>(dense: PyReadonlyArray2<'py, i32>, threads: Option<usize>) -> PyResult<Pairs<'py>> {
    let cells = Dense::new(&dense)?;
    pairs(dense.py(), threads, |exec| graph::borders(exec, &cells.lattice(exec)?, |_, _| 0))
}

/// The regions of two maps of one size that overlap, and by how many pixels.
#[pyfunction]
fn overlaps<'py>(
    first: PyReadonlyArray2<'py, i32>,
    second: PyReadonlyArray2<'py, i32>,
    threads: Option<usize>,
) -> PyResult<Pairs<'py>> {
    let (a, b) = (Dense::new(&first)?, Dense::new(&second)?);
    pairs(first.py(), threads, |exec| graph::overlaps(exec, a.cells, b.cells))
}

pub type Shapes<'py> = (Vector<'py, i64>, Table<'py, f64>, Table<'py, i64>);

/// Areas, centroids and boxes.
pub fn shape_tables<'py>(
    py: Python<'py>,
    shapes: &[Shape],
    threads: Option<usize>,
) -> PyResult<Shapes<'py>> {
    let (areas, centroids, boxes) = run(py, threads, |exec| {
        Ok((
            column(exec, shapes, |shape| shape.area as i64)?,
            column(exec, shapes, Shape::centroid)?.into_flattened(),
            column(exec, shapes, |shape| shape.bounds().map(i64::from))?.into_flattened(),
        ))
    })?;
    Ok((areas.into_pyarray(py), table(py, centroids, 2), table(py, boxes, 4)))
}

#[pyfunction]
fn region_shapes<'py>(
    dense: PyReadonlyArray2<'py, i32>,
    regions: usize,
    threads: Option<usize>,
) -> PyResult<Shapes<'py>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let totals = run(py, threads, |exec| graph::shapes(exec, &cells.lattice(exec)?, regions))?;
    shape_tables(py, &totals.shapes, threads)
}

/// Each region's number of pixels with data, and their means and standard deviations.
#[pyfunction]
fn region_moments<'py>(
    dense: PyReadonlyArray2<'py, i32>,
    regions: usize,
    pixels: &Bound<'py, PyAny>,
    mask: Option<PyReadonlyArray2<'py, bool>>,
    threads: Option<usize>,
) -> PyResult<(Vector<'py, f64>, Table<'py, f64>, Table<'py, f64>)> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let mask = mask.as_ref().map(|mask| mask.as_slice()).transpose()?;
    macro_rules! measure_as {
        ($($real:ty),*) => {
            $(if let Ok(array) = pixels.extract::<PyReadonlyArray3<$real>>() {
                let pixels = Pixels { values: array.as_slice()?, channels: array.shape()[2], mask };
                run(py, threads, |exec| {
                    graph::measure(exec, &cells.lattice(exec)?, regions, pixels, f64::from)
                })?
            } else)* {
                return Err(PyTypeError::new_err("pixels must be 3-D, of a type that fits float64"));
            }
        };
    }
    let totals = measure_as!(u8, u16, i16, f32, f64);
    let (counts, means, deviations) = run(py, threads, |exec| {
        Ok((
            memory::collect((0..regions).map(|region| totals.of(region)[0].count))?,
            column(exec, &totals.summaries, Moments::mean)?,
            column(exec, &totals.summaries, Moments::deviation)?,
        ))
    })?;
    let channels = totals.stride;
    Ok((counts.into_pyarray(py), table(py, means, channels), table(py, deviations, channels)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(number_labels, module)?)?;
    module.add_function(wrap_pyfunction!(borders, module)?)?;
    module.add_function(wrap_pyfunction!(overlaps, module)?)?;
    module.add_function(wrap_pyfunction!(region_shapes, module)?)?;
    module.add_function(wrap_pyfunction!(region_moments, module)?)
}
