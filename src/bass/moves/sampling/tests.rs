use std::collections::HashMap;

use super::*;
use crate::bass::{Nig, Niw, Priors};
use crate::exec::Vectors;
use crate::image::{Grid, UNIT};
use crate::testing::{is_valid_region, recount};

const HEIGHT: usize = 3;
const WIDTH: usize = 3;
const GRAIN: f64 = 2.0;
const POTTS: f64 = 0.4;
const VALUES: [f64; HEIGHT * WIDTH] = [1.0, 2.0, 6.0, 0.0, 3.0, 5.0, 4.0, 2.0, 7.0];
/// Each label's weight, centre (x, y), covariance (xx, xy, yy), and its channel's mean and variance.
const PARAMETERS: [[f64; 8]; 3] = [
    [2.0, 0.0, 0.5, 2.0, 0.5, 3.0, 1.0, 9.0],
    [1.0, 2.0, 1.0, 1.5, -0.7, 2.0, 6.0, 12.0],
    [1.5, 1.0, 2.0, 3.0, 0.0, 1.0, 3.0, 6.0],
];

type State = [u32; HEIGHT * WIDTH];

fn lattice_of(exec: &Executor, state: &State) -> Lattice {
    let fill = |y: usize, row: &mut [u32]| row.copy_from_slice(&state[y * WIDTH..][..WIDTH]);
    Lattice::from_rows(exec, Grid::plane(HEIGHT, WIDTH), fill).unwrap()
}

/// The model's density, written out pixel by pixel and pair by pair.
fn density(state: &State, potts: &Potts) -> f64 {
    let bond = |at: usize| f64::from(potts.bond(at % WIDTH, at / WIDTH));
    let mut log_density = 0.0;
    for (at, &label) in state.iter().enumerate() {
        let [weight, centre_x, centre_y, xx, xy, yy, mean, variance] = PARAMETERS[label as usize];
        let (dx, dy, det) =
            ((at % WIDTH) as f64 - centre_x, (at / WIDTH) as f64 - centre_y, xx * yy - xy * xy);
        let distance = (yy * dx * dx - 2.0 * xy * dx * dy + xx * dy * dy) / det
            + ((VALUES[at] - mean).powi(2) + GRAIN) / variance;
        log_density += weight.ln() - (distance + det.ln() + variance.ln()) / 2.0;
        for other in (0..at).filter(|&other| state[other] == label) {
            log_density += (match ((at % WIDTH).abs_diff(other % WIDTH), at / WIDTH - other / WIDTH)
            {
                (1, 0) | (0, 1) => POTTS,
                (1, 1) => 0.7 * POTTS,
                _ => 0.0,
            }) * bond(at)
                * bond(other);
        }
    }
    log_density.exp()
}

/// The probability of each state that changes of one pixel reach, with no label broken on the way.
fn exact_distribution(exec: &Executor, start: State, potts: &Potts) -> HashMap<State, f64> {
    let (mut states, mut open) = (HashMap::new(), vec![start]);
    while let Some(state) = open.pop() {
        let lattice = lattice_of(exec, &state);
        if (0..3).all(|label| is_valid_region(&lattice, &[label]))
            && states.insert(state, density(&state, potts)).is_none()
        {
            open.extend((0..3 * state.len()).map(|change| {
                let mut next = state;
                next[change / 3] = change as u32 % 3;
                next
            }));
        }
    }
    let total: f64 = states.values().sum();
    states.values_mut().for_each(|probability| *probability /= total);
    states
}

#[test]
fn visit_frequencies_match_the_exact_distribution() {
    const SWEEPS: usize = 500_000;
    let edges = Some(vec![0, 40, 10, 5, 45, 0, 30, 20, 0]);
    let cases =
        [(Vectors::available()[0].1, None), (Vectors::widest(), None), (Vectors::widest(), edges)];
    for (vectors, edges) in cases {
        let exec = Executor::new(Some(1)).with_vectors(vectors);
        let mut features = Features::zeroed(Grid::plane(HEIGHT, WIDTH), 1).unwrap();
        features.values = VALUES.map(|value| [(value as f32 * UNIT) as i16, 0, 0, 0]).to_vec();
        features.edges = edges;
        let priors = Priors { potts: POTTS, edge_strength: 0.2, ..Priors::default() };
        let potts =
            &Potts::new(&exec, &Model::new(priors, 1.0, &features, 3.0), &features).unwrap();
        assert_eq!(potts.bond(0, 0) > 1.2, features.edges.is_some());
        let start = [0, 0, 1, 0, 2, 1, 2, 2, 1];
        let (exact, mut lattice) =
            (exact_distribution(&exec, start, potts), lattice_of(&exec, &start));

        let column = |index: usize| -> [f32; BATCH] {
            std::array::from_fn(|label| PARAMETERS[label % 3][index] as f32)
        };
        let (zero, one) = ([0.0; BATCH], [1.0; BATCH]);
        let colours = |_, _| [column(6), zero, zero, zero, column(7), one, one, one];
        let statistics = recount(&features, &lattice, 3);
        let costs = &Costs::from_parameters(
            &exec,
            &statistics,
            &[GRAIN as f32],
            |_| {
                std::array::from_fn(
                    |index| if index == 0 { column(0).map(f32::ln) } else { column(index) },
                )
            },
            colours,
        )
        .unwrap();

        let (mut tallies, mut frequencies) = (Tally::for_workers(&exec), HashMap::new());
        for sweep in 0..SWEEPS {
            let noise = Some(Noise(1).branch(sweep as u64));
            let sweep = Sweep { features: &features, costs, potts, noise };
            sweep.run(&exec, &mut lattice, &mut tallies).unwrap();
            let state: State = std::array::from_fn(|at| lattice.row(at / WIDTH)[at % WIDTH]);
            *frequencies.entry(state).or_insert(0.0) += 1.0 / SWEEPS as f64;
        }
        assert!(frequencies.keys().all(|state| exact.contains_key(state)));
        let gaps =
            exact.iter().map(|(state, p)| (p - frequencies.get(state).unwrap_or(&0.0)).abs());
        let total_variation = gaps.sum::<f64>() / 2.0;
        println!("{} states, total variation {total_variation:.4}", exact.len());
        assert!(exact.len() > 1000 && total_variation < 0.015);
    }
}

/// Asserts that each quantity's mean is within five standard errors of what is expected.
fn assert_means<const N: usize>(expected: [f64; N], mut draw: impl FnMut(u64) -> [f64; N]) {
    let draws: Vec<_> = (0..40_000).map(&mut draw).collect();
    let count = draws.len() as f64;
    for (index, expected) in expected.into_iter().enumerate() {
        let mean = draws.iter().map(|draw| draw[index]).sum::<f64>() / count;
        let variance = draws.iter().map(|draw| (draw[index] - mean).powi(2)).sum::<f64>() / count;
        assert!(
            (mean - expected).abs() < 5.0 * (variance / count).sqrt(),
            "{index}: {mean} is not {expected}"
        );
    }
}

#[test]
fn nig_draws_have_its_moments() {
    let nig = Nig { m: 3.0, kappa: 5.0, a: 9.0, b: 20.0 };
    let variance = nig.b / (nig.a - 1.0);
    let expected = [nig.m, variance, variance / nig.kappa, variance * nig.b / (nig.a - 2.0)];
    assert_means(expected, |seed| {
        let (mean, variance) = nig.draw(&mut Noise(2).branch(seed));
        [mean, variance, (mean - nig.m).powi(2), variance * variance]
    });
}

#[test]
fn niw_draws_have_its_moments() {
    let niw = Niw { m: [2.0, -1.0], kappa: 4.0, lambda: [30.0, 12.0, 20.0], nu: 15.0 };
    let ([xx, xy, yy], (nu, kappa)) =
        (niw.lambda.map(|entry| entry / (niw.nu - 3.0)), (niw.nu, niw.kappa));
    let xy_variance = ((nu - 1.0) * xy * xy + (nu - 3.0) * xx * yy) / ((nu - 2.0) * (nu - 5.0));
    let expected = [
        2.0,
        -1.0,
        xx,
        xy,
        yy,
        xx / kappa,
        xy / kappa,
        yy / kappa,
        xy_variance,
        2.0 * yy * yy / (nu - 5.0),
    ];
    assert_means(expected, |seed| {
        let ([x, y], [a, b, c]) = niw.draw(&mut Noise(3).branch(seed));
        let (dx, dy) = (x - 2.0, y + 1.0);
        [x, y, a, b, c, dx * dx, dx * dy, dy * dy, (b - xy).powi(2), (c - yy).powi(2)]
    });
}

#[test]
fn weights_are_dirichlet_draws() {
    let features = Features::zeroed(Grid::plane(1, 1), 1).unwrap();
    let model =
        Model::new(Priors { weight_strength: 2.0, ..Priors::default() }, 1.0, &features, 1.0);
    // The concentrations are 3, 5 and 12.
    assert_means([3.0 / 20.0, 5.0 / 20.0, 3.0 * 4.0 / (20.0 * 21.0)], |seed| {
        let mut rng = Noise(4).branch(seed);
        let [a, b, c] = [1.0, 3.0, 10.0].map(|n| model.draw_weight(n, &mut rng));
        [a / (a + b + c), b / (a + b + c), (a / (a + b + c)).powi(2)]
    });
}
