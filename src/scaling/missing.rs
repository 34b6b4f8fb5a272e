//! The search of a float image for NaN and infinities.

use super::{Number, Raster};
use crate::exec::Executor;
use crate::kernels::bands::{DECODED, still_missing};
use crate::{Result, memory};

/// True at each pixel where no band is finite; `None` if there is no such pixel.
pub fn without_data(exec: &Executor, raster: &Raster) -> Result<Option<Vec<bool>>> {
    if !matches!(raster.number(), Number::F16 | Number::F32 | Number::F64) {
        return Ok(None);
    }
    // Zeroed pages take no memory until they are written, which happens only if data is missing.
    let mut missing = memory::zeroed::<bool>(raster.pixels())?;
    let (vectors, len) =
        (exec.vectors(), exec.task_len(raster.pixels(), raster.bands().div_ceil(4)));
    let found = exec.map(missing.chunks_mut(len).enumerate(), |(task, missing)| {
        let (first, mut buffer, mut found) = (task * len, [0.0; DECODED], false);
        for batch in raster.batches(first..first + missing.len()) {
            let flags = &mut [true; DECODED][..batch.len()];
            let any = (0..raster.bands()).all(|band| {
                let values = raster.read(vectors, batch.clone(), band, 0.0, &mut buffer);
                still_missing(vectors, values, flags)
            });
            if any {
                missing[batch.start - first..batch.end - first].copy_from_slice(flags);
                found = true;
            }
        }
        found
    })?;
    Ok(found.contains(&true).then_some(missing))
}
