//! All that the hierarchy needs from the pixels: the leaves' sums, and their borders' strength.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::appearance::Sums;
use super::derivatives::Derivatives;
use crate::exec::Executor;
use crate::graph::{FULL_STRENGTH, Pair, Totals, band_height, borders, borders_on_map, tally};
use crate::image::{Features, Quad};
use crate::labels::{Lattice, RunFinder};
use crate::{Result, memory};

/// The edge term reaches 1 at this many times the mean gradient.
const SATURATION: u64 = 8;

pub struct Leaves {
    /// The sums of each quad of channels, then those of the derivatives.
    pub totals: Totals<Sums>,
    pub borders: Vec<Pair>,
    /// The weight that a pixel side adds to its border where the edge term is 1.
    pub full_strength: u64,
}

impl Leaves {
    pub fn measure(
        exec: &Executor,
        features: &Features,
        lattice: &Lattice,
        count: usize,
        edges: Option<&[f32]>,
    ) -> Result<Self> {
        let (vectors, width, quads) = (exec.vectors(), features.grid.width, features.quads());
        let step = band_height(lattice, 4 * features.channels);
        let mut gradient = memory::zeroed::<u16>(features.grid.height * width)?;
        let gradient_sum = AtomicU64::new(0);
        let bands = gradient.chunks_mut(step * width).enumerate();
        let totals = tally::<Sums, _>(exec, count, quads + 1, bands, |(index, band), ledger| {
            let mut finder = RunFinder::new(vectors, width)?;
            let mut derivatives = Derivatives::new(features, lattice)?;
            vectors.run(
                #[inline(always)]
                || {
                    for (y, magnitudes) in (index * step..).zip(band.chunks_exact_mut(width)) {
                        derivatives.compute(y, magnitudes);
                        for run in finder.runs(lattice, y) {
                            let (start, end) = (run.start as usize, run.end as usize);
                            let pixels = &features.row(y)[start * quads..end * quads];
                            add_run(ledger.enter(y, run)?, pixels, &derivatives.quads[start..end]);
                        }
                    }
                    gradient_sum.fetch_add(band.iter().map(|&g| u64::from(g)).sum(), Relaxed);
                    Ok(())
                },
            )
        })?;

        let (borders, full_strength) = if let Some(edges) = edges {
            (borders_on_map(exec, lattice, edges)?, FULL_STRENGTH)
        } else {
            let area: u64 = totals.shapes.iter().map(|shape| shape.area).sum();
            let cap = (SATURATION * gradient_sum.into_inner() / area.max(1)).max(1);
            let strength = |pixel: usize| u64::from(gradient[pixel]).min(cap);
            (borders(exec, lattice, |a, b| strength(a) + strength(b))?, 2 * cap)
        };
        Ok(Self { totals, borders, full_strength })
    }
}

#[inline(always)]
fn add_run(sums: &mut [Sums], pixels: &[Quad], derivatives: &[Quad]) {
    let [first, others @ .., slopes] = sums else { return };
    let quads = 1 + others.len();
    // The copies stay in registers.
    let (mut colour, mut slope) = (*first, *slopes);
    for (x, derivative) in derivatives.iter().enumerate() {
        let Some(quad) = pixels.get(x * quads) else { break };
        colour.add(quad);
        slope.add(derivative);
    }
    (*first, *slopes) = (colour, slope);
    for (quad, sums) in (1..).zip(others) {
        pixels[quad..].iter().step_by(quads).for_each(|quad| sums.add(quad));
    }
}
