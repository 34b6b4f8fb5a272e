//! The largest nodes that are roughly homogeneous.

use std::ops::Range;

use crate::exec::Executor;
use crate::labels::NONE;
use crate::regions::{Buckets, ascending, for_each};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// Up to this many leaves are compared pair by pair.
const FEW: usize = 24;
/// The default threshold, as a share of the contrast across a typical strong border.
const THRESHOLD_SHARE: f64 = 0.9;
/// Or so many times that across a typical strong border within an object, if that is more.
const INNER_FACTOR: f64 = 1.4;

/// `is_inner` tells whether a border is known to lie within an object. The result is never above the
/// highest contrast, so only leaves that are all alike form one region.
pub fn default_threshold(
    exec: &Executor,
    borders: &[[u32; 2]],
    vectors: &[&[f32]],
    is_inner: impl Fn([u32; 2]) -> bool,
) -> Result<f64> {
    let (mut all, mut inner, mut highest) = (Strong::default(), Strong::default(), 0f64);
    for_each(exec, borders.len(), |index| {
        let [a, b] = borders[index].map(|leaf| vectors[leaf as usize]);
        let contrast = distance(a, b);
        highest = highest.max(contrast);
        all.add(contrast);
        if is_inner(borders[index]) {
            inner.add(contrast);
        }
    })?;
    let least = highest.min(INNER_FACTOR * inner.mean().unwrap_or(0.0));
    Ok(all.mean().map_or(f64::INFINITY, |mean| least.max(THRESHOLD_SHARE * mean)))
}

/// Weighs each contrast by its fifth power, so that the strong ones decide.
#[derive(Default)]
struct Strong {
    weights: f64,
    weighted: f64,
}

impl Strong {
    fn add(&mut self, contrast: f64) {
        let weight = (contrast * contrast) * (contrast * contrast) * contrast;
        self.weights += weight;
        self.weighted += weight * contrast;
    }

    fn mean(&self) -> Option<f64> {
        (self.weights > 0.0).then(|| self.weighted / self.weights)
    }
}

/// The largest homogeneous nodes, which partition the leaves. Each leaf has one of the `vectors`.
///
/// A node is homogeneous if it lies in one island, and any two of its leaves that are at most two
/// `borders` apart have `vectors` less than `threshold` apart.
pub fn select(
    exec: &Executor,
    parents: &[i64],
    spans: &[[u32; 2]],
    borders: &[[u32; 2]],
    vectors: &[&[f32]],
    threshold: f64,
) -> Result<Vec<usize>> {
    let leaves = vectors.len();
    let islands = islands(exec, parents, leaves, borders)?;
    let mut line = LeafOrder::new(exec, &spans[..leaves], borders, vectors, threshold)?;
    let (mut selected, mut chain, mut start) = (Vec::new(), Vec::new(), 0);
    while start < leaves {
        // The nodes that start here, each within the next. The homogeneous ones come first.
        chain.clear();
        let mut node = line.leaves[start] as usize;
        while chain.last() != Some(&node)
            && islands[node] != NONE
            && spans[node][0] as usize == start
        {
            memory::push(&mut chain, node)?;
            node = parents[node] as usize;
        }
        let end = |link: usize| spans[chain[link]][1] as usize;
        let (mut good, mut bad) = (0, chain.len());
        while bad - good > 1 {
            let trial = (2 * good + 1).min(good.midpoint(bad));
            if line.stays_homogeneous(exec, start..end(trial), end(good))? {
                good = trial;
            } else {
                bad = trial;
            }
        }
        memory::push(&mut selected, chain[good])?;
        start = end(good);
    }
    Ok(selected)
}

/// The island in which each node lies, or `NONE` if it spans several.
fn islands(
    exec: &Executor,
    parents: &[i64],
    leaves: usize,
    borders: &[[u32; 2]],
) -> Result<Vec<u32>> {
    const UNSEEN: u32 = NONE - 1;
    let mut sets = UnionFind::new(leaves)?;
    for_each(exec, borders.len(), |index| _ = sets.join(borders[index][0], borders[index][1]))?;
    let (mut islands, _) = sets.into_numbers();
    islands.try_reserve_exact(leaves)?;
    islands.resize(parents.len(), UNSEEN);
    for_each(exec, islands.len(), |node| {
        let (own, parent) = (islands[node], &mut islands[parents[node] as usize]);
        *parent = if *parent == UNSEEN || *parent == own { own } else { NONE };
    })?;
    Ok(islands)
}

/// The leaves in the order that makes each node a span.
///
/// A neighbourhood is a leaf and those that touch it. Two leaves are at most two borders apart
/// exactly if some neighbourhood holds both.
struct LeafOrder<'a> {
    leaves: Vec<u32>,
    vectors: &'a [&'a [f32]],
    threshold: f64,
    /// Each position's neighbourhood, as ascending positions.
    neighbourhoods: Buckets<u32>,
    /// The last trial that looked at each neighbourhood.
    seen: Vec<usize>,
    trial: usize,
}

impl<'a> LeafOrder<'a> {
    fn new(
        exec: &Executor,
        spans: &[[u32; 2]],
        borders: &[[u32; 2]],
        vectors: &'a [&'a [f32]],
        threshold: f64,
    ) -> Result<Self> {
        let count = spans.len();
        let mut leaves = memory::zeroed(count)?;
        for_each(exec, count, |leaf| leaves[spans[leaf][0] as usize] = leaf as u32)?;
        let unordered = Buckets::new(exec, count, borders.len(), |index| {
            let [a, b] = borders[index].map(|leaf| spans[leaf as usize][0]);
            [(a, b), (b, a)]
        })?;
        // Touching is mutual, so listing each position for those that it touches sorts them.
        let mut entries = memory::with_capacity(count + unordered.items.len())?;
        for_each(exec, count, |member| {
            entries.push((member as u32, member as u32));
            entries.extend(unordered.of(member).iter().map(|&centre| (centre, member as u32)));
        })?;
        let neighbourhoods = Buckets::new(exec, count, entries.len(), |index| [entries[index]])?;
        let seen = memory::zeroed(count)?;
        Ok(Self { leaves, vectors, threshold, neighbourhoods, seen, trial: 0 })
    }

    /// Whether `span` is homogeneous, given that its part before `known` is.
    fn stays_homogeneous(
        &mut self,
        exec: &Executor,
        span: Range<usize>,
        known: usize,
    ) -> Result<bool> {
        self.trial += 1;
        for added in known..span.end {
            exec.checkpoint()?;
            for &centre in self.neighbourhoods.of(added) {
                if std::mem::replace(&mut self.seen[centre as usize], self.trial) == self.trial {
                    continue;
                }
                let members = self.neighbourhoods.of(centre as usize);
                let [first, new, end] = [span.start, known, span.end]
                    .map(|bound| members.partition_point(|&member| (member as usize) < bound));
                if !self.are_close(exec, &members[first..end], new - first)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether all the members are close, given that the first `known` are.
    fn are_close(&self, exec: &Executor, members: &[u32], known: usize) -> Result<bool> {
        let vector = |index: usize| self.vectors[self.leaves[members[index] as usize] as usize];
        let close = |i: usize, j: usize| distance(vector(i), vector(j)) < self.threshold;
        if members.len() <= FEW {
            return Ok((known..members.len()).all(|i| (0..i).all(|j| close(i, j))));
        }
        // Two members can be far apart only if their distances from the centre add up to as much.
        let mut centre = memory::zeroed::<f32>(vector(0).len())?;
        for_each(exec, members.len(), |index| {
            let values = centre.iter_mut().zip(vector(index));
            values.for_each(|(mean, value)| *mean += (value - *mean) / (index + 1) as f32);
        })?;
        let radii = memory::collect((0..members.len()).map(|i| distance(vector(i), &centre)))?;
        let outermost = ascending(exec, radii.len(), |index| -radii[index] as f32)?;
        for (place, &i) in outermost.iter().enumerate() {
            exec.checkpoint()?;
            // The margin covers the rounding of the order.
            let reach = self.threshold * (1.0 - 1e-6) - radii[i as usize];
            let mut others = outermost[..place].iter().take_while(|&&j| radii[j as usize] >= reach);
            if !others.all(|&j| close(i as usize, j as usize)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn distance(a: &[f32], b: &[f32]) -> f64 {
    let gaps = a.iter().zip(b).map(|(&a, &b)| f64::from(a) - f64::from(b));
    gaps.map(|gap| gap * gap).sum::<f64>().sqrt()
}
