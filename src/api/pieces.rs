//! The connected pieces of a mask.

use std::ops::Range;

use crate::exec::Executor;
use crate::image::Grid;
use crate::labels::NONE;
use crate::regions::Pieces;
use crate::{Result, memory};

/// Clears the pieces of `mask` that meet none of the `seeds`, which are ranges of (x, y, z). A
/// piece lies within one of the `zones`, which are numbered from -1.
pub fn keep_pieces(
    exec: &Executor,
    grid: Grid,
    mask: &mut [bool],
    zones: Option<&[i32]>,
    seeds: &[[Range<usize>; 3]],
) -> Result<()> {
    let pieces = Pieces::of_rows(exec, &grid, &|y, row| {
        let first = y * grid.width;
        let zones = zones.map_or(&[][..], |zones| &zones[first..]);
        row.fill(0);
        row.iter_mut().zip(zones).for_each(|(label, zone)| *label = (zone + 1) as u32);
        for (label, &is_inside) in row.iter_mut().zip(&mask[first..]) {
            *label = if is_inside { *label } else { NONE };
        }
    })?;
    let mut is_seeded = memory::filled(pieces.list.len(), false)?;
    for [xs, ys, zs] in seeds {
        for y in zs.clone().flat_map(|z| ys.clone().map(move |y| z * grid.height + y)) {
            for (run, piece) in pieces.row(y) {
                is_seeded[piece as usize] |=
                    xs.start < run.end as usize && xs.end > run.start as usize;
            }
        }
    }
    exec.for_strips(mask, grid.width, |first, strip| {
        for (y, row) in (first..).zip(strip.chunks_exact_mut(grid.width)) {
            for (run, _) in pieces.row(y).filter(|&(_, piece)| !is_seeded[piece as usize]) {
                row[run.start as usize..run.end as usize].fill(false);
            }
        }
    })
}
