//! Where the clusters start: evenly over the pixels with data, and off the edges.

use std::ops::Range;

use super::centres::{Centres, squared_distance};
use crate::exec::Executor;
use crate::image::{Features, count_present};
use crate::{Result, memory};

/// On a finer grid two seeds could move to the same pixel.
const LEAST_STEP_TO_MOVE: f64 = 4.0;

/// S = sqrt(N / K), or the seeds' spacing where the image is too narrow for a grid.
pub fn grid_step(features: &Features, present: usize, count: usize) -> f64 {
    let area = present as f64 / count as f64;
    area.sqrt().max(area / features.grid.height.min(features.grid.width) as f64)
}

/// The number of rows of seeds.
pub fn strips(height: usize, step: f64) -> usize {
    ((height as f64 / step).round() as usize).clamp(1, height)
}

/// Exactly `count` seeds, for at least as many pixels with data.
///
/// The image is cut into strips about `step` high, which share the seeds by their pixels.
pub fn place(exec: &Executor, features: &Features, count: usize, step: f64) -> Result<Centres> {
    let (height, width) = (features.grid.height, features.grid.width);
    let strips = strips(height, step);
    let rows_of = |strip| share(height, strip, strips)..share(height, strip + 1, strips);
    let roomy = step >= LEAST_STEP_TO_MOVE;

    let mut weight_above = memory::filled(strips + 1, 0)?;
    for strip in 0..strips {
        exec.checkpoint_at(strip)?;
        let rows = rows_of(strip);
        let weight = match &features.mask {
            Some(mask) => count_present(&mask[rows.start * width..rows.end * width]),
            // Strips that differ by a row still get the same number, which keeps the grid square.
            None if roomy => 1,
            None => rows.len(),
        };
        weight_above[strip + 1] = weight_above[strip] + weight;
    }
    let seeds_above = |strip: usize| share(count, weight_above[strip], weight_above[strips]);

    let vectors = exec.vectors();
    let groups = exec.try_map(exec.ranges(strips, height / strips * width), |group| {
        let mut seeds = memory::with_capacity(seeds_above(group.end) - seeds_above(group.start))?;
        let mut columns = memory::zeroed(width)?;
        for strip in group {
            let count = seeds_above(strip + 1) - seeds_above(strip);
            vectors.run(
                #[inline(always)]
                || spread(features, rows_of(strip), count, &mut columns, &mut seeds),
            );
        }
        if roomy {
            seeds.iter_mut().for_each(|seed| {
                *seed = match features.quads() {
                    1 => lowest_gradient(features, 1, *seed),
                    quads => lowest_gradient(features, quads, *seed),
                }
            });
        }
        Ok(seeds)
    })?;

    let quads = features.quads();
    let mut places = memory::with_capacity(count)?;
    let mut colours = memory::with_capacity(count * quads)?;
    for (index, &[x, y]) in groups.iter().flatten().enumerate() {
        exec.checkpoint_at(index)?;
        places.push([x as f32, y as f32]);
        colours.extend_from_slice(&features.row(y)[x * quads..][..quads]);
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

fn has_data(features: &Features, x: usize, y: usize) -> bool {
    features.mask_row(y).is_none_or(|row| row[x])
}

/// Appends `count` seeds in `rows`, with equally many pixels between one's column and the next's.
#[inline(always)]
fn spread(
    features: &Features,
    rows: Range<usize>,
    count: usize,
    columns: &mut [u32],
    seeds: &mut Vec<[usize; 2]>,
) {
    if count == 0 {
        return;
    }
    columns.fill(if features.mask.is_some() { 0 } else { rows.len() as u32 });
    for row in rows.clone().map_while(|y| features.mask_row(y)) {
        columns.iter_mut().zip(row).for_each(|(pixels, &is)| *pixels += u32::from(is));
    }
    let total = columns.iter().sum::<u32>() as usize;
    let (mut placed, mut passed, mut next) = (0, 0, middle(total, 0, count));
    for (x, &pixels) in columns.iter().enumerate() {
        passed += pixels as usize;
        if next >= passed {
            continue;
        }
        let before = placed;
        while next < passed {
            placed += 1;
            next = middle(total, placed, count);
        }
        let mut column = rows.clone().filter(|&y| has_data(features, x, y));
        let mut taken = 0;
        for index in 0..placed - before {
            let rank = middle(pixels as usize, index, placed - before);
            seeds.push([x, column.nth(rank - taken).expect("no more seeds than pixels")]);
            taken = rank + 1;
        }
    }
}

/// The pixel of the 3x3 square around a seed with the lowest gradient; the seed itself on a tie.
///
/// G = |I(x+1, y) - I(x-1, y)|^2 + |I(x, y+1) - I(x, y-1)|^2, where a pixel stands in for a
/// neighbour without data.
#[inline(always)]
fn lowest_gradient(features: &Features, quads: usize, [x, y]: [usize; 2]) -> [usize; 2] {
    let mut patch = [[None; 5]; 5];
    for row in y.saturating_sub(2)..features.grid.height.min(y + 3) {
        let (pixels, mask) = (features.row(row), features.mask_row(row));
        for column in x.saturating_sub(2)..features.grid.width.min(x + 3) {
            let colour = &pixels[column * quads..][..quads];
            patch[row + 2 - y][column + 2 - x] =
                mask.is_none_or(|mask| mask[column]).then_some(colour);
        }
    }
    let (mut least, mut best) = (i64::MAX, [x, y]);
    for (i, j) in [(2, 2), (1, 1), (1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2), (3, 3)] {
        let Some(own) = patch[i][j] else { continue };
        let at = |i: usize, j: usize| &patch[i][j].unwrap_or(own)[..quads];
        let gradient = squared_distance(at(i, j + 1), at(i, j - 1))
            + squared_distance(at(i + 1, j), at(i - 1, j));
        if gradient < least {
            (least, best) = (gradient, [x + j - 2, y + i - 2]);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::slic::samples;
    use crate::testing::Dice;

    fn places(features: &Features, count: usize) -> Vec<[usize; 2]> {
        let step = grid_step(features, features.present(), count);
        let centres = place(&Executor::new(Some(2)), features, count, step).unwrap();
        centres.places.iter().map(|place| place.map(|along| along as usize)).collect()
    }

    #[test]
    fn a_plain_image_gets_a_grid() {
        let grid = [[5, 5], [15, 5], [25, 5], [5, 15], [15, 15], [25, 15]];
        assert_eq!(places(&Features::zeroed(Grid::plane(20, 30), 3).unwrap(), 6), grid);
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
            let features = samples::features(&mut dice);
            let count = 1 + dice.below(features.present()) / (1 + dice.below(30));
            let places = places(&features, count);
            assert_eq!(places.len(), count);
            assert!(places.iter().all(|&[x, y]| has_data(&features, x, y)));
        }
    }
}
