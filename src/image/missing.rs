//! The search of a float image for NaN and infinities.

use super::raster::{BATCH, Number, Raster};
use crate::exec::Executor;
use crate::{Result, memory};

/// True at each pixel where some band is not finite; `None` if there is no such pixel.
pub fn non_finite(exec: &Executor, raster: &Raster) -> Result<Option<Vec<bool>>> {
    let exponent: u64 = match raster.number() {
        Number::F16 => 0x7C00_7C00_7C00_7C00,
        Number::F32 => 0x7F80_0000_7F80_0000,
        Number::F64 => 0x7FF0_0000_0000_0000,
        _ => return Ok(None),
    };
    // A clean image never touches these pages.
    let mut missing = memory::zeroed::<bool>(raster.pixels())?;
    let (vectors, len) =
        (exec.vectors(), exec.task_len(raster.pixels(), raster.bands().div_ceil(4)));
    let found = exec.map(missing.chunks_mut(len).enumerate(), |(task, missing)| {
        let (first, mut buffer, mut found) = (task * len, [0.0; BATCH], false);
        for batch in raster.batches(first..first + missing.len()) {
            let packed = raster.packed(batch.clone()).filter(|_| !raster.big_endian());
            let clean = vectors.run(
                #[inline(always)]
                || packed.is_some_and(|bytes| all_finite(bytes, exponent)),
            );
            if clean {
                continue;
            }
            let missing = &mut missing[batch.start - first..batch.end - first];
            for band in 0..raster.bands() {
                let values = raster.read(vectors, batch.clone(), band, 0.0, &mut buffer);
                found |= vectors.run(
                    #[inline(always)]
                    || mark(values, missing),
                );
            }
        }
        found
    })?;
    Ok(found.contains(&true).then_some(missing))
}

/// Adding one to an exponent of all ones carries into the sign's place.
#[inline(always)]
fn all_finite(bytes: &[u8], exponents: u64) -> bool {
    let (ones, signs) = (exponents & !(exponents << 1), (exponents << 1) & !exponents);
    let carry = |word: [u8; 8]| (u64::from_le_bytes(word) & exponents) + ones;
    let (words, rest) = bytes.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    let mut carries = carry(last);
    for &word in words {
        carries |= carry(word);
    }
    carries & signs == 0
}

#[inline(always)]
fn mark(values: &[f64], missing: &mut [bool]) -> bool {
    let mut found = false;
    for (missing, value) in missing.iter_mut().zip(values) {
        *missing |= !value.is_finite();
        found |= *missing;
    }
    found
}
