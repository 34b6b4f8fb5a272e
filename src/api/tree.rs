//! The one tree of regions, for Rust and for Python, and what can be asked of it.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::ArrayD;

use crate::exec::Executor;
use crate::hierarchy::{default_threshold, select};
use crate::image::Grid;
use crate::labels::{NONE, label_array};
use crate::regions::for_each;
use crate::{Error, Result, memory};

/// A binary tree over the regions of a label map. The leaves come first, then the other nodes in
/// the order of merging.
///
/// It is plain arrays, which Rust owns. Python keeps them in NumPy, where they pickle, and lends
/// them for each question.
#[derive(Clone)]
pub struct Tree<'a> {
    pub grid: Grid,
    /// Each pixel's leaf, or -1.
    pub leaves: Cow<'a, [i32]>,
    /// The root is its own parent.
    pub parents: Cow<'a, [i64]>,
    /// The leaves are lined up so that those of any node are together. This is each node's range.
    pub spans: Cow<'a, [[u32; 2]]>,
    /// The leaves that touch.
    pub borders: Cow<'a, [[u32; 2]]>,
    /// A row of `columns` for each node.
    pub appearance: Cow<'a, [f32]>,
    pub columns: usize,
    /// For each node, the probability of an outline at which it is made. PageRank gives none.
    pub heights: Option<Cow<'a, [f32]>>,
    /// The first label of its maps.
    pub start_label: i32,
}

impl Tree<'_> {
    pub(super) fn leaf_count(&self) -> usize {
        self.parents.len().div_ceil(2)
    }

    /// A label map of exactly so many regions.
    pub fn cut(&self, exec: &Executor, n_regions: usize) -> Result<ArrayD<i32>> {
        let leaves = self.leaf_count();
        if !(leaves.min(1)..=leaves).contains(&n_regions) {
            return Err(Error::Invalid(format!(
                "n_regions must be from 1 to the number of leaves, {leaves}, got {n_regions}"
            )));
        }
        let made = 2 * leaves - n_regions;
        let is_top = |&node: &usize| !(node + 1..made).contains(&(self.parents[node] as usize));
        self.partition(exec, (0..made).filter(is_top))
    }

    pub fn heights(&self) -> Result<&[f32]> {
        let problem = "a tree of method=\"pagerank\" has no heights; use method=\"outlines\"";
        self.heights.as_deref().ok_or_else(|| Error::Invalid(problem.into()))
    }

    /// A label map of the largest nodes whose height is below `scale`, or else of their leaves.
    pub fn cut_at(&self, exec: &Executor, scale: f64) -> Result<ArrayD<i32>> {
        if !(0.0..=1.0).contains(&scale) {
            return Err(Error::Invalid(format!("scale must be from 0 to 1, got {scale}")));
        }
        let (heights, leaves) = (self.heights()?, self.leaf_count());
        let is_made = |node: usize| node < leaves || f64::from(heights[node]) < scale;
        let is_top = |&node: &usize| {
            let parent = self.parents[node] as usize;
            is_made(node) && (parent == node || !is_made(parent))
        };
        self.partition(exec, (0..heights.len()).filter(is_top))
    }

    /// A label map of the largest nodes that are roughly homogeneous.
    pub fn select(&self, exec: &Executor, threshold: Option<f64>) -> Result<ArrayD<i32>> {
        let threshold = threshold.map_or_else(|| self.default_threshold(exec), Ok)?;
        if threshold.is_nan() || threshold < 0.0 {
            return Err(Error::Invalid(format!("threshold must be at least 0, got {threshold}")));
        }
        let Self { parents, spans, borders, .. } = self;
        let nodes = select(exec, parents, spans, borders, &self.leaf_vectors()?, threshold)?;
        self.partition(exec, nodes.into_iter())
    }

    pub fn default_threshold(&self, exec: &Executor) -> Result<f64> {
        default_threshold(exec, &self.borders, &self.leaf_vectors()?)
    }

    fn leaf_vectors(&self) -> Result<Vec<&[f32]>> {
        memory::collect(self.appearance.chunks_exact(self.columns).take(self.leaf_count()))
    }

    /// The nodes that hold a leaf, from itself to the root. None holds -1.
    pub fn enclosing(&self, leaf: i32) -> Vec<usize> {
        let parent = |&node: &usize| Some(self.parents[node] as usize).filter(|&up| up > node);
        std::iter::successors(usize::try_from(leaf).ok(), parent).collect()
    }

    /// Which of the pixels within these ranges of (x, y, z) a node holds.
    pub fn mask(
        &self,
        exec: &Executor,
        node: usize,
        [xs, ys, zs]: [Range<usize>; 3],
    ) -> Result<Vec<bool>> {
        let (spans, [start, end]) = (&self.spans[..], self.spans[node]);
        let holds =
            |leaf: i32| spans.get(leaf as usize).is_some_and(|it| (start..end).contains(&it[0]));
        let mut mask = memory::zeroed(xs.len() * ys.len() * zs.len())?;
        exec.for_strips(&mut mask, xs.len(), |first, strip| {
            for (row, out) in (first..).zip(strip.chunks_exact_mut(xs.len())) {
                let row =
                    (zs.start + row / ys.len()) * self.grid.height + ys.start + row % ys.len();
                let leaves = &self.leaves[row * self.grid.width + xs.start..];
                out.iter_mut().zip(leaves).for_each(|(out, &leaf)| *out = holds(leaf));
            }
        })?;
        Ok(mask)
    }

    /// The label map of `nodes` that hold every leaf once. They are numbered in the order of their
    /// first leaves.
    fn partition(
        &self,
        exec: &Executor,
        nodes: impl Iterator<Item = usize>,
    ) -> Result<ArrayD<i32>> {
        let count = self.leaf_count();
        // Each node is known by the start of its span.
        let mut starts = memory::zeroed::<u32>(count)?;
        for [start, end] in nodes.map(|node| self.spans[node]) {
            starts[start as usize..end as usize].fill(start);
        }
        let (mut numbers, mut next) = (memory::filled(count, NONE)?, 0);
        // The first entry serves the left-out pixels.
        let mut labels = memory::filled(count + 1, self.start_label.wrapping_sub(1) as u32)?;
        for_each(exec, count, |leaf| {
            let number = &mut numbers[starts[self.spans[leaf][0] as usize] as usize];
            if *number == NONE {
                (*number, next) = (next, next + 1);
            }
            labels[leaf + 1] = number.wrapping_add_signed(self.start_label);
        })?;
        label_array(exec, &self.grid, |y, row| {
            let leaves = &self.leaves[y * self.grid.width..];
            row.iter_mut().zip(leaves).for_each(|(out, leaf)| *out = labels[(leaf + 1) as usize]);
        })
    }
}
