//! Whole runs on generated images. `Engine::check` tests the invariants after every step of each.

use ndarray::Array2;

use super::engine::{Accept, Engine};
use super::hastings::Hastings;
use super::pyramid::pyramid;
use super::schedule::Plan;
use super::sizes::SizeCost;
use super::{Fit, Priors, Settings, Tracker, fit, refine};
use crate::exec::{Executor, Vectors};
use crate::image::Features;
use crate::labels::NONE;
use crate::stats::Statistics;
use crate::testing::{Dice, assert_valid, count_components, recount};

fn settings(n_segments: usize, adaptive: bool) -> Settings {
    Settings { n_segments, adaptive, priors: Priors::default() }
}

fn assert_promises(features: &Features, settings: Settings, fit: &Fit) {
    let regions = fit.statistics.regions();
    assert_valid(&fit.lattice, regions);
    assert_eq!(fit.statistics, recount(features, &fit.lattice, regions));
    let mask = features.mask.clone().unwrap_or(vec![true; features.height * features.width]);
    let labelled =
        (0..features.height).flat_map(|y| fit.lattice.row(y)).map(|&label| label != NONE);
    assert!(labelled.eq(mask.iter().copied()));
    let islands = count_components(&mask, features.width, false);
    assert!(
        settings.adaptive || regions == settings.n_segments.min(features.present()).max(islands)
    );
}

#[test]
fn every_step_of_a_fit_keeps_the_invariants() {
    let (mut dice, exec) = (Dice::new(2), Executor::new(Some(1)));
    for case in 0..400 {
        let mut features = dice.features(if case % 8 == 0 { 60 } else { 20 });
        let most = [4, 12, 80][case % 3];
        let settings = settings(1 + dice.below(most), case % 5 == 0);
        let fit = fit(&exec, &mut features, settings).unwrap();
        assert_promises(&features, settings, &fit);
    }
}

#[test]
fn any_label_map_is_repaired() {
    let (mut dice, exec) = (Dice::new(3), Executor::new(Some(1)));
    for _ in 0..200 {
        let mut features = dice.features(16);
        let (kinds, settings) = (1 + dice.below(5), settings(1 + dice.below(30), false));
        let shape = (features.height, features.width);
        let init =
            Array2::from_shape_simple_fn(shape, || dice.below(3 * kinds).min(kinds) as i32 - 1);
        let fit = refine(&exec, &mut features, init.view(), settings).unwrap();
        assert_promises(&features, settings, &fit);
    }
}

#[test]
fn threads_and_vectors_change_nothing() {
    let mut dice = Dice::new(4);
    for _ in 0..4 {
        let (mut features, settings) = (dice.features(200), settings(1 + dice.below(12), false));
        let expected = fit(&Executor::new(Some(1)), &mut features, settings).unwrap();
        for (threads, (_, vectors)) in (2..).zip(Vectors::available()) {
            let exec = Executor::new(Some(threads)).with_vectors(vectors);
            assert_eq!(fit(&exec, &mut features, settings).unwrap().lattice, expected.lattice);
        }
    }
}

#[test]
fn a_tracker_keeps_the_invariants_and_never_reuses_an_id() {
    let (mut dice, exec) = (Dice::new(5), Executor::new(Some(1)));
    for _ in 0..30 {
        let mut features = dice.features(40);
        let mut tracker = Tracker::new(settings(1 + dice.below(10), false), 0);
        let (mut last, mut newest) = (Vec::new(), -1);
        for _ in 0..5 {
            let ids: Vec<_> = tracker.next(&exec, &mut features).unwrap().into_iter().collect();
            assert!(ids.iter().all(|&id| id == -1 || id > newest || last.contains(&id)));
            (newest, last) = (ids.iter().copied().fold(newest, i32::max), ids);
            let step = dice.below(3).min(features.width);
            let len = step * features.quads();
            features.values.rotate_left(len);
            features.mask.iter_mut().for_each(|mask| mask.rotate_left(step));
        }
    }
}

/// ln Γ(n) + ln f, from the conjugate updates in full precision.
fn exact_evidence(engine: &Engine, statistics: &Statistics, region: u32) -> f64 {
    let n = statistics.places[region as usize].n as f64;
    libm::lgamma(n) + engine.model.posterior(statistics, region as usize).log_marginal
}

#[test]
fn the_vectorised_ratios_are_those_of_the_conjugate_updates() {
    let (mut dice, exec) = (Dice::new(6), Executor::new(Some(1)));
    for _ in 0..60 {
        let mut features = Features { mask: None, ..dice.features(30) };
        let layers = pyramid(&exec, &mut features, 0).unwrap();
        let plan = Plan::new(&exec, &layers[0].features, settings(3, false));
        let mut engine = plan.engine(&layers[0], layers[0].grid(&exec, 9.0).unwrap()).unwrap();
        engine.sweep(1).unwrap();
        let mut hastings = Hastings::new(&exec, &engine.model, &engine.statistics).unwrap();
        let (mut statistics, mut first_shared) = (engine.statistics.clone(), None);
        for other in 1..engine.count() as u32 {
            let (ratios, sizes) = (
                hastings.ratios(&[[0, other]]),
                [0, other].map(|i| statistics.places[i as usize].n as f64),
            );
            let parts = exact_evidence(&engine, &statistics, 0)
                + exact_evidence(&engine, &statistics, other);
            statistics.merge(0, other as usize);
            hastings.merge(&exec, &[[0, other]]).unwrap();
            let expected = engine.model.log_alpha + parts - exact_evidence(&engine, &statistics, 0);
            let found = f64::from(ratios.log_split[0]);
            assert!(
                (found - expected).abs() < 0.1 + 1e-3 * expected.abs(),
                "{found} is not {expected}"
            );

            let cost = |n: f64| f64::from(SizeCost::new(&engine.model).of(n as f32));
            let extra = cost(sizes[0] + sizes[1]) - cost(sizes[0]) - cost(sizes[1]);
            // Ranks leave out what all ratios share.
            let shared = found + extra - f64::from(ratios.rank[0]);
            assert!((shared - *first_shared.get_or_insert(shared)).abs() < 0.01);
        }
    }
}

#[test]
fn a_region_ringed_by_specks_takes_them_all_in() {
    let (exec, mut features) = (Executor::new(Some(1)), Features::zeroed(2, 301, 1).unwrap());
    let layers = pyramid(&exec, &mut features, 0).unwrap();
    let comb = |y: usize, row: &mut [u32]| {
        (0..).zip(row).for_each(|(x, label)| *label = x * (x % 2) * y as u32)
    };
    let partition = layers[0].adopt(&exec, &super::lineage::Lineage(Vec::new()), comb).unwrap();
    let mut engine = Plan::new(&exec, &layers[0].features, settings(1, false))
        .engine(&layers[0], partition)
        .unwrap();
    assert_eq!(engine.count(), 151);
    engine.merge(1, Accept::Best).unwrap();
    assert_eq!(engine.count(), 1);
}
