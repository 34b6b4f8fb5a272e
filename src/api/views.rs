//! From the arrays of a Rust user to the core's flat lists, and back.

use std::borrow::Cow;

use ndarray::{Array, ArrayD, ArrayViewD, Dimension};

use crate::exec::Executor;
use crate::image::Grid;
use crate::regions::{Numbering, number_labels};
use crate::{Error, Result, memory};

/// The values of the map called `name`, in reading order.
pub fn flat<'a, T: Copy>(name: &str, map: ArrayViewD<'a, T>, grid: Grid) -> Result<Cow<'a, [T]>> {
    if map.shape() != grid.shape() {
        return Err(Error::Invalid(format!(
            "{name} must have the image's shape, {:?}, got {:?}",
            grid.shape(),
            map.shape()
        )));
    }
    if let Some(values) = map.to_slice() {
        return Ok(Cow::Borrowed(values));
    }
    let mut values = memory::with_capacity(map.len())?;
    map.iter().for_each(|&value| values.push(value));
    Ok(Cow::Owned(values))
}

/// Numbers the regions of a label map. Negative labels are left out.
pub fn regions(exec: &Executor, name: &str, map: ArrayViewD<i32>, grid: Grid) -> Result<Numbering> {
    number_labels(exec, &flat(name, map, grid)?, None)
}

/// Numbers the zones of `within`. Negative labels are zones like any other.
pub fn zones(exec: &Executor, within: ArrayViewD<i32>, grid: Grid) -> Result<Numbering> {
    number_labels::<u32>(exec, bytemuck::cast_slice(&flat("within", within, grid)?), None)
}

/// A label map with the static number of axes of its image.
pub fn typed<D: Dimension>(labels: ArrayD<i32>) -> Array<i32, D> {
    labels.into_dimensionality().expect("an image's grid has the axes of its type")
}
