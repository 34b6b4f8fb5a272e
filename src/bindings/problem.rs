//! The package's `Request` and `Problem` as the core's, and `segment`.

use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;

use super::exec::run;
use super::image::{PyImage, PyScaling};
use super::maps::{PyCells, PyEdges, slice};
use crate::api::{DEFAULT_COUNT, Problem, Request, Tile};
use crate::bass::Priors;

pub type PyLabels<'py> = Bound<'py, PyArrayDyn<i32>>;

impl FromPyObject<'_, '_> for Request {
    type Error = PyErr;

    fn extract(fields: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let (n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label) =
            fields.extract()?;
        let priors = Option::<Priors>::unwrap_or_default(priors);
        Ok(Self { n_segments, area, min_area, max_area, adaptive, regularity, priors, start_label })
    }
}

#[derive(FromPyObject)]
pub struct PyProblem<'py> {
    image: PyImage<'py>,
    request: Request,
    edges: PyEdges<'py>,
    within: Option<PyCells<'py>>,
    init: Option<PyCells<'py>>,
    scaling: Option<PyScaling>,
    tile: Option<(usize, usize, Option<f32>)>,
}

impl PyProblem<'_> {
    pub fn problem(&self, threads: Option<usize>) -> PyResult<Problem<'_>> {
        let number = |cells: &Option<PyCells>| cells.as_ref().map(|it| it.numbered(threads));
        Ok(Problem {
            source: self.image.source(self.scaling.clone())?,
            request: self.request,
            edges: slice(&self.edges)?,
            within: number(&self.within).transpose()?,
            init: number(&self.init).transpose()?,
            tile: self.tile.map(|(count, slack, lowest_edge)| Tile { count, slack, lowest_edge }),
        })
    }
}

#[pyfunction]
fn check_request(request: Request) -> PyResult<()> {
    Ok(request.settings().map(drop)?)
}

/// The name of each field of `Priors`, and the least and the most that it may be.
#[pyfunction]
fn prior_ranges() -> Vec<(&'static str, f64, f64)> {
    Priors::default().fields().map(|(name, _, [least, most])| (name, least, most)).into()
}

#[pyfunction]
fn segment<'py>(
    py: Python<'py>,
    problem: PyProblem,
    threads: Option<usize>,
) -> PyResult<PyLabels<'py>> {
    let problem = problem.problem(threads)?;
    Ok(run(py, threads, |exec| problem.segment(exec))?.into_pyarray(py))
}

/// Solves one problem after another, and gives up the GIL only once. Returns the labels up to the
/// first failure, and that.
#[pyfunction]
fn segment_each<'py>(
    py: Python<'py>,
    problems: Vec<PyProblem>,
    threads: Option<usize>,
) -> PyResult<(Vec<PyLabels<'py>>, Option<PyErr>)> {
    let problems: Vec<_> =
        problems.iter().map(|it| it.problem(threads)).collect::<PyResult<_>>()?;
    let mut maps = Vec::with_capacity(problems.len());
    let outcome = run(py, threads, |exec| {
        problems.into_iter().try_for_each(|it| it.segment(exec).map(|labels| maps.push(labels)))
    });
    Ok((maps.into_iter().map(|labels| labels.into_pyarray(py)).collect(), outcome.err()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("DEFAULT_COUNT", DEFAULT_COUNT)?;
    module.add_function(wrap_pyfunction!(check_request, module)?)?;
    module.add_function(wrap_pyfunction!(prior_ranges, module)?)?;
    module.add_function(wrap_pyfunction!(segment, module)?)?;
    module.add_function(wrap_pyfunction!(segment_each, module)?)
}
