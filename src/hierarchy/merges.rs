//! The merges made so far, as an array of parents.

use crate::{Result, memory};

/// The leaves come first, then the other nodes in the order of merging. The root is its own parent.
pub struct Merges {
    pub parents: Vec<u32>,
}

impl Merges {
    pub(super) fn new(leaves: usize) -> Result<Self> {
        let mut parents = memory::with_capacity(2 * leaves)?;
        parents.extend(0..leaves as u32);
        Ok(Self { parents })
    }

    /// Adds the parent of two nodes, and returns it.
    pub(super) fn join(&mut self, children: [u32; 2]) -> u32 {
        let node = self.parents.len() as u32;
        self.parents.push(node);
        children.into_iter().for_each(|child| self.parents[child as usize] = node);
        node
    }

    fn leaves(&self) -> usize {
        self.parents.len().div_ceil(2)
    }

    /// Lines up the leaves so that each node's are together, with the larger child's first.
    /// Returns each node's start and end in that line.
    pub fn spans(&self) -> Result<Vec<[u32; 2]>> {
        let count = self.parents.len();
        let below_root = self.parents.iter().map(|&parent| parent as usize).enumerate();
        let below_root = below_root.take(count.saturating_sub(1));
        let mut sizes = memory::collect((0..count).map(|node| u32::from(node < self.leaves())))?;
        let mut first_children = memory::filled(count, 0)?;
        for (node, parent) in below_root.clone() {
            if sizes[node] > sizes[parent] {
                first_children[parent] = node;
            }
            sizes[parent] += sizes[node];
        }
        let mut spans = memory::filled(count, [0, self.leaves() as u32])?;
        for (node, parent) in below_root.rev() {
            let ([start, end], size) = (spans[parent], sizes[node]);
            let is_first = first_children[parent] == node;
            spans[node] = if is_first { [start, start + size] } else { [end - size, end] };
        }
        Ok(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_larger_child_comes_first() {
        let mut tree = Merges::new(3).unwrap();
        let pair = tree.join([1, 2]);
        tree.join([0, pair]);
        assert_eq!(tree.parents, [4, 3, 3, 4, 4]);
        assert_eq!(tree.spans().unwrap(), [[2, 3], [0, 1], [1, 2], [0, 2], [0, 3]]);
    }
}
