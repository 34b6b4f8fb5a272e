//! A `Canvas` that Python keeps between strokes.

use std::sync::{Mutex, MutexGuard, PoisonError};

use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::exec::run;
use super::image::PyImage;
use super::maps::{PyCells, PyEdges, slice, with_type};
use crate::api::{Canvas, Filled, Request};

#[pyclass(frozen, name = "Canvas", module = "bass_rs._core")]
pub struct PyCanvas {
    shape: Vec<usize>,
    canvas: Mutex<Canvas>,
}

impl PyCanvas {
    /// Its holder may need the GIL, so a thread that could have to wait must not hold that.
    pub fn lock(&self) -> MutexGuard<'_, Canvas> {
        self.canvas.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl PyCanvas {
    #[new]
    fn new(
        py: Python,
        image: PyImage,
        labels: Option<PyCells>,
        request: Request,
        edges: PyEdges,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let regions = labels.map(|cells| cells.numbered(threads)).transpose()?;
        let (source, edges) = (image.source(None)?, slice(&edges)?);
        let shape = source.grid().shape();
        let canvas = run(py, threads, |exec| Canvas::new(exec, source, regions, request, edges))?;
        Ok(Self { shape, canvas: Mutex::new(canvas) })
    }

    #[staticmethod]
    fn usual_area(pixels: usize, is_volume: bool) -> f64 {
        Canvas::usual_area(pixels, is_volume)
    }

    /// The classes, in the type of the marks, and perhaps the confidence.
    fn fill<'py>(
        &self,
        marks: Bound<'py, PyAny>,
        with_confidence: bool,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, shape) = (marks.py(), &self.shape);
        with_type!(marks as PyReadonlyArrayDyn<u8, u16, i32, i64, u32, u64, i8, i16>, {
            if marks.as_array().shape() != shape {
                return Err(PyValueError::new_err("marks must have the image's shape"));
            }
            let marks = marks.as_slice()?;
            let Filled { classes, confidence } =
                run(py, threads, |exec| self.lock().fill(exec, marks, with_confidence))?;
            let confidence = confidence.map(|map| map.into_pyarray(py).reshape(&shape[..]));
            let maps = (classes.into_pyarray(py).reshape(&shape[..])?, confidence.transpose()?);
            Ok(maps.into_pyobject(py)?.into_any())
        })
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyCanvas>()
}
