//! SLIC superpixels.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::exec::run;
use super::image::PyImage;
use super::problem::PyLabels;

#[pyfunction]
fn slic<'py>(
    py: Python<'py>,
    image: PyImage,
    n_segments: usize,
    compactness: f64,
    start_label: i32,
    threads: Option<usize>,
) -> PyResult<PyLabels<'py>> {
    let source = image.source(None)?;
    let labels = run(py, threads, |exec| {
        crate::slic::slic(exec, &source.features(exec)?, n_segments, compactness, start_label)
    })?;
    Ok(labels.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(slic, module)?)
}
