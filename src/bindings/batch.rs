//! Several small images in one call.

use numpy::{IntoPyArray, PyArrayDyn};
use pyo3::prelude::*;

use super::bass::PySettings;
use super::exec::run;
use super::image::{Mask, Pixels, mask_of};
use crate::bass;
use crate::image::Scaling;

/// Segments the images one after another, and gives up the GIL only once.
#[pyfunction]
fn segment_each<'py>(
    py: Python<'py>,
    images: Vec<(Pixels<'py>, Mask<'py>, PyRef<'py, PySettings>)>,
    start_label: i32,
) -> PyResult<Vec<Bound<'py, PyArrayDyn<i32>>>> {
    let mut tasks = Vec::with_capacity(images.len());
    for (pixels, mask, settings) in &images {
        let raster = pixels.raster()?;
        tasks.push((mask_of(mask, &raster)?, raster, settings.0));
    }
    let maps: Vec<_> = run(py, Some(1), |exec| {
        let maps = tasks.iter().map(|(mask, raster, settings)| {
            let mut features =
                Scaling::estimate(exec, raster, *mask)?.apply(exec, raster, *mask)?;
            bass::fit(exec, &mut features, *settings)?.labels.to_array(exec, start_label)
        });
        maps.collect()
    })?;
    Ok(maps.into_iter().map(|labels| labels.into_pyarray(py)).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(segment_each, module)?)
}
