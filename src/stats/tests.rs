//! Every way of keeping the sums, against sums taken pixel by pixel.

use super::*;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT};
use crate::labels::{Lattice, NONE, RunFinder};
use crate::testing::{Dice, recount};

const REGIONS: usize = 5;

/// Channels over their whole range, and labels in blocks, so that some rows are equal.
fn scene(dice: &mut Dice, exec: &Executor, most_side: usize) -> (Features, Lattice) {
    let is_volume = most_side < 100 && dice.below(2) == 0;
    let grid = dice.grid(most_side, is_volume);
    let mut features =
        Features::zeroed(grid, [4, 8, if is_volume { 1 } else { 4 }][dice.below(3)]).unwrap();
    let values = features.flat_mut();
    values.fill_with(|| dice.below(70_000).min(1 << 15 | dice.below(1 << 15)) as i16);
    let (tall, wide) = (1 + dice.below(3), 1 + dice.below(7));
    let labels: Vec<_> = (0..97).map(|_| [0, 1, 2, 3, 4, NONE][dice.below(6)]).collect();
    let lattice = Lattice::from_rows(exec, grid, |y, row| {
        (0..).zip(row).for_each(|(x, label)| *label = labels[(y / tall * 13 + x / wide) % 97]);
    });
    (features, lattice.unwrap())
}

#[test]
fn a_count_equals_a_recount() {
    let mut dice = Dice::new(12);
    for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(60).enumerate() {
        let exec = Executor::new(Some(2)).with_vectors(vectors);
        let (features, lattice) = scene(&mut dice, &exec, if case < 4 { 200 } else { 15 });
        let (tallies, regions) = (&mut Tally::for_workers(&exec), [REGIONS, 2000][case % 2]);
        let counted = Statistics::count(&exec, tallies, &features, &lattice, regions).unwrap();
        assert_eq!(counted, recount(&features, &lattice, regions));
        assert_eq!(Some(counted.colours_of(3)), counted.colours.chunks(features.quads()).nth(3));
    }
}

#[test]
fn moves_and_merges_keep_the_sums_right() {
    let (mut dice, exec) = (Dice::new(13), Executor::new(Some(2)));
    for _ in 0..30 {
        let (features, mut lattice) = scene(&mut dice, &exec, 12);
        let (mut kept, grid) = (recount(&features, &lattice, 1500), features.grid);
        kept.resize(1501).unwrap();
        let mut tallies = [Tally::default(), Tally::default()];
        tallies.iter_mut().for_each(|tally| tally.reset(1501, &features).unwrap());
        for step in 0..20 {
            let (x, y) = (dice.below(features.grid.width), dice.below(features.grid.rows()));
            let (from, to) = (lattice.row(y)[x], 300 * dice.below(6) as u32);
            if from != NONE {
                let (pixel, (z, within)) = (features.pixel(y * grid.width + x), grid.locate(y));
                let place = (x, within, grid.is_volume.then_some(z));
                tallies[step % 2].move_pixel(place, pixel, from, to).unwrap();
                lattice.row_mut(y)[x] = to;
            }
        }
        kept.absorb(&exec, &tallies).unwrap();
        let y = dice.below(features.grid.rows());
        let last =
            RunFinder::new(exec.vectors(), features.grid.width).unwrap().runs(&lattice, y).last();
        if let Some(run) = last {
            kept.move_run(&features, y, run, 7);
            lattice.row_mut(y)[run.start as usize..run.end as usize].fill(7);
        }
        assert_eq!(kept, recount(&features, &lattice, 1501));

        kept.merge(2, 3);
        let survivors: Vec<_> = (0..1501).filter(|&region| kept.places[region].n > 0).collect();
        let number = |region| survivors.partition_point(|&other| other < region) as u32;
        let mut numbers: Vec<_> = (0..1501).map(number).collect();
        numbers[3] = numbers[2];
        kept.compact();
        lattice.relabel(&exec, &numbers).unwrap();
        assert_eq!(kept, recount(&features, &lattice, survivors.len()));
    }
}

#[test]
fn moments_are_those_of_the_pixels() {
    let (mut place, mut colour) = (PlaceSums::default(), ColourSums::default());
    for (x, y, value) in [(1, 3, 3), (4, 3, -1), (7, 9, 10)] {
        place += PlaceSums::of_pixel(x, y);
        colour += ColourSums::of_pixel([0, value * UNIT as i16, 0, 0]);
    }
    assert_eq!(
        place.moments(),
        PlaceMoments { n: 3.0, mean: [4.0, 5.0, 0.0], scatter: [18.0, 18.0, 24.0, 0.0, 0.0, 0.0] }
    );
    assert_eq!(colour.moments(3.0)[1], (4.0, 62.0));
    assert_eq!(
        colour.to_floats(),
        [0.0, 12.0 * UNIT, 0.0, 0.0, 0.0, 110.0 * UNIT * UNIT, 0.0, 0.0]
    );

    let n = f64::from(1 << 24);
    let [xx, ..] = PlaceSums::of_run(0, 1 << 24, 0).moments().scatter;
    assert!((xx / (n * (n * n - 1.0) / 12.0) - 1.0).abs() < 1e-9);
}
