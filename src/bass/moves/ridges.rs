//! Where the user's edge map runs through the inside of each region, so that a split can follow it.

use super::engine::Engine;
use crate::labels::NONE;
use crate::space::plane::Line;
use crate::{Result, memory};

/// Nats for each inner pixel where the map is 1.
const WORTH: f64 = 100.0;

pub struct Ridge {
    /// What a cut along it gains, in nats.
    pub worth: f64,
    /// The row or column that runs along it. There is none for less than a pixel's worth.
    pub line: Option<Line>,
}

impl Ridge {
    /// Empty without an edge map.
    pub fn of_regions(engine: &Engine) -> Result<Vec<Self>> {
        let Engine { features, lattice, exec, model, .. } = engine;
        let Some(edges) = &features.edges else { return Ok(Vec::new()) };
        let mut sums: Vec<[f64; 5]> = memory::zeroed(engine.count())?;
        for (y, edges) in edges.chunks_exact(features.grid.width).enumerate() {
            exec.checkpoint()?;
            let [above, own, below] = [0, 1, 2].map(|dy| lattice.framed_row(y + dy));
            for (x, &edge) in edges.iter().enumerate().filter(|(_, edge)| **edge > 0) {
                let label = own[x + 1];
                if label != NONE && [own[x], own[x + 2], above[x + 1], below[x + 1]] == [label; 4] {
                    let (edge, x, y) = (f64::from(edge) / 255.0, x as f64, y as f64);
                    for (sum, term) in
                        sums[label as usize].iter_mut().zip([1.0, x, y, x * x, y * y])
                    {
                        *sum += edge * edge * term;
                    }
                }
            }
        }
        memory::collect(sums.into_iter().map(|[mass, x, y, xx, yy]| {
            let line = (mass >= 1.0).then(|| match xx - x * x / mass > yy - y * y / mass {
                true => Line::Row((y / mass) as u32 + 1),
                false => Line::Column((x / mass) as u32 + 1),
            });
            Self { worth: WORTH * model.priors.edge_strength * mass, line }
        }))
    }
}
