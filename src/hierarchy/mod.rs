//! Merging regions into a tree, where PageRank decides which merge first (Bonev and Yuille, 2014).

mod appearance;
mod dissimilarity;
mod islands;
mod leaves;
mod level;
mod merges;
mod pagerank;
mod pairing;
mod selection;
mod small;

pub use appearance::Appearances;
pub use merges::Merges;
pub use selection::{default_threshold, select};

use crate::exec::Executor;
use crate::image::Features;
use crate::labels::Lattice;
use crate::regions::{Border, for_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};
use dissimilarity::Metric;
use leaves::Leaves;
use level::Level;

/// Second neighbours may merge while at least this many regions remain.
const LEAST_FOR_JUMPS: usize = 50;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Merge only regions that touch.
    pub connected: bool,
    /// Each pixel's edge strength in 0..=1, in place of the Sobel magnitude.
    pub edges: Option<&'a [f32]>,
}

pub struct Merged {
    pub merges: Merges,
    pub appearances: Appearances,
    /// The number of regions at each level.
    pub level_sizes: Vec<usize>,
    /// The leaves that touch.
    pub borders: Vec<Border>,
    /// The leaves' PageRank.
    pub ranks: Vec<f64>,
}

/// Builds the tree over the regions `0..leaves` of `lattice`. Each region must have a pixel, and
/// pixels without data must be left out.
pub fn merge(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    leaves: usize,
    options: Options,
) -> Result<Merged> {
    let (mut level, mut appearances) = first_level(exec, features, lattice, leaves, options.edges)?;
    let borders = memory::copy(&level.borders)?;
    let (mut merges, mut level_sizes) = (Merges::new(leaves)?, vec![leaves]);
    let mut ranks = memory::filled(leaves, pagerank::UNLINKED)?;
    let (mut islands, mut is_first) = (Level::default(), true);
    while level.len() + islands.len() > 1 {
        level.move_islands(exec, &mut islands)?;
        let mut due = pairing::merges_due(level.len());
        if !options.connected {
            due = islands::merges_allowed(&level, &islands, &appearances, due);
        }
        let (merging, pairs) = if due == 0 {
            let pairs = islands::choose(exec, &islands, &appearances)?;
            (&mut islands, pairs)
        } else {
            let metric = Metric::new(exec, &appearances, &level.nodes)?;
            let links = level.links(exec, &metric)?;
            let found = pagerank::pagerank(exec, &links)?;
            if std::mem::take(&mut is_first) {
                for_each(exec, level.len(), |at| ranks[level.nodes[at] as usize] = found[at])?;
            }
            let jumps = !options.connected && level.len() >= LEAST_FOR_JUMPS;
            let pairs = pairing::choose(exec, &links, &metric, &found, jumps, due)?;
            (&mut level, pairs)
        };
        merging.merge(exec, &pairs, |children| {
            appearances.join(children);
            merges.join(children)
        })?;
        level_sizes.push(level.len() + islands.len());
    }
    let total: f64 = ranks.iter().sum();
    ranks.iter_mut().for_each(|rank| *rank /= total);
    Ok(Merged { merges, appearances, level_sizes, borders, ranks })
}

/// Joins each region of fewer than `min_area` pixels to a neighbour, until only islands are that
/// small. Returns the new number of each of the regions `0..count`. The joined regions are numbered
/// in the order of their first members.
pub fn join_small(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    count: usize,
    edges: Option<&[f32]>,
    min_area: u64,
) -> Result<Vec<u32>> {
    let (mut level, mut appearances) = first_level(exec, features, lattice, count, edges)?;
    let (mut groups, mut islands) = (UnionFind::new(2 * count)?, Level::default());
    loop {
        level.move_islands(exec, &mut islands)?;
        let links = level.links(exec, &Metric::new(exec, &appearances, &level.nodes)?)?;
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

fn first_level(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    count: usize,
    edges: Option<&[f32]>,
) -> Result<(Level, Appearances)> {
    let Leaves { totals, borders, full_strength } =
        Leaves::measure(exec, features, lattice, count, edges)?;
    let level = Level { nodes: memory::collect(0..count as u32)?, borders, full_strength };
    Ok((level, Appearances::new(exec, totals, features)?))
}
