//! A cheap first step towards connected clusters, which spares the merging most of its pieces.

use super::centres::Centres;
use super::step::Step;
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::votes::{Judge, undo_misfits, vote};
use crate::labels::Lattice;

/// Clusters of fewer planes than this would be worn away by the votes of the planes beside them.
const LEAST_PLANES_TO_VOTE: f64 = 3.0;

/// Gives each pixel the commonest label among its side neighbours, unless that centre's colour
/// is further from the pixel's than its own centre's by more than `tolerance`.
pub fn remove(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    clusters: &Lattice,
    step: Step,
    tolerance: f32,
) -> Result<Lattice> {
    let (vectors, planes_vote) = (exec.vectors(), step.pixels[2] >= LEAST_PLANES_TO_VOTE);
    Lattice::from_rows(exec, features.grid, |y, labels| {
        vote(vectors, clusters, y, planes_vote, labels);
        let judge = Judge { pixels: features.flat_row(y), colours: &centres.colours, tolerance };
        undo_misfits(vectors, &judge, features.lanes, clusters.row(y), labels);
    })
}
