//! A fit with its posterior, and the sampler. Positions go out as (row, column) or
//! (plane, row, column).

use ndarray::{Array2, Array3};
use numpy::{IntoPyArray, PyArray2, PyArray3, PyArrayDyn};
use pyo3::prelude::*;

use super::exec::run;
use super::image::floats;
use super::problem::{PyLabels, PyProblem};
use crate::api::Solution;
use crate::bass::{Fit, Nig, Niw, Sampler};
use crate::image::{Features, UNIT};
use crate::memory;
use crate::stats::{DepthSums, PlaceSums, Statistics};

/// A row for each superpixel, and one for each of its channels.
type Tables<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray3<f64>>);

#[pyclass(name = "Fit", module = "bass_rs._core", frozen)]
struct PyFit {
    features: Features,
    fit: Fit,
    start_label: i32,
    /// Seconds by stage, and the seconds spent in parallel steps.
    #[pyo3(get)]
    profile: (Vec<(&'static str, f64)>, f64),
}

#[pymethods]
impl PyFit {
    #[new]
    fn new(py: Python<'_>, problem: PyProblem, threads: Option<usize>) -> PyResult<Self> {
        let problem = problem.problem(threads)?;
        run(py, threads, |exec| {
            exec.keep_profile();
            let Solution { features, fit, start_label } = problem.solve(exec)?;
            let profile = exec.profile();
            let stages = profile.stages.iter().map(|(name, time)| (*name, time.as_secs_f64()));
            let profile = (stages.collect(), profile.parallel.as_secs_f64());
            Ok(Self { features, fit, start_label, profile })
        })
    }

    #[getter]
    fn count(&self) -> usize {
        self.fit.count()
    }

    #[getter]
    fn log_alpha(&self) -> f64 {
        self.fit.model.log_alpha
    }

    #[getter]
    fn history(&self) -> Vec<(usize, usize, usize, usize)> {
        let rounds = self.fit.history.iter();
        rounds.map(|round| (round.count, round.splits, round.merges, round.moved)).collect()
    }

    fn labels<'py>(&self, py: Python<'py>, threads: Option<usize>) -> PyResult<PyLabels<'py>> {
        Ok(run(py, threads, |exec| self.fit.labels.to_array(exec, self.start_label))?
            .into_pyarray(py))
    }

    fn features<'py>(
        &self,
        py: Python<'py>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        floats(py, &self.features, threads)
    }

    /// The statistics, the prior and the posterior.
    fn tables<'py>(&self, py: Python<'py>, threads: Option<usize>) -> PyResult<[Tables<'py>; 3]> {
        let statistics = &run(py, threads, |exec| self.fit.statistics(exec, &self.features))?;
        Ok([self.sums(py, statistics)?, self.prior(py)?, self.posterior(py, statistics)?])
    }
}

impl PyFit {
    /// Rows of n, the sums of the positions and those of their products; and for each channel the
    /// sum and the sum of squares.
    fn sums<'py>(&self, py: Python<'py>, statistics: &Statistics) -> PyResult<Tables<'py>> {
        let unit = f64::from(UNIT);
        let axes = self.fit.labels.rows().grid().array_axes();
        tables(
            py,
            [statistics.regions(), 1 + axes.len() * (1 + axes.len())],
            self.fit.model.channels.len(),
            |region| {
                let PlaceSums { n, x, y, xy, xx, yy } = statistics.places[region];
                let DepthSums { z, xz, yz, zz } =
                    statistics.depths.as_ref().map(|depths| depths[region]).unwrap_or_default();
                let products = [xx, xy.into(), yy, xz.into(), yz.into(), zz].map(|sum| sum as f64);
                let place =
                    [n as f64].into_iter().chain(vector([x, y, z].map(|sum| sum as f64), axes));
                let channels = statistics
                    .colours_of(region)
                    .iter()
                    .flat_map(|sums| sums.values.into_iter().zip(sums.squares));
                (
                    place.chain(matrix(products, axes)),
                    channels
                        .map(|(sum, squares)| [sum as f64 / unit, squares as f64 / (unit * unit)]),
                )
            },
        )
    }

    /// One row in the layout of `posterior`.
    fn prior<'py>(&self, py: Python<'py>) -> PyResult<Tables<'py>> {
        let (model, axes) = (&self.fit.model, self.fit.labels.rows().grid().array_axes());
        tables(
            py,
            [1, place_row(model.place, axes, 0.0, 0.0).count()],
            model.channels.len(),
            |_| {
                (
                    place_row(model.place, axes, model.concentration(0.0), 0.0),
                    model.channels.iter().copied().map(channel_row),
                )
            },
        )
    }

    fn posterior<'py>(&self, py: Python<'py>, statistics: &Statistics) -> PyResult<Tables<'py>> {
        let model = &self.fit.model;
        let axes = self.fit.labels.rows().grid().array_axes();
        tables(
            py,
            [statistics.regions(), place_row(model.place, axes, 0.0, 0.0).count()],
            model.channels.len(),
            |region| {
                let posterior = model.posterior(statistics, region);
                let place = place_row(
                    posterior.place,
                    axes,
                    posterior.concentration,
                    posterior.log_marginal,
                );
                (place, posterior.channels.into_iter().map(channel_row))
            },
        )
    }
}

/// The entries for these `axes`, in their order.
fn vector(entries: [f64; 3], axes: &[usize]) -> impl Iterator<Item = f64> {
    axes.iter().map(move |&axis| entries[axis])
}

/// Every entry of a symmetric matrix for these `axes`.
fn matrix([xx, xy, yy, xz, yz, zz]: [f64; 6], axes: &[usize]) -> impl Iterator<Item = f64> {
    let rows = [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]];
    axes.iter().flat_map(move |&axis| vector(rows[axis], axes))
}

fn place_row(
    niw: Niw,
    axes: &[usize],
    concentration: f64,
    log_marginal: f64,
) -> impl Iterator<Item = f64> {
    let numbers = [niw.kappa, niw.nu, concentration, log_marginal].into_iter();
    let matrices = matrix(niw.lambda, axes).chain(matrix(niw.covariance_mode(), axes));
    numbers.chain(vector(niw.m, axes)).chain(matrices)
}

fn channel_row(nig: Nig) -> [f64; 5] {
    [nig.m, nig.kappa, nig.a, nig.b, nig.variance_mode()]
}

/// Arrays of shape (regions, columns) and (regions, channels, C).
fn tables<'py, const C: usize, P: Iterator<Item = f64>, I: Iterator<Item = [f64; C]>>(
    py: Python<'py>,
    [regions, columns]: [usize; 2],
    channels: usize,
    row: impl Fn(usize) -> (P, I) + Sync,
) -> PyResult<Tables<'py>> {
    let (places, colours) = run(py, Some(1), |exec| {
        let mut places = memory::with_capacity(regions * columns)?;
        let mut colours = memory::with_capacity(regions * channels * C)?;
        for (place, colour) in (0..regions).map(&row) {
            places.extend(place);
            colours.extend(colour.take(channels).flatten());
            exec.checkpoint()?;
        }
        Ok((places, colours))
    })?;
    let places = Array2::from_shape_vec((regions, columns), places).expect("whole rows");
    let colours = Array3::from_shape_vec((regions, channels, C), colours).expect("whole rows");
    Ok((places.into_pyarray(py), colours.into_pyarray(py)))
}

#[pyclass(name = "Sampler", module = "bass_rs._core")]
struct PySampler {
    features: Features,
    sampler: Sampler,
    start_label: i32,
}

#[pymethods]
impl PySampler {
    #[new]
    fn new(
        py: Python<'_>,
        problem: PyProblem,
        seed: u64,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let problem = problem.problem(threads)?;
        run(py, threads, |exec| {
            let Solution { features, fit, start_label } = problem.solve(exec)?;
            Ok(Self { sampler: Sampler::new(exec, &features, fit, seed)?, features, start_label })
        })
    }

    fn draw<'py>(
        &mut self,
        py: Python<'py>,
        sweeps: usize,
        threads: Option<usize>,
    ) -> PyResult<PyLabels<'py>> {
        let labels = run(py, threads, |exec| {
            self.sampler.advance(exec, &self.features, sweeps)?;
            self.sampler.lattice().to_array(exec, self.start_label)
        })?;
        Ok(labels.into_pyarray(py))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyFit>()?;
    module.add_class::<PySampler>()
}
