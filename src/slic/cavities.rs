//! Supervoxels that enclose another are sliced open.
//!
//! Clusters are full of cavities that hold only specks, and the merging fills those. So it is
//! cheaper to let it run freely, and to look for the rare cavity that holds a whole supervoxel.

use super::merging::Swatches;
use super::splitting::{Fragments, enough_pieces};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::regions::{Buckets, Pairs, ascending};
use crate::space::{Unions, holes, make_valid};
use crate::{Result, memory};

/// Leaves `count` supervoxels, of which none has a cavity, given as many connected ones.
pub fn open(
    exec: &Executor,
    features: &Features,
    lattice: &mut Lattice,
    n_segments: usize,
    count: usize,
) -> Result<()> {
    if holes(exec, lattice, count, None)?.is_empty() {
        return Ok(());
    }
    let mut regions = make_valid(exec, lattice, None)?.len();
    while regions > count {
        regions = merge_safely(exec, features, lattice, n_segments, regions - count)?;
    }
    Ok(())
}

/// Up to `excess` regions, the smallest first, each join the cheapest neighbour with which they
/// enclose nothing. Every island of two or more has such a pair. Returns how many regions remain.
fn merge_safely(
    exec: &Executor,
    features: &Features,
    lattice: &mut Lattice,
    n_segments: usize,
    excess: usize,
) -> Result<usize> {
    let Fragments { areas, quotas, .. } =
        enough_pieces(exec, lattice, features.mask.is_some(), n_segments)?;
    let regions = Swatches::measure(exec, features, lattice, areas)?;
    let count = regions.len();
    let pairs = Pairs::touching(exec, lattice, count, None)?;
    let neighbours = Buckets::new(exec, count, pairs.ends().len(), |index| {
        let [a, b] = pairs.ends()[index];
        [(a, b), (b, a)]
    })?;
    let by_area = ascending(exec, count, |region| regions.areas[region] as f32)?;
    let mut unions = Unions::new(exec, lattice, count)?;
    loop {
        let mut quotas = quotas.try_clone()?;
        let (mut names, mut merges) = (memory::filled(count, NONE)?, Vec::new());
        for (turn, &region) in by_area.iter().enumerate() {
            exec.checkpoint_at(turn)?;
            let index = region as usize;
            if merges.len() == excess || !quotas.has_spare(region) || names[index] != NONE {
                continue;
            }
            let hosts = neighbours
                .of(index)
                .iter()
                .filter(|&&host| !unions.refuses([host.min(region), host.max(region)]));
            let cost = |&host: &usize| (regions.cost(index, host).to_bits(), host);
            if let Some(host) = hosts.map(|&host| host as usize).min_by_key(cost) {
                let union = if names[host] == NONE { host as u32 } else { names[host] };
                (names[host], names[index]) = (union, union);
                quotas.book(region, -1);
                memory::push(&mut merges, [union, region])?;
            }
        }
        if !unions.join(exec, (lattice, &pairs), &merges, excess)?.is_empty() {
            let (numbers, hosts) = unions.into_numbers()?;
            lattice.relabel(exec, &numbers)?;
            return Ok(hosts.len());
        }
    }
}
