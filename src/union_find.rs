//! Disjoint sets, each named by its smallest member.

use crate::{Result, memory};

pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn new(len: usize) -> Result<Self> {
        let parents = memory::collect(0..len as u32)?;
        Ok(Self { parents })
    }

    #[inline]
    pub fn find(&mut self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize];
            let grandparent = self.parents[parent as usize];
            if parent == grandparent {
                return parent;
            }
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
    }

    /// Returns whether the two were in different sets.
    #[inline]
    pub fn join(&mut self, a: u32, b: u32) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
        a != b
    }

    /// Numbers the sets in the order of their smallest members: each member's number, and the count.
    pub fn into_numbers(self) -> (Vec<u32>, usize) {
        let mut numbers = self.parents;
        let mut count = 0;
        for member in 0..numbers.len() {
            // A parent is never larger than its child, so it holds its number already.
            let parent = numbers[member] as usize;
            let is_root = parent == member;
            numbers[member] = if is_root { count } else { numbers[parent] };
            count += u32::from(is_root);
        }
        (numbers, count as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_are_numbered_by_their_smallest_member() {
        let mut sets = UnionFind::new(6).unwrap();
        assert!(sets.join(5, 3) && sets.join(4, 1) && sets.join(3, 4));
        assert!(!sets.join(5, 1));
        assert_eq!(sets.into_numbers(), (vec![0, 1, 2, 1, 1, 1], 3));
    }
}
