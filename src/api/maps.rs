//! Maps of an image's shape, into the core's flat lists and out again.

use ndarray::{Array, ArrayD, ArrayViewD, Dimension};

use crate::error::check_range;
use crate::exec::Executor;
use crate::graph::{Numbering, number_labels};
use crate::image::{Features, Grid};
use crate::{Error, Result, memory};

/// The values of the map called `name`, in reading order.
pub fn read<T: Copy>(name: &str, map: ArrayViewD<T>, grid: &Grid) -> Result<Vec<T>> {
    if map.shape() != grid.shape() {
        return Err(Error::Invalid(format!(
            "{name} must have the image's shape, {:?}, got {:?}",
            grid.shape(),
            map.shape()
        )));
    }
    let mut values = memory::with_capacity(map.len())?;
    map.iter().for_each(|&value| values.push(value));
    Ok(values)
}

/// Numbers the regions of a label map. Negative labels and pixels without data are left out.
pub fn read_labels(
    exec: &Executor,
    name: &str,
    labels: ArrayViewD<i32>,
    features: &Features,
) -> Result<Numbering> {
    let mut labels = read(name, labels, &features.grid)?;
    for (label, &has_data) in labels.iter_mut().zip(features.mask.iter().flatten()) {
        *label = if has_data { *label } else { -1 };
    }
    number_labels(exec, &labels, None)
}

/// Edge strengths from 0 to 1. A pixel that does not `count` may hold anything, and gets 0.
pub fn read_edges(
    edges: ArrayViewD<f32>,
    grid: &Grid,
    counts: impl Fn(usize) -> bool,
) -> Result<Vec<f32>> {
    let mut strengths = read("edges", edges, grid)?;
    for (pixel, strength) in strengths.iter_mut().enumerate() {
        *strength = if counts(pixel) { *strength } else { 0.0 };
        check_range("edges", (*strength).into(), [0.0, 1.0])?;
    }
    Ok(strengths)
}

/// A label map with the static number of axes of its image.
pub fn typed<D: Dimension>(labels: ArrayD<i32>) -> Array<i32, D> {
    labels.into_dimensionality().expect("an image's grid has the axes of its type")
}
