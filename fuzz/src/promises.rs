//! What every label map must satisfy, checked by brute force.

use std::collections::{BTreeMap, BTreeSet};

use bass_rs::internals::bass::{Fit, Settings};
use bass_rs::internals::exec::Executor;
use bass_rs::internals::image::{Features, Grid};
use bass_rs::internals::labels::{Lattice, NONE};
use ndarray::ArrayD;

use bass_rs::internals::testing::{assert_valid, components, recount};

pub fn presence(features: &Features) -> Vec<bool> {
    features.mask.clone().unwrap_or(vec![true; features.grid.pixels()])
}

/// Each island has its least share of the labels, which are as many as asked or as that requires.
pub fn assert_count(features: &Features, lattice: &Lattice, n_segments: usize) {
    let labels = (0..features.grid.rows()).flat_map(|y| lattice.row(y));
    let mut islands = BTreeMap::<_, Vec<_>>::new();
    for (island, label) in components(&presence(features), features.grid, false).iter().zip(labels)
    {
        if *island > 0 {
            islands.entry(*island).or_default().push(label);
        }
    }
    let (count, mut due, mut found) = (n_segments.min(features.present()), 0, 0);
    for pixels in islands.values() {
        let least = (3 * count * pixels.len() / (4 * features.present())).max(1);
        let has = BTreeSet::from_iter(pixels).len();
        assert!(has >= least, "an island has {has} of its {least} labels");
        (due, found) = (due + least, found + has);
    }
    assert_eq!(found, count.max(due));
}

/// The labels that are not negative, numbered without gaps, and their number.
pub fn renumbered(labels: &ArrayD<i32>) -> (Lattice, usize) {
    let ids = Vec::from_iter(labels.iter().filter(|&&id| id >= 0).collect::<BTreeSet<_>>());
    let (grid, labels) = (Grid::of_shape(labels.shape()).unwrap(), labels.as_slice().unwrap());
    let fill = |y: usize, row: &mut [u32]| {
        for (number, id) in row.iter_mut().zip(&labels[y * grid.width..]) {
            *number = ids.binary_search(&id).map_or(NONE, |index| index as u32);
        }
    };
    let lattice = Lattice::from_rows(&Executor::new(Some(1)), grid, fill);
    (lattice.unwrap(), ids.len())
}

/// Connected, hole-free regions on just the pixels with data.
pub fn assert_partition(features: &Features, lattice: &Lattice, regions: usize) {
    assert_valid(lattice, regions);
    let labels = (0..features.grid.rows()).flat_map(|y| lattice.row(y));
    assert!(labels.map(|&label| label != NONE).eq(presence(features)), "the mask is not kept");
}

pub fn assert_fit(features: &Features, settings: Settings, fit: &Fit) {
    let (exec, regions) = (&Executor::new(Some(1)), fit.count());
    let (lattice, statistics) =
        (fit.labels.lattice(exec).unwrap(), fit.statistics(exec, features).unwrap());
    assert_partition(features, &lattice, regions);
    assert_eq!(statistics, recount(features, &lattice, regions));
    if !settings.adaptive {
        assert_count(features, &lattice, settings.n_segments);
    }
    for region in 0..regions {
        assert!(fit.model.posterior(&statistics, region).log_marginal.is_finite());
    }
}
