//! Making up for clusters that lost all their pixels.

use super::serial::largest;
use crate::exec::Executor;
use crate::labels::{Lattice, Pieces};
use crate::{Result, memory};

/// The pieces of `clusters`, of which the largest are halved until there are at least `target`.
/// There must be that many pixels.
pub fn enough_pieces(exec: &Executor, mut clusters: Lattice, target: usize) -> Result<Pieces> {
    loop {
        let pieces = Pieces::find(exec, &clusters)?;
        if pieces.list.len() >= target {
            return Ok(pieces);
        }
        halve(exec, &pieces, target - pieces.list.len(), &mut clusters)?;
    }
}

/// Gives a new label to the first half, in reading order, of the `cuts` largest pieces.
fn halve(exec: &Executor, pieces: &Pieces, cuts: usize, lattice: &mut Lattice) -> Result<()> {
    let count = pieces.list.len();
    let mut owed: Vec<u32> = memory::zeroed(count)?;
    for piece in largest(exec, pieces.list.iter().map(|piece| piece.area).enumerate(), cuts)? {
        owed[piece] = pieces.list[piece].area / 2;
    }
    pieces.paint(exec, lattice, |piece| piece)?;
    let runs = (0..lattice.height()).flat_map(|y| pieces.row(y).map(move |run| (y, run)));
    for (index, (y, (run, piece))) in runs.enumerate() {
        exec.checkpoint_at(index)?;
        let taken = owed[piece as usize].min(run.end - run.start);
        owed[piece as usize] -= taken;
        lattice.row_mut(y)[run.start as usize..][..taken as usize].fill(count as u32 + piece);
    }
    Ok(())
}
