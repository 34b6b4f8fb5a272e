//! Sums of the differences within small squares of pixels, four channels at a time.

use std::slice::from_ref;

use fearless_simd::{f32x4, prelude::*};

use super::pixels::widened;
use crate::exec::{prefetch, vectorised};
use crate::image::{Features, Quad};

/// The sides of a square, as pairs of its corners.
const ENDS: [[usize; 2]; 4] = [[0, 1], [2, 3], [0, 2], [1, 3]];

/// The sides in pixels of successive squares.
pub type Sizes = [[usize; 2]; 8];

/// `N` sums for each channel, by quads, and `M` for all of them together.
pub type PatchSums<const N: usize, const M: usize> = (Vec<[[f64; 4]; N]>, [f64; M]);

/// The places of the squares, which lie in the plane of two `axes`.
#[derive(Clone, Copy)]
pub struct Squares<'a> {
    pub features: &'a Features,
    pub axes: [Axis; 2],
    pub corners: &'a [Corner],
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub stride: usize,
    pub last: usize,
}

pub struct Corner {
    pub pixel: usize,
    /// Its position along the two axes.
    pub along: [usize; 2],
}

/// One of the squares, at one size.
struct Square {
    pixels: [usize; 4],
    /// What each side counts for in a mean: nothing if it has no length or ends at a gap.
    weights: [f32; 4],
}

vectorised! {
    /// For each quad: the weighted sums of the differences, of the values and of their squares, and
    /// the number of uneven squares. Then the sum of the weights. The squares take `sizes` in turn.
    pub fn sum_variation<S: Simd>(
        simd: S, squares: &Squares, sizes: &Sizes,
    ) -> PatchSums<4, 1> {
        let (mut sums, mut uneven) = (vec![[[0.0; 4]; 4]; squares.features.quads()], 0.0);
        for (corner, size) in squares.with_sizes(sizes) {
            let square = squares.square(corner, size);
            let share = squares.unequal_share(&square);
            if share == 0.0 {
                continue;
            }
            // A square that is partly flat may lie on the rim of a fill, whose value is far off.
            let weight = f64::from((0..3).fold(share, |power, _| power * power));
            uneven += weight;
            for (quad, sums) in sums.iter_mut().enumerate() {
                let roots = squares.roots(simd, &square, quad);
                let values = squares.features.quad(corner.pixel, quad).map(f64::from);
                add(&mut sums[0], |i| weight * f64::from(roots[i] * roots[i].sqrt()));
                add(&mut sums[1], |i| weight * values[i]);
                add(&mut sums[2], |i| weight * values[i] * values[i]);
                add(&mut sums[3], |i| (roots[i] > 0.0).into());
            }
        }
        (sums, [uneven])
    }
}

vectorised! {
    /// For each quad: the sums of the fourth roots of the differences between neighbours, and across
    /// the squares. Then the number of uneven squares, and the sum of their shares of unequal
    /// neighbours.
    pub fn sum_roughness<S: Simd>(
        simd: S, squares: &Squares, sizes: &Sizes,
    ) -> PatchSums<2, 2> {
        let neighbours = squares.axes.map(|axis| axis.last.min(1));
        let mut sums = vec![[[0.0; 4]; 2]; squares.features.quads()];
        let (mut uneven, mut unequal) = (0.0, 0.0);
        for (corner, size) in squares.with_sizes(sizes) {
            let (near, far) = (squares.square(corner, &neighbours), squares.square(corner, size));
            let share = squares.unequal_share(&near);
            if share + squares.unequal_share(&far) == 0.0 {
                continue;
            }
            (uneven, unequal) = (uneven + 1.0, unequal + f64::from(share));
            for (quad, sums) in sums.iter_mut().enumerate() {
                let (near, far) = (squares.roots(simd, &near, quad), squares.roots(simd, &far, quad));
                add(&mut sums[0], |i| near[i].sqrt().into());
                add(&mut sums[1], |i| far[i].sqrt().into());
            }
        }
        (sums, [uneven, unequal])
    }
}

impl Squares<'_> {
    /// The corners, with the `sizes` in turn. Their pixels lie far apart, so they are asked for early.
    #[inline]
    fn with_sizes<'a>(
        &'a self,
        sizes: &'a Sizes,
    ) -> impl Iterator<Item = (&'a Corner, &'a [usize; 2])> {
        let (values, lanes) = (self.features.values.as_flattened(), self.features.lanes);
        self.corners.iter().enumerate().map(move |(index, corner)| {
            let size = &sizes[index % sizes.len()];
            if let Some(soon) = self.corners.get(index + sizes.len()) {
                let [across, down] = [0, 1].map(|i| size[i] * self.axes[i].stride);
                for step in [0, across, self.axes[1].stride, down, across + down] {
                    values.get((soon.pixel + step) * lanes).inspect(|&it| prefetch(from_ref(it)));
                }
            }
            (corner, size)
        })
    }

    /// A square from this corner. It reaches back where it would not fit, so that the image's last
    /// rows are in no more squares than any others.
    #[inline(always)]
    fn square(&self, corner: &Corner, size: &[usize; 2]) -> Square {
        let back = |i: usize| match corner.along[i] + size[i] > self.axes[i].last {
            true => size[i].min(corner.along[i]),
            false => 0,
        };
        let first = corner.pixel - back(0) * self.axes[0].stride - back(1) * self.axes[1].stride;
        let [across, down] = [size[0] * self.axes[0].stride, size[1] * self.axes[1].stride];
        let pixels = [first, first + across, first + down, first + across + down];
        let mask = self.features.mask.as_deref();
        if mask.is_none() && across.min(down) > 0 {
            return Square { pixels, weights: [0.25; 4] };
        }
        let counts = ENDS.map(|ends| ends.map(|end| pixels[end]));
        let counts =
            counts.map(|[a, b]| f32::from(a != b && mask.is_none_or(|mask| mask[a] & mask[b])));
        Square { pixels, weights: counts.map(|count| count / counts.iter().sum::<f32>().max(1.0)) }
    }

    /// The share of a square's sides whose ends differ in any channel.
    #[inline(always)]
    fn unequal_share(&self, square: &Square) -> f32 {
        let mut differences = [0; 4];
        for quad in 0..self.features.quads() {
            let bits = self.corners_of(square, quad).map(bytemuck::cast::<Quad, u64>);
            differences.iter_mut().zip(ENDS).for_each(|(it, [a, b])| *it |= bits[a] ^ bits[b]);
        }
        (0..4).map(|side| if differences[side] == 0 { 0.0 } else { square.weights[side] }).sum()
    }

    /// For four channels, the root of the mean difference along a square's sides.
    #[inline(always)]
    fn roots<S: Simd>(&self, simd: S, square: &Square, quad: usize) -> [f32; 4] {
        let (corners, mut sums) = (self.corners_of(square, quad), f32x4::splat(simd, 0.0));
        for ([a, b], weight) in ENDS.into_iter().zip(square.weights) {
            let (a, b) = (widened(simd, corners[a]), widened(simd, corners[b]));
            sums += f32x4::float_from(a - b).abs() * weight;
        }
        sums.sqrt().to_array()
    }

    #[inline]
    fn corners_of(&self, square: &Square, quad: usize) -> [Quad; 4] {
        let mut corners = [[0; 4]; 4];
        corners
            .iter_mut()
            .zip(square.pixels)
            .for_each(|(it, pixel)| *it = self.features.quad(pixel, quad));
        corners
    }
}

#[inline]
fn add(sums: &mut [f64; 4], more: impl Fn(usize) -> f64) {
    *sums = std::array::from_fn(|lane| sums[lane] + more(lane));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::hashing::scramble;
    use crate::image::Grid;

    #[test]
    fn the_sums_are_those_of_plain_differences() {
        let mut features = Features::zeroed(Grid::plane(9, 10), 4).unwrap();
        (0..).zip(features.flat_mut()).for_each(|(i, value)| *value = (scramble(i) % 999) as i16);
        let corners = &Vec::from_iter((0..6).map(|i| Corner { pixel: 11 * i, along: [i, i] }));
        let axes = [Axis { stride: 1, last: 9 }, Axis { stride: 10, last: 8 }];
        let squares = Squares { features: &features, axes, corners };
        let plain = |[across, down]: [usize; 2], power: f64| {
            let mean = |first: usize| {
                let value = |step: usize| f64::from(features.values[first + step][2]);
                let corners = [0, across, 10 * down, 10 * down + across].map(value);
                ENDS.map(|[a, b]| (corners[a] - corners[b]).abs()).iter().sum::<f64>() / 4.0
            };
            (0..6).map(|i| mean(11 * i).powf(power)).sum::<f64>()
        };
        for (_, vectors) in Vectors::available() {
            let (variation, [weights]) = sum_variation(vectors, &squares, &[[3, 2]; 8]);
            let (roughness, [uneven, unequal]) = sum_roughness(vectors, &squares, &[[3, 2]; 8]);
            assert_eq!([weights, uneven, unequal], [6.0; 3]);
            let found = [variation[0][0], roughness[0][0], roughness[0][1]].map(|quad| quad[2]);
            let expected = [plain([3, 2], 0.75), plain([1, 1], 0.25), plain([3, 2], 0.25)];
            assert!(found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-5));
        }
    }
}
