//! A block of a larger label map, with a halo of the pixels around it.

use std::ops::Range;

use bytemuck::Zeroable;

use super::{Geometry, Sides, Summary, Totals, strip_height, sum_by_region};
use crate::Result;
use crate::exec::{Executor, Vectors};
use crate::image::Grid;
use crate::labels::{LabelRows, Lattice, NONE};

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

    /// Zeroes the sums of the sides whose first pixel is not in the core.
    #[inline]
    pub fn clear_halo<S: Zeroable>(&self, sides: &Sides, sums: &mut [S]) {
        let core = self.columns(sides.row);
        if core.len() < self.lattice.width() {
            let halo = sums.iter_mut().zip(sides.columns()).filter(|(_, x)| !core.contains(x));
            halo.for_each(|(sums, _)| *sums = S::zeroed());
        }
    }

    /// Each region's geometry, in the coordinates of the whole map.
    pub fn geometry<G: Geometry>(&self, exec: &Executor) -> Result<Vec<G>> {
        Ok(self.scan::<(), G>(exec, 1, 0, |_, _| ())?.shapes)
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
        Ok(self.scan::<T, ()>(exec, bands, len, add)?.summaries)
    }

    fn scan<T: Summary, G: Geometry>(
        &self,
        exec: &Executor,
        bands: usize,
        len: usize,
        add: impl Fn(CoreRun, &mut [T]) + Sync,
    ) -> Result<Totals<T, G>> {
        let (grid, step, stride) = (self.grid(), strip_height(self.lattice, bands), bands * len);
        let strips = (0..grid.rows()).step_by(step);
        sum_by_region(exec, self, self.regions, stride, strips, |first, ledger| {
            for row in first..grid.rows().min(first + step) {
                let (start, (runs, summaries)) = (row * grid.width, ledger.enter(row)?);
                for run in runs {
                    let columns = run.start as usize..run.end as usize;
                    let pixels = start + columns.start..start + columns.end;
                    let sums = &mut summaries[run.label as usize * stride..][..stride];
                    add(CoreRun { row, columns, pixels }, sums);
                }
            }
            Ok(())
        })
    }
}

/// The halo reads as left out.
impl LabelRows for Window<'_> {
    fn grid(&self) -> &Grid {
        self.lattice.grid()
    }

    fn framed<'a>(&'a self, _: Vectors, y: usize, room: &'a mut [u32]) -> &'a [u32] {
        let columns = self.columns(y);
        if columns.len() == self.lattice.width() {
            return self.lattice.framed_row(y + 1);
        }
        room.fill(NONE);
        room[1..][columns.clone()].copy_from_slice(&self.lattice.row(y)[columns]);
        room
    }

    fn repeats(&self, y: usize) -> bool {
        let [this, next] = [y, y + 1].map(|y| &self.lattice.row(y)[self.columns(y)]);
        this == next
    }

    fn origin(&self) -> [usize; 3] {
        self.origin
    }
}
