//! Splitting pieces, to make up for clusters that lost all their pixels.

use super::contacts::Contacts;
use super::islands::Islands;
use crate::exec::Executor;
use crate::labels::{Lattice, Pieces};
use crate::regions::largest;
use crate::{Result, memory};

/// The pieces of `clusters`, their contacts and, if they are `masked`, their islands.
///
/// The largest are halved until each island has its least share of `target`, and there are at
/// least `target` in all. There must be that many pixels.
pub fn enough_pieces(
    exec: &Executor,
    clusters: &mut Lattice,
    masked: bool,
    target: usize,
) -> Result<(Pieces, Contacts, Option<Islands>)> {
    loop {
        let pieces = Pieces::find(exec, clusters)?;
        let contacts = Contacts::between(exec, &pieces, clusters.grid())?;
        let islands = masked.then(|| Islands::find(exec, &pieces.list, &contacts, target));
        let islands = islands.transpose()?;

        let (count, area) = (pieces.list.len(), |piece: usize| pieces.list[piece].area);
        let mut cuts = match &islands {
            Some(islands) => islands.largest(exec, area, usize::saturating_sub)?,
            None => Vec::new(),
        };
        if cuts.is_empty() && count < target {
            cuts = largest(exec, (0..count).map(|piece| (piece, area(piece))), target - count)?;
        }
        if cuts.is_empty() {
            return Ok((pieces, contacts, islands));
        }
        halve(exec, &pieces, &cuts, clusters)?;
    }
}

/// Gives a new label to the first half, in reading order, of each of the pieces `cuts`.
fn halve(exec: &Executor, pieces: &Pieces, cuts: &[usize], lattice: &mut Lattice) -> Result<()> {
    let count = pieces.list.len();
    let mut owed: Vec<u32> = memory::zeroed(count)?;
    for &piece in cuts {
        owed[piece] = pieces.list[piece].area / 2;
    }
    pieces.paint(exec, lattice, |piece| piece)?;
    let runs = (0..lattice.rows()).flat_map(|y| pieces.row(y).map(move |run| (y, run)));
    for (index, (y, (run, piece))) in runs.enumerate() {
        exec.checkpoint_at(index)?;
        let taken = owed[piece as usize].min(run.end - run.start);
        owed[piece as usize] -= taken;
        lattice.row_mut(y)[run.start as usize..][..taken as usize].fill(count as u32 + piece);
    }
    Ok(())
}
