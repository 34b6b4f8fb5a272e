//! The Python extension module `bass_rs._core`. The package adapts the arrays for it.
//!
//! A type whose name begins with `Py` is the Python form of its namesake.

mod exec;
mod fit;
mod graph;
mod hierarchy;
mod image;
mod leaves;
mod maps;
mod pool;
mod problem;
mod slic;
mod sums;
mod tiles;
#[cfg(feature = "tuning")]
mod tuning;
mod video;
mod window;

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(text) => PyValueError::new_err(text),
            Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
            Error::Interrupted(reason) => match reason.downcast::<PyErr>() {
                Ok(raised) => *raised,
                Err(other) => PyRuntimeError::new_err(other.to_string()),
            },
        }
    }
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    exec::register(module)?;
    image::register(module)?;
    graph::register(module)?;
    window::register(module)?;
    sums::register(module)?;
    pool::register(module)?;
    maps::register(module)?;
    problem::register(module)?;
    fit::register(module)?;
    tiles::register(module)?;
    #[cfg(feature = "tuning")]
    tuning::register(module)?;
    video::register(module)?;
    slic::register(module)?;
    leaves::register(module)?;
    hierarchy::register(module)
}
