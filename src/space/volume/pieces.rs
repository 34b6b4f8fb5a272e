//! Dividing any labels of a volume into regions without cavities.
//!
//! Number the connected pieces in reading order. The first piece inside a cavity touches only one
//! piece with a lower number: the one around it. Wherever a piece has only one such neighbour, that
//! neighbour is sliced just before the piece's first plane, which opens any cavity. This is rare
//! without a cavity, so a valid map stays nearly as it is.

use crate::labels::NONE;
use crate::space::RunRows;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Stands for a piece's earlier neighbour if it has several, or is open to the outside.
const OPEN: u32 = NONE - 1;

pub fn valid_pieces(rows: &RunRows, checkpoint: impl Fn() -> Result<()>) -> Result<UnionFind> {
    let runs = &rows.runs;
    let mut sets = UnionFind::new(runs.len())?;
    rows.for_each_link(&checkpoint, |a, b, _| {
        if runs[a].label == runs[b].label {
            sets.join(a as u32, b as u32);
        }
    })?;
    let pieces = memory::collect((0..runs.len() as u32).map(|run| sets.find(run)))?;
    let slices = slices(rows, &pieces, &checkpoint)?;
    if !slices.is_empty() {
        sets = UnionFind::new(runs.len())?;
        rows.for_each_link(&checkpoint, |a, b, plane| {
            if pieces[a] == pieces[b] && slices.binary_search(&[pieces[a], plane as u32]).is_err() {
                sets.join(a as u32, b as u32);
            }
        })?;
    }
    Ok(sets)
}

/// Each piece that may have a cavity, with the cavity's first plane, in order. A piece is named by
/// its first run.
fn slices(
    rows: &RunRows,
    pieces: &[u32],
    checkpoint: impl Fn() -> Result<()>,
) -> Result<Vec<[u32; 2]>> {
    let (runs, mut hosts) = (&rows.runs, memory::filled(pieces.len(), NONE)?);
    let mut sides: Vec<u32> = memory::zeroed(pieces.len())?;
    rows.for_each_link(checkpoint, |a, b, _| {
        let (earlier, later) = (pieces[a].min(pieces[b]), pieces[a].max(pieces[b]));
        let host = &mut hosts[later as usize];
        if earlier != later {
            *host = if *host == NONE || *host == earlier { earlier } else { OPEN };
        }
        let shared = runs[a].end.min(runs[b].end) - runs[a].start.max(runs[b].start);
        [a, b].into_iter().for_each(|run| sides[run] += shared.max(1));
    })?;
    for ((run, &piece), sides) in runs.iter().zip(pieces).zip(sides) {
        if sides < 4 * (run.end - run.start) + 2 {
            hosts[piece as usize] = OPEN;
        }
    }
    let mut slices = Vec::new();
    for (y, own) in rows.rows() {
        for &host in hosts[own].iter().filter(|&&host| host < OPEN) {
            memory::push(&mut slices, [host, rows.grid.locate(y).0 as u32])?;
        }
    }
    slices.sort_unstable();
    Ok(slices)
}
