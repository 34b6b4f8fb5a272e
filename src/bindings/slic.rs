//! SLIC superpixels.

use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;

use super::exec::run;
use super::image::PyFeatures;

#[pyfunction]
fn slic<'py>(
    py: Python<'py>,
    features: &PyFeatures,
    n_segments: usize,
    compactness: f64,
    start_label: i32,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<i32>>> {
    let labels = run(py, threads, |exec| {
        crate::slic::slic(exec, &features.0, n_segments, compactness, start_label)
    })?;
    Ok(labels.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(slic, module)?)
}
