//! Rows as runs of one label.

use std::ops::Range;

/// The columns `start..end` of a row.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
pub struct Run {
    pub start: u32,
    pub end: u32,
    pub label: u32,
}

impl Run {
    #[inline]
    pub fn columns(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Calls `visit(i, j)` for each run `above[i]` that shares a column with a run `below[j]`.
#[inline(always)]
pub fn for_each_contact(above: &[Run], below: &[Run], mut visit: impl FnMut(usize, usize)) {
    let (mut i, mut j) = (0, 0);
    while let (Some(upper), Some(lower)) = (above.get(i), below.get(j)) {
        if upper.start.max(lower.start) < upper.end.min(lower.end) {
            visit(i, j);
        }
        i += usize::from(upper.end <= lower.end);
        j += usize::from(lower.end <= upper.end);
    }
}
