//! The order in which a sweep visits the pixels.
//!
//! Pixels with the same parity of plane, row and column are never neighbours, so each of those four
//! subsets of an image, or eight of a volume, can be updated in any order. The rows with the same
//! parity of plane and row are shared among the threads.

use crate::exec::Executor;
use crate::image::Grid;
use crate::{Result, memory};

/// Some framed rows that one task may change, and all those that no task does.
pub struct Rows<'a, T> {
    grid: Grid,
    own: &'a mut [(usize, &'a mut [T])],
    fixed: &'a [&'a [T]],
}

impl<'a, T> Iterator for Rows<'a, T> {
    /// A row's number, the rows around it, and the row itself, whose entry among those is empty.
    type Item = (usize, [&'a [T]; 9], &'a mut [T]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (y, row) = self.own.split_off_first_mut()?;
        let mut rows_around: [&[T]; 9] = [&[]; 9];
        rows_around
            .iter_mut()
            .zip(self.grid.rows_around(*y))
            .for_each(|(row, framed)| *row = self.fixed[framed]);
        Some((*y, rows_around, row))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.own.len(), Some(self.own.len()))
    }
}

/// `cells` has one row of frame, and then those of the `grid`.
///
/// Calls `update` on groups of rows that together are all of them. It should do the even columns of
/// a row and then the odd ones. Returns its results, which have the rows in the same order at any
/// number of threads.
pub fn sweep<T: Send + Sync, R: Send>(
    exec: &Executor,
    grid: Grid,
    (cells, stride): (&mut [T], usize),
    update: impl Fn(Rows<T>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mut results = Vec::new();
    for parity in [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().take(2 * grid.depth) {
        let mut fixed: Vec<&[T]> = memory::with_capacity(grid.rows() + 1)?;
        let mut free = memory::with_capacity(grid.depth.div_ceil(2) * grid.height.div_ceil(2))?;
        let mut rows = cells.chunks_exact_mut(stride);
        fixed.extend(rows.next().map(|frame| &*frame));
        for plane in 0..grid.depth {
            for (within, row) in (0..grid.height).zip(&mut rows) {
                if (plane % 2, within % 2) == parity {
                    fixed.push(&[]);
                    free.push((plane * grid.height + within, row));
                } else {
                    fixed.push(row);
                }
            }
        }
        let len = exec.task_len(free.len(), grid.axes() * grid.width);
        let tasks = free.chunks_mut(len).map(|own| Rows { grid, own, fixed: &fixed });
        results.extend(exec.try_map(tasks, &update)?);
    }
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::simple::RowsAround;
    use crate::labels::{Lattice, NONE};

    #[test]
    fn each_row_is_updated_once_between_its_neighbours_and_in_one_order() {
        let planes = (1..14).chain([64, 65]).map(|height| Grid::plane(height, 3000));
        for grid in planes.chain([Grid::volume(5, 4, 900), Grid::volume(2, 1, 3)]) {
            let phase = |y: usize| 2 * (y / grid.height % 2) + y % grid.height % 2;
            let mut expected = Vec::from_iter(0..grid.rows());
            expected.sort_by_key(|&y| phase(y));
            for exec in [1, 2, 40].map(|threads| Executor::new(Some(threads))) {
                // A row holds twice its number, and one more once it has been updated.
                let mut lattice =
                    Lattice::from_rows(&exec, grid, |y, row| row.fill(2 * y as u32)).unwrap();
                let update = |(y, rows_around, row): (usize, RowsAround, &mut [u32])| {
                    for i in (0..9).filter(|&i| i != 4) {
                        let other = grid.beside(y, i / 3 - 1, i % 3 - 1);
                        let label = other.map(|it| 2 * it as u32 + u32::from(phase(it) < phase(y)));
                        assert_eq!(rows_around[i as usize][1], label.unwrap_or(NONE));
                    }
                    row[1] += 1;
                    y
                };
                let order = sweep(&exec, grid, (lattice.cells_mut(), grid.width + 2), |rows| {
                    Ok(Vec::from_iter(rows.map(update)))
                });
                assert_eq!(order.unwrap().concat(), expected);
            }
        }
    }
}
