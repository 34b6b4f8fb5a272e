//! A fast path for the mode of classes, which are whole numbers from 0 to 255, on the labels' grid.
//!
//! Each pixel casts a vote in a table that has a row for each label.

use super::{Labels, Values};
use crate::exec::Executor;
use crate::kernels::classes::NO_CLASS;
use crate::kernels::ids::highest;
use crate::labels::Label;
use crate::regions::for_each;
use crate::{Result, memory};

/// The table may have this many entries, or two for every pixel.
const FEW_VOTES: usize = 1 << 18;

/// As [`super::pool`], or `None` if the fast path does not apply.
pub fn pool<L: Label>(
    exec: &Executor,
    labels: Labels<L>,
    grid: &dyn Values,
) -> Result<Option<Vec<f64>>> {
    let ([layers, depth, height, width, channels], cells) = (grid.shape(), labels.cells);
    if [depth, height, width] != labels.shape || layers * channels > 1 {
        return Ok(None);
    }
    let (mut ballots, mut top, mut last) = (memory::zeroed(cells.len())?, 0, 0);
    for pixels in exec.ranges(cells.len(), 1) {
        exec.checkpoint()?;
        top = top.max(grid.ballots(exec.vectors(), pixels.start, &mut ballots[pixels.clone()]));
        last = last.max(highest(exec.vectors(), &cells[pixels]).try_into().unwrap_or(0));
        let entries = (u128::from(last) + 2) * (u128::from(top) + 1);
        if top == NO_CLASS || entries > FEW_VOTES.max(2 * cells.len()) as u128 {
            return Ok(None);
        }
    }
    // The last row is for all the negative labels.
    let (columns, rows) = (usize::from(top) + 1, last as usize + 1);
    let mut votes = memory::zeroed::<u32>((rows + 1) * columns)?;
    for pixels in exec.ranges(cells.len(), 1) {
        exec.checkpoint()?;
        for (&label, &ballot) in cells[pixels.clone()].iter().zip(&ballots[pixels]) {
            let row = label.try_into().map_or(rows, |id| id as usize);
            votes[row * columns + usize::from(ballot)] += 1;
        }
    }
    let mut modes = memory::with_capacity(rows)?;
    for_each(exec, rows, |label| {
        let (&blank, classes) =
            votes[label * columns..][..columns].split_first().expect("a column");
        let most = classes.iter().copied().fold(0, u32::max);
        if Some(label as u64) != labels.background && blank + most > 0 {
            let winner = classes.iter().position(|&count| count == most).filter(|_| most > 0);
            modes.push(winner.map_or(f64::NAN, |class| class as f64));
        }
    })?;
    Ok(Some(modes))
}
