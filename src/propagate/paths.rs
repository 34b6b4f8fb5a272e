//! The classes whose strokes reach each region most cheaply: Dijkstra's search, for all at once.
//!
//! A class that is not among a region's nearest cannot be among those of a region behind it. So the
//! search takes no longer for hundreds of classes than for three.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::exits::Exit;
use super::graph::{Graph, Link};
use super::strokes::Strokes;
use crate::exec::Executor;
use crate::kernels::math::at_least;
use crate::labels::NONE;
use crate::regions::for_each;
use crate::{Result, memory};

pub const NEAREST: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Path {
    pub class: u32,
    pub cost: f32,
    /// In regions of the mean size.
    pub length: f32,
    /// The highest log odds of a border on the way.
    pub barrier: f32,
}

impl Path {
    pub const NONE: Self = Self { class: NONE, cost: f32::INFINITY, ..Self::START };
    pub const START: Self = Self { class: 0, cost: 0.0, length: 0.0, barrier: -6.0 };
}

/// For each region, the cheapest first. Those that an island lacks are `Path::NONE`.
pub fn search(
    exec: &Executor,
    graph: &Graph,
    strokes: &Strokes,
    exits: &[Exit],
) -> Result<Vec<[Path; NEAREST]>> {
    let mut paths = memory::filled(graph.regions(), [Path::NONE; NEAREST])?;
    let (mut settled, mut queue) = (memory::zeroed::<u8>(paths.len())?, BinaryHeap::new());
    let entry =
        |cost: f32, region: u32| Reverse(u64::from(cost.to_bits()) << 32 | u64::from(region));
    queue.try_reserve(strokes.votes.len() + exits.len())?;
    for vote in &strokes.votes {
        paths[vote.region as usize][0] = Path { class: vote.class, ..Path::START };
        queue.push(entry(0.0, vote.region));
    }
    for_each(exec, exits.len(), |index| {
        let (class, region, Link { other, cost, odds, .. }) = exits[index];
        let theirs = &mut paths[other as usize];
        if cost < theirs[rival(theirs, class)].cost {
            insert(
                theirs,
                Path { class, cost, length: graph.sides[region as usize], barrier: odds },
            );
            queue.push(entry(cost, other));
        }
    })?;
    let mut turn = 0;
    while let Some(Reverse(key)) = queue.pop() {
        turn += 1;
        exec.checkpoint_at(turn)?;
        let region = key as u32 as usize;
        let next = paths[region].get(usize::from(settled[region]));
        let Some(&path) = next.filter(|it| entry(it.cost, key as u32).0 == key) else { continue };
        settled[region] += 1;
        let (links, side) = (graph.links.of(region), graph.sides[region]);
        queue.try_reserve(links.len())?;
        for links in links.chunks(32) {
            // Which links lead to a cheaper path is hard to predict, so they are found first.
            let mut cheaper = 0u32;
            for (bit, link) in links.iter().enumerate() {
                let theirs = &paths[link.other as usize];
                cheaper |=
                    u32::from(path.cost + link.cost < theirs[rival(theirs, path.class)].cost)
                        << bit;
            }
            while cheaper != 0 {
                let link = &links[cheaper.trailing_zeros() as usize];
                cheaper &= cheaper - 1;
                let (cost, barrier) = (path.cost + link.cost, at_least(link.odds, path.barrier));
                let onward = Path { cost, length: path.length + side, barrier, ..path };
                insert(&mut paths[link.other as usize], onward);
                queue.push(entry(cost, link.other));
            }
        }
    }
    Ok(paths)
}

/// The place of the path that a new one of this class must beat: the class's own, or else the last.
#[inline]
fn rival(paths: &[Path; NEAREST], class: u32) -> usize {
    let [first, second] = [0, 1].map(|place| usize::from(paths[place].class == class));
    2 - 2 * first - second
}

/// Puts a path in the place of its rival, and keeps the order.
#[inline]
fn insert(paths: &mut [Path; NEAREST], path: Path) {
    let mut place = rival(paths, path.class);
    while place > 0 && path.cost < paths[place - 1].cost {
        paths[place] = paths[place - 1];
        place -= 1;
    }
    paths[place] = path;
}

#[cfg(test)]
mod tests {
    use super::super::Mark;
    use super::*;
    use crate::regions::Buckets;
    use crate::testing::Dice;

    /// For each region, the least cost from a marked one, by Bellman and Ford's method.
    fn costs(
        borders: &[(u32, u32, f32)],
        marks: &[i32],
        class: i32,
        exits: &[(u32, f32)],
    ) -> Vec<f32> {
        let start = |&mark| if mark == class { 0.0 } else { f32::INFINITY };
        let mut costs = Vec::from_iter(marks.iter().map(start));
        exits.iter().for_each(|&(to, cost)| costs[to as usize] = cost.min(costs[to as usize]));
        for &(a, b, cost) in marks.iter().flat_map(|_| borders) {
            for (to, from) in [(a, b), (b, a)] {
                costs[to as usize] = costs[to as usize].min(costs[from as usize] + cost);
            }
        }
        costs
    }

    #[test]
    fn they_are_the_cheapest_of_a_search_for_each_class() {
        let (exec, mut dice) = (&Executor::new(Some(1)), Dice::new(5));
        for _ in 0..200 {
            let (regions, classes) = (2 + dice.below(60), 1 + dice.below(7));
            let mut borders = Vec::new();
            for (a, b) in (0..regions as u32).flat_map(|a| (0..a).map(move |b| (a, b))) {
                // The first region has more links than are compared at a time.
                if dice.below(regions) < 3 || (b == 0 && regions > 45) {
                    borders.push((a, b, 1.0 + dice.below(9) as f32));
                }
            }
            let link = |other, cost| Link { other, cost, odds: 0.0, bond: 0.0 };
            let both = |(a, b, cost)| [(a, link(b, cost)), (b, link(a, cost))];
            let graph = Graph {
                links: Buckets::new(exec, regions, borders.len(), |at| both(borders[at])).unwrap(),
                shares: vec![0.0; regions],
                sides: vec![1.0; regions],
                looks: Default::default(),
                is_volume: false,
            };
            let mark = |at: usize| (at % 4 == 1).then(|| 1 + dice.below(classes) as i32);
            let marks = Vec::from_iter((0..regions).map(mark).map(Option::unwrap_or_default));
            let ids = Vec::from_iter(0..regions as i32);
            let (found, values) = Mark::all(exec, &marks, &ids).unwrap();
            let strokes = Strokes::count(exec, &found, &ids).unwrap();
            let mut exits = Vec::new();
            for vote in &strokes.votes {
                let eased =
                    graph.links.of(vote.region as usize).iter().filter(|_| dice.below(3) == 0);
                exits.extend(
                    eased.map(|it| (vote.class, vote.region, link(it.other, it.cost / 2.0))),
                );
            }
            let costs = Vec::from_iter((0..).zip(&values).map(|(class, &value)| {
                let own = exits.iter().filter(|exit| exit.0 == class);
                costs(
                    &borders,
                    &marks,
                    value,
                    &Vec::from_iter(own.map(|it| (it.2.other, it.2.cost))),
                )
            }));
            for (region, paths) in
                search(exec, &graph, &strokes, &exits).unwrap().iter().enumerate()
            {
                let mut right = Vec::from_iter(costs.iter().map(|costs| costs[region]));
                right.sort_by(f32::total_cmp);
                right.resize(NEAREST, f32::INFINITY);
                assert_eq!(paths.map(|path| path.cost), right[..]);
                let mut found = paths.iter().filter(|path| path.class != NONE);
                assert!(found.all(|path| path.cost == costs[path.class as usize][region]));
            }
        }
    }
}
