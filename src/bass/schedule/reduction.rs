//! An image at the next lower resolution.

use crate::exec::Executor;
use crate::image::{Features, Grid, Quad, UNIT};
use crate::{Result, memory};

/// The texture, in CIELAB units, of a block whose lightness has a range of 1.
const TEXTURE_GAIN: f32 = 4.0;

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
                        ([2, _, 1], 1, None) => reduce_rows([a, b], 2, out, 1, None),
                        ([2, _, 1], 1, Some(3)) => reduce_rows([a, b], 2, out, 1, Some(3)),
                        ([2, _, 1], 1, Some(1)) => reduce_rows([a, b], 2, out, 1, Some(1)),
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

#[inline(always)]
fn texture(range: i32) -> i16 {
    // Adding 2^23 leaves the nearest integer in the mantissa. Unlike `as`, this vectorises.
    ((range as f32 * UNIT).sqrt() * TEXTURE_GAIN + 8_388_608.0).to_bits() as i16
}

const fn shift_of(lane: usize) -> usize {
    16 * if cfg!(target_endian = "little") { lane } else { 3 - lane }
}
