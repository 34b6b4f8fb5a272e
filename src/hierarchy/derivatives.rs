//! Sobel derivatives of the channels, row by row.

use crate::image::{Features, Quad};
use crate::labels::{Lattice, NONE};
use crate::{Result, memory};

/// Columns taken at once, as a few vectors.
const BATCH: usize = 32;

/// Three rows of a batch, each with one more column on either side.
type Window<'a> = [&'a [f32; BATCH + 2]; 3];

pub struct Derivatives<'a> {
    features: &'a Features,
    lattice: &'a Lattice,
    /// The last three rows loaded, each as planes: every channel, then 1 where a pixel is labelled.
    rows: [Vec<f32>; 3],
    plane_len: usize,
    next_row: usize,
    /// For the current row, the first channel's x, y, xx and yy derivatives.
    pub quads: Vec<Quad>,
}

impl<'a> Derivatives<'a> {
    pub fn new(features: &'a Features, lattice: &'a Lattice) -> Result<Self> {
        let padded = features.grid.width.next_multiple_of(BATCH);
        let plane_len = padded + 2;
        let row = || memory::zeroed((features.channels + 1) * plane_len);
        let (rows, quads) = ([row()?, row()?, row()?], memory::zeroed(padded)?);
        Ok(Self { features, lattice, rows, plane_len, next_row: 0, quads })
    }

    /// Moves down to row `y`, and writes the gradient's magnitude over all channels, zero where a
    /// pixel is left out. A neighbour that is left out or beyond the frame counts as equal.
    #[inline(always)]
    pub fn compute(&mut self, y: usize, magnitudes: &mut [u16]) {
        for row in self.next_row.max(y.saturating_sub(1))..y + 2 {
            self.load(row);
        }
        let batches = magnitudes.chunks_mut(BATCH).zip(self.quads.as_chunks_mut::<BATCH>().0);
        for (batch, (magnitudes, quads)) in batches.enumerate() {
            let start = |plane: usize| plane * self.plane_len + batch * BATCH;
            let present = window(&self.rows, start(self.features.channels));
            let (mut squares, mut packed) = ([0.0; BATCH], [0; BATCH]);
            let lightness = window(&self.rows, start(0));
            for x in 0..BATCH {
                let [dx, dy, dxx, dyy] = sobel(lightness, present, x);
                squares[x] = dx * dx + dy * dy;
                let (first, second) = (bits(dx) | bits(dy) << 16, bits(dxx) | bits(dyy) << 16);
                packed[x] = (u64::from(first) | u64::from(second) << 32).to_le();
            }
            *quads = bytemuck::cast(packed);
            for channel in 1..self.features.channels {
                let values = window(&self.rows, start(channel));
                for (x, square) in squares.iter_mut().enumerate() {
                    let [dx, dy, ..] = sobel(values, present, x);
                    *square += dx * dx + dy * dy;
                }
            }
            let mut rounded = [0; BATCH];
            for x in 0..BATCH {
                rounded[x] = bits(squares[x].sqrt() * present[1][x + 1]) as u16;
            }
            magnitudes.copy_from_slice(&rounded[..magnitudes.len()]);
        }
    }

    /// Makes row `y`, which may lie below the frame, the lowest of the three.
    #[inline(always)]
    fn load(&mut self, y: usize) {
        self.rows.rotate_left(1);
        self.next_row = y + 1;
        let (planes, present) = self.rows[2].split_at_mut(self.features.channels * self.plane_len);
        for (present, &label) in present.iter_mut().zip(self.lattice.framed_row(y + 1)) {
            *present = if label == NONE { 0.0 } else { 1.0 };
        }
        if y == self.features.grid.height {
            return;
        }
        let (source, quads) = (self.features.row(y), self.features.quads());
        for (channel, plane) in planes.chunks_exact_mut(self.plane_len).enumerate() {
            if quads == 1 {
                let pixels: &[[u8; 8]] = bytemuck::cast_slice(source);
                for (value, &pixel) in plane[1..].iter_mut().zip(pixels) {
                    *value = f32::from((u64::from_le_bytes(pixel) >> (16 * channel)) as i16);
                }
            } else {
                for (value, pixel) in plane[1..].iter_mut().zip(source.chunks_exact(quads)) {
                    *value = f32::from(pixel.as_flattened()[channel]);
                }
            }
        }
    }
}

#[inline(always)]
fn window(rows: &[Vec<f32>; 3], start: usize) -> Window<'_> {
    let part = |row: usize| rows[row][start..].first_chunk().expect("planes are padded");
    [part(0), part(1), part(2)]
}

/// The 3 x 3 Sobel filters for x, y, xx and yy, each divided by 8.
#[inline(always)]
fn sobel(values: Window, present: Window, x: usize) -> [f32; 4] {
    let centre = values[1][x + 1];
    let at = |row: usize, step: usize| (values[row][x + step] - centre) * present[row][x + step];
    let (north, west, east, south) = (at(0, 1), at(1, 0), at(1, 2), at(2, 1));
    let (left, right) = (at(0, 0) + at(2, 0) + 2.0 * west, at(0, 2) + at(2, 2) + 2.0 * east);
    let (top, bottom) = (at(0, 0) + at(0, 2) + 2.0 * north, at(2, 0) + at(2, 2) + 2.0 * south);
    let (dxx, dyy) = (left + right - 2.0 * (north + south), top + bottom - 2.0 * (west + east));
    [(right - left) / 8.0, (bottom - top) / 8.0, dxx / 8.0, dyy / 8.0]
}

/// The bits of the nearest `i16`. Adding 1.5 * 2^23 leaves them in the mantissa.
#[inline(always)]
fn bits(value: f32) -> u32 {
    (value.clamp(-32_767.0, 32_767.0) + 12_582_912.0).to_bits() & 0xFFFF
}
