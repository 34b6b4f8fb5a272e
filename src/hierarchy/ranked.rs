//! The lecture's method, where PageRank decides which regions merge first (Bonev and Yuille, 2014).

use super::appearance::Appearances;
use super::dissimilarity::Metric;
use super::growth::Growth;
use super::level::{Level, Tie};
use super::{pagerank, pairing, small};
use crate::exec::Executor;
use crate::regions::{Border, for_each, map_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Second neighbours may merge while at least this many regions remain.
const LEAST_FOR_JUMPS: usize = 50;

/// Makes all the merges, from the `level` of the leaves. Returns their PageRank.
pub fn grow(exec: &Executor, mut level: Level, tree: &mut Growth) -> Result<Vec<f64>> {
    let (leaves, mut first) = (level.len(), None);
    while level.len() + tree.islands.len() > 1 {
        level.move_islands(exec, &mut tree.islands)?;
        let due = tree.merges_allowed(level.len(), pairing::merges_due(level.len()));
        if due == 0 {
            tree.merge_islands(exec)?;
        } else {
            let metric = Metric::new(exec, &tree.appearances, &level.nodes)?;
            let links = level.links(exec, &level.ties(exec, &metric)?)?;
            let found = pagerank::pagerank(exec, &links)?;
            if first.is_none() {
                first = Some(with_islands(exec, leaves, &level.nodes, &found)?);
            }
            let jumps = !tree.connected && level.len() >= LEAST_FOR_JUMPS;
            let pairs = pairing::choose(exec, &links, &metric, &found, jumps, due)?;
            level.merge(exec, &pairs, |children| tree.join(children))?;
        }
        tree.end_level(level.len());
    }
    first.map_or_else(|| with_islands(exec, leaves, &[], &[]), Ok)
}

/// All that the PageRank of the leaves, which are the `level`, depends on.
pub fn ties(exec: &Executor, mut level: Level, appearances: &Appearances) -> Result<Vec<Tie>> {
    level.move_islands(exec, &mut Level::default())?;
    level.ties(exec, &Metric::new(exec, appearances, &level.nodes)?)
}

/// The PageRank of so many `leaves`, given those that touch and their `ties`.
pub fn ranks(exec: &Executor, leaves: usize, ends: &[[u32; 2]], ties: &[Tie]) -> Result<Vec<f64>> {
    let borders = map_each(exec, ends, |&regions| Border { regions, length: 0.0, weight: 0.0 })?;
    let mut level = Level { nodes: memory::collect(0..leaves as u32)?, borders, full_strength: 0 };
    level.move_islands(exec, &mut Level::default())?;
    if level.len() == 0 {
        return with_islands(exec, leaves, &[], &[]);
    }
    with_islands(exec, leaves, &level.nodes, &pagerank::pagerank(exec, &level.links(exec, ties)?)?)
}

/// The ranks of all the leaves, which add up to 1, given those `found` for the ones that are `linked`.
fn with_islands(exec: &Executor, leaves: usize, linked: &[u32], found: &[f64]) -> Result<Vec<f64>> {
    let mut ranks = memory::filled(leaves, pagerank::UNLINKED)?;
    for_each(exec, linked.len(), |at| ranks[linked[at] as usize] = found[at])?;
    let total: f64 = ranks.iter().sum();
    ranks.iter_mut().for_each(|rank| *rank /= total);
    Ok(ranks)
}

/// See `Leaves::join_small`.
pub fn join_small(
    exec: &Executor,
    mut level: Level,
    mut appearances: Appearances,
    min_area: u64,
) -> Result<Vec<u32>> {
    let count = level.len();
    let (mut groups, mut islands) = (UnionFind::new(2 * count)?, Level::default());
    loop {
        level.move_islands(exec, &mut islands)?;
        let metric = Metric::new(exec, &appearances, &level.nodes)?;
        let links = level.links(exec, &level.ties(exec, &metric)?)?;
        let area = |region| level.area_of(region, &appearances);
        // Only a few merge in each round, so that the others see their neighbours' new appearance.
        let pairs = small::choose(exec, &links, area, min_area, pairing::merges_due(level.len()))?;
        if pairs.is_empty() {
            let (mut numbers, _) = groups.into_numbers();
            numbers.truncate(count);
            return Ok(numbers);
        }
        level.merge(exec, &pairs, |children| {
            let node = appearances.join(children);
            children.into_iter().for_each(|child| _ = groups.join(child, node));
            node
        })?;
    }
}
