//! BASS, its sampler and its tracker, and SLIC.

use bass_rs::internals::bass::{self, Sampler};
use bass_rs::internals::image::Grid;
use bass_rs::internals::video::Tracker;

use crate::input::Input;
use crate::promises::{assert_count, assert_fit, assert_partition, presence, renumbered};
use bass_rs::internals::testing::count_components;

pub fn fit(input: &mut Input) {
    let (execs, adaptive) = ([input.executor(), input.executor()], input.flag());
    let (settings, image) = (input.settings(adaptive), input.image());
    let [(fit, features), (again, _)] = execs.each_ref().map(|exec| {
        let mut features = image.clone();
        (bass::fit(exec, &mut features, settings).unwrap(), features)
    });
    assert_fit(&features, settings, &fit);
    let [labels, again] = [fit, again].map(|fit| fit.labels.to_array(&execs[0], 0).unwrap());
    assert_eq!(labels, again, "vector widths differ");
}

pub fn refine(input: &mut Input) {
    let (exec, adaptive) = (input.executor(), input.flag());
    let (settings, mut features) = (input.settings(adaptive), input.image());
    let scale = input.one_of(&[1, 1 << 23]);
    let init = input.labels(features.grid) * scale;
    let fit = bass::refine(&exec, &mut features, init.view(), settings).unwrap();
    assert_fit(&features, settings, &fit);
}

pub fn sample(input: &mut Input) {
    let (exec, seed, adaptive) = (input.executor(), input.byte(), input.flag());
    let (settings, mut features) = (input.settings(adaptive), input.image());
    let fit = bass::fit(&exec, &mut features, settings).unwrap();
    let regions = fit.count();
    let mut sampler = Sampler::new(&exec, &features, fit, seed.into()).unwrap();
    sampler.advance(&exec, &features, 3).unwrap();
    assert_partition(&features, sampler.lattice(), regions);
}

pub fn track(input: &mut Input) {
    let (exec, adaptive) = (input.executor(), input.flag());
    // The tracker takes neither volumes nor spacing.
    let (Grid { height, width, .. }, channels) = (input.grid(), input.channels());
    let grid = Grid::plane(height, width);
    let (settings, mut frame) = (input.settings(adaptive), input.features(grid, channels));
    let mut tracker = Tracker::new(settings, 0);
    let (mut last, mut newest) = (Vec::new(), -1);
    for _ in 0..3 {
        let ids = tracker.follow(&exec, &mut frame.clone()).unwrap();
        let ids = ids.unwrap_or_else(|| tracker.begin(&exec, &mut frame.clone()).unwrap());
        let (lattice, regions) = renumbered(&ids);
        assert_partition(&frame, &lattice, regions);
        if !adaptive {
            assert_count(&frame, &lattice, settings.n_segments);
        }
        let is_allowed = |id: &i32| *id == -1 || *id > newest || last.contains(id);
        assert!(ids.iter().all(is_allowed), "a retired id is back");
        (newest, last) = (ids.iter().copied().fold(newest, i32::max), ids.into_iter().collect());

        let step = input.below(grid.pixels()) * frame.lanes;
        match input.below(3) {
            0 => frame.flat_mut().rotate_left(step),
            1 => frame.mask = input.mask(grid),
            _ => frame = input.features(grid, frame.channels),
        }
    }
}

pub fn slic(input: &mut Input) {
    let (execs, count) = ([input.executor(), input.executor()], input.count());
    let (compactness, features) = (input.real(10.0, 0.0, 1e300), input.image());
    let [labels, again] = execs.map(|exec| {
        bass_rs::internals::slic::slic(&exec, &features, count, compactness, 0).unwrap()
    });
    assert_eq!(labels, again, "vector widths differ");
    assert!(labels.iter().map(|&label| label != -1).eq(presence(&features)));
    let mut next = 0;
    for &label in &labels {
        assert!((-1..=next).contains(&label), "labels are not in reading order");
        if label == next {
            let inside: Vec<_> = labels.iter().map(|&other| other == label).collect();
            assert_eq!(count_components(&inside, features.grid, false), 1);
            next += 1;
        }
    }
    let (lattice, regions) = renumbered(&labels);
    assert_count(&features, &lattice, count);
    if features.grid.is_volume {
        assert_partition(&features, &lattice, regions);
    }
}
