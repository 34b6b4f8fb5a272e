//! Brute-force oracles and seeded inputs for the crate's tests.

use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};
use crate::labels::{Lattice, NONE, make_valid};
use crate::stats::{ColourSums, PlaceSums, Statistics};

pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// A valid label map with tangled regions, and their number.
    pub fn partition(
        &mut self,
        most_height: usize,
        most_width: usize,
        with_gaps: bool,
    ) -> (Lattice, usize) {
        let (height, width) = (1 + self.below(most_height), 1 + self.below(most_width));
        let choices = [0, 0, 0, 0, 1, 1, 2, if with_gaps { NONE } else { 0 }];
        let labels: Vec<_> = (0..height * width).map(|_| choices[self.below(8)]).collect();
        let exec = Executor::new(Some(1));
        let fill = |y: usize, row: &mut [u32]| row.copy_from_slice(&labels[y * width..][..width]);
        let mut lattice = Lattice::from_rows(&exec, Grid::plane(height, width), fill).unwrap();
        let regions = make_valid(&exec, &mut lattice).unwrap().len();
        (lattice, regions)
    }

    /// Noise, flat, stripes, rings or chequers, half of them with a mask of specks or rings.
    pub fn features(&mut self, most_side: usize) -> Features {
        let (height, width) = (1 + self.below(most_side), 1 + self.below(most_side));
        let mut features =
            Features::zeroed(Grid::plane(height, width), [1, 3, 4, 6][self.below(4)]).unwrap();
        let (pattern, period, quads) = (self.below(5), 1 + self.below(6), features.quads());
        let ring = |x: usize, y: usize| x.abs_diff(width / 2).max(y.abs_diff(height / 2)) / period;
        for (index, pixel) in features.values.chunks_mut(quads).enumerate() {
            let (x, y) = (index % width, index / width);
            for value in &mut pixel.as_flattened_mut()[..features.channels] {
                let tones = [self.below(100), 0, x / period % 2 * 70, ring(x, y) % 2 * 70];
                let tone =
                    tones.get(pattern).copied().unwrap_or((x / period + y / period) % 2 * 70);
                *value = tone as i16 * UNIT as i16;
            }
        }
        let (gaps, missing) = (self.below(4), 1 + self.below(60));
        let present = |index: usize| match gaps {
            0 => self.below(100) >= missing,
            _ => ring(index % width, index / width) % 3 != 0,
        };
        features.mask = (gaps < 2).then(|| (0..height * width).map(present).collect());
        features
    }
}

/// The connected component of each pixel that is `inside`, counted from 1.
pub fn components(inside: &[bool], width: usize, diagonal: bool) -> Vec<usize> {
    let (mut numbers, mut count) = (vec![0; inside.len()], 0);
    for seed in 0..inside.len() {
        count += usize::from(inside[seed] && numbers[seed] == 0);
        let mut stack = vec![seed];
        while let Some(at) = stack.pop() {
            if !inside[at] || numbers[at] != 0 {
                continue;
            }
            numbers[at] = count;
            let (x, y) = (at % width, at / width);
            for other_y in y.saturating_sub(1)..(y + 2).min(inside.len() / width) {
                let columns = x.saturating_sub(1)..(x + 2).min(width);
                let reached = columns.filter(|&other_x| diagonal || other_x == x || other_y == y);
                stack.extend(reached.map(|other_x| other_y * width + other_x));
            }
        }
    }
    numbers
}

pub fn count_components(inside: &[bool], width: usize, diagonal: bool) -> usize {
    components(inside, width, diagonal).into_iter().max().unwrap_or(0)
}

/// Whether the pixels with any of `labels` are one piece whose holes each hold a left-out pixel.
pub fn is_valid_region(lattice: &Lattice, labels: &[u32]) -> bool {
    let rows = (0..lattice.height() + 2).map(|y| lattice.framed_row(y));
    let holds = |row: &[u32]| row.iter().any(|label| labels.contains(label));
    let rows: Vec<_> = rows.collect();
    let (Some(top), Some(bottom)) =
        (rows.iter().position(|row| holds(row)), rows.iter().rposition(|row| holds(row)))
    else {
        return false;
    };
    let (cells, width) = (rows[top - 1..=bottom + 1].concat(), lattice.width() + 2);
    let inside: Vec<_> = cells.iter().map(|label| labels.contains(label)).collect();
    let gaps = components(&inside.iter().map(|is| !is).collect::<Vec<_>>(), width, true);
    let has_left_out = |gap| gaps.iter().zip(&cells).any(|pair| pair == (&gap, &NONE));
    count_components(&inside, width, false) == 1
        && (1..=*gaps.iter().max().unwrap()).all(has_left_out)
}

pub fn assert_valid(lattice: &Lattice, regions: usize) {
    let mut labels = (0..lattice.height()).flat_map(|y| lattice.row(y));
    assert!(labels.all(|&label| label == NONE || (label as usize) < regions));
    for label in 0..regions as u32 {
        assert!(is_valid_region(lattice, &[label]), "label {label} of {lattice:?}");
    }
}

/// As `assert_valid`, where no region is in two zones and a hole may hold a pixel of another zone.
pub fn assert_valid_within(lattice: &Lattice, regions: usize, zones: Option<&[u32]>) {
    let Some(zones) = zones else { return assert_valid(lattice, regions) };
    let width = lattice.width();
    for label in 0..regions as u32 {
        let first =
            (0..zones.len()).find(|at| lattice.row(at / width)[at % width] == label).unwrap();
        let mut alone = lattice.clone();
        for at in (0..zones.len()).filter(|&at| zones[at] != zones[first]) {
            assert_ne!(std::mem::replace(&mut alone.row_mut(at / width)[at % width], NONE), label);
        }
        assert!(is_valid_region(&alone, &[label]), "label {label} of {lattice:?}");
    }
}

pub fn recount(features: &Features, lattice: &Lattice, regions: usize) -> Statistics {
    let mut statistics = Statistics::zeroed(regions, features.quads()).unwrap();
    for y in 0..features.grid.rows() {
        let pixels = features.row(y).chunks(features.quads()).zip(lattice.row(y));
        for (x, (pixel, &label)) in pixels.enumerate().filter(|(_, (_, label))| **label != NONE) {
            let colours = pixel.iter().map(|&quad| ColourSums::of_pixel(quad));
            statistics.add(label as usize, PlaceSums::of_pixel(x, y), colours);
        }
    }
    statistics
}
