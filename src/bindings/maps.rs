//! Label maps and edge maps in.

use std::ops::Range;

use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::exec::run_pass;
use crate::api::maps;
use crate::image::Grid;
use crate::regions::{self, Numbering};
use crate::{Error, Result};

pub type PyVector<'py, T> = Bound<'py, PyArray1<T>>;
pub type PyMask<'py> = Option<PyReadonlyArrayDyn<'py, bool>>;
pub type PyEdges<'py> = Option<PyReadonlyArrayDyn<'py, f32>>;

/// The values of a C-contiguous array, if there is one.
pub fn slice<'a, T: Element>(map: &'a Option<PyReadonlyArrayDyn<T>>) -> PyResult<Option<&'a [T]>> {
    Ok(map.as_ref().map(|map| map.as_slice()).transpose()?)
}

/// Not `Grid::of_shape`, since a map with a frame around it may exceed its limits.
pub fn grid_of<T: Element>(map: &PyReadonlyArrayDyn<T>) -> Result<Grid> {
    match *map.shape() {
        [height, width] => Ok(Grid::plane(height, width)),
        [depth, height, width] => Ok(Grid::volume(depth, height, width)),
        _ => Err(Error::Invalid("labels must have 2 or 3 axes".into())),
    }
}

#[derive(FromPyObject)]
pub struct PyRange {
    start: usize,
    stop: usize,
}

/// The ranges of (x, y, z) in a box, which Python gives as a slice for each axis of an array.
pub fn ranges(slices: &[PyRange]) -> [Range<usize>; 3] {
    let mut axes = slices.iter().rev().map(|slice| slice.start..slice.stop);
    [(); 3].map(|()| axes.next().unwrap_or(0..1))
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

#[derive(FromPyObject)]
pub struct PyCells<'py> {
    values: Bound<'py, PyAny>,
    background: Option<u64>,
    mask: PyMask<'py>,
}

impl PyCells<'_> {
    pub fn numbered(&self, threads: Option<usize>) -> PyResult<Numbering> {
        let (py, labels, background) = (self.values.py(), &self.values, self.background);
        let mask = slice(&self.mask)?;
        with_type!(labels as PyReadonlyArrayDyn<i32, i64, u8, u16, u32, u64, i8, i16>, {
            let cells = labels.as_slice()?;
            run_pass(py, threads, cells.len(), |exec| {
                let mut regions = regions::number_labels(exec, cells, background)?;
                maps::leave_out(exec, &mut regions, mask).map(|()| regions)
            })
        })
    }
}

/// The distinct labels, and each pixel's index among them.
#[pyfunction]
fn number_labels<'py>(
    py: Python<'py>,
    cells: PyCells,
    threads: Option<usize>,
) -> PyResult<(PyVector<'py, u64>, PyVector<'py, i32>)> {
    let Numbering { ids, dense } = cells.numbered(threads)?;
    Ok((ids.into_pyarray(py), dense.into_pyarray(py)))
}

#[pyfunction]
fn lowest_edge(py: Python, edges: PyReadonlyArrayDyn<f32>, mask: PyMask) -> PyResult<f32> {
    let (edges, mask) = (edges.as_slice()?, slice(&mask)?);
    run_pass(py, Some(1), edges.len(), |exec| maps::lowest_edge(exec, edges, mask, |has| has))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(number_labels, module)?)?;
    module.add_function(wrap_pyfunction!(lowest_edge, module)?)
}
