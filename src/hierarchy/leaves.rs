//! All that the hierarchy needs from the pixels: the leaves' sums, and their borders' strength.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::kernels::colours::add_with_derivatives;
use crate::kernels::sobel::Derivatives;
use crate::labels::Lattice;
use crate::regions::{
    Border, FULL_STRENGTH, Totals, borders, borders_on_map, strip_height, sum_by_region,
};
use crate::stats::ColourSums;
use crate::{Result, memory};

/// The edge term reaches 1 at this many times the mean gradient.
const SATURATION: u64 = 8;

pub struct Leaves {
    /// The sums of each quad of channels, then those of the derivatives.
    pub totals: Totals<ColourSums>,
    pub borders: Vec<Border>,
    /// The weight of a border divided by its length, where the edge term is 1.
    pub full_strength: u64,
    /// The length of the gradient at each pixel, in fixed point.
    pub gradient: Vec<u16>,
}

impl Leaves {
    pub fn measure(
        exec: &Executor,
        features: &Features,
        lattice: &Lattice,
        count: usize,
        edges: Option<&[f32]>,
    ) -> Result<Self> {
        let (vectors, grid, quads) = (exec.vectors(), &features.grid, features.quads());
        let (step, width) = (strip_height(lattice, 4 * features.channels), grid.width);
        let mut gradient = memory::zeroed::<u16>(grid.pixels())?;
        let gradient_sum = AtomicU64::new(0);
        let strips = gradient.chunks_mut(step * width).enumerate();
        let stride = quads + 1 + usize::from(grid.is_volume);
        let totals: Totals<_> =
            sum_by_region(exec, (lattice, count), stride, strips, |(index, strip), ledger| {
                let mut derivatives = Derivatives::new(features, lattice)?;
                let mut widened =
                    memory::zeroed::<Quad>(if features.is_narrow() { width } else { 0 })?;
                let mut sum = 0;
                for (y, magnitudes) in (index * step..).zip(strip.chunks_exact_mut(width)) {
                    sum += derivatives.compute(vectors, y, magnitudes);
                    let greys = widened.iter_mut().zip(features.flat_row(y));
                    greys.for_each(|(quad, &grey)| *quad = [grey, 0, 0, 0]);
                    let pixels = if features.is_narrow() { &widened[..] } else { features.row(y) };
                    let Derivatives { in_plane, in_depth, .. } = &derivatives;
                    let (runs, sums) = ledger.enter(y)?;
                    add_with_derivatives(vectors, pixels, quads, in_plane, in_depth, runs, sums);
                }
                gradient_sum.fetch_add(sum, Relaxed);
                Ok(())
            })?;

        let (borders, full_strength) = if let Some(edges) = edges {
            (borders_on_map(exec, lattice, count, grid.spacing, edges)?, FULL_STRENGTH)
        } else {
            let area: u64 = totals.shapes.iter().map(|shape| shape.area).sum();
            let cap = (SATURATION * gradient_sum.into_inner() / area.max(1)).max(1);
            let strength = |pixel: usize| u64::from(gradient[pixel]).min(cap);
            (
                borders(exec, lattice, count, grid.spacing, |a, b| strength(a) + strength(b))?,
                2 * cap,
            )
        };
        Ok(Self { totals, borders, full_strength, gradient })
    }
}
