//! Whether the other regions stay connected when one region is taken out of their graph.
//!
//! They do if its neighbours can reach each other without it. A breadth-first search starts from
//! all of them at once, each as its own group, and groups join where they meet. It ends when one
//! group is left, usually after a few steps, or when a group has nowhere to go: that group would be
//! a cavity.

use super::touching::Link;
use crate::graph::Buckets;
use crate::{Result, memory};

/// The group of all the outer regions, which reach each other through the outside.
const OUTER: u32 = 0;

pub struct Search {
    /// The group that first reached each region, or `OUTER` if none has.
    owners: Vec<u32>,
    reached: Vec<u32>,
    groups: Vec<Group>,
}

#[derive(Clone, Copy)]
struct Group {
    parent: u32,
    /// How many of its regions are still to be visited.
    waiting: u32,
}

impl Search {
    pub fn new(regions: usize) -> Result<Self> {
        let (owners, reached) = (memory::zeroed(regions)?, memory::with_capacity(regions)?);
        Ok(Self { owners, reached, groups: Vec::new() })
    }

    /// Whether the regions that are not `taken`, which all reach the outside, still do so without
    /// `region`.
    pub fn can_spare(
        &mut self,
        links: &Buckets<Link>,
        is_outer: &[bool],
        region: u32,
        mut taken: impl FnMut(u32) -> bool,
    ) -> Result<bool> {
        self.reached.drain(..).for_each(|other| self.owners[other as usize] = OUTER);
        self.groups.clear();
        self.groups.try_reserve(links.of(region as usize).len() + 1)?;
        self.groups.push(Group { parent: OUTER, waiting: 1 });
        let mut has_outer = is_outer[region as usize];
        for other in links.of(region as usize).iter().map(|link| link.label()) {
            if taken(other) {
                continue;
            }
            has_outer |= is_outer[other as usize];
            if !is_outer[other as usize] {
                let parent = self.groups.len() as u32;
                self.groups.push(Group { parent, waiting: 1 });
                self.owners[other as usize] = parent;
                self.reached.push(other);
            }
        }
        let (mut apart, mut next) = (self.reached.len() + usize::from(has_outer), 0);
        while apart > 1 {
            let visited = self.reached[next] as usize;
            let mut own = self.root(self.owners[visited]);
            for other in links.of(visited).iter().map(|link| link.label()) {
                let owner = self.owners[other as usize];
                if other == region || (owner == OUTER && taken(other)) {
                    continue;
                }
                if owner == OUTER && !is_outer[other as usize] {
                    self.owners[other as usize] = own;
                    self.groups[own as usize].waiting += 1;
                    self.reached.push(other);
                    continue;
                }
                let theirs = self.root(owner);
                if theirs != own {
                    // If no group is outside yet, reaching the outside joins no two groups.
                    apart -= usize::from(theirs != OUTER || has_outer);
                    if apart == 1 {
                        return Ok(true);
                    }
                    has_outer |= theirs == OUTER;
                    let (low, high) = (own.min(theirs), own.max(theirs));
                    self.groups[high as usize].parent = low;
                    self.groups[low as usize].waiting += self.groups[high as usize].waiting;
                    own = low;
                }
            }
            self.groups[own as usize].waiting -= 1;
            if self.groups[own as usize].waiting == 0 {
                return Ok(false);
            }
            next += 1;
        }
        Ok(true)
    }

    #[inline(always)]
    fn root(&mut self, mut group: u32) -> u32 {
        loop {
            let parent = self.groups[group as usize].parent;
            let grandparent = self.groups[parent as usize].parent;
            if parent == grandparent {
                return parent;
            }
            (self.groups[group as usize].parent, group) = (grandparent, grandparent);
        }
    }
}
