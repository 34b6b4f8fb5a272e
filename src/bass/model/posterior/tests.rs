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

/// Student's t in `dimensions`, at a squared Mahalanobis `distance`, for a scale of this
/// determinant.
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

/// The whole matrix. In a plane, its last row and column are those of the identity.
fn unpack([xx, xy, yy, xz, yz, zz]: [f64; 6], axes: usize) -> [[f64; 3]; 3] {
    [[xx, xy, xz], [xy, yy, yz], [xz, yz, if axes == 3 { zz } else { 1.0 }]]
}

fn determinant(m: [[f64; 3]; 3]) -> f64 {
    let minor =
        |i: usize| m[1][(i + 1) % 3] * m[2][(i + 2) % 3] - m[1][(i + 2) % 3] * m[2][(i + 1) % 3];
    (0..3).map(|i| m[0][i] * minor(i)).sum()
}

/// Entry `i` of the matrix's inverse times the vector, by Cramer's rule.
fn solve(matrix: [[f64; 3]; 3], vector: [f64; 3], i: usize) -> f64 {
    let mut replaced = matrix;
    replaced[i] = vector;
    determinant(replaced) / determinant(matrix)
}

fn observe_position(niw: &mut Niw, position: [f64; 3]) -> f64 {
    let Niw { axes, m, kappa, lambda, nu } = *niw;
    let (shift @ [dx, dy, dz], widening) =
        ([0, 1, 2].map(|i| position[i] - m[i]), (kappa + 1.0) / kappa);
    let products = [dx * dx, dx * dy, dy * dy, dx * dz, dy * dz, dz * dz];
    *niw = Niw {
        axes,
        m: [0, 1, 2].map(|i| (kappa * m[i] + position[i]) / (kappa + 1.0)),
        kappa: kappa + 1.0,
        lambda: std::array::from_fn(|i| lambda[i] + products[i] / widening),
        nu: nu + 1.0,
    };
    let degrees = nu - axes as f64 + 1.0;
    let scale = unpack(lambda.map(|entry| entry * widening / degrees), axes);
    let distance = (0..3).map(|i| shift[i] * solve(scale, shift, i)).sum();
    log_student(axes as f64, degrees, distance, determinant(scale))
}

#[test]
fn a_posterior_is_that_of_its_pixels_one_by_one() {
    let (mut dice, exec) = (Dice::new(11), Executor::new(Some(1)));
    for case in 0..60 {
        let grid = dice.grid(9, case % 2 == 0);
        let features = dice.features_of(grid);
        let is_inside = |x: usize, y: usize| x <= 2 * y;
        let lattice = Lattice::from_rows(&exec, features.grid, |y, row| {
            (0..).zip(row).for_each(|(x, label)| *label = u32::from(is_inside(x, y)));
        });
        let priors = Priors { mean_strength: 0.7, weight_strength: 3.0, ..Priors::default() };
        let model = Model::new(&Executor::new(Some(1)), priors, 1.0, &features, 20.0).unwrap();
        let found = model.posterior(&recount(&features, &lattice.unwrap(), 2), 1);

        let (mut place, mut channels) = (model.place, model.channels.clone());
        let (mut log_marginal, mut concentration) = (0.0, 60.0);
        for at in 0..grid.pixels() {
            let (x, y) = (at % features.grid.width, at / features.grid.width);
            if is_inside(x, y) {
                concentration += 1.0;
                log_marginal += observe_position(
                    &mut place,
                    crate::testing::place(grid, at).map(|it| it as f64),
                );
                for (nig, value) in channels.iter_mut().zip(features.pixel(at).flatten()) {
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

    for (axes, lambda) in
        [(2, [30.0, 12.0, 20.0, 0.0, 0.0, 0.0]), (3, [30.0, 12.0, 20.0, -4.0, 5.0, 9.0])]
    {
        let mode = Niw { axes, m: [0.0; 3], kappa: 2.0, lambda, nu: 7.0 }.covariance_mode();
        let log_density = |entries: [f64; 6]| {
            let (covariance, lambda) = (unpack(entries, axes), unpack(lambda, axes));
            let trace: f64 = (0..axes).map(|i| solve(covariance, lambda[i], i)).sum();
            -(8.0 + axes as f64) * determinant(covariance).ln() - trace
        };
        match axes {
            2 => assert_peak([mode[0], mode[1], mode[2]], |[a, b, c]| {
                log_density([a, b, c, 0.0, 0.0, 0.0])
            }),
            _ => assert_peak(mode, log_density),
        }
    }
}

#[test]
fn a_line_keeps_a_finite_evidence() {
    let lambda = [4e20, 6e20, 9e20, 0.0, 0.0, 0.0];
    let line = Niw { axes: 2, m: [0.0; 3], kappa: 1.0, lambda, nu: 9.0 };
    let thin = Niw { lambda: [6e14, 0.0, 6e14, 0.0, 0.0, 0.0], ..line };
    assert_close([line.log_normaliser()], [thin.log_normaliser()]);
}
