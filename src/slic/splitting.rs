//! The pieces of the clusters. Some are split, to make up for clusters that lost all their pixels.

use crate::exec::Executor;
use crate::labels::Lattice;
use crate::regions::{Pairs, Pieces, Quotas, RunFinder, collect, largest};
use crate::{Result, memory};

/// Connected regions, numbered in reading order.
pub struct Fragments {
    pub areas: Vec<u32>,
    /// Those that touch, in lists that are one task each.
    pub contacts: Vec<Pairs>,
    pub quotas: Quotas,
}

/// Labels each piece of the `clusters` by its number. If they are `masked`, they get quotas.
///
/// The largest are halved until each island of the mask has its least share of `target`, and there
/// are at least `target` in all. There must be that many pixels.
pub fn enough_pieces(
    exec: &Executor,
    clusters: &mut Lattice,
    masked: bool,
    target: usize,
) -> Result<Fragments> {
    loop {
        let pieces = Pieces::find(exec, clusters)?;
        pieces.paint(exec, clusters, |piece| piece)?;
        let areas = collect(exec, pieces.list.iter().map(|piece| piece.area))?;
        drop(pieces);
        let contacts = Pairs::scan_strips(exec, clusters, areas.len(), None, None)?;
        let touching = contacts.iter().map(Pairs::ends);
        let quotas = match masked {
            true => Quotas::new(exec, touching, &areas, target, |area| [1, area])?,
            false => Quotas::default(),
        };

        let mut cuts = quotas.largest(exec, &areas, usize::saturating_sub)?;
        if cuts.is_empty() && areas.len() < target {
            cuts = largest(exec, areas.iter().copied().enumerate(), target - areas.len())?;
        }
        if cuts.is_empty() {
            return Ok(Fragments { areas, contacts, quotas });
        }
        halve(exec, &areas, &cuts, clusters)?;
    }
}

/// Gives a new label to the first half, in reading order, of each of the pieces `cuts`.
fn halve(exec: &Executor, areas: &[u32], cuts: &[usize], lattice: &mut Lattice) -> Result<()> {
    let mut owed: Vec<u32> = memory::zeroed(areas.len())?;
    cuts.iter().for_each(|&piece| owed[piece] = areas[piece] / 2);
    let (mut finder, mut runs) = (RunFinder::new(exec.vectors(), lattice.width())?, Vec::new());
    for rows in exec.ranges(lattice.rows(), lattice.width()) {
        exec.checkpoint()?;
        for y in rows {
            finder.append(lattice.framed_row(y + 1), &mut runs)?;
            let row = lattice.row_mut(y);
            for run in runs.drain(..) {
                let taken = owed[run.label as usize].min(run.end - run.start);
                owed[run.label as usize] -= taken;
                row[run.columns()][..taken as usize].fill(areas.len() as u32 + run.label);
            }
        }
    }
    Ok(())
}
