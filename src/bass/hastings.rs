//! The Hastings ratios of splits and merges, many at a time.
//!
//! A region's evidence is ln Γ(n) + ln f(its pixels), and by equation (12)
//! ln H_split = ln α + evidence(left) + evidence(right) - evidence(whole). A merge has the inverse
//! ratio. Terms linear in n cancel there and are left out, so this is [`super::Nig`]'s and
//! [`super::Niw`]'s `log_normaliser` again, in a form that vectorises.

use std::ops::Range;

use bytemuck::Zeroable;

use super::Model;
use super::math::{at_least, ln, ln_gamma};
use crate::exec::Executor;
use crate::stats::{ColourMoments, PlaceMoments, Statistics};
use crate::{Result, memory};

const BATCH: usize = 64;

#[derive(Clone, Copy, Debug, Default, Zeroable)]
struct Summary {
    place: PlaceMoments<f32>,
    evidence: f32,
    /// n ln n. Differences of it are the log of equation (13)'s proposal factor, to first order.
    bulk: f32,
}

/// The NIG priors of four channels. Lanes without a channel come out with a variance of 1.
#[derive(Clone, Copy, Default)]
struct QuadPrior {
    m: [f32; 4],
    b: [f32; 4],
    padding: [f32; 4],
}

#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    /// ln H_split of the two regions against their union.
    pub log_split: f32,
    /// The same with the proposal factor, which favours even sizes: the lowest should merge first.
    pub rank: f32,
}

/// The regions' moments and evidence.
pub struct Hastings<'a> {
    model: &'a Model,
    quad_priors: Vec<QuadPrior>,
    /// ln α, and the normalising constants of one more region's priors.
    offset: f32,
    regions: Vec<Summary>,
    colours: Vec<ColourMoments<f32>>,
}

impl<'a> Hastings<'a> {
    pub fn new(exec: &Executor, model: &'a Model, statistics: &Statistics) -> Result<Self> {
        let quads = statistics.quads;
        let mut quad_priors = vec![QuadPrior { padding: [1.0; 4], ..QuadPrior::default() }; quads];
        for (index, nig) in model.channels.iter().enumerate() {
            let (prior, lane) = (&mut quad_priors[index / 4], index % 4);
            (prior.m[lane], prior.b[lane], prior.padding[lane]) = (nig.m as f32, nig.b as f32, 0.0);
        }
        let colour: f64 = model.channels.iter().map(|nig| nig.log_normaliser()).sum();
        let offset = (model.log_alpha - colour - model.place.log_normaliser()) as f32;
        let mut hastings =
            Self { model, quad_priors, offset, regions: Vec::new(), colours: Vec::new() };

        let mut regions: Vec<Summary> = memory::zeroed(statistics.regions())?;
        let mut colours = memory::zeroed(regions.len() * quads)?;
        let (len, vectors) = (exec.task_len(regions.len(), 24 * quads), exec.vectors());
        let chunks = regions.chunks_mut(len).zip(colours.chunks_mut(len * quads)).enumerate();
        exec.map(chunks, |(index, (regions, colours))| {
            let chunk = index * len..index * len + regions.len();
            vectors.run(
                #[inline(always)]
                || hastings.summarise(statistics, chunk, regions, colours),
            );
        })?;
        (hastings.regions, hastings.colours) = (regions, colours);
        Ok(hastings)
    }

    #[inline(always)]
    fn summarise(
        &self,
        statistics: &Statistics,
        chunk: Range<usize>,
        regions: &mut [Summary],
        colours: &mut [ColourMoments<f32>],
    ) {
        let quads = statistics.quads;
        for ((region, summary), colours) in
            chunk.zip(regions.iter_mut()).zip(colours.chunks_exact_mut(quads))
        {
            let place = statistics.places[region].moments();
            summary.place = place.narrowed();
            for (moments, sums) in colours.iter_mut().zip(statistics.colours_of(region)) {
                *moments = sums.moments(place.n).narrowed();
            }
        }
        for (regions, colours) in regions.chunks_mut(BATCH).zip(colours.chunks(BATCH * quads)) {
            let (evidence, bulk) = self.evidence(
                regions.len(),
                #[inline(always)]
                |i| regions[i].place,
                #[inline(always)]
                |i, quad| colours[i * quads + quad],
            );
            for (i, summary) in regions.iter_mut().enumerate() {
                (summary.evidence, summary.bulk) = (evidence[i], bulk[i]);
            }
        }
    }

    /// Calls `take` with each pair of regions and its ratio.
    #[inline(always)]
    pub fn ratios(&self, pairs: &[[u32; 2]], mut take: impl FnMut([u32; 2], Ratio)) {
        let evenness = self.model.priors.evenness as f32;
        for pairs in pairs.chunks(BATCH) {
            let (evidence, bulk) = self.pooled_evidence(pairs);
            for (i, &pair) in pairs.iter().enumerate() {
                let (a, b) = (&self.regions[pair[0] as usize], &self.regions[pair[1] as usize]);
                let gain = a.evidence + b.evidence - evidence[i];
                let rank = gain + evenness * (bulk[i] - a.bulk - b.bulk);
                take(pair, Ratio { log_split: gain + self.offset, rank });
            }
        }
    }

    /// Makes the first region of each pair their union. A region may be first in several.
    #[inline(always)]
    pub fn merge(&mut self, pairs: &[[u32; 2]]) {
        let quads = self.quad_priors.len();
        for &[into, from] in pairs {
            for quad in 0..quads {
                self.colours[into as usize * quads + quad] = self.pooled_colour([into, from], quad);
            }
            self.regions[into as usize].place = self.pooled_place([into, from]);
        }
        for pairs in pairs.chunks(BATCH) {
            let (evidence, bulk) = self.evidence(
                pairs.len(),
                #[inline(always)]
                |i| self.regions[pairs[i][0] as usize].place,
                #[inline(always)]
                |i, quad| self.colours[pairs[i][0] as usize * quads + quad],
            );
            for (i, &[into, _]) in pairs.iter().enumerate() {
                let summary = &mut self.regions[into as usize];
                (summary.evidence, summary.bulk) = (evidence[i], bulk[i]);
            }
        }
    }

    #[inline(always)]
    fn pooled_evidence(&self, pairs: &[[u32; 2]]) -> ([f32; BATCH], [f32; BATCH]) {
        self.evidence(
            pairs.len(),
            #[inline(always)]
            |i| self.pooled_place(pairs[i]),
            #[inline(always)]
            |i, quad| self.pooled_colour(pairs[i], quad),
        )
    }

    #[inline(always)]
    fn pooled_place(&self, [a, b]: [u32; 2]) -> PlaceMoments<f32> {
        self.regions[a as usize].place.pooled(&self.regions[b as usize].place)
    }

    #[inline(always)]
    fn pooled_colour(&self, [a, b]: [u32; 2], quad: usize) -> ColourMoments<f32> {
        let (a, b, quads) = (a as usize, b as usize, self.quad_priors.len());
        let sizes = [self.regions[a].place.n, self.regions[b].place.n];
        self.colours[a * quads + quad].pooled(&self.colours[b * quads + quad], sizes)
    }

    /// The evidence and the bulk of `len` regions.
    #[inline(always)]
    fn evidence(
        &self,
        len: usize,
        place: impl Fn(usize) -> PlaceMoments<f32>,
        colour: impl Fn(usize, usize) -> ColourMoments<f32>,
    ) -> ([f32; BATCH], [f32; BATCH]) {
        let (niw, nig) = (&self.model.place, &self.model.channels[0]);
        let (centre, kappa, lambda, nu) =
            (niw.m.map(|m| m as f32), niw.kappa as f32, niw.lambda[0] as f32, niw.nu as f32);
        let (colour_kappa, a, channels) =
            (nig.kappa as f32, nig.a as f32, self.model.channels.len() as f32);

        // First the determinant of Λ*/ν* and the product of the channels' b*/a*, one by one.
        let (mut sizes, mut determinants, mut products) =
            ([1.0; BATCH], [1.0; BATCH], [1.0; BATCH]);
        let mut log_variances = [0.0; BATCH];
        for i in 0..len.min(BATCH) {
            let PlaceMoments { n, mean, scatter } = place(i);
            let (dx, dy, per_nu) = (mean[0] - centre[0], mean[1] - centre[1], 1.0 / (nu + n));
            let xx = (lambda + scatter[0] + kappa * dx * dx) * per_nu;
            let xy = (scatter[1] + kappa * dx * dy) * per_nu;
            let yy = (lambda + scatter[2] + kappa * dy * dy) * per_nu;
            (sizes[i], determinants[i]) = (n, at_least(xx * yy - xy * xy, xx * yy * 1e-6));
        }
        for (quad, prior) in self.quad_priors.iter().enumerate() {
            for i in 0..len.min(BATCH) {
                let (ColourMoments { mean, scatter }, per_a) =
                    (colour(i, quad), 1.0 / (a + sizes[i] / 2.0));
                let [p, q, r, s] = std::array::from_fn(|lane| {
                    let shift = mean[lane] - prior.m[lane];
                    let b = prior.b[lane] + (scatter[lane] + colour_kappa * shift * shift) / 2.0;
                    at_least(b * per_a + prior.padding[lane], 1e-8)
                });
                products[i] = (p * r) * (q * s);
            }
            for i in 0..BATCH {
                log_variances[i] += ln(products[i]);
            }
        }

        // Then all the logarithms, a vector at a time.
        let (mut evidence, mut bulk) = ([0.0; BATCH], [0.0; BATCH]);
        for i in 0..BATCH {
            let (n, a, nu) = (sizes[i], a + sizes[i] / 2.0, nu + sizes[i]);
            let colour = channels * (ln_gamma(a) - a * ln(a) - ln(colour_kappa + n) / 2.0)
                - a * log_variances[i];
            let gammas = ln_gamma(nu / 2.0) + ln_gamma(nu / 2.0 - 0.5);
            let place = gammas - nu * (ln(nu) + ln(determinants[i]) / 2.0) - ln(kappa + n);
            (evidence[i], bulk[i]) = (ln_gamma(n) + colour + place, n * ln(n));
        }
        (evidence, bulk)
    }
}
