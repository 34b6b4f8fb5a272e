//! Arrays in, features out.

use numpy::{PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::exec::{run, run_pass};
use crate::image::{self, Band, Features, Grid, Layout, Number, Raster, Scaling};
use crate::memory;

#[pyclass(name = "Features", module = "bass_rs._core")]
pub struct PyFeatures(pub Features);

#[pymethods]
impl PyFeatures {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.grid.shape())
    }

    #[getter]
    fn channels(&self) -> usize {
        self.0.channels
    }

    #[getter]
    fn present(&self) -> usize {
        self.0.present()
    }

    /// Both maps are C-contiguous and of the image's size, and no zone is negative.
    fn steer(
        &mut self,
        edges: Option<PyReadonlyArrayDyn<u8>>,
        zones: Option<PyReadonlyArrayDyn<i32>>,
    ) -> PyResult<()> {
        if let Some(edges) = edges {
            self.0.edges = Some(memory::copy(edges.as_slice()?)?);
        }
        if let Some(zones) = zones {
            self.0.zones = Some(memory::copy(bytemuck::cast_slice(zones.as_slice()?))?);
        }
        Ok(())
    }

    #[pyo3(signature = (threads=Some(1)))]
    fn to_array<'py>(
        &self,
        py: Python<'py>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        let values = run(py, threads, |exec| self.0.to_floats(exec))?;
        PyArray1::from_vec(py, values)
            .reshape([self.0.grid.shape(), vec![self.0.channels]].concat())
    }
}

/// The bytes that an array spans, its `dtype.str`, its shape and strides with the bands last,
/// and its spacing.
#[derive(FromPyObject)]
pub struct Pixels<'py>(PyReadonlyArray1<'py, u8>, String, Vec<usize>, Vec<isize>, Vec<f64>);

impl Pixels<'_> {
    pub fn raster(&self) -> PyResult<Raster<'_>> {
        let Self(bytes, dtype, shape, strides, spacing) = self;
        let number = match dtype.trim_start_matches(['<', '>', '|']) {
            "b1" => Number::Bool,
            "u1" => Number::U8,
            "u2" => Number::U16,
            "u4" => Number::U32,
            "u8" => Number::U64,
            "i1" => Number::I8,
            "i2" => Number::I16,
            "i4" => Number::I32,
            "i8" => Number::I64,
            "f2" => Number::F16,
            "f4" => Number::F32,
            "f8" => Number::F64,
            _ => return Err(PyValueError::new_err(format!("image has dtype {dtype}"))),
        };
        let big_endian = dtype.starts_with('>');
        let (&bands, shape) = shape.split_last().unwrap_or((&0, &[]));
        let grid = Grid::of_shape(shape)?.with_spacing(spacing)?;
        let mut layout = Layout { number, big_endian, grid, bands, strides: [0; 4] };
        let axes = layout.strides.iter_mut().rev().zip(strides.iter().rev());
        axes.for_each(|(stride, &given)| *stride = given);
        Ok(Raster::new(bytes.as_slice()?, layout)?)
    }
}

pub type Mask<'py> = Option<PyReadonlyArrayDyn<'py, bool>>;

pub fn mask_of<'a>(mask: &'a Mask, raster: &Raster) -> PyResult<Option<&'a [bool]>> {
    let Some(mask) = mask else { return Ok(None) };
    let view = mask.as_array();
    let fitting = view.to_slice().filter(|_| view.shape() == raster.grid().shape());
    let misfit = || PyValueError::new_err("mask must be C-contiguous and of the image's size");
    fitting.ok_or_else(misfit).map(Some)
}

/// A scaling as plain values, which pickle: the sRGB factor, or else the bands and two matrices.
type Parameters = (Option<f64>, Vec<(usize, [f64; 6])>, Vec<Vec<f32>>, Vec<Vec<f32>>);

fn to_parameters(scaling: Scaling) -> Parameters {
    let plain = |band: &Band| (band.index, band.fields());
    match scaling {
        Scaling::Srgb { factor } => (Some(factor), vec![], vec![], vec![]),
        Scaling::Linear { bands, weights, loadings } => {
            (None, bands.iter().map(plain).collect(), weights, loadings)
        }
    }
}

fn from_parameters((factor, bands, weights, loadings): Parameters) -> Scaling {
    let band = |(index, fields)| Band::from_fields(index, fields);
    match factor {
        Some(factor) => Scaling::Srgb { factor },
        None => Scaling::Linear { bands: bands.into_iter().map(band).collect(), weights, loadings },
    }
}

#[pyfunction]
fn scaling(py: Python, pixels: Pixels, mask: Mask, threads: Option<usize>) -> PyResult<Parameters> {
    let raster = pixels.raster()?;
    let mask = mask_of(&mask, &raster)?;
    run(py, threads, |exec| Scaling::estimate(exec, &raster, mask).map(to_parameters))
}

#[pyfunction]
fn features(
    py: Python,
    pixels: Pixels,
    mask: Mask,
    scaling: Option<Parameters>,
    threads: Option<usize>,
) -> PyResult<PyFeatures> {
    let raster = pixels.raster()?;
    let mask = mask_of(&mask, &raster)?;
    run_pass(py, threads, raster.grid().pixels() * raster.bands(), |exec| {
        let scaling = match scaling {
            Some(given) => from_parameters(given),
            None => Scaling::estimate(exec, &raster, mask)?,
        };
        scaling.apply(exec, &raster, mask).map(PyFeatures)
    })
}

#[pyfunction]
fn without_data<'py>(
    py: Python<'py>,
    pixels: Pixels,
    threads: Option<usize>,
) -> PyResult<Option<Bound<'py, PyArrayDyn<bool>>>> {
    let raster = pixels.raster()?;
    let (grid, bands) = (raster.grid(), raster.bands());
    let missing =
        run_pass(py, threads, grid.pixels() * bands, |exec| image::without_data(exec, &raster))?;
    missing.map(|missing| PyArray1::from_vec(py, missing).reshape(grid.shape())).transpose()
}

#[pyfunction]
fn edge_levels<'py>(
    strengths: PyReadonlyArrayDyn<'py, f32>,
    lowest: f64,
) -> PyResult<Option<Bound<'py, PyArray1<u8>>>> {
    let (py, strengths) = (strengths.py(), strengths.as_slice()?);
    let levels =
        run_pass(py, Some(1), strengths.len(), |exec| image::edge_levels(exec, strengths, lowest))?;
    Ok(levels.map(|levels| PyArray1::from_vec(py, levels)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyFeatures>()?;
    module.add_function(wrap_pyfunction!(scaling, module)?)?;
    module.add_function(wrap_pyfunction!(features, module)?)?;
    module.add_function(wrap_pyfunction!(edge_levels, module)?)?;
    module.add_function(wrap_pyfunction!(without_data, module)?)
}
