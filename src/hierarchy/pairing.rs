//! Which regions merge at a level.

use super::dissimilarity::Metric;
use super::level::{Link, Links};
use crate::exec::Executor;
use crate::regions::{Buckets, ascending, for_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The share of the regions that take part in a level's merges.
const SHARE: f64 = 0.3;
/// A region i merges with its choice j only if D(i|j) is at least this times D(j|i).
const SYMMETRY: f32 = 0.9;
/// Lets size and rank decide the order where regions look the same.
const LEAST_LOSS: f32 = 1e-6;
/// Stands for the edge term between second neighbours.
const JUMP_PENALTY: f32 = 1.0;
/// The most second neighbours that are reached through one first neighbour.
const JUMP_REACH: usize = 16;
/// If the ranking finds fewer than 1 / `STALL` of the merges that are due, `make_up` adds the rest.
const STALL: usize = 4;
/// The regions are tried in this many batches.
const BATCHES: usize = 8;

/// The merges that a level of `count` regions should make.
pub fn merges_due(count: usize) -> usize {
    ((SHARE / 2.0 * count as f64).round() as usize).max(1).min(count.saturating_sub(1))
}

/// Up to `due` pairs to merge, the least dissimilar first. The pairs form no cycle.
///
/// With `jumps`, second neighbours may pair too.
pub fn choose(
    exec: &Executor,
    links: &Links,
    metric: &Metric,
    ranks: &[f64],
    jumps: bool,
    due: usize,
) -> Result<Vec<[u32; 2]>> {
    let (count, jumps) = (links.keys(), jumps.then_some(metric));
    let mut taken = memory::filled(count, false)?;
    let mut medians = Medians::new(links)?;
    let mut found = memory::with_capacity(due)?;
    // By rank alone, a small and distinct region would never have its turn.
    let order = ascending(exec, count, |region| {
        let least = links.of(region).iter().fold(f32::INFINITY, |least, link| least.min(link.cost));
        metric.area(region as u32) * (least * least + LEAST_LOSS) / ranks[region] as f32
    })?;
    // Within a batch, the regions choose partners in the order of their numbers, which suits the
    // cache. The choices are then granted in the order of the ranking.
    let batch_len = count.div_ceil(BATCHES);
    let mut batch_of = memory::zeroed::<u8>(count)?;
    for_each(exec, count, |place| batch_of[order[place] as usize] = (place / batch_len) as u8)?;
    let batches = Buckets::new(exec, BATCHES, count, |i| [(batch_of[i].into(), i as u32)])?;
    let mut choices = memory::filled(count, None)?;
    for (batch, ranked) in order.chunks(batch_len).enumerate() {
        if found.len() == due {
            break;
        }
        for_each(exec, ranked.len(), |index| {
            let region = batches.of(batch)[index] as usize;
            if !taken[region] {
                choices[region] = least_dissimilar(links, region, jumps).filter(|choice| {
                    choice.cost >= SYMMETRY * choice.cost_back
                        && choice.cost_back <= medians.of(choice.to as usize)
                });
            }
        })?;
        for_each(exec, ranked.len(), |place| {
            let region = ranked[place] as usize;
            if found.len() < due
                && !taken[region]
                && let Some(choice) = choices[region]
                && !taken[choice.to as usize]
            {
                (taken[region], taken[choice.to as usize]) = (true, true);
                found.push((region as u32, choice));
            }
        })?;
    }
    let order = ascending(exec, found.len(), |index| found[index].1.cost)?;
    let mut pairs = memory::with_capacity(due)?;
    pairs.extend(order.iter().map(|&index| found[index as usize]).map(|(i, link)| [i, link.to]));
    if pairs.len() * STALL < due {
        make_up(exec, links, &mut pairs, due)?;
    }
    Ok(pairs)
}

fn least_dissimilar(links: &Links, region: usize, jumps: Option<&Metric>) -> Option<Link> {
    let neighbours = links.of(region);
    let better = |best: Link, link: Link| if link.cost < best.cost { link } else { best };
    let mut best = neighbours.iter().copied().reduce(better)?;
    // No second neighbour costs less than the penalty, so most regions need not look at any.
    let Some(metric) = jumps.filter(|_| best.cost > JUMP_PENALTY) else { return Some(best) };
    for neighbour in neighbours {
        let beyond = links.of(neighbour.to as usize);
        let own_place = beyond.partition_point(|link| (link.to as usize) < region);
        let end = beyond.len().min((own_place + JUMP_REACH / 2).max(JUMP_REACH) + 1);
        for &Link { to, .. } in &beyond[end.saturating_sub(JUMP_REACH + 1)..end] {
            if to as usize != region {
                let changes = metric.changes([region as u32, to]);
                let [cost, cost_back] = changes.map(|change| JUMP_PENALTY + change);
                best = better(best, Link { to, length: 0.0, cost, cost_back });
            }
        }
    }
    Some(best)
}

/// Each region's median dissimilarity to its neighbours, computed when it is first needed.
struct Medians<'a> {
    links: &'a Links,
    known: Vec<Option<f32>>,
    costs: Vec<f32>,
}

impl<'a> Medians<'a> {
    fn new(links: &'a Links) -> Result<Self> {
        let known = memory::filled(links.keys(), None)?;
        Ok(Self { links, known, costs: memory::with_capacity(links.keys())? })
    }

    fn of(&mut self, region: usize) -> f32 {
        *self.known[region].get_or_insert_with(|| {
            self.costs.clear();
            self.costs.extend(self.links.of(region).iter().map(|link| link.cost));
            let middle = (self.costs.len() - 1) / 2;
            *self.costs.select_nth_unstable_by(middle, f32::total_cmp).1
        })
    }
}

/// Adds the least dissimilar neighbours until `due` merges are found, letting a region take part
/// more than once. Otherwise a region with n neighbours that touch nothing else needs n levels.
fn make_up(exec: &Executor, links: &Links, pairs: &mut Vec<[u32; 2]>, due: usize) -> Result<()> {
    let mut groups = UnionFind::new(links.keys())?;
    for &[a, b] in pairs.iter() {
        groups.join(a, b);
    }
    let mut borders = memory::with_capacity(links.items.len() / 2)?;
    for_each(exec, links.keys(), |region| {
        let onward = links.of(region).iter().filter(|link| link.to as usize > region);
        borders
            .extend(onward.map(|link| ([region as u32, link.to], link.cost.max(link.cost_back))));
    })?;
    let order = ascending(exec, borders.len(), |index| borders[index].1)?;
    for_each(exec, order.len(), |place| {
        let ([a, b], _) = borders[order[place] as usize];
        if pairs.len() < due && groups.join(a, b) {
            pairs.push([a, b]);
        }
    })
}
