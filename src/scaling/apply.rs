//! Applying a scaling to every pixel.

use std::ops::Range;

use super::principal::MAX_CHANNELS;
use super::projection::Projection;
use super::{Number, Raster, Scaling};
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Quad, count_present};
use crate::kernels::bands::{DECODED, clear_left_out, round_to_codes};
use crate::kernels::lab::{planes_to_lab, srgb_to_lab};
use crate::{Error, Result, memory};

/// How many bytes of a mask one task handles.
const MASK_PART: usize = 1 << 20;

impl Scaling {
    /// Left-out pixels get zeros, so their original values cannot affect the result.
    pub fn apply(
        &self,
        exec: &Executor,
        raster: &Raster,
        mask: Option<&[bool]>,
    ) -> Result<Features> {
        self.check(raster.bands())?;
        let (Self { srgb, bands, loadings, .. }, vectors) = (self, exec.vectors());
        if let Some(factor) = srgb.filter(|_| self.weights.is_empty()) {
            let features = by_batches(exec, raster, mask, 3, || {
                let mut buffer = [0.0; DECODED];
                move |batch, out: &mut [Quad]| {
                    to_lab(vectors, raster, batch, factor, &mut buffer, out)
                }
            });
            return Ok(Features { is_cielab: true, ..features? });
        }
        // Empty rows keep the places of CIELAB's channels.
        let mut weights = vec![vec![0.0; bands.len()]; self.colours()];
        weights.extend_from_slice(&self.weights);
        let projection = &Projection::new(raster, mask, bands, &weights, loadings);
        by_batches(exec, raster, mask, weights.len(), || {
            let mut scratch = projection.scratch(raster);
            let mut lab = srgb.map(|factor| (factor, [0.0; DECODED], [[0; 4]; DECODED]));
            move |batch: Range<usize>, out: &mut [Quad]| {
                projection.fill(vectors, raster, batch.clone(), &mut scratch, out);
                if let Some((factor, buffer, colours)) = &mut lab {
                    let colours = &mut colours[..batch.len()];
                    to_lab(vectors, raster, batch, *factor, buffer, colours);
                    let pixels = out.chunks_exact_mut(out.len() / colours.len()).zip(colours);
                    pixels.for_each(|(pixel, colour)| pixel[0][..3].copy_from_slice(&colour[..3]));
                }
            }
        })
    }

    /// The number of CIELAB's channels.
    pub(super) fn colours(&self) -> usize {
        if self.srgb.is_some() { 3 } else { 0 }
    }

    fn check(&self, available: usize) -> Result<()> {
        let Self { bands, weights, loadings, .. } = self;
        let fits = available >= self.colours()
            && (1..=MAX_CHANNELS).contains(&(self.colours() + weights.len()))
            && weights.iter().all(|row| row.len() == bands.len())
            && loadings.len() == bands.len()
            && loadings.iter().all(|row| row.len() == loadings[0].len())
            && bands.iter().all(|band| band.index < available);
        let misfit = || Error::Invalid(format!("scaling is not one for {available} bands"));
        fits.then_some(()).ok_or_else(misfit)
    }
}

/// Each task asks `new_filler` for a function that fills one batch of pixels.
fn by_batches<F: FnMut(Range<usize>, &mut [Quad])>(
    exec: &Executor,
    raster: &Raster,
    mask: Option<&[bool]>,
    channels: usize,
    new_filler: impl Fn() -> F + Sync,
) -> Result<Features> {
    let mut features = Features::zeroed(raster.grid(), channels)?;
    let (vectors, quads, lanes) = (exec.vectors(), features.quads(), features.lanes);
    let len = exec.task_len(raster.pixels(), (raster.bands() * quads).div_ceil(4));
    let tasks = features.flat_mut().chunks_mut(len * lanes).enumerate();
    let gaps = exec.map(tasks, |(task, values)| {
        let (first, mut fill, mut gaps) = (task * len, new_filler(), false);
        let mut wide = [[0; 4]; DECODED];
        for batch in raster.batches(first..first + values.len() / lanes) {
            let flat = &mut values[(batch.start - first) * lanes..][..batch.len() * lanes];
            let out = if lanes == 1 { &mut wide[..batch.len()] } else { flat.as_chunks_mut().0 };
            let mask = mask.map_or(&[][..], |mask| &mask[batch.clone()]);
            let missing = mask.len() - count_present(mask);
            gaps |= missing > 0;
            if missing == batch.len() {
                continue;
            }
            fill(batch, out);
            if missing > 0 {
                clear_left_out(vectors, mask, out);
            }
            if lanes == 1 {
                flat.iter_mut().zip(&wide).for_each(|(value, quad)| *value = quad[0]);
            }
        }
        gaps
    })?;
    if let Some(mask) = mask.filter(|_| gaps.contains(&true)) {
        let mut copy = memory::zeroed(mask.len())?;
        let parts = copy.chunks_mut(MASK_PART).zip(mask.chunks(MASK_PART));
        exec.map(parts, |(copy, part)| copy.copy_from_slice(part))?;
        features.mask = Some(copy);
    }
    Ok(features)
}

fn to_lab(
    vectors: Vectors,
    raster: &Raster,
    batch: Range<usize>,
    factor: f64,
    buffer: &mut [f64; DECODED],
    out: &mut [Quad],
) {
    let bytes = raster.number() == Number::U8 && factor == 1.0;
    match (raster.packed(batch.clone()).filter(|_| bytes), raster.bands()) {
        (Some(rgb), 3) => return srgb_to_lab::<3>(vectors, rgb.as_chunks().0, out),
        (Some(rgba), 4) => return srgb_to_lab::<4>(vectors, rgba.as_chunks().0, out),
        _ => {}
    }
    let (mut planes, mut is_complete) = ([[0; DECODED]; 3], true);
    for (band, codes) in planes.iter_mut().enumerate() {
        let codes = &mut codes[..batch.len()];
        if bytes {
            raster.read_bytes(vectors, batch.start, band, codes);
        } else {
            let values = raster.read(vectors, batch.clone(), band, 0.0, buffer);
            is_complete &= round_to_codes(vectors, values, factor, codes);
        }
    }
    // A missing band takes the mean of the pixel's other bands. That is rare, since an image with
    // many gaps is not recognised as sRGB.
    for (i, pixel) in batch.enumerate().filter(|_| !is_complete) {
        let has = [0, 1, 2].map(|band| raster.value(pixel, band, 0.0).is_finite());
        let known = (0..3).filter(|&band| has[band]).map(|band| usize::from(planes[band][i]));
        let mean = known.clone().sum::<usize>() / known.count().max(1);
        (0..3).filter(|&band| !has[band]).for_each(|band| planes[band][i] = mean as u8);
    }
    planes_to_lab(vectors, &planes, out);
}
