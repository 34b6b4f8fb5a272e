use std::collections::HashMap;

use super::*;
use crate::bass::{Nig, Niw, Priors};
use crate::image::Grid;
use crate::stats::ENTRIES;
use crate::testing::{is_valid_region, neighbours, place};

const ADDED_VARIANCE: f64 = 2.0;
const POTTS: f64 = 0.4;
const VALUES: [f64; 9] = [1.0, 2.0, 6.0, 0.0, 3.0, 5.0, 4.0, 2.0, 7.0];
/// Each label's weight, centre (x, y), covariance (xx, xy, yy), and its channel's mean and
/// variance.
const PARAMETERS: [[f64; 8]; 3] = [
    [2.0, 0.0, 0.5, 2.0, 0.5, 3.0, 1.0, 9.0],
    [1.0, 2.0, 1.0, 1.5, -0.7, 2.0, 6.0, 12.0],
    [1.5, 1.0, 2.0, 3.0, 0.0, 1.0, 3.0, 6.0],
];
/// In a volume, z is a + b x + c y and noise of some variance.
const DEPTHS: [[f64; 4]; 3] = [[0.2, 0.5, -0.3, 0.7], [1.0, -0.8, 0.0, 1.5], [0.0, 0.3, 0.9, 0.4]];

type State = Vec<u32>;

fn lattice_of(exec: &Executor, grid: Grid, state: &[u32]) -> Lattice {
    let fill =
        |y: usize, row: &mut [u32]| row.copy_from_slice(&state[y * grid.width..][..grid.width]);
    Lattice::from_rows(exec, grid, fill).unwrap()
}

/// The model's density, written out pixel by pixel and pair by pair.
fn density(grid: Grid, state: &[u32], potts: &Potts) -> f64 {
    let bond = |at: usize| {
        potts.bonds_around(at / grid.width).map_or(1.0, |rows| rows[4][at % grid.width + 1].into())
    };
    let position = |at: usize| place(grid, at).map(|it| it as f64);
    let mut log_density = 0.0;
    for (at, &label) in state.iter().enumerate() {
        let [weight, centre_x, centre_y, xx, xy, yy, mean, variance] = PARAMETERS[label as usize];
        let ([x, y, z], [a, b, c, noise]) = (position(at), DEPTHS[label as usize]);
        let (dx, dy, det) = (x - centre_x, y - centre_y, xx * yy - xy * xy);
        let distance = (yy * dx * dx - 2.0 * xy * dx * dy + xx * dy * dy) / det
            + ((VALUES[at] - mean).powi(2) + ADDED_VARIANCE) / variance;
        log_density += weight.ln() - (distance + det.ln() + variance.ln()) / 2.0;
        if grid.is_volume {
            log_density -= ((z - a - b * x - c * y).powi(2) / noise + noise.ln()) / 2.0;
        }
        for other in neighbours(grid, at, true).filter(|&other| other < at && state[other] == label)
        {
            let step =
                |axis: usize| (position(at)[axis] - position(other)[axis]) * grid.spacing[axis];
            let agreement = (10.0 / step(0).hypot(step(1)).hypot(step(2))).round();
            log_density += f64::from(potts.step) * agreement * bond(at) * bond(other);
        }
    }
    log_density.exp()
}

/// Whether a label is a ring of six around one of a volume's diagonals. No other
/// region of 2 x 2 x 2 voxels has a tunnel.
fn has_tunnel(grid: Grid, state: &[u32]) -> bool {
    let is_ring = |a: usize| {
        let label = state[a ^ 1];
        (0..8).all(|at| (state[at] == label) == (at != a && at != 7 - a))
    };
    grid.is_volume && (0..4).any(is_ring)
}

/// The probability of each state that changes of one pixel reach, with no label broken on the way.
fn exact_distribution(
    exec: &Executor,
    grid: Grid,
    start: State,
    potts: &Potts,
) -> HashMap<State, f64> {
    let (mut states, mut open) = (HashMap::new(), vec![start]);
    while let Some(state) = open.pop() {
        let lattice = lattice_of(exec, grid, &state);
        if !states.contains_key(&state)
            && !has_tunnel(grid, &state)
            && (0..3).all(|label| is_valid_region(&lattice, &[label]))
        {
            open.extend((0..3 * state.len()).map(|change| {
                let mut next = state.clone();
                next[change / 3] = change as u32 % 3;
                next
            }));
            let density = density(grid, &state, potts);
            states.insert(state, density);
        }
    }
    let total: f64 = states.values().sum();
    states.values_mut().for_each(|probability| *probability /= total);
    states
}

/// The `PARAMETERS` and `DEPTHS`.
struct Given;

impl Parameters for Given {
    fn fill(&self, _: Vectors, labels: Range<usize>, record: usize, out: &mut Components) {
        for label in labels {
            let ([weight, x, y, xx, xy, yy, mean, variance], [a, b, c, noise]) =
                (PARAMETERS[label], DEPTHS[label]);
            let (xz, yz, unit) = (b * xx + c * xy, b * xy + c * yy, f64::from(UNIT));
            let (means, variances) = [
                ([x, y, 0.0, weight.ln(), mean * unit], [xx, yy, xy, 0.0, variance * unit * unit]),
                (
                    [a + b * x + c * y, 0.0, 0.0, 0.0, 0.0],
                    [noise + b * xz + c * yz, xz, yz, 0.0, 0.0],
                ),
            ][record];
            for lane in 0..5 {
                out.means.columns[lane][label] = means[lane] as f32;
                out.variances.columns[lane][label] = variances[lane] as f32;
            }
        }
    }
}

#[test]
fn visit_frequencies_match_the_exact_distribution() {
    let (square, cube) = (Grid::plane(3, 3), Grid::volume(2, 2, 2));
    let (scalar, widest) = (Vectors::available()[0].1, Vectors::widest());
    for (grid, vectors, has_edges) in [
        (square, scalar, false),
        (square, widest, false),
        (square, widest, true),
        (square.with_spacing(&[1.0, 3.0]).unwrap(), widest, false),
        (cube.with_spacing(&[2.0, 1.0, 1.0]).unwrap(), widest, true),
    ] {
        let exec = Executor::new(Some(1)).with_vectors(vectors);
        let mut features = Features::zeroed(grid, 1).unwrap();
        let lanes = features.lanes;
        let values = features.flat_mut().iter_mut().step_by(lanes).zip(VALUES);
        values.for_each(|(fixed, value)| *fixed = (value as f32 * UNIT) as i16);
        features.edges =
            has_edges.then(|| [0, 40, 10, 5, 45, 0, 30, 20, 0][..grid.pixels()].to_vec());
        let priors = Priors { edge_strength: 0.2, ..Priors::default() };
        let model = Model::new(&exec, priors, 1.0, &features, 3.0).unwrap();
        let reward = if grid.is_volume { 2.0 * POTTS } else { POTTS };
        let potts = &Potts::new(&exec, &Model { potts: reward, ..model }, &features).unwrap();
        assert_eq!(potts.bonds_around(0).is_some_and(|rows| rows[4][1] > 1.2), has_edges);
        assert!(!grid.is_square_plane() || potts.step == POTTS as f32 / 10.0);
        let start = match grid.is_volume {
            true => vec![0, 0, 1, 1, 2, 2, 2, 2],
            false => vec![0, 0, 1, 0, 2, 1, 2, 2, 1],
        };
        let lattice = lattice_of(&exec, grid, &start);
        let exact = exact_distribution(&exec, grid, start, potts);

        let costs =
            &Costs::new(&exec, &features, 3, &[ADDED_VARIANCE as f32 * UNIT * UNIT], &Given)
                .unwrap();
        let sweep = Sweep { features: &features, costs, potts, potts_share: 1.0, zones: None };

        // The chain on the cube mixes more slowly, so it needs longer for the same precision.
        let sweeps = if grid.is_volume { 2_500_000 } else { 500_000 };
        let (mut sheet, mut frequencies) = (Sheet::of(&exec, &lattice, 3).unwrap(), HashMap::new());
        for turn in 0..sweeps {
            sweep.run(&exec, &mut sheet, Trial::Draw(Noise(1).branch(turn as u64)), false).unwrap();
            let mut state: State = vec![0; grid.pixels()];
            (0..)
                .zip(state.chunks_mut(grid.width))
                .for_each(|(y, row)| sheet.read_row(vectors, y, 0, row));
            *frequencies.entry(state).or_insert(0.0) += 1.0 / sweeps as f64;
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
    for (axes, m, lambda) in [
        (2, [2.0, -1.0, 0.0], [30.0, 12.0, 20.0, 0.0, 0.0, 0.0]),
        (3, [2.0, -1.0, 5.0], [30.0, 12.0, 20.0, -9.0, 4.0, 25.0]),
    ] {
        let (niw, free) = (Niw { axes, m, kappa: 4.0, lambda, nu: 17.0 }, 17.0 - axes as f64);
        let mean = lambda.map(|entry| entry / (free - 1.0));
        for (entry, [i, j]) in ENTRIES.into_iter().enumerate().filter(|(_, [_, j])| *j < axes) {
            let diagonal = mean[[0, 2, 5][i]] * mean[[0, 2, 5][j]];
            let variance = ((free + 1.0) * mean[entry].powi(2) + (free - 1.0) * diagonal)
                / (free * (free - 3.0));
            assert_means([m[j], mean[entry], mean[entry] / niw.kappa, variance], |seed| {
                let (centre, shape) = niw.draw(&mut Noise(3).branch(seed));
                let product = (centre[i] - m[i]) * (centre[j] - m[j]);
                [centre[j], shape[entry], product, (shape[entry] - mean[entry]).powi(2)]
            });
        }
    }
}

#[test]
fn weights_are_dirichlet_draws() {
    let features = Features::zeroed(Grid::plane(1, 1), 1).unwrap();
    let model = Model::new(
        &Executor::new(Some(1)),
        Priors { weight_strength: 2.0, ..Priors::default() },
        1.0,
        &features,
        1.0,
    )
    .unwrap();
    // The concentrations are 3, 5 and 12.
    assert_means([3.0 / 20.0, 5.0 / 20.0, 3.0 * 4.0 / (20.0 * 21.0)], |seed| {
        let mut rng = Noise(4).branch(seed);
        let [a, b, c] = [1.0, 3.0, 10.0].map(|n| model.draw_weight(n, &mut rng));
        [a / (a + b + c), b / (a + b + c), (a / (a + b + c)).powi(2)]
    });
}
