//! Where the clusters start: evenly over the pixels with data, and off the edges.

use std::ops::Range;

use super::centres::Centres;
use super::step::Step;
use crate::exec::Executor;
use crate::image::{Features, count_present};
use crate::kernels::nearest::place_of;
use crate::kernels::votes::squared_distance;
use crate::{Result, memory};

/// On a finer grid two seeds could move to the same pixel.
const LEAST_STEP_TO_MOVE: f64 = 4.0;

/// Some rows of some planes, which hold one line of seeds.
struct Strip {
    rows: Range<usize>,
    planes: Range<usize>,
}

/// Exactly `count` seeds, for at least as many pixels with data.
///
/// The image is cut into strips about a `step` high and deep, which share the seeds by their pixels.
pub fn place(exec: &Executor, features: &Features, count: usize, step: Step) -> Result<Centres> {
    let grid = &features.grid;
    let (down, deep) = (step.seeds_along(grid, 1), step.seeds_along(grid, 2));
    let part = |len, index, parts| share(len, index, parts)..share(len, index + 1, parts);
    let strip_at = |index: usize| Strip {
        rows: part(grid.height, index % down, down),
        planes: part(grid.depth, index / down, deep),
    };
    let (strips, is_roomy) = (down * deep, step.pixels.map(|side| side >= LEAST_STEP_TO_MOVE));

    let mut weight_before = memory::filled(strips + 1, 0)?;
    for index in 0..strips {
        exec.checkpoint_at(index)?;
        let Strip { rows, planes } = strip_at(index);
        let start = |z: usize| (z * grid.height + rows.start) * grid.width;
        let weight = match &features.mask {
            Some(mask) => {
                planes.map(|z| count_present(&mask[start(z)..][..rows.len() * grid.width])).sum()
            }
            // Strips that differ by a row still get the same number, which keeps the grid square.
            None if is_roomy.contains(&true) => 1,
            None => rows.len() * planes.len(),
        };
        weight_before[index + 1] = weight_before[index] + weight;
    }
    let seeds_before = |strip: usize| share(count, weight_before[strip], weight_before[strips]);

    let groups = exec.try_map(exec.ranges(strips, grid.pixels() / strips), |group| {
        let mut seeds = memory::with_capacity(seeds_before(group.end) - seeds_before(group.start))?;
        let mut columns = memory::zeroed(grid.width)?;
        for index in group {
            let count = seeds_before(index + 1) - seeds_before(index);
            spread(features, strip_at(index), count, &mut columns, &mut seeds);
        }
        if is_roomy[0] && is_roomy[1] {
            seeds.iter_mut().for_each(|seed| {
                *seed = match features.lanes {
                    1 => lowest_gradient(features, 1, *seed),
                    4 => lowest_gradient(features, 4, *seed),
                    lanes => lowest_gradient(features, lanes, *seed),
                }
            });
        }
        Ok(seeds)
    })?;

    let mut places = memory::with_capacity(count)?;
    let mut colours = memory::with_capacity(count * features.quads())?;
    for (index, &[x, y, z]) in groups.iter().flatten().enumerate() {
        exec.checkpoint_at(index)?;
        places.push(place_of(grid, [x, y, z].map(|along| along as f64)));
        colours.extend(features.pixel((z * grid.height + y) * grid.width + x));
    }
    Ok(Centres { places, colours })
}

/// `total * part / whole`, rounded.
fn share(total: usize, part: usize, whole: usize) -> usize {
    ((total as u64 * part as u64 + whole as u64 / 2) / whole as u64) as usize
}

/// The middle of the `index`-th of `parts` equal parts of `0..total`.
fn middle(total: usize, index: usize, parts: usize) -> usize {
    (total as u64 * (2 * index as u64 + 1) / (2 * parts as u64)) as usize
}

/// Spaces `count` seeds evenly over the `total` pixels of some consecutive bins, and calls
/// `visit(bin, its pixels, its seeds)` for each bin that gets any.
#[inline(always)]
fn deal(
    bins: impl Iterator<Item = (usize, usize)>,
    total: usize,
    count: usize,
    mut visit: impl FnMut(usize, usize, usize),
) {
    let (mut placed, mut passed, mut next) = (0, 0, middle(total, 0, count));
    for (bin, pixels) in bins {
        passed += pixels;
        if next >= passed {
            continue;
        }
        let before = placed;
        while next < passed {
            placed += 1;
            next = if placed < count { middle(total, placed, count) } else { usize::MAX };
        }
        visit(bin, pixels, placed - before);
        if placed == count {
            break;
        }
    }
}

/// Appends the `count` seeds of a strip. They are dealt to its columns, then to a column's planes,
/// and then to the rows there.
#[inline(always)]
fn spread(
    features: &Features,
    Strip { rows, planes }: Strip,
    count: usize,
    columns: &mut [u32],
    seeds: &mut Vec<[usize; 3]>,
) {
    if count == 0 {
        return;
    }
    let mask_row = |y: usize, z: usize| features.mask_row(z * features.grid.height + y);
    columns.fill(if features.mask.is_some() { 0 } else { (rows.len() * planes.len()) as u32 });
    for z in planes.clone() {
        for row in rows.clone().map_while(|y| mask_row(y, z)) {
            columns.iter_mut().zip(row).for_each(|(pixels, &is)| *pixels += u32::from(is));
        }
    }
    let total = columns.iter().sum::<u32>() as usize;
    let columns = columns.iter().map(|&pixels| pixels as usize).enumerate();
    deal(columns, total, count, |x, total, count| {
        let column = |z: usize| {
            rows.clone().map(move |y| (y, usize::from(mask_row(y, z).is_none_or(|row| row[x]))))
        };
        let mut in_plane = |z: usize, total: usize, count: usize| {
            deal(column(z), total, count, |y, _, _| seeds.push([x, y, z]));
        };
        match planes.len() {
            1 => in_plane(planes.start, total, count),
            _ => {
                let planes = planes.clone().map(|z| (z, column(z).map(|(_, is)| is).sum()));
                deal(planes, total, count, in_plane);
            }
        }
    });
}

/// The pixel of the 3x3 square around a seed, in its plane, with the lowest gradient. The seed
/// itself wins a tie.
///
/// G = |I(x+1, y) - I(x-1, y)|^2 + |I(x, y+1) - I(x, y-1)|^2, where a pixel stands in for a
/// neighbour without data.
#[inline(always)]
fn lowest_gradient(features: &Features, lanes: usize, [x, y, z]: [usize; 3]) -> [usize; 3] {
    let mut patch = [[None; 5]; 5];
    for row in y.saturating_sub(2)..features.grid.height.min(y + 3) {
        let in_volume = z * features.grid.height + row;
        let (pixels, mask) = (features.flat_row(in_volume), features.mask_row(in_volume));
        for column in x.saturating_sub(2)..features.grid.width.min(x + 3) {
            let colour = &pixels[column * lanes..][..lanes];
            patch[row + 2 - y][column + 2 - x] =
                mask.is_none_or(|mask| mask[column]).then_some(colour);
        }
    }
    let (mut least, mut best) = (i64::MAX, [x, y, z]);
    for (i, j) in [(2, 2), (1, 1), (1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2), (3, 3)] {
        let Some(own) = patch[i][j] else { continue };
        let at = |i: usize, j: usize| &patch[i][j].unwrap_or(own)[..lanes];
        let gradient = squared_distance(at(i, j + 1), at(i, j - 1))
            + squared_distance(at(i + 1, j), at(i - 1, j));
        if gradient < least {
            (least, best) = (gradient, [x + j - 2, y + i - 2, z]);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::slic::fixtures;
    use crate::testing::Dice;

    fn places(features: &Features, count: usize) -> Vec<[usize; 3]> {
        let step = Step::new(&features.grid, features.present() as f64 / count as f64);
        let centres = place(&Executor::new(Some(2)), features, count, step).unwrap();
        let pixel = |place: &[f32; 3]| {
            [0, 1, 2].map(|axis| (f64::from(place[axis]) / features.grid.spacing[axis]) as usize)
        };
        centres.places.iter().map(pixel).collect()
    }

    #[test]
    fn a_plain_image_gets_a_grid() {
        let grid = [[5, 5], [15, 5], [25, 5], [5, 15], [15, 15], [25, 15]].map(|[x, y]| [x, y, 0]);
        assert_eq!(places(&Features::zeroed(Grid::plane(20, 30), 3).unwrap(), 6), grid);
    }

    #[test]
    fn a_plain_volume_gets_a_grid_of_cubes_in_space() {
        let grid = Grid::volume(4, 10, 20).with_spacing(&[5.0, 1.0, 1.0]).unwrap();
        let expected = [[5, 5, 1], [15, 5, 1], [5, 5, 3], [15, 5, 3]];
        assert_eq!(places(&Features::zeroed(grid, 1).unwrap(), 4), expected);
    }

    #[test]
    fn a_seed_steps_off_an_edge() {
        let mut features = Features::zeroed(Grid::plane(9, 9), 1).unwrap();
        features.values.chunks_mut(9).for_each(|row| row[..4].fill([900, 0, 0, 0]));
        assert_eq!(places(&features, 1)[0][0], 5);
    }

    #[test]
    fn every_seed_is_placed_on_data() {
        let mut dice = Dice::new(3);
        for _ in 0..300 {
            let features = fixtures::features(&mut dice);
            let count = 1 + dice.below(features.present()) / (1 + dice.below(30));
            let places = places(&features, count);
            assert_eq!(places.len(), count);
            for [x, y, z] in places {
                assert!(features.mask_row(z * features.grid.height + y).is_none_or(|row| row[x]));
            }
        }
    }
}
