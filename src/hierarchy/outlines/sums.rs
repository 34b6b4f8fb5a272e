//! The exact sums of the slopes within each leaf, and of what lies along each border.

use std::array::from_fn;

use bytemuck::Zeroable;

use super::slopes::slopes;
use crate::Result;
use crate::exec::{Executor, prefetch};
use crate::image::{Features, Grid, UNIT};
use crate::kernels::indices::SPAN;
use crate::kernels::slopes::{ROOT_UNIT, Slopes, add_slopes};
use crate::kernels::steps::{Steps, find_steps};
use crate::regions::{Border, Sides, Window, collect, sorted_pairs, strip_height, sum_by_region};

/// The largest face of a pixel counts so many times in the sums along a border.
const LARGEST_FACE: f64 = 64.0;
/// Added to the sum of two pixels' first channels, so that it is positive.
const TONE_OFFSET: i32 = 1 << 16;

/// The faces of a border, and the sums behind an `Outline`'s means.
pub type OutlineSums = [u64; 8];

#[derive(Default)]
pub struct Sums {
    pub slopes: Vec<[i64; 4]>,
    /// The leaves that touch, in ascending order, and the sums along their borders.
    pub borders: Vec<Border>,
    pub outlines: Vec<OutlineSums>,
}

/// `gradient` is the image's. The left-out pixels of `features` are overwritten.
///
/// The borders have their length and weight only if the gradient has a `cap`. That needs square
/// pixels, and no `edges`.
pub fn sums(
    exec: &Executor,
    features: &mut Features,
    window: &Window,
    (gradient, cap): (&[u16], Option<u32>),
    edges: Option<&[f32]>,
) -> Result<Sums> {
    let slopes = &slopes(exec, features, gradient, edges)?;
    let (ends, mut outlines) = along(exec, (features, window), slopes, (gradient, cap))?;
    let borders = ends.into_iter().zip(&mut outlines).map(|(regions, sums)| {
        let found = cap.map_or([0; 2], |_| [sums[0], std::mem::take(&mut sums[7])]);
        let [length, weight] = found.map(|sum| sum as f64 / LARGEST_FACE);
        Border { regions, length, weight }
    });
    let borders = collect(exec, borders)?;
    Ok(Sums { slopes: within(exec, window, slopes)?, borders, outlines })
}

/// A border's size, and its means.
pub(super) fn means(grid: &Grid, &[faces, ref sums @ ..]: &OutlineSums) -> (f32, [f32; 7]) {
    let share = 1.0 / faces as f64;
    let [fine, middle, coarse, square, tone, step, edge] = sums.map(|it| it as f64 * share);
    let (root, unit) = (f64::from(ROOT_UNIT), f64::from(UNIT));
    let tone = (tone - f64::from(TONE_OFFSET)) / (2.0 * unit);
    let [fine, middle, coarse] = [fine, middle, coarse].map(|slope| slope / root);
    let means = [fine, middle, coarse, square / (root * root), tone, step / unit, edge / 255.0];
    let face = grid.spacing.iter().product::<f64>() / LARGEST_FACE;
    ((faces as f64 * face) as f32, means.map(|mean| mean as f32))
}

fn within(exec: &Executor, window: &Window, slopes: &[Slopes]) -> Result<Vec<[i64; 4]>> {
    let (step, width) = (strip_height(window.lattice, 4), window.lattice.width());
    let strips = slopes.chunks(step * width).enumerate();
    let totals = sum_by_region::<_, (), _>(
        exec,
        window,
        window.regions,
        1,
        strips,
        |(index, strip), ledger| {
            for (y, row) in (index * step..).zip(strip.chunks_exact(width)) {
                let (runs, sums) = ledger.enter(y)?;
                add_slopes(row, runs, sums);
            }
            Ok(())
        },
    )?;
    Ok(totals.summaries)
}

/// With a `cap`, the `gradient` on both sides of each face takes the place of the edge map.
fn along(
    exec: &Executor,
    (features, window): (&Features, &Window),
    slopes: &[Slopes],
    (gradient, cap): (&[u16], Option<u32>),
) -> Result<(Vec<[u32; 2]>, Vec<OutlineSums>)> {
    let (grid, lanes, vectors) = (features.grid, features.lanes, exec.vectors());
    let values = features.values.as_flattened();
    let weights = grid.spacing.map(|step| ((LARGEST_FACE / step).round() as u32).max(1));
    let measure = |sides: &Sides, sums: &mut [OutlineSums]| {
        let (first, stride) = (sides.row * grid.width, grid.strides()[sides.axis]);
        if sides.axis == 0 {
            let soon = first + sides.start + grid.strides()[grid.axes() - 1] + grid.width;
            let soon = soon.min(slopes.len())..(soon + SPAN.min(grid.width)).min(slopes.len());
            prefetch(&values[soon.start * lanes..soon.end * lanes]);
            prefetch(&slopes[soon.clone()]);
            prefetch(&gradient[soon]);
        }
        let (weight, mut steps) = (weights[sides.axis], Steps::zeroed());
        find_steps(vectors, features, first + sides.start, stride, sides.places, &mut steps);
        for ((sums, x), step) in sums.iter_mut().zip(sides.columns()).zip(&steps.roots) {
            let (own, next) = (first + x, first + x + stride);
            let tone = i32::from(values[own * lanes]) + i32::from(values[next * lanes]);
            let (ours, theirs) = (slopes[own], slopes[next]);
            let [fine, middle, coarse, edge] = from_fn(|i| u32::from(ours[i].max(theirs[i])));
            let strength =
                |cap: u32| cap.min(gradient[own].into()) + cap.min(gradient[next].into());
            let (tone, last) = ((tone + TONE_OFFSET) as u32, cap.map_or(edge, strength));
            let face = [1, fine, middle, coarse, middle * middle, tone, *step, last];
            *sums = face.map(|value| u64::from(value * weight));
        }
        window.clear_halo(sides, sums);
    };
    sorted_pairs(exec, window.lattice, window.regions, &measure)
}
