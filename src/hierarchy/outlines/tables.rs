//! What is known of each region and of each border. Both kinds of row add up under a merge.

use bytemuck::{Pod, Zeroable};

use super::sums::means;
use super::surroundings::root_gains;
use crate::exec::Executor;
use crate::hierarchy::{Leaves, Subject};
use crate::image::Grid;
use crate::kernels::records::Record;
use crate::kernels::slopes::ROOT_UNIT;
use crate::regions::{collect, for_each, map_each};
use crate::{Result, memory};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Region {
    /// The side of a square or cube of its size. Lengths are in units of a pixel's shortest side.
    pub side: f32,
    /// The size of all its borders with other regions.
    pub perimeter: f32,
    /// The means of the roots of the gradient, at three scales.
    pub slopes: [f32; 3],
    /// Its number in the tree.
    pub node: u32,
    /// In pixels.
    pub area: u64,
}

/// Means along a border, of whichever of the two pixels at a face has more unless stated.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Outline {
    /// A length in an image, and an area in a volume.
    pub size: f32,
    /// Of the three slopes; the square of the middle one; the first channel, on both sides; the root
    /// of the step between the two pixels; and the user's edge map.
    pub means: [f32; 7],
    /// The factor on the slopes and steps here, whose square is that on the colours.
    pub root_gain: f32,
}

/// The user's further features: a row of `columns` for each leaf.
#[derive(Clone, Default)]
pub struct Embeddings {
    pub rows: Vec<f32>,
    pub columns: usize,
}

pub struct Tables {
    pub grid: Grid,
    pub regions: Vec<Region>,
    /// For each region, the mean and the variance of every channel, in CIELAB units.
    pub colours: Vec<[f32; 2]>,
    pub channels: usize,
    /// Scaled so that the mean squared distance between leaves that touch is 1.
    pub(super) embeddings: Embeddings,
    pub ends: Vec<[u32; 2]>,
    pub outlines: Vec<Outline>,
    pub has_edges: bool,
}

impl Tables {
    pub(in crate::hierarchy) fn new(
        exec: &Executor,
        leaves: &Leaves,
        embeddings: Embeddings,
    ) -> Result<Self> {
        let Subject { grid, channels, is_cielab, gradient } = leaves.subject;
        let count = leaves.slopes.len();
        let mut colours = memory::with_capacity(count * channels)?;
        let regions = (leaves.totals.shapes.iter().zip(&leaves.slopes).enumerate()).map(
            |(leaf, (shape, sums))| {
                let (area, quads) = (shape.area as f64, leaves.totals.of(leaf).iter());
                let moments = quads.flat_map(|sums| sums.moments(area)).take(channels);
                colours
                    .extend(moments.map(|(mean, scatter)| [mean as f32, (scatter / area) as f32]));
                let slopes = [0, 1, 2].map(|i| (sums[i] as f64 / area) as f32 / ROOT_UNIT);
                Region {
                    area: shape.area,
                    side: side(&grid, shape.area),
                    perimeter: 0.0,
                    slopes,
                    node: leaf as u32,
                }
            },
        );
        let mut regions = collect(exec, regions)?;
        let ends = map_each(exec, &leaves.borders, |border| border.regions)?;
        let outlines = leaves.outlines.iter().zip(&ends).map(|(sums, ends)| {
            let (size, means) = means(&grid, sums);
            ends.iter().for_each(|&end| regions[end as usize].perimeter += size);
            Outline { size, means, root_gain: 1.0 }
        });
        let outlines = collect(exec, outlines)?;
        let (embeddings, has_edges) = (embeddings.normalised(exec, &ends)?, gradient.is_none());
        let mut tables =
            Self { grid, regions, colours, channels, embeddings, ends, outlines, has_edges };
        if !is_cielab {
            let gains = root_gains(exec, &tables)?;
            for_each(exec, tables.ends.len(), |border| {
                let [a, b] = tables.ends[border].map(|end| gains[end as usize]);
                tables.outlines[border].root_gain = (a + b) / 2.0;
            })?;
        }
        Ok(tables)
    }

    pub fn leaves(&self) -> usize {
        self.regions.len()
    }

    #[inline]
    pub fn colours_of(&self, region: u32) -> &[[f32; 2]] {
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

impl Region {
    /// Only the first five numbers have a meaning.
    #[inline]
    pub(super) fn record(&self) -> Record {
        bytemuck::cast(*self)
    }
}

impl Outline {
    /// The mean of the user's edge map, or 0.
    #[inline]
    pub fn edge(&self) -> f32 {
        self.means[6]
    }

    /// Its size and its means.
    #[inline]
    pub(super) fn record(&self) -> Record {
        let [record @ .., _] = bytemuck::cast::<_, [f32; 9]>(*self);
        record
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.size += other.size;
        let share = other.size / self.size;
        blend(&mut self.means, &other.means, share);
        self.root_gain += share * (other.root_gain - self.root_gain);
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
