//! Sorting in short parallel steps, so that it can be interrupted.

use crate::exec::Executor;
use crate::{Result, memory};

const SAMPLE_STEP: usize = 256;
const SAMPLES_PER_TASK: usize = 512;

/// An item with a sort key. Items with equal keys are combined by `absorb`.
pub trait Keyed: Copy + Send + Sync {
    fn key(&self) -> u64;
    fn absorb(&mut self, other: &Self);
}

impl Keyed for u64 {
    fn key(&self) -> u64 {
        *self
    }

    fn absorb(&mut self, _: &Self) {}
}

/// Sorts the items and combines those with equal keys.
pub fn condense<T: Keyed>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable_by_key(T::key);
    items.dedup_by(|later, kept| {
        let same = later.key() == kept.key();
        if same {
            kept.absorb(later);
        }
        same
    });
    items
}

/// As `condense`, but in parallel if there are many items.
pub fn sort<T: Keyed>(exec: &Executor, items: &[T]) -> Result<Vec<T>> {
    let condensed = |part: &[T]| memory::collect(part.iter().copied()).map(condense);
    if items.len() <= SAMPLE_STEP * SAMPLES_PER_TASK {
        return condensed(items);
    }
    unite(exec, &exec.try_map(items.chunks(SAMPLE_STEP * SAMPLES_PER_TASK), condensed)?)
}

/// Merges sorted lists, and combines items with equal keys. Each task takes a range of keys.
pub fn unite<T: Keyed>(exec: &Executor, lists: &[Vec<T>]) -> Result<Vec<T>> {
    let mut samples = Vec::new();
    for item in lists.iter().flat_map(|list| list.iter().step_by(SAMPLE_STEP)) {
        memory::push(&mut samples, item.key())?;
    }
    samples.sort_unstable();
    let firsts = memory::collect(samples.into_iter().step_by(SAMPLES_PER_TASK))?;
    let spans = exec.try_map(0..firsts.len(), |span| {
        let mut items = Vec::new();
        for list in lists {
            let start = |span: usize| match firsts.get(span) {
                Some(&first) => list.partition_point(|item| item.key() < first),
                None => list.len(),
            };
            let part = &list[start(span)..start(span + 1)];
            items.try_reserve(part.len())?;
            items.extend_from_slice(part);
        }
        Ok(condense(items))
    })?;
    let mut all = memory::with_capacity(spans.iter().map(Vec::len).sum())?;
    for span in spans {
        exec.checkpoint()?;
        all.extend(span);
    }
    Ok(all)
}

/// An integer that sorts as `value` does.
#[inline]
pub fn sort_key(value: f32) -> u32 {
    let bits = value.to_bits();
    bits ^ ((bits as i32 >> 31) as u32 | 1 << 31)
}

#[inline]
pub fn from_sort_key(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key as i32 >> 31) as u32 | 1 << 31))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_longer_than_a_task_unite_without_loss_or_repeat() {
        let multiples = |step| (0..900_000).step_by(step).collect::<Vec<u64>>();
        let lists = [multiples(2), Vec::new(), multiples(3)];
        let united = unite(&Executor::new(Some(2)), &lists).unwrap();
        assert!(united.into_iter().eq((0..900_000).filter(|n| n % 2 == 0 || n % 3 == 0)));
    }
}
