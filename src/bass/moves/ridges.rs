//! Where the user's edge map runs through the inside of each region, so that a split can follow it.

use super::engine::Engine;
use crate::labels::NONE;
use crate::space::Line;
use crate::{Result, memory};

/// The gain of a split, in nats, for each pixel inside the region where the map is 1.
const WORTH: f64 = 100.0;

pub struct Ridge {
    /// What a cut along it gains, in nats.
    pub worth: f64,
    /// The cut that runs along the ridge. `None` if the squared map sums to less than 1 there.
    pub line: Option<Line>,
}

impl Ridge {
    /// The ridge of each region. Empty without an edge map.
    pub fn of_regions(engine: &Engine) -> Result<Vec<Self>> {
        let (Engine { lattice, exec, model, .. }, features) = (engine, engine.features());
        let Some(edges) = &features.edges else { return Ok(Vec::new()) };
        // The sum of the squared map inside each region, and its first and second moments.
        let (grid, mut sums): (_, Vec<[f64; 7]>) = (features.grid, memory::zeroed(engine.count())?);
        for (row, edges) in edges.chunks_exact(grid.width).enumerate() {
            exec.checkpoint()?;
            let [above, own, below] = [-1, 0, 1].map(|dy| lattice.framed_beside(row, 0, dy));
            // The first and last planes do not count as border, or a thin stack would have no
            // inside.
            let [before, behind] = [-1, 1].map(|dz| lattice.row(grid.towards(row, dz, 0)));
            let (z, y) = grid.locate(row);
            for (x, &edge) in edges.iter().enumerate().filter(|(_, edge)| **edge > 0) {
                let (label, sides) = (
                    own[x + 1],
                    [own[x], own[x + 2], above[x + 1], below[x + 1], before[x], behind[x]],
                );
                if label != NONE && sides == [label; 6] {
                    let (edge, [x, y, z]) =
                        (f64::from(edge) / 255.0, [x, y, z].map(|at| at as f64));
                    let terms = [1.0, x, y, z, x * x, y * y, z * z];
                    for (sum, term) in sums[label as usize].iter_mut().zip(terms) {
                        *sum += edge * edge * term;
                    }
                }
            }
        }
        memory::collect(sums.into_iter().map(|sums @ [mass, ..]| {
            let thickness = |axis: usize| {
                (sums[4 + axis] - sums[1 + axis] * sums[1 + axis] / mass) / model.aspects[axis]
            };
            let axes = (0..grid.axes()).filter(|&axis| mass >= 1.0 && grid.lengths()[axis] > 1);
            let across = axes.min_by(|&a, &b| thickness(a).total_cmp(&thickness(b)));
            let line = across.map(|axis| Line { axis, at: (sums[1 + axis] / mass) as u32 + 1 });
            Self { worth: WORTH * model.priors.edge_strength * mass, line }
        }))
    }
}
