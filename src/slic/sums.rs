//! Exact sums over the pixels of each label, gathered from runs by any number of threads.
//!
//! `regions::sum_by_region` also finds boxes and squares, and would make SLIC a sixth slower.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::exec::{Executor, Vectors};
use crate::image::Features;
use crate::labels::{NONE, Run};
use crate::regions::collect;
use crate::{Result, memory};

type Lanes = [i64; 4];

/// How many labels a thread sums on its own before it must write to the shared table.
const SLOTS: usize = 512;
/// How many pixels' running sums are kept at once.
const SPAN: usize = 256;

/// The sums of each label's channels and, if `GEOMETRY`, of its pixels' places.
pub struct Sums<'a, const GEOMETRY: bool> {
    features: &'a Features,
    table: Vec<[AtomicI64; 4]>,
}

impl<'a, const GEOMETRY: bool> Sums<'a, GEOMETRY> {
    pub fn new(exec: &Executor, features: &'a Features, labels: usize) -> Result<Self> {
        let len = labels * (features.quads() + usize::from(GEOMETRY));
        Ok(Self { features, table: collect(exec, (0..len).map(|_| Default::default()))? })
    }

    pub fn adder(&self, vectors: Vectors) -> Result<Adder<'_, GEOMETRY>> {
        let quads = self.features.quads();
        Ok(Adder {
            sums: self,
            vectors,
            owners: [NONE; SLOTS],
            slots: memory::zeroed(self.table.len().min(SLOTS * self.entry_len()))?,
            running: memory::zeroed((SPAN + 1) * quads)?,
        })
    }

    pub fn colour(&self, label: usize) -> impl Iterator<Item = Lanes> {
        self.entry(label)[..self.features.quads()].iter().map(read)
    }

    #[inline(always)]
    fn entry_len(&self) -> usize {
        self.features.quads() + usize::from(GEOMETRY)
    }

    #[inline(always)]
    fn entry(&self, label: usize) -> &[[AtomicI64; 4]] {
        &self.table[label * self.entry_len()..][..self.entry_len()]
    }

    /// Moves the contents of `slot` to the entry of `label`.
    fn take(&self, label: u32, slot: &mut [Lanes]) {
        if label != NONE {
            let totals = self.entry(label as usize).as_flattened();
            for (total, sum) in totals.iter().zip(slot.as_flattened_mut()) {
                if *sum != 0 {
                    total.fetch_add(std::mem::take(sum), Relaxed);
                }
            }
        }
    }
}

impl Sums<'_, true> {
    /// The sums of 1, 2x, y and z, in pixels.
    pub fn geometry(&self, label: usize) -> Lanes {
        read(&self.entry(label)[self.features.quads()])
    }
}

fn read(lanes: &[AtomicI64; 4]) -> Lanes {
    lanes.each_ref().map(|sum| sum.load(Relaxed))
}

/// Gathers one thread's additions, so that it seldom writes to the shared table.
pub struct Adder<'a, const GEOMETRY: bool> {
    sums: &'a Sums<'a, GEOMETRY>,
    vectors: Vectors,
    owners: [u32; SLOTS],
    slots: Vec<Lanes>,
    /// Sums from the start of a span, so that a run of any length costs one subtraction.
    running: Vec<Lanes>,
}

impl<const GEOMETRY: bool> Adder<'_, GEOMETRY> {
    /// Adds runs of row `y`, given from left to right.
    #[inline(always)]
    pub fn add_row(&mut self, y: usize, runs: impl Iterator<Item = Run>) {
        self.vectors.run(
            #[inline(always)]
            || match self.sums.features.lanes {
                1 => self.add_runs(1, y, runs),
                4 => self.add_runs(4, y, runs),
                lanes => self.add_runs(lanes, y, runs),
            },
        );
    }

    pub fn finish(mut self) {
        let len = self.sums.entry_len();
        for (&label, slot) in self.owners.iter().zip(self.slots.chunks_exact_mut(len)) {
            self.sums.take(label, slot);
        }
    }

    #[inline(always)]
    fn add_runs(&mut self, lanes: usize, y: usize, runs: impl Iterator<Item = Run>) {
        let (row, grid) = (self.sums.features.flat_row(y), &self.sums.features.grid);
        let (quads, width, (z, y)) = (lanes.div_ceil(4), grid.width, grid.locate(y));
        let (slots, running) = (&mut self.slots[..], &mut self.running[..]);
        let len = quads + usize::from(GEOMETRY);
        let mut span = 0..0;
        for run in runs {
            let index = run.label as usize % SLOTS;
            let slot = &mut slots[index * len..][..len];
            if self.owners[index] != run.label {
                self.sums.take(std::mem::replace(&mut self.owners[index], run.label), slot);
            }
            let (mut start, end) = (run.start as usize, run.end as usize);
            if GEOMETRY {
                let area = (end - start) as i64;
                let geometry =
                    [area, area * (start + end - 1) as i64, area * y as i64, area * z as i64];
                slot[quads] = add(slot[quads], geometry);
            }
            while start < end {
                if start >= span.end {
                    span = start..width.min(start + SPAN);
                    accumulate(&row[span.start * lanes..span.end * lanes], lanes, running);
                }
                let stop = end.min(span.end);
                let before = &running[(start - span.start) * quads..][..quads];
                let after = &running[(stop - span.start) * quads..][..quads];
                for ((sum, before), &after) in slot.iter_mut().zip(before).zip(after) {
                    *sum = add(*sum, add(after, [-before[0], -before[1], -before[2], -before[3]]));
                }
                start = stop;
            }
        }
    }
}

/// Writes the sums of the first 1, 2, ... pixels after the zeros that `running` begins with.
#[inline(always)]
fn accumulate(pixels: &[i16], lanes: usize, running: &mut [Lanes]) {
    let quads = lanes.div_ceil(4);
    for quad in 0..quads {
        let mut sum = [0; 4];
        for (pixel, out) in pixels.chunks_exact(lanes).zip(running[quads..].chunks_exact_mut(quads))
        {
            let [a, b, c, d] =
                if lanes == 1 { [pixel[0], 0, 0, 0] } else { pixel.as_chunks().0[quad] };
            sum = add(sum, [a.into(), b.into(), c.into(), d.into()]);
            out[quad] = sum;
        }
    }
}

#[inline(always)]
fn add(a: Lanes, b: Lanes) -> Lanes {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]]
}
