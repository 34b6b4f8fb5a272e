//! Sums over each region's pixels, taken in parallel over strips of rows.

use bytemuck::Zeroable;

use super::Shape;
use crate::exec::Executor;
use crate::labels::{Lattice, Run};
use crate::stats::ColourSums;
use crate::{Result, memory};

/// How many strips each worker takes before their sums are added up. This bounds the memory.
const STRIPS_PER_WAVE: usize = 8;

/// Sums over a set of pixels, which merge when two sets do. All zeros stand for the empty set.
pub trait Summary: Copy + Zeroable + Send + Sync {
    fn merge(&mut self, other: &Self);
}

impl Summary for () {
    fn merge(&mut self, (): &Self) {}
}

impl Summary for ColourSums {
    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        *self += *other;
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

/// The totals of the regions that occur in one strip.
pub struct Ledger<'a, T> {
    /// For every label, its index in `labels` plus one, or zero if it has not occurred.
    places: &'a mut [u32],
    labels: Vec<u32>,
    totals: Totals<T>,
}

impl<T: Summary> Ledger<'_, T> {
    /// Adds a run in the given plane and row to its region's shape. Returns the region's summaries,
    /// for the caller to add the run's values to.
    #[inline(always)]
    pub fn enter(&mut self, row: (usize, usize), run: Run) -> Result<&mut [T]> {
        if self.places[run.label as usize] == 0 {
            self.open(run.label)?;
        }
        let (place, stride) = (self.places[run.label as usize] as usize - 1, self.totals.stride);
        self.totals.shapes[place].merge(&Shape::of_run(row, run));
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

/// The number of rows in a strip. It does not depend on the threads, so neither do sums of floats.
pub fn strip_height(lattice: &Lattice, channels: usize) -> usize {
    let most = 1_000_000 / channels.max(4);
    let pixels = (lattice.grid().pixels() / 64).max(20_000).min(most);
    pixels.div_ceil(lattice.width()).max(1)
}

/// Lets `scan` enter each strip's runs in a ledger, and adds up the ledgers in the strips' order.
pub fn sum_by_region<T: Summary, S: Send>(
    exec: &Executor,
    regions: usize,
    stride: usize,
    strips: impl Iterator<Item = S>,
    scan: impl Fn(S, &mut Ledger<T>) -> Result<()> + Sync,
) -> Result<Totals<T>> {
    let mut totals = Totals::zeroed(regions, stride)?;
    let tables = (0..exec.workers()).map(|_| memory::zeroed(regions));
    let mut tables = tables.collect::<Result<Vec<_>>>()?;
    let mut strips = strips.peekable();
    while strips.peek().is_some() {
        let wave = strips.by_ref().take(STRIPS_PER_WAVE * exec.workers());
        let ledgers = exec.try_map_with(&mut tables, wave, |places, strip| {
            let totals = Totals::zeroed(0, stride)?;
            let mut ledger = Ledger { places, labels: Vec::new(), totals };
            let outcome = scan(strip, &mut ledger);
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
