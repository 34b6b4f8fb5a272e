//! The package's `Image` as the core's `Source`, and its features.

use numpy::{
    PyArray1, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArrayDyn,
    PyReadwriteArrayDyn, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::exec::{run, run_pass};
use super::maps::{PyMask, PyVector, slice};
use crate::api::Source;
use crate::image::{Features, Grid};
use crate::scaling::{self, Band, Number, Raster, Scaling, Storage, Weight};

#[derive(FromPyObject)]
pub struct PyImage<'py> {
    pixels: Bound<'py, PyUntypedArray>,
    span: PyReadonlyArrayDyn<'py, u8>,
    mask: PyMask<'py>,
    spacing: Option<Vec<f64>>,
    weights: Option<Vec<f64>>,
    were_bytes: bool,
}

impl PyImage<'_> {
    pub fn source(&self, scaling: Option<PyScaling>) -> PyResult<Source<'_>> {
        let dtype = self.pixels.dtype();
        let number = match (dtype.kind(), dtype.itemsize()) {
            (b'b', 1) => Number::Bool,
            (b'u', 1) => Number::U8,
            (b'u', 2) => Number::U16,
            (b'u', 4) => Number::U32,
            (b'u', 8) => Number::U64,
            (b'i', 1) => Number::I8,
            (b'i', 2) => Number::I16,
            (b'i', 4) => Number::I32,
            (b'i', 8) => Number::I64,
            (b'f', 2) => Number::F16,
            (b'f', 4) => Number::F32,
            (b'f', 8) => Number::F64,

            _ => return Err(PyValueError::new_err(format!("image has dtype {dtype}"))),
        };
        let big_endian =
            (dtype.is_native_byteorder() == Some(false)) != cfg!(target_endian = "big");
        let (&bands, shape) = self.pixels.shape().split_last().unwrap_or((&0, &[]));
        let grid = Grid::of_shape(shape)?;
        let grid = self.spacing.as_ref().map_or(Ok(grid), |spacing| grid.with_spacing(spacing))?;
        if self.mask.as_ref().is_some_and(|mask| mask.shape() != shape) {
            return Err(PyValueError::new_err("mask must have the image's size"));
        }
        let mut storage = Storage { number, big_endian, grid, bands, strides: [0; 4] };
        let axes = storage.strides.iter_mut().rev().zip(self.pixels.strides().iter().rev());
        axes.for_each(|(stride, &given)| *stride = given);
        let mut raster = Raster::new(self.span.as_slice()?, storage)?;
        raster.were_bytes = self.were_bytes;
        let weights = self.weights.as_ref().map_or(Ok(vec![]), |it| Weight::of_bands(it, bands))?;
        Ok(Source {
            raster,
            weights,
            mask: slice(&self.mask)?,
            scaling: scaling.map(from_parameters),
        })
    }
}

#[pyclass(name = "Features", module = "bass_rs._core")]
pub struct PyFeatures(pub Features);

#[pymethods]
impl PyFeatures {
    #[new]
    fn new(
        py: Python,
        image: PyImage,
        scaling: Option<PyScaling>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let source = image.source(scaling)?;
        run_pass(py, threads, image.pixels.len(), |exec| source.features(exec).map(Self))
    }

    fn to_array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
        floats(py, &self.0, Some(1))
    }
}

pub fn floats<'py>(
    py: Python<'py>,
    features: &Features,
    threads: Option<usize>,
) -> PyResult<Bound<'py, PyArrayDyn<f32>>> {
    let values = run(py, threads, |exec| features.to_floats(exec))?;
    PyArray1::from_vec(py, values)
        .reshape([features.grid.shape(), vec![features.channels]].concat())
}

/// A scaling as plain values, which pickle.
pub type PyScaling = (Option<f64>, Vec<(usize, [f64; 6])>, Vec<Vec<f32>>, Vec<Vec<f32>>);

fn to_parameters(Scaling { srgb, bands, weights, loadings }: Scaling) -> PyScaling {
    (srgb, bands.iter().map(|band| (band.index, band.fields())).collect(), weights, loadings)
}

fn from_parameters((srgb, bands, weights, loadings): PyScaling) -> Scaling {
    let band = |(index, fields)| Band::from_fields(index, fields);
    Scaling { srgb, bands: bands.into_iter().map(band).collect(), weights, loadings }
}

#[pyfunction]
#[pyo3(name = "scaling")]
fn own_scaling(py: Python, image: PyImage, threads: Option<usize>) -> PyResult<PyScaling> {
    let source = image.source(None)?;
    run(py, threads, |exec| source.own_scaling(exec).map(to_parameters))
}

/// The mask without the pixels that lack every band, if there are any.
#[pyfunction]
fn narrowed_mask<'py>(
    py: Python<'py>,
    image: PyImage,
    threads: Option<usize>,
) -> PyResult<Option<PyVector<'py, bool>>> {
    let source = image.source(None)?;
    let mask = run_pass(py, threads, image.pixels.len(), |exec| source.narrowed_mask(exec))?;
    Ok(mask.map(|mask| PyArray1::from_vec(py, mask)))
}

/// Fills `rgb` with an image of one or three bands, given each band's black and white.
#[pyfunction]
fn to_rgb(image: PyImage, limits: Vec<[f64; 2]>, mut rgb: PyReadwriteArrayDyn<u8>) -> PyResult<()> {
    let (raster, rgb) = (image.source(None)?.raster, rgb.as_slice_mut()?.as_chunks_mut().0);
    run_pass(image.pixels.py(), Some(1), image.pixels.len(), |exec| {
        scaling::to_rgb(exec.vectors(), &raster, &limits, rgb);
        Ok(())
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<PyFeatures>()?;
    module.add_function(wrap_pyfunction!(own_scaling, module)?)?;
    module.add_function(wrap_pyfunction!(to_rgb, module)?)?;
    module.add_function(wrap_pyfunction!(narrowed_mask, module)?)
}
