//! A list of runs in reading order, and which of them share a side.

use std::ops::Range;

use crate::image::Grid;
use crate::labels::{Run, for_each_contact};
use crate::{Result, memory};

/// A run and its row.
pub type RowRun = (u32, Run);

pub struct RunRows {
    grid: Grid,
    pub runs: Vec<Run>,
    /// Each row that has runs, and the index of its first.
    rows: Vec<[u32; 2]>,
}

impl RunRows {
    pub fn with_capacity(grid: Grid, runs: usize) -> Result<Self> {
        let rows = memory::with_capacity(runs.min(grid.rows()))?;
        Ok(Self { grid, runs: memory::with_capacity(runs)?, rows })
    }

    #[inline]
    pub fn push(&mut self, y: u32, run: Run) -> Result<()> {
        if self.rows.last().is_none_or(|&[last, _]| last != y) {
            memory::push(&mut self.rows, [y, self.runs.len() as u32])?;
        }
        memory::push(&mut self.runs, run)
    }

    /// Each row that has runs, and their indices.
    fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone {
        let ends = self.rows.iter().skip(1).map(|row| row[1] as usize).chain([self.runs.len()]);
        self.rows.iter().zip(ends).map(|(&[y, start], end)| (y as usize, start as usize..end))
    }

    /// Calls `visit(index, row, run)` for each run.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, u32, Run)) {
        for (y, indices) in self.rows() {
            indices.for_each(|index| visit(index, y as u32, self.runs[index]));
        }
    }

    /// Calls `visit(earlier, later)` for each pair of runs that share a side.
    pub fn for_each_link(&self, mut visit: impl FnMut(usize, usize)) {
        let (runs, mut earlier_rows) = (&self.runs, [(); 2].map(|()| self.rows().peekable()));
        for (y, own) in self.rows() {
            let abutting = (own.start + 1..own.end).filter(|&i| runs[i - 1].end == runs[i].start);
            abutting.for_each(|i| visit(i - 1, i));
            let wanted = [self.grid.beside(y, 0, -1), self.grid.beside(y, -1, 0)];
            for (rows, wanted) in earlier_rows.iter_mut().zip(wanted) {
                let Some(wanted) = wanted else { continue };
                while rows.next_if(|row| row.0 < wanted).is_some() {}
                if let Some((_, other)) = rows.next_if(|row| row.0 == wanted) {
                    for_each_contact(&runs[other.clone()], &runs[own.clone()], |i, j| {
                        visit(other.start + i, own.start + j);
                    });
                }
            }
        }
    }
}
