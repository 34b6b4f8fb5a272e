//! Copies of an image with its pixels in another place: cropped, or turned.

use std::ops::Range;

use super::{Features, Grid};
use crate::{Result, memory};

impl Features {
    /// The pixels within these ranges of (x, y, z).
    pub fn cropped(&self, ranges: &[Range<usize>; 3]) -> Result<Self> {
        let [width, height, depth] = ranges.clone().map(|range| range.len());
        let (old, grid) = (self.grid, Grid { depth, height, width, ..self.grid });
        self.rearranged(grid, |row| {
            let (z, y) = grid.locate(row);
            (
                ((ranges[2].start + z) * old.height + ranges[1].start + y) * old.width
                    + ranges[0].start,
                1,
            )
        })
    }

    /// Makes the rows run along the longest axis, if they are short; see `Grid::turned`.
    pub fn turn(&mut self) -> Result<()> {
        let grid = self.grid.turned();
        if grid != self.grid {
            *self = self.rearranged(grid, |row| grid.given_row(row))?;
        }
        Ok(())
    }

    /// `source(row)` gives the old number of a new row's first pixel, and the step to its next.
    fn rearranged(
        &self,
        grid: Grid,
        source: impl Fn(usize) -> (usize, usize) + Copy,
    ) -> Result<Self> {
        let mut new = Self::zeroed(grid, self.channels)?;
        match self.is_narrow() {
            true => copy_rows(self.values.as_flattened(), new.flat_mut(), (grid, 1), source),
            false => copy_rows(&self.values, &mut new.values, (grid, self.quads()), source),
        }
        Ok(Self {
            grid,
            values: new.values,
            mask: copy_map(&self.mask, grid, source)?,
            noise: self.noise.clone(),
            edges: copy_map(&self.edges, grid, source)?,
            zones: copy_map(&self.zones, grid, source)?,
            ..*self
        })
    }
}

fn copy_map<T: Copy + bytemuck::Zeroable>(
    map: &Option<Vec<T>>,
    grid: Grid,
    source: impl Fn(usize) -> (usize, usize),
) -> Result<Option<Vec<T>>> {
    let Some(old) = map else { return Ok(None) };
    let mut new = memory::zeroed(grid.pixels())?;
    copy_rows(old, &mut new, (grid, 1), source);
    Ok(Some(new))
}

/// Each pixel has `len` entries.
fn copy_rows<T: Copy>(
    old: &[T],
    new: &mut [T],
    (grid, len): (Grid, usize),
    source: impl Fn(usize) -> (usize, usize),
) {
    for (row, new) in new.chunks_exact_mut(grid.width * len).enumerate() {
        let (first, step) = source(row);
        let old = &old[first * len..];
        match (step, len) {
            (1, _) => new.copy_from_slice(&old[..new.len()]),
            (_, 1) => {
                new.iter_mut().zip(old.iter().step_by(step)).for_each(|(new, old)| *new = *old)
            }
            _ => (new.chunks_exact_mut(len).zip(old.chunks(step * len)))
                .for_each(|(new, old)| new.copy_from_slice(&old[..len])),
        }
    }
}
