//! Smoothing an image whose pixels differ mostly by noise, so that borders do not follow the noise.
//!
//! A neighbour that differs by far more than the noise is passed over, so clear edges stay sharp.

use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Patches, UNIT, Variation};
use crate::{Result, memory};

tuned! {
    /// Noisiness is the typical difference between neighbours, divided by that between pixels half
    /// a superpixel apart. Smoothing starts at `CLEAN`, and reaches full strength at `NOISY`.
    CLEAN = 0.66;
    NOISY = 0.9;
    /// A difference of more than this many times the typical one is an edge.
    EDGE = 7.0;
    /// The weight of each neighbour at full strength, at distance 1 and at distance 2.
    NEAR_WEIGHT = 0.34;
    FAR_WEIGHT = 0.31;
}
/// The least distance between the far pixels in the measure of noisiness. At a shorter one, fine
/// texture would be taken for noise.
const LEAST_DISTANCE: f64 = 9.0;
/// For smaller superpixels nothing is smoothed, since they need all the detail.
const LEAST_AREA: f64 = 25.0;
/// An image of less graininess is a drawing, which has no noise however fine its marks are.
const LEAST_GRAININESS: f64 = 0.05;
/// The noise reported to the priors is the typical difference between neighbours, times the amount
/// of smoothing. This caps that factor, for an image of pure noise.
const MOST_NOISE_SHARE: f64 = 1.3;
/// The cap on the threshold for an edge, in fixed point. Left-out pixels are set to `i16::MIN`, so
/// they always differ by more, and are never averaged in.
const MOST_EDGE: i32 = 100 * UNIT as i32;
/// The image is filtered in up to `PARTS` parts, each of at least about `LEAST_PART` values.
const PARTS: usize = 12;
const LEAST_PART: usize = 1 << 18;
/// Weights are in fixed point with so many bits.
const WEIGHT_BITS: u32 = 12;

/// `area` is the mean area of a superpixel.
pub fn smooth_noise(exec: &Executor, features: &mut Features, area: f64) -> Result<()> {
    let (grid, face) = (features.grid, features.grid.face(area));
    if face < LEAST_AREA {
        return Ok(());
    }
    let patches = Patches::new(features, area);
    let (near, distance) = (patches.variation(1.0), (face.sqrt() / 2.0).max(LEAST_DISTANCE));
    let amount_at = |distance: f64| {
        let far = patches.variation(distance);
        // Weighted so that the channels that vary most count most.
        let weighted = |by: &[Variation]| {
            by.iter().zip(&far).map(|(a, b)| a.nearby * b.nearby * b.nearby).sum::<f64>()
        };
        (weighted(&near) / weighted(&far) - CLEAN.get()) / (NOISY.get() - CLEAN.get())
    };
    let amount = amount_at(distance);
    if amount.is_nan() || amount <= 0.0 || near[0].graininess < LEAST_GRAININESS {
        return Ok(());
    }
    // A regular pattern whose period is that distance looks like noise there, but not at half of
    // it.
    if amount_at(distance / 2.0) <= 0.0 {
        return Ok(());
    }
    let edge = (EDGE.get()
        * near.iter().fold(0.0, |most, found| found.nearby.max(most))
        * f64::from(UNIT)) as i32;
    if let Some(mask) = &features.mask {
        let left_out = features
            .values
            .as_flattened_mut()
            .chunks_mut(features.lanes)
            .zip(mask)
            .filter(|(_, has)| !**has);
        left_out.for_each(|(pixel, _)| pixel[..features.channels].fill(i16::MIN));
    }
    features.noise = near.iter().map(|found| found.nearby * amount.min(MOST_NOISE_SHARE)).collect();
    let levels = [(1, NEAR_WEIGHT.get(), 2.0 * amount), (2, FAR_WEIGHT.get(), 2.0 * amount - 1.0)];
    for (reach, fullest, amount) in levels.into_iter().filter(|level| level.2 > 0.0) {
        for axis in 0..grid.axes() {
            // The same spread in space is fewer pixels along a coarse axis.
            let share = amount.min(1.0) / (grid.spacing[axis] * grid.spacing[axis]);
            let weight = (fullest * share * f64::from(1 << WEIGHT_BITS)) as i32;
            let shift = std::array::from_fn(|other| if other == axis { reach } else { 0 });
            let filter = Filter { shift, weight, edge: edge.min(MOST_EDGE) };
            filter.apply(exec, features)?;
        }
    }
    Ok(())
}

/// Moves each value towards the two that lie `shift` before and after it.
#[derive(Clone, Copy)]
struct Filter {
    shift: [isize; 3],
    weight: i32,
    edge: i32,
}

impl Filter {
    /// Filters part by part, to avoid a copy of the whole image. A part is written back only after
    /// the next one is filtered, since that one reads its original values.
    fn apply(&self, exec: &Executor, features: &mut Features) -> Result<()> {
        let (grid, len) = (features.grid, features.lanes * features.grid.width);
        let reach = self.shift[1] as usize + self.shift[2] as usize * grid.height;
        let rows = grid.rows().div_ceil(PARTS).max(LEAST_PART / len).max(reach).min(grid.rows());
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
                    vectors.run(
                        #[inline(always)]
                        || match lanes {
                            1 => self.pull(out, own, neighbours, 1),
                            4 => self.pull(out, own, neighbours, 4),
                            _ => self.pull(out, own, neighbours, lanes),
                        },
                    );
                }
            }
        })
    }

    #[inline(always)]
    fn pull(&self, out: &mut [i16], own: &[i16], neighbours: &[i16], lanes: usize) {
        let pixels = out.chunks_exact_mut(lanes).zip(own.chunks_exact(lanes));
        for ((out, own), neighbour) in pixels.zip(neighbours.chunks_exact(lanes)) {
            let step = |lane: usize| i32::from(neighbour[lane]) - i32::from(own[lane]);
            let steepest = (0..lanes).fold(0, |steepest, lane| step(lane).abs().max(steepest));
            let weight = if steepest <= self.edge { self.weight } else { 0 };
            for (lane, out) in out.iter_mut().enumerate() {
                *out += ((step(lane) * weight + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS) as i16;
            }
        }
    }
}
