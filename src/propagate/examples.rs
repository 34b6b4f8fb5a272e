//! Portraits of the classes, in units in which the strokes of one class differ little.

use std::array::from_fn;

use super::axes::{Axes, LEAST_VARIANCE, UNSEEN};
use super::looks::{Looks, moments};
use super::strokes::{Strokes, Vote};
use crate::exec::{Executor, Vectors};
use crate::kernels::likeness::{BATCH, COLOUR, CONTEXT, Lanes, Look, Portrait, TEXTURE, distances};
use crate::kernels::math::ln;
use crate::{Result, memory};

/// A class has at most this many examples, divided by the root of the number of classes.
const EXAMPLES: f32 = 64.0;
/// The share of a class's own variance in its Gaussian. The rest is the mean of all the classes'.
const OWN_VARIANCE: f32 = 0.7;
/// Colours closer than this share of what the strokes show of their classes' variation count as equal.
/// The constant is for strokes that show none.
const BLUR: [f32; 2] = [0.2, 0.003];

pub struct Gallery {
    axes: Axes,
    /// The factor on each entry of a look; 0 if that is the same everywhere.
    factors: Look,
    portraits: Vec<Portrait>,
}

impl Gallery {
    pub fn new(exec: &Executor, looks: &Looks, strokes: &Strokes) -> Result<Self> {
        let (classes, axes) = (strokes.classes(), Axes::new(exec, looks, strokes)?);
        let mut gallery = Self { axes, factors: [1.0; CONTEXT.end], portraits: Vec::new() };
        let moments = exec.map(0..classes, |class| {
            let look =
                |vote: &Vote| (gallery.look(looks, vote.region as usize), vote.pixels as f32);
            moments(strokes.of(class).iter().map(look))
        })?;
        let within = from_fn(|i| moments.iter().map(|it| it[1][i]).sum::<f32>() / classes as f32);
        gallery.factors = factors(&within, &looks.variances, gallery.axes.count);
        let (factors, blur) = (&gallery.factors, BLUR[0] * gallery.axes.seen + BLUR[1]);
        let most = (EXAMPLES / (classes as f32).sqrt()).ceil() as usize;
        let own_entries: Vec<_> = (0..CONTEXT.start).filter(|&i| factors[i] > 0.0).collect();

        let portrait = |(class, [mean, variance]): (usize, &[Look; 2])| {
            let (mut weights, mut offset) = (Look::default(), 2.0);
            for &i in &own_entries {
                let [own, usual] = [variance[i], within[i]].map(|it| it * factors[i] * factors[i]);
                let blend = OWN_VARIANCE * own + (1.0 - OWN_VARIANCE) * usual + 0.003;
                weights[i] = 1.0 / (blend * own_entries.len() as f32);
                offset += ln(blend / (usual + 0.003)) / own_entries.len() as f32;
            }
            let members =
                strokes.of(class).iter().map(|it| gallery.look(looks, it.region as usize));
            let examples = condense(&memory::collect(members)?, most)?;
            Ok(Portrait {
                examples,
                blur,
                mean: from_fn(|i| mean[i] * factors[i]),
                weights,
                offset,
            })
        };
        gallery.portraits = exec.try_map(moments.iter().enumerate(), portrait)?;
        Ok(gallery)
    }

    /// How many of so many regions make one task for a `Viewer`.
    pub fn task_len(&self, exec: &Executor, regions: usize) -> usize {
        let examples: usize = self.portraits.iter().map(|portrait| portrait.examples.len()).sum();
        exec.task_len(regions, 8 + examples / 16).next_multiple_of(BATCH)
    }

    pub fn viewer<'a>(&'a self, vectors: Vectors, looks: &'a Looks) -> Result<Viewer<'a>> {
        let entries = (0..self.factors.len()).filter(|&entry| self.factors[entry] > 0.0);
        let columns = entries.map(|entry| (entry, [0.0; BATCH])).collect();
        Ok(Viewer {
            gallery: self,
            vectors,
            looks,
            columns,
            found: memory::zeroed(self.portraits.len())?,
        })
    }

    /// A region's look, in the units of the portraits.
    #[inline]
    fn look(&self, looks: &Looks, region: usize) -> Look {
        let mut look = looks.rows[region];
        look[COLOUR].copy_from_slice(&self.axes.colour(looks.channels_of(region)));
        from_fn(|i| look[i] * self.factors[i])
    }
}

/// Compares regions with the portraits, a batch at a time.
pub struct Viewer<'a> {
    gallery: &'a Gallery,
    vectors: Vectors,
    looks: &'a Looks,
    columns: Vec<(usize, Lanes)>,
    found: Vec<[Lanes; 4]>,
}

impl Viewer<'_> {
    /// For each class, its four `distances` from each of the `regions`.
    pub fn distances(&mut self, regions: impl Iterator<Item = usize>) -> &[[Lanes; 4]] {
        for (lane, region) in regions.enumerate() {
            let look = self.gallery.look(self.looks, region);
            self.columns.iter_mut().for_each(|(entry, lanes)| lanes[lane] = look[*entry]);
        }
        distances(self.vectors, &self.columns, &self.gallery.portraits, &mut self.found);
        &self.found
    }
}

/// Texture and context weigh a little less than colour, however many entries they have.
fn factors(within: &Look, overall: &Look, axes: usize) -> Look {
    let mut factors = Look::default();
    factors[..axes].fill(1.0);
    for part in [TEXTURE, CONTEXT] {
        let varying = part.filter(|&i| overall[i] > 0.0);
        let entries = varying.clone().count() as f32;
        for i in varying {
            let variance = within[i] + UNSEEN * overall[i] + LEAST_VARIANCE;
            factors[i] = 0.7 / (variance * entries).sqrt();
        }
    }
    factors
}

/// The means of at most so many clusters, and their shares. Each new cluster forms around the member
/// that is furthest from the others' centres, so even a short stroke on something new gets one.
fn condense(members: &[Look], most: usize) -> Result<Vec<(Look, f32)>> {
    let mut nearest = memory::filled(members.len(), (f32::MAX, 0))?;
    let (mut centre, clusters) = (0, most.min(members.len()));
    for cluster in 0..clusters {
        let (from, mut furthest) = (members[centre], 0.0);
        for (index, (member, nearest)) in members.iter().zip(&mut nearest).enumerate() {
            let distance = squared_distance(member, &from);
            *nearest = if distance < nearest.0 { (distance, cluster) } else { *nearest };
            if nearest.0 > furthest {
                (furthest, centre) = (nearest.0, index);
            }
        }
    }
    let mut sums = vec![(Look::default(), 0u32); clusters];
    for (member, &(_, cluster)) in members.iter().zip(&nearest) {
        let (sum, count) = sums[cluster];
        sums[cluster] = (from_fn(|i| sum[i] + member[i]), count + 1);
    }
    let example = |(sum, count): (Look, u32)| {
        (sum.map(|it| it / count as f32), count as f32 / members.len() as f32)
    };
    Ok(sums.into_iter().filter(|&(_, count)| count > 0).map(example).collect())
}

#[inline]
fn squared_distance(a: &Look, b: &Look) -> f32 {
    let squares: Look = from_fn(|i| (a[i] - b[i]) * (a[i] - b[i]));
    let [p, q, r, s] =
        from_fn(|i| (squares[i] + squares[i + 4]) + (squares[i + 8] + squares[i + 12]));
    (p + r) + (q + s)
}
