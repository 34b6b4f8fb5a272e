//! Cutting a region in two.
//!
//! A straight line may leave several pieces on either side. The largest piece beyond the line
//! becomes one half, the largest piece of what remains the other, and all else joins the first.
//! Both halves are then connected. Both hold the end of a run, so each reaches the region's
//! outside and neither can be a hole in the other.

use crate::labels::{Run, for_each_contact};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// A run and its row.
pub type RowRun = (u32, Run);

/// The first column or row of the far side.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    Column(u32),
    Row(u32),
}

/// The runs of one half of `region`, whose own runs are in reading order. Empty if the line misses.
pub fn cut(region: &[RowRun], line: Line) -> Result<Vec<RowRun>> {
    // Here a run's label is its side: 0 near, 1 far.
    let mut runs = memory::with_capacity(2 * region.len())?;
    let mut rows = memory::with_capacity(2 * region.len())?;
    for &(y, Run { start, end, .. }) in region {
        let middle = match line {
            Line::Column(column) => column.clamp(start, end),
            Line::Row(row) if y < row => end,
            Line::Row(_) => start,
        };
        for (start, end, label) in [(start, middle, 0), (middle, end, 1)] {
            if start < end {
                runs.push(Run { start, end, label });
                rows.push(y);
            }
        }
    }

    let mut pieces = UnionFind::new(runs.len())?;
    let mut crossings = memory::with_capacity(3 * runs.len())?;
    let mut connect = |a: usize, b: usize| match runs[a].label == runs[b].label {
        true => _ = pieces.join(a as u32, b as u32),
        false => crossings.push((a as u32, b as u32)),
    };
    let mut above = 0..0;
    for row in rows.chunk_by(|a, b| a == b) {
        let below = above.end..above.end + row.len();
        for_each_contact(&runs[above.clone()], &runs[below.clone()], |i, j| {
            connect(above.start + i, below.start + j);
        });
        let abutting = (below.start + 1..below.end).filter(|&i| runs[i - 1].end == runs[i].start);
        abutting.for_each(|i| connect(i - 1, i));
        above = below;
    }
    if crossings.is_empty() {
        return Ok(Vec::new());
    }

    let far = largest(&runs, &mut pieces, |run, _| run.label == 1)?;
    for (a, b) in crossings {
        if pieces.find(a) != far && pieces.find(b) != far {
            pieces.join(a, b);
        }
    }
    let near = largest(&runs, &mut pieces, |_, piece| piece != far)?;
    let mut half = memory::with_capacity(runs.len())?;
    half.extend(
        (0..runs.len()).filter(|&i| pieces.find(i as u32) != near).map(|i| (rows[i], runs[i])),
    );
    Ok(half)
}

/// The largest piece among the runs that `counts` accepts.
fn largest(runs: &[Run], pieces: &mut UnionFind, counts: impl Fn(Run, u32) -> bool) -> Result<u32> {
    let mut areas: Vec<u32> = memory::zeroed(runs.len())?;
    for (index, &run) in runs.iter().enumerate() {
        let piece = pieces.find(index as u32);
        areas[piece as usize] += u32::from(counts(run, piece)) * (run.end - run.start);
    }
    Ok((0..runs.len() as u32).max_by_key(|&piece| areas[piece as usize]).unwrap_or(0))
}
