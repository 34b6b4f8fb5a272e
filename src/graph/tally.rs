//! Sums over each region's pixels, taken by bands in parallel.

use bytemuck::Zeroable;

use crate::exec::Executor;
use crate::labels::{Lattice, Run};
use crate::{Result, memory};

/// Bands that each worker takes before their sums are added up, which bounds the memory.
const BANDS_PER_WAVE: usize = 8;

/// Something known about a set of pixels that can be merged. All zeros describe no pixels.
pub trait Summary: Copy + Zeroable + Send + Sync {
    fn merge(&mut self, other: &Self);
}

impl Summary for () {
    fn merge(&mut self, (): &Self) {}
}

/// A region's size and place. Arrays hold the row first, then the column.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
pub struct Shape {
    pub area: u64,
    coordinate_sums: [u64; 2],
    /// The complement of the box's start, so that zeros are an empty box.
    flipped_start: [u32; 2],
    end: [u32; 2],
}

impl Shape {
    #[inline(always)]
    fn of_run(y: usize, run: Run) -> Self {
        let (y, area) = (y as u32, u64::from(run.end - run.start));
        let columns = u64::from(run.start + run.end - 1) * area / 2;
        Self {
            area,
            coordinate_sums: [u64::from(y) * area, columns],
            flipped_start: [!y, !run.start],
            end: [y + 1, run.end],
        }
    }

    pub fn centroid(&self) -> [f64; 2] {
        self.coordinate_sums.map(|sum| sum as f64 / self.area as f64)
    }

    /// Top, left, bottom and right; the last two are exclusive.
    pub fn bounds(&self) -> [u32; 4] {
        [!self.flipped_start[0], !self.flipped_start[1], self.end[0], self.end[1]]
    }
}

impl Summary for Shape {
    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.area += other.area;
        for axis in 0..2 {
            self.coordinate_sums[axis] += other.coordinate_sums[axis];
            self.flipped_start[axis] = self.flipped_start[axis].max(other.flipped_start[axis]);
            self.end[axis] = self.end[axis].max(other.end[axis]);
        }
    }
}

/// For each region, its shape and `stride` summaries.
pub struct Totals<T> {
    pub stride: usize,
    pub shapes: Vec<Shape>,
    pub summaries: Vec<T>,
}

impl<T: Summary> Totals<T> {
    pub fn zeroed(regions: usize, stride: usize) -> Result<Self> {
        let summaries = memory::zeroed(regions * stride)?;
        Ok(Self { stride, shapes: memory::zeroed(regions)?, summaries })
    }

    #[inline(always)]
    pub fn of(&self, region: usize) -> &[T] {
        &self.summaries[region * self.stride..][..self.stride]
    }

    /// Adds the region `from` of `other` to `region`.
    #[inline(always)]
    pub fn add(&mut self, region: usize, other: &Self, from: usize) {
        self.shapes[region].merge(&other.shapes[from]);
        let summaries = self.summaries[region * self.stride..].iter_mut();
        summaries.zip(other.of(from)).for_each(|(total, part)| total.merge(part));
    }
}

/// The totals of the regions that one band has met.
pub struct Ledger<'a, T> {
    /// For every label, one more than its place in `labels`, or zero.
    places: &'a mut [u32],
    labels: Vec<u32>,
    totals: Totals<T>,
}

impl<T: Summary> Ledger<'_, T> {
    /// Adds a run to its region's shape, and returns the summaries for the caller to add to.
    #[inline(always)]
    pub fn enter(&mut self, y: usize, run: Run) -> Result<&mut [T]> {
        if self.places[run.label as usize] == 0 {
            self.open(run.label)?;
        }
        let (place, stride) = (self.places[run.label as usize] as usize - 1, self.totals.stride);
        self.totals.shapes[place].merge(&Shape::of_run(y, run));
        Ok(&mut self.totals.summaries[place * stride..][..stride])
    }

    #[cold]
    fn open(&mut self, label: u32) -> Result<()> {
        let Totals { stride, shapes, summaries } = &mut self.totals;
        memory::push(&mut self.labels, label)?;
        memory::push(shapes, Shape::zeroed())?;
        summaries.try_reserve(*stride)?;
        summaries.resize(summaries.len() + *stride, T::zeroed());
        self.places[label as usize] = self.labels.len() as u32;
        Ok(())
    }
}

/// The rows of a band. They do not depend on the threads, so neither do sums of floats.
pub fn band_height(lattice: &Lattice, channels: usize) -> usize {
    let most = 1_000_000 / channels.max(4);
    let pixels = (lattice.height() * lattice.width() / 64).max(20_000).min(most);
    pixels.div_ceil(lattice.width()).max(1)
}

/// Lets `scan` enter each band's runs in a ledger, and adds up the ledgers in the bands' order.
pub fn tally<T: Summary, B: Send>(
    exec: &Executor,
    regions: usize,
    stride: usize,
    bands: impl Iterator<Item = B>,
    scan: impl Fn(B, &mut Ledger<T>) -> Result<()> + Sync,
) -> Result<Totals<T>> {
    let mut totals = Totals::zeroed(regions, stride)?;
    let tables = (0..exec.workers()).map(|_| memory::zeroed(regions));
    let mut tables = tables.collect::<Result<Vec<_>>>()?;
    let mut bands = bands.peekable();
    while bands.peek().is_some() {
        let wave = bands.by_ref().take(BANDS_PER_WAVE * exec.workers());
        let ledgers = exec.try_map_with(&mut tables, wave, |places, band| {
            let totals = Totals::zeroed(0, stride)?;
            let mut ledger = Ledger { places, labels: Vec::new(), totals };
            let outcome = scan(band, &mut ledger);
            ledger.labels.iter().for_each(|&label| ledger.places[label as usize] = 0);
            outcome.map(|()| (ledger.labels, ledger.totals))
        })?;
        for (labels, partial) in ledgers {
            exec.checkpoint()?;
            for (place, &label) in labels.iter().enumerate() {
                totals.add(label as usize, &partial, place);
            }
        }
    }
    Ok(totals)
}
