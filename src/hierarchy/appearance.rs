//! Each node's appearance vector, from integer sums that merge exactly.

use std::array::from_fn;

use super::Subject;
use crate::exec::{Executor, prefetch};
use crate::image::{Grid, UNIT};
use crate::regions::{Shape, Summary, Totals, for_each};
use crate::stats::ColourSums;
use crate::{Result, memory};

/// The means and standard deviations of four channels or derivatives, in CIELAB units.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub means: [f32; 4],
    pub deviations: [f32; 4],
}

impl Look {
    fn new(sums: &ColourSums, area: u64) -> Self {
        let (area, unit) = (area as f64, f64::from(UNIT));
        let means = sums.values.map(|sum| sum as f64 / area);
        let variance = |lane: usize| sums.squares[lane] as f64 / area - means[lane] * means[lane];
        Self {
            means: means.map(|mean| (mean / unit) as f32),
            deviations: from_fn(|lane| (variance(lane).max(0.0).sqrt() / unit) as f32),
        }
    }
}

/// The geometric part of an appearance vector.
///
/// Arrays are in the order (plane, row, column), and in units of a pixel's shortest side.
#[derive(Clone, Copy)]
pub struct Place {
    /// In pixels.
    pub area: f32,
    pub centroid: [f32; 3],
    pub start: [f32; 3],
    pub end: [f32; 3],
}

impl Place {
    fn new(shape: &Shape, grid: &Grid) -> Self {
        let scaled = |at: [f64; 3]| from_fn(|axis| (at[axis] * grid.spacing[2 - axis]) as f32);
        let [start, end] = shape.bounds().map(|corner| scaled(corner.map(f64::from)));
        Self { area: shape.area as f32, centroid: scaled(shape.centroid()), start, end }
    }

    /// The centroid's row and column, and the box's height and width.
    #[inline]
    pub fn in_plane(&self) -> [f32; 4] {
        let [_, y, x] = self.centroid;
        [y, x, self.end[1] - self.start[1], self.end[2] - self.start[2]]
    }

    /// The centroid's plane and the box's depth, in the lanes that have the same weights.
    #[inline]
    pub fn in_depth(&self) -> [f32; 4] {
        [self.centroid[0], 0.0, self.end[0] - self.start[0], 0.0]
    }
}

/// The appearance of every node made so far.
pub struct Appearances {
    grid: Grid,
    channels: usize,
    /// Each node's shape, but only each leaf's sums. A union takes over those of one child.
    totals: Totals<ColourSums>,
    /// The leaf whose sums each node has.
    homes: Vec<u32>,
    looks: Vec<Look>,
    places: Vec<Place>,
}

impl Appearances {
    pub(super) fn new(
        exec: &Executor,
        mut totals: Totals<ColourSums>,
        subject: &Subject,
    ) -> Result<Self> {
        let (leaves, stride) = (totals.shapes.len(), totals.stride);
        let (mut shapes, mut homes) =
            (memory::with_capacity(2 * leaves)?, memory::with_capacity(2 * leaves)?);
        shapes.extend_from_slice(&totals.shapes);
        totals.shapes = shapes;
        homes.extend(0..leaves as u32);
        let looks = memory::with_capacity(2 * leaves * stride)?;
        let places = memory::with_capacity(2 * leaves)?;
        let mut all =
            Self { grid: subject.grid, channels: subject.channels, totals, homes, looks, places };
        for_each(exec, leaves, |leaf| all.describe(leaf))?;
        Ok(all)
    }

    /// Adds the union of two nodes, and returns it.
    pub(super) fn join(&mut self, children: [u32; 2]) -> u32 {
        let [a, b] = children.map(|child| child as usize);
        let Totals { stride, shapes, summaries } = &mut self.totals;
        let mut shape = shapes[a];
        shape.merge(&shapes[b]);
        shapes.push(shape);
        let [home, other] = [self.homes[a], self.homes[b]].map(|it| it as usize * *stride);
        for quad in 0..*stride {
            let more = summaries[other + quad];
            summaries[home + quad].merge(&more);
        }
        self.homes.push(self.homes[a]);
        let node = self.places.len();
        self.describe(node);
        node as u32
    }

    /// Asks for what `join` will read of a node.
    #[inline]
    pub(super) fn fetch(&self, node: u32) {
        prefetch(&self.totals.shapes[node as usize..][..1]);
        prefetch(self.totals.of(self.homes[node as usize] as usize));
    }

    fn describe(&mut self, node: usize) {
        let shape = &self.totals.shapes[node];
        self.places.push(Place::new(shape, &self.grid));
        self.looks.extend(
            self.totals
                .of(self.homes[node] as usize)
                .iter()
                .map(|sums| Look::new(sums, shape.area)),
        );
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn shapes(&self) -> &[Shape] {
        &self.totals.shapes
    }

    /// The number of looks that each node has.
    pub(super) fn looks(&self) -> usize {
        self.totals.stride
    }

    /// A look for each four channels, and then for each four derivatives.
    #[inline]
    pub(super) fn of(&self, node: u32) -> &[Look] {
        &self.looks[node as usize * self.totals.stride..][..self.totals.stride]
    }

    #[inline]
    pub(super) fn place(&self, node: u32) -> &Place {
        &self.places[node as usize]
    }

    /// A first and a second derivative along each axis.
    fn derivatives(&self) -> usize {
        2 * self.grid.axes()
    }

    /// The length of each of `vectors`.
    pub fn dimensions(&self) -> usize {
        2 * (self.channels + self.derivatives())
    }

    /// Node by node, the means of the channels and of the derivatives, then their deviations.
    pub fn vectors(&self, exec: &Executor) -> Result<Vec<f32>> {
        let (half, quads) = (self.dimensions() / 2, self.channels.div_ceil(4));
        let lanes =
            Vec::from_iter((0..self.channels).chain((4 * quads..).take(self.derivatives())));
        let mut vectors = memory::zeroed(self.places.len() * 2 * half)?;
        exec.for_strips(&mut vectors, 2 * half, |first, rows| {
            for (node, row) in (first as u32..).zip(rows.chunks_exact_mut(2 * half)) {
                let (looks, (means, deviations)) = (self.of(node), row.split_at_mut(half));
                for ((mean, deviation), lane) in means.iter_mut().zip(deviations).zip(&lanes) {
                    let look = &looks[lane / 4];
                    (*mean, *deviation) = (look.means[lane % 4], look.deviations[lane % 4]);
                }
            }
        })?;
        Ok(vectors)
    }
}
