//! PageRank of the regions, for a walk that prefers long borders and similar neighbours.

use super::level::Links;
use crate::exec::Executor;
use crate::regions::for_each;
use crate::{Result, memory};

const DAMPING: f64 = 0.85;
/// The rank of a region that touches no other.
pub const UNLINKED: f64 = 1.0 - DAMPING;
/// The sweeps stop when the ranks change by less than this in all.
const TOLERANCE: f64 = 1e-6;
/// Keeps the weight of a border finite where the dissimilarity is zero.
const EPSILON: f32 = 1e-9;
/// The best over-relaxation for a reversible walk, 2 / (1 + sqrt(1 - DAMPING^2)), is 1.31.
const RELAXATION: f64 = 1.25;

/// The ranks, which average 1 if every region has a link.
///
/// Solves x = 1 - d + d W'x by over-relaxed Gauss-Seidel sweeps, which take a fraction of the
/// power method's steps. They drop to plain sweeps, which always converge, if they gain too little.
// Inlined into its large caller, its loop would spill registers.
#[inline(never)]
pub fn pagerank(exec: &Executor, links: &Links) -> Result<Vec<f64>> {
    let count = links.keys();
    let mut scales = memory::with_capacity(count)?;
    for_each(exec, count, |region| {
        let weights = links.of(region).iter().map(|link| link.length / (EPSILON + link.cost));
        scales.push(DAMPING / weights.map(f64::from).sum::<f64>());
    })?;
    let mut inflows = memory::with_capacity(links.items.len())?;
    for_each(exec, links.items.len(), |index| {
        let link = links.items[index];
        let weight = f64::from(link.length / (EPSILON + link.cost_back));
        inflows.push((link.to, weight * scales[link.to as usize]));
    })?;

    let mut ranks = memory::filled(count, 1.0)?;
    let (mut relaxation, mut last_change) = (RELAXATION, f64::INFINITY);
    loop {
        let (mut change, mut total) = (0.0, 0.0);
        for_each(exec, count, |turn| {
            // Even regions, then odd ones: a region seldom has to wait for the one before it.
            let region = if 2 * turn < count { 2 * turn } else { (2 * turn - count) | 1 };
            let mut target = 1.0 - DAMPING;
            for &(from, share) in &inflows[links.starts[region]..links.starts[region + 1]] {
                target += share * ranks[from as usize];
            }
            let step = relaxation * (target - ranks[region]);
            ranks[region] += step;
            change += step.abs();
            total += ranks[region];
        })?;
        if change < TOLERANCE * total {
            return Ok(ranks);
        }
        if change > DAMPING * last_change {
            relaxation = 1.0;
        }
        last_change = change;
    }
}
