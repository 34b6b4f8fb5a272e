//! From the cues of borders to the log odds that each is the outline of an object.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::cues::{CUES, Encounter, RATIOS, measure};
use super::tables::Tables;
use crate::exec::vectorised;
use crate::kernels::math::ln;
use crate::kernels::perceptron::{UNITS, outputs};

/// An edge map's 0 and 1 count as probabilities this far from certainty.
const LEAST_DOUBT: f32 = 0.02;
/// A sliver along a ridge may have the area of so many crumbs. Only the image can tell it from an object.
const SLIVER: f32 = 16.0;
/// The most borders that are judged at once.
pub const BATCH: usize = 48;

pub struct Network {
    /// As `perceptron::outputs` takes them.
    pub rows: [[f32; UNITS]; CUES + 2],
    /// The weights of the edge map's log odds, and of the log of the distance between features.
    pub edge: f32,
    pub distance: f32,
    /// A crumb may lie on a ridge of the edge map, and not beside it. At this area, the map counts half.
    pub crumb: f32,
}

/// What the network found for a batch of borders.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Verdicts {
    /// For every eight borders, each of their cues.
    cues: [[[f32; 8]; CUES]; BATCH / 8],
    pub log_odds: [f32; BATCH],
}

#[cfg(feature = "tuning")]
impl Verdicts {
    pub fn cues(&self, index: usize) -> impl Iterator<Item = &f32> {
        self.cues[index / 8].iter().map(move |cue| &cue[index % 8])
    }
}

vectorised!(
    /// Each step runs over the whole batch, so that it vectorises and no border waits for the last.
    pub fn judge<S: Simd>(
        simd: S,
        network: &Network,
        tables: &Tables,
        borders: &[u32],
        found: &mut Verdicts,
    ) {
        let (borders, rows) = (&borders[..borders.len().min(BATCH)], &network.rows);
        for (eight, cues) in borders.chunks(8).zip(&mut found.cues) {
            let mut pairs = [Encounter::new(tables, eight[0]); 8];
            for (i, pair) in pairs.iter_mut().enumerate().skip(1) {
                *pair = Encounter::new(tables, eight[i.min(eight.len() - 1)]);
            }
            cues.iter_mut().zip(measure(simd, &pairs)).for_each(|(out, cue)| cue.store_array(out));
        }
        for cues in &mut found.cues[..borders.len().div_ceil(8)] {
            cues[..RATIOS].as_flattened_mut().iter_mut().for_each(|ratio| *ratio = ln(*ratio));
        }
        let odds = found.log_odds.as_chunks_mut().0.iter_mut();
        for ((odds, cues), eight) in odds.zip(&found.cues).zip(borders.chunks(8)) {
            *odds = outputs(simd, rows, cues, eight.len());
        }
        if tables.has_edges || tables.embeddings.columns > 0 {
            for (odds, &border) in found.log_odds.iter_mut().zip(borders) {
                *odds = network.with_hints(*odds, &Encounter::new(tables, border));
            }
        }
    }
);

impl Network {
    /// The image's log `odds`, and what the user's edge map and features add.
    #[inline(always)]
    fn with_hints(&self, odds: f32, pair: &Encounter) -> f32 {
        let smallness = self.crumb / (pair.regions[0].side * pair.regions[0].side);
        let trust = |smallness: f32| 1.0 / (1.0 + smallness * smallness);
        let edge = |mean: f32| {
            let own = self.edge * ln((mean + LEAST_DOUBT) / (1.0 - mean + LEAST_DOUBT));
            // A flat image is very sure that it has no outline, but the map knows of unseen ones.
            let certainty = (2.0 * mean - 1.0).max(0.0) * trust(SLIVER * smallness);
            own - certainty * odds.min(0.0)
        };
        let trusted = |mean: f32| mean * trust(smallness);
        let distance = |square: f32| self.distance * ln(1.0 + square);
        odds + pair.edge().map(trusted).map_or(0.0, edge) + pair.distance().map_or(0.0, distance)
    }
}
