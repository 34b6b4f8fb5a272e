//! What a pixel saves by leaving one component of the mixture for another.

use bytemuck::Zeroable;
use fearless_simd::{f32x8, prelude::*};

use super::candidates::Candidates;
use super::indices::{Indices, SPAN};
use super::pixels::{PixelRow, specialise};
use super::records::{Record, total, totals};
use super::sheet::Lane;
use crate::exec::{Vectors, vectorised};

/// A component's cost is a sum of `weight * (coordinate - mean)^2` over a pixel's records, with one
/// of these, a cache line, for each. The coordinate that is always 0 has a mean of 1, so its weight
/// is the cost's constant.
#[derive(Clone, Copy, Debug, Zeroable)]
#[repr(C, align(64))]
pub struct Terms {
    pub mean: Record,
    pub weight: Record,
}

/// The cost that the pixel in column `x` saves, in parts: the twin of what `Gains::price` finds.
pub fn saving(terms: &[Terms], pixels: &PixelRow, x: usize, labels: [u32; 2]) -> Record {
    let (records, mut parts) = (pixels.layout.records, [0.0; 8]);
    for index in 0..records {
        let values = pixels.record(x, index);
        let [before, after] = labels.map(|label| {
            let Terms { mean, weight } = &terms[label as usize * records + index];
            let cost = |i: usize| (values[i] - mean[i]) * (values[i] - mean[i]) * weight[i];
            std::array::from_fn::<_, 8, _>(cost)
        });
        parts = std::array::from_fn(|i| parts[i] + (before[i] - after[i]));
    }
    parts
}

/// The gains of the moves of one subset, in the order in which they were found.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Gains {
    /// The cost that each saves, in parts.
    savings: [Record; SPAN],
    /// What it gains besides, in nats.
    pub rewards: [f32; SPAN],
    /// The moves that gain anything.
    pub winners: Indices,
}

impl Gains {
    /// Prices the moves of every second pixel from column `first`. Each is rewarded with `step` for
    /// each unit of agreement.
    pub fn price<L: Lane>(
        &mut self,
        vectors: Vectors,
        terms: &[Terms],
        (pixels, first): (&PixelRow, usize),
        candidates: &Candidates<L>,
        step: f32,
    ) {
        if vectors.level().is_some() {
            return price(vectors, self, terms, pixels, first, candidates, step);
        }
        for (index, &place) in candidates.found.places().iter().enumerate() {
            self.savings[index] =
                saving(terms, pixels, first + 2 * usize::from(place), candidates.labels(place));
            self.rewards[index] = step * candidates.agreement(place) as f32;
        }
    }

    /// Lists the winners among the first `len` moves.
    pub fn judge(&mut self, vectors: Vectors, len: usize) {
        if vectors.level().is_some() {
            return judge(vectors, self, len);
        }
        let mut masks = [0; SPAN / 8];
        (0..len).for_each(|i| {
            masks[i / 8] |= u64::from(total(self.savings[i]) + self.rewards[i] > 0.0) << (i % 8)
        });
        self.winners.fill(8, len, |index| masks[index]);
    }
}

vectorised!(
    fn price<S: Simd, L: Lane>(
        simd: S,
        gains: &mut Gains,
        terms: &[Terms],
        pixels: &PixelRow,
        first: usize,
        candidates: &Candidates<L>,
        step: f32,
    ) {
        specialise!(pixels.layout, layout => {
            let (pixels, records) = (pixels.starting_at(first, layout), layout.records);
            for (index, &place) in candidates.found.places().iter().enumerate() {
                let (x, [from, to]) = (2 * usize::from(place), candidates.labels(place));
                let mut sum = f32x8::splat(simd, 0.0);
                for record in 0..records {
                    let values = pixels.vector(simd, x, record);
                    let before = cost(values, &terms[from as usize * records + record]);
                    let saved = before - cost(values, &terms[to as usize * records + record]);
                    sum = if record == 0 { saved } else { sum + saved };
                }
                gains.savings[index] = sum.to_array();
                gains.rewards[index] = f32::from_bits(candidates.agreement(place) as u32);
            }
        });
        // Converting them one by one would take a tenth of the time.
        let groups = gains.rewards.as_chunks_mut::<16>().0.iter_mut();
        for rewards in groups.take(candidates.found.places().len().div_ceil(16)) {
            rewards.iter_mut().for_each(|reward| *reward = step * reward.to_bits() as i32 as f32);
        }
    }
);

vectorised!(
    fn judge<S: Simd>(simd: S, gains: &mut Gains, len: usize) {
        let Gains { savings, rewards, winners } = gains;
        winners.fill(
            8,
            len.min(SPAN),
            #[inline(always)]
            |eight| {
                let savings = &savings.as_chunks::<8>().0[eight];
                let saved = totals(|i| f32x8::load_array_ref(simd, &savings[i]));
                let gains = saved + f32x8::load_array(simd, rewards.as_chunks().0[eight]);
                gains.simd_gt(0.0).to_bitmask()
            },
        )
    }
);

#[inline]
fn cost<S: Simd>(values: f32x8<S>, terms: &Terms) -> f32x8<S> {
    let offsets = values - f32x8::load_array(values.simd, terms.mean);
    offsets * offsets * f32x8::load_array(values.simd, terms.weight)
}
