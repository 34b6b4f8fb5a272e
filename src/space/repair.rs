//! Making any label map valid: every pixel labelled, every label a valid region.

use std::collections::VecDeque;

use super::{RunRows, plane, volume};
use crate::exec::Executor;
use crate::labels::{Lattice, NONE, Piece, RunFinder};
use crate::{Result, memory};

/// Gives each pixel labelled `missing` the label of the nearest other pixel that it can reach.
/// Those that reach none keep `missing`.
pub fn fill_from_neighbours(exec: &Executor, lattice: &mut Lattice, missing: u32) -> Result<()> {
    let (grid, stride) = (*lattice.grid(), lattice.width() + 2);
    let cells = lattice.cells_mut();
    // Cell 0 is part of the frame, so it can stand for any neighbour beyond the edge.
    let sides = |at: usize| {
        if !grid.is_volume {
            return [at - stride, at - 1, at + 1, at + stride, 0, 0];
        }
        let (y, x) = (at / stride - 1, at % stride);
        let beside = |dz, dy| grid.beside(y, dz, dy).map_or(0, |y| (y + 1) * stride + x);
        [beside(0, -1), at - 1, at + 1, beside(0, 1), beside(-1, 0), beside(1, 0)]
    };
    let mut front = VecDeque::new();
    for (y, row) in cells.chunks_exact(stride).enumerate() {
        exec.checkpoint()?;
        if !row.iter().fold(false, |any, &label| any | (label == missing)) {
            continue;
        }
        for at in (y * stride..(y + 1) * stride).filter(|&at| cells[at] == missing) {
            let source =
                sides(at).into_iter().find(|&side| ![NONE, missing].contains(&cells[side]));
            front.try_reserve(1)?;
            front.extend(source);
        }
    }
    let mut steps = 0usize;
    while let Some(at) = front.pop_front() {
        for side in sides(at) {
            if cells[side] == missing {
                cells[side] = cells[at];
                front.try_reserve(1)?;
                front.push_back(side);
            }
        }
        steps += 1;
        exec.checkpoint_at(steps)?;
    }
    Ok(())
}

/// Relabels the map so that each label is a valid region, numbered in reading order, and returns
/// the old label and the area of each.
pub fn make_valid(exec: &Executor, lattice: &mut Lattice) -> Result<Vec<Piece>> {
    let mut finder = RunFinder::new(exec.vectors(), lattice.width())?;
    let mut rows = RunRows::with_capacity(*lattice.grid(), lattice.rows())?;
    for y in 0..lattice.rows() {
        finder.runs(lattice, y).try_for_each(|run| rows.push(y as u32, run))?;
        exec.checkpoint()?;
    }

    let (pieces, count) = valid_pieces(&rows, || exec.checkpoint())?;
    let mut list = memory::filled(count, Piece::default())?;
    for (turn, (run, &piece)) in rows.runs.iter().zip(&pieces).enumerate() {
        exec.checkpoint_at(turn)?;
        list[piece as usize].label = run.label;
        list[piece as usize].area += run.end - run.start;
    }
    lattice.edit_rows(exec, |y, row| {
        let own = rows.of_row(y);
        for (run, &piece) in rows.runs[own.clone()].iter().zip(&pieces[own]) {
            row[run.start as usize..run.end as usize].fill(piece);
        }
    })?;
    Ok(list)
}

/// Divides the runs of each label into valid regions, numbered in reading order. Returns each run's
/// region, and the count.
pub fn valid_pieces(
    rows: &RunRows,
    checkpoint: impl Fn() -> Result<()>,
) -> Result<(Vec<u32>, usize)> {
    let sets = match rows.grid.is_volume {
        true => volume::valid_pieces(rows, checkpoint),
        false => plane::valid_pieces(rows, checkpoint),
    };
    Ok(sets?.into_numbers())
}
