//! Whole runs on generated images. `Engine::check` tests the invariants after every step of each.

use std::collections::BTreeSet;

use ndarray::ArrayD;

use super::layers::{Lineage, pyramid};
use super::model::Hastings;
use super::moves::{Engine, Goal};
use super::schedule::Plan;
use super::{AreaLimits, Fit, Model, Settings, fit, refine};
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Grid, UNIT};
use crate::labels::{Lattice, NONE};
use crate::stats::{PlaceMoments, Statistics};
use crate::testing::{Dice, assert_valid, components, place, recount};

fn alone() -> Executor {
    Executor::new(Some(1))
}

fn lattice_of(fit: &Fit) -> Lattice {
    fit.labels.lattice(&alone()).unwrap().into_owned()
}

fn settings(n_segments: usize, adaptive: bool) -> Settings {
    Settings { adaptive, ..Settings::new(n_segments) }
}

/// Every third is a volume, and some have oblong pixels.
fn scene(dice: &mut Dice, case: usize, most_side: usize) -> Features {
    let is_volume = case % 3 == 1;
    let grid = dice.grid(if is_volume { 5 + most_side / 5 } else { most_side }, is_volume);
    let spacing = [(); 3].map(|()| [1.0, 1.0, 1.0, 1.0, 1.5, 10.0][dice.below(6)]);
    dice.features_of(grid.with_spacing(&spacing[..grid.axes()]).unwrap())
}

fn assert_promises(features: &Features, settings: Settings, fit: &Fit) {
    let (regions, lattice) = (fit.count(), lattice_of(fit));
    assert_valid(&lattice, regions);
    assert_eq!(fit.statistics(&alone(), features).unwrap(), recount(features, &lattice, regions));
    let mask = features.mask.clone().unwrap_or(vec![true; features.grid.pixels()]);
    let labelled =
        (0..features.grid.rows()).flat_map(|y| lattice.row(y)).map(|&label| label != NONE);
    assert!(labelled.eq(mask.iter().copied()));
    if !settings.adaptive {
        let (count, pieces) =
            (settings.n_segments.min(features.present()), components(&mask, features.grid, false));
        let mut due = 0;
        for piece in 1..=pieces.iter().copied().max().unwrap_or(0) {
            let labels = (0..features.grid.rows()).flat_map(|y| lattice.row(y)).zip(&pieces);
            let labels: Vec<_> =
                labels.filter(|&(_, &of)| of == piece).map(|(label, _)| label).collect();
            let least = (3 * count * labels.len() / (4 * features.present())).max(1);
            assert!(BTreeSet::from_iter(labels).len() >= least);
            due += least;
        }
        assert_eq!(regions, count.max(due));
    }
}

#[test]
fn every_step_of_a_fit_keeps_the_invariants() {
    let (mut dice, exec) = (Dice::new(2), Executor::new(Some(1)));
    for case in 0..400 {
        let mut features = scene(&mut dice, case, if case % 8 == 0 { 60 } else { 20 });
        let most = [4, 12, 80][case / 3 % 3];
        let settings = settings(1 + dice.below(most), case % 5 == 0);
        let fit = fit(&exec, &mut features, settings).unwrap();
        assert_promises(&features, settings, &fit);
    }
}

#[test]
fn every_step_of_a_steered_fit_keeps_the_invariants() {
    let (mut dice, exec) = (Dice::new(7), Executor::new(Some(1)));
    for case in 0..300 {
        let mut features = scene(&mut dice, case / 6, if case % 7 == 0 { 50 } else { 18 });
        let (pixels, grid, side) = (features.grid.pixels(), features.grid, 1 + dice.below(9));
        let zone = |at: usize| {
            let [x, y, z] = place(grid, at).map(|it| it / side);
            (x * y * (z + 1) % 3) as u32
        };
        features.zones = (case % 2 == 0).then(|| (0..pixels).map(zone).collect());
        features.edges =
            (case % 3 == 0).then(|| (0..pixels).map(|_| dice.below(256) as u8).collect());
        let least = 1 + dice.below(20);
        let limits = AreaLimits { least, most: least + dice.below(200) };
        let settings = Settings { limits, ..settings(1 + dice.below(12), case % 5 == 0) };
        let fit = fit(&exec, &mut features, settings).unwrap();
        assert!(
            fit.statistics(&exec, &features)
                .unwrap()
                .places
                .iter()
                .all(|place| place.n as usize <= limits.most)
        );
    }
}

#[test]
fn any_label_map_is_repaired() {
    let (mut dice, exec) = (Dice::new(3), Executor::new(Some(1)));
    for case in 0..200 {
        let mut features = scene(&mut dice, case, 16);
        let (kinds, settings) = (1 + dice.below(5), settings(1 + dice.below(30), false));
        let shape = features.grid.shape();
        let init =
            ArrayD::from_shape_simple_fn(shape, || dice.below(3 * kinds).min(kinds) as i32 - 1);
        let fit = refine(&exec, &mut features, init.view(), settings).unwrap();
        assert_promises(&features, settings, &fit);
    }
}

#[test]
fn threads_and_vectors_change_nothing() {
    let mut dice = Dice::new(4);
    for case in 0..6 {
        let mut features = scene(&mut dice, case, 200);
        let edges = (0..features.grid.pixels()).map(|_| dice.below(99) as u8);
        features.edges = (case > 3).then(|| edges.collect());
        let settings = settings(1 + dice.below(12), false);
        let expected = fit(&Executor::new(Some(1)), &mut features.clone(), settings).unwrap();
        for (threads, (_, vectors)) in (2..).zip(Vectors::available()) {
            let exec = Executor::new(Some(threads)).with_vectors(vectors);
            assert_eq!(
                lattice_of(&fit(&exec, &mut features.clone(), settings).unwrap()),
                lattice_of(&expected)
            );
        }
    }
}

/// An engine on `features` as they are, with the pieces of the labels `label(x, y)` as regions.
fn with_engine(
    features: &Features,
    count: usize,
    label: impl Fn(usize, usize) -> u32 + Sync,
    test: impl FnOnce(Engine),
) {
    let (exec, mut features) = (Executor::new(Some(1)), features.clone());
    let plan = Plan::new(&exec, &mut features.clone(), Settings::new(count)).unwrap();
    let layer = pyramid(&exec, &mut features, 0).unwrap().0;
    let fill = |y, row: &mut [u32]| (0..).zip(row).for_each(|(x, out)| *out = label(x, y));
    let partition = layer.adopt(&exec, &Lineage(Vec::new()), fill).unwrap();
    test(plan.engine(layer, partition).unwrap());
}

fn grey(height: usize, width: usize, value: impl Fn(usize, usize) -> f32) -> Features {
    let mut features = Features::zeroed(Grid::plane(height, width), 1).unwrap();
    for (at, pixel) in features.values.iter_mut().enumerate() {
        pixel[0] = (value(at % width, at / width) * UNIT) as i16;
    }
    features
}

/// ln Γ(n) + ln f from the conjugate updates in full precision, less the cost of the size.
fn exact_evidence(model: &Model, statistics: &Statistics, region: u32, area: f64) -> f64 {
    let (region, mut grainy) = (region as usize, statistics.clone());
    let n = statistics.places[region].n as f64;
    for (channel, (prior, grain)) in model.channels.iter().zip(&model.grains).enumerate() {
        let squares = n * grain * prior.expected_variance() * f64::from(UNIT * UNIT);
        grainy.colours[region * statistics.quads + channel / 4].squares[channel % 4] +=
            squares.round() as i64;
    }
    let size = model.sizes(area).cost(n as f32);
    let (sharp, [x, y, z]) = (statistics.moments(region), model.blur);
    let scatter = std::array::from_fn(|i| sharp.scatter[i] + n * [x, 0.0, y, 0.0, 0.0, z][i]);
    let blurred = PlaceMoments { scatter, ..sharp };
    let [sharp, blurred] = [sharp, blurred].map(|data| model.place.update(&data).log_normaliser());
    libm::lgamma(n) + model.posterior(&grainy, region).log_marginal + blurred
        - sharp
        - f64::from(size)
}

#[test]
fn the_vectorised_ratios_are_those_of_the_conjugate_updates() {
    let (mut dice, exec) = (Dice::new(6), Executor::new(Some(1)));
    for case in 0..90 {
        let features = Features { mask: None, ..scene(&mut dice, case, 30) };
        let priors = super::Priors {
            lightness_std: Some(5.5),
            colour_std: Some(3.5),
            colour_strength: 0.7,
            ..Default::default()
        };
        let area = features.grid.pixels() as f64 / 3.0;
        let model = Model {
            tempering: 1.0,
            ..Model::new(&exec, priors, 1.0, &features, area.max(2.0)).unwrap()
        };
        with_engine(
            &features,
            3,
            |x, y| (x / 7 + 5 * (y / 9)) as u32,
            |engine| {
                let (mut moments, mut lattice) =
                    (engine.moments().clone(), engine.lattice().clone());
                let mut hastings = Hastings::new(&exec, &model, &features, &moments, area).unwrap();
                let evidence = |lattice: &Lattice, region: u32| {
                    exact_evidence(
                        &model,
                        &recount(&features, lattice, engine.count()),
                        region,
                        area,
                    )
                };
                for other in 1..engine.count() as u32 {
                    let found = f64::from(
                        hastings.log_ratios(&exec, &moments, &[[0, other]], &[]).unwrap()[0],
                    );
                    let parts = [0, other].map(|region| evidence(&lattice, region));
                    moments.merge(0, other as usize);
                    hastings.update(&exec, &moments, &[0]).unwrap();
                    lattice
                        .edit_rows(&exec, |_, row| {
                            row.iter_mut().for_each(|it| *it *= u32::from(*it != other))
                        })
                        .unwrap();
                    let expected = parts[0] + parts[1] - evidence(&lattice, 0);
                    assert!(
                        (found - expected).abs() < 0.1 + 1e-3 * expected.abs(),
                        "{found} is not {expected}"
                    );
                }
            },
        );
    }
}

#[test]
fn a_steeper_sharper_shorter_or_marked_border_counts_against_a_merge() {
    let mut features = grey(8, 16, |x, y| (x * y % 5) as f32);
    (features.channels, features.has_texture) = (2, true);
    with_engine(
        &features,
        2,
        |x, _| x as u32 / 8,
        |engine| {
            let (exec, moments) = (alone(), engine.moments());
            let hastings =
                Hastings::new(&exec, &engine.model, engine.features(), moments, 64.0).unwrap();
            let borders = [
                [8, 800, 0, 0],
                [8, 7200, 0, 0],
                [8, 800, 400, 0],
                [2, 200, 0, 0],
                [8, 800, 0, 200],
            ];
            let ratios = hastings.log_ratios(&exec, moments, &[[0, 1]; 5], &borders).unwrap();
            assert!(ratios[1..].iter().all(|&ratio| ratio > ratios[0]), "{ratios:?}");

            // Without the Potts reward for erasing it, even a plain border counts against the merge.
            let model = Model { potts: 0.0, ..engine.model.clone() };
            let hastings = Hastings::new(&exec, &model, engine.features(), moments, 64.0).unwrap();
            let ratio = |sums| hastings.log_ratios(&exec, moments, &[[0, 1]], sums).unwrap()[0];
            assert!(ratio(&[]) < ratio(&borders[..1]));
        },
    );
}

#[test]
fn the_slope_of_the_prior_on_size_is_that_of_its_cost() {
    let sizes = Model::new(&alone(), Default::default(), 1.0, &grey(9, 9, |_, _| 0.0), 50.0)
        .unwrap()
        .sizes(50.0);
    let offset = |n: f32| (sizes.cost(n + 0.125) - sizes.cost(n - 0.125)) * 4.0 - sizes.slope(n);
    assert!([3.0, 10.0, 200.0].into_iter().all(|n| (offset(n) - offset(50.0)).abs() < 0.01));
    assert!(sizes.slope(3.0) < sizes.slope(50.0) && sizes.slope(50.0) < sizes.slope(200.0));
}

#[test]
fn the_most_alike_neighbours_merge_first() {
    let tones = [0.0, 40.0, 41.0, 80.0, 10.0, 11.0];
    with_engine(
        &grey(6, 36, |x, _| tones[x / 6]),
        4,
        |x, _| x as u32 / 6,
        |mut engine| {
            engine.merge(Goal::exactly(4)).unwrap();
            assert!(engine.lattice().row(0).iter().step_by(6).eq(&[0, 1, 1, 2, 3, 3]));
            assert_eq!(engine.end_round().merges, 2);
        },
    );
}

#[test]
fn a_new_region_merges_before_an_id_ends() {
    let tones = [0.0, 1.0, 40.0, 80.0];
    let test = |mut engine: Engine| {
        (engine.lineage.0, engine.retirement_cost) = (vec![0, 1, 2, NONE], 1e6);
        engine.merge(Goal::exactly(3)).unwrap();
        assert_eq!(engine.lineage.0, [0, 1, 2]);
    };
    with_engine(&grey(6, 24, |x, _| tones[x / 6]), 3, |x, _| x as u32 / 6, test);
}

#[test]
fn only_undersized_regions_merge_if_the_goal_says_so() {
    let label = |x: usize, _| [0, 10, 12, 22, 32, 33].partition_point(|&start| start <= x) as u32;
    with_engine(
        &grey(4, 43, |x, _| if x < 12 { 50.0 } else { x as f32 }),
        4,
        label,
        |mut engine| {
            engine.merge(Goal { undersized: Some(9), ..Goal::exactly(1) }).unwrap();
            assert_eq!(engine.count(), 4);
            assert!(engine.moments().areas.iter().all(|&area| area >= 40));
        },
    );
}

#[test]
fn a_region_ringed_by_specks_takes_them_all_in() {
    with_engine(
        &grey(2, 301, |_, _| 0.0),
        1,
        |x, y| (x * (x % 2) * y) as u32,
        |mut engine| {
            assert_eq!(engine.count(), 151);
            engine.merge(Goal::exactly(1)).unwrap();
            assert_eq!(engine.count(), 1);
        },
    );
}

#[test]
fn a_mark_that_the_reduction_hides_gets_a_region_of_its_own() {
    let is_mark = |x: usize, y: usize| (41..44).contains(&x) && (29..32).contains(&y);
    let mut features = grey(72, 72, |x, y| if is_mark(x, y) { 30.0 } else { 0.0 });
    let fit = fit(&Executor::new(Some(1)), &mut features, Settings::new(12)).unwrap();
    let statistics = fit.statistics(&alone(), &features).unwrap();
    assert_eq!(statistics.places[lattice_of(&fit).row(30)[42] as usize].n, 9);
}

#[test]
fn noise_is_smoothed_but_not_across_an_edge() {
    let mut dice = Dice::new(8);
    let noise: Vec<_> = (0..64 * 64).map(|_| dice.below(100) as f32 / 25.0).collect();
    let noisy = grey(64, 64, |x, y| noise[64 * y + x] + if x < 61 { 0.0 } else { 14.0 });
    let clean = grey(64, 64, |x, y| x as f32 + (y as f32 / 5.0).sin() * 9.0);
    let [smoothed, kept] = [&noisy, &clean].map(|features| {
        let mut features = features.clone();
        Plan::new(&Executor::new(Some(1)), &mut features, Settings::new(10)).unwrap();
        features
    });
    assert_eq!(kept.values, clean.values);
    let errors = |features: &Features| {
        let level = |at: usize| if at % 64 < 61 { 2.0 } else { 16.0 };
        let errors = features
            .values
            .iter()
            .enumerate()
            .map(|(at, pixel)| f32::from(pixel[0]) / UNIT - level(at));
        errors.map(|error| error * error).sum::<f32>()
    };
    assert!(errors(&smoothed) < errors(&noisy) / 6.0);
}

#[test]
fn blocks_join_into_valid_regions_at_any_thread_count() {
    let mut dice = Dice::new(9);
    for (case, grid) in [Grid::plane(170, 260), Grid::volume(30, 34, 50), Grid::plane(30_000, 2)]
        .into_iter()
        .enumerate()
    {
        let (features, settings) = (dice.features_of(grid), settings(grid.pixels() / 20, false));
        let [one, many] = [1, 3].map(|threads| {
            let mut features = features.clone();
            let fit = fit(&Executor::new(Some(threads)), &mut features, settings).unwrap();
            assert!(fit.count() >= settings.n_segments.min(features.present()), "{case}");
            fit.labels.to_array(&alone(), 0).unwrap()
        });
        assert_eq!((one.shape(), &one), (&grid.shape()[..], &many));
    }
}
