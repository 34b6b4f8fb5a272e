//! What a merge's rank owes to the sizes of its regions alone.
//!
//! The evidence favours large regions wherever a channel is flat, since they pin down its small
//! variance. On a photograph that is useful: it moves superpixels from the sky to the detail. Left
//! unchecked, it would divide a plain image into a few giants and a dust of single pixels.

use super::Model;
use super::math::ln;
use crate::stats::Statistics;

/// A region with less than this share of the mean area is a crumb.
const CRUMB: f64 = 0.03;
/// With at most this share it is dust.
pub const DUST: f64 = 0.015;
const CRUMB_COST: f64 = 0.7;
const GIANT_COST: f64 = 0.12;
/// About as many regions tell how plain an image is.
const SAMPLE: usize = 128;

/// A convex function of a region's size. A merge is ranked later by as much as it raises the sum.
#[derive(Clone, Copy)]
pub struct SizeCost {
    evenness: f32,
    giant: f32,
    crumb: f32,
    crumb_size: f32,
}

impl SizeCost {
    pub fn new(model: &Model) -> Self {
        let crumb_size = CRUMB * model.area;
        Self {
            evenness: (model.priors.evenness + model.plainness) as f32,
            giant: (GIANT_COST / model.area) as f32,
            crumb: (CRUMB_COST * model.area * crumb_size) as f32,
            crumb_size: crumb_size as f32,
        }
    }

    /// Differences of n ln n are the log of equation (13)'s proposal factor, to first order.
    #[inline(always)]
    pub fn of(self, n: f32) -> f32 {
        self.evenness * n * ln(n) + self.giant * n * n + self.crumb / (n + self.crumb_size)
    }
}

/// The evenness that an image needs beyond the priors': 0 for nearly every colour photograph, and
/// most for a blank page. It follows the bias that most of the regions exceed.
pub fn plainness(model: &Model, statistics: &Statistics) -> f64 {
    let strength = model.priors.colour_strength;
    // The multiple of n ln n that has the evidence's curvature, at the mean area.
    let bias = |region: usize| {
        let terms = model.relative_variances(statistics, region).map(|variance| {
            let variance = variance.min(1.0);
            let flatness = (1.0 - variance) * strength / (strength + variance);
            flatness * flatness / (2.0 + 2.0 * strength)
        });
        terms.sum::<f64>()
    };
    let sample = (0..statistics.regions()).step_by(statistics.regions() / SAMPLE + 1);
    let mut biases: Vec<_> = sample.map(bias).collect();
    biases.sort_unstable_by(f64::total_cmp);
    let quantile =
        |quarters: usize| biases.get(biases.len() * quarters / 4).map_or(0.0, |bias| 1.5 * bias);
    (quantile(1) - 0.6).max(quantile(2) - 1.0).max(0.0)
}
