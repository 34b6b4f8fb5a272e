//! Plain passes over labels of any type.

use crate::exec::vectorised;
use crate::labels::Label;

vectorised!(
    /// There must be at least one label.
    pub fn highest<S: Simd, L: Label>(_: S, labels: &[L]) -> L {
        labels.iter().fold(labels[0], |a, &b| a.max(b))
    }
);

vectorised!(
    /// Copies labels that fit an `i32`, with -1 for the negative ones.
    pub fn narrow<S: Simd, L: Label>(_: S, labels: &[L], out: &mut [i32]) {
        for (out, &label) in out.iter_mut().zip(labels) {
            *out = label.try_into().map_or(-1, |id| id as i32);
        }
    }
);
