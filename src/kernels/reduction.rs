//! An image at the next lower resolution.

use fearless_simd::{Level, dispatch, prelude::*};

use super::math::{ROUNDING_BIAS, round_to_i16};
use crate::exec::Executor;
use crate::image::{Features, Grid, Quad, UNIT};
use crate::{Result, memory};

/// The factor on the root of a block's range of lightness, which gives its texture in CIELAB units.
const TEXTURE_GAIN: f32 = 4.0;
/// Added to every range: 1 in CIELAB units, as it appears under the root. The root is so steep at 0
/// that the steps of an 8-bit ramp would otherwise count as stripes of texture.
const LEAST_RANGE: f32 = UNIT * UNIT;

/// Downsamples to the mean of each block. The result has no mask. An odd last plane, row or column
/// counts twice. A block takes the maximum of the edge map, and the zone of its first pixel.
///
/// `with_texture` adds a channel, where the last quad has room for it: the square root of each
/// block's range of lightness, which tells apart surfaces that have the same mean colour.
pub fn reduce(exec: &Executor, fine: &Features, with_texture: bool) -> Result<Features> {
    let with_texture = with_texture && !fine.channels.is_multiple_of(4);
    let (grid, block) = (fine.grid, fine.grid.block());
    let mut coarse = Features::zeroed(grid.reduced(), fine.channels + usize::from(with_texture))?;
    (coarse.has_texture, coarse.noise) = (with_texture, fine.noise.clone());
    coarse.graininess = fine.graininess;
    let (quads, len, vectors) = (fine.quads(), coarse.grid.width * coarse.lanes, exec.vectors());
    exec.for_strips(coarse.flat_mut(), len, |first, strip| {
        vectors.run(
            #[inline(always)]
            || {
                for (y, out) in (first..).zip(strip.chunks_exact_mut(len)) {
                    let rows = grid.rows_of_block(block, y).map(|y| fine.flat_row(y));
                    if fine.is_narrow() {
                        reduce_grey(rows, block[0], out, with_texture);
                        continue;
                    }
                    let ([a, b, c, d], out) =
                        (rows.map(|row| row.as_chunks().0), out.as_chunks_mut().0);
                    // The usual cases get code of their own.
                    match (block, quads, with_texture.then_some(fine.channels % 4)) {
                        ([2, _, 1], 1, lane) => {
                            let done = vectors
                                .level()
                                .map_or(0, |level| halve_rows(level, [a, b], out, lane));
                            reduce_rows(
                                [&a[2 * done..], &b[2 * done..]],
                                2,
                                &mut out[done..],
                                1,
                                lane,
                            )
                        }
                        ([2, _, 1], _, lane) => reduce_rows([a, b], 2, out, quads, lane),
                        (_, _, lane) => reduce_rows([a, b, c, d], block[0], out, quads, lane),
                    }
                }
            },
        );
    })?;
    let highest = |row: &mut [u8], edges: &[u8]| {
        let blocks = row.iter_mut().zip(edges.chunks(block[0]));
        blocks.for_each(|(out, part)| *out = part[0].max(part[part.len() - 1]).max(*out));
    };
    let first = |row: &mut [u32], zones: &[u32]| {
        row.iter_mut().zip(zones.iter().step_by(block[0])).for_each(|(out, &zone)| *out = zone);
    };
    coarse.edges =
        fine.edges.as_ref().map(|map| reduce_map(exec, map, grid, 4, highest)).transpose()?;
    coarse.zones =
        fine.zones.as_ref().map(|map| reduce_map(exec, map, grid, 1, first)).transpose()?;
    Ok(coarse)
}

/// Downsamples an edge map or zones. For each coarse row, it calls `add(coarse row, fine row)` on
/// at most the first `rows` of the fine rows that it covers.
fn reduce_map<T: bytemuck::Pod + Send + Sync>(
    exec: &Executor,
    map: &[T],
    grid: Grid,
    rows: usize,
    add: impl Fn(&mut [T], &[T]) + Sync,
) -> Result<Vec<T>> {
    let (block, reduced) = (grid.block(), grid.reduced());
    let mut coarse = memory::zeroed(reduced.pixels())?;
    exec.for_strips(&mut coarse, reduced.width, |first, strip| {
        for (y, row) in (first..).zip(strip.chunks_exact_mut(reduced.width)) {
            let rows = &grid.rows_of_block(block, y)[..rows.min(2 * block[2])];
            rows.iter().for_each(|y| add(row, &map[y * grid.width..][..grid.width]));
        }
    })?;
    Ok(coarse)
}

/// The vector twin of `reduce_rows`, for 2 x 2 pixels of one quad. Returns how many blocks it did.
#[inline(never)]
fn halve_rows(
    level: Level,
    rows: [&[Quad]; 2],
    out: &mut [Quad],
    texture_lane: Option<usize>,
) -> usize {
    dispatch!(level, simd => halve_with(simd, rows, out, texture_lane))
}

#[inline(always)]
fn halve_with<S: Simd>(
    simd: S,
    [upper, lower]: [&[Quad]; 2],
    out: &mut [Quad],
    texture_lane: Option<usize>,
) -> usize {
    let blocks = S::u64s::LEN;
    let (texture_bits, shift) = texture_lane.map_or((0, 0), |lane| (0xFFFF, shift_of(lane) as u32));
    let inputs = upper.chunks_exact(2 * blocks).zip(lower.chunks_exact(2 * blocks));
    let done = inputs.len() * blocks;
    for (out, (upper, lower)) in out.chunks_exact_mut(blocks).zip(inputs) {
        let mut corners = [S::i16s::splat(simd, 0); 4];
        for (corners, row) in corners.chunks_exact_mut(2).zip([upper, lower]) {
            let (front, back) = row.as_flattened().split_at(4 * blocks);
            let front: S::u64s = S::i16s::from_slice(simd, front).bitcast();
            let (left, right) =
                front.deinterleave(S::i16s::from_slice(simd, back).bitcast::<S::u64s>());
            (corners[0], corners[1]) = (left.bitcast(), right.bitcast());
        }
        // The two lowest bits are added apart, so that nothing overflows.
        let [a, b, c, d] = corners;
        let rest = ((a & 3) + (b & 3) + (c & 3) + (d & 3) + 2) >> 2;
        let mean = (a >> 2) + (b >> 2) + (c >> 2) + (d >> 2) + rest;
        let ranges: S::u64s = (a.max(b).max(c.max(d)) - a.min(b).min(c.min(d))).bitcast();
        let range =
            S::f32s::float_from((ranges >> shift_of(0) as u32 & 0xFFFF).bitcast::<S::i32s>());
        let texture: S::u64s =
            ((range * UNIT + LEAST_RANGE).sqrt() * TEXTURE_GAIN + ROUNDING_BIAS).bitcast();
        (mean | ((texture & texture_bits) << shift).bitcast::<S::i16s>())
            .store_slice(out.as_flattened_mut());
    }
    done
}

/// A block is `across` columns of each of the `rows`.
#[inline(always)]
fn reduce_rows<const ROWS: usize>(
    rows: [&[Quad]; ROWS],
    across: usize,
    out: &mut [Quad],
    quads: usize,
    texture_lane: Option<usize>,
) {
    let (whole, odd) = out.split_at_mut(rows[0].len() / (across * quads) * quads);
    let len = across * whole.len();
    let mut blocks = rows.map(|row| row[..len].chunks_exact(across * quads));
    for out in whole.chunks_exact_mut(quads) {
        let block = blocks.each_mut().map(|row| row.next().unwrap_or_default());
        let block = block.map(|part| [&part[..quads], &part[(across - 1) * quads..]]);
        reduce_block(block.as_flattened(), out, texture_lane);
    }
    if !odd.is_empty() {
        reduce_block(rows.map(|row| [&row[len..]; 2]).as_flattened(), odd, texture_lane);
    }
}

/// Works on whole quads, which the compiler vectorises better than their lanes.
#[inline(always)]
fn reduce_block(pixels: &[&[Quad]], out: &mut [Quad], texture_lane: Option<usize>) {
    const SIGNS: u64 = 0x8000_8000_8000_8000;
    const EVEN_LANES: u64 = 0x0000_FFFF_0000_FFFF;
    let unsigned = |quad: Quad| bytemuck::cast::<_, u64>(quad) ^ SIGNS;
    let texture = texture_lane.map(|lane| {
        let values = pixels.iter().map(|it| (unsigned(it[0]) >> shift_of(0) & 0xFFFF) as i32);
        let range = values.clone().fold(0, i32::max) - values.fold(0xFFFF, i32::min);
        u64::from(texture(range) as u16) << shift_of(lane)
    });
    let (quads, count) = (out.len(), pixels.len() as u64);
    for (quad, out) in out.iter_mut().enumerate() {
        let mean = |shift: u32| {
            let sum: u64 = pixels.iter().map(|it| unsigned(it[quad]) >> shift & EVEN_LANES).sum();
            ((sum + count / 2 * 0x1_0000_0001) >> count.ilog2() & EVEN_LANES) << shift
        };
        let texture = texture.filter(|_| quad + 1 == quads).unwrap_or(0);
        *out = bytemuck::cast((mean(0) | mean(16)) ^ SIGNS | texture);
    }
}

/// `reduce_rows` for one value a pixel. `out` has one value a pixel too, or a quad `with_texture`.
#[inline(always)]
fn reduce_grey([a, b, c, d]: [&[i16]; 4], across: usize, out: &mut [i16], with_texture: bool) {
    const COLUMNS: usize = 128;
    let lanes = if with_texture { 4 } else { 1 };
    for (start, out) in (0..).step_by(COLUMNS).zip(out.chunks_mut(COLUMNS / across * lanes)) {
        // The sum, the least and the greatest of each column.
        let (mut columns, len) = ([[0; COLUMNS + 1]; 3], COLUMNS.min(a.len() - start));
        let [a, b, c, d] = [a, b, c, d].map(|row| &row[start..start + len]);
        for x in 0..len {
            let [a, b, c, d] = [a[x], b[x], c[x], d[x]].map(i32::from);
            columns[0][x] = a + b + c + d;
            (columns[1][x], columns[2][x]) = (a.min(b).min(c.min(d)), a.max(b).max(c.max(d)));
        }
        columns.iter_mut().for_each(|column| column[len] = column[len - 1]);
        let block = |across: usize, i: usize| {
            let [sum, low, high] =
                columns.each_ref().map(|it| [it[across * i], it[across * i + across - 1]]);
            let range = high[0].max(high[1]) - low[0].min(low[1]);
            [((sum[0] + sum[1] + 4) >> 3) as i16, texture(range), 0, 0]
        };
        match (with_texture, across) {
            (true, 2) => {
                (0..COLUMNS / 2).zip(out.as_chunks_mut().0).for_each(|(i, out)| *out = block(2, i))
            }
            (true, _) => (0..).zip(out.as_chunks_mut().0).for_each(|(i, out)| *out = block(1, i)),
            (false, _) => (0..).zip(out).for_each(|(i, out)| *out = block(across, i)[0]),
        }
    }
}

#[inline]
fn texture(range: i32) -> i16 {
    // Adding 2^23 leaves the nearest integer in the mantissa. Unlike `as`, this vectorises.
    round_to_i16((range as f32 * UNIT + LEAST_RANGE).sqrt() * TEXTURE_GAIN)
}

/// The range of a block whose texture has this square.
pub fn range_of_texture(square: f32) -> f32 {
    (square / (TEXTURE_GAIN * TEXTURE_GAIN) - LEAST_RANGE) / UNIT
}

const fn shift_of(lane: usize) -> usize {
    16 * if cfg!(target_endian = "little") { lane } else { 3 - lane }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::{Dice, place};

    #[test]
    fn every_width_gives_the_mean_and_the_texture_of_each_block() {
        let mut dice = Dice::new(30);
        for case in 0..60 {
            let grid = dice.grid(if case % 3 == 0 { 9 } else { 50 }, case % 3 == 0);
            let mut fine = Features::zeroed(grid, [1, 3, 4, 6][case % 4]).unwrap();
            let (channels, lanes, block) = (fine.channels, fine.lanes, grid.block());
            let pixels = fine.flat_mut().chunks_mut(lanes);
            pixels.for_each(|pixel| pixel[..channels].fill_with(|| dice.below(1 << 16) as i16));
            for (_, vectors) in Vectors::available() {
                let coarse =
                    reduce(&Executor::new(Some(1)).with_vectors(vectors), &fine, true).unwrap();
                for (at, channel) in
                    (0..coarse.grid.pixels()).flat_map(|at| (0..channels).map(move |it| (at, it)))
                {
                    let values = (0..8).map(|corner: usize| {
                        let along = |i: usize| {
                            place(coarse.grid, at)[i] * block[i] + (corner >> i & 1) % block[i]
                        };
                        let [x, y, z] = [0, 1, 2].map(|i| along(i).min(grid.lengths()[i] - 1));
                        i32::from(fine.flat_row(z * grid.height + y)[x * lanes + channel])
                    });
                    let found = &coarse.values.as_flattened()[at * coarse.lanes..];
                    assert_eq!(i32::from(found[channel]), (values.clone().sum::<i32>() + 4) >> 3);
                    if let (0, Some(lane)) = (channel, coarse.texture()) {
                        let range = values.clone().max().unwrap() - values.min().unwrap();
                        assert_eq!(found[lane], texture(range));
                        assert!(
                            (range_of_texture(f32::from(found[lane]).powi(2)) - range as f32).abs()
                                < 9.0
                        );
                    }
                }
            }
        }
    }
}
