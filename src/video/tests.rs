use std::collections::BTreeSet;

use super::Tracker;
use crate::bass::Settings;
use crate::exec::Executor;
use crate::testing::Dice;

/// `Engine::check` tests the invariants after every step.
#[test]
fn a_tracker_keeps_the_count_and_never_reuses_an_id() {
    let (mut dice, exec, mut followed) = (Dice::new(5), Executor::new(Some(1)), 0);
    for _ in 0..60 {
        let (mut features, count) = (dice.features(40), 1 + dice.below(10));
        let mut tracker = Tracker::new(Settings::new(count), 0);
        let (mut last, mut newest) = (BTreeSet::new(), -1);
        for _ in 0..5 {
            let ids = tracker.follow(&exec, &mut features.clone()).unwrap();
            followed += usize::from(ids.is_some());
            let ids = ids.unwrap_or_else(|| tracker.begin(&exec, &mut features.clone()).unwrap());
            let ids: BTreeSet<_> = ids.into_iter().filter(|&id| id != -1).collect();
            assert!(features.mask.is_some() || ids.len() == count.min(features.present()));
            assert!(ids.iter().all(|id| *id > newest || last.contains(id)));
            (newest, last) = (ids.iter().copied().fold(newest, i32::max), ids);
            let step = dice.below(3).min(features.grid.width);
            let len = step * features.quads();
            features.values.rotate_left(len);
            features.mask.iter_mut().for_each(|mask| mask.rotate_left(step));
        }
    }
    assert!(followed > 120, "only {followed} frames were followed");
}
