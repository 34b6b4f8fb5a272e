//! The Hastings ratios of splits and merges, many at a time.
//!
//! A region's evidence is ln Γ(n) + ln f(its pixels), and by equation (12)
//! ln H_split = ln α + evidence(left) + evidence(right) - evidence(whole). A merge has the inverse
//! ratio. Terms linear in n cancel there and are left out, so this is [`super::Nig`]'s and
//! [`super::Niw`]'s `log_normaliser` again, in a form that vectorises. The priors on the means are
//! so vague that their pull on the scatters is left out too.

use super::Model;
use super::batch::{BATCH, Column, Record, columns, place_columns};
use super::math::{at_least, ln, ln_gamma};
use super::sizes::{CRUMB, SizeCost};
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
        self.vectors.run(
            #[inline(always)]
            || {
                let ([.., evidence, cost], [parts_evidence, parts_cost]) = self.unions(pairs);
                let (mut log_split, mut rank) = ([0.0; BATCH], [0.0; BATCH]);
                for i in 0..BATCH {
                    let gain = parts_evidence[i] - evidence[i];
                    (log_split[i], rank[i]) =
                        (gain + self.offset, gain + (cost[i] - parts_cost[i]));
                }
                Ratios { log_split, rank }
            },
        )
    }

    pub fn is_crumb(&self, region: u32) -> bool {
        f64::from(self.places[region as usize][0]) < 2.0 * CRUMB * self.model.area
    }

    /// Whether no channel's means are an expected standard deviation apart.
    pub fn are_alike(&self, pair: [u32; 2]) -> bool {
        self.model.channels.iter().enumerate().all(|(channel, prior)| {
            let [a, b] = pair.map(|region| region as usize).map(|region| {
                self.colours[region * self.quads + channel / 4][channel % 4]
                    / self.places[region][0]
                    / UNIT
            });
            f64::from((a - b) * (a - b)) < prior.b / prior.a
        })
    }

    /// Makes the first region of each pair their union. No region is in two of the pairs.
    pub fn merge(&mut self, pairs: &[[u32; 2]]) {
        self.vectors.run(
            #[inline(always)]
            || {
                for pairs in pairs.chunks(BATCH) {
                    let (union, _) = self.unions(pairs);
                    for (i, &pair) in pairs.iter().enumerate() {
                        self.places[pair[0] as usize] = row(&union, i);
                        for quad in 0..self.quads {
                            self.colours[pair[0] as usize * self.quads + quad] =
                                self.union_colour(pair, quad);
                        }
                    }
                }
            },
        );
    }

    /// The place of each pair's union, and the pair's own evidence and size cost.
    #[inline(always)]
    fn unions(&self, pairs: &[[u32; 2]]) -> ([Column; 8], [Column; 2]) {
        let mut records = [[[1.0; 8]; BATCH]; 2];
        for (i, &[a, b]) in pairs.iter().enumerate() {
            (records[0][i], records[1][i]) = (self.places[a as usize], self.places[b as usize]);
        }
        let (mut union, other) =
            (columns(self.vectors, &records[0]), columns(self.vectors, &records[1]));
        let [n, x, y, xx, xy, yy, evidence, cost] = &mut union;
        for i in 0..BATCH {
            let [
                other_n,
                other_x,
                other_y,
                other_xx,
                other_xy,
                other_yy,
                other_evidence,
                other_cost,
            ] = row(&other, i);
            let (dx, dy, share) = (other_x - x[i], other_y - y[i], other_n / (n[i] + other_n));
            xx[i] += other_xx + n[i] * share * dx * dx;
            xy[i] += other_xy + n[i] * share * dx * dy;
            yy[i] += other_yy + n[i] * share * dy * dy;
            (n[i], x[i], y[i]) = (n[i] + other_n, x[i] + share * dx, y[i] + share * dy);
            (evidence[i], cost[i]) = (evidence[i] + other_evidence, cost[i] + other_cost);
        }
        let parts = [*evidence, *cost];
        self.weigh(
            &mut union,
            pairs.len(),
            #[inline(always)]
            |i, quad| self.union_colour(pairs[i], quad),
        );
        (union, parts)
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
            let mut records = [[0.0; 8]; BATCH];
            for (i, record) in records[..len].iter_mut().enumerate() {
                *record = colour(i, quad);
            }
            let (sums, mut products) = (columns(self.vectors, &records), [1.0; BATCH]);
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

const LN_FOUR_ROOT_PI: f32 = 1.958_659_3;

#[inline(always)]
fn row([a, b, c, d, e, f, g, h]: &[Column; 8], i: usize) -> Record {
    [a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]]
}
