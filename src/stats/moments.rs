//! Each region's mean and scatter in single precision, which is what a fit works with.
//!
//! They are centred, so they keep their precision far from the origin. They round differently in
//! another order, so every caller must make its changes in an order that threads do not affect.

use bytemuck::Zeroable;

use super::{ENTRIES, Statistics};
use crate::exec::{Executor, Vectors};
use crate::image::{Features, UNIT};
use crate::kernels::pixels::{Layout, cross};
use crate::kernels::records::Record;
use crate::kernels::welford::{Centred, Move, add_pixels, move_pixels};
use crate::labels::{LabelRows, Lattice};
use crate::{Result, memory};

#[derive(Clone, Debug)]
pub struct Moments {
    pub areas: Vec<u32>,
    /// `records` entries for each region.
    centred: Vec<Centred>,
    pub records: usize,
    pub axes: usize,
}

impl Moments {
    pub fn zeroed(regions: usize, features: &Features) -> Result<Self> {
        let (records, axes) = (Layout::of(features).records, features.grid.axes());
        let centred = memory::zeroed(regions * records)?;
        Ok(Self { areas: memory::zeroed(regions)?, centred, records, axes })
    }

    /// Counts exactly, on all threads, and then rounds.
    pub fn count(
        exec: &Executor,
        features: &Features,
        labels: &dyn LabelRows,
        regions: usize,
    ) -> Result<Self> {
        Self::rounded(exec, features, &Statistics::count(exec, features, labels, regions)?)
    }

    pub fn rounded(exec: &Executor, features: &Features, statistics: &Statistics) -> Result<Self> {
        let mut moments = Self::zeroed(statistics.regions(), features)?;
        for (region, area) in moments.areas.iter_mut().enumerate() {
            exec.checkpoint_at(region)?;
            let place = statistics.moments(region);
            let own = &mut moments.centred[region * moments.records..][..moments.records];
            *area = place.n as u32;
            set_place(
                own,
                moments.axes,
                place.mean.map(|it| it as f32),
                place.scatter.map(|it| it as f32),
            );
            for (own, sums) in own.iter_mut().zip(statistics.colours_of(region)) {
                for (lane, (mean, scatter)) in (4..).zip(sums.moments(place.n)) {
                    own.mean[lane] = mean as f32 * UNIT;
                    own.scatter[lane] = scatter as f32 * (UNIT * UNIT);
                }
            }
        }
        Ok(moments)
    }

    /// Adds one pixel after another, which is faster than `count` where regions have only a few.
    pub fn of_cells(
        vectors: Vectors,
        features: &Features,
        lattice: &Lattice,
        cells: usize,
    ) -> Result<Self> {
        let mut moments = Self::zeroed(cells, features)?;
        add_pixels(vectors, &mut moments.areas, &mut moments.centred, features, lattice);
        Ok(moments)
    }

    pub fn regions(&self) -> usize {
        self.areas.len()
    }

    /// The mean area that `count` regions would have.
    pub fn mean_area(&self, count: usize) -> f64 {
        let pixels: u64 = self.areas.iter().map(|&area| u64::from(area)).sum();
        (pixels as f64 / count.max(1) as f64).max(1.0)
    }

    /// Each region's scatter of the channels, each of which is multiplied by its precision.
    pub fn scatters(&self, precisions: &[f32]) -> Result<Vec<f32>> {
        let scatter = |own: &[Centred]| {
            let channels = own.iter().flat_map(|it| &it.scatter[4..]).zip(precisions);
            channels.map(|(scatter, precision)| scatter.max(0.0) * precision).sum()
        };
        memory::collect(self.centred.chunks_exact(self.records).map(scatter))
    }

    /// All the records, region after region.
    #[inline]
    pub fn all(&self) -> &[Centred] {
        &self.centred
    }

    #[inline]
    pub fn of(&self, region: usize) -> &[Centred] {
        &self.centred[region * self.records..][..self.records]
    }

    /// A channel's mean and scatter, in fixed point.
    #[inline]
    pub fn channel(&self, region: usize, channel: usize) -> [f32; 2] {
        let own = &self.of(region)[channel / 4];
        [own.mean[4 + channel % 4], own.scatter[4 + channel % 4].max(0.0)]
    }

    /// The mean (x, y, z), and the scatters (xx, xy, yy, xz, yz, zz).
    pub fn place(&self, region: usize) -> ([f32; 3], [f32; 6]) {
        place(self.of(region), self.axes)
    }

    pub fn apply(&mut self, vectors: Vectors, features: &Features, moves: &[Move]) {
        move_pixels(vectors, &mut self.areas, &mut self.centred, features, moves);
    }

    /// Adds the pixels of `guest` to `host`. The guest's own entry stays as it is.
    #[inline]
    pub fn merge(&mut self, host: usize, guest: usize) {
        self.add(host, guest, 1);
    }

    /// Undoes `merge`.
    pub fn part(&mut self, host: usize, guest: usize) {
        self.add(host, guest, -1);
    }

    #[inline(always)]
    fn add(&mut self, host: usize, guest: usize, sign: i32) {
        let (ours, theirs) = (self.areas[host], sign * self.areas[guest] as i32);
        self.areas[host] = ours.wrapping_add_signed(theirs);
        let share = theirs as f32 / self.areas[host] as f32;
        for index in 0..self.records {
            let other = self.centred[guest * self.records + index];
            let Centred { mean, scatter } = &mut self.centred[host * self.records + index];
            let shift: Record = std::array::from_fn(|i| other.mean[i] - mean[i]);
            let between = |i: usize| ours as f32 * share * shift[i] * shift[i];
            *scatter =
                std::array::from_fn(|i| scatter[i] + sign as f32 * other.scatter[i] + between(i));
            *mean = std::array::from_fn(|i| mean[i] + share * shift[i]);
        }
    }

    /// A table of these regions, in this order.
    pub fn select(&self, regions: impl ExactSizeIterator<Item = u32> + Clone) -> Result<Self> {
        let areas = memory::collect(regions.clone().map(|region| self.areas[region as usize]))?;
        let mut centred = memory::with_capacity(areas.len() * self.records)?;
        regions.for_each(|region| self.of(region as usize).iter().for_each(|&it| centred.push(it)));
        Ok(Self { areas, centred, ..*self })
    }

    /// Gives a region the moments of one in another table.
    pub fn copy(&mut self, region: usize, (source, other): (&Self, usize)) {
        self.areas[region] = source.areas[other];
        self.centred[region * self.records..][..self.records].copy_from_slice(source.of(other));
    }

    /// Adds regions without pixels.
    pub fn grow(&mut self, more: usize) -> Result<()> {
        self.areas.try_reserve_exact(more)?;
        self.centred.try_reserve_exact(more * self.records)?;
        self.areas.resize(self.regions() + more, 0);
        self.centred.resize(self.regions() * self.records, Centred::zeroed());
        Ok(())
    }

    /// The regions of several parts of an image, each given with its first pixel's (x, y, z).
    pub fn joined<'a>(
        features: &Features,
        parts: impl Iterator<Item = (&'a Self, [usize; 3])> + Clone,
    ) -> Result<Self> {
        let (mut all, regions) =
            (Self::zeroed(0, features)?, parts.clone().map(|it| it.0.regions()).sum());
        all.areas.try_reserve_exact(regions)?;
        all.centred = memory::with_capacity(regions * all.records)?;
        for (part, corner) in parts {
            let ([x, y, z], first) = (corner.map(|it| it as f32), all.centred.len());
            all.areas.extend(&part.areas);
            all.centred.extend(&part.centred);
            for own in all.centred[first..].chunks_exact_mut(all.records) {
                let shifts = [[x, y, x + y], [z, x + z, y + z]];
                for (own, shift) in own[..all.axes - 1].iter_mut().zip(shifts) {
                    (0..3).for_each(|lane| own.mean[lane] += shift[lane]);
                }
            }
        }
        Ok(all)
    }

    /// Estimates the moments on the next finer layer, where each pixel is a `block`.
    ///
    /// The `texture` channel, which that layer lacks, is cleared. `hidden` turns its mean square into
    /// the first channel's variance within a block. `drift` moves each region's centre along the axes
    /// that grow.
    pub fn enlarge(
        &mut self,
        block: [usize; 3],
        texture: Option<usize>,
        hidden: impl Fn(f32) -> f32,
        drift: impl Fn(usize) -> [f32; 3],
    ) {
        let (pixels, sides) = (block.iter().product::<usize>() as u32, block.map(|it| it as f32));
        let stretch = ENTRIES.map(|[i, j]| pixels as f32 * sides[i] * sides[j]);
        let within = ENTRIES.map(|[i, j]| f32::from(i == j) * (sides[i] * sides[i] - 1.0) / 12.0);
        let regions = self.areas.iter_mut().zip(self.centred.chunks_exact_mut(self.records));
        for (region, (area, own)) in regions.enumerate() {
            *area = area.saturating_mul(pixels);
            let ((mean, scatter), n) = (place(own, self.axes), *area as f32);
            let drift = drift(region);
            let mean = [0, 1, 2].map(|i| mean[i] * sides[i] + (sides[i] - 1.0) * (0.5 + drift[i]));
            set_place(
                own,
                self.axes,
                mean,
                std::array::from_fn(|i| scatter[i] * stretch[i] + n * within[i]),
            );
            own.iter_mut().flat_map(|it| &mut it.scatter[4..]).for_each(|it| *it *= pixels as f32);
            if let Some((index, lane)) = texture.map(|channel| (channel / 4, 4 + channel % 4)) {
                let mean = std::mem::take(&mut own[index].mean[lane]);
                let square = mean * mean + std::mem::take(&mut own[index].scatter[lane]) / n;
                own[0].scatter[4] += n * hidden(square);
            }
        }
    }
}

#[inline]
fn place(own: &[Centred], axes: usize) -> ([f32; 3], [f32; 6]) {
    let ([x, y, ..], [xx, yy, of_xy, ..]) = (own[0].mean, own[0].scatter);
    if axes == 2 {
        return ([x, y, 0.0], [xx, cross(xx, yy, of_xy), yy, 0.0, 0.0, 0.0]);
    }
    let (z, [zz, of_xz, of_yz, ..]) = (own[1].mean[0], own[1].scatter);
    ([x, y, z], [xx, cross(xx, yy, of_xy), yy, cross(xx, zz, of_xz), cross(yy, zz, of_yz), zz])
}

#[inline]
fn set_place(
    own: &mut [Centred],
    axes: usize,
    [x, y, z]: [f32; 3],
    [xx, xy, yy, xz, yz, zz]: [f32; 6],
) {
    own[0].mean[..3].copy_from_slice(&[x, y, x + y]);
    own[0].scatter[..3].copy_from_slice(&[xx, yy, xx + yy + 2.0 * xy]);
    if axes == 3 {
        own[1].mean[..3].copy_from_slice(&[z, x + z, y + z]);
        own[1].scatter[..3].copy_from_slice(&[zz, xx + zz + 2.0 * xz, yy + zz + 2.0 * yz]);
    }
}
