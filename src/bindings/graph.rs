//! Label maps in, tables of regions out.

use ndarray::Array2;
use numpy::{
    Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2, PyReadonlyArray3,
    PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::exec::run;
use crate::exec::Executor;
use crate::graph::{self, Moments, Pair, Pixels, Shape};
use crate::image::Grid;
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
        Lattice::from_rows(
            exec,
            Grid::plane(self.cells.len() / self.width, self.width),
            |y, row| {
                row.copy_from_slice(&self.cells[y * self.width..][..self.width]);
            },
        )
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

/// Evaluates `$body` with `$array` as the first of the `$types` that it is, or else raises.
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

type Pairs<'py> = (Table<'py, i64>, Vector<'py, i64>);
type Borders<'py> = (Table<'py, i64>, Vector<'py, i64>, Option<Vector<'py, f64>>);

fn pair_tables<'py>(
    py: Python<'py>,
    pairs: &[Pair],
    threads: Option<usize>,
) -> PyResult<Pairs<'py>> {
    let (regions, counts) = run(py, threads, |exec| {
        let regions = column(exec, pairs, |pair| pair.regions.map(i64::from))?;
        Ok((regions, column(exec, pairs, |pair| pair.count as i64)?))
    })?;
    Ok((table(py, regions.into_flattened(), 2), counts.into_pyarray(py)))
}

/// The regions that touch, the lengths of their borders, and the mean of `edges` along those.
#[pyfunction]
fn borders<'py>(
    dense: PyReadonlyArray2<'py, i32>,
    edges: Option<PyReadonlyArray2<'py, f32>>,
    threads: Option<usize>,
) -> PyResult<Borders<'py>> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let edges = edges.as_ref().map(|edges| edges.as_slice()).transpose()?;
    let (pairs, strengths) = run(py, threads, |exec| {
        let lattice = cells.lattice(exec)?;
        let Some(edges) = edges else {
            return Ok((graph::borders(exec, &lattice, |_, _| 0)?, None));
        };
        let pairs = graph::borders_on_map(exec, &lattice, edges)?;
        let mean = |pair: &Pair| pair.weight as f64 / (pair.count * graph::FULL_STRENGTH) as f64;
        column(exec, &pairs, mean).map(|strengths| (pairs, Some(strengths)))
    })?;
    let (regions, lengths) = pair_tables(py, &pairs, threads)?;
    Ok((regions, lengths, strengths.map(|strengths| strengths.into_pyarray(py))))
}

/// The regions of two maps of one size that overlap, and by how many pixels.
#[pyfunction]
fn overlaps<'py>(
    first: PyReadonlyArray2<'py, i32>,
    second: PyReadonlyArray2<'py, i32>,
    threads: Option<usize>,
) -> PyResult<Pairs<'py>> {
    let (a, b) = (Dense::new(&first)?, Dense::new(&second)?);
    let pairs = run(first.py(), threads, |exec| graph::overlaps(exec, a.cells, b.cells))?;
    pair_tables(first.py(), &pairs, threads)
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

/// For each region and band, the number of values, their mean and their standard deviation.
#[pyfunction]
fn region_moments<'py>(
    dense: PyReadonlyArray2<'py, i32>,
    regions: usize,
    pixels: &Bound<'py, PyAny>,
    mask: Option<PyReadonlyArray2<'py, bool>>,
    threads: Option<usize>,
) -> PyResult<(Table<'py, f64>, Table<'py, f64>, Table<'py, f64>)> {
    let (py, cells) = (dense.py(), Dense::new(&dense)?);
    let mask = mask.as_ref().map(|mask| mask.as_slice()).transpose()?;
    let totals = with_type!(pixels as PyReadonlyArray3<u8, u16, i16, i32, f32, f64>, {
        let pixels = Pixels { values: pixels.as_slice()?, channels: pixels.shape()[2], mask };
        run(py, threads, |exec| {
            graph::measure(exec, &cells.lattice(exec)?, regions, pixels, f64::from)
        })?
    });
    let columns = run(py, threads, |exec| {
        Ok([
            column(exec, &totals.summaries, |moments| moments.count)?,
            column(exec, &totals.summaries, Moments::mean)?,
            column(exec, &totals.summaries, Moments::deviation)?,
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
