//! The tracker.

use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;

use super::bass::PySettings;
use super::exec::run;
use super::image::PyFeatures;
use crate::video::Tracker;

type Labels<'py> = Bound<'py, PyArrayDyn<i32>>;

#[pyclass(name = "Tracker", module = "bass_rs._core")]
struct PyTracker(Tracker);

#[pymethods]
impl PyTracker {
    #[new]
    fn new(settings: &PySettings, start_label: i32) -> Self {
        Self(Tracker::new(settings.0, start_label))
    }

    fn begin<'py>(
        &mut self,
        py: Python<'py>,
        features: &mut PyFeatures,
        threads: Option<usize>,
    ) -> PyResult<Labels<'py>> {
        Ok(run(py, threads, |exec| self.0.begin(exec, &mut features.0))?.into_pyarray(py))
    }

    fn follow<'py>(
        &mut self,
        py: Python<'py>,
        features: &mut PyFeatures,
        threads: Option<usize>,
    ) -> PyResult<Option<Labels<'py>>> {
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
