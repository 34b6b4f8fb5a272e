//! Grouping regions into a hierarchy in PageRank's order (Bonev and Yuille, 2014).

mod appearance;
mod derivatives;
mod dissimilarity;
mod leaves;
mod level;
mod pagerank;
mod pairing;
mod selection;
mod tree;

pub use appearance::Appearances;
pub use selection::select;
pub use tree::Tree;

use crate::exec::Executor;
use crate::graph::{Pair, ascending, for_each, sort};
use crate::image::Features;
use crate::labels::Lattice;
use crate::union_find::UnionFind;
use crate::{Result, memory};
use leaves::Leaves;
use level::Level;

/// Second neighbours may merge while at least this many regions remain.
const LEAST_FOR_JUMPS: usize = 50;
/// An island is compared with this many of those that follow it in lightness.
const ISLAND_REACH: usize = 8;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Merge only regions that touch.
    pub connected: bool,
    /// Each pixel's edge strength in 0..=1, in place of the Sobel magnitude.
    pub edges: Option<&'a [f32]>,
}

pub struct Hierarchy {
    pub tree: Tree,
    pub appearances: Appearances,
    /// The number of regions at each level.
    pub level_sizes: Vec<usize>,
    /// The number of connected components of the leaves' graph.
    pub islands: usize,
    /// The leaves that touch.
    pub borders: Vec<Pair>,
    /// The leaves' PageRank.
    pub ranks: Vec<f64>,
}

/// Groups the regions `0..leaves` of `lattice`, each of which has pixels, and only where there is
/// data.
pub fn hierarchy(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    leaves: usize,
    options: Options,
) -> Result<Hierarchy> {
    let Leaves { totals, borders, full_strength } =
        Leaves::measure(exec, features, lattice, leaves, options.edges)?;
    let mut result = Hierarchy {
        tree: Tree::new(leaves)?,
        appearances: Appearances::new(exec, totals, features.channels)?,
        level_sizes: vec![leaves],
        islands: leaves.min(1),
        borders: memory::collect(borders.iter().copied())?,
        ranks: memory::filled(leaves, 1.0 / leaves as f64)?,
    };
    let mut level = Level { nodes: memory::collect(0..leaves as u32)?, borders, full_strength };
    while level.nodes.len() > 1 {
        if level.borders.is_empty() {
            result.islands = level.nodes.len();
            level.borders = bridges(exec, &level, &result.appearances)?;
        }
        let metric = dissimilarity::Metric::new(exec, &result.appearances, &level.nodes)?;
        let links = level.links(exec, &metric)?;
        let ranks = pagerank::pagerank(exec, &links)?;
        let jumps = !options.connected && level.nodes.len() >= LEAST_FOR_JUMPS;
        let pairs = pairing::choose(exec, &links, &ranks, jumps.then_some(&metric))?;
        if level.nodes.len() == leaves && !result.borders.is_empty() {
            result.ranks = ranks;
        }

        let mut groups = UnionFind::new(level.nodes.len())?;
        for_each(exec, pairs.len(), |index| {
            let [a, b] = pairs[index].map(|region| groups.find(region));
            let children = [a, b].map(|group| level.nodes[group as usize]);
            groups.join(a, b);
            level.nodes[a.min(b) as usize] = result.tree.join(children);
            result.appearances.join(children);
        })?;
        level.contract(exec, groups)?;
        result.level_sizes.push(level.nodes.len());
    }
    Ok(result)
}

/// Borders of full strength between regions that touch nothing, so that the tree gets its root.
fn bridges(exec: &Executor, level: &Level, appearances: &Appearances) -> Result<Vec<Pair>> {
    let count = level.nodes.len();
    let lightness = |region: usize| appearances.of(level.nodes[region])[0].means[0];
    let order = ascending(exec, count, lightness)?;
    let mut bridges = memory::with_capacity(count * ISLAND_REACH)?;
    for_each(exec, count, |place| {
        let a = order[place];
        for &b in order[place + 1..].iter().take(ISLAND_REACH) {
            let regions = [a.min(b), a.max(b)];
            bridges.push(Pair { regions, count: 1, weight: level.full_strength });
        }
    })?;
    sort(exec, &bridges)
}
