//! Making any label map valid: every pixel labelled, every label one piece without a hole.

use std::collections::VecDeque;

use super::{Lattice, NONE, Piece, Run, RunFinder, for_each_contact};
use crate::exec::Executor;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Gives each pixel labelled `missing` the label of the nearest other pixel that it can reach.
/// Those that reach none keep `missing`.
pub fn fill_from_neighbours(exec: &Executor, lattice: &mut Lattice, missing: u32) -> Result<()> {
    let stride = lattice.width() + 2;
    let cells = lattice.cells_mut();
    let sides = |at: usize| [at - stride, at - 1, at + 1, at + stride];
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

/// Relabels the map so that each label is one piece without a hole, numbered in reading order, and
/// returns the old label and the area of each.
pub fn make_valid(exec: &Executor, lattice: &mut Lattice) -> Result<Vec<Piece>> {
    let mut finder = RunFinder::new(exec.vectors(), lattice.width())?;
    let (mut runs, mut row_starts) = (Vec::new(), memory::with_capacity(lattice.height() + 1)?);
    row_starts.push(0);
    for y in 0..lattice.height() {
        finder.append(lattice, y, &mut runs)?;
        row_starts.push(runs.len());
        exec.checkpoint()?;
    }

    let (pieces, count) = valid_pieces(&runs, &row_starts, || exec.checkpoint())?;
    let mut list = memory::filled(count, Piece::default())?;
    for (turn, (run, &piece)) in runs.iter().zip(&pieces).enumerate() {
        exec.checkpoint_at(turn)?;
        list[piece as usize].label = run.label;
        list[piece as usize].area += run.end - run.start;
    }
    lattice.edit_rows(exec, |y, row| {
        for index in row_starts[y]..row_starts[y + 1] {
            row[runs[index].start as usize..runs[index].end as usize].fill(pieces[index]);
        }
    })?;
    Ok(list)
}

/// Numbers the pieces of some consecutive rows' runs in reading order: each run's, and the count.
///
/// A piece has a hole exactly when its runs, linked where they touch, form a cycle. A run that
/// would close one becomes a piece of its own.
pub fn valid_pieces(
    runs: &[Run],
    row_starts: &[usize],
    checkpoint: impl Fn() -> Result<()>,
) -> Result<(Vec<u32>, usize)> {
    let mut sets = UnionFind::new(runs.len())?;
    let mut alone: Vec<bool> = memory::zeroed(runs.len())?;
    let mut links = Vec::new();
    for starts in row_starts.windows(3) {
        let (above, below) = (&runs[starts[0]..starts[1]], &runs[starts[1]..starts[2]]);
        links.clear();
        links.try_reserve(above.len() + below.len())?;
        for_each_contact(above, below, |i, j| {
            if above[i].label == below[j].label && !alone[starts[0] + i] {
                links.push(((starts[1] + j) as u32, (starts[0] + i) as u32));
            }
        });
        for of_run in links.chunk_by_mut(|a, b| a.0 == b.0) {
            of_run.iter_mut().for_each(|(_, upper)| *upper = sets.find(*upper));
            of_run.sort_unstable();
            if of_run.windows(2).any(|pair| pair[0] == pair[1]) {
                alone[of_run[0].0 as usize] = true;
            } else {
                of_run.iter().for_each(|&(lower, upper)| _ = sets.join(lower, upper));
            }
        }
        checkpoint()?;
    }

    Ok(sets.into_numbers())
}
