//! Portraits of the classes, in units in which the strokes of one class differ little.

use std::array::from_fn;

use super::looks::{Looks, moments};
use super::strokes::Strokes;
use crate::exec::Executor;
use crate::kernels::likeness::{COLOUR, CONTEXT, Look, Portrait, TEXTURE};
use crate::kernels::math::ln;
use crate::{Result, memory};

/// A class has at most this many examples, divided by the root of the number of classes.
const EXAMPLES: f32 = 64.0;
/// Short strokes show too little of a class, so this share of the image's variance is added to theirs.
const UNSEEN: f32 = 0.1;
/// In that, no channel counts as weaker than this share of the strongest.
const WEAKEST_CHANNEL: f32 = 0.05;
const LEAST_VARIANCE: f32 = 1e-4;
/// The share of a class's own variance in its Gaussian. The rest is the mean of all the classes'.
const OWN_VARIANCE: f32 = 0.7;

pub struct Gallery {
    /// The factor on each entry of a look; 0 if that is the same everywhere.
    pub factors: Look,
    pub portraits: Vec<Portrait>,
}

impl Gallery {
    pub fn new(exec: &Executor, looks: &Looks, strokes: &Strokes) -> Result<Self> {
        let classes = strokes.classes();
        let marked = |class| {
            strokes
                .of(class)
                .iter()
                .map(|vote| (&looks.rows[vote.region as usize], vote.pixels as f32))
        };
        let moments = memory::collect((0..classes).map(|class| moments(marked(class))))?;
        let within = from_fn(|i| moments.iter().map(|it| it[1][i]).sum::<f32>() / classes as f32);
        let factors = factors(&within, &looks.variances);
        let scaled = |look: &Look| -> Look { from_fn(|i| look[i] * factors[i]) };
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
                strokes.of(class).iter().map(|vote| scaled(&looks.rows[vote.region as usize]));
            let examples = condense(&memory::collect(members)?, most)?;
            Ok(Portrait { examples, mean: scaled(mean), weights, offset })
        };
        let portraits = exec.try_map(moments.iter().enumerate(), portrait)?;
        Ok(Self { factors, portraits })
    }
}

/// They give each part of a look the same weight, however many entries it has, but for colour's.
fn factors(within: &Look, overall: &Look) -> Look {
    let mut factors = Look::default();
    for (part, weight, weakest) in
        [(COLOUR, 1.0, WEAKEST_CHANNEL), (TEXTURE, 0.7, 0.0), (CONTEXT, 0.7, 0.0)]
    {
        let floor = weakest * overall[part.clone()].iter().fold(0.0, |most, &it| it.max(most));
        let varying = part.filter(|&i| overall[i] > 0.0);
        let entries = varying.clone().count() as f32;
        for i in varying {
            let variance = within[i] + UNSEEN * (overall[i] + floor) + LEAST_VARIANCE;
            factors[i] = weight / (variance * entries).sqrt();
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
