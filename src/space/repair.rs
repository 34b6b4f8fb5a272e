//! Making any label map valid: every pixel labelled, every label a valid region.

use std::collections::VecDeque;

use super::holes;
use crate::exec::Executor;
use crate::labels::{Lattice, NONE};
use crate::regions::{Bounds, Piece, Pieces};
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

/// Gives each connected piece a label of its own, in reading order. Returns the old label and the
/// area of each.
pub fn label_pieces(exec: &Executor, lattice: &mut Lattice) -> Result<Vec<Piece>> {
    let pieces = Pieces::find(exec, lattice)?;
    pieces.paint(exec, lattice, |piece| piece)?;
    Ok(pieces.list)
}

/// As `label_pieces`, but every label becomes a valid region.
pub fn make_valid(
    exec: &Executor,
    lattice: &mut Lattice,
    zones: Option<&[u32]>,
) -> Result<Vec<Piece>> {
    let pieces = label_pieces(exec, lattice)?;
    open_holes(exec, lattice, pieces, zones)
}

/// What `make_valid` does once the `pieces` are labelled. One that encloses a neighbour is sliced
/// right through, just after that neighbour's first plane, or in an image its first row.
pub fn open_holes(
    exec: &Executor,
    lattice: &mut Lattice,
    pieces: Vec<Piece>,
    zones: Option<&[u32]>,
) -> Result<Vec<Piece>> {
    let grid = *lattice.grid();
    let slice = |(host, guest): (u32, Bounds)| (host, guest.lowest()[grid.axes() - 1]);
    let mut slices =
        memory::collect(holes(exec, lattice, pieces.len(), zones)?.into_iter().map(slice))?;
    if slices.is_empty() {
        return Ok(pieces);
    }
    slices.sort_unstable();
    slices.dedup();
    lattice.edit_rows(exec, |y, row| {
        let level = if grid.is_volume { grid.locate(y).0 } else { y };
        for run in row.chunk_by_mut(|a, b| a == b).filter(|run| run[0] != NONE) {
            // The slices of a piece take two labels in turn.
            let parity = slices.partition_point(|&slice| slice < (run[0], level)) % 2;
            run.fill(2 * run[0] + parity as u32);
        }
    })?;
    let mut parts = label_pieces(exec, lattice)?;
    parts.iter_mut().for_each(|part| part.label = pieces[part.label as usize / 2].label);
    Ok(parts)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::testing::{Dice, assert_valid};

    #[test]
    fn any_labels_become_valid_and_then_stay_as_they_are() {
        let (mut dice, exec) = (Dice::new(11), Executor::new(Some(1)));
        for case in 0..300 {
            let grid = dice.grid(if case % 2 == 1 { 7 } else { 16 }, case % 2 == 1);
            let (mut lattice, regions) = dice.partition_of(grid, case % 4 < 2);
            assert_valid(&lattice, regions);
            let before = lattice.clone();
            assert_eq!(make_valid(&exec, &mut lattice, None).unwrap().len(), regions);
            assert_eq!(lattice, before);
        }
    }

    #[test]
    fn a_ring_may_hold_a_gap_or_another_zone_but_no_neighbour() {
        let exec = Executor::new(Some(1));
        let count = |inside: [u32; 2], zones: Option<&[u32]>| {
            let fill = |y, row: &mut [u32]| {
                row[1..3].copy_from_slice(if y == 1 { &inside } else { &[0; 2] })
            };
            let mut lattice = Lattice::from_rows(&exec, Grid::plane(3, 4), fill).unwrap();
            make_valid(&exec, &mut lattice, zones).unwrap().len()
        };
        assert_eq!(count([NONE, NONE], None), 1);
        assert_eq!(count([1, 1], Some(&[0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0])), 2);
        assert_eq!([count([1, 1], None), count([NONE, 1], None)], [3, 3]);
    }
}
