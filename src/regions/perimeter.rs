//! The length of a region's outline, or the area of its surface.
//!
//! In an image it is scikit-image's estimate: the length of a path through the centres of the rim,
//! that is, of the pixels with a side on something else. In a volume, the exposed faces are counted.

use std::f64::consts::PI;

use super::Window;
use crate::exec::Executor;
use crate::kernels::rims::{count_alike, keep_rim};
use crate::labels::Lattice;
use crate::{Result, memory};

/// In an image, sixths of steps along x, along y and diagonally. In a volume, faces across x, y
/// and z. The last entry is unused.
pub type Steps = [i64; 4];

/// A neighbour's offset in planes, rows and columns, and its weight in a pixel's code.
type Neighbour = ([isize; 3], u8);

const SIDES: [Neighbour; 4] = [([0, 0, -1], 1), ([0, 0, 1], 1), ([0, -1, 0], 3), ([0, 1, 0], 3)];
const CORNERS: [Neighbour; 4] =
    [([0, -1, -1], 9), ([0, -1, 1], 9), ([0, 1, -1], 9), ([0, 1, 1], 9)];
const FACES: [Neighbour; 2] = [([-1, 0, 0], 9), ([1, 0, 0], 9)];
/// The code of a pixel whose four `SIDES` are alike.
const INSIDE: u8 = 8;

/// The window needs a halo of two pixels.
pub fn outline_steps(exec: &Executor, window: &Window) -> Result<Vec<Steps>> {
    let (lattice, grid, vectors) = (window.lattice, *window.lattice.grid(), exec.vectors());
    let mut codes = memory::zeroed(grid.pixels())?;
    let steps_of = if grid.is_volume {
        encode(exec, lattice, &[&SIDES[..], &FACES].concat(), &mut codes)?;
        exposed_faces
    } else {
        encode(exec, lattice, &SIDES, &mut codes)?;
        let rim = Lattice::from_rows(exec, grid, |y, rim| {
            keep_rim(vectors, lattice.row(y), &codes[y * grid.width..], INSIDE, rim);
        })?;
        encode(exec, &rim, &[SIDES, CORNERS].concat(), &mut codes)?;
        steps_of_path
    };
    let table: [[u32; 4]; 256] = std::array::from_fn(|code| {
        steps_of([code % 3, code / 3 % 3, code / 9].map(|it| it as u32))
    });
    window.sum_runs(exec, 1, 1, |run, sums: &mut [Steps]| {
        let add = |sum: [u32; 4], &code: &u8| {
            std::array::from_fn(|i| sum[i] + table[usize::from(code)][i])
        };
        let steps = codes[run.pixels].iter().fold([0; 4], add);
        sums[0].iter_mut().zip(steps).for_each(|(sum, more)| *sum += i64::from(more));
    })
}

/// Gives each pixel the total weight of its `neighbours` that have its label, or 0 if it has none.
fn encode(
    exec: &Executor,
    lattice: &Lattice,
    neighbours: &[Neighbour],
    codes: &mut [u8],
) -> Result<()> {
    let (width, vectors) = (lattice.width(), exec.vectors());
    exec.for_strips(codes, width, |first, strip| {
        for (y, codes) in (first..).zip(strip.chunks_exact_mut(width)) {
            codes.fill(0);
            for &([dz, dy, dx], weight) in neighbours {
                let other = &lattice.framed_beside(y, dz, dy)[(1 + dx) as usize..];
                count_alike(vectors, lattice.row(y), other, weight, codes);
            }
        }
    })
}

fn exposed_faces(alike: [u32; 3]) -> [u32; 4] {
    let [x, y, z] = alike.map(|count| 2u32.saturating_sub(count));
    [x, y, z, 0]
}

/// A pixel's part of the path, given its neighbours on the rim along x, along y and diagonally.
fn steps_of_path([x, y, diagonal]: [u32; 3]) -> [u32; 4] {
    match (x + y, diagonal) {
        (sides @ 2..=3, 0..=2) => [6 * x / sides, 6 * y / sides, 0, 0],
        (1, 1..=2) => [3 * x, 3 * y, 3, 0],
        (0, 2) | (1, 3) => [0, 0, 6, 0],
        _ => [0; 4],
    }
}

/// `spacing` has an entry for each axis of the array.
pub fn perimeter(steps: &Steps, spacing: &[f64]) -> f64 {
    let [a, b, c, _] = steps.map(|count| count as f64);
    match *spacing {
        [y, x] => a / 6.0 * x + b / 6.0 * y + c / 6.0 * libm::hypot(x, y),
        [z, y, x] => a * y * z + b * x * z + c * x * y,
        _ => unreachable!("two or three axes"),
    }
}

/// 1 for a perfect disc or ball, and for a region too small to have a perimeter.
pub fn compactness(area: f64, perimeter: f64, axes: usize) -> f64 {
    let depth = area / perimeter;
    match axes {
        _ if perimeter == 0.0 => 1.0,
        2 => 4.0 * PI * depth / perimeter,
        _ => 36.0 * PI * depth * depth / perimeter,
    }
}
