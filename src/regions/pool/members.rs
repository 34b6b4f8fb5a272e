//! The cells of a grid that each region covers.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Crop, Labels};
use crate::exec::Executor;
use crate::kernels::runs::Changes;
use crate::labels::Label;
use crate::regions::overlaps::{Overlap, OverlapCounter};
use crate::regions::sorted::unite;
use crate::regions::{Buckets, Numbering, collect, for_each, number_labels};
use crate::{Result, memory};

/// Consecutive cells of the grid. A region has `pixels` of its pixels in each.
#[derive(Clone, Copy, Zeroable)]
pub struct Stretch {
    pub first: u32,
    pub len: u32,
    pub pixels: u32,
}

pub struct Members {
    /// Bucket 0 is for the left-out pixels, and bucket `n + 1` for region `n`.
    stretches: Buckets<Stretch>,
    cells: Vec<usize>,
}

impl Members {
    pub fn find<L: Label>(exec: &Executor, labels: Labels<L>, grid: [usize; 3]) -> Result<Self> {
        let (height, width) = (labels.shape[0] * labels.shape[1], labels.shape[2]);
        let mut changes = Changes::new(exec.vectors(), width)?;
        let (mut starts, mut run_labels) = (vec![0], Vec::new());
        for rows in exec.ranges(height, width) {
            exec.checkpoint()?;
            for y in rows {
                let row = &labels.cells[y * width..][..width];
                let lasts = changes.between(row, &row[1..]);
                starts.try_reserve(lasts.len())?;
                starts.extend(lasts.iter().map(|&x| (y * width) as u32 + x + 1));
                run_labels.try_reserve(lasts.len())?;
                run_labels.extend(lasts.iter().map(|&x| row[x as usize]));
            }
        }
        let regions = number_labels(exec, &run_labels, labels.background)?;
        let crop = labels.crop.unwrap_or(Crop { start: [0; 3], map: labels.shape, grid });
        Self::of_runs(exec, &Runs { starts, regions, shape: labels.shape, crop }, grid)
    }

    fn of_runs(exec: &Executor, runs: &Runs, grid: [usize; 3]) -> Result<Self> {
        let stretches = match grid == runs.shape {
            true => runs.on_pixels(exec)?,
            false => runs.on_coarse_cells(exec, grid)?,
        };
        let mut cells = memory::zeroed(runs.regions.ids.len())?;
        for_each(exec, cells.len(), |region| {
            cells[region] = count_cells(stretches.of(region + 1));
        })?;
        Ok(Self { stretches, cells })
    }

    pub fn regions(&self) -> usize {
        self.cells.len()
    }

    pub fn of(&self, region: usize) -> &[Stretch] {
        self.stretches.of(region + 1)
    }

    pub fn cells(&self, region: usize) -> usize {
        self.cells[region]
    }

    pub fn area(&self, region: usize) -> f64 {
        self.of(region).iter().map(|stretch| stretch.len * stretch.pixels).sum::<u32>().into()
    }

    pub fn all_cells(&self) -> usize {
        self.cells.iter().sum()
    }

    /// Cuts the regions into groups. A group ends as soon as it has at least `cells` cells.
    pub fn groups(&self, exec: &Executor, cells: usize) -> Result<Vec<Range<usize>>> {
        let (mut groups, mut first, mut taken) = (Vec::new(), 0, 0);
        for region in 0..self.regions() {
            exec.checkpoint_at(region)?;
            taken += self.cells[region];
            if taken >= cells || region + 1 == self.regions() {
                memory::push(&mut groups, first..region + 1)?;
                (first, taken) = (region + 1, 0);
            }
        }
        Ok(groups)
    }
}

pub fn count_cells(stretches: &[Stretch]) -> usize {
    stretches.iter().map(|stretch| stretch.len as usize).sum()
}

/// A label map as runs along its rows.
struct Runs {
    /// Each run's first pixel, and then the number of pixels.
    starts: Vec<u32>,
    regions: Numbering,
    shape: [usize; 3],
    crop: Crop,
}

impl Runs {
    fn on_pixels(&self, exec: &Executor) -> Result<Buckets<Stretch>> {
        Buckets::new(exec, 1 + self.regions.ids.len(), self.regions.dense.len(), |run| {
            let (first, key) = (self.starts[run], (self.regions.dense[run] + 1) as u32);
            [(key, Stretch { first, len: self.starts[run + 1] - first, pixels: 1 })]
        })
    }

    fn on_coarse_cells(&self, exec: &Executor, grid: [usize; 3]) -> Result<Buckets<Stretch>> {
        let Crop { start, map, grid: whole } = self.crop;
        let under =
            |axis: usize, pixel| (2 * (start[axis] + pixel) + 1) * whole[axis] / (2 * map[axis]);
        let cell = |axis: usize, pixel: usize| under(axis, pixel) - under(axis, 0);
        let (count, width) = (self.regions.dense.len(), self.shape[2]);
        let columns = memory::collect((0..width).map(|x| cell(2, x)))?;
        let (depth, height) = (self.shape[0], self.shape[1]);
        let first_cell = |row| (cell(0, row / height) * grid[1] + cell(1, row % height)) * grid[2];
        let rows = collect(exec, (0..depth * height).map(|row| first_cell(row) as u32))?;
        let work = 4 * rows.len() * width / count;
        let lists = exec.try_map(exec.ranges(count, work), |runs| {
            let mut counter = OverlapCounter::new()?;
            for run in runs.filter(|&run| self.regions.dense[run] >= 0) {
                let [start, end] = [run, run + 1].map(|run| self.starts[run] as usize);
                let (key, first) = (self.regions.dense[run] as u32 + 1, rows[start / width]);
                for part in columns[start % width..][..end - start].chunk_by(usize::eq) {
                    counter.add([key, first + part[0] as u32], part.len() as u64)?;
                }
            }
            counter.finish()
        })?;
        let overlaps = unite(exec, &lists)?;
        Buckets::new(exec, 1 + self.regions.ids.len(), overlaps.len(), |index| {
            let Overlap { ends: [key, first], pixels: count } = overlaps[index];
            [(key, Stretch { first, len: 1, pixels: count as u32 })]
        })
    }
}
