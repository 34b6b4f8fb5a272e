//! Running the core without the GIL, yet open to Ctrl-C.

use std::sync::atomic::{AtomicUsize, Ordering};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::exec::{Executor, Vectors};
use crate::{Error, Result};

/// An index into `Vectors::available`. Not behind a lock, which a forked child could find held.
static FORCED_VECTORS: AtomicUsize = AtomicUsize::new(NOT_FORCED);
const NOT_FORCED: usize = usize::MAX;

fn executor(threads: Option<usize>) -> Executor {
    let vectors = match FORCED_VECTORS.load(Ordering::Relaxed) {
        NOT_FORCED => Vectors::widest(),
        index => Vectors::available()[index].1,
    };
    Executor::new(threads).with_vectors(vectors).with_interrupt(|| {
        let signals = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
        signals.map_err(|raised| Error::Interrupted(raised.into()))
    })
}

pub fn run<R: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    work: impl FnOnce(&Executor) -> Result<R> + Send,
) -> PyResult<R> {
    let exec = executor(threads);
    Ok(py.detach(move || work(&exec))?)
}

/// For one pass over some `values`. Over a few, it takes less time than winning the GIL back.
pub fn run_pass<R: Send>(
    py: Python<'_>,
    threads: Option<usize>,
    values: usize,
    work: impl FnOnce(&Executor) -> Result<R> + Send,
) -> PyResult<R> {
    if values < 16_384 { Ok(work(&executor(Some(1)))?) } else { run(py, threads, work) }
}

/// The number of threads that `threads=None` stands for.
#[pyfunction]
fn cores() -> usize {
    Executor::new(None).workers()
}

#[pyfunction]
fn vector_levels() -> Vec<&'static str> {
    Vectors::available().into_iter().map(|(name, _)| name).collect()
}

#[pyfunction]
fn force_vector_level(name: Option<&str>) -> PyResult<()> {
    let known = vector_levels();
    let choice = known.iter().position(|&level| Some(level) == name);
    if let (Some(name), None) = (name, choice) {
        return Err(PyValueError::new_err(format!("level is {name:?}; this CPU has {known:?}")));
    }
    FORCED_VECTORS.store(choice.unwrap_or(NOT_FORCED), Ordering::Relaxed);
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cores, module)?)?;
    module.add_function(wrap_pyfunction!(vector_levels, module)?)?;
    module.add_function(wrap_pyfunction!(force_vector_level, module)?)
}
