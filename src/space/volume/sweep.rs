//! The order in which a sweep visits the voxels.
//!
//! Voxels with the same parity of plane, row and column are never neighbours, so each of the eight
//! subsets can be updated in any order. The rows with the same parity of plane and row are shared
//! among the threads.

use super::Window;
use crate::exec::Executor;
use crate::labels::Lattice;
use crate::{Result, memory};

/// Calls `update(worker, y, window, row)` on every framed row. The window's entry for the row
/// itself is empty. `update` should do the even columns and then the odd ones, and return how many
/// voxels moved. Returns the total.
pub fn sweep<W: Send>(
    exec: &Executor,
    lattice: &mut Lattice,
    workers: &mut [W],
    update: impl Fn(&mut W, usize, Window, &mut [u32]) -> Result<usize> + Sync,
) -> Result<usize> {
    let (grid, mut moved) = (*lattice.grid(), 0);
    for parity in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let mut fixed: Vec<&[u32]> = memory::with_capacity(grid.rows() + 1)?;
        let mut free = memory::with_capacity(grid.depth.div_ceil(2) * grid.height.div_ceil(2))?;
        let mut rows = lattice.cells_mut().chunks_exact_mut(grid.width + 2);
        fixed.extend(rows.next().map(|frame| &*frame));
        for (y, row) in (0..grid.rows()).zip(rows) {
            let (plane, within) = grid.locate(y);
            if (plane % 2, within % 2) == parity {
                fixed.push(&[]);
                free.push((y, row));
            } else {
                fixed.push(row);
            }
        }
        let len = exec.task_len(free.len(), 4 * grid.width);
        let counts = exec.try_map_with(workers, free.chunks_mut(len), |worker, rows| {
            let counts = rows.iter_mut().map(|(y, row)| {
                let beside = |i: usize| grid.beside(*y, i as isize / 3 - 1, i as isize % 3 - 1);
                let window = std::array::from_fn(|i| fixed[beside(i).map_or(0, |y| y + 1)]);
                update(worker, *y, window, row)
            });
            counts.sum::<Result<usize>>()
        })?;
        moved += counts.iter().sum::<usize>();
    }
    Ok(moved)
}
