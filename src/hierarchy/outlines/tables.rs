//! What is known of each region and of each border. Both kinds of row add up under a merge.

use super::slopes::slopes;
use crate::exec::Executor;
use crate::hierarchy::leaves::Leaves;
use crate::image::{Features, Grid, UNIT};
use crate::kernels::slopes::{ROOT_UNIT, Slopes, add_slopes};
use crate::labels::Lattice;
use crate::regions::{Pairs, Sides, Totals, collect, for_each, strip_height, sum_by_region};
use crate::{Result, memory};

/// The largest face of a pixel counts so many times in the sums along a border.
const LARGEST_FACE: f64 = 64.0;
/// Added to the sum of two pixels' first channels, so that it is positive.
const TONE_OFFSET: i32 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Region {
    /// In pixels.
    pub area: u64,
    /// The side of a square or cube of its size. Lengths are in units of a pixel's shortest side.
    pub side: f32,
    /// The size of all its borders with other regions.
    pub perimeter: f32,
    /// The means of the roots of the gradient, at three scales.
    pub slopes: [f32; 3],
}

/// Means along a border, of whichever of the two pixels at a face has more unless stated.
#[derive(Clone, Copy)]
pub struct Outline {
    /// A length in an image, and an area in a volume.
    pub size: f32,
    /// Of the three slopes; the square of the middle one; the first channel, on both sides; the root
    /// of the step between the two pixels; and the user's edge map.
    pub means: [f32; 7],
}

/// The user's further features: a row of `columns` for each leaf.
#[derive(Clone, Default)]
pub struct Embeddings {
    pub rows: Vec<f32>,
    pub columns: usize,
}

pub struct Tables {
    pub(super) grid: Grid,
    pub(super) regions: Vec<Region>,
    /// For each region, the mean and the variance of every channel, in CIELAB units.
    pub(super) colours: Vec<[f32; 2]>,
    pub(super) channels: usize,
    /// Scaled so that the mean squared distance between leaves that touch is 1.
    pub(super) embeddings: Embeddings,
    pub(super) ends: Vec<[u32; 2]>,
    pub(super) outlines: Vec<Outline>,
    pub(super) has_edges: bool,
}

impl Tables {
    /// The left-out pixels of `features` are overwritten.
    pub fn measure(
        exec: &Executor,
        features: &mut Features,
        (lattice, leaves): (&Lattice, &Leaves),
        edges: Option<&[f32]>,
        embeddings: Embeddings,
    ) -> Result<Self> {
        let slopes = &slopes(exec, features, &leaves.gradient, edges)?;
        let (grid, channels, count) =
            (features.grid, features.channels, leaves.totals.shapes.len());
        let inner = sum_slopes(exec, (lattice, count), slopes)?;
        let mut colours = memory::with_capacity(count * channels)?;
        let regions = (leaves.totals.shapes.iter().zip(&inner.summaries).enumerate()).map(
            |(leaf, (shape, sums))| {
                let (area, quads) = (shape.area as f64, leaves.totals.of(leaf).iter());
                let moments = quads.flat_map(|sums| sums.moments(area)).take(channels);
                colours
                    .extend(moments.map(|(mean, scatter)| [mean as f32, (scatter / area) as f32]));
                let slopes = [0, 1, 2].map(|i| (sums[i] as f64 / area) as f32 / ROOT_UNIT);
                Region { area: shape.area, side: side(&grid, shape.area), perimeter: 0.0, slopes }
            },
        );
        let mut regions = collect(exec, regions)?;
        let (ends, outlines) = find_outlines(exec, features, (lattice, count), slopes)?;
        for_each(exec, ends.len(), |index| {
            ends[index]
                .iter()
                .for_each(|&end| regions[end as usize].perimeter += outlines[index].size);
        })?;
        let (embeddings, has_edges) = (embeddings.normalised(exec, &ends)?, edges.is_some());
        Ok(Self { grid, regions, colours, channels, embeddings, ends, outlines, has_edges })
    }

    pub fn leaves(&self) -> usize {
        self.regions.len()
    }

    pub(super) fn colours_of(&self, region: u32) -> &[[f32; 2]] {
        &self.colours[region as usize * self.channels..][..self.channels]
    }

    /// Adds the `guest` region to the `host`, which share a border of this `size`.
    pub(super) fn join(&mut self, [host, guest]: [usize; 2], size: f32) {
        let (other, own) = (self.regions[guest], &mut self.regions[host]);
        own.area += other.area;
        let share = other.area as f32 / own.area as f32;
        own.side = side(&self.grid, own.area);
        own.perimeter += other.perimeter - 2.0 * size;
        blend(&mut own.slopes, &other.slopes, share);
        for channel in 0..self.channels {
            let [their_mean, their_variance] = self.colours[guest * self.channels + channel];
            let [mean, variance] = &mut self.colours[host * self.channels + channel];
            let step = their_mean - *mean;
            *variance += share * (their_variance - *variance + (1.0 - share) * step * step);
            *mean += share * step;
        }
        let Embeddings { rows, columns } = &mut self.embeddings;
        let ranges = [host, guest].map(|region| region * *columns..(region + 1) * *columns);
        let [own, other] = rows.get_disjoint_mut(ranges).expect("two regions");
        blend(own, other, share);
    }
}

impl Outline {
    pub(super) fn extend(&mut self, other: &Self) {
        self.size += other.size;
        blend(&mut self.means, &other.means, other.size / self.size);
    }
}

impl Embeddings {
    pub(super) fn squared_distance(&self, ends: [u32; 2]) -> f32 {
        let [a, b] = ends.map(|end| &self.rows[end as usize * self.columns..][..self.columns]);
        let mut lanes = [0.0; 8];
        for (a, b) in a.chunks(8).zip(b.chunks(8)) {
            lanes
                .iter_mut()
                .zip(a.iter().zip(b))
                .for_each(|(sum, (a, b))| *sum += (a - b) * (a - b));
        }
        lanes.iter().sum()
    }

    /// The rows of the groups that `numbers` puts the leaves in: means, weighted by their `areas`.
    pub fn grouped(&self, numbers: &[u32], areas: impl Iterator<Item = u64>) -> Result<Self> {
        let (columns, groups) =
            (self.columns, numbers.iter().max().map_or(0, |&it| it as usize + 1));
        let (mut rows, mut totals) =
            (memory::zeroed(groups * columns)?, memory::zeroed::<u64>(groups)?);
        for (leaf, (&group, area)) in numbers.iter().zip(areas).enumerate() {
            totals[group as usize] += area;
            let share = area as f32 / totals[group as usize] as f32;
            let own = &mut rows[group as usize * columns..][..columns];
            blend(own, &self.rows[leaf * columns..], share);
        }
        Ok(Self { rows, columns })
    }

    fn normalised(mut self, exec: &Executor, ends: &[[u32; 2]]) -> Result<Self> {
        if self.columns == 0 {
            return Ok(self);
        }
        // First to a range whose squares neither overflow nor vanish.
        let largest = self.rows.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
        self.rows.iter_mut().for_each(|value| *value /= largest);
        let mut sum = 0.0;
        for_each(exec, ends.len(), |index| sum += f64::from(self.squared_distance(ends[index])))?;
        if sum == 0.0 {
            return Ok(Self::default());
        }
        let factor = (ends.len() as f64 / sum).sqrt() as f32;
        self.rows.iter_mut().for_each(|value| *value *= factor);
        Ok(self)
    }
}

/// Moves each of the `means` this `share` of the way to its entry of `others`.
fn blend(means: &mut [f32], others: &[f32], share: f32) {
    means.iter_mut().zip(others).for_each(|(mean, other)| *mean += share * (other - *mean));
}

fn side(grid: &Grid, area: u64) -> f32 {
    let size = (area as f64 * grid.spacing.iter().product::<f64>()) as f32;
    if grid.is_volume { libm::cbrtf(size) } else { size.sqrt() }
}

fn sum_slopes(
    exec: &Executor,
    (lattice, count): (&Lattice, usize),
    slopes: &[Slopes],
) -> Result<Totals<[i64; 4], ()>> {
    let (step, width, vectors) = (strip_height(lattice, 4), lattice.width(), exec.vectors());
    let strips = slopes.chunks(step * width).enumerate();
    sum_by_region(exec, (lattice, count), 1, strips, |(index, strip), ledger| {
        for (y, row) in (index * step..).zip(strip.chunks_exact(width)) {
            let (runs, sums) = ledger.enter(y)?;
            add_slopes(vectors, row, runs, sums);
        }
        Ok(())
    })
}

fn find_outlines(
    exec: &Executor,
    features: &Features,
    (lattice, count): (&Lattice, usize),
    slopes: &[Slopes],
) -> Result<(Vec<[u32; 2]>, Vec<Outline>)> {
    let (grid, lanes, values) = (features.grid, features.lanes, features.values.as_flattened());
    let weights = grid.spacing.map(|step| ((LARGEST_FACE / step).round() as u64).max(1));
    let measure = |sides: &Sides, sums: &mut [[u64; 8]]| {
        let (first, stride) = (sides.row * grid.width, grid.strides()[sides.axis]);
        for (sums, x) in sums.iter_mut().zip(sides.columns()) {
            let ends = [first + x, first + x + stride];
            let [own, next] = ends.map(|pixel| &values[pixel * lanes..][..lanes]);
            let steps = own.iter().zip(next).map(|(&a, &b)| f32::from(a.abs_diff(b)));
            let step = (steps.map(|step| step * step).sum::<f32>().sqrt() * UNIT).sqrt() as u32;
            let tone = (i32::from(own[0]) + i32::from(next[0]) + TONE_OFFSET) as u32;
            let [fine, middle, coarse, edge] =
                [0, 1, 2, 3].map(|i| u32::from(slopes[ends[0]][i].max(slopes[ends[1]][i])));
            let face = [1, fine, middle, coarse, middle * middle, tone, step, edge];
            *sums = face.map(|value| u64::from(value) * weights[sides.axis]);
        }
    };
    let pairs = Pairs::scan(exec, lattice, count, None, Some(&measure))?;
    let face = grid.spacing.iter().product::<f64>() / LARGEST_FACE;
    let outline = |&[faces, ref sums @ ..]: &[u64; 8]| {
        let [fine, middle, coarse, square, tone, step, edge] =
            sums.map(|it| it as f64 / faces as f64);
        let (root, unit) = (f64::from(ROOT_UNIT), f64::from(UNIT));
        let tone = (tone - f64::from(TONE_OFFSET)) / (2.0 * unit);
        let [fine, middle, coarse] = [fine, middle, coarse].map(|slope| slope / root);
        let means = [fine, middle, coarse, square / (root * root), tone, step / unit, edge / 255.0];
        Outline { size: (faces as f64 * face) as f32, means: means.map(|mean| mean as f32) }
    };
    Ok((memory::copy(pairs.ends())?, collect(exec, pairs.sums().iter().map(outline))?))
}
