//! Running sums and extremes, one for each column of some values.

use crate::exec::vectorised;

/// How results combine. A maximum is kept as the minimum of the negated values.
pub trait Fold {
    const EMPTY: f64;
    fn of(a: f64, b: f64) -> f64;
}

pub struct Sum;
pub struct Least;

impl Fold for Sum {
    const EMPTY: f64 = 0.0;

    #[inline(always)]
    fn of(a: f64, b: f64) -> f64 {
        a + b
    }
}

impl Fold for Least {
    const EMPTY: f64 = f64::INFINITY;

    #[inline(always)]
    fn of(a: f64, b: f64) -> f64 {
        if b < a { b } else { a }
    }
}

vectorised!(
    /// Folds the `value` of each item of a `row` into its column's `running` result.
    pub fn fold_row<S: Simd, F: Fold, T: Copy, V: Fn(T) -> f64>(
        _: S,
        _fold: F,
        row: &[T],
        value: V,
        running: &mut [f64],
    ) {
        running.iter_mut().zip(row).for_each(|(result, &it)| *result = F::of(*result, value(it)));
    }
);
