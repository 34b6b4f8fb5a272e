//! All that the hierarchy needs from the pixels: the leaves' sums, and their borders' strength.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::derivatives::Derivatives;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::{Lattice, RunFinder};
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
        let totals = sum_by_region(exec, count, stride, strips, |(index, strip), ledger| {
            let mut finder = RunFinder::new(vectors, width)?;
            let mut derivatives = Derivatives::new(features, lattice)?;
            let mut widened = memory::zeroed::<Quad>(if features.is_narrow() { width } else { 0 })?;
            vectors.run(
                #[inline(always)]
                || {
                    for (y, magnitudes) in (index * step..).zip(strip.chunks_exact_mut(width)) {
                        derivatives.compute(y, magnitudes);
                        let row = grid.locate(y);
                        let pixels = if features.is_narrow() {
                            widened
                                .iter_mut()
                                .zip(features.flat_row(y))
                                .for_each(|(quad, &grey)| quad[0] = grey);
                            &widened[..]
                        } else {
                            features.row(y)
                        };
                        for run in finder.runs(lattice, y) {
                            let columns = run.start as usize..run.end as usize;
                            add_run(ledger.enter(row, run)?, pixels, quads, &derivatives, columns);
                        }
                    }
                    gradient_sum.fetch_add(strip.iter().map(|&g| u64::from(g)).sum(), Relaxed);
                    Ok(())
                },
            )
        })?;

        let (borders, full_strength) = if let Some(edges) = edges {
            (borders_on_map(exec, lattice, grid.spacing, edges)?, FULL_STRENGTH)
        } else {
            let area: u64 = totals.shapes.iter().map(|shape| shape.area).sum();
            let cap = (SATURATION * gradient_sum.into_inner() / area.max(1)).max(1);
            let strength = |pixel: usize| u64::from(gradient[pixel]).min(cap);
            (borders(exec, lattice, grid.spacing, |a, b| strength(a) + strength(b))?, 2 * cap)
        };
        Ok(Self { totals, borders, full_strength })
    }
}

/// Adds some `columns` of a row of pixels, each of so many `quads`, and of its derivatives.
#[inline(always)]
fn add_run(
    sums: &mut [ColourSums],
    row: &[Quad],
    quads: usize,
    derivatives: &Derivatives,
    columns: Range<usize>,
) {
    let ([first, others @ ..], [in_plane, in_depth @ ..]) = sums.split_at_mut(quads) else {
        return;
    };
    let pixels = &row[columns.start * quads..columns.end * quads];
    // The copies stay in registers.
    let (mut colour, mut slope) = (*first, *in_plane);
    for (x, derivative) in derivatives.in_plane[columns.clone()].iter().enumerate() {
        let Some(quad) = pixels.get(x * quads) else { break };
        add_pixel(&mut colour, quad);
        add_pixel(&mut slope, derivative);
    }
    (*first, *in_plane) = (colour, slope);
    for (quad, sums) in (1..).zip(others) {
        pixels.chunks_exact(quads).for_each(|pixel| add_pixel(sums, &pixel[quad]));
    }
    if let [sums] = in_depth {
        derivatives.in_depth[columns].iter().for_each(|quad| add_pixel(sums, quad));
    }
}

/// Faster than adding `ColourSums::of_pixel`, since a quad behind a reference widens in one load.
#[inline(always)]
fn add_pixel(sums: &mut ColourSums, quad: &Quad) {
    for (lane, &value) in quad.iter().enumerate() {
        sums.values[lane] += i64::from(value);
        sums.squares[lane] += i64::from(value) * i64::from(value);
    }
}
