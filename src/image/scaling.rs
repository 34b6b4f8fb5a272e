//! The map from an image's own units to features, and its application to every pixel.

use std::ops::Range;

use super::band::Band;
use super::components::MAX_CHANNELS;
use super::lab::{fixed, planes_to_lab, srgb_to_lab};
use super::linear::add_scaled;
use super::raster::{BATCH, Number, Raster};
use super::{Features, Quad};
use crate::exec::{Executor, Vectors};
use crate::{Error, Result, memory};

/// In CIELAB units: the most that fixed point holds.
const LIMIT: f32 = 511.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Scaling {
    /// The first three bands, times `factor`, are 8-bit sRGB.
    Srgb { factor: f64 },
    /// Each channel is a sum of the standardised `bands`, weighted by its row of `weights`.
    Linear { bands: Vec<Band>, weights: Vec<Vec<f32>> },
}

impl Scaling {
    /// Left-out pixels get zeros, so that what they held cannot matter.
    pub fn apply(
        &self,
        exec: &Executor,
        raster: &Raster,
        mask: Option<&[bool]>,
    ) -> Result<Features> {
        let [height, width, _] = raster.shape();
        let (channels, work) = match self {
            Self::Srgb { .. } => (3, 1),
            Self::Linear { bands, weights } => {
                (weights.len(), 1 + bands.len() * weights.len() / 16)
            }
        };
        self.check(raster.bands())?;
        let mut features = Features::zeroed(height, width, channels)?;
        let (vectors, quads) = (exec.vectors(), features.quads());
        let len = exec.task_len(raster.pixels(), work);
        exec.map(features.values.chunks_mut(len * quads).enumerate(), |(task, values)| {
            let first = task * len;
            let mut scratch = Scratch::new(channels);
            for batch in raster.batches(first..first + values.len() / quads) {
                let out = &mut values[(batch.start - first) * quads..][..batch.len() * quads];
                let mask = mask.map(|mask| &mask[batch.clone()]);
                vectors.run(
                    #[inline(always)]
                    || self.fill(vectors, raster, batch, mask, &mut scratch, out),
                );
            }
        })?;
        if let Some(mask) = mask.filter(|mask| mask.chunks(4096).any(has_gap)) {
            features.mask = Some(memory::collect(mask.iter().copied())?);
        }
        Ok(features)
    }

    fn check(&self, available: usize) -> Result<()> {
        let fits = match self {
            Self::Srgb { .. } => available >= 3,
            Self::Linear { bands, weights } => {
                (1..=MAX_CHANNELS).contains(&weights.len())
                    && weights.iter().all(|row| row.len() == bands.len())
                    && bands.iter().all(|band| band.index < available)
            }
        };
        let misfit = || Error::Invalid(format!("scaling is not one for {available} bands"));
        fits.then_some(()).ok_or_else(misfit)
    }

    #[inline(always)]
    fn fill(
        &self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        mask: Option<&[bool]>,
        scratch: &mut Scratch,
        out: &mut [Quad],
    ) {
        if mask.is_some_and(|mask| !mask.iter().fold(false, |any, &present| any | present)) {
            return;
        }
        match self {
            Self::Srgb { factor } => scratch.srgb(vectors, raster, batch, *factor, out),
            Self::Linear { bands, weights } => {
                scratch.project(vectors, raster, batch, bands, weights);
                scratch.pack(out);
            }
        }
        if let Some(mask) = mask.filter(|mask| has_gap(mask)) {
            clear_left_out(mask, out);
        }
    }
}

/// One batch on its way.
struct Scratch {
    values: [f64; BATCH],
    standard: [f32; BATCH],
    codes: [[u8; BATCH]; 3],
    /// Whole quads of channels.
    sums: Vec<[f32; BATCH]>,
}

impl Scratch {
    fn new(channels: usize) -> Self {
        let sums = vec![[0.0; BATCH]; channels.next_multiple_of(4)];
        Self { values: [0.0; BATCH], standard: [0.0; BATCH], codes: [[0; BATCH]; 3], sums }
    }

    #[inline(always)]
    fn srgb(
        &mut self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        factor: f64,
        out: &mut [Quad],
    ) {
        let bytes = raster.number() == Number::U8 && factor == 1.0;
        if let Some(rgb) = raster.packed(batch.clone()).filter(|_| bytes && raster.bands() == 3) {
            return srgb_to_lab::<3>(vectors, rgb.as_chunks().0, out);
        }
        for (band, codes) in self.codes.iter_mut().enumerate() {
            if bytes {
                raster.read_bytes(batch.start, band, &mut codes[..batch.len()]);
                continue;
            }
            let values = raster.read(vectors, batch.clone(), band, 0.0, &mut self.values);
            for (code, value) in codes.iter_mut().zip(values) {
                // Adding 2^23 leaves the nearest integer in the mantissa.
                *code = (clamp((value * factor) as f32, 0.0, 255.0) + 8_388_608.0).to_bits() as u8;
            }
        }
        planes_to_lab(vectors, self.codes.each_ref().map(|codes| &codes[..]), out);
    }

    #[inline(always)]
    fn project(
        &mut self,
        vectors: Vectors,
        raster: &Raster,
        batch: Range<usize>,
        bands: &[Band],
        weights: &[Vec<f32>],
    ) {
        let standard = &mut self.standard[..batch.len()];
        self.sums[..weights.len()].iter_mut().for_each(|sums| sums[..batch.len()].fill(0.0));
        for (i, &band) in bands.iter().enumerate() {
            let values =
                raster.read(vectors, batch.clone(), band.index, band.origin, &mut self.values);
            for (standard, &value) in standard.iter_mut().zip(values) {
                *standard = band.standardise(value);
            }
            for (sums, weights) in self.sums.iter_mut().zip(weights) {
                add_scaled(sums, weights[i], standard);
            }
        }
    }

    #[inline(always)]
    fn pack(&self, out: &mut [Quad]) {
        let groups = self.sums.as_chunks::<4>().0;
        let mut packed = [0u64; BATCH];
        for (quad, [a, b, c, d]) in groups.iter().enumerate() {
            let lane = |sums: &[f32; BATCH], i: usize| fixed(clamp(sums[i], -LIMIT, LIMIT));
            for (i, packed) in packed.iter_mut().enumerate().take(out.len() / groups.len()) {
                let (low, high) = (lane(a, i) | lane(b, i) << 16, lane(c, i) | lane(d, i) << 16);
                *packed = (u64::from(low) | u64::from(high) << 32).to_le();
            }
            let packed: &[Quad] = bytemuck::cast_slice(&packed);
            if groups.len() == 1 {
                out.copy_from_slice(&packed[..out.len()]);
            } else {
                let places = out.chunks_exact_mut(groups.len());
                places.zip(packed).for_each(|(pixel, packed)| pixel[quad] = *packed);
            }
        }
    }
}

/// NaN gives `low`.
#[inline(always)]
fn clamp(value: f32, low: f32, high: f32) -> f32 {
    let value = if value > low { value } else { low };
    if value < high { value } else { high }
}

#[inline(always)]
fn has_gap(mask: &[bool]) -> bool {
    !mask.iter().fold(true, |all, &present| all & present)
}

#[inline(always)]
fn clear_left_out(mask: &[bool], out: &mut [Quad]) {
    let quads = out.len() / mask.len();
    if quads == 1 {
        for (quad, &present) in out.iter_mut().zip(mask) {
            *quad = bytemuck::cast(bytemuck::cast::<_, u64>(*quad) * u64::from(present));
        }
    } else {
        let left_out = out.chunks_exact_mut(quads).zip(mask).filter(|(_, present)| !**present);
        left_out.for_each(|(pixel, _)| pixel.fill([0; 4]));
    }
}
