//! Brute-force oracles and seeded inputs for the crate's tests.

use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};
use crate::labels::{Lattice, NONE};
use crate::space::make_valid;
use crate::stats::{ColourSums, DepthSums, Moments, PlaceSums, Statistics};

pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    pub fn grid(&mut self, most_side: usize, is_volume: bool) -> Grid {
        let (height, width) = (1 + self.below(most_side), 1 + self.below(most_side));
        match is_volume {
            true => Grid::volume(1 + self.below(most_side), height, width),
            false => Grid::plane(height, width),
        }
    }

    /// A valid label map with tangled regions, and their number.
    pub fn partition_of(&mut self, grid: Grid, with_gaps: bool) -> (Lattice, usize) {
        let choices = [0, 0, 0, 0, 1, 1, 2, if with_gaps { NONE } else { 0 }];
        let labels: Vec<_> = (0..grid.pixels()).map(|_| choices[self.below(8)]).collect();
        let (exec, width) = (Executor::new(Some(1)), grid.width);
        let fill = |y: usize, row: &mut [u32]| row.copy_from_slice(&labels[y * width..][..width]);
        let mut lattice = Lattice::from_rows(&exec, grid, fill).unwrap();
        let regions = make_valid(&exec, &mut lattice, None).unwrap().len();
        (lattice, regions)
    }

    pub fn features(&mut self, most_side: usize) -> Features {
        let grid = self.grid(most_side, false);
        self.features_of(grid)
    }

    /// Noise, flat, stripes, rings or chequers, half of them with a mask of specks or rings. In a
    /// volume the rings are shells or tubes.
    pub fn features_of(&mut self, grid: Grid) -> Features {
        let mut features = Features::zeroed(grid, [1, 3, 4, 6][self.below(4)]).unwrap();
        let (pattern, period) = (self.below(5), 1 + self.below(6));
        let (lanes, channels, axes) = (features.lanes, features.channels, 2 + grid.pixels() % 2);
        let ring = |at: usize| {
            let distance = |axis: usize| place(grid, at)[axis].abs_diff(grid.lengths()[axis] / 2);
            (0..axes).map(distance).max().unwrap() / period
        };
        for (at, pixel) in features.flat_mut().chunks_mut(lanes).enumerate() {
            let [x, y, z] = place(grid, at).map(|coordinate| coordinate / period);
            for value in &mut pixel[..channels] {
                let tones =
                    [self.below(100), 0, x % 2 * 70, ring(at) % 2 * 70, (x + y + z) % 2 * 70];
                *value = tones[pattern] as i16 * UNIT as i16;
            }
        }
        let (gaps, missing) = (self.below(4), 1 + self.below(60));
        let present = |at: usize| match gaps {
            0 => self.below(100) >= missing,
            _ => ring(at) % 3 != 0,
        };
        features.mask = (gaps < 2).then(|| (0..grid.pixels()).map(present).collect());
        features
    }
}

/// The (x, y, z) of the pixel with this number.
pub fn place(grid: Grid, at: usize) -> [usize; 3] {
    [at % grid.width, at / grid.width % grid.height, at / grid.width / grid.height]
}

/// The pixels that share a side with one, or with `diagonal` any point.
pub fn neighbours(grid: Grid, at: usize, diagonal: bool) -> impl Iterator<Item = usize> + Clone {
    let [x, y, z] = place(grid, at);
    (0..27).filter_map(move |step| {
        let to = [x + step % 3, y + step / 3 % 3, z + step / 9].map(|it| it.wrapping_sub(1));
        let is_near =
            if diagonal { step != 13 } else { matches!(step, 4 | 10 | 12 | 14 | 16 | 22) };
        let is_inside = to[0] < grid.width && to[1] < grid.height && to[2] < grid.depth;
        (is_near && is_inside).then(|| (to[2] * grid.height + to[1]) * grid.width + to[0])
    })
}

/// The connected component of each pixel that is `inside`, counted from 1.
pub fn components(inside: &[bool], grid: Grid, diagonal: bool) -> Vec<usize> {
    let (mut numbers, mut count, mut stack) = (vec![0; inside.len()], 0, Vec::new());
    for seed in 0..inside.len() {
        if inside[seed] && numbers[seed] == 0 {
            count += 1;
            numbers[seed] = count;
            stack.push(seed);
        }
        while let Some(at) = stack.pop() {
            for other in neighbours(grid, at, diagonal) {
                if inside[other] && numbers[other] == 0 {
                    numbers[other] = count;
                    stack.push(other);
                }
            }
        }
    }
    numbers
}

pub fn count_components(inside: &[bool], grid: Grid, diagonal: bool) -> usize {
    components(inside, grid, diagonal).into_iter().max().unwrap_or(0)
}

/// Whether the pixels with any of `labels` are one piece, and none of its holes holds a labelled
/// pixel that touches it.
pub fn is_valid_region(lattice: &Lattice, labels: &[u32]) -> bool {
    let grid = *lattice.grid();
    let pixels = (0..grid.pixels())
        .filter(|at| labels.contains(&lattice.row(at / grid.width)[at % grid.width]));
    is_valid(lattice, labels, &Vec::from_iter(pixels), |_| false)
}

/// `pixels` are those with the `labels`. A pixel that `is_foreign` counts as left out.
fn is_valid(
    lattice: &Lattice,
    labels: &[u32],
    pixels: &[usize],
    is_foreign: impl Fn(usize) -> bool,
) -> bool {
    let (grid, mut low, mut high) = (*lattice.grid(), [usize::MAX; 3], [0; 3]);
    for at in pixels.iter().map(|&pixel| place(grid, pixel)) {
        (low, high) = ([0, 1, 2].map(|i| low[i].min(at[i])), [0, 1, 2].map(|i| high[i].max(at[i])));
    }
    if low[0] > high[0] {
        return false;
    }
    // The region's box, inside a margin that stands for the outside.
    let margin = [1, 1, usize::from(grid.is_volume)];
    let [width, height, depth] = [0, 1, 2].map(|i| high[i] - low[i] + 1 + 2 * margin[i]);
    let boxed = Grid::volume(depth, height, width);
    let cell = |at: usize| {
        let at = [0, 1, 2].map(|i| (place(boxed, at)[i] + low[i]).wrapping_sub(margin[i]));
        let is_inside = (0..3).all(|i| (low[i]..=high[i]).contains(&at[i]));
        let row = is_inside.then(|| at[2] * grid.height + at[1]);
        row.filter(|row| !is_foreign(row * grid.width + at[0]))
            .map_or(NONE, |row| lattice.row(row)[at[0]])
    };
    let cells: Vec<_> = (0..boxed.pixels()).map(cell).collect();
    let inside: Vec<_> = cells.iter().map(|label| labels.contains(label)).collect();
    let gaps = components(&inside.iter().map(|is| !is).collect::<Vec<_>>(), boxed, true);
    let is_enclosed = |at: usize| {
        gaps[at] > 1 && cells[at] != NONE && neighbours(boxed, at, false).any(|it| inside[it])
    };
    count_components(&inside, boxed, false) == 1 && !(0..cells.len()).any(is_enclosed)
}

pub fn assert_valid(lattice: &Lattice, regions: usize) {
    assert_valid_within(lattice, regions, None);
}

/// As `assert_valid`, where no region is in two zones and a hole may hold a pixel of another zone.
pub fn assert_valid_within(lattice: &Lattice, regions: usize, zones: Option<&[u32]>) {
    let (mut members, zone) =
        (vec![Vec::new(); regions], |pixel: usize| zones.map(|zones| zones[pixel]));
    let labels = (0..lattice.rows()).flat_map(|y| lattice.row(y)).enumerate();
    labels
        .filter(|(_, label)| **label != NONE)
        .for_each(|(at, &label)| members[label as usize].push(at));
    for (label, pixels) in (0..).zip(&members) {
        let is_foreign = |pixel: usize| zone(pixel) != zone(pixels[0]);
        assert!(!pixels.iter().any(|&pixel| is_foreign(pixel)), "label {label} is in two zones");
        assert!(is_valid(lattice, &[label], pixels, is_foreign), "label {label} of {lattice:?}");
    }
}

pub fn recount(features: &Features, lattice: &Lattice, regions: usize) -> Statistics {
    let (grid, quads) = (features.grid, features.quads());
    let mut statistics = Statistics {
        places: vec![PlaceSums::default(); regions],
        depths: grid.is_volume.then(|| vec![DepthSums::default(); regions]),
        colours: vec![ColourSums::default(); regions * quads],
        quads,
    };
    let labels = (0..grid.rows()).flat_map(|y| lattice.row(y)).enumerate();
    for (at, &label) in labels.filter(|(_, label)| **label != NONE) {
        let (region, [x, y, z]) = (label as usize, place(grid, at));
        statistics.places[region] += PlaceSums::of_pixel(x, y);
        if let Some(depths) = &mut statistics.depths {
            let [z, xz, yz, zz] = [z, x * z, y * z, z * z].map(|term| term as i64);
            depths[region] += DepthSums { z, xz, yz, zz: zz.into() };
        }
        for (quad, values) in features.pixel(at).enumerate() {
            statistics.colours[region * features.quads() + quad] += ColourSums::of_pixel(values);
        }
    }
    statistics
}

/// The moments are those of the pixels, but for rounding.
pub fn assert_moments(moments: &Moments, features: &Features, lattice: &Lattice) {
    let exact = recount(features, lattice, moments.regions());
    let assert_near = |found: f32, expected: f64, scale: f64| {
        assert!((f64::from(found) - expected).abs() <= 1e-4 * scale, "{found} is not {expected}");
    };
    let side = features.grid.lengths().into_iter().fold(0, usize::max) as f64;
    for (region, &area) in moments.areas.iter().enumerate() {
        let (place, (mean, scatter)) = (exact.moments(region), moments.place(region));
        assert_eq!(f64::from(area), place.n);
        // A region that was once large keeps the rounding of that time.
        let n = place.n.max(features.grid.pixels() as f64 / 30.0);
        (0..3).for_each(|axis| assert_near(mean[axis], place.mean[axis], side * n / place.n));
        (0..6).for_each(|entry| assert_near(scatter[entry], place.scatter[entry], n * side * side));
        let channels = exact.colours_of(region).iter().flat_map(|sums| sums.moments(place.n));
        for (channel, (mean, scatter)) in channels.enumerate().take(features.channels) {
            let found = moments.channel(region, channel);
            assert_near(found[0] / UNIT, mean, 100.0 * n / place.n);
            assert_near(found[1] / (UNIT * UNIT), scatter, scatter + 1000.0 * n);
        }
    }
}
