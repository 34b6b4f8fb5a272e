//! Every way of keeping the sums, against sums taken pixel by pixel.

use super::*;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Grid, UNIT};
use crate::labels::{Lattice, NONE};
use crate::regions::RunFinder;
use crate::testing::{Dice, assert_moments, recount};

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
        let regions = [REGIONS, 2000][case % 2];
        let counted = Statistics::count(&exec, &features, &lattice, regions).unwrap();
        assert_eq!(counted, recount(&features, &lattice, regions));
        assert_eq!(Some(counted.colours_of(3)), counted.colours.chunks(features.quads()).nth(3));
    }
}

#[test]
fn moves_keep_the_sums_right() {
    let (mut dice, exec) = (Dice::new(13), Executor::new(Some(2)));
    for _ in 0..30 {
        let (features, mut lattice) = scene(&mut dice, &exec, 12);
        let mut kept = recount(&features, &lattice, 8);
        let mut finder = RunFinder::new(exec.vectors(), features.grid.width).unwrap();
        for _ in 0..20 {
            let (y, to) = (dice.below(features.grid.rows()), dice.below(8) as u32);
            let Some(run) = finder.runs(&lattice, y).nth(dice.below(2)) else { continue };
            kept.move_run(&features, y, run, to);
            lattice.row_mut(y)[run.start as usize..run.end as usize].fill(to);
        }
        assert_eq!(kept, recount(&features, &lattice, 8));
    }
}

#[test]
fn rounded_moments_follow_the_pixels_through_moves_and_merges() {
    let mut dice = Dice::new(14);
    for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(90).enumerate() {
        let (exec, grid) =
            (Executor::new(Some(2)).with_vectors(vectors), dice.grid(9, case % 2 == 0));
        let (features, (mut lattice, count)) =
            (dice.features_of(grid), dice.partition_of(grid, case % 3 == 0));
        assert_moments(
            &Moments::count(&exec, &features, &lattice, count).unwrap(),
            &features,
            &lattice,
        );
        let mut moments = Moments::of_cells(vectors, &features, &lattice, count).unwrap();
        for _ in 0..30 {
            let (x, y) = (dice.below(grid.width), dice.below(grid.rows()));
            let (from, to) = (lattice.row(y)[x], dice.below(count.max(1)) as u32);
            if from != NONE && moments.areas[from as usize] > 1 {
                moments.apply(vectors, &features, &[Move { x: x as u32, row: y as u32, from, to }]);
                lattice.row_mut(y)[x] = to;
            }
        }
        assert_moments(&moments, &features, &lattice);
        let kept = count.div_ceil(2);
        (kept..count).for_each(|guest| moments.merge(guest - kept, guest));
        lattice.relabel(&exec, &Vec::from_iter((0..count).map(|it| (it % kept) as u32))).unwrap();
        assert_moments(&moments.select(0..kept as u32).unwrap(), &features, &lattice);
    }
}

#[test]
fn enlarged_moments_are_those_of_the_enlarged_labels() {
    let (mut dice, exec) = (Dice::new(15), Executor::new(Some(1)));
    let thick = Grid::volume(4, 8, 6).with_spacing(&[5.0, 1.0, 1.0]).unwrap();
    for grid in [Grid::plane(10, 14), Grid::volume(6, 8, 4), thick] {
        let (coarse, (lattice, count)) =
            (dice.features_of(grid.reduced()), dice.partition_of(grid.reduced(), true));
        let (mut fine, block) = (Features::zeroed(grid, coarse.channels).unwrap(), grid.block());
        for (at, pixel) in fine.flat_mut().chunks_mut(coarse.lanes).enumerate() {
            let row = coarse.flat_row(grid.block_of_row(block, at / grid.width));
            pixel
                .copy_from_slice(&row[at % grid.width / block[0] * coarse.lanes..][..coarse.lanes]);
        }
        let mut moments = Moments::count(&exec, &coarse, &lattice, count).unwrap();
        moments.enlarge(block, None, |_| 0.0, |_| [0.0; 3]);
        assert_moments(&moments, &fine, &lattice.enlarged(&exec, grid).unwrap());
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

    let n = f64::from(1 << 24);
    let [xx, ..] = PlaceSums::of_columns(0, 1 << 24, 0).moments().scatter;
    assert!((xx / (n * (n * n - 1.0) / 12.0) - 1.0).abs() < 1e-9);
}
