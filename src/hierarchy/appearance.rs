//! Each node's appearance vector, from integer sums that merge exactly.

use std::array::from_fn;

use bytemuck::Zeroable;

use crate::exec::Executor;
use crate::graph::{Shape, Summary, Totals, for_each};
use crate::image::{Quad, UNIT};
use crate::{Result, memory};

/// Sums of four channels and of their squares.
#[derive(Clone, Copy, Zeroable)]
pub struct Sums {
    values: [i64; 4],
    squares: [i64; 4],
}

impl Sums {
    #[inline(always)]
    pub fn add(&mut self, quad: &Quad) {
        for (lane, &value) in quad.iter().enumerate() {
            self.values[lane] += i64::from(value);
            self.squares[lane] += i64::from(value) * i64::from(value);
        }
    }

    fn look(&self, area: u64) -> Look {
        let (area, unit) = (area as f64, f64::from(UNIT));
        let means = self.values.map(|sum| sum as f64 / area);
        let variance = |lane: usize| self.squares[lane] as f64 / area - means[lane] * means[lane];
        Look {
            means: means.map(|mean| (mean / unit) as f32),
            deviations: from_fn(|lane| (variance(lane).max(0.0).sqrt() / unit) as f32),
        }
    }
}

impl Summary for Sums {
    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        for lane in 0..4 {
            self.values[lane] += other.values[lane];
            self.squares[lane] += other.squares[lane];
        }
    }
}

/// Four channels' part of an appearance vector, in CIELAB units.
#[derive(Clone, Copy, Default)]
pub struct Look {
    pub means: [f32; 4],
    pub deviations: [f32; 4],
}

/// The geometric part of an appearance vector. Arrays hold the row first, then the column.
#[derive(Clone, Copy)]
pub struct Place {
    pub area: f32,
    pub centroid: [f32; 2],
    pub start: [f32; 2],
    pub end: [f32; 2],
}

impl Place {
    fn new(shape: &Shape) -> Self {
        let [top, left, bottom, right] = shape.bounds().map(|bound| bound as f32);
        let centroid = shape.centroid().map(|mean| mean as f32);
        Self { area: shape.area as f32, centroid, start: [top, left], end: [bottom, right] }
    }

    /// The centroid, and the box's height and width.
    #[inline(always)]
    pub fn vector(&self) -> [f32; 4] {
        let [y, x] = self.centroid;
        [y, x, self.end[0] - self.start[0], self.end[1] - self.start[1]]
    }
}

/// The appearance of every node made so far.
pub struct Appearances {
    channels: usize,
    totals: Totals<Sums>,
    looks: Vec<Look>,
    places: Vec<Place>,
}

impl Appearances {
    pub(super) fn new(exec: &Executor, mut totals: Totals<Sums>, channels: usize) -> Result<Self> {
        let (leaves, stride) = (totals.shapes.len(), totals.stride);
        totals.shapes.try_reserve_exact(leaves)?;
        totals.summaries.try_reserve_exact(leaves * stride)?;
        let looks = memory::with_capacity(2 * leaves * stride)?;
        let mut all = Self { channels, totals, looks, places: memory::with_capacity(2 * leaves)? };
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
        for quad in 0..*stride {
            let mut sums = summaries[a * *stride + quad];
            sums.merge(&summaries[b * *stride + quad]);
            summaries.push(sums);
        }
        let node = self.places.len();
        self.describe(node);
        node as u32
    }

    fn describe(&mut self, node: usize) {
        let shape = &self.totals.shapes[node];
        self.places.push(Place::new(shape));
        self.looks.extend(self.totals.of(node).iter().map(|sums| sums.look(shape.area)));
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

    /// A look for each quad of channels, then one for the derivatives.
    #[inline(always)]
    pub(super) fn of(&self, node: u32) -> &[Look] {
        &self.looks[node as usize * self.totals.stride..][..self.totals.stride]
    }

    #[inline(always)]
    pub(super) fn place(&self, node: u32) -> &Place {
        &self.places[node as usize]
    }

    /// The length of each of `vectors`.
    pub fn dimensions(&self) -> usize {
        2 * (self.channels + 4)
    }

    /// Node by node, the means of the channels and of the derivatives, then their deviations.
    pub fn vectors(&self, exec: &Executor) -> Result<Vec<f32>> {
        let mut vectors = memory::with_capacity(self.places.len() * self.dimensions())?;
        for_each(exec, self.places.len(), |node| {
            let (slopes, colours) = self.of(node as u32).split_last().expect("derivatives");
            vectors.extend(colours.iter().flat_map(|look| look.means).take(self.channels));
            vectors.extend(slopes.means);
            vectors.extend(colours.iter().flat_map(|look| look.deviations).take(self.channels));
            vectors.extend(slopes.deviations);
        })?;
        Ok(vectors)
    }
}
