//! The height at which each border between leaves disappears.

use super::Tree;
use crate::exec::Executor;
use crate::regions::for_each;
use crate::{Result, memory};

/// The heights of the gaps between neighbours in the line of leaves, and the highest of each stretch
/// of them that is a power of two long, as a heap. Two leaves unite at the highest gap between them.
pub(super) struct Gaps(Vec<f32>);

impl Gaps {
    pub(super) fn new(exec: &Executor, tree: &Tree, heights: &[f32]) -> Result<Self> {
        let leaves = tree.leaf_count();
        let mut gaps = memory::zeroed(2 * leaves)?;
        for_each(exec, tree.parents.len(), |node| {
            let parent = tree.parents[node] as usize;
            if tree.spans[node][0] > tree.spans[parent][0] {
                gaps[leaves + tree.spans[node][0] as usize] = heights[parent];
            }
        })?;
        (1..leaves).rev().for_each(|at| gaps[at] = f32::max(gaps[2 * at], gaps[2 * at + 1]));
        Ok(Self(gaps))
    }

    /// For two places in the line.
    pub(super) fn between(&self, a: u32, b: u32) -> f32 {
        let [mut start, mut end] =
            [a.min(b), a.max(b)].map(|at| self.0.len() / 2 + at as usize + 1);
        let mut highest = 0f32;
        while start < end {
            highest = highest.max(self.0[start]).max(self.0[end - 1]);
            (start, end) = (start.div_ceil(2), end / 2);
        }
        highest
    }
}

impl Tree<'_> {
    /// For each pixel, the height at which it stops sharing a side with another region.
    pub fn contours(&self, exec: &Executor) -> Result<Vec<f32>> {
        let gaps = Gaps::new(exec, self, self.heights()?)?;
        let (grid, leaves, spans) = (self.grid, &self.leaves[..], &self.spans[..]);
        let height = |own: i32, other: i32| match own != other && own.min(other) >= 0 {
            true => gaps.between(spans[own as usize][0], spans[other as usize][0]),
            false => 0.0,
        };
        let mut contours = memory::zeroed::<f32>(grid.pixels())?;
        exec.for_strips(&mut contours, grid.width, |first, strip| {
            let row = |y: usize| &leaves[y * grid.width..][..grid.width];
            for (y, out) in (first..).zip(strip.chunks_exact_mut(grid.width)) {
                for (x, pair) in row(y).windows(2).enumerate() {
                    out[x + 1] = height(pair[0], pair[1]);
                    out[x] = out[x].max(out[x + 1]);
                }
                let beside =
                    [(0, -1), (0, 1), (-1, 0), (1, 0)].map(|(dz, dy)| grid.beside(y, dz, dy));
                for others in beside.into_iter().flatten().map(row) {
                    for (out, (&own, &other)) in out.iter_mut().zip(row(y).iter().zip(others)) {
                        *out = out.max(height(own, other));
                    }
                }
            }
        })?;
        Ok(contours)
    }
}
