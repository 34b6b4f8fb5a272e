//! Merges: in each pass the best-ranked safe pairs join, and the rest are ranked anew.

use super::batch::BATCH;
use super::engine::{Accept, Engine};
use super::hastings::{Hastings, Ratios};
use crate::exec::Executor;
use crate::labels::NONE;
use crate::topology::{Junction, find_junctions, relabel_junctions, touching_pairs};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// A stretch of border, packed so that stretches sort by rank and one pair's come together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stretch(u128);

impl Stretch {
    #[inline(always)]
    fn new(rank: f32, [a, b]: [u32; 2]) -> Self {
        let bits = rank.to_bits();
        let ordered = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
        Self(u128::from(ordered) << 64 | u128::from(a) << 32 | u128::from(b))
    }

    #[inline(always)]
    fn pair(self) -> [u32; 2] {
        [(self.0 >> 32) as u32, self.0 as u32]
    }

    fn postponed(self) -> Self {
        Self(self.0 | 1 << 96)
    }

    fn refused(self) -> Self {
        Self(self.0 | 1 << 97)
    }

    fn is_refused(self) -> bool {
        self == self.refused()
    }
}

/// The merges of one pass.
struct Pass<'a> {
    sets: &'a mut UnionFind,
    quota: usize,
    /// Whether a pair is safe however many stretches it shares.
    all_safe: bool,
    taken: Vec<bool>,
    /// (the union's label, a label that it replaces)
    merges: Vec<[u32; 2]>,
}

impl Pass<'_> {
    fn join(&mut self, [a, b]: [u32; 2]) {
        (self.taken[a as usize], self.taken[b as usize]) = (true, true);
        let (a, b) = (self.sets.find(a), self.sets.find(b));
        self.sets.join(a, b);
        self.merges.push([a.min(b), a.max(b)]);
    }

    fn safe_pairs(sorted: &[Stretch], all_safe: bool) -> impl Iterator<Item = [u32; 2]> {
        let pairs = sorted.chunk_by(Stretch::eq).take_while(|same| !same[0].is_refused());
        pairs.filter(move |same| all_safe || same.len() == 1).map(|same| same[0].pair())
    }

    /// Joins pairs in order, no region twice.
    fn pair_up(&mut self, sorted: &[Stretch]) {
        for [a, b] in Self::safe_pairs(sorted, self.all_safe) {
            if self.merges.len() == self.quota {
                break;
            }
            if !(self.taken[a as usize] | self.taken[b as usize]) {
                self.join([a, b]);
            }
        }
    }

    /// Lets unions take further neighbours. Without this, a region ringed by thousands of specks
    /// would need a pass for each.
    fn absorb(&mut self, sorted: &[Stretch]) -> Result<()> {
        let mut neighbours = memory::with_capacity(2 * sorted.len())?;
        neighbours.extend(
            sorted.iter().map(|stretch| stretch.pair()).flat_map(|[a, b]| [(a, b), (b, a)]),
        );
        neighbours.sort_unstable();
        let mut tried: Vec<bool> = memory::zeroed(self.taken.len())?;
        for [a, b] in Self::safe_pairs(sorted, self.all_safe) {
            let (speck, host) = if self.taken[a as usize] { (b, a) } else { (a, b) };
            if self.merges.len() == self.quota {
                break;
            }
            if self.taken[speck as usize] || std::mem::replace(&mut tried[speck as usize], true) {
                continue;
            }
            let own = &neighbours[neighbours.partition_point(|&(from, _)| from < speck)..];
            let (own, host) =
                (own.iter().take_while(|&&(from, _)| from == speck), self.sets.find(host));
            if self.all_safe || own.filter(|&&(_, to)| self.sets.find(to) == host).count() == 1 {
                self.join([speck, host]);
            }
        }
        Ok(())
    }

    /// Returns how many of the merges are of disjoint pairs.
    fn choose(&mut self, stretches: &mut [Stretch]) -> Result<usize> {
        // Nearly always the best few suffice. One pair's stretches must not be cut apart.
        let shortlist = 5 * self.quota / 2 + 8;
        if shortlist < stretches.len() {
            let (best, &mut next, _) = stretches.select_nth_unstable(shortlist);
            best.sort_unstable();
            self.pair_up(&best[..best.partition_point(|&stretch| stretch < next)]);
            if 8 * self.merges.len() >= self.quota {
                return Ok(self.merges.len());
            }
        }
        stretches.sort_unstable();
        self.pair_up(stretches);
        let pairs = self.merges.len();
        if 8 * pairs < self.quota {
            self.absorb(stretches)?;
        }
        Ok(pairs)
    }
}

/// Relabels the junctions, drops those that are no more, and ranks the stretches of the rest.
fn rank_stretches(
    exec: &Executor,
    junctions: &mut [Vec<Junction>],
    renamed: &[u32],
    hastings: &Hastings,
    accept: Accept,
) -> Result<Vec<Stretch>> {
    let ranked = exec.try_map(junctions, |junctions| {
        let pairs = relabel_junctions(junctions, renamed)?;
        let mut ranked = memory::with_capacity(pairs.len())?;
        for pairs in pairs.chunks(BATCH) {
            let Ratios { log_split, rank } = hastings.ratios(pairs);
            let stretches = pairs.iter().zip(&rank).map(|(&pair, &rank)| Stretch::new(rank, pair));
            match accept {
                Accept::Best => ranked.extend(stretches),
                Accept::CrumbsFirst => ranked.extend(stretches.map(|stretch| {
                    let has_crumb =
                        stretch.pair().into_iter().any(|label| hastings.is_crumb(label));
                    if has_crumb { stretch } else { stretch.postponed() }
                })),
                Accept::Alike => ranked.extend(stretches.map(|stretch| {
                    if hastings.are_alike(stretch.pair()) { stretch } else { stretch.refused() }
                })),
                Accept::Favoured => {
                    ranked.extend(stretches.zip(log_split).map(|(stretch, log_split)| {
                        if log_split < 0.0 { stretch } else { stretch.refused() }
                    }))
                }
            }
        }
        Ok(ranked)
    })?;
    memory::concat(&ranked)
}

impl Engine<'_> {
    /// Merges until `goal` regions are left, or no merge that `accept` allows.
    pub fn merge(&mut self, goal: usize, accept: Accept) -> Result<()> {
        if self.count() > goal {
            self.exec.stage("merges", || self.merge_down(goal, accept))?;
            self.check();
        }
        Ok(())
    }

    fn merge_down(&mut self, goal: usize, accept: Accept) -> Result<()> {
        let (exec, before) = (self.exec, self.count());
        let mut hastings = Hastings::new(exec, &self.model, &self.statistics)?;
        let mut junctions = find_junctions(exec, &self.lattice)?;
        let mut sets = UnionFind::new(before)?;
        // One entry more, for every label out of range: that is NONE.
        let mut renamed = memory::collect(0..before as u32 + 1)?;
        renamed[before] = NONE;
        let (mut count, mut all_safe) = (before, false);
        while count > goal {
            let quota = (count / 3).clamp(1, count - goal);
            let (taken, merges) = (memory::zeroed(before)?, memory::with_capacity(quota)?);
            let mut pass = Pass { sets: &mut sets, quota, all_safe, taken, merges };
            let pairs = pass.choose(&mut rank_stretches(
                exec,
                &mut junctions,
                &renamed,
                &hastings,
                accept,
            )?)?;
            let merges = pass.merges;
            if merges.is_empty() {
                if all_safe || matches!(accept, Accept::Alike | Accept::Favoured) {
                    break;
                }
                (junctions, all_safe) = (touching_pairs(exec, &self.lattice)?, true);
                (0..before).for_each(|label| renamed[label] = sets.find(label as u32));
            }
            for &[into, from] in &merges {
                let places = &self.statistics.places;
                self.lineage.merge(
                    into as usize,
                    from as usize,
                    places[from as usize].n > places[into as usize].n,
                );
                self.statistics.merge(into as usize, from as usize);
                renamed[from as usize] = sets.find(into);
            }
            count -= merges.len();
            if count > goal && merges.len() == pairs {
                hastings.merge(&merges);
            } else if count > goal {
                hastings = Hastings::new(exec, &self.model, &self.statistics)?;
            }
        }
        self.round.merges += before - count;
        self.statistics.compact();
        let (numbers, _) = sets.into_numbers();
        self.lineage.compact(&numbers);
        self.lattice.relabel(exec, &numbers)
    }
}
