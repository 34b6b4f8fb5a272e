//! From an array of any type and layout to 8-bit RGB.

use super::Raster;
use crate::exec::Vectors;
use crate::kernels::bands::{DECODED, interleave, stretch};

/// Shows three bands as red, green and blue, or one as grey. `limits` are each band's black and
/// white. Missing values are black.
pub fn to_rgb(vectors: Vectors, raster: &Raster, limits: &[[f64; 2]], rgb: &mut [[u8; 3]]) {
    let (mut buffer, mut planes) = ([0.0; DECODED], [[0; DECODED]; 3]);
    for batch in raster.batches(0..raster.pixels()) {
        for (band, (&limits, plane)) in limits.iter().zip(&mut planes).enumerate() {
            let values = raster.read(vectors, batch.clone(), band, 0.0, &mut buffer);
            stretch(vectors, values, limits, plane);
        }
        interleave(vectors, [0, 1, 2].map(|band| &planes[band % limits.len()]), &mut rgb[batch]);
    }
}
