//! Dividing any labels of an image into regions without holes.

use crate::labels::for_each_contact;
use crate::space::RunRows;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// A piece has a hole exactly when its runs, linked where they touch, form a cycle. A run that
/// would close one becomes a piece of its own.
pub fn valid_pieces(rows: &RunRows, checkpoint: impl Fn() -> Result<()>) -> Result<UnionFind> {
    let mut sets = UnionFind::new(rows.runs.len())?;
    let mut alone: Vec<bool> = memory::zeroed(rows.runs.len())?;
    let mut links = Vec::new();
    let pairs = rows.rows().zip(rows.rows().skip(1));
    for ((_, upper), (_, lower)) in pairs.filter(|(upper, lower)| upper.0 + 1 == lower.0) {
        let (above, below) = (&rows.runs[upper.clone()], &rows.runs[lower.clone()]);
        links.clear();
        links.try_reserve(above.len() + below.len())?;
        for_each_contact(above, below, |i, j| {
            if above[i].label == below[j].label && !alone[upper.start + i] {
                links.push(((lower.start + j) as u32, (upper.start + i) as u32));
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
    Ok(sets)
}
