//! The appearance term: how far a merge moves each of the two appearance vectors.

use std::array::from_fn;

use super::appearance::{Appearances, Look, Place};
use crate::exec::Executor;
use crate::regions::for_each;
use crate::{Result, memory};

const MEAN_WEIGHT: f32 = 0.25;
const DERIVATIVE_MEAN_WEIGHT: f32 = 0.06;
const DEVIATION_WEIGHT: f32 = 0.19;
/// For two coordinates of the centroid and two sides of the box.
const PLACE_WEIGHTS: [f32; 4] = [0.05, 0.05, 0.02, 0.02];
/// Keeps a component that barely varies, such as a grey photograph's hue, from being magnified.
const LEAST_SCALE: f32 = 0.5;

/// The appearance term among one level's regions.
pub struct Metric<'a> {
    appearances: &'a Appearances,
    nodes: &'a [u32],
    /// For each component, the square of its weight over its scale.
    look_factors: Vec<Look>,
    plane_factors: [f32; 4],
    /// `None` for an image.
    depth_factors: Option<[f32; 4]>,
    mean_area: f32,
    /// The area or volume of one pixel, in units of its shortest side.
    pixel_size: f32,
}

/// Sums that give the variance of four components over the regions.
#[derive(Clone, Copy, Default)]
struct VarianceSums {
    sums: [f64; 4],
    squares: [f64; 4],
}

impl VarianceSums {
    #[inline]
    fn add(&mut self, values: [f32; 4]) {
        for (lane, value) in values.map(f64::from).into_iter().enumerate() {
            self.sums[lane] += value;
            self.squares[lane] += value * value;
        }
    }

    fn factors(&self, count: usize, weights: [f32; 4]) -> [f32; 4] {
        from_fn(|lane| {
            let mean = self.sums[lane] / count as f64;
            let variance = (self.squares[lane] / count as f64 - mean * mean).max(0.0) as f32;
            weights[lane] * weights[lane] / (variance + LEAST_SCALE * LEAST_SCALE)
        })
    }
}

impl<'a> Metric<'a> {
    pub fn new(exec: &Executor, appearances: &'a Appearances, nodes: &'a [u32]) -> Result<Self> {
        let (quads, grid) = (appearances.looks(), appearances.grid());
        let mut looks = memory::filled(quads, [VarianceSums::default(); 2])?;
        let ([mut in_plane, mut in_depth], mut area) = ([VarianceSums::default(); 2], 0.0);
        for_each(exec, nodes.len(), |region| {
            for (spreads, look) in looks.iter_mut().zip(appearances.of(nodes[region])) {
                spreads[0].add(look.means);
                spreads[1].add(look.deviations);
            }
            let place = appearances.place(nodes[region]);
            in_plane.add(place.in_plane());
            if grid.is_volume {
                in_depth.add(place.in_depth());
            }
            area += f64::from(place.area);
        })?;
        // However many channels there are, together they weigh as much as three.
        let channel = (3.0 / appearances.channels() as f32).sqrt();
        let look_factors = memory::collect(looks.iter().enumerate().map(|(quad, spreads)| {
            let (mean, deviation) = match 4 * quad < appearances.channels() {
                true => (channel * MEAN_WEIGHT, channel * DEVIATION_WEIGHT),
                false => (DERIVATIVE_MEAN_WEIGHT, DEVIATION_WEIGHT),
            };
            Look {
                means: spreads[0].factors(nodes.len(), [mean; 4]),
                deviations: spreads[1].factors(nodes.len(), [deviation; 4]),
            }
        }))?;
        Ok(Self {
            appearances,
            nodes,
            look_factors,
            plane_factors: in_plane.factors(nodes.len(), PLACE_WEIGHTS),
            depth_factors: grid.is_volume.then(|| in_depth.factors(nodes.len(), PLACE_WEIGHTS)),
            mean_area: (area / nodes.len() as f64) as f32,
            pixel_size: grid.spacing.iter().product::<f64>() as f32,
        })
    }

    #[inline]
    pub fn area(&self, region: u32) -> f32 {
        self.appearances.place(self.nodes[region as usize]).area
    }

    /// The factor c, which favours two regions that are small for their level, and a border that is
    /// long for the smaller of them.
    #[inline(always)]
    pub fn geometry(&self, regions: [u32; 2], length: f32) -> f32 {
        let [a, b] = [self.area(regions[0]), self.area(regions[1])];
        // One side of a square, or one face of a cube, that is as large as the smaller region.
        let side = match self.appearances.grid().is_volume {
            true => libm::cbrt(f64::from(a.min(b) * self.pixel_size)).powi(2) as f32,
            false => (a.min(b) * self.pixel_size).sqrt(),
        };
        (side / length * (a + b) / (2.0 * self.mean_area)).sqrt().sqrt()
    }

    /// A(i|j) and A(j|i), for the regions i and j.
    #[inline(always)]
    pub fn changes(&self, regions: [u32; 2]) -> [f32; 2] {
        let nodes = [self.nodes[regions[0] as usize], self.nodes[regions[1] as usize]];
        let (a, b) = (self.appearances.place(nodes[0]), self.appearances.place(nodes[1]));
        let (share_a, share_b) = (a.area / (a.area + b.area), b.area / (a.area + b.area));
        let union = Place {
            area: a.area + b.area,
            centroid: from_fn(|i| a.centroid[i] + share_b * (b.centroid[i] - a.centroid[i])),
            start: from_fn(|i| a.start[i].min(b.start[i])),
            end: from_fn(|i| a.end[i].max(b.end[i])),
        };
        let mut moved = [[0.0; 4]; 2];
        add_move(&mut moved[0], self.plane_factors, a.in_plane(), union.in_plane());
        add_move(&mut moved[1], self.plane_factors, b.in_plane(), union.in_plane());
        if let Some(factors) = self.depth_factors {
            add_move(&mut moved[0], factors, a.in_depth(), union.in_depth());
            add_move(&mut moved[1], factors, b.in_depth(), union.in_depth());
        }

        let looks = self.appearances.of(nodes[0]).iter().zip(self.appearances.of(nodes[1]));
        for ((a, b), factors) in looks.zip(&self.look_factors) {
            let gaps: [f32; 4] = from_fn(|i| b.means[i] - a.means[i]);
            let means = from_fn(|i| a.means[i] + share_b * gaps[i]);
            let deviations = from_fn(|i| {
                let within = share_a * a.deviations[i].powi(2) + share_b * b.deviations[i].powi(2);
                (within + share_a * share_b * gaps[i] * gaps[i]).sqrt()
            });
            for (moved, own) in moved.iter_mut().zip([a, b]) {
                add_move(moved, factors.means, own.means, means);
                add_move(moved, factors.deviations, own.deviations, deviations);
            }
        }
        moved.map(|[a, b, c, d]| ((a + c) + (b + d)).sqrt())
    }
}

#[inline]
fn add_move(sums: &mut [f32; 4], factors: [f32; 4], from: [f32; 4], to: [f32; 4]) {
    for lane in 0..4 {
        let step = to[lane] - from[lane];
        sums[lane] += factors[lane] * step * step;
    }
}
