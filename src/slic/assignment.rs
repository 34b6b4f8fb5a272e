//! The assignment step: each pixel takes the nearest centre whose 2S x 2S window holds it.
//!
//! Pixels look for centres, not centres for pixels, so the best distance so far stays in a
//! register and no image of distances exists.

use fearless_simd::{dispatch, f32x16, i8x16, i16x32, i32x16, prelude::*, u32x16};

use super::centres::Centres;
use super::rows::Rows;
use super::windows::{BLOCK, Windows};
use crate::Result;
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Grid, Quad, UNIT};
use crate::labels::{Lattice, NONE};

/// D = d_lab + (m / S) d_xy, in the features' fixed point.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// S.
    reach: f32,
    /// m / S.
    weight: f32,
}

impl Metric {
    pub fn new(step: f64, compactness: f64) -> Self {
        // Some weight must remain to part centres of one colour, and distances must stay finite.
        let compactness = compactness.clamp(1e-2, 1e12);
        Self { reach: step as f32, weight: (compactness / step) as f32 * UNIT }
    }
}

/// Labels the pixels of `rows` by their centres, the first on a tie.
pub fn assign(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    metric: Metric,
    rows: Rows,
) -> Result<Lattice> {
    let windows = Windows::new(exec, features.grid.width, rows, &centres.places, metric.reach)?;
    let search = Search { features, centres, metric, rows, windows, vectors: exec.vectors() };
    Lattice::from_rows(exec, Grid::plane(rows.count(), features.grid.width), |index, labels| {
        search.label_row(index, labels)
    })
}

struct Search<'a> {
    features: &'a Features,
    centres: &'a Centres,
    metric: Metric,
    rows: Rows,
    windows: Windows,
    vectors: Vectors,
}

impl Search<'_> {
    fn label_row(&self, index: usize, labels: &mut [u32]) {
        match (self.vectors.level(), self.features.quads()) {
            (None, _) => self.row_scalar(index, labels),
            (Some(level), 1) => {
                dispatch!(level, simd => self.row_vector(simd, index, labels, &mut [[[0; BLOCK]; 2]]));
            }
            (Some(level), quads) => {
                let block = &mut vec![[[0; BLOCK]; 2]; quads];
                dispatch!(level, simd => self.row_vector(simd, index, labels, block));
            }
        }
    }

    /// The label of pixels that no window holds, as along a thin mask: one of four past the
    /// centres', in a chequer that cuts them into small pieces for the merging to gather.
    #[inline(always)]
    fn unclaimed(&self, x: usize, y: usize) -> u32 {
        let shift = self.windows.cell_width.trailing_zeros();
        (self.centres.places.len() + (x >> shift & 1) + 2 * (y >> shift & 1)) as u32
    }

    fn row_scalar(&self, index: usize, labels: &mut [u32]) {
        let (y, cell_width) = (self.rows.y(index), self.windows.cell_width);
        let cells = labels.chunks_mut(cell_width).zip(self.windows.along(index));
        for (cell, (labels, candidates)) in cells.enumerate() {
            for (x, label) in (cell * cell_width..).zip(labels) {
                let present = self.features.mask_row(y).is_none_or(|mask| mask[x]);
                *label = if present { self.nearest(x, y, candidates) } else { NONE };
            }
        }
    }

    fn nearest(&self, x: usize, y: usize, candidates: &[u32]) -> u32 {
        let (quads, Metric { reach, weight }) = (self.features.quads(), self.metric);
        let pixel = &self.features.row(y)[x * quads..][..quads];
        let (mut least, mut nearest) = (f32::INFINITY, self.unclaimed(x, y));
        for &centre in candidates {
            let [centre_x, centre_y] = self.centres.places[centre as usize];
            let (dx, dy) = (x as f32 - centre_x, y as f32 - centre_y);
            if dx.abs() > reach || dy.abs() > reach {
                continue;
            }
            let mut squares = 0.0;
            for (a, b) in pixel.iter().zip(&self.centres.colours[centre as usize * quads..]) {
                let square = |lane: usize| i32::from(a[lane].saturating_sub(b[lane])).pow(2) as u32;
                squares += (square(0) + square(1)) as f32 + (square(2) + square(3)) as f32;
            }
            let distance = squares.sqrt() + weight * (dx * dx + dy * dy).sqrt();
            if distance < least {
                (least, nearest) = (distance, centre);
            }
        }
        nearest
    }

    #[inline(always)]
    fn row_vector<S: Simd>(&self, simd: S, index: usize, labels: &mut [u32], block: &mut [Pairs]) {
        let y = self.rows.y(index);
        let (row, mask, quads) = (self.features.row(y), self.features.mask_row(y), block.len());
        let mut x = 0;
        for (cell, candidates) in
            labels.chunks_mut(self.windows.cell_width).zip(self.windows.along(index))
        {
            for labels in cell.chunks_mut(BLOCK) {
                let len = labels.len();
                let absent = match mask {
                    Some(mask) => absent_lanes(simd, &mask[x..x + len]),
                    None => u32x16::splat(simd, 0),
                };
                let mut nearest = absent;
                if mask.is_none() || absent.simd_eq(0).any_true() {
                    transpose(simd, &row[x * quads..][..len * quads], block);
                    nearest |= self.nearest_vector(simd, x, y, block, candidates);
                }
                match labels.first_chunk_mut() {
                    Some(whole) => nearest.store_array(whole),
                    None => labels.copy_from_slice(&nearest.to_array()[..len]),
                }
                x += len;
            }
        }
    }

    #[inline(always)]
    fn nearest_vector<S: Simd>(
        &self,
        simd: S,
        x: usize,
        y: usize,
        block: &[Pairs],
        candidates: &[u32],
    ) -> u32x16<S> {
        let (quads, Metric { reach, weight }) = (block.len(), self.metric);
        let (places, colours) = (&self.centres.places[..], &self.centres.colours[..]);
        let columns = f32x16::from_fn(simd, |lane| lane as f32) + x as f32;
        let row = f32x16::splat(simd, y as f32);
        let mut least = f32x16::splat(simd, f32::INFINITY);
        let mut nearest = u32x16::splat(simd, self.unclaimed(x, y));
        for &centre in candidates {
            let [centre_x, centre_y] = places[centre as usize];
            let (dx, dy) = (columns - centre_x, row - centre_y);
            let mut squares = f32x16::splat(simd, -0.0);
            for (pairs, &colour) in block.iter().zip(&colours[centre as usize * quads..][..quads]) {
                let [low, high]: [i32; 2] = bytemuck::cast(colour);
                squares += pair_squares(simd, &pairs[0], low) + pair_squares(simd, &pairs[1], high);
            }
            let distance = squares.sqrt() + (dx * dx + dy * dy).sqrt() * weight;
            let better = distance.simd_lt(least) & dx.abs().max(dy.abs()).simd_le(reach);
            least = better.select(distance, least);
            nearest = better.select(u32x16::splat(simd, centre), nearest);
        }
        nearest
    }
}

/// One quad of a block's pixels: channels 0 and 1 of each, then channels 2 and 3.
type Pairs = [[i32; BLOCK]; 2];

#[inline(always)]
fn transpose<S: Simd>(simd: S, pixels: &[Quad], block: &mut [Pairs]) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slic::samples;
    use crate::testing::Dice;

    /// D for every centre whose window holds the pixel, in CIELAB units and double precision.
    fn distances(
        features: &Features,
        centres: &Centres,
        [x, y]: [usize; 2],
        step: f64,
        m: f64,
    ) -> Vec<Option<f64>> {
        let quads = features.quads();
        let pixel = features.row(y)[x * quads..][..quads].as_flattened();
        let centres = centres.places.iter().zip(centres.colours.chunks(quads));
        let distances = centres.map(|(place, colour)| {
            let (dx, dy) = (x as f64 - f64::from(place[0]), y as f64 - f64::from(place[1]));
            let gaps = pixel.iter().zip(colour.as_flattened()).map(|(&a, &b)| a.saturating_sub(b));
            let lab = gaps.map(|gap| f64::from(gap).powi(2)).sum::<f64>().sqrt() / f64::from(UNIT);
            (dx.abs() <= step && dy.abs() <= step).then(|| lab + m / step * dx.hypot(dy))
        });
        distances.collect()
    }

    #[test]
    fn every_width_finds_the_centre_that_brute_force_does() {
        let mut dice = Dice::new(1);
        for _ in 0..300 {
            let features = samples::features(&mut dice);
            let centres = samples::centres(&mut dice, &features);
            let step = [1.0, 1.75, 3.5, 9.0, 20.25, 70.0][dice.below(6)];
            let m = [0.1, 10.0, 500.0][dice.below(3)];
            let rows =
                Rows::sample(features.grid.height, 1 + dice.below(60), dice.below(16) as u64);
            let results = Vectors::available().into_iter().map(|(_, vectors)| {
                let exec = Executor::new(Some(1)).with_vectors(vectors);
                assign(&exec, &features, &centres, Metric::new(step, m), rows).unwrap()
            });
            let results: Vec<_> = results.collect();
            assert!(results.iter().all(|labels| *labels == results[0]));

            for (index, y) in (0..rows.count()).map(|index| (index, rows.y(index))) {
                for (x, &label) in results[0].row(index).iter().enumerate() {
                    assert_eq!(label == NONE, features.mask_row(y).is_some_and(|row| !row[x]));
                    let all = distances(&features, &centres, [x, y], step, m);
                    match all.iter().flatten().copied().reduce(f64::min) {
                        Some(least) if label != NONE => {
                            assert!(all[label as usize].unwrap() <= least * (1.0 + 1e-5));
                        }
                        _ => assert!(label as usize >= all.len()),
                    }
                }
            }
        }
    }
}
