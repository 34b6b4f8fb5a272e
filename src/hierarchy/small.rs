//! Regions that are too small to stand alone.

use super::level::Links;
use crate::exec::Executor;
use crate::regions::{ascending, for_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Pairs up to `most` regions of fewer than `least` pixels with their least dissimilar neighbours,
/// the smallest first. A region is skipped if earlier pairs have made it large enough.
///
/// The pairs form no cycle.
pub fn choose(
    exec: &Executor,
    links: &Links,
    area: impl Fn(usize) -> u64,
    least: u64,
    most: usize,
) -> Result<Vec<[u32; 2]>> {
    let mut small = Vec::new();
    for region in 0..links.keys() {
        exec.checkpoint_at(region)?;
        if area(region) < least {
            memory::push(&mut small, region)?;
        }
    }
    let mut pairs = memory::with_capacity(small.len().min(most))?;
    if small.is_empty() {
        return Ok(pairs);
    }
    let mut areas = memory::collect((0..links.keys()).map(&area))?;
    let mut groups = UnionFind::new(links.keys())?;
    let order = ascending(exec, small.len(), |index| area(small[index]) as f32)?;
    for_each(exec, order.len(), |place| {
        let region = small[order[place] as usize];
        let closest = links.of(region).iter().min_by(|a, b| a.cost.total_cmp(&b.cost));
        let Some(neighbour) = closest.map(|link| link.to) else { return };
        let [a, b] = [region as u32, neighbour].map(|region| groups.find(region));
        if pairs.len() < most && areas[a as usize] < least && groups.join(a, b) {
            areas[a.min(b) as usize] = areas[a as usize] + areas[b as usize];
            pairs.push([region as u32, neighbour]);
        }
    })?;
    Ok(pairs)
}
