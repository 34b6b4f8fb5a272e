//! Supervoxels that enclose another are sliced open.
//!
//! Clusters are full of cavities that hold only specks, and the merging fills those. So it is
//! cheaper to let it run freely, and to look for the rare cavity that holds a whole supervoxel.

use super::merging::Regions;
use super::splitting::enough_pieces;
use crate::exec::Executor;
use crate::graph::{Buckets, ascending, collect};
use crate::image::Features;
use crate::labels::{Lattice, NONE};
use crate::space::volume::Graph;
use crate::space::{Adjacency, make_valid};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Leaves `count` supervoxels, of which none has a cavity, given as many connected ones.
pub fn open(
    exec: &Executor,
    features: &Features,
    lattice: &mut Lattice,
    n_segments: usize,
    count: usize,
) -> Result<()> {
    if !has_cavity(exec, lattice, count)? {
        return Ok(());
    }
    let mut regions = make_valid(exec, lattice)?.len();
    while regions > count {
        regions = merge_safely(exec, features, lattice, n_segments, regions - count)?;
    }
    Ok(())
}

fn has_cavity(exec: &Executor, lattice: &Lattice, count: usize) -> Result<bool> {
    let (mut graph, _) = adjacency(exec, lattice, count)?;
    for region in 0..count as u32 {
        exec.checkpoint_at(region as usize)?;
        // A region's union with itself is valid if the region is.
        if !graph.may_join([region; 2])? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The graph of the regions, and the pairs that share a side.
fn adjacency(exec: &Executor, lattice: &Lattice, count: usize) -> Result<(Graph, Vec<[u32; 2]>)> {
    let mut graph = Graph::find(exec, lattice, count)?;
    let mut unchanged = collect(exec, 0..count as u32 + 1)?;
    unchanged[count] = NONE;
    let pairs = graph.map_touches(exec, &unchanged, &[], |touches| {
        memory::collect(touches.into_iter().map(|touch| touch.pair))
    })?;
    Ok((graph, memory::concat(&pairs)?))
}

/// Up to `excess` regions, the smallest first, each join the cheapest neighbour with which they
/// enclose nothing. Every island of two or more has such a pair. Returns how many regions remain.
fn merge_safely(
    exec: &Executor,
    features: &Features,
    lattice: &mut Lattice,
    n_segments: usize,
    mut excess: usize,
) -> Result<usize> {
    let (pieces, _, islands) = enough_pieces(exec, lattice, features.mask.is_some(), n_segments)?;
    let regions = Regions::of_pieces(exec, features, &pieces)?;
    let count = regions.len();
    let (mut graph, pairs) = adjacency(exec, lattice, count)?;
    let mut neighbours = Buckets::new(exec, count, pairs.len(), |index| {
        let [a, b] = pairs[index];
        [(a, b), (b, a)]
    })?;
    let mut spare = match &islands {
        Some(islands) => islands.spare_regions()?,
        None => vec![excess],
    };

    let (mut sets, mut has_merged) = (UnionFind::new(count)?, memory::zeroed::<bool>(count)?);
    for region in ascending(exec, count, |region| pieces.list[region].area as f32)? {
        exec.checkpoint()?;
        let index = region as usize;
        let spare = &mut spare[islands.as_ref().map_or(0, |islands| islands.of(index))];
        if excess == 0 || *spare == 0 || has_merged[index] {
            continue;
        }
        let hosts = &mut neighbours.items[neighbours.starts[index]..neighbours.starts[index + 1]];
        hosts.sort_unstable_by_key(|&host| (regions.cost(index, host as usize).to_bits(), host));
        for &host in &*hosts {
            if graph.may_absorb(region, host, &mut sets)? {
                sets.join(region, host);
                has_merged[host as usize] = true;
                (excess, *spare) = (excess - 1, *spare - 1);
                break;
            }
        }
    }
    let (numbers, count) = sets.into_numbers();
    lattice.relabel(exec, &numbers)?;
    Ok(count)
}
