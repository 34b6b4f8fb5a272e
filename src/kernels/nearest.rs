//! SLIC's search for the nearest centre.
//!
//! Pixels look for centres, not centres for pixels, so the best distance so far stays in a
//! register and no image of distances exists.

use fearless_simd::{dispatch, f32x16, i8x16, i16x16, i16x32, i32x16, prelude::*, u32x16};

use crate::exec::Vectors;
use crate::image::{Features, Grid, Quad, UNIT};
use crate::labels::NONE;

/// The pixels of a row that are labelled together.
pub const BLOCK: usize = 16;
/// How many labels there are for pixels that no centre claims.
pub const SPARE_LABELS: usize = 8;

/// D = d_lab + (m / S) d_xy, in the features' fixed point.
#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// S.
    pub reach: f32,
    /// m / S.
    weight: f32,
}

impl Distance {
    pub fn new(step: f64, compactness: f64) -> Self {
        // Some weight must remain to part centres of one colour, and distances must stay finite.
        let compactness = compactness.clamp(1e-2, 1e12);
        Self { reach: step as f32, weight: (compactness / step) as f32 * UNIT }
    }
}

/// Where a column, row and plane lie in space, in units of a pixel's shortest side.
#[inline]
pub fn place_of(grid: &Grid, [x, y, z]: [f64; 3]) -> [f32; 3] {
    [(x * grid.spacing[0]) as f32, (y * grid.spacing[1]) as f32, (z * grid.spacing[2]) as f32]
}

/// Cuts a row into cells, each with the centres that may claim its pixels, in rising order.
pub struct Contenders<'a> {
    /// Of a cell: a power of two, and a whole number of blocks.
    pub width: usize,
    pub starts: &'a [usize],
    pub centres: &'a [u32],
}

impl Contenders<'_> {
    #[inline]
    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|ends| &self.centres[ends[0]..ends[1]])
    }
}

pub struct Search<'a> {
    pub features: &'a Features,
    /// Those of the centres, like `colours`.
    pub places: &'a [[f32; 3]],
    pub colours: &'a [Quad],
    pub metric: Distance,
    /// The plane and the row to label.
    pub position: (usize, usize),
    pub cells: Contenders<'a>,
}

impl Search<'_> {
    pub fn label_row(&self, vectors: Vectors, labels: &mut [u32]) {
        let Some(level) = vectors.level() else { return self.row_plain(labels) };
        // Each common case is compiled on its own. A narrow pixel needs no block.
        match (self.features.grid.is_volume, self.features.lanes) {
            (_, 1) => {
                dispatch!(level, simd => self.row_vector::<_, true>(simd, labels, &mut []))
            }
            (false, 4) => {
                dispatch!(level, simd => self.row_vector::<_, false>(simd, labels, &mut [[[0; BLOCK]; 2]]));
            }
            (false, lanes) => {
                let block = &mut vec![[[0; BLOCK]; 2]; lanes / 4];
                dispatch!(level, simd => self.row_vector::<_, false>(simd, labels, block));
            }
            (true, lanes) => {
                let block = &mut vec![[[0; BLOCK]; 2]; lanes / 4];
                dispatch!(level, simd => self.row_vector::<_, true>(simd, labels, block));
            }
        }
    }

    /// The label of pixels that no window holds, as along a thin mask: one of `SPARE_LABELS` past the
    /// centres', in a chequer that cuts them into small pieces for the merging to gather.
    #[inline]
    fn unclaimed(&self, [x, y, z]: [usize; 3]) -> u32 {
        let shift = self.cells.width.trailing_zeros();
        let parity = |along: usize| along >> shift & 1;
        (self.places.len() + parity(x) + 2 * parity(y) + 4 * parity(z)) as u32
    }

    fn row_plain(&self, labels: &mut [u32]) {
        let ((z, y), cell_width) = (self.position, self.cells.width);
        let mask = self.features.mask_row(z * self.features.grid.height + y);
        let cells = labels.chunks_mut(cell_width).zip(self.cells.iter());
        for (cell, (labels, candidates)) in cells.enumerate() {
            for (x, label) in (cell * cell_width..).zip(labels) {
                let present = mask.is_none_or(|mask| mask[x]);
                *label = if present { self.nearest([x, y, z], candidates) } else { NONE };
            }
        }
    }

    fn nearest(&self, at @ [x, y, z]: [usize; 3], candidates: &[u32]) -> u32 {
        let (grid, Distance { reach, weight }) = (&self.features.grid, self.metric);
        let (pixel, quads) = ((z * grid.height + y) * grid.width + x, self.features.quads());
        let place = place_of(grid, at.map(|along| along as f64));
        let (mut least, mut nearest) = (f32::INFINITY, self.unclaimed(at));
        for &centre in candidates {
            let centre_place = self.places[centre as usize];
            let [dx, dy, dz] = [0, 1, 2].map(|axis| place[axis] - centre_place[axis]);
            if dx.abs().max(dy.abs()).max(dz.abs()) > reach {
                continue;
            }
            let colour = &self.colours[centre as usize * quads..];
            let mut squares = 0.0;
            for (a, b) in self.features.pixel(pixel).zip(colour) {
                let square = |lane: usize| i32::from(a[lane].saturating_sub(b[lane])).pow(2) as u32;
                squares += (square(0) + square(1)) as f32 + (square(2) + square(3)) as f32;
            }
            let in_colour = match self.features.is_narrow() {
                true => f32::from(self.features.quad(pixel, 0)[0].abs_diff(colour[0][0])),
                false => squares.sqrt(),
            };
            let distance = in_colour + weight * (dx * dx + (dy * dy + dz * dz)).sqrt();
            if distance < least {
                (least, nearest) = (distance, centre);
            }
        }
        nearest
    }

    /// `block` has an entry for each quad of a pixel, and none if the features are narrow.
    #[inline(always)]
    fn row_vector<S: Simd, const VOLUME: bool>(
        &self,
        simd: S,
        labels: &mut [u32],
        block: &mut [Transposed],
    ) {
        let ((z, y), quads) = (self.position, block.len());
        let row = z * self.features.grid.height + y;
        let (row, mask) = (self.features.flat_row(row), self.features.mask_row(row));
        let colours = self.colours;
        let cells = self.cells.iter();
        let [pixel_width, row_place, plane_place] =
            place_of(&self.features.grid, [1.0, y as f64, z as f64]);
        let mut x = 0;
        for (cell, candidates) in labels.chunks_mut(self.cells.width).zip(cells) {
            let unclaimed = self.unclaimed([x, y, z]);
            for labels in cell.chunks_mut(BLOCK) {
                let len = labels.len();
                let absent = match mask {
                    Some(mask) => absent_lanes(simd, &mask[x..x + len]),
                    None => u32x16::splat(simd, 0),
                };
                let columns = f32x16::from_fn(simd, |lane| lane as f32) + x as i32 as f32;
                let places = (columns * pixel_width, row_place, plane_place);
                let mut nearest = absent;
                let has_data = mask.is_none() || absent.simd_eq(0).any_true();
                if has_data && VOLUME && quads == 0 {
                    let greys = grey_lanes(simd, &row[x..x + len]);
                    nearest |= self.nearest_vector::<S, VOLUME>(
                        simd,
                        places,
                        unclaimed,
                        candidates,
                        #[inline(always)]
                        |centre| (greys - f32::from(colours[centre][0])).abs(),
                    );
                } else if has_data {
                    transpose(simd, &row.as_chunks().0[x * quads..][..len * quads], block);
                    nearest |= self.nearest_vector::<S, VOLUME>(
                        simd,
                        places,
                        unclaimed,
                        candidates,
                        #[inline(always)]
                        |centre| colour_distances(simd, block, &colours[centre * quads..][..quads]),
                    );
                }
                match labels.first_chunk_mut() {
                    Some(whole) => nearest.store_array(whole),
                    None => labels.copy_from_slice(&nearest.to_array()[..len]),
                }
                x += len;
            }
        }
    }

    /// The nearest centres of the pixels of a block, given their places. `in_colour` gives d_lab.
    #[inline(always)]
    fn nearest_vector<S: Simd, const VOLUME: bool>(
        &self,
        simd: S,
        (columns, row, plane): (f32x16<S>, f32, f32),
        unclaimed: u32,
        candidates: &[u32],
        in_colour: impl Fn(usize) -> f32x16<S>,
    ) -> u32x16<S> {
        let (places, Distance { reach, weight }) = (self.places, self.metric);
        let (row, plane) = (f32x16::splat(simd, row), f32x16::splat(simd, plane));
        let mut least = f32x16::splat(simd, f32::INFINITY);
        let mut nearest = u32x16::splat(simd, unclaimed);
        for &centre in candidates {
            let [centre_x, centre_y, centre_z] = places[centre as usize];
            let (dx, dy, dz) = (columns - centre_x, row - centre_y, plane - centre_z);
            let (across, furthest) = match VOLUME {
                true => (dy * dy + dz * dz, dy.abs().max(dz.abs())),
                false => (dy * dy, dy.abs()),
            };
            let distance = in_colour(centre as usize) + (dx * dx + across).sqrt() * weight;
            let better = distance.simd_lt(least) & dx.abs().max(furthest).simd_le(reach);
            least = better.select(distance, least);
            nearest = better.select(u32x16::splat(simd, centre), nearest);
        }
        nearest
    }
}

#[inline(always)]
fn grey_lanes<S: Simd>(simd: S, pixels: &[i16]) -> f32x16<S> {
    let mut greys = [0; BLOCK];
    match pixels.first_chunk::<BLOCK>() {
        Some(whole) => greys = *whole,
        None => greys[..pixels.len()].copy_from_slice(pixels),
    }
    let (low, high) = i16x16::load_array(simd, greys).widen();
    low.combine(high).to_float()
}

/// d_lab between each pixel of a block and one centre's `colour`.
#[inline(always)]
fn colour_distances<S: Simd>(simd: S, block: &[Transposed], colour: &[Quad]) -> f32x16<S> {
    let mut squares = f32x16::splat(simd, -0.0);
    for (pairs, &quad) in block.iter().zip(colour) {
        let [low, high]: [i32; 2] = bytemuck::cast(quad);
        squares += pair_squares(simd, &pairs[0], low) + pair_squares(simd, &pairs[1], high);
    }
    squares.sqrt()
}

/// One quad of a block's pixels: channels 0 and 1 of each, then channels 2 and 3.
type Transposed = [[i32; BLOCK]; 2];

#[inline(always)]
fn transpose<S: Simd>(simd: S, pixels: &[Quad], block: &mut [Transposed]) {
    if let ([pairs], Ok(whole)) = (&mut *block, <&[Quad; BLOCK]>::try_from(pixels)) {
        let (left, right) = whole.as_flattened().split_at(2 * BLOCK);
        let left: i32x16<S> = i16x32::from_slice(simd, left).bitcast();
        let (low, high) = left.deinterleave(i16x32::from_slice(simd, right).bitcast::<i32x16<S>>());
        *pairs = [low.to_array(), high.to_array()];
        return;
    }
    for (lane, pixel) in pixels.chunks_exact(block.len()).enumerate() {
        for (pairs, &quad) in block.iter_mut().zip(pixel) {
            [pairs[0][lane], pairs[1][lane]] = bytemuck::cast::<Quad, [i32; 2]>(quad);
        }
    }
}

/// The squared distance in two channels between each pixel and a centre.
#[inline(always)]
fn pair_squares<S: Simd>(simd: S, pixels: &[i32; BLOCK], centre: i32) -> f32x16<S> {
    let pixels: i16x32<S> = i32x16::load_array_ref(simd, pixels).bitcast();
    let difference = pixels.saturating_sub(i32x16::splat(simd, centre).bitcast::<i16x32<S>>());
    // The largest sum, 2^31, wraps to its negative.
    difference.pairwise_dot_product(difference).to_float::<f32x16<S>>().abs()
}

/// `NONE` in the lanes without data, and zero in the others.
#[inline(always)]
fn absent_lanes<S: Simd>(simd: S, mask: &[bool]) -> u32x16<S> {
    let mut bytes = [0; BLOCK];
    match mask.first_chunk::<BLOCK>() {
        Some(whole) => bytes = bytemuck::cast(*whole),
        None => bytes[..mask.len()].copy_from_slice(bytemuck::cast_slice(mask)),
    }
    let (low, high) = (i8x16::load_array(simd, bytes) - 1).widen();
    let (low, high) = low.combine(high).widen();
    low.combine(high).bitcast()
}
