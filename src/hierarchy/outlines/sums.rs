//! The exact sums of the slopes within each leaf, and of what lies along each border.

use super::slopes::slopes;
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};
use crate::kernels::slopes::{ROOT_UNIT, Slopes, add_slopes};
use crate::labels::Lattice;
use crate::regions::{Pairs, Sides, Window, map_each, strip_height, sum_by_region};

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
    pub ends: Vec<[u32; 2]>,
    pub outlines: Vec<OutlineSums>,
}

/// `core` is the window without its halo, and
/// `gradient` is the image's. The left-out pixels of `features` are overwritten.
pub fn sums(
    exec: &Executor,
    features: &mut Features,
    (window, core): (&Window, &Lattice),
    gradient: &[u16],
    edges: Option<&[f32]>,
) -> Result<Sums> {
    let slopes = &slopes(exec, features, gradient, edges)?;
    let (ends, outlines) = along(exec, features, window, slopes)?;
    Ok(Sums { slopes: within(exec, (core, window.regions), slopes)?, ends, outlines })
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

fn within(
    exec: &Executor,
    (lattice, count): (&Lattice, usize),
    slopes: &[Slopes],
) -> Result<Vec<[i64; 4]>> {
    let (step, width, vectors) = (strip_height(lattice, 4), lattice.width(), exec.vectors());
    let strips = slopes.chunks(step * width).enumerate();
    let totals =
        sum_by_region::<_, (), _>(exec, lattice, count, 1, strips, |(index, strip), ledger| {
            for (y, row) in (index * step..).zip(strip.chunks_exact(width)) {
                let (runs, sums) = ledger.enter(y)?;
                add_slopes(vectors, row, runs, sums);
            }
            Ok(())
        })?;
    Ok(totals.summaries)
}

fn along(
    exec: &Executor,
    features: &Features,
    window: &Window,
    slopes: &[Slopes],
) -> Result<(Vec<[u32; 2]>, Vec<OutlineSums>)> {
    let (grid, quads, lanes) = (features.grid, features.quads(), features.lanes);
    let values = features.values.as_flattened();
    let weights = grid.spacing.map(|step| ((LARGEST_FACE / step).round() as u32).max(1));
    let measure = |sides: &Sides, sums: &mut [OutlineSums]| {
        let (first, stride) = (sides.row * grid.width, grid.strides()[sides.axis]);
        let core = window.columns(sides.row);
        for (sums, x) in sums.iter_mut().zip(sides.columns()) {
            let (own, next) = (first + x, first + x + stride);
            let mut squares = [0f32; 4];
            for quad in 0..quads {
                let (a, b) = (features.quad(own, quad), features.quad(next, quad));
                for lane in 0..4 {
                    let step = f32::from(a[lane]) - f32::from(b[lane]);
                    squares[lane] += step * step;
                }
            }
            let step = (squares.iter().sum::<f32>().sqrt() * UNIT).sqrt() as u32;
            let tone = i32::from(values[own * lanes]) + i32::from(values[next * lanes]);
            let [fine, middle, coarse, edge] =
                std::array::from_fn(|i| u32::from(slopes[own][i].max(slopes[next][i])));
            let tone = (tone + TONE_OFFSET) as u32;
            let weight = weights[sides.axis] * u32::from(core.contains(&x));
            let face = [1, fine, middle, coarse, middle * middle, tone, step, edge];
            *sums = face.map(|value| u64::from(value * weight));
        }
    };
    let pairs = Pairs::scan(exec, window.lattice, window.regions, None, Some(&measure))?;
    let (order, sums) = (pairs.ascending(exec, window.regions)?, pairs.sums());
    let ends = map_each(exec, &order, |&pair| pairs.ends()[pair as usize])?;
    Ok((ends, map_each(exec, &order, |&pair| sums[pair as usize])?))
}
