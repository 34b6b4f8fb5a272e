//! One statistic of some values for each region of a label map.

mod columns;
mod members;
mod order;
mod region;
mod votes;

pub use order::Poolable;

use crate::exec::{Executor, Vectors};
use crate::kernels::classes::fill_ballots;
use crate::kernels::folds::{Least, Sum, fold_row};
use crate::labels::Label;
use crate::{Result, memory};
use members::{Members, Stretch};
use order::Value;
use region::{BandValues, Region};

/// The calling thread takes regions with more values than this, since only it can be interrupted.
const MOST_FOR_A_TASK: usize = 1 << 19;
/// The work for one value, relative to a plain pass over one pixel.
const VALUE_WORK: usize = 2;
/// From this many channels on, a cell's values are added as vectors.
const MANY_CHANNELS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Statistic {
    Mean,
    Sum,
    Min,
    Max,
    /// From 0 to 1. Between two values it is interpolated.
    Quantile(f64),
    /// The commonest value, and the smallest of those that tie.
    Mode,
}

/// Any label map, in which negative labels and `background` are left out.
#[derive(Clone, Copy)]
pub struct Labels<'a, L> {
    pub cells: &'a [L],
    /// Planes, rows and columns.
    pub shape: [usize; 3],
    pub background: Option<u64>,
    pub crop: Option<Crop>,
}

/// For a block of a larger map. Its values are the cells of the whole grid that lie under it.
#[derive(Clone, Copy)]
pub struct Crop {
    /// The block's first plane, row and column.
    pub start: [usize; 3],
    /// The shapes of the whole map, and of the whole grid.
    pub map: [usize; 3],
    pub grid: [usize; 3],
}

/// Values on a grid that covers the same space as the labels, and is no finer.
pub struct ValueMap<'a, T> {
    pub values: &'a [T],
    /// Layers, planes, rows, columns and channels. Bands may be stored as layers or as channels.
    pub shape: [usize; 5],
    /// For each cell of a layer, whether it has data. Values that are not finite never count.
    pub mask: Option<&'a [bool]>,
}

/// A `ValueMap` whose type is hidden, so that `pool` is compiled once for each type of label and
/// not for each pair of types.
pub trait Values: Sync {
    fn shape(&self) -> [usize; 5];

    fn is_masked(&self) -> bool;

    /// Adds a row to the running result of each column. Rows are numbered through all the layers.
    fn fold_row(&self, vectors: Vectors, statistic: Statistic, row: usize, running: &mut [f64]);

    /// As `fill_ballots`, for a lone band from the cell `first` on. Masked cells get 0.
    fn ballots(&self, vectors: Vectors, first: usize, ballots: &mut [u16]) -> u16;

    /// Adds up all the channels of some cells at once, each cell once for each of its pixels.
    fn add_cells(&self, vectors: Vectors, layer: usize, cells: &[Stretch], sums: &mut [f64]);

    /// The statistic of a region in one band, given as its layer and channel.
    fn measure(&self, region: Region, band: [usize; 2], statistic: Statistic) -> Result<f64>;
}

impl<T: Poolable> Values for ValueMap<'_, T> {
    fn shape(&self) -> [usize; 5] {
        self.shape
    }

    fn is_masked(&self) -> bool {
        self.mask.is_some()
    }

    fn fold_row(&self, vectors: Vectors, statistic: Statistic, row: usize, running: &mut [f64]) {
        let row = &self.values[row * running.len()..];
        match statistic {
            Statistic::Min => fold_row(vectors, Least, row, T::into, running),
            Statistic::Max => fold_row(vectors, Least, row, |value| -value.into(), running),
            _ => fold_row(vectors, Sum, row, T::into, running),
        }
    }

    fn ballots(&self, vectors: Vectors, first: usize, ballots: &mut [u16]) -> u16 {
        let top = fill_ballots(vectors, &self.values[first..], T::into, ballots);
        if let Some(mask) = self.mask {
            ballots
                .iter_mut()
                .zip(&mask[first..])
                .for_each(|(ballot, &has)| *ballot *= u16::from(has));
        }
        top
    }

    fn add_cells(&self, vectors: Vectors, layer: usize, cells: &[Stretch], sums: &mut [f64]) {
        let [_, depth, height, width, channels] = self.shape;
        let values = &self.values[layer * depth * height * width * channels..];
        for &Stretch { first, len, pixels } in cells {
            for cell in (first..first + len).map(|cell| cell as usize) {
                let weighted = move |value: T| value.into() * f64::from(pixels);
                fold_row(vectors, Sum, &values[cell * channels..], weighted, sums);
            }
        }
    }

    fn measure(&self, region: Region, band: [usize; 2], statistic: Statistic) -> Result<f64> {
        let ([_, depth, height, width, channels], [layer, channel]) = (self.shape, band);
        let values = &self.values[layer * depth * height * width * channels + channel..];
        region.measure(BandValues { values, stride: channels, mask: self.mask }, statistic)
    }
}

/// For each layer, region and channel, the statistic over the region's pixels, each of which has
/// the value of the cell under its centre. Without any value, a sum is 0 and all else is NaN.
pub fn pool<L: Label>(
    exec: &Executor,
    labels: Labels<L>,
    grid: &dyn Values,
    statistic: Statistic,
) -> Result<Vec<f64>> {
    let quick = match statistic {
        Statistic::Mode => votes::pool(exec, labels, grid)?,
        _ => columns::pool(exec, labels, grid, statistic)?,
    };
    if let Some(pooled) = quick {
        return Ok(pooled);
    }
    let [_, depth, height, width, _] = grid.shape();
    by_region(exec, &Members::find(exec, labels, [depth, height, width])?, grid, statistic)
}

fn by_region(
    exec: &Executor,
    members: &Members,
    grid: &dyn Values,
    statistic: Statistic,
) -> Result<Vec<f64>> {
    let ([layers, .., channels], regions) = (grid.shape(), members.regions());
    let is_large = |region: &usize| members.cells(*region) * channels > MOST_FOR_A_TASK;
    let is_sum = matches!(statistic, Statistic::Sum | Statistic::Mean);
    let (in_vectors, within_task) =
        (is_sum && channels >= MANY_CHANNELS && !grid.is_masked(), exec.within_task());
    let fill = |exec: &Executor, layer, region, row: &mut [f64], room: &mut Vec<Value>| {
        if in_vectors {
            for cells in
                members.of(region).chunks(MOST_FOR_A_TASK.div_ceil(channels * grid.shape()[3]))
            {
                exec.checkpoint()?;
                grid.add_cells(exec.vectors(), layer, cells, row);
            }
            // Otherwise it met a missing value, or overflowed.
            if row.iter().fold(true, |all, sum| all & sum.is_finite()) {
                if statistic == Statistic::Mean {
                    let area = members.area(region);
                    row.iter_mut().for_each(|sum| *sum /= area);
                }
                return Ok(());
            }
        }
        (0..).zip(row).try_for_each(|(channel, result)| {
            let region = Region { exec, stretches: members.of(region), room };
            *result = grid.measure(region, [layer, channel], statistic)?;
            exec.checkpoint()
        })
    };
    let groups = members.groups(exec, exec.task_len(members.all_cells(), VALUE_WORK * channels))?;
    let mut pooled = memory::zeroed(layers * regions * channels)?;
    for (layer, table) in pooled.chunks_mut((regions * channels).max(1)).enumerate() {
        let mut rest = &mut *table;
        let tasks = groups.iter().map(|group| {
            (group.clone(), rest.split_off_mut(..group.len() * channels).expect("a row a region"))
        });
        exec.try_map(tasks, |(group, rows)| {
            let (exec, mut room) = (within_task(), Vec::new());
            let mut small = group.zip(rows.chunks_mut(channels)).filter(|(at, _)| !is_large(at));
            small.try_for_each(|(region, row)| fill(&exec, layer, region, row, &mut room))
        })?;
        for (region, row) in (0..).zip(table.chunks_mut(channels)).filter(|(at, _)| is_large(at)) {
            fill(exec, layer, region, row, &mut Vec::new())?;
        }
    }
    Ok(pooled)
}
