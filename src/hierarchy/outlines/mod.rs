//! Merging by outlines: always the two regions whose border is least likely to be an object's outline.
//!
//! `sums` takes what is needed from the pixels, by leaf and by border, and `tables` holds their means
//! through the merges. `cues` makes measurements of them, `network` turns these into log odds, and
//! `merger` chooses the merges. No cue is relative to the whole image, so odds mean the same in any part.

mod around;
mod cues;
mod merger;
mod network;
mod queue;
mod slopes;
mod sums;
mod surroundings;
mod tables;
mod weights;

pub use merger::{Join, Merger};
pub use network::Network;
pub use sums::{OutlineSums, Sums, sums};
pub use tables::{Embeddings, Tables};

use bytemuck::Zeroable;

use super::growth::Growth;
use super::pairing::merges_due;
use crate::exec::{Executor, prefetch};
use crate::regions::for_each;
use crate::union_find::UnionFind;
use crate::{Result, memory};
use network::{BATCH, Verdicts, judge};

/// Merges lie far apart in memory, so their rows are asked for this many turns ahead.
const LOOKAHEAD: usize = 8;

impl Tables {
    /// For each border, the log odds that it is an outline. Since nothing merges, the edge map counts
    /// in full beside a crumb too, which would otherwise be a door through its ridge.
    pub fn log_odds(&self, exec: &Executor) -> Result<Vec<f32>> {
        const NETWORK: Network = Network { crumb: 0.0, ..Network::FITTED };
        let (mut odds, vectors) = (memory::zeroed(self.ends.len())?, exec.vectors());
        let len = exec.task_len(odds.len(), 4);
        exec.map(odds.chunks_mut(len).enumerate(), |(task, odds)| {
            let mut found = Verdicts::zeroed();
            for (first, odds) in (task * len..).step_by(BATCH).zip(odds.chunks_mut(BATCH)) {
                let borders: [u32; BATCH] = std::array::from_fn(|at| (first + at) as u32);
                judge(vectors, &NETWORK, self, &borders[..odds.len()], &mut found);
                odds.copy_from_slice(&found.log_odds[..odds.len()]);
            }
        })?;
        Ok(odds)
    }
}

/// Makes all the merges, and returns each node's height.
pub(super) fn grow(exec: &Executor, tables: Tables, tree: &mut Growth) -> Result<Vec<f32>> {
    let leaves = tables.leaves();
    let joins = Merger::new(exec, tables)?.run(exec, &Network::FITTED, u64::MAX, |_, _| ())?;
    let mut is_island = memory::filled(leaves + joins.len(), true)?;
    joins.iter().flat_map(|join| join.children).for_each(|child| is_island[child as usize] = false);

    // Islands may merge in between, so the tree has its own numbers for the nodes.
    let (mut nodes, mut heights) = (memory::with_capacity(is_island.len())?, Vec::new());
    nodes.extend(0..leaves as u32);
    heights.try_reserve_exact(2 * leaves)?;
    heights.resize(leaves, 0.0f32);
    // Heights never fall, so that the cuts by scale are among those by count.
    let mut height = 0f32;
    let (mut open, mut checked, mut joins) = (leaves, 0, &joins[..]);
    while open + tree.islands.len() > 1 {
        for (&node, _) in nodes.iter().zip(&is_island).skip(checked).filter(|(_, is)| **is) {
            memory::push(&mut tree.islands.nodes, node)?;
            open -= 1;
        }
        checked = nodes.len();
        let due = tree.merges_allowed(open, merges_due(open).min(joins.len()));
        if due == 0 {
            tree.merge_islands(exec)?;
            heights.resize(tree.merges.parents.len(), 1.0);
        }
        let level = joins.split_off(..due).expect("no more than there are");
        for_each(exec, due, |index| {
            let coming = |turns: usize| {
                let children = level.get(index + turns).into_iter().flat_map(|join| join.children);
                children.filter_map(|child| nodes.get(child as usize))
            };
            coming(2 * LOOKAHEAD).for_each(|node| prefetch(std::slice::from_ref(node)));
            coming(LOOKAHEAD).for_each(|&node| tree.appearances.fetch(node));
            let children = level[index].children.map(|child| nodes[child as usize]);
            height = height.max(probability(level[index].log_odds));
            heights.push(height);
            nodes.push(tree.join(children));
        })?;
        open -= due;
        tree.end_level(open);
    }
    Ok(heights)
}

/// See `Leaves::join_small`.
pub(super) fn join_small(exec: &Executor, tables: Tables, min_area: u64) -> Result<Vec<u32>> {
    let leaves = tables.leaves();
    let joins = Merger::new(exec, tables)?.run(exec, &Network::FITTED, min_area, |_, _| ())?;
    let mut groups = UnionFind::new(leaves + joins.len())?;
    for_each(exec, joins.len(), |index| {
        let Join { children, .. } = joins[index];
        children.into_iter().for_each(|child| _ = groups.join(child, (leaves + index) as u32));
    })?;
    let (mut numbers, _) = groups.into_numbers();
    numbers.truncate(leaves);
    Ok(numbers)
}

/// It stays below 1, which is the height at which islands join.
fn probability(log_odds: f32) -> f32 {
    (1.0 / (1.0 + libm::expf(-log_odds))).min(1f32.next_down())
}
