//! A label for every pixel, inside a frame that spares the kernels all tests for the edge.

use ndarray::Array2;

use crate::exec::Executor;
use crate::{Result, memory};

/// The label of left-out pixels and of the frame.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    height: usize,
    width: usize,
    cells: Vec<u32>,
}

impl Lattice {
    /// `fill(y, row)` writes each row, in parallel.
    pub fn from_rows(
        exec: &Executor,
        height: usize,
        width: usize,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Self> {
        let stride = width + 2;
        let mut cells = memory::zeroed((height + 2) * stride)?;
        exec.for_bands(&mut cells, stride, |first, band| {
            for (framed_y, row) in (first..).zip(band.chunks_exact_mut(stride)) {
                if (1..=height).contains(&framed_y) {
                    (row[0], row[width + 1]) = (NONE, NONE);
                    fill(framed_y - 1, &mut row[1..=width]);
                } else {
                    row.fill(NONE);
                }
            }
        })?;
        Ok(Self { height, width, cells })
    }

    pub fn copy(&self, exec: &Executor) -> Result<Self> {
        Self::from_rows(exec, self.height, self.width, |y, row| row.copy_from_slice(self.row(y)))
    }

    #[inline(always)]
    pub fn height(&self) -> usize {
        self.height
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u32] {
        &self.framed_row(y + 1)[1..=self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [u32] {
        &mut self.cells[(y + 1) * (self.width + 2) + 1..][..self.width]
    }

    /// A row with its two frame cells. Rows 0 and `height + 1` are all frame.
    #[inline(always)]
    pub fn framed_row(&self, framed_y: usize) -> &[u32] {
        &self.cells[framed_y * (self.width + 2)..][..self.width + 2]
    }

    /// All the framed rows. The caller leaves the frame as it is.
    pub fn cells_mut(&mut self) -> &mut [u32] {
        &mut self.cells
    }

    /// `edit(y, row)` changes each row, in parallel.
    pub fn edit_rows(
        &mut self,
        exec: &Executor,
        edit: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<()> {
        let stride = self.width + 2;
        exec.for_bands(&mut self.cells[stride..][..self.height * stride], stride, |first, band| {
            for (y, row) in (first..).zip(band.chunks_exact_mut(stride)) {
                edit(y, &mut row[1..stride - 1]);
            }
        })
    }

    /// Replaces each label by its entry in `table`.
    pub fn relabel(&mut self, exec: &Executor, table: &[u32]) -> Result<()> {
        // With an entry for NONE, a speckled mask causes no mispredicted branch.
        let (last, table) = (table.len(), memory::concat(&[table, &[NONE]])?);
        self.edit_rows(exec, |_, row| {
            let table = &table[..=last];
            row.iter_mut().for_each(|label| *label = table[last.min(*label as usize)]);
        })
    }

    /// The labels counted from `start`, with `start - 1` for left-out pixels.
    pub fn to_array(&self, exec: &Executor, start: i32) -> Result<Array2<i32>> {
        let mut labels = memory::zeroed(self.height * self.width)?;
        exec.for_bands(&mut labels, self.width, |first, band: &mut [i32]| {
            for (y, row) in (first..).zip(band.chunks_exact_mut(self.width)) {
                for (out, &label) in row.iter_mut().zip(self.row(y)) {
                    *out = (label as i32).wrapping_add(start);
                }
            }
        })?;
        Ok(Array2::from_shape_vec((self.height, self.width), labels).expect("one label a pixel"))
    }
}
