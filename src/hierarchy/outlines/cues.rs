//! The measurements by which a border is judged. The method's page lists them in the same order.

use super::tables::{Outline, Region, Tables};
use crate::image::Grid;
use crate::kernels::math::{at_least, at_most, ln};

pub const CUES: usize = 24;
/// All but the last few cues are logarithms.
const LOGARITHMS: usize = 20;
/// Added to slopes and to variances, so that values far below these all count alike.
const LEAST_SLOPE: f32 = 0.1;
const LEAST_VARIANCE: f32 = 0.2;

pub type Cues = [f32; CUES];

/// Two regions that touch, the smaller first.
pub struct Encounter<'a> {
    /// The node that each place in the tables holds now.
    nodes: &'a [u32],
    pub regions: [&'a Region; 2],
    tables: &'a Tables,
    ends: [u32; 2],
    outline: &'a Outline,
}

impl<'a> Encounter<'a> {
    #[inline(always)]
    pub(super) fn new(tables: &'a Tables, nodes: &'a [u32], border: usize) -> Self {
        let [a, b] = tables.ends[border];
        let region = |end: u32| &tables.regions[end as usize];
        let ends = if (region(a).area, a) < (region(b).area, b) { [a, b] } else { [b, a] };
        let regions = [region(ends[0]), region(ends[1])];
        Self { nodes, regions, tables, ends, outline: &tables.outlines[border] }
    }

    pub fn nodes(&self) -> [u32; 2] {
        self.ends.map(|end| self.nodes[end as usize])
    }

    /// The mean of the user's edge map along the border.
    #[inline]
    pub(super) fn edge(&self) -> Option<f32> {
        self.tables.has_edges.then_some(self.outline.means[6])
    }

    /// The squared distance between the user's features, over its mean between leaves that touch.
    #[inline]
    pub(super) fn distance(&self) -> Option<f32> {
        let embeddings = &self.tables.embeddings;
        (embeddings.columns > 0).then(|| embeddings.squared_distance(self.ends))
    }

    /// The cues, but for `take_logarithms`.
    #[inline(always)]
    pub(super) fn measure(&self, cues: &mut Cues) {
        let ([small, large], Tables { grid, channels, .. }) = (self.regions, self.tables);
        let Outline { size, means, root_gain } = *self.outline;
        let [fine, middle, coarse, square, tone, step, _] = means;
        let gain = root_gain * root_gain;
        let (ours, theirs) =
            (self.tables.colours_of(self.ends[0]), self.tables.colours_of(self.ends[1]));
        let [mut contrast, mut our_variance, mut their_variance, mut separation, mut mismatch] =
            [0.0; 5];
        for (&[a, u], &[b, v]) in ours.iter().zip(theirs) {
            let (step, u, v) = (gain * (a - b), gain * gain * u, gain * gain * v);
            let (square, share) = (step * step, 1.0 / (u + v + LEAST_VARIANCE));
            (our_variance, their_variance) = (our_variance + u, their_variance + v);
            contrast += square;
            separation += square * share;
            mismatch += (u - v).abs() * share;
        }
        let lightness = gain * (ours[0][0] - theirs[0][0]);
        let lightness = lightness * lightness;
        let (u, v) = (our_variance + LEAST_VARIANCE, their_variance + LEAST_VARIANCE);
        let face = if grid.is_volume { small.side * small.side } else { small.side };
        let slope = |value: f32| root_gain * value + LEAST_SLOPE;
        let lower = |scale: usize| slope(at_most(small.slopes[scale], large.slopes[scale]));
        let higher = |scale: usize| slope(at_least(small.slopes[scale], large.slopes[scale]));
        let least_square = LEAST_SLOPE * LEAST_SLOPE;

        let ratios: [f32; LOGARITHMS] = [
            size / face,
            small.perimeter.max(size) / face,
            small.side,
            large.side,
            slope(step),
            slope(fine),
            slope(middle),
            slope(coarse),
            (gain * square + least_square) / (gain * middle * middle + least_square),
            lower(0),
            lower(1),
            lower(2),
            higher(0),
            higher(1),
            higher(2),
            contrast + LEAST_VARIANCE,
            (contrast - lightness).max(0.0) + LEAST_VARIANCE,
            separation / (*channels as f32).sqrt() + 0.05,
            u.min(v),
            u.max(v),
        ];
        cues[..LOGARITHMS].copy_from_slice(&ratios);
        cues[LOGARITHMS..].copy_from_slice(&[
            mismatch / *channels as f32,
            gain * (tone - (ours[0][0] + theirs[0][0]) / 2.0) / (u + v + lightness).sqrt(),
            f32::from(*channels == 1),
            f32::from(grid.is_volume),
        ]);
    }
}

/// A step of its own for a batch of pairs, so that it vectorises and no pair waits for the last.
#[inline(always)]
pub(super) fn take_logarithms(batch: &mut [Cues], grid: &Grid) {
    let mut factors = [1.0; CUES];
    // Faces have two dimensions, so their logarithms vary twice as much as those of lengths.
    factors[..2].fill(1.0 / (grid.axes() - 1) as f32);
    factors[LOGARITHMS..].fill(0.0);
    for cues in batch {
        for (cue, factor) in cues.iter_mut().zip(std::hint::black_box(&factors)) {
            *cue = if *factor > 0.0 { factor * ln(*cue) } else { *cue };
        }
    }
}
