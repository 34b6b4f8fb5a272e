//! A block of a larger label map, with a halo of the pixels around it.

use std::ops::Range;

use super::{Geometry, Summary, strip_height, sum_by_region};
use crate::Result;
use crate::exec::Executor;
use crate::labels::{Lattice, NONE, Run};

/// Only the pixels of the `core` count, so the sums of a map's blocks add up to those of the map.
/// Arrays are in the order (x, y, z).
#[derive(Clone)]
pub struct Window<'a> {
    pub lattice: &'a Lattice,
    /// The labels are below this.
    pub regions: usize,
    pub core: [Range<usize>; 3],
    /// Where the lattice starts in the whole map.
    pub origin: [usize; 3],
}

/// A run of the core.
pub struct CoreRun {
    pub row: usize,
    pub columns: Range<usize>,
    /// Its indices in the lattice's reading order.
    pub pixels: Range<usize>,
    /// Its plane and row in the whole map.
    place: (usize, usize),
}

impl<'a> Window<'a> {
    pub fn whole(lattice: &'a Lattice, regions: usize) -> Self {
        let core = lattice.grid().lengths().map(|length| 0..length);
        Self { lattice, regions, core, origin: [0; 3] }
    }

    /// The columns of a row that lie in the core.
    #[inline]
    pub fn columns(&self, row: usize) -> Range<usize> {
        let ((z, y), [columns, rows, planes]) = (self.lattice.grid().locate(row), &self.core);
        if rows.contains(&y) && planes.contains(&z) { columns.clone() } else { 0..0 }
    }

    /// The lattice with its halo left out, if it has one.
    pub fn without_halo(&self, exec: &Executor) -> Result<Option<Lattice>> {
        let has_halo = self.core != Self::whole(self.lattice, self.regions).core;
        let fill = |y: usize, row: &mut [u32]| {
            row.fill(NONE);
            row[self.columns(y)].copy_from_slice(&self.lattice.row(y)[self.columns(y)]);
        };
        has_halo.then(|| Lattice::from_rows(exec, *self.lattice.grid(), fill)).transpose()
    }

    /// Each region's geometry, in the coordinates of the whole map.
    pub fn geometry<G: Geometry>(&self, exec: &Executor) -> Result<Vec<G>> {
        self.sum_runs(exec, 1, 1, |run, sums: &mut [G]| {
            let [start, end] = [run.columns.start, run.columns.end].map(|x| x + self.origin[0]);
            let columns = Run { start: start as u32, end: end as u32, label: 0 };
            sums[0].merge(&G::of_run(run.place, columns));
        })
    }

    /// Lets `add` enter each run in its region's summaries, of which there are `len` for each of
    /// the `bands`. Returns them, region after region.
    pub fn sum_runs<T: Summary>(
        &self,
        exec: &Executor,
        bands: usize,
        len: usize,
        add: impl Fn(CoreRun, &mut [T]) + Sync,
    ) -> Result<Vec<T>> {
        let (grid, step, stride) =
            (self.lattice.grid(), strip_height(self.lattice, bands), bands * len);
        let strips = (0..grid.rows()).step_by(step);
        let totals = sum_by_region::<T, (), _>(
            exec,
            self.lattice,
            self.regions,
            stride,
            strips,
            |first, ledger| {
                for row in first..grid.rows().min(first + step) {
                    let (core, (z, y)) = (self.columns(row), grid.locate(row));
                    let (place, start) =
                        ((z + self.origin[2], y + self.origin[1]), row * grid.width);
                    let (runs, summaries) = ledger.enter(row)?;
                    for run in runs {
                        let columns = core.start.max(run.start as _)..core.end.min(run.end as _);
                        if !columns.is_empty() {
                            let pixels = start + columns.start..start + columns.end;
                            let sums = &mut summaries[run.label as usize * stride..][..stride];
                            add(CoreRun { row, columns, pixels, place }, sums);
                        }
                    }
                }
                Ok(())
            },
        )?;
        Ok(totals.summaries)
    }
}
