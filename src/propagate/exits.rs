//! The first steps of the paths, from the marked regions to their neighbours.
//!
//! A stroke beside an edge may lie in a sliver that has strong borders all round, while another class
//! crosses the edge at its weakest point. So a step out is easier, the more clearly the neighbour has
//! the colour of the stroke's class.

use super::examples::Gallery;
use super::graph::{Graph, Link};
use super::strokes::Strokes;
use crate::exec::Executor;
use crate::kernels::likeness::BATCH;
use crate::kernels::math::{at_most, ln};
use crate::regions::for_each;
use crate::{Result, memory};

/// A class, the marked region that it leaves, and an eased link.
pub type Exit = (u32, u32, Link);

/// A link's log odds fall towards 0, by the log of how much nearer the neighbour is to this class by
/// colour than to any other.
pub fn exits(
    exec: &Executor,
    graph: &Graph,
    strokes: &Strokes,
    gallery: &Gallery,
) -> Result<Vec<Exit>> {
    let (votes, mut is_marked) = (&strokes.votes, memory::zeroed::<bool>(graph.regions())?);
    for_each(exec, votes.len(), |index| is_marked[votes[index].region as usize] = true)?;
    let mut exits: Vec<Exit> = Vec::new();
    for (turn, vote) in votes.iter().enumerate() {
        exec.checkpoint_at(turn)?;
        let links = graph.links.of(vote.region as usize);
        let hard = links.iter().filter(|link| link.odds > 0.0 && !is_marked[link.other as usize]);
        exits.try_reserve(links.len())?;
        exits.extend(hard.map(|&link| (vote.class, vote.region, link)));
    }
    let (len, vectors) = (gallery.task_len(exec, exits.len()), exec.vectors());
    exec.try_map(exits.chunks_mut(len), |exits| {
        let mut viewer = gallery.viewer(vectors, &graph.looks)?;
        for exits in exits.chunks_mut(BATCH) {
            let distances = viewer.distances(exits.iter().map(|exit| exit.2.other as usize));
            for (lane, (class, _, link)) in exits.iter_mut().enumerate() {
                let others = (0..).zip(distances).filter(|(other, _)| other != class);
                let rival = others.fold(f32::MAX, |least, (_, it)| at_most(it[0][lane], least));
                let lead = ln(rival) - ln(distances[*class as usize][0][lane]);
                *link = link.eased(lead.clamp(0.0, link.odds));
            }
        }
        Ok(())
    })?;
    Ok(exits)
}
