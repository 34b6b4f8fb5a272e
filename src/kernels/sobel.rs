//! Sobel derivatives of the channels, row by row.

use super::lab::{self, join_halves};
use super::math::rounded_bits;
use super::pixels::lanes_of;
use crate::exec::{Vectors, vectorised};
use crate::image::{Features, Quad};
use crate::labels::{Lattice, NONE};
use crate::{Result, memory};

/// Columns taken at once, as a few vectors.
const FILTERED: usize = 32;

/// Three consecutive rows of one plane. Each row is a line of values for every channel, and then a
/// line that is 1 where a pixel is labelled and 0 elsewhere.
type Lines = [Vec<f32>; 3];

/// One batch of one line in each of three rows, with one more column on either side.
type Stencil<'a> = [&'a [f32; FILTERED + 2]; 3];

pub struct Derivatives<'a> {
    features: &'a Features,
    lattice: &'a Lattice,
    /// The rows around the current one: in its own plane, and for a volume in the planes before
    /// and after it.
    planes: Vec<Lines>,
    line_len: usize,
    /// What turns the filters' sums into derivatives along x, y and z.
    scales: [f32; 3],
    current: Option<usize>,
    /// For the current row, the first channel's x, y, xx and yy derivatives.
    pub in_plane: Vec<Quad>,
    /// Its z and zz derivatives, and two zeros. Empty for an image.
    pub in_depth: Vec<Quad>,
}

impl<'a> Derivatives<'a> {
    pub fn new(features: &'a Features, lattice: &'a Lattice) -> Result<Self> {
        let grid = &features.grid;
        let padded = grid.width.next_multiple_of(FILTERED);
        let line_len = padded + 2;
        let row = || memory::zeroed((features.channels + 1) * line_len);
        let (planes, divisor) = if grid.is_volume { (3, 32.0) } else { (1, 8.0) };
        Ok(Self {
            features,
            lattice,
            planes: (0..planes).map(|_| Ok([row()?, row()?, row()?])).collect::<Result<_>>()?,
            line_len,
            scales: grid.spacing.map(|step| (1.0 / (divisor * step)) as f32),
            current: None,
            in_plane: memory::zeroed(padded)?,
            in_depth: memory::zeroed(if grid.is_volume { padded } else { 0 })?,
        })
    }

    /// Moves to row `y`, and writes the gradient's magnitude over all channels, which is zero where
    /// a pixel is left out. A neighbour that is left out or beyond the edge counts as equal.
    /// Returns the sum of the magnitudes.
    pub fn compute(&mut self, vectors: Vectors, y: usize, magnitudes: &mut [u16]) -> u64 {
        advance(vectors, self, y, magnitudes)
    }

    #[inline(always)]
    fn advance(&mut self, y: usize, magnitudes: &mut [u16]) {
        let grid = &self.features.grid;
        let previous = self.current.replace(y);
        let is_next = previous.is_some() && previous == grid.beside(y, 0, -1);
        for dy in if is_next { 1..2 } else { -1..2 } {
            for (plane, dz) in [0, -1, 1].into_iter().enumerate().take(self.planes.len()) {
                self.load(plane, grid.beside(y, dz, dy));
            }
        }
        if grid.is_volume { self.filter::<3>(magnitudes) } else { self.filter::<1>(magnitudes) }
    }

    #[inline(always)]
    fn filter<const PLANES: usize>(&mut self, magnitudes: &mut [u16]) {
        for (batch, magnitudes) in magnitudes.chunks_mut(FILTERED).enumerate() {
            let start = self.features.channels * self.line_len + batch * FILTERED;
            let present = stencils::<PLANES>(&self.planes, start);
            let mut all = u32::MAX;
            for line in present.as_flattened() {
                (0..FILTERED).for_each(|x| all &= line[x].to_bits() & line[x + 2].to_bits());
            }
            match all == 0 {
                true => self.filter_batch::<PLANES, true>(batch, magnitudes),
                false => self.filter_batch::<PLANES, false>(batch, magnitudes),
            }
        }
    }

    #[inline(always)]
    fn filter_batch<const PLANES: usize, const HAS_GAPS: bool>(
        &mut self,
        batch: usize,
        magnitudes: &mut [u16],
    ) {
        let (planes, scales) = (&self.planes[..], self.scales);
        let start = |line: usize| line * self.line_len + batch * FILTERED;
        let present = stencils::<PLANES>(planes, start(self.features.channels));
        let gaps = HAS_GAPS.then_some(&present);
        let (mut squares, [mut firsts, mut seconds, mut deep]) =
            ([0.0; FILTERED], [[0; FILTERED]; 3]);
        let lightness = stencils(planes, start(0));
        for x in 0..FILTERED {
            let ([dx, dy, dz], [dxx, dyy, dzz], square) = sobel(&lightness, gaps, x, scales);
            squares[x] = square;
            (firsts[x], seconds[x], deep[x]) = (pack(dx, dy), pack(dxx, dyy), pack(dz, dzz));
        }
        join_halves(&firsts, &seconds, &mut self.in_plane.as_chunks_mut::<FILTERED>().0[batch]);
        if PLANES > 1 {
            let quads = &mut self.in_depth.as_chunks_mut::<FILTERED>().0[batch];
            join_halves(&deep, &[0; FILTERED], quads);
        }
        for channel in 1..self.features.channels {
            let values = stencils(planes, start(channel));
            for (x, square) in squares.iter_mut().enumerate() {
                *square += sobel(&values, gaps, x, scales).2;
            }
        }
        let mut rounded = [0; FILTERED];
        for x in 0..FILTERED {
            rounded[x] = rounded_bits(clamped(squares[x].sqrt() * present[0][1][x + 1])) as u16;
        }
        match magnitudes.first_chunk_mut() {
            Some(whole) => *whole = rounded,
            None => magnitudes.copy_from_slice(&rounded[..magnitudes.len()]),
        }
    }

    /// Drops the first of a plane's three rows and appends row `y`. `None` lies beyond the edge.
    #[inline(always)]
    fn load(&mut self, plane: usize, y: Option<usize>) {
        let rows = &mut self.planes[plane];
        rows.rotate_left(1);
        let (lines, present) = rows[2].split_at_mut(self.features.channels * self.line_len);
        let Some(y) = y else { return present.fill(0.0) };
        for (present, &label) in present.iter_mut().zip(self.lattice.framed_row(y + 1)) {
            *present = if label == NONE { 0.0 } else { 1.0 };
        }
        let (source, lanes) = (self.features.flat_row(y), self.features.lanes);
        for (channel, line) in lines.chunks_exact_mut(self.line_len).enumerate() {
            // The usual layouts get loops that vectorise.
            if lanes == 1 {
                line[1..].iter_mut().zip(source).for_each(|(value, &grey)| *value = grey.into());
            } else if lanes == 4 {
                let pixels = line[1..].iter_mut().zip(source.as_chunks().0);
                match channel {
                    0 => pixels.for_each(|(value, quad)| *value = lanes_of(quad)[0]),
                    1 => pixels.for_each(|(value, quad)| *value = lanes_of(quad)[1]),
                    2 => pixels.for_each(|(value, quad)| *value = lanes_of(quad)[2]),
                    _ => pixels.for_each(|(value, quad)| *value = lanes_of(quad)[3]),
                }
            } else {
                for (value, pixel) in line[1..].iter_mut().zip(source.chunks_exact(lanes)) {
                    *value = f32::from(pixel[channel]);
                }
            }
        }
    }
}

vectorised!(
    fn advance<S: Simd>(
        _: S,
        derivatives: &mut Derivatives,
        y: usize,
        magnitudes: &mut [u16],
    ) -> u64 {
        derivatives.advance(y, magnitudes);
        let sum = |part: &[u16]| part.iter().map(|&it| u32::from(it)).sum::<u32>();
        magnitudes.chunks(1 << 16).map(|part| u64::from(sum(part))).sum()
    }
);

#[inline(always)]
fn stencils<const PLANES: usize>(planes: &[Lines], start: usize) -> [Stencil<'_>; PLANES] {
    let mut stencils = [[&[0.0; FILTERED + 2]; 3]; PLANES];
    for (stencil, rows) in stencils.iter_mut().zip(&planes[..PLANES]) {
        for (part, row) in stencil.iter_mut().zip(rows) {
            *part = row[start..].first_chunk().expect("lines are padded");
        }
    }
    stencils
}

/// The first and the second derivatives along x, y and z, and the gradient's squared length. `present`
/// may be left out if all pixels are.
#[inline(always)]
fn sobel<const PLANES: usize>(
    values: &[Stencil; PLANES],
    present: Option<&[Stencil; PLANES]>,
    x: usize,
    [sx, sy, sz]: [f32; 3],
) -> ([f32; 3], [f32; 3], f32) {
    let centre = values[0][1][x + 1];
    let [dx, dy, dxx, dyy, own] = plane_sums(values[0], present.map(|it| it[0]), x, centre);
    if PLANES == 1 {
        let (dx, dy) = (dx * sx, dy * sy);
        return ([dx, dy, 0.0], [dxx * sx, dyy * sy, 0.0], dx * dx + dy * dy);
    }
    let before = plane_sums(values[1], present.map(|it| it[1]), x, centre);
    let after = plane_sums(values[2], present.map(|it| it[2]), x, centre);
    let smooth = |middle: f32, sum: usize| before[sum] + after[sum] + 2.0 * middle;
    let (dx, dy, dz) = (smooth(dx, 0) * sx, smooth(dy, 1) * sy, (after[4] - before[4]) * sz);
    let second = [smooth(dxx, 2) * sx, smooth(dyy, 3) * sy, smooth(-own, 4) * sz];
    ([dx, dy, dz], second, dx * dx + dy * dy + dz * dz)
}

/// Five 3 x 3 filters of the differences from `centre`: Sobel's for x, y, xx and yy, and the one
/// that smooths along both axes.
#[inline(always)]
fn plane_sums(values: Stencil, present: Option<Stencil>, x: usize, centre: f32) -> [f32; 5] {
    let at = |row: usize, step: usize| match present {
        Some(present) => (values[row][x + step] - centre) * present[row][x + step],
        // Without gaps, the centre cancels in every derivative.
        None => values[row][x + step],
    };
    let (north, west, east, south) = (at(0, 1), at(1, 0), at(1, 2), at(2, 1));
    let (left, right) = (at(0, 0) + at(2, 0) + 2.0 * west, at(0, 2) + at(2, 2) + 2.0 * east);
    let (top, bottom) = (at(0, 0) + at(0, 2) + 2.0 * north, at(2, 0) + at(2, 2) + 2.0 * south);
    let (column, row) = (north + south + 2.0 * at(1, 1), west + east + 2.0 * at(1, 1));
    let (dxx, dyy) = (left + right - 2.0 * column, top + bottom - 2.0 * row);
    [right - left, bottom - top, dxx, dyy, left + right + 2.0 * column]
}

#[inline]
fn pack(low: f32, high: f32) -> u32 {
    lab::pack(clamped(low), clamped(high))
}

/// Within the range of an `i16`.
#[inline]
fn clamped(value: f32) -> f32 {
    value.clamp(-32_767.0, 32_767.0)
}
