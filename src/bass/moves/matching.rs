//! Chooses the merges of one pass: a greedy matching, best rank first, of the pairs that can merge
//! without enclosing anything. A lower rank is better.

use super::quotas::Quotas;
use crate::exec::Executor;
use crate::graph::sort_key;
use crate::labels::NONE;
use crate::space::{Adjacency, Touch};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// About this many stretches are sampled to estimate the rank at which the shortlist ends.
const SAMPLE: usize = 500;

/// One connected stretch of the border between two regions. It is packed into an integer, so that
/// sorting orders the stretches by rank and keeps those of one pair together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stretch(u128);

impl Stretch {
    const FIRST: Self = Self(0);
    const FIRST_REFUSED: Self = Self(1 << 97);
    const BEYOND: Self = Self(1 << 98);

    #[inline(always)]
    pub fn new(rank: f32, Touch { pair: [a, b], at_gap }: Touch) -> Self {
        let low = u64::from(a) << 32 | u64::from(b) << 1 | u64::from(at_gap);
        Self(u128::from(sort_key(rank)) << 64 | u128::from(low))
    }

    #[inline(always)]
    pub fn pair(self) -> [u32; 2] {
        [(self.0 >> 32) as u32, self.0 as u32 >> 1]
    }

    /// The lowest value that a stretch of this pair can have.
    fn first_of_pair(self) -> Self {
        Self(self.0 & !1)
    }

    fn starts_at_gap(self) -> bool {
        self != self.first_of_pair()
    }

    pub fn refused_if(self, refused: bool) -> Self {
        Self(self.0 | u128::from(refused) << 97)
    }
}

pub struct Pass<'a> {
    pub exec: &'a Executor,
    /// One list for each strip of the image.
    pub stretches: &'a [Vec<Stretch>],
    pub quota: usize,
}

/// Each merge is (the union's label, a label that it replaces).
pub struct Merges {
    pub pairs: Vec<[u32; 2]>,
    /// Merges of a further region into a union that this same pass made.
    pub absorbed: Vec<[u32; 2]>,
}

impl Pass<'_> {
    /// Chooses the merges, and joins their labels in `sets`.
    pub fn choose(
        &self,
        adjacency: &mut impl Adjacency,
        sets: &mut UnionFind,
        quotas: &mut Quotas,
    ) -> Result<Merges> {
        // Nearly always the best few suffice.
        let mut sorted = self.best(5 * self.quota / 2 + 8)?;
        let mut pairs = self.pair_up(&sorted, adjacency, sets.members(), quotas.try_clone()?)?;
        if self.falls_short(&pairs) {
            sorted = self.best(usize::MAX)?;
            pairs = self.pair_up(&sorted, adjacency, sets.members(), quotas.try_clone()?)?;
        }
        for &[a, b] in &pairs {
            sets.join(a, b);
            quotas.book(a, -1);
        }
        let absorbed = match self.falls_short(&pairs) {
            true => self.absorb(&sorted, adjacency, &pairs, sets, quotas)?,
            false => Vec::new(),
        };
        Ok(Merges { pairs, absorbed })
    }

    fn falls_short(&self, pairs: &[[u32; 2]]) -> bool {
        8 * pairs.len() < self.quota
    }

    /// Roughly the `wanted` best stretches, in order, as consecutive parts sorted in parallel.
    fn best(&self, wanted: usize) -> Result<Vec<Vec<Stretch>>> {
        let stretches = self.stretches;
        let total: usize = stretches.iter().map(Vec::len).sum();
        let step = (total / SAMPLE).min(wanted / 64) + 1;
        let mut sample: Vec<Stretch> = memory::with_capacity(total.div_ceil(step))?;
        sample.extend(stretches.iter().flatten().step_by(step));
        let shortlist = wanted.div_ceil(step).min(sample.len());
        let mut quantile = |index: usize| match index < sample.len() {
            true => sample.select_nth_unstable(index).1.first_of_pair(),
            false => Stretch::BEYOND,
        };
        let parts = self.exec.ranges(shortlist, 16 * step).count();
        // Each part scans every stretch, so use as few parts as will keep the tasks short.
        let parts = parts.min(self.exec.workers() * (shortlist * step).div_ceil(1 << 19));
        let ends = (1..=parts).map(|part| quantile(part * shortlist / parts));
        let limits: Vec<_> = std::iter::once(Stretch::FIRST).chain(ends).collect();
        self.exec.try_map(limits.windows(2), |limits| {
            let (low, span) = (limits[0].0, limits[1].0 - limits[0].0);
            let mut part = memory::with_capacity((shortlist / parts + 32) * step)?;
            let mut kept = [Stretch::FIRST; 64];
            for batch in stretches.iter().flat_map(|strip| strip.chunks(64)) {
                let mut count = 0;
                for &stretch in batch {
                    kept[count % 64] = stretch;
                    count += usize::from(stretch.0.wrapping_sub(low) < span);
                }
                part.try_reserve(count)?;
                part.extend_from_slice(&kept[..count]);
            }
            part.sort_unstable();
            Ok(part)
        })
    }

    fn safe_pairs(sorted: &[Vec<Stretch>]) -> impl Iterator<Item = [u32; 2]> {
        let pairs = sorted
            .iter()
            .flat_map(|part| part.chunk_by(|a, b| a.first_of_pair() == b.first_of_pair()));
        let allowed = pairs.take_while(|same| same[0] < Stretch::FIRST_REFUSED);
        // A pair is safe if it has one stretch, or if all its stretches start at a gap. Those that
        // start at a gap sort last, so it is enough to check the first.
        allowed.filter(|same| same.len() == 1 || same[0].starts_at_gap()).map(|same| same[0].pair())
    }

    /// Picks disjoint pairs greedily. Returns them sorted by label, which is roughly memory order.
    fn pair_up(
        &self,
        sorted: &[Vec<Stretch>],
        adjacency: &mut impl Adjacency,
        labels: usize,
        mut quotas: Quotas,
    ) -> Result<Vec<[u32; 2]>> {
        let (mut partners, mut count) = (memory::filled(labels, NONE)?, 0);
        for (turn, [a, b]) in Self::safe_pairs(sorted).enumerate() {
            self.exec.checkpoint_at(turn)?;
            let had = [partners[a as usize], partners[b as usize]];
            let is_free = (had[0] & had[1] == NONE) & quotas.has_spare(a);
            let is_free = is_free && adjacency.may_join([a, b])?;
            quotas.book(a, -i32::from(is_free));
            partners[a as usize] = std::hint::select_unpredictable(is_free, b, had[0]);
            partners[b as usize] = std::hint::select_unpredictable(is_free, a, had[1]);
            count += usize::from(is_free);
            if count == self.quota {
                break;
            }
        }
        let (mut pairs, mut count) = (memory::zeroed(count + 1)?, 0);
        for (label, partner) in (0..).zip(partners) {
            pairs[count] = [partner, label];
            count += usize::from(partner < label);
        }
        pairs.truncate(count);
        Ok(pairs)
    }

    /// Lets unions take further neighbours. Without this, a region ringed by thousands of specks
    /// would need a pass for each.
    fn absorb(
        &self,
        sorted: &[Vec<Stretch>],
        adjacency: &mut impl Adjacency,
        pairs: &[[u32; 2]],
        sets: &mut UnionFind,
        quotas: &mut Quotas,
    ) -> Result<Vec<[u32; 2]>> {
        let mut taken: Vec<bool> = memory::zeroed(sets.members())?;
        let mut tried = memory::copy(&taken)?;
        pairs.as_flattened().iter().for_each(|&label| taken[label as usize] = true);
        let mut absorbed = Vec::new();
        for (turn, [a, b]) in Self::safe_pairs(sorted).enumerate() {
            self.exec.checkpoint_at(turn)?;
            if pairs.len() + absorbed.len() == self.quota {
                break;
            }
            let (speck, host) = if taken[a as usize] { (b, a) } else { (a, b) };
            if taken[speck as usize]
                || !quotas.has_spare(a)
                || std::mem::replace(&mut tried[speck as usize], true)
            {
                continue;
            }
            if adjacency.may_absorb(speck, host, sets)? {
                let union = sets.find(host);
                taken[speck as usize] = true;
                sets.join(speck, union);
                quotas.book(a, -1);
                memory::push(&mut absorbed, [speck.min(union), speck.max(union)])?;
            }
        }
        Ok(absorbed)
    }
}
