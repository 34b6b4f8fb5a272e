//! Smoothing an image whose pixels differ mostly by noise, so that borders do not follow the noise.
//!
//! How much depends on the image alone, and rises smoothly from nothing. A neighbour that differs by
//! far more than the noise is passed over, so whatever stands clear of the noise stays sharp.

use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::kernels::smoothing::{Pull, WEIGHT_BITS};
use crate::variation::{Patches, Roughness};
use crate::{Result, memory};

tuned! {
    /// Smoothing starts at a noisiness of `CLEAN`, and reaches full strength at `NOISY`.
    CLEAN = 0.62;
    NOISY = 0.87;
    /// A difference of this many times the noise is an edge.
    EDGE = 6.5;
    /// The share of the noise that is left after the nearest neighbours have had their full weight.
    NOISE_LEFT = 0.443;
    /// The weight of each neighbour at full strength, at distance 1 and at distance 2.
    NEAR_WEIGHT = 0.34;
    FAR_WEIGHT = 0.31;
}
/// The patches that measure the noise have the proportions of a region of this area.
const PATCH_AREA: f64 = 1000.0;
/// Along a coarse axis the weights fall with this power of the spacing. With 2, which gives the same
/// spread in space, regions in noise would stretch along the fine axes.
const COARSE_POWER: f64 = 1.5;
/// The cap on the threshold for an edge, in fixed point. Left-out pixels are set to `i16::MIN`, so
/// they always differ by more, and are never averaged in.
const MOST_EDGE: i32 = 100 * UNIT as i32;
/// The image is filtered in up to `MOST_PARTS` parts, each of at least about `LEAST_PART` values.
const MOST_PARTS: usize = 40;
const LEAST_PART: usize = 1 << 18;

pub fn smooth_noise(exec: &Executor, features: &mut Features) -> Result<()> {
    let Roughness { noisiness, noise, graininess } =
        Patches::new(exec, features, PATCH_AREA).roughness()?;
    let amount = ((noisiness - CLEAN.get()) / (NOISY.get() - CLEAN.get())).clamp(0.0, 1.0);
    features.graininess = graininess;
    if amount == 0.0 {
        return Ok(());
    }
    if let Some(mask) = &features.mask {
        let left_out = features
            .values
            .as_flattened_mut()
            .chunks_mut(features.lanes)
            .zip(mask)
            .filter(|(_, has)| !**has);
        left_out.for_each(|(pixel, _)| pixel[..features.channels].fill(i16::MIN));
    }
    let (grid, edge) = (features.grid, EDGE.get() * noise.iter().copied().fold(0.0, f64::max));
    features.noise = noise.iter().map(|noise| noise * amount).collect();
    let levels = [
        (1, NEAR_WEIGHT.get(), 2.0 * amount, edge),
        (2, FAR_WEIGHT.get(), 2.0 * amount - 1.0, edge * NOISE_LEFT.get()),
    ];
    for (reach, fullest, amount, edge) in levels.into_iter().filter(|level| level.2 > 0.0) {
        for axis in 0..grid.axes() {
            let share = amount.min(1.0) / libm::pow(grid.spacing[axis], COARSE_POWER);
            let weight = (fullest * share * f64::from(1 << WEIGHT_BITS)) as i32;
            let shift = std::array::from_fn(|other| if other == axis { reach } else { 0 });
            let pull = Pull { weight, edge: MOST_EDGE.min((edge * f64::from(UNIT)) as i32) };
            Filter { shift, pull }.apply(exec, features)?;
        }
    }
    Ok(())
}

/// Moves each value towards the two that lie `shift` before and after it.
#[derive(Clone, Copy)]
struct Filter {
    shift: [isize; 3],
    pull: Pull,
}

impl Filter {
    /// Filters part by part, to avoid a copy of the whole image. A part is written back only after
    /// the next one is filtered, since that one reads its original values.
    fn apply(&self, exec: &Executor, features: &mut Features) -> Result<()> {
        let (grid, len) = (features.grid, features.lanes * features.grid.width);
        let reach = self.shift[1] as usize + self.shift[2] as usize * grid.height;
        let rows =
            grid.rows().div_ceil(MOST_PARTS).max(LEAST_PART / len).max(reach).min(grid.rows());
        let (mut part, mut last): (Vec<i16>, Vec<i16>) =
            (memory::zeroed(rows * len)?, memory::zeroed(rows * len)?);
        for top in (0..grid.rows() + rows).step_by(rows) {
            part.truncate(grid.rows().saturating_sub(top) * len);
            self.filter_rows(exec, features, top, &mut part)?;
            if let Some(before) = top.checked_sub(rows) {
                let written = &mut features.flat_mut()[before * len..][..last.len()];
                exec.for_strips(written, len, |first, strip| {
                    strip.copy_from_slice(&last[first * len..][..strip.len()])
                })?;
            }
            std::mem::swap(&mut part, &mut last);
        }
        Ok(())
    }

    fn filter_rows(
        &self,
        exec: &Executor,
        features: &Features,
        top: usize,
        out: &mut [i16],
    ) -> Result<()> {
        let ([across, down, deep], vectors) = (self.shift, exec.vectors());
        let (lanes, len) = (features.lanes, features.lanes * features.grid.width);
        let skipped = len.min(across as usize * lanes);
        exec.for_strips(out, len, |first, strip| {
            for (y, out) in (top + first..).zip(strip.chunks_exact_mut(len)) {
                let rows =
                    [-1, 0, 1].map(|sign| features.grid.towards(y, sign * deep, sign * down));
                let [before, own, after] = rows.map(|y| features.flat_row(y));
                out.copy_from_slice(own);
                for (start, neighbours) in [(skipped, before), (0, &after[skipped..])] {
                    let (out, own) = (&mut out[start..], &own[start..]);
                    self.pull.apply(vectors, out, own, neighbours, lanes);
                }
            }
        })
    }
}
