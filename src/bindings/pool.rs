//! A label map and values in, a statistic of each region out.

use numpy::{IntoPyArray, PyReadonlyArray3, PyReadonlyArray5, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::exec::run;
use super::maps::{PyMask, PyVector, slice, with_type};
use crate::regions::{self, Crop, Labels, Statistic, ValueMap, Values};

/// The result for each layer, region and channel.
///
/// `labels` has planes, rows and columns. `values` has layers before those, and channels after.
/// `how` is a statistic's name and a quantile's share. `crop` has the fields of a `Crop`.
#[pyfunction]
fn pool<'py>(
    labels: &Bound<'py, PyAny>,
    background: Option<u64>,
    values: &Bound<'py, PyAny>,
    mask: PyMask,
    how: (String, f64),
    crop: Option<[[usize; 3]; 3]>,
    threads: Option<usize>,
) -> PyResult<PyVector<'py, f64>> {
    let statistic = match how.0.as_str() {
        "mean" => Statistic::Mean,
        "sum" => Statistic::Sum,
        "min" => Statistic::Min,
        "max" => Statistic::Max,
        "quantile" => Statistic::Quantile(how.1),
        "mode" => Statistic::Mode,
        _ => return Err(PyValueError::new_err(format!("how is {how:?}"))),
    };
    let crop = crop.map(|[start, map, grid]| Crop { start, map, grid });
    let (py, mask) = (labels.py(), slice(&mask)?);
    with_type!(values as PyReadonlyArray5<u8, f32, f64, u16, i16, i32>, {
        let shape = values.shape().try_into().expect("five axes");
        let grid = ValueMap { values: values.as_slice()?, shape, mask };
        Ok(pool_grid(labels, background, crop, &grid, statistic, threads)?.into_pyarray(py))
    })
}

fn pool_grid(
    labels: &Bound<'_, PyAny>,
    background: Option<u64>,
    crop: Option<Crop>,
    grid: &dyn Values,
    statistic: Statistic,
    threads: Option<usize>,
) -> PyResult<Vec<f64>> {
    let py = labels.py();
    with_type!(labels as PyReadonlyArray3<i32, i64, u8, u16, u32, u64, i8, i16>, {
        let shape = labels.shape().try_into().expect("three axes");
        let labels = Labels { cells: labels.as_slice()?, shape, background, crop };
        run(py, threads, |exec| regions::pool(exec, labels, grid, statistic))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pool, module)?)
}
