//! How much each channel typically changes over a distance, from a sample of small patches.
//!
//! A patch is the four corners of a square. Roots of the patches' differences are
//! averaged, so that an edge or a hot pixel counts for little.

use std::ops::RangeInclusive;

use super::pairs::spread_over;
use super::{Features, Quad, UNIT};
use crate::exec::Vectors;

/// One patch for every `SPACE` pixels, within `PATCHES`. A tiny image has one for every `TINY_SPACE`.
const SPACE: usize = 256;
const TINY_SPACE: usize = 8;
const PATCHES: RangeInclusive<usize> = 512..=4096;
/// The squares have sides of these multiples of the distance in turn. So a regular pattern cannot
/// match them all, and their mean side changes smoothly with the distance.
const SIDES: [f64; 8] = [0.7, 1.3, 0.87, 1.13, 0.78, 1.22, 0.96, 1.04];
/// The sides of a square, as pairs of its corners.
const PAIRS: [[usize; 2]; 4] = [[0, 1], [2, 3], [0, 2], [1, 3]];
/// Noise is judged by comparing neighbours with pixels this far apart, or a third of the image.
const FAR: f64 = 10.0;

/// Places spread evenly over the pixels with data.
pub struct Patches<'a> {
    features: &'a Features,
    vectors: Vectors,
    /// The two axes along which a region has the most pixels. The patches lie in their plane.
    axes: [Axis; 2],
    corners: Vec<Corner>,
}

#[derive(Clone, Copy)]
struct Axis {
    stride: usize,
    last: usize,
    /// A region's side along this axis, as a share of its longest side.
    scale: f64,
}

struct Corner {
    pixel: usize,
    along: [usize; 2],
}

/// How one channel varies. Differences are in CIELAB units, and are 0 for a flat image.
#[derive(Clone, Copy)]
pub struct Variation {
    /// The typical difference between pixels at the given distance, where the image is not flat.
    pub nearby: f64,
    /// The standard deviation from patch to patch.
    pub overall: f64,
    /// The share of all the patches in which the channel is flat.
    pub flat_share: f64,
}

/// How neighbouring pixels differ, apart from in wide flat areas.
pub struct Roughness {
    /// The typical difference between neighbours, over that between distant pixels: 1 for pure noise.
    pub noisiness: f64,
    /// For each channel, the typical difference between neighbours in CIELAB units. The plainest
    /// places count most, so sharp marks on a clean ground hardly raise it.
    pub noise: Vec<f64>,
    /// The share of the neighbours that differ at all: near 1 in a photograph, and 0 in a drawing. It is
    /// up to a half in a smooth ramp too, which has no wide flat area.
    pub graininess: f64,
}

/// One patch at one size.
struct Square {
    pixels: [usize; 4],
    /// What each side counts for in a mean: nothing if it has no length or ends at a gap.
    weights: [f32; 4],
}

type Lanes = [f32; 4];

impl<'a> Patches<'a> {
    /// They have the proportions of a region of this `area`.
    pub fn new(vectors: Vectors, features: &'a Features, area: f64) -> Self {
        let (grid, pixels) = (features.grid, features.grid.pixels());
        let (squares, mut order) = (grid.squared_sides(area), [0, 1, 2]);
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let axes = [order[0], order[1]].map(|axis| Axis {
            stride: grid.strides()[axis],
            last: grid.lengths()[axis] - 1,
            scale: (squares[axis] / squares[order[0]]).sqrt(),
        });
        let corner = |pixel: usize| {
            let (z, y) = grid.locate(pixel / grid.width);
            let place = [pixel % grid.width, y, z];
            Corner { pixel, along: [place[order[0]], place[order[1]]] }
        };
        let count = (pixels / SPACE).clamp(*PATCHES.start(), *PATCHES.end());
        let corners =
            spread_over(features.mask.as_deref(), pixels, count.min(pixels / TINY_SPACE + 4));
        Self { features, vectors, axes, corners: corners.map(corner).collect() }
    }

    pub fn variation(&self, distance: f64) -> Vec<Variation> {
        let (sizes, quads) = (self.sizes(distance), self.features.quads());
        // For each quad: the differences, the values and their squares, and the uneven patches.
        let (mut sums, mut uneven) = (vec![[[0.0; 4]; 4]; quads], 0.0);
        self.vectors.run(
            #[inline(always)]
            || {
                for (corner, size) in self.corners.iter().zip(sizes.iter().cycle()) {
                    let square = self.square(corner, size);
                    let share = self.unequal_share(&square);
                    if share == 0.0 {
                        continue;
                    }
                    // A patch that is partly flat may lie on the rim of a fill, whose value is far off.
                    let weight = f64::from((0..3).fold(share, |power, _| power * power));
                    uneven += weight;
                    for (quad, sums) in sums.iter_mut().enumerate() {
                        let roots = self.roots(&square, quad);
                        let values = self.features.quad(corner.pixel, quad).map(f64::from);
                        add(&mut sums[0], |i| weight * f64::from(roots[i] * roots[i].sqrt()));
                        add(&mut sums[1], |i| weight * values[i]);
                        add(&mut sums[2], |i| weight * values[i] * values[i]);
                        add(&mut sums[3], |i| (roots[i] > 0.0).into());
                    }
                }
            },
        );
        let variation = |channel: usize| {
            let [differences, values, squares, count] = sums[channel / 4].map(|it| it[channel % 4]);
            let mean = |sum: f64| sum / f64::max(uneven, f64::MIN_POSITIVE);
            Variation {
                nearby: mean(differences) * libm::cbrt(mean(differences)) / f64::from(UNIT),
                overall: (mean(squares) - mean(values) * mean(values)).abs().sqrt()
                    / f64::from(UNIT),
                flat_share: 1.0 - count / self.corners.len().max(1) as f64,
            }
        };
        (0..self.features.channels).map(variation).collect()
    }

    pub fn roughness(&self) -> Roughness {
        let sizes = self.sizes(FAR.min(self.axes[0].last as f64 / 3.0).max(2.0));
        let neighbours = self.axes.map(|axis| axis.last.min(1));
        // For each quad: the fourth roots of the near and of the far differences.
        let (mut sums, mut uneven, mut unequal) =
            (vec![[[0.0; 4]; 2]; self.features.quads()], 0.0, 0.0);
        self.vectors.run(
            #[inline(always)]
            || {
                for (corner, size) in self.corners.iter().zip(sizes.iter().cycle()) {
                    let (near, far) = (self.square(corner, &neighbours), self.square(corner, size));
                    let share = self.unequal_share(&near);
                    if share + self.unequal_share(&far) == 0.0 {
                        continue;
                    }
                    (uneven, unequal) = (uneven + 1.0, unequal + f64::from(share));
                    for (quad, sums) in sums.iter_mut().enumerate() {
                        let (near, far) = (self.roots(&near, quad), self.roots(&far, quad));
                        add(&mut sums[0], |i| near[i].sqrt().into());
                        add(&mut sums[1], |i| far[i].sqrt().into());
                    }
                }
            },
        );
        let typical = |channel: usize| {
            sums[channel / 4]
                .map(|it| it[channel % 4] / f64::max(uneven, 1.0))
                .map(|it| (it * it) * (it * it))
        };
        let channels = (0..self.features.channels).map(typical);
        // The channels that vary most count most.
        let weighted = |i: usize| channels.clone().map(|it| it[i] * it[1] * it[1]).sum::<f64>();
        let uneven_share = uneven / self.corners.len().max(1) as f64;
        Roughness {
            noisiness: weighted(0) / weighted(1).max(f64::MIN_POSITIVE),
            noise: channels.clone().map(|[near, _]| near / f64::from(UNIT)).collect(),
            graininess: (unequal / f64::max(uneven, 1.0))
                .max(uneven_share * uneven_share * uneven_share / 2.0),
        }
    }

    /// The sides in pixels of successive squares.
    fn sizes(&self, distance: f64) -> [[usize; 2]; SIDES.len()] {
        let side = |it: Axis, factor: f64| {
            ((distance * it.scale * factor + 0.5) as usize).max(1).min(it.last)
        };
        SIDES.map(|factor| self.axes.map(|axis| side(axis, factor)))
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
        let counts = PAIRS.map(|ends| ends.map(|end| pixels[end]));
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
            differences.iter_mut().zip(PAIRS).for_each(|(it, [a, b])| *it |= bits[a] ^ bits[b]);
        }
        (0..4).map(|side| if differences[side] == 0 { 0.0 } else { square.weights[side] }).sum()
    }

    /// For four channels, the root of the mean difference along a square's sides.
    #[inline(always)]
    fn roots(&self, square: &Square, quad: usize) -> Lanes {
        let (corners, mut sums) = (self.corners_of(square, quad), [0.0; 4]);
        for ([a, b], weight) in PAIRS.into_iter().zip(square.weights) {
            let step =
                |i: usize| (i32::from(corners[a][i]) - i32::from(corners[b][i])).abs() as f32;
            sums = std::array::from_fn(|i| sums[i] + step(i) * weight);
        }
        sums.map(f32::sqrt)
    }

    #[inline(always)]
    fn corners_of(&self, square: &Square, quad: usize) -> [Quad; 4] {
        let mut corners = [[0; 4]; 4];
        corners
            .iter_mut()
            .zip(square.pixels)
            .for_each(|(it, pixel)| *it = self.features.quad(pixel, quad));
        corners
    }
}

#[inline(always)]
fn add(sums: &mut [f64; 4], more: impl Fn(usize) -> f64) {
    *sums = std::array::from_fn(|lane| sums[lane] + more(lane));
}
