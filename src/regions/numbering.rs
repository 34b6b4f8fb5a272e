//! From arbitrary integer labels to the numbers `0..K`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::sorted::{condense, unite};
use crate::exec::Executor;
use crate::kernels::ids::{highest, narrow};
use crate::kernels::runs::Changes;
use crate::labels::Label;
use crate::{Result, memory};

/// Labels below this, or below the number of pixels, index a table. Others are sorted.
const SMALL_TABLE: usize = 1 << 12;
/// The work of a search in a sorted list, relative to a plain pass over one pixel.
const SEARCH_WORK: usize = 8;
/// Runs are found in so many labels at a time.
const STRETCH: usize = 1 << 11;

pub struct Numbering {
    /// The distinct labels, ascending.
    pub ids: Vec<u64>,
    /// Each pixel's index into `ids`, or -1 where it is left out.
    pub dense: Vec<i32>,
}

/// Leaves out negative labels and `background`. Memory does not depend on the labels' values.
pub fn number_labels<T: Label>(
    exec: &Executor,
    labels: &[T],
    background: Option<u64>,
) -> Result<Numbering> {
    let vectors = exec.vectors();
    let peaks = exec.map(exec.ranges(labels.len(), 1), |range| highest(vectors, &labels[range]))?;
    let largest = peaks.into_iter().max().and_then(|peak| peak.try_into().ok()).unwrap_or(0);
    if largest < labels.len().max(SMALL_TABLE) as u64 {
        by_table(exec, labels, background, largest as usize + 1)
    } else {
        by_sorting(exec, labels, background)
    }
}

fn by_table<T: Label>(
    exec: &Executor,
    labels: &[T],
    background: Option<u64>,
    len: usize,
) -> Result<Numbering> {
    // One more entry stands for all the negative labels.
    let entry = move |label: T| label.try_into().unwrap_or(u64::MAX).min(len as u64) as usize;
    let seen = memory::collect((0..len + 1).map(|_| AtomicBool::new(false)))?;
    let vectors = exec.vectors();
    exec.try_map(exec.ranges(labels.len(), 1), |range| {
        let (seen, mut changes) = (&seen[..=len], Changes::new(vectors, STRETCH.min(range.len()))?);
        for labels in labels[range].chunks(STRETCH) {
            // The last label of each run stands for it.
            for &end in changes.between(labels, &labels[1..]) {
                let seen = &seen[entry(labels[end as usize])];
                // Writing only once keeps the cores from fighting over the table.
                if !seen.load(Relaxed) {
                    seen.store(true, Relaxed);
                }
            }
        }
        Ok(())
    })?;
    let (mut ids, mut numbers) = (Vec::new(), memory::with_capacity(len + 1)?);
    for range in exec.ranges(len, 1) {
        exec.checkpoint()?;
        ids.try_reserve(range.len())?;
        for id in range {
            let kept = seen[id].load(Relaxed) && Some(id as u64) != background;
            numbers.push(if kept { ids.len() as i32 } else { -1 });
            ids.extend(kept.then_some(id as u64));
        }
    }
    numbers.push(-1);
    let mut dense = memory::zeroed(labels.len())?;
    let is_numbered = ids.len() == len;
    exec.for_strips(&mut dense, 1, |first, band| {
        if is_numbered {
            narrow(vectors, &labels[first..], band);
        } else {
            let (numbers, pixels) = (&numbers[..=len], band.iter_mut().zip(&labels[first..]));
            pixels.for_each(|(out, &label)| *out = numbers[entry(label)]);
        }
    })?;
    Ok(Numbering { ids, dense })
}

fn by_sorting<T: Label>(
    exec: &Executor,
    labels: &[T],
    background: Option<u64>,
) -> Result<Numbering> {
    let kept = |label: T| label.try_into().ok().filter(|&id| Some(id) != background);
    let task_len = exec.task_len(labels.len(), SEARCH_WORK);
    let lists = exec.try_map(labels.chunks(task_len), |part| {
        let mut ids = Vec::new();
        for id in part.chunk_by(T::eq).filter_map(|run| kept(run[0])) {
            memory::push(&mut ids, id)?;
        }
        Ok(condense(ids))
    })?;
    let ids = unite(exec, &lists)?;
    let mut dense = memory::zeroed(labels.len())?;
    exec.map(labels.chunks(task_len).zip(dense.chunks_mut(task_len)), |(part, numbers)| {
        let mut start = 0;
        for run in part.chunk_by(T::eq) {
            let number = kept(run[0]).and_then(|id| ids.binary_search(&id).ok());
            numbers[start..][..run.len()].fill(number.map_or(-1, |number| number as i32));
            start += run.len();
        }
    })?;
    Ok(Numbering { ids, dense })
}
