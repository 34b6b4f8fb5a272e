//! Regions that touch no other: the islands of a mask, once each has become whole.

use super::appearance::Appearances;
use super::dissimilarity::Metric;
use super::level::Level;
use super::pairing::merges_due;
use crate::exec::Executor;
use crate::regions::{ascending, for_each, least_labels};
use crate::{Result, memory};

/// An island is compared with this many of those that follow it in lightness.
const COMPARED: usize = 4;
/// Lets size decide among islands that look the same.
const LEAST_CHANGE: f32 = 0.05;
/// The work for an island's comparisons, relative to a plain pass over one pixel.
const ISLAND_WORK: usize = 8 * COMPARED;

/// How many of the `due` merges so many open regions may make. They must keep their share, by
/// area, of all the regions, of which islands are the rest.
pub fn merges_allowed([open, count]: [usize; 2], [area, total]: [usize; 2], due: usize) -> usize {
    let is_fair = |&merges: &usize| open - merges >= least_labels(area, total, count - merges);
    (1..=due).take_while(is_fair).count()
}

/// The pairs of islands to merge, small and similar ones first. The pairs form no cycle.
pub fn choose(exec: &Executor, islands: &Level, all: &Appearances) -> Result<Vec<[u32; 2]>> {
    let metric = Metric::new(exec, all, &islands.nodes)?;
    let order = ascending(exec, islands.len(), |island| all.of(islands.nodes[island])[0].means[0])?;
    let cost = |pair: [u32; 2]| {
        let [there, back] = metric.changes(pair);
        (LEAST_CHANGE + there.max(back)) * metric.area(pair[0]).min(metric.area(pair[1])).sqrt()
    };
    // Each island chooses one further on, so the choices close no cycle.
    let mut choices = memory::filled(order.len() - 1, (f32::INFINITY, [0; 2]))?;
    let step = exec.task_len(choices.len(), ISLAND_WORK);
    exec.map(choices.chunks_mut(step).enumerate(), |(task, choices)| {
        for (place, choice) in (task * step..).zip(choices) {
            let pairs =
                order[place + 1..].iter().take(COMPARED).map(|&other| [order[place], other]);
            let cheapest = pairs.map(|pair| (cost(pair), pair)).min_by(|a, b| a.0.total_cmp(&b.0));
            *choice = cheapest.expect("an island further on");
        }
    })?;
    let cheapest = ascending(exec, choices.len(), |place| choices[place].0)?;
    let mut pairs = memory::zeroed(merges_due(islands.len()))?;
    for_each(exec, pairs.len(), |index| pairs[index] = choices[cheapest[index] as usize].1)?;
    Ok(pairs)
}
