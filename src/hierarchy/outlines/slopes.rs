//! The gradient of the image and of two reductions, at every pixel.

use crate::bass::layers::{Layer, pyramid};
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::math::round_to_i16;
use crate::kernels::slopes::{Slopes, combine, take_roots};
use crate::kernels::sobel::Derivatives;
use crate::labels::{Lattice, NONE};
use crate::{Result, memory};

/// `gradient` is that of the image itself. The left-out pixels of `features` are overwritten.
pub fn slopes(
    exec: &Executor,
    features: &mut Features,
    gradient: &[u16],
    edges: Option<&[f32]>,
) -> Result<Vec<Slopes>> {
    let (coarse, finer) = pyramid(exec, features, 2)?;
    let [full, middle] = &finer[..] else { unreachable!("two finer layers") };
    let (middle_roots, coarse_roots) = (roots(exec, middle)?, roots(exec, &coarse)?);
    let (grid, halved, vectors) = (full.features.grid, middle.features.grid, exec.vectors());
    let (width, coarse_width) = (grid.width, coarse.features.grid.width);
    let shifts = [full.block[0] - 1, full.block[0] + middle.block[0] - 2];

    let mut slopes = memory::zeroed::<Slopes>(grid.pixels())?;
    let rows = exec.task_len(grid.rows(), width);
    exec.try_map(slopes.chunks_mut(rows * width).enumerate(), |(strip, slopes)| {
        let mut fine = memory::zeroed(width)?;
        for (y, slopes) in (strip * rows..).zip(slopes.chunks_exact_mut(width)) {
            take_roots(vectors, &gradient[y * width..], &mut fine);
            let middle_row = grid.block_of_row(full.block, y);
            let coarse =
                &coarse_roots[halved.block_of_row(middle.block, middle_row) * coarse_width..];
            let middle = &middle_roots[middle_row * halved.width..];
            combine(vectors, [&fine, middle, coarse], shifts, slopes);
            for (slopes, edge) in
                slopes.iter_mut().zip(edges.map_or(&[][..], |it| &it[y * width..]))
            {
                slopes[3] = round_to_i16(255.0 * edge) as u8;
            }
        }
        Ok(())
    })?;
    Ok(slopes)
}

fn roots(exec: &Executor, layer: &Layer) -> Result<Vec<u8>> {
    let (features, vectors) = (&*layer.features, exec.vectors());
    let (grid, width) = (features.grid, features.grid.width);
    let present = Lattice::from_rows(exec, grid, |y, row| {
        let pixels = row.iter_mut().zip(features.mask_row(y).unwrap_or_default());
        pixels.for_each(|(label, &has_data)| *label = if has_data { 0 } else { NONE });
    })?;
    let mut roots = memory::zeroed(grid.pixels())?;
    let rows = exec.task_len(grid.rows(), width * features.channels);
    exec.try_map(roots.chunks_mut(rows * width).enumerate(), |(strip, roots)| {
        let (mut derivatives, mut lengths) =
            (Derivatives::new(features, &present)?, memory::zeroed(width)?);
        for (y, roots) in (strip * rows..).zip(roots.chunks_exact_mut(width)) {
            derivatives.compute(vectors, y, &mut lengths);
            take_roots(vectors, &lengths, roots);
        }
        Ok(())
    })?;
    Ok(roots)
}
