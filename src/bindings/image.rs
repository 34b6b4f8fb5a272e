//! Arrays in, features out.

use numpy::{PyArrayMethods, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::exec::run;
use crate::image::Features;

#[pyclass(name = "Features", module = "bass_rs._core", frozen)]
pub struct PyFeatures(pub Features);

#[pymethods]
impl PyFeatures {
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.height, self.0.width)
    }
}

#[pyfunction]
fn features(
    py: Python<'_>,
    pixels: PyReadonlyArray3<'_, u8>,
    mask: Option<PyReadonlyArray2<'_, bool>>,
    threads: Option<usize>,
) -> PyResult<PyFeatures> {
    let (width, rgb) = (pixels.shape()[1], pixels.as_slice()?.as_chunks().0);
    let mut features = run(py, threads, |exec| Features::from_srgb(exec, rgb, width))?;
    features.mask = mask.map(|mask| mask.to_vec()).transpose()?;
    Ok(PyFeatures(features))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyFeatures>()?;
    module.add_function(wrap_pyfunction!(features, module)?)
}
