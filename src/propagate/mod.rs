//! From a few strokes to a class for every region.
//!
//! After the `division`, no region has the strokes of two classes. `graph` describes those regions and
//! their borders, and needs nothing else of the strokes. Each region then gets a few *candidates*: the
//! classes that `paths` reaches it from most easily, and the one that it `looks` most like. `traits`
//! says of each class how far its paths and its looks can be trusted, `model` weighs them accordingly,
//! and `consensus` lets neighbours agree. No step holds a number for each region and class.

mod axes;
mod candidates;
mod consensus;
mod division;
mod examples;
mod exits;
mod graph;
mod looks;
mod model;
mod paths;
mod strokes;
mod traits;
mod weights;

pub use candidates::Candidates;
pub use division::Division;
pub use graph::Graph;
#[cfg(feature = "tuning")]
pub use graph::Link;
pub use model::Model;
pub use strokes::{Mark, Strokes};
pub use traits::traits;

use crate::Result;
use crate::exec::Executor;
use crate::regions::map_each;

/// For each region, the index of its class and the probability of that.
pub fn classify(exec: &Executor, graph: &Graph, strokes: &Strokes) -> Result<Vec<(u32, f32)>> {
    let candidates = Candidates::of_all(exec, graph, strokes)?;
    let traits = traits(exec, graph, strokes, &candidates)?;
    let scores = Model::of(graph.is_volume).scores(exec, &candidates, &traits)?;
    let beliefs = consensus::agree(exec, graph, strokes, scores)?;
    map_each(exec, &beliefs, consensus::Row::best)
}
