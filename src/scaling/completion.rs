//! A pixel's missing bands, predicted from those that it has.
//!
//! The standardised bands are taken to be a sum of a few fixed patterns, each times a standard
//! normal factor, plus a little noise. The prediction is the conditional mean under that model.

use super::linear::Matrix;
use crate::kernels::products::{add_scaled, dot};

/// The variance of that noise. It stops a prediction from relying on faint differences.
const NOISE_VARIANCE: f32 = 0.01;

pub(super) struct Completion<'a> {
    /// Each band's share of each factor.
    loadings: &'a [Vec<f32>],
    /// Which bands the previous pixel lacked. The next one usually lacks the same, and reuses
    /// `lower`.
    missing: Vec<bool>,
    /// The Cholesky factor of the factors' precision matrix, given the bands that are not
    /// `missing`.
    lower: Matrix,
    factors: Vec<f32>,
}

impl<'a> Completion<'a> {
    pub fn new(loadings: &'a [Vec<f32>]) -> Self {
        Self { loadings, missing: Vec::new(), lower: Matrix::new(), factors: Vec::new() }
    }

    /// Replaces each NaN among one pixel's standardised bands.
    pub fn fill(&mut self, bands: &mut [f32]) {
        if !bands.iter().map(|value| value.is_nan()).eq(self.missing.iter().copied()) {
            self.missing = bands.iter().map(|value| value.is_nan()).collect();
            self.factorise();
        }
        let Self { loadings, lower, factors, .. } = self;
        factors.clear();
        factors.resize(lower.len(), 0.0);
        for (&value, loading) in bands.iter().zip(*loadings).filter(|(value, _)| !value.is_nan()) {
            add_scaled(factors, value, loading);
        }
        for (i, row) in lower.iter().enumerate() {
            factors[i] = (factors[i] - dot(&row[..i], &factors[..i])) / row[i];
        }
        for (i, row) in lower.iter().enumerate().rev() {
            factors[i] /= row[i];
            let solved = factors[i];
            add_scaled(&mut factors[..i], -solved, row);
        }
        for (value, loading) in bands.iter_mut().zip(*loadings).filter(|(value, _)| value.is_nan())
        {
            *value = dot(loading, factors);
        }
    }

    fn factorise(&mut self) {
        self.lower.clear();
        for i in 0..self.loadings.first().map_or(0, Vec::len) {
            let mut row = vec![0.0; i + 1];
            for (loading, _) in self.loadings.iter().zip(&self.missing).filter(|(_, is)| !**is) {
                add_scaled(&mut row, loading[i], loading);
            }
            for (j, above) in self.lower.iter().enumerate() {
                row[j] = (row[j] - dot(&row[..j], &above[..j])) / above[j];
            }
            row[i] = ((row[i] - dot(&row[..i], &row[..i])).max(0.0) + NOISE_VARIANCE).sqrt();
            self.lower.push(row);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bands_that_the_others_determine_are_recovered() {
        let loadings = [[3.0, 0.0], [2.0, 4.0], [1.0, -3.0], [-2.0, 1.0]].map(Vec::from);
        let (whole, mut completion) = ([1.5, -3.0, 3.5, -2.0], Completion::new(&loadings));
        for gaps in [[0, 0], [0, 1], [0, 1], [2, 3], [1, 3]] {
            let mut bands = whole;
            gaps.into_iter().for_each(|gap| bands[gap] = f32::NAN);
            completion.fill(&mut bands);
            assert!(bands.iter().zip(whole).all(|(a, b)| (a - b).abs() < 0.05), "{bands:?}");
        }
    }
}
