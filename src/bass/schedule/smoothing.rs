//! Smoothing an image whose pixels differ mostly by noise, so that borders do not follow the noise.
//!
//! A neighbour that differs by far more than the noise is passed over, so clear edges stay sharp.

use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Patches, UNIT, Variation};
use crate::{Result, memory};

tuned! {
    /// Noisiness is the typical difference between neighbours, over that between pixels half a
    /// superpixel apart. Smoothing sets in at the first value, and is at its fullest at the second.
    CLEAN = 0.54;
    NOISY = 0.9;
    /// A difference of so many typical ones is an edge.
    EDGE = 8.0;
    /// The weight of each neighbour at the fullest, at distance 1 and then at distance 2.
    NEAR_WEIGHT = 0.34;
    FAR_WEIGHT = 0.31;
}
/// The least distance for that comparison. Smaller superpixels are not smoothed.
const LEAST_DISTANCE: f64 = 2.5;
/// A drawing has no noise, however fine its marks.
const LEAST_GRAININESS: f64 = 0.05;
/// Weights are in fixed point with so many bits.
const WEIGHT_BITS: u32 = 16;

/// `area` is the mean area of a superpixel.
pub fn smooth_noise(exec: &Executor, features: &mut Features, area: f64) -> Result<()> {
    let distance = area.sqrt() / 2.0;
    if distance < LEAST_DISTANCE {
        return Ok(());
    }
    let patches = Patches::new(features, area);
    let [near, far] = [1.0, distance].map(|at| patches.variation(at));
    let total = |channels: &[Variation]| channels.iter().map(|found| found.nearby).sum::<f64>();
    let noisiness = total(&near) / total(&far);
    let amount = (noisiness - CLEAN.get()) / (NOISY.get() - CLEAN.get());
    if amount.is_nan() || amount <= 0.0 || near[0].graininess < LEAST_GRAININESS {
        return Ok(());
    }
    let edge = (EDGE.get()
        * near.iter().fold(0.0, |most, found| found.nearby.max(most))
        * f64::from(UNIT)) as i16;
    if let Some(mask) = &features.mask {
        // No neighbour comes near this value.
        let left_out = features
            .values
            .chunks_mut(features.channels.div_ceil(4))
            .zip(mask)
            .filter(|(_, has)| !**has);
        left_out
            .for_each(|(pixel, _)| pixel.as_flattened_mut()[..features.channels].fill(i16::MIN));
    }
    let mut other = memory::zeroed(features.values.len())?;
    let levels = [(1, NEAR_WEIGHT.get(), 2.0 * amount), (2, FAR_WEIGHT.get(), 2.0 * amount - 1.0)];
    for (reach, fullest, amount) in levels.into_iter().filter(|level| level.2 > 0.0) {
        let weight = (fullest * amount.min(1.0) * f64::from(1 << WEIGHT_BITS)) as i16;
        for [dx, dy] in [[reach, 0], [0, reach]] {
            let filter = Filter {
                features,
                shift: [4 * features.quads() * dx, dy],
                weight,
                edge: edge.min(i16::MAX / 4),
            };
            filter.apply(exec, other.as_flattened_mut())?;
            std::mem::swap(&mut features.values, &mut other);
        }
    }
    Ok(())
}

/// Moves each value towards the two that lie `shift` before and after it: so many lanes or rows.
#[derive(Clone, Copy)]
struct Filter<'a> {
    features: &'a Features,
    shift: [usize; 2],
    weight: i16,
    edge: i16,
}

impl Filter<'_> {
    fn apply(&self, exec: &Executor, out: &mut [i16]) -> Result<()> {
        let (Self { features, shift: [across, down], .. }, vectors) = (*self, exec.vectors());
        let len = 4 * features.quads() * features.width;
        exec.for_bands(out, len, |first, band| {
            for (y, out) in (first..).zip(band.chunks_exact_mut(len)) {
                let rows = [y.saturating_sub(down), y, (y + down).min(features.height - 1)];
                let [before, own, after] = rows.map(|y| features.row(y).as_flattened());
                out.copy_from_slice(own);
                let inner = len.saturating_sub(across);
                vectors.run(
                    #[inline(always)]
                    || {
                        self.pull(&mut out[len - inner..], &own[len - inner..], before);
                        self.pull(out, own, &after[len - inner..]);
                    },
                );
            }
        })
    }

    #[inline(always)]
    fn pull(&self, out: &mut [i16], own: &[i16], neighbours: &[i16]) {
        for ((out, &own), &neighbour) in out.iter_mut().zip(own).zip(neighbours) {
            let difference = neighbour.saturating_sub(own);
            let kept = if (-self.edge..=self.edge).contains(&difference) { difference } else { 0 };
            let doubled = ((i32::from(2 * kept) * i32::from(self.weight)) >> WEIGHT_BITS) as i16;
            *out = out.saturating_add((doubled + 1) >> 1);
        }
    }
}
