//! The measurements by which a border is judged. The method's page lists them in the same order.

use super::tables::{Outline, Region, Tables};
use crate::kernels::math::{at_least, at_most};

/// The cues are the logarithms of some ratios, and then a few plain numbers.
pub const CUES: usize = RATIOS + PLAIN;
pub const RATIOS: usize = 20;
pub const PLAIN: usize = 4;
/// Added to slopes and to variances, so that values far below these all count alike.
const LEAST_SLOPE: f32 = 0.1;
const LEAST_VARIANCE: f32 = 0.2;

/// Two regions that touch, the smaller first.
pub struct Encounter<'a> {
    pub regions: [&'a Region; 2],
    tables: &'a Tables,
    pub ends: [u32; 2],
    outline: &'a Outline,
}

impl<'a> Encounter<'a> {
    #[inline(always)]
    pub(super) fn new(tables: &'a Tables, border: u32) -> Self {
        let [a, b] = tables.ends[border as usize];
        let region = |end: u32| &tables.regions[end as usize];
        let ends = if (region(a).area, a) < (region(b).area, b) { [a, b] } else { [b, a] };
        let regions = [region(ends[0]), region(ends[1])];
        Self { regions, tables, ends, outline: &tables.outlines[border as usize] }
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

    /// See `CUES`.
    #[inline(always)]
    pub(super) fn measure(&self) -> ([f32; RATIOS], [f32; PLAIN]) {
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
        // Faces have two dimensions, so their logarithms would vary twice as much as those of lengths.
        let in_faces = |size: f32| if grid.is_volume { (size / face).sqrt() } else { size / face };

        let ratios = [
            in_faces(size),
            in_faces(small.perimeter.max(size)),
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
        let plain = [
            mismatch / *channels as f32,
            gain * (tone - (ours[0][0] + theirs[0][0]) / 2.0) / (u + v + lightness).sqrt(),
            f32::from(*channels == 1),
            f32::from(grid.is_volume),
        ];
        (ratios, plain)
    }
}
