//! Sums over each region's pixels, taken in parallel over strips of rows.

use bytemuck::Zeroable;

use super::Shape;
use crate::exec::{Executor, Vectors};
use crate::kernels::colours::ColourSums;
use crate::kernels::runs::RunFinder;
use crate::labels::{LabelRows, Lattice, Run};
use crate::{Result, memory};

/// A worker takes at most so many strips before their sums are added up. It takes fewer if those
/// would outgrow the cache.
const STRIPS_PER_WAVE: usize = 8;
const BYTES_PER_WAVE: usize = 1 << 21;

/// Sums over a set of pixels, which merge when two sets do. All zeros stand for the empty set.
pub trait Summary: Copy + Zeroable + Send + Sync {
    fn merge(&mut self, other: &Self);
}

/// A summary of where pixels lie.
pub trait Geometry: Summary {
    /// Of a run in a plane and a row.
    fn of_run(place: (usize, usize), run: Run) -> Self;
}

impl Summary for () {
    fn merge(&mut self, (): &Self) {}
}

impl Geometry for () {
    fn of_run(_: (usize, usize), _: Run) {}
}

impl Summary for [i64; 4] {
    #[inline]
    fn merge(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(sum, more)| *sum += more);
    }
}

impl Summary for ColourSums {
    #[inline]
    fn merge(&mut self, other: &Self) {
        *self += *other;
    }
}

/// For each region, its shape and `stride` summaries.
pub struct Totals<T, G = Shape> {
    pub stride: usize,
    pub shapes: Vec<G>,
    pub summaries: Vec<T>,
}

impl<T: Summary, G: Summary> Totals<T, G> {
    pub fn zeroed(regions: usize, stride: usize) -> Result<Self> {
        let summaries = memory::zeroed(regions * stride)?;
        Ok(Self { stride, shapes: memory::zeroed(regions)?, summaries })
    }

    pub fn copy(&self) -> Result<Self> {
        let (shapes, summaries) = (memory::copy(&self.shapes)?, memory::copy(&self.summaries)?);
        Ok(Self { stride: self.stride, shapes, summaries })
    }

    #[inline]
    pub fn of(&self, region: usize) -> &[T] {
        &self.summaries[region * self.stride..][..self.stride]
    }

    /// Adds the region `from` of `other` to `region`.
    #[inline]
    pub fn add(&mut self, region: usize, other: &Self, from: usize) {
        self.shapes[region].merge(&other.shapes[from]);
        let summaries = self.summaries[region * self.stride..].iter_mut();
        summaries.zip(other.of(from)).for_each(|(total, part)| total.merge(part));
    }
}

/// What a worker keeps from strip to strip.
#[repr(align(128))]
struct Desk {
    finder: RunFinder,
    row: Vec<u32>,
    runs: Vec<Run>,
    /// For every label, its index in the ledger plus one, or zero if it has not occurred.
    entries: Vec<u32>,
    /// How many regions the next strip is expected to have.
    usual: usize,
}

/// The totals of the regions that occur in one strip.
pub struct Ledger<'a, T, G = Shape> {
    map: &'a dyn LabelRows,
    origin: [usize; 3],
    vectors: Vectors,
    desk: &'a mut Desk,
    labels: Vec<u32>,
    totals: Totals<T, G>,
}

impl<T: Summary, G: Geometry> Ledger<'_, T, G> {
    /// Adds the runs of row `y` to their regions' shapes, and returns them for the caller to add
    /// their values to the summaries. There a run's `label` times the stride is its region's index.
    pub fn enter(&mut self, y: usize) -> Result<(&[Run], &mut [T])> {
        self.enter_at(y, [self.map.grid().locate(y)])
    }

    /// As `enter`, for a row that stands for those at some `places`, each a plane and a row.
    pub fn enter_at<const N: usize>(
        &mut self,
        y: usize,
        places: [(usize, usize); N],
    ) -> Result<(&[Run], &mut [T])> {
        let Desk { finder, row, runs, entries, .. } = &mut *self.desk;
        let Totals { stride, shapes, summaries } = &mut self.totals;
        let (room, entries, mut len) = (&mut runs[..], &mut entries[..], 0);
        let [left, top, front] = self.origin;
        let (places, left) = (places.map(|(z, y)| (z + front, y + top)), left as u32);
        for run in finder.runs_in(self.map.framed(self.vectors, y, row)) {
            let entry = &mut entries[run.label as usize];
            if *entry == 0 {
                memory::push(&mut self.labels, run.label)?;
                memory::push(shapes, G::zeroed())?;
                *entry = self.labels.len() as u32;
            }
            let label = *entry - 1;
            let moved = Run { start: run.start + left, end: run.end + left, ..run };
            for place in places {
                shapes[label as usize].merge(&G::of_run(place, moved));
            }
            room[len] = Run { label, ..run };
            len += 1;
        }
        summaries.try_reserve(self.labels.len() * *stride - summaries.len())?;
        summaries.resize(self.labels.len() * *stride, T::zeroed());
        Ok((&room[..len], summaries))
    }
}

/// The number of rows in a strip. It does not depend on the threads, so neither do sums of floats.
pub fn strip_height(lattice: &Lattice, channels: usize) -> usize {
    let most = 1_000_000 / channels.max(4);
    let pixels = (lattice.grid().pixels() / 64).max(20_000).min(most);
    pixels.div_ceil(lattice.width()).max(1)
}

/// Lets `scan` enter each strip's rows in a ledger, and adds up the ledgers in the strips' order.
/// The labels of `map` are below `regions`. The shapes count from the start of the larger map.
pub fn sum_by_region<T: Summary, G: Geometry, S: Send>(
    exec: &Executor,
    map: &dyn LabelRows,
    regions: usize,
    stride: usize,
    strips: impl Iterator<Item = S>,
    scan: impl Fn(S, &mut Ledger<T, G>) -> Result<()> + Sync,
) -> Result<Totals<T, G>> {
    let mut totals = Totals::zeroed(regions, stride)?;
    let (vectors, width) = (exec.vectors(), map.grid().width);
    let usual = regions / strips.size_hint().0.max(1);
    let bytes = usual * (size_of::<G>() + stride * size_of::<T>());
    let wave_len = (BYTES_PER_WAVE / bytes.max(1)).clamp(1, STRIPS_PER_WAVE) * exec.workers();
    let desks = (0..exec.workers()).map(|_| {
        let finder = RunFinder::new(vectors, width)?;
        let (row, runs) = (memory::zeroed(width + 2)?, memory::zeroed(width)?);
        Ok(Desk { finder, row, runs, entries: memory::zeroed(regions)?, usual })
    });
    let mut desks = desks.collect::<Result<Vec<_>>>()?;
    let mut strips = strips.peekable();
    while strips.peek().is_some() {
        let wave = strips.by_ref().take(wave_len);
        let ledgers = exec.try_map_with(&mut desks, wave, |desk, strip| {
            let room = regions.min(desk.usual + desk.usual / 4 + 1024);
            let (labels, shapes) = (memory::with_capacity(room)?, memory::with_capacity(room)?);
            let totals =
                Totals { stride, shapes, summaries: memory::with_capacity(room * stride)? };
            let mut ledger = Ledger { map, origin: map.origin(), vectors, desk, labels, totals };
            let outcome = scan(strip, &mut ledger);
            let Ledger { desk, labels, totals, .. } = ledger;
            labels.iter().for_each(|&label| desk.entries[label as usize] = 0);
            desk.usual = labels.len();
            outcome.map(|()| (labels, totals))
        })?;
        for (labels, partial) in ledgers {
            exec.checkpoint()?;
            for (entry, &label) in labels.iter().enumerate() {
                totals.add(label as usize, &partial, entry);
            }
        }
    }
    Ok(totals)
}
