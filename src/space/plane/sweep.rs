//! The order in which a sweep visits the pixels.
//!
//! Pixels with the same parity of row and column are never neighbours, so each of the four subsets
//! can be updated in any order. Even rows go first. An odd row is ready once the two beside it are
//! done. So a strip is finished in one pass, except for its last row, the *seam*, which has to wait
//! for the next strip.

use crate::exec::Executor;
use crate::labels::Lattice;
use crate::{Result, memory};

/// Calls `update(worker, y, above, row, below)` on every framed row. It should update the even
/// columns and then the odd ones, and return how many pixels moved; the total is returned.
pub fn sweep<W: Send>(
    exec: &Executor,
    lattice: &mut Lattice,
    workers: &mut [W],
    update: impl Fn(&mut W, usize, &[u32], &mut [u32], &[u32]) -> Result<usize> + Sync,
) -> Result<usize> {
    let (height, stride) = (lattice.height(), lattice.width() + 2);
    let strip_rows = 2 * exec.task_len(height.div_ceil(2), 2 * stride).max(2);
    let update_within = |worker: &mut W, y, rows: &mut [u32], at: usize, edges: [&[u32]; 2]| {
        let (before, rest) = rows.split_at_mut(at * stride);
        let (row, after) = rest.split_at_mut(stride);
        let above = before.rchunks(stride).next().unwrap_or(edges[0]);
        update(worker, y, above, row, after.get(..stride).unwrap_or(edges[1]))
    };

    // Framed row 0, and each `strip_rows`-th after it, is a seam that two strips may read.
    let mut seams = memory::with_capacity(height / strip_rows + 2)?;
    let mut strips = memory::with_capacity(height / strip_rows + 1)?;
    let (cells, bottom) = lattice.cells_mut().split_at_mut((height + 1) * stride);
    for chunk in cells.chunks_mut(strip_rows * stride) {
        let (seam, strip) = chunk.split_at_mut(stride);
        seams.push(&*seam);
        strips.push(strip);
    }
    seams.push(bottom);
    let inside =
        exec.try_map_with(workers, strips.into_iter().enumerate(), |worker, (index, strip)| {
            let (edges, rows) = ([seams[index], seams[index + 1]], strip.len() / stride);
            let mut moved = 0;
            for even in (0..=rows).step_by(2) {
                for at in [even, even.wrapping_sub(1)].into_iter().filter(|&at| at < rows) {
                    moved += update_within(worker, index * strip_rows + at, strip, at, edges)?;
                }
            }
            Ok(moved)
        })?;

    // For a few seams, a parallel step costs more than it saves.
    let mut moved = inside.iter().sum();
    let first = (strip_rows - 1) * stride;
    let around = lattice.cells_mut().get_mut(first..).unwrap_or_default();
    if height < 8 * strip_rows {
        for y in (strip_rows - 1..height).step_by(strip_rows) {
            moved += update_within(&mut workers[0], y, around, y + 2 - strip_rows, [&[], &[]])?;
            exec.checkpoint()?;
        }
    } else {
        let seams = (strip_rows - 1..height)
            .step_by(strip_rows)
            .zip(around.chunks_mut(strip_rows * stride));
        let counts = exec.try_map_with(workers, seams, |worker, (y, rows)| {
            update_within(worker, y, rows, 1, [&[], &[]])
        })?;
        moved += counts.iter().sum::<usize>();
    }
    Ok(moved)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::labels::NONE;

    #[test]
    fn each_row_is_updated_once_between_its_neighbours_and_even_rows_first() {
        for (threads, width) in [(1, 3), (2, 3000), (40, 3000)] {
            for height in (1..14).chain([63, 64, 65]) {
                let exec = Executor::new(Some(threads));
                // A row holds twice its number, and one more once it has been updated.
                let mut lattice =
                    Lattice::from_rows(&exec, Grid::plane(height, width), |y, row| {
                        row.fill(2 * y as u32)
                    })
                    .unwrap();
                let update =
                    |(): &mut (), y: usize, above: &[u32], row: &mut [u32], below: &[u32]| {
                        let expected = |other: usize| {
                            if other < height { (2 * other + y % 2) as u32 } else { NONE }
                        };
                        assert_eq!(
                            [above[1], row[1], below[1]],
                            [expected(y.wrapping_sub(1)), 2 * y as u32, expected(y + 1)]
                        );
                        row[1] += 1;
                        Ok(y + 1)
                    };
                let moved =
                    sweep(&exec, &mut lattice, &mut vec![(); exec.workers()], update).unwrap();
                assert_eq!(moved, (1..=height).sum::<usize>());
            }
        }
    }
}
