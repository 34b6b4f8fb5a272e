//! A label for every pixel. A frame around the map saves the kernels from testing for its edge.

use ndarray::ArrayD;

use crate::buffer::Buffer;
use crate::exec::Executor;
use crate::image::Grid;
use crate::{Result, memory};

/// The label of left-out pixels and of the frame.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    grid: Grid,
    cells: Buffer<u32>,
}

impl Lattice {
    /// `fill(y, row)` writes each row, in parallel.
    pub fn from_rows(
        exec: &Executor,
        grid: Grid,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Self> {
        let (width, stride) = (grid.width, grid.width + 2);
        let mut cells = Buffer::zeroed((grid.rows() + 2) * stride)?;
        cells[..stride].fill(NONE);
        cells[(grid.rows() + 1) * stride..].fill(NONE);
        exec.for_strips(&mut cells[stride..][..grid.rows() * stride], stride, |first, strip| {
            for (y, row) in (first..).zip(strip.chunks_exact_mut(stride)) {
                (row[0], row[width + 1]) = (NONE, NONE);
                fill(y, &mut row[1..=width]);
            }
        })?;
        Ok(Self { grid, cells })
    }

    /// Each label spread over its block of the finer `grid`.
    pub fn enlarged(&self, exec: &Executor, grid: Grid) -> Result<Self> {
        let block = grid.block();
        Self::from_rows(exec, grid, |y, row| {
            let labels = self.row(grid.block_of_row(block, y));
            if block[0] == 1 {
                return row.copy_from_slice(labels);
            }
            let (pairs, odd) = row.as_chunks_mut::<2>();
            pairs.iter_mut().zip(labels).for_each(|(pair, &label)| *pair = [label; 2]);
            odd.fill(labels[labels.len() - 1]);
        })
    }

    pub fn copy(&self, exec: &Executor) -> Result<Self> {
        Self::from_rows(exec, self.grid, |y, row| row.copy_from_slice(self.row(y)))
    }

    #[inline]
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// The rows of all the planes.
    #[inline]
    pub fn rows(&self) -> usize {
        self.grid.rows()
    }

    #[inline]
    pub fn height(&self) -> usize {
        self.grid.height
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.grid.width
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u32] {
        &self.framed_row(y + 1)[1..=self.grid.width]
    }

    #[inline]
    pub fn row_mut(&mut self, y: usize) -> &mut [u32] {
        &mut self.cells[(y + 1) * (self.grid.width + 2) + 1..][..self.grid.width]
    }

    /// A row with its two frame cells. Rows 0 and `rows() + 1` are all frame.
    #[inline]
    pub fn framed_row(&self, framed_y: usize) -> &[u32] {
        &self.cells[framed_y * (self.grid.width + 2)..][..self.grid.width + 2]
    }

    /// The framed row at an offset in planes and rows from row `y`. Outside the map it is all
    /// frame.
    #[inline]
    pub fn framed_beside(&self, y: usize, dz: isize, dy: isize) -> &[u32] {
        self.framed_row(self.grid.beside(y, dz, dy).map_or(0, |row| row + 1))
    }

    /// All the framed rows. The caller must not change the frame.
    pub fn cells_mut(&mut self) -> &mut [u32] {
        &mut self.cells
    }

    /// `edit(y, row)` changes each row, in parallel.
    pub fn edit_rows(
        &mut self,
        exec: &Executor,
        edit: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<()> {
        let stride = self.grid.width + 2;
        exec.for_strips(
            &mut self.cells[stride..][..self.grid.rows() * stride],
            stride,
            |first, strip| {
                for (y, row) in (first..).zip(strip.chunks_exact_mut(stride)) {
                    edit(y, &mut row[1..stride - 1]);
                }
            },
        )
    }

    /// Replaces each label by its entry in `table`.
    pub fn relabel(&mut self, exec: &Executor, table: &[u32]) -> Result<()> {
        // An extra entry for NONE avoids a branch, which a speckled mask would make unpredictable.
        let (last, table) = (table.len(), memory::concat(&[table, &[NONE]])?);
        self.edit_rows(exec, |_, row| {
            let table = &table[..=last];
            row.iter_mut().for_each(|label| *label = table[last.min(*label as usize)]);
        })
    }

    /// The labels counted from `start`, with `start - 1` for left-out pixels.
    pub fn to_array(&self, exec: &Executor, start: i32) -> Result<ArrayD<i32>> {
        label_array(exec, &self.grid, |y, row| {
            row.iter_mut()
                .zip(self.row(y))
                .for_each(|(out, label)| *out = label.wrapping_add(start as u32));
        })
    }

    /// As `to_array`, but in the lattice's own memory.
    pub fn into_array(self, exec: &Executor, start: i32) -> Result<ArrayD<i32>> {
        let (grid, width, mut cells) = (self.grid, self.grid.width, self.cells.into_vec()?);
        for rows in exec.ranges(grid.rows(), width) {
            exec.checkpoint()?;
            for y in rows {
                let first = (y + 1) * (width + 2) + 1;
                cells.copy_within(first..first + width, y * width);
                let row = &mut cells[y * width..][..width];
                row.iter_mut().for_each(|label| *label = label.wrapping_add(start as u32));
            }
        }
        cells.truncate(grid.pixels());
        cells.shrink_to_fit();
        shaped(&grid, bytemuck::cast_vec(cells))
    }
}

/// An array of the shape that was given for `grid`. `fill(y, row)` writes the bits of its labels.
pub fn label_array(
    exec: &Executor,
    grid: &Grid,
    fill: impl Fn(usize, &mut [u32]) + Sync,
) -> Result<ArrayD<i32>> {
    let mut labels: Vec<i32> = memory::zeroed(grid.pixels())?;
    exec.for_strips(bytemuck::cast_slice_mut(&mut labels), grid.width, |first, strip| {
        (first..).zip(strip.chunks_exact_mut(grid.width)).for_each(|(y, row)| fill(y, row));
    })?;
    shaped(grid, labels)
}

fn shaped(grid: &Grid, labels: Vec<i32>) -> Result<ArrayD<i32>> {
    Ok(ArrayD::from_shape_vec(grid.shape(), grid.unturned(labels, 1)?).expect("one label a pixel"))
}
