//! An image at half the resolution.

use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad, UNIT};

/// CIELAB units of texture for a range of lightness of 1.
const TEXTURE_GAIN: f32 = 4.0;

/// The means of the 2x2 blocks, without a mask. An odd last row or column counts twice.
///
/// `with_texture` adds a channel, where the last quad has room for it: the square root of each
/// block's range of lightness, which tells apart surfaces that have the same mean colour.
pub fn halve(exec: &Executor, fine: &Features, with_texture: bool) -> Result<Features> {
    let with_texture = with_texture && !fine.channels.is_multiple_of(4);
    let channels = fine.channels + usize::from(with_texture);
    let mut coarse = Features::zeroed(fine.height.div_ceil(2), fine.width.div_ceil(2), channels)?;
    let (quads, len, vectors) = (fine.quads(), coarse.width * fine.quads(), exec.vectors());
    exec.for_bands(&mut coarse.values, len, |first, band| {
        vectors.run(
            #[inline(always)]
            || {
                for (y, row) in (first..).zip(band.chunks_exact_mut(len)) {
                    let rows = [fine.row(2 * y), fine.row((2 * y + 1).min(fine.height - 1))];
                    match (quads, with_texture.then_some(fine.channels % 4)) {
                        (1, None) => halve_rows(rows, row, 1, None),
                        (1, Some(3)) => halve_rows(rows, row, 1, Some(3)),
                        (1, Some(1)) => halve_rows(rows, row, 1, Some(1)),
                        (_, texture_lane) => halve_rows(rows, row, quads, texture_lane),
                    }
                }
            },
        );
    })?;
    Ok(coarse)
}

#[inline(always)]
fn halve_rows(
    [upper, lower]: [&[Quad]; 2],
    out: &mut [Quad],
    quads: usize,
    texture_lane: Option<usize>,
) {
    let (whole, odd) = out.split_at_mut(upper.len() / (2 * quads) * quads);
    let blocks = upper.chunks_exact(2 * quads).zip(lower.chunks_exact(2 * quads));
    for (out, (upper, lower)) in whole.chunks_exact_mut(quads).zip(blocks) {
        reduce(
            [&upper[..quads], &upper[quads..], &lower[..quads], &lower[quads..]],
            out,
            texture_lane,
        );
    }
    if !odd.is_empty() {
        let (upper, lower) = (&upper[2 * whole.len()..], &lower[2 * whole.len()..]);
        reduce([upper, upper, lower, lower], odd, texture_lane);
    }
}

#[inline(always)]
fn reduce([a, b, c, d]: [&[Quad]; 4], out: &mut [Quad], texture_lane: Option<usize>) {
    for (quad, out) in out.iter_mut().enumerate() {
        for lane in 0..4 {
            let sum = i32::from(a[quad][lane])
                + i32::from(b[quad][lane])
                + i32::from(c[quad][lane])
                + i32::from(d[quad][lane]);
            out[lane] = ((sum + 2) >> 2) as i16;
        }
    }
    if let Some(lane) = texture_lane {
        let [a, b, c, d] = [a[0][0], b[0][0], c[0][0], d[0][0]];
        let range = a.max(b).max(c.max(d)).abs_diff(a.min(b).min(c.min(d)));
        let texture = (f32::from(range) * UNIT).sqrt() * TEXTURE_GAIN;
        // Adding 2^23 leaves the nearest integer in the mantissa, and vectorises as `as` does not.
        out[out.len() - 1][lane] = (texture + 8_388_608.0).to_bits() as i16;
    }
}
