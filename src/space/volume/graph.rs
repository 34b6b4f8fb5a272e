//! Which regions of a volume may merge.
//!
//! Every region is connected, so a union has no cavity exactly when all the other regions still
//! reach the outside through their sides, edges and corners. A search in the graph of touching
//! regions decides that.

use std::ops::Range;

use super::search::Search;
use super::touching::{Link, touching};
use crate::exec::Executor;
use crate::graph::Buckets;
use crate::labels::{Lattice, NONE};
use crate::space::{Adjacency, Touch};
use crate::union_find::UnionFind;
use crate::{Result, memory};

pub struct Graph {
    /// Each region's neighbours.
    links: Buckets<Link>,
    /// Whether each region touches the frame, a left-out voxel or another piece.
    is_outer: Vec<bool>,
    search: Search,
}

/// The lists of neighbours of a range of regions, after merges.
#[derive(Default)]
struct Lists {
    links: Vec<Link>,
    lens: Vec<u32>,
    is_outer: Vec<bool>,
}

/// How the regions have merged since the lists were made.
struct Renaming<'a> {
    renamed: &'a [u32],
    pieces: &'a [u32],
    /// Linked lists of the old regions that make up each new one.
    next_members: Vec<u32>,
}

impl Adjacency for Graph {
    fn find(exec: &Executor, lattice: &Lattice, regions: usize) -> Result<Self> {
        let mut is_outer: Vec<bool> = memory::zeroed(regions)?;
        let mut pairs = Vec::new();
        touching(exec, lattice, |mut found| {
            found.retain(|&(label, link)| {
                let is_inner = link.label() != Link::OUTSIDE.label();
                is_outer[label as usize] |= !is_inner;
                is_inner
            });
            pairs.try_reserve(found.len())?;
            pairs.append(&mut found);
            Ok(())
        })?;
        let links = Buckets::new(exec, regions, pairs.len(), |index| {
            let (label, link) = pairs[index];
            [(label, link), (link.label(), Link::new(label, link.shares_side()))]
        })?;
        Ok(Self { links, is_outer, search: Search::new(regions)? })
    }

    fn map_touches<R: Send>(
        &mut self,
        exec: &Executor,
        renamed: &[u32],
        pieces: &[u32],
        task: impl Fn(Vec<Touch>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let regions = self.is_outer.len();
        let mut next_members = memory::filled(regions, NONE)?;
        for (old, &new) in (0..).zip(&renamed[..regions]) {
            if old != new && !self.links.of(old as usize).is_empty() {
                next_members[old as usize] =
                    std::mem::replace(&mut next_members[new as usize], old);
            }
        }
        let renaming = Renaming { renamed, pieces, next_members };
        let places = (0..exec.workers()).map(|_| memory::zeroed(regions));
        let mut places: Vec<Vec<u32>> = places.collect::<Result<_>>()?;
        let ranges = exec.ranges(regions, 4 * self.links.items.len() / regions.max(1) + 1);
        let parts = exec.try_map_with(&mut places, ranges, |places, range| {
            let (lists, touches) = self.rename(&renaming, range, places)?;
            Ok((lists, task(touches)?))
        })?;

        let (mut results, mut region) = (memory::with_capacity(parts.len())?, 0);
        self.links.items.clear();
        for (lists, result) in parts {
            // The lists only ever shrink, so this needs no allocation.
            self.links.items.extend_from_slice(&lists.links);
            for (len, is_outer) in lists.lens.into_iter().zip(lists.is_outer) {
                self.links.starts[region + 1] = self.links.starts[region] + len as usize;
                self.is_outer[region] = is_outer;
                region += 1;
            }
            results.push(result);
        }
        self.links.items.shrink_to_fit();
        Ok(results)
    }

    fn may_join(&mut self, [a, b]: [u32; 2]) -> Result<bool> {
        let degree = |region: u32| self.links.of(region as usize).len();
        let (lesser, host) = if degree(a) < degree(b) { (a, b) } else { (b, a) };
        self.search.can_spare(&self.links, &self.is_outer, lesser, |region| region == host)
    }

    fn may_absorb(&mut self, speck: u32, host: u32, sets: &mut UnionFind) -> Result<bool> {
        let union = sets.find(host);
        self.search.can_spare(&self.links, &self.is_outer, speck, |other| sets.find(other) == union)
    }

    /// The test is exact, so there is nothing to relax.
    fn relax(&mut self, _: impl ExactSizeIterator<Item = [u32; 2]>) -> Result<bool> {
        Ok(false)
    }
}

impl Graph {
    /// The neighbours of these `regions` after the merges, and their side contacts with higher
    /// labels. `places` is scratch space that needs no clearing. It holds the index at which each
    /// neighbour was last listed.
    fn rename(
        &self,
        Renaming { renamed, pieces, next_members }: &Renaming,
        regions: Range<usize>,
        places: &mut [u32],
    ) -> Result<(Lists, Vec<Touch>)> {
        let (lens, is_outer) = (memory::zeroed(regions.len())?, memory::zeroed(regions.len())?);
        let (mut lists, mut touches) = (Lists { links: Vec::new(), lens, is_outer }, Vec::new());
        let mut own: Vec<Link> = Vec::new();
        for (index, region) in regions.map(|region| region as u32).enumerate() {
            if renamed[region as usize] != region {
                continue;
            }
            let (mut member, mut len) = (region, 0);
            while member != NONE {
                let links = self.links.of(member as usize);
                if own.len() <= len + links.len() {
                    own.try_reserve(len + links.len() + 1)?;
                    own.resize(own.capacity(), Link::OUTSIDE);
                }
                lists.is_outer[index] |= self.is_outer[member as usize];
                for link in links {
                    let other = renamed[link.label() as usize];
                    if !pieces.is_empty() && pieces[other as usize] != pieces[region as usize] {
                        lists.is_outer[index] = true;
                        continue;
                    }
                    own[len] = Link::new(other, false);
                    let mut place = len.min(places[other as usize] as usize);
                    place =
                        std::hint::select_unpredictable(own[place].label() == other, place, len);
                    own[place] = Link::new(other, own[place].shares_side() | link.shares_side());
                    places[other as usize] = place as u32;
                    len += usize::from((place == len) & (other != region));
                }
                member = next_members[member as usize];
            }
            lists.lens[index] = len as u32;
            lists.links.try_reserve(len)?;
            lists.links.extend_from_slice(&own[..len]);
            let mut count = touches.len();
            touches.try_reserve(len)?;
            touches.resize(count + len, Touch { pair: [region; 2], at_gap: false });
            for link in &own[..len] {
                touches[count].pair[1] = link.label();
                count += usize::from(link.shares_side() & (link.label() > region));
            }
            touches.truncate(count);
        }
        Ok((lists, touches))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::exec::Vectors;
    use crate::image::Grid;
    use crate::testing::{Dice, is_valid_region, neighbours};

    #[test]
    fn the_graph_has_every_pair_that_touches() {
        let mut dice = Dice::new(24);
        for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(120).enumerate() {
            let exec = Executor::new(Some(1 + case % 2)).with_vectors(vectors);
            let width = [1 + dice.below(9), 60 + dice.below(6), 123 + dice.below(6)][case % 3];
            let grid = Grid::volume(1 + dice.below(5), 1 + dice.below(5), width);
            let (lattice, regions) = dice.partition_of(grid, case % 4 == 0);
            let mut graph = Graph::find(&exec, &lattice, regions).unwrap();
            let same: Vec<_> = (0..regions as u32).chain([NONE]).collect();
            let touches = graph.map_touches(&exec, &same, &[], Ok).unwrap().concat();

            let label = |at: usize| lattice.row(at / width)[at % width];
            let pairs = |diagonal| -> BTreeSet<_> {
                let of = |at| neighbours(grid, at, diagonal).map(move |to| [label(at), label(to)]);
                (0..grid.pixels()).flat_map(of).filter(|[a, b]| a != b && *a != NONE).collect()
            };
            let mut sides: Vec<_> = touches.iter().map(|touch| touch.pair).collect();
            sides.sort_unstable();
            assert!(pairs(false).into_iter().filter(|&[a, b]| a < b && b != NONE).eq(sides));
            let mut found = Vec::new();
            for a in 0..regions {
                found.extend(graph.links.of(a).iter().map(|link| [a as u32, link.label()]));
                found.extend(graph.is_outer[a].then_some([a as u32, NONE]));
            }
            found.sort_unstable();
            let at_edge = (0..grid.pixels()).filter(|&at| neighbours(grid, at, false).count() < 6);
            let mut expected = pairs(true);
            expected.extend(at_edge.map(label).filter(|&a| a != NONE).map(|a| [a, NONE]));
            assert_eq!(found, Vec::from_iter(expected));
        }
    }

    #[test]
    fn a_pair_may_merge_exactly_if_its_union_has_no_cavity() {
        let (mut dice, exec, mut refused) = (Dice::new(25), Executor::new(Some(1)), 0);
        for case in 0..40 {
            let (mut lattice, regions) = dice.partition_of(Grid::volume(6, 6, 7), case % 4 == 0);
            let mut graph = Graph::find(&exec, &lattice, regions).unwrap();
            let mut renamed: Vec<_> = (0..regions as u32).chain([NONE]).collect();
            loop {
                let touches = graph.map_touches(&exec, &renamed, &[], Ok).unwrap().concat();
                let mut safe = Vec::new();
                for _ in 0..touches.len().min(4) {
                    let pair = touches[dice.below(touches.len())].pair;
                    let is_valid = is_valid_region(&lattice, &pair);
                    assert_eq!(graph.may_join(pair).unwrap(), is_valid);
                    refused += usize::from(!is_valid);
                    safe.extend(is_valid.then_some(pair));
                }
                let Some(&[a, b]) = safe.first() else { break };
                renamed[b as usize] = a;
                lattice.relabel(&exec, &renamed[..regions]).unwrap();
            }
        }
        assert!(refused > 20, "{refused}");
    }
}
