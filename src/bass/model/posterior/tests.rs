//! The closed forms against updates by one pixel at a time, and products of Student-t predictives.

use std::f64::consts::PI;

use libm::lgamma;

use super::*;
use crate::bass::Priors;
use crate::exec::Executor;
use crate::image::UNIT;
use crate::labels::Lattice;
use crate::testing::{Dice, recount};

fn assert_close<const N: usize>(found: [f64; N], expected: [f64; N]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
    assert!(found.iter().zip(&expected).all(is_close), "{found:?} is not {expected:?}");
}

/// Student's t in `dimensions`, at a squared Mahalanobis `distance`, for a scale of this determinant.
fn log_student(dimensions: f64, degrees: f64, distance: f64, determinant: f64) -> f64 {
    lgamma((degrees + dimensions) / 2.0)
        - lgamma(degrees / 2.0)
        - (dimensions * (degrees * PI).ln() + determinant.ln()) / 2.0
        - (degrees + dimensions) / 2.0 * (distance / degrees).ln_1p()
}

/// Takes in one value, and returns its log predictive density.
fn observe_value(nig: &mut Nig, value: f64) -> f64 {
    let Nig { m, kappa, a, b } = *nig;
    let (square, widening) = ((value - m).powi(2), (kappa + 1.0) / kappa);
    let m = (kappa * m + value) / (kappa + 1.0);
    *nig = Nig { m, kappa: kappa + 1.0, a: a + 0.5, b: b + square / widening / 2.0 };
    log_student(1.0, 2.0 * a, square / (b / a * widening), b / a * widening)
}

fn observe_position(niw: &mut Niw, [x, y]: [f64; 2]) -> f64 {
    let Niw { m, kappa, lambda, nu } = *niw;
    let (dx, dy, widening) = (x - m[0], y - m[1], (kappa + 1.0) / kappa);
    let products = [dx * dx, dx * dy, dy * dy];
    *niw = Niw {
        m: [(kappa * m[0] + x) / (kappa + 1.0), (kappa * m[1] + y) / (kappa + 1.0)],
        kappa: kappa + 1.0,
        lambda: [0, 1, 2].map(|i| lambda[i] + products[i] / widening),
        nu: nu + 1.0,
    };
    let [xx, xy, yy] = lambda.map(|entry| entry * widening / (nu - 1.0));
    let determinant = xx * yy - xy * xy;
    let distance = (yy * dx * dx - 2.0 * xy * dx * dy + xx * dy * dy) / determinant;
    log_student(2.0, nu - 1.0, distance, determinant)
}

#[test]
fn a_posterior_is_that_of_its_pixels_one_by_one() {
    let (mut dice, exec) = (Dice::new(11), Executor::new(Some(1)));
    for _ in 0..40 {
        let features = dice.features(9);
        let is_inside = |x: usize, y: usize| x <= 2 * y;
        let lattice = Lattice::from_rows(&exec, features.grid, |y, row| {
            (0..).zip(row).for_each(|(x, label)| *label = u32::from(is_inside(x, y)));
        });
        let priors = Priors { mean_strength: 0.7, weight_strength: 3.0, ..Priors::default() };
        let model = Model::new(priors, 1.0, &features, 20.0);
        let found = model.posterior(&recount(&features, &lattice.unwrap(), 2), 1);

        let (mut place, mut channels) = (model.place, model.channels.clone());
        let (mut log_marginal, mut concentration) = (0.0, 60.0);
        for (at, pixel) in features.values.chunks(features.quads()).enumerate() {
            let (x, y) = (at % features.grid.width, at / features.grid.width);
            if is_inside(x, y) {
                concentration += 1.0;
                log_marginal += observe_position(&mut place, [x as f64, y as f64]);
                for (nig, &value) in channels.iter_mut().zip(pixel.as_flattened()) {
                    log_marginal += observe_value(nig, f64::from(value) / f64::from(UNIT));
                }
            }
        }
        assert_close([found.log_marginal, found.concentration], [log_marginal, concentration]);
        assert_close([found.place.kappa, found.place.nu], [place.kappa, place.nu]);
        assert_close(found.place.m, place.m);
        assert_close(found.place.lambda, place.lambda);
        assert_eq!(found.channels.len(), channels.len());
        for (found, Nig { m, kappa, a, b }) in found.channels.iter().zip(channels) {
            assert_close([found.m, found.kappa, found.a, found.b], [m, kappa, a, b]);
        }
    }
}

fn assert_peak<const N: usize>(mode: [f64; N], log_density: impl Fn([f64; N]) -> f64) {
    for (entry, factor) in (0..N).flat_map(|entry| [(entry, 0.999), (entry, 1.001)]) {
        let mut beside = mode;
        beside[entry] *= factor;
        assert!(log_density(beside) < log_density(mode), "{beside:?} beats {mode:?}");
    }
}

#[test]
fn the_modes_are_the_peaks_of_the_densities() {
    let nig = Nig { m: 1.0, kappa: 2.0, a: 4.0, b: 9.0 };
    assert_peak([nig.variance_mode()], |[variance]| -5.0 * variance.ln() - 9.0 / variance);
    // The precision is a Gamma variate, whose mean is its shape over its rate.
    assert_close([1.0 / nig.expected_variance()], [4.0 / 9.0]);

    let niw = Niw { m: [0.0; 2], kappa: 2.0, lambda: [30.0, 12.0, 20.0], nu: 7.0 };
    assert_peak(niw.covariance_mode(), |[xx, xy, yy]| {
        let determinant = xx * yy - xy * xy;
        -10.0 * determinant.ln() - (30.0 * yy - 24.0 * xy + 20.0 * xx) / determinant
    });
}

#[test]
fn a_line_keeps_a_finite_evidence() {
    let line = Niw { m: [0.0; 2], kappa: 1.0, lambda: [4e20, 6e20, 9e20], nu: 9.0 };
    let thin = Niw { lambda: [6e14, 0.0, 6e14], ..line };
    assert_close([line.log_normaliser()], [thin.log_normaliser()]);
}
