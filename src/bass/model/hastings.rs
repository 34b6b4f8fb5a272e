//! The Hastings ratios of splits and merges, many at a time.
//!
//! A region's evidence is ln Γ(n) + ln f(its pixels), and by equation (12) ln H_split = ln α +
//! evidence(left) + evidence(right) - evidence(whole). A merge has the inverse ratio. Terms linear
//! in n cancel in the ratio and are left out. What remains is the `log_normaliser` of
//! [`super::Nig`] and [`super::Niw`], written again here so that it vectorises. The priors on the
//! means are so vague that their contribution to the scatters is left out too.
//!
//! The priors on sizes and on borders multiply the ratio.

use super::borders::{BorderPrior, Borders};
use super::{Model, SizePrior};
use crate::bass::batch::{BATCH, Column, Record, columns, depth_columns, place_columns};
use crate::bass::math::{
    HALF_LN_TWO_PI, at_least, at_most, determinant, ln, regress, stirling_rest,
};
use crate::exec::{Executor, Vectors};
use crate::image::UNIT;
use crate::stats::Statistics;
use crate::{Result, memory};

/// A region's n, mean (x, y) and scatter (xx, xy, yy), then its evidence in two parts: the part
/// from its channels' variances, and the rest minus the cost of its size.
type Place = Record;
type Depth = [f32; 4];

pub struct Hastings<'a> {
    model: &'a Model,
    vectors: Vectors,
    quads: usize,
    sizes: SizePrior,
    borders: BorderPrior,
    /// The constant in every split's ratio: the normalisers of the extra region's priors.
    offset: f32,
    places: Vec<Place>,
    /// In a volume, each region's mean z and scatter (xz, yz, zz).
    depths: Option<Vec<Depth>>,
    /// The sums and sums of squares of the channels: one record for each quad of each region.
    colours: Vec<Record>,
}

/// The union of each pair in a batch, and how it compares with its two parts.
struct Unions {
    places: [Column; 8],
    depths: Option<[Column; 4]>,
    stakes: Column,
    log_variances: Column,
    /// The parts' evidence minus the union's: first the term from the variances, then the rest.
    gains: [Column; 2],
}

impl<'a> Hastings<'a> {
    /// `area` is the mean area that the prior on size assumes.
    pub fn new(
        exec: &Executor,
        model: &'a Model,
        statistics: &Statistics,
        area: f64,
    ) -> Result<Self> {
        let (quads, vectors) = (statistics.quads, exec.vectors());
        let empty = Self {
            model,
            vectors,
            quads,
            sizes: model.sizes(area),
            borders: BorderPrior::new(model.priors.edge_strength),
            offset: offset(model),
            places: Vec::new(),
            depths: None,
            colours: Vec::new(),
        };
        let mut places: Vec<Place> = memory::zeroed(statistics.regions())?;
        let mut colours: Vec<Record> = memory::zeroed(places.len() * quads)?;
        let len = exec.task_len(places.len(), 12 * quads);
        let depth_sums = statistics.depths.as_deref();
        let mut depths: Option<Vec<Depth>> =
            depth_sums.map(|sums| memory::zeroed(sums.len())).transpose()?;
        let mut depth_parts = depths.as_deref_mut().unwrap_or_default().chunks_mut(len);
        let parts = places.chunks_mut(len).zip(colours.chunks_mut(len * quads));
        let parts = parts.map(|part| (part, depth_parts.next().unwrap_or_default()));
        exec.map(parts.enumerate(), |(task, ((places, colours), depths))| {
            vectors.run(
                #[inline(always)]
                || {
                    let colour_sums = &statistics.colours[task * len * quads..];
                    for (record, sums) in colours.iter_mut().zip(colour_sums) {
                        *record = sums.to_floats();
                    }
                    let batches = places.chunks_mut(BATCH).zip(colours.chunks(BATCH * quads));
                    for (first, (places, colours)) in (0..).step_by(BATCH).zip(batches) {
                        let sums = &statistics.places[task * len + first..][..places.len()];
                        let mut place = place_columns(sums);
                        let depth =
                            depth_sums.map(|all| depth_columns(sums, &all[task * len + first..]));
                        empty.weigh(
                            &mut place,
                            depth.as_ref(),
                            sums.len(),
                            #[inline(always)]
                            |i, quad| colours[i * quads + quad],
                        );
                        store(&place, places);
                        depth.iter().for_each(|depth| store(depth, &mut depths[first..]));
                    }
                },
            );
        })?;
        Ok(Self { places, depths, colours, ..empty })
    }

    /// ln (H_split / α) of up to a batch of pairs of regions, each against its union.
    pub fn log_ratios(&self, pairs: &[[u32; 2]], borders: Option<&Borders>) -> Column {
        self.vectors.run(
            #[inline(always)]
            || {
                let Unions { stakes, log_variances, gains: [colour, rest], .. } =
                    self.unions(pairs);
                let mut ratios = [0.0; BATCH];
                if let Some(borders) = borders {
                    ratios = self.borders.costs(borders, [&stakes, &colour, &log_variances]);
                }
                for i in 0..BATCH {
                    ratios[i] += colour[i] + rest[i] + self.offset;
                }
                ratios
            },
        )
    }

    pub fn area(&self, region: u32) -> usize {
        self.places[region as usize][0] as usize
    }

    /// Replaces the first region of each pair by the pair's union. The pairs must be disjoint.
    pub fn merge(&mut self, exec: &Executor, pairs: &[[u32; 2]]) -> Result<()> {
        let mut unions: Vec<(Place, Depth)> = memory::zeroed(pairs.len())?;
        let len = exec.task_len(pairs.len(), 24 * self.quads);
        exec.map(pairs.chunks(len).zip(unions.chunks_mut(len)), |(pairs, unions)| {
            for (pairs, unions) in pairs.chunks(BATCH).zip(unions.chunks_mut(BATCH)) {
                let found = self.vectors.run(
                    #[inline(always)]
                    || self.unions(pairs),
                );
                for (i, (place, depth)) in unions.iter_mut().enumerate() {
                    *place = row(&found.places, i);
                    found.depths.iter().for_each(|depths| *depth = row(depths, i));
                }
            }
        })?;
        for (&pair, (place, depth)) in pairs.iter().zip(unions) {
            self.places[pair[0] as usize] = place;
            self.depths.iter_mut().for_each(|depths| depths[pair[0] as usize] = depth);
            for quad in 0..self.quads {
                self.colours[pair[0] as usize * self.quads + quad] = self.union_colour(pair, quad);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn unions(&self, pairs: &[[u32; 2]]) -> Unions {
        let side = |side: usize| {
            #[inline(always)]
            move |i: usize| self.places[pairs[i][side] as usize]
        };
        let mut places = columns(self.vectors, pairs.len(), side(0));
        let others = columns(self.vectors, pairs.len(), side(1));
        let depths = self.depths.as_ref().map(
            #[inline(always)]
            |depths| {
                let both =
                    |i: usize| bytemuck::cast(pairs[i].map(|region| depths[region as usize]));
                unite_depths(&columns(self.vectors, pairs.len(), both), [&places, &others])
            },
        );
        let stakes = unite(&mut places, &others);
        let mut gains = [places[6], places[7]];
        let log_variances = self.weigh(
            &mut places,
            depths.as_ref(),
            pairs.len(),
            #[inline(always)]
            |i, quad| self.union_colour(pairs[i], quad),
        );
        for i in 0..BATCH {
            (gains[0][i], gains[1][i]) = (gains[0][i] - places[6][i], gains[1][i] - places[7][i]);
        }
        Unions { places, depths, stakes, log_variances, gains }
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

    /// Computes the evidence of `len` regions into the last two columns of `place`. Their channel
    /// sums are `colour(i, quad)`. Returns for each region the log of the posterior's variance over
    /// the prior's, summed over the channels.
    #[inline(always)]
    fn weigh(
        &self,
        place: &mut [Column; 8],
        depth: Option<&[Column; 4]>,
        len: usize,
        colour: impl Fn(usize, usize) -> Record,
    ) -> Column {
        let [n, _, _, xx, xy, yy, from_variances, rest] = place;
        let Model { place: niw, channels, grains, .. } = self.model;
        let prior_a = channels[0].a as f32;

        // Equation (8), with one logarithm for every four channels.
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
            for (lane, prior) in priors.iter().enumerate() {
                let (values, squares, grain) =
                    (&sums[lane], &sums[4 + lane], grains[4 * quad + lane] as f32);
                let precision = 0.5 / (UNIT * UNIT * prior.expected_variance() as f32);
                for i in 0..BATCH {
                    let scatter = at_least(squares[i] - values[i] * values[i] * per_n[i], 0.0);
                    let b = prior_a + 0.5 * grain * n[i] + scatter * precision;
                    products[i] *= at_most(b * per_a[i], MOST_VARIANCE);
                }
            }
            for i in 0..BATCH {
                log_variances[i] += ln(products[i]);
            }
        }

        // Equations (10) and (11), by Stirling's series and the duplication formula.
        let (blur, count) = (self.model.blur.map(|blur| blur as f32), channels.len() as f32);
        let lambda = [0, 2, 5].map(|entry| niw.lambda[entry] as f32);
        let shape = |i: usize, scale: f32| {
            let [xx, yy] =
                [(0, xx[i]), (1, yy[i])].map(|(axis, it)| lambda[axis] + blur[axis] * n[i] + it);
            [xx * scale, xy[i] * scale, yy * scale]
        };
        for i in 0..BATCH {
            let (n, a, nu) = (n[i], prior_a + n[i] / 2.0, niw.nu as f32 - 1.0 + n[i]);
            let colour = count * (stirling_rest(a) - ln(a) / 2.0);
            let determinant = determinant(shape(i, 1.0 / nu));
            let location = stirling_rest(nu) - 1.5 * ln(nu) - (nu + 1.0) / 2.0 * ln(determinant);
            // ln Γ(n), and the terms in κ* for the centre and each channel, with κ* taken as n.
            let counts = stirling_rest(n) + (n - 1.5 - count / 2.0) * ln(n);
            from_variances[i] = -a * log_variances[i];
            rest[i] = counts + colour + location - self.sizes.cost(n);
        }
        if let Some([_, xz, yz, zz]) = depth {
            for i in 0..BATCH {
                let degrees = niw.nu as f32 - 2.0 + n[i];
                let (zz, scale) = (lambda[2] + blur[2] * n[i] + zz[i], 1.0 / degrees);
                let (_, residual) =
                    regress(shape(i, scale), [xz[i] * scale, yz[i] * scale, zz * scale]);
                rest[i] += third_axis(degrees, residual) - ln(n[i]) / 2.0;
            }
        }
        log_variances
    }
}

/// The cap on a ratio of variances, so that the product of four does not overflow an `f32`.
const MOST_VARIANCE: f32 = 1e9;

/// The constant in a split's ratio. It is minus what `weigh` gives for the priors alone, plus the
/// constant of Stirling's formula for the extra ln Γ(n).
fn offset(model: &Model) -> f32 {
    let (a, nu) = (model.channels[0].a as f32, model.place.nu as f32 - 1.0);
    let colour = model.channels.len() as f32 * (stirling_rest(a) - ln(a) / 2.0);
    let [xx, _, yy, _, _, zz] = model.place.lambda.map(|entry| entry as f32);
    let mut location =
        stirling_rest(nu) - 1.5 * ln(nu) - (nu + 1.0) / 2.0 * (ln(xx / nu) + ln(yy / nu));
    if model.place.axes == 3 {
        location += third_axis(nu - 1.0, zz / (nu - 1.0));
    }
    HALF_LN_TWO_PI - colour - location - model.vagueness() as f32
}

/// The term that z adds to equation (11). `degrees` is ν - 2, and `residual` is the variance of z
/// after regression on x and y.
#[inline(always)]
fn third_axis(degrees: f32, residual: f32) -> f32 {
    let half = degrees / 2.0;
    stirling_rest(half) - 1.5 * ln(half) - (half + 1.0) * ln(residual)
}

/// The mean z and the scatters (xz, yz, zz) of each pair's union. `depths` has four columns for
/// each of the two regions, and `ours` and `theirs` are their moments in the plane.
#[inline(always)]
fn unite_depths(depths: &[Column; 8], [ours, theirs]: [&[Column; 8]; 2]) -> [Column; 4] {
    let mut pooled = [[0.0; BATCH]; 4];
    for i in 0..BATCH {
        let shift =
            [theirs[1][i] - ours[1][i], theirs[2][i] - ours[2][i], depths[4][i] - depths[0][i]];
        let share = theirs[0][i] / (ours[0][i] + theirs[0][i]);
        pooled[0][i] = depths[0][i] + share * shift[2];
        for axis in 0..3 {
            let between = ours[0][i] * share * shift[axis] * shift[2];
            pooled[1 + axis][i] = depths[1 + axis][i] + depths[5 + axis][i] + between;
        }
    }
    pooled
}

/// Pools the moments of `others` into `places`, and adds up their evidence. Returns each pair's n₁
/// n₂ / (n₁ + n₂).
#[inline(always)]
fn unite(places: &mut [Column; 8], others: &[Column; 8]) -> Column {
    let ([n, x, y, xx, xy, yy, from_variances, rest], mut stakes) = (places, [0.0; BATCH]);
    for i in 0..BATCH {
        let other = row(others, i);
        let (dx, dy, share) = (other[1] - x[i], other[2] - y[i], other[0] / (n[i] + other[0]));
        stakes[i] = n[i] * share;
        xx[i] += other[3] + stakes[i] * dx * dx;
        xy[i] += other[4] + stakes[i] * dx * dy;
        yy[i] += other[5] + stakes[i] * dy * dy;
        (n[i], x[i], y[i]) = (n[i] + other[0], x[i] + share * dx, y[i] + share * dy);
        (from_variances[i], rest[i]) = (from_variances[i] + other[6], rest[i] + other[7]);
    }
    stakes
}

#[inline(always)]
fn row<const N: usize>(columns: &[Column; N], i: usize) -> [f32; N] {
    let mut row = [0.0; N];
    row.iter_mut().zip(columns).for_each(|(value, column)| *value = column[i]);
    row
}

/// Writes the first rows of `columns`.
#[inline(always)]
fn store<const N: usize>(columns: &[Column; N], rows: &mut [[f32; N]]) {
    (0..BATCH).zip(rows).for_each(|(i, out)| *out = row(columns, i));
}
