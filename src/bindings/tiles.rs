//! The connected pieces among which a tile chooses its pixels.

use numpy::{PyReadonlyArrayDyn, PyReadwriteArrayDyn};
use pyo3::prelude::*;

use super::exec::run;
use super::maps::{PyRange, grid_of, ranges, slice};
use crate::api;
use crate::buffer::Supply;

/// Clears the pieces of `mask` that meet none of the boxes in `seeds`.
#[pyfunction]
fn keep_pieces(
    py: Python,
    mut mask: PyReadwriteArrayDyn<bool>,
    zones: Option<PyReadonlyArrayDyn<i32>>,
    seeds: Vec<Vec<PyRange>>,
) -> PyResult<()> {
    let (grid, zones) = (grid_of(&mask)?, slice(&zones)?);
    let seeds: Vec<_> = seeds.iter().map(|seed| ranges(seed)).collect();
    let mask = mask.as_slice_mut()?;
    run(py, Some(1), |exec| {
        Supply::Reused.during(|| api::keep_pieces(exec, grid, mask, zones, &seeds))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(keep_pieces, module)?)
}
