//! An image at half the resolution.

use crate::exec::Executor;
use crate::image::{Features, Grid, Quad, UNIT};
use crate::{Result, memory};

/// CIELAB units of texture for a range of lightness of 1.
const TEXTURE_GAIN: f32 = 4.0;

/// The means of the 2x2 blocks, without a mask. An odd last row or column counts twice. A block has its
/// strongest edge, and the zone of its first pixel.
///
/// `with_texture` adds a channel, where the last quad has room for it: the square root of each
/// block's range of lightness, which tells apart surfaces that have the same mean colour.
pub fn halve(exec: &Executor, fine: &Features, with_texture: bool) -> Result<Features> {
    let with_texture = with_texture && !fine.channels.is_multiple_of(4);
    let channels = fine.channels + usize::from(with_texture);
    let mut coarse = Features::zeroed(
        Grid::plane(fine.grid.height.div_ceil(2), fine.grid.width.div_ceil(2)),
        channels,
    )?;
    (coarse.has_texture, coarse.noise) = (with_texture, fine.noise.clone());
    let (quads, len, vectors) = (fine.quads(), coarse.grid.width * fine.quads(), exec.vectors());
    exec.for_bands(&mut coarse.values, len, |first, band| {
        vectors.run(
            #[inline(always)]
            || {
                for (y, row) in (first..).zip(band.chunks_exact_mut(len)) {
                    let rows = [fine.row(2 * y), fine.row((2 * y + 1).min(fine.grid.height - 1))];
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
    let highest = |[a, b, c, d]: [u8; 4]| a.max(b).max(c.max(d));
    coarse.edges = fine
        .edges
        .as_ref()
        .map(|map| halve_map(exec, map, fine.grid.width, highest))
        .transpose()?;
    coarse.zones = fine
        .zones
        .as_ref()
        .map(|map| halve_map(exec, map, fine.grid.width, |block| block[0]))
        .transpose()?;
    Ok(coarse)
}

fn halve_map<T: bytemuck::Pod + Send + Sync>(
    exec: &Executor,
    map: &[T],
    width: usize,
    pick: impl Fn([T; 4]) -> T + Sync,
) -> Result<Vec<T>> {
    let (height, len) = (map.len() / width, width.div_ceil(2));
    let mut coarse = memory::zeroed(height.div_ceil(2) * len)?;
    exec.for_bands(&mut coarse, len, |first, band| {
        for (y, row) in (first..).zip(band.chunks_exact_mut(len)) {
            let [upper, lower] =
                [2 * y, (2 * y + 1).min(height - 1)].map(|y| map[y * width..][..width].chunks(2));
            for (out, (upper, lower)) in row.iter_mut().zip(upper.zip(lower)) {
                *out = pick([upper[0], upper[upper.len() - 1], lower[0], lower[lower.len() - 1]]);
            }
        }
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

/// Works on whole quads, which the compiler vectorises better than their lanes.
#[inline(always)]
fn reduce([a, b, c, d]: [&[Quad]; 4], out: &mut [Quad], texture_lane: Option<usize>) {
    const SIGNS: u64 = 0x8000_8000_8000_8000;
    const EVEN_LANES: u64 = 0x0000_FFFF_0000_FFFF;
    let unsigned = |quad: Quad| bytemuck::cast::<_, u64>(quad) ^ SIGNS;
    let texture = texture_lane.map(|lane| {
        let [a, b, c, d] =
            [a[0], b[0], c[0], d[0]].map(|quad| (unsigned(quad) >> shift_of(0) & 0xFFFF) as i32);
        let range = a.max(b).max(c.max(d)) - a.min(b).min(c.min(d));
        let texture = (range as f32 * UNIT).sqrt() * TEXTURE_GAIN;
        // Adding 2^23 leaves the nearest integer in the mantissa, and vectorises as `as` does not.
        u64::from((texture + 8_388_608.0).to_bits() & 0xFFFF) << shift_of(lane)
    });
    let quads = out.len();
    for (quad, out) in out.iter_mut().enumerate() {
        let [a, b, c, d] = [a[quad], b[quad], c[quad], d[quad]].map(unsigned);
        let mean = |shift: u32| {
            let lanes = |quad: u64| quad >> shift & EVEN_LANES;
            ((lanes(a) + lanes(b) + lanes(c) + lanes(d) + 0x2_0000_0002) >> 2 & EVEN_LANES) << shift
        };
        let texture = texture.filter(|_| quad + 1 == quads).unwrap_or(0);
        *out = bytemuck::cast((mean(0) | mean(16)) ^ SIGNS | texture);
    }
}

const fn shift_of(lane: usize) -> usize {
    16 * if cfg!(target_endian = "little") { lane } else { 3 - lane }
}
