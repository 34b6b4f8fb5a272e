//! Comparisons of a row of labels with the rows around it.

use crate::exec::vectorised;
use crate::labels::NONE;

vectorised!(
    /// Adds `weight` to the code of each labelled pixel whose label is the same in `other`.
    pub fn count_alike<S: Simd>(_: S, own: &[u32], other: &[u32], weight: u8, codes: &mut [u8]) {
        for ((code, own), other) in codes.iter_mut().zip(own).zip(other) {
            *code += u8::from((own == other) & (*own != NONE)) * weight;
        }
    }
);

vectorised!(
    /// Copies the labels, but clears those whose code is `inside`.
    pub fn keep_rim<S: Simd>(_: S, own: &[u32], codes: &[u8], inside: u8, rim: &mut [u32]) {
        for ((rim, &own), &code) in rim.iter_mut().zip(own).zip(codes) {
            *rim = if code == inside { NONE } else { own };
        }
    }
);
