//! The tracker.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::exec::run;
use super::image::PyFeatures;
use super::problem::PyLabels;
use crate::api::Request;
use crate::video::Tracker;

#[pyclass(name = "Tracker", module = "bass_rs._core")]
struct PyTracker(Tracker);

#[pymethods]
impl PyTracker {
    #[new]
    fn new(request: Request) -> PyResult<Self> {
        Ok(Self(Tracker::new(request.settings()?, request.start_label)))
    }

    fn begin<'py>(
        &mut self,
        py: Python<'py>,
        features: &mut PyFeatures,
        threads: Option<usize>,
    ) -> PyResult<PyLabels<'py>> {
        Ok(run(py, threads, |exec| self.0.begin(exec, &mut features.0))?.into_pyarray(py))
    }

    fn follow<'py>(
        &mut self,
        py: Python<'py>,
        features: &mut PyFeatures,
        threads: Option<usize>,
    ) -> PyResult<Option<PyLabels<'py>>> {
        let ids = run(py, threads, |exec| self.0.follow(exec, &mut features.0))?;
        Ok(ids.map(|ids| ids.into_pyarray(py)))
    }

    fn rescale(
        &mut self,
        py: Python<'_>,
        features: &mut PyFeatures,
        threads: Option<usize>,
    ) -> PyResult<()> {
        run(py, threads, |exec| self.0.rescale(exec, &mut features.0))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyTracker>()
}
