//! The Hastings ratios of splits and merges, many at a time.
//!
//! A region's evidence is ln Γ(n) + ln f(its pixels), and by equation (12)
//! ln H_split = ln α + evidence(left) + evidence(right) - evidence(whole). A merge has the inverse
//! ratio. Terms linear in n cancel there and are left out, so this is [`super::Nig`]'s and
//! [`super::Niw`]'s `log_normaliser` again, in a form that vectorises. The priors on the means are
//! so vague that their pull on the scatters is left out too.

use super::batch::{BATCH, Column, Record, columns, place_columns};
use super::math::{at_least, ln, ln_gamma};
use super::sizes::{DUST, SizeCost};
use super::{Model, Nig};
use crate::exec::{Executor, Vectors};
use crate::image::UNIT;
use crate::stats::Statistics;
use crate::{Result, memory};

/// A region's place: n, the mean (x, y), the scatter (xx, xy, yy), its evidence, and the cost of its size.
type Place = Record;

pub struct Ratios {
    /// ln H_split of two regions against their union.
    pub log_split: Column,
    /// The same, up to a constant, with the cost of the sizes: the lowest should merge first.
    pub rank: Column,
}

pub struct Hastings<'a> {
    model: &'a Model,
    vectors: Vectors,
    quads: usize,
    /// ln α, and the normalising constants of one more region's priors.
    offset: f32,
    places: Vec<Place>,
    /// The sums of each region's each quad.
    colours: Vec<Record>,
}

impl<'a> Hastings<'a> {
    pub fn new(exec: &Executor, model: &'a Model, statistics: &Statistics) -> Result<Self> {
        let (quads, vectors) = (statistics.quads, exec.vectors());
        let colour: f64 = model.channels.iter().map(|nig| nig.log_normaliser()).sum();
        let offset = (model.log_alpha - colour - model.place.log_normaliser()) as f32;
        let empty = Self { model, vectors, quads, offset, places: Vec::new(), colours: Vec::new() };

        let mut places: Vec<Place> = memory::zeroed(statistics.regions())?;
        let mut colours: Vec<Record> = memory::zeroed(places.len() * quads)?;
        let len = exec.task_len(places.len(), 12 * quads);
        let sums = statistics.places.chunks(len).zip(statistics.colours.chunks(len * quads));
        let records = places.chunks_mut(len).zip(colours.chunks_mut(len * quads));
        exec.map(sums.zip(records), |((place_sums, colour_sums), (places, colours))| {
            vectors.run(
                #[inline(always)]
                || {
                    for (record, sums) in colours.iter_mut().zip(colour_sums) {
                        *record = sums.to_floats();
                    }
                    let batches = places.chunks_mut(BATCH).zip(colours.chunks(BATCH * quads));
                    for ((places, colours), sums) in batches.zip(place_sums.chunks(BATCH)) {
                        let mut place = place_columns(sums);
                        empty.weigh(
                            &mut place,
                            sums.len(),
                            #[inline(always)]
                            |i, quad| colours[i * quads + quad],
                        );
                        for (i, record) in places.iter_mut().enumerate() {
                            *record = row(&place, i);
                        }
                    }
                },
            );
        })?;
        Ok(Self { places, colours, ..empty })
    }

    /// The ratios of up to a batch of pairs of regions.
    pub fn ratios(&self, pairs: &[[u32; 2]]) -> Ratios {
        let ([.., evidence, cost], [parts_evidence, parts_cost]) = self.unions(pairs);
        let (mut log_split, mut rank) = ([0.0; BATCH], [0.0; BATCH]);
        for i in 0..BATCH {
            let gain = parts_evidence[i] - evidence[i];
            (log_split[i], rank[i]) = (gain + self.offset, gain + (cost[i] - parts_cost[i]));
        }
        Ratios { log_split, rank }
    }

    pub fn has_dust(&self, pair: [u32; 2]) -> bool {
        let [a, b] = pair.map(|region| self.places[region as usize][0]);
        f64::from(a.min(b)) <= DUST * self.model.area
    }

    /// Whether no channel's means are an expected standard deviation apart, and a merge would not
    /// make a giant of two sizeable regions.
    pub fn are_alike(&self, pair: [u32; 2]) -> bool {
        let [a, b] = pair.map(|region| region as usize);
        let (area, sizes) = (self.model.area as f32, [self.places[a][0], self.places[b][0]]);
        let is_close = |(channel, prior): (usize, &Nig)| {
            let sum = |region: usize| self.colours[region * self.quads + channel / 4][channel % 4];
            let gap = (sum(a) / sizes[0] - sum(b) / sizes[1]) / UNIT;
            f64::from(gap * gap) < prior.expected_variance()
        };
        (sizes[0].min(sizes[1]) < area / 4.0 || sizes[0] + sizes[1] < 3.0 * area)
            && self.model.channels.iter().enumerate().all(is_close)
    }

    /// Makes the first region of each pair their union. No region is in two of the pairs.
    pub fn merge(&mut self, exec: &Executor, pairs: &[[u32; 2]]) -> Result<()> {
        let mut unions: Vec<Place> = memory::zeroed(pairs.len())?;
        let len = exec.task_len(pairs.len(), 24 * self.quads);
        exec.map(pairs.chunks(len).zip(unions.chunks_mut(len)), |(pairs, unions)| {
            for (pairs, unions) in pairs.chunks(BATCH).zip(unions.chunks_mut(BATCH)) {
                let (columns, _) = self.unions(pairs);
                unions.iter_mut().enumerate().for_each(|(i, union)| *union = row(&columns, i));
            }
        })?;
        for (&pair, union) in pairs.iter().zip(unions) {
            self.places[pair[0] as usize] = union;
            for quad in 0..self.quads {
                self.colours[pair[0] as usize * self.quads + quad] = self.union_colour(pair, quad);
            }
        }
        Ok(())
    }

    /// The place of each pair's union, and the pair's own evidence and size cost.
    fn unions(&self, pairs: &[[u32; 2]]) -> ([Column; 8], [Column; 2]) {
        self.vectors.run(
            #[inline(always)]
            || {
                let side = |side: usize| {
                    #[inline(always)]
                    move |i: usize| self.places[pairs[i][side] as usize]
                };
                let mut union = columns(self.vectors, pairs.len(), side(0));
                let parts = unite(&mut union, &columns(self.vectors, pairs.len(), side(1)));
                self.weigh(
                    &mut union,
                    pairs.len(),
                    #[inline(always)]
                    |i, quad| self.union_colour(pairs[i], quad),
                );
                (union, parts)
            },
        )
    }

    #[inline(always)]
    fn union_colour(&self, pair: [u32; 2], quad: usize) -> Record {
        let mut sums = self.colours[pair[0] as usize * self.quads + quad];
        for (sum, more) in sums.iter_mut().zip(&self.colours[pair[1] as usize * self.quads + quad])
        {
            *sum += more;
        }
        sums
    }

    /// Fills in the evidence and the size costs of `len` places, whose sums are `colour(i, quad)`.
    #[inline(always)]
    fn weigh(&self, place: &mut [Column; 8], len: usize, colour: impl Fn(usize, usize) -> Record) {
        let [n, _, _, xx, xy, yy, evidence, cost] = place;
        let Model { place: niw, channels, .. } = self.model;
        let (prior_a, colour_kappa) = (channels[0].a as f32, channels[0].kappa as f32);

        // The sum over the channels of ln(b*/a*), equation (8), with one logarithm for every four.
        let (mut per_n, mut per_a, mut log_variances) = ([0.0; BATCH], [0.0; BATCH], [0.0; BATCH]);
        for i in 0..BATCH {
            (per_n[i], per_a[i]) = (1.0 / n[i], 1.0 / (prior_a + n[i] / 2.0));
        }
        for (quad, priors) in channels.chunks(4).enumerate() {
            let sums = columns(
                self.vectors,
                len,
                #[inline(always)]
                |i| colour(i, quad),
            );
            let mut products = [1.0; BATCH];
            for ((prior, values), squares) in priors.iter().zip(&sums).zip(&sums[4..]) {
                for i in 0..BATCH {
                    let scatter = at_least(squares[i] - values[i] * values[i] * per_n[i], 0.0);
                    let b = prior.b as f32 + scatter * (0.5 / (UNIT * UNIT));
                    products[i] *= at_least(b * per_a[i], 1e-8);
                }
            }
            for i in 0..BATCH {
                log_variances[i] += ln(products[i]);
            }
        }

        let size_cost = SizeCost::new(self.model);
        let (kappa, lambda, count) =
            (niw.kappa as f32, niw.lambda[0] as f32, channels.len() as f32);
        for i in 0..BATCH {
            let (n, a, nu) = (n[i], prior_a + n[i] / 2.0, niw.nu as f32 + n[i]);
            let colour = count * (ln_gamma(a) - a * ln(a) - ln(colour_kappa + n) / 2.0)
                - a * log_variances[i];
            // Λ*/ν*, equation (7), and Γ(ν/2) Γ(ν/2 - 1/2) by the duplication formula.
            let (xx, xy, yy) =
                ((lambda + xx[i]) * (1.0 / nu), xy[i] * (1.0 / nu), (lambda + yy[i]) * (1.0 / nu));
            let determinant = at_least(xx * yy - xy * xy, xx * yy * 1e-6);
            let gammas = ln_gamma(nu - 1.0) - nu * std::f32::consts::LN_2 + LN_FOUR_ROOT_PI;
            let location = gammas - nu * (ln(nu) + ln(determinant) / 2.0) - ln(kappa + n);
            (evidence[i], cost[i]) = (ln_gamma(n) + colour + location, size_cost.of(n));
        }
    }
}

/// Pools the places' moments, and returns the summed evidence and size costs of the parts.
#[inline(always)]
fn unite(places: &mut [Column; 8], others: &[Column; 8]) -> [Column; 2] {
    let [n, x, y, xx, xy, yy, evidence, cost] = places;
    for i in 0..BATCH {
        let other = row(others, i);
        let (dx, dy, share) = (other[1] - x[i], other[2] - y[i], other[0] / (n[i] + other[0]));
        xx[i] += other[3] + n[i] * share * dx * dx;
        xy[i] += other[4] + n[i] * share * dx * dy;
        yy[i] += other[5] + n[i] * share * dy * dy;
        (n[i], x[i], y[i]) = (n[i] + other[0], x[i] + share * dx, y[i] + share * dy);
        (evidence[i], cost[i]) = (evidence[i] + other[6], cost[i] + other[7]);
    }
    [*evidence, *cost]
}

const LN_FOUR_ROOT_PI: f32 = 1.958_659_3;

#[inline(always)]
fn row([a, b, c, d, e, f, g, h]: &[Column; 8], i: usize) -> Record {
    [a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]]
}
