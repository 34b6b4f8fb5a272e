//! Merges: in each pass the best-ranked safe pairs join, and the rest are ranked anew.

use super::contacts::Contacts;
use super::engine::Engine;
use super::lineage::Lineage;
use super::matching::{Merges, Pass, Stretch};
use super::quotas::Quotas;
use crate::bass::batch::BATCH;
use crate::bass::model::{AreaLimits, Hastings};
use crate::exec::Executor;
use crate::labels::NONE;
use crate::space::{Adjacency, plane, volume};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The most merges of one pass, as a share of the regions. Smaller passes choose better.
const PASS_SHARE: f64 = 0.38;

/// Where merges stop.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The count to merge down to. No piece of a mask goes below its quota; see `Quotas`.
    pub count: usize,
    /// If given, a merge is made only if its Hastings ratio with this ln α exceeds 1.
    pub log_alpha: Option<f64>,
    /// Merging may stop this far above `count` rather than begin another pass.
    pub slack: usize,
    /// Whether to measure the borders. Without that, merging is faster, but ignores the prior on
    /// borders, the edge map and the pieces' shares of the count.
    pub sees_borders: bool,
    pub pass_share: f64,
    /// If given, each merge must involve a region below the lower limit, and its union must not
    /// exceed the upper limit.
    pub undersized: Option<AreaLimits>,
}

impl Goal {
    pub fn exactly(count: usize) -> Self {
        Self {
            count,
            log_alpha: None,
            slack: 0,
            sees_borders: true,
            pass_share: PASS_SHARE,
            undersized: None,
        }
    }

    pub fn about(count: usize) -> Self {
        Self { slack: count / 8, ..Self::exactly(count) }
    }
}

struct Ranking<'a> {
    hastings: Hastings<'a>,
    contacts: Option<Contacts>,
    quotas: Quotas,
    retirement_cost: f32,
    /// A merge is refused unless its rank is below this.
    limit: f32,
    /// If given, a merge must involve a region below the lower limit, and keep to the upper one.
    areas: Option<AreaLimits>,
}

impl Ranking<'_> {
    #[inline(always)]
    fn allows(&self, pair: [u32; 2]) -> bool {
        let [a, b] = pair.map(|region| self.hastings.area(region));
        self.quotas.has_spare(pair[0])
            && self.areas.is_none_or(|limits| a.min(b) < limits.least && a + b <= limits.most)
    }

    /// Updates the adjacency for the last pass's merges, and ranks the pairs that now touch.
    fn stretches(
        &self,
        exec: &Executor,
        adjacency: &mut impl Adjacency,
        renamed: &[u32],
        lineage: &Lineage,
    ) -> Result<Vec<Vec<Stretch>>> {
        let (vectors, may_refuse) =
            (exec.vectors(), self.areas.is_some() || !self.quotas.pieces().is_empty());
        adjacency.map_touches(exec, renamed, self.quotas.pieces(), |mut touches| {
            if may_refuse {
                touches.retain(|touch| self.allows(touch.pair));
            }
            let (mut ranked, mut pairs) = (memory::with_capacity(touches.len())?, [[0; 2]; BATCH]);
            for touches in touches.chunks(BATCH) {
                pairs.iter_mut().zip(touches).for_each(|(pair, touch)| *pair = touch.pair);
                let pairs = &pairs[..touches.len()];
                let borders =
                    self.contacts.as_ref().map(|contacts| contacts.borders(vectors, pairs));
                let mut ranks = self.hastings.log_ratios(pairs, borders.as_ref());
                if self.retirement_cost > 0.0 {
                    let ranks = ranks.iter_mut().zip(pairs);
                    let retiring = ranks.filter(|(_, pair)| lineage.retires_one(**pair));
                    retiring.for_each(|(rank, _)| *rank += self.retirement_cost);
                }
                ranked.extend(touches.iter().zip(ranks).map(|(&touch, rank)| {
                    Stretch::new(rank, touch).refused_if(rank >= self.limit)
                }));
            }
            Ok(ranked)
        })
    }
}

impl Engine<'_> {
    pub fn merge(&mut self, goal: Goal) -> Result<()> {
        if self.count() > goal.count + goal.slack {
            self.free_tallies();
            let needs_contacts = goal.sees_borders;
            self.contacts.take_if(|_| !needs_contacts);
            let contacts = self
                .exec
                .stage("borders", || needs_contacts.then(|| self.take_contacts()).transpose())?;
            self.exec.stage("merges", || match self.features.grid.is_volume {
                true => self.merge_down::<volume::Graph>(goal, contacts),
                false => self.merge_down::<plane::Junctions>(goal, contacts),
            })?;
            self.check();
        }
        Ok(())
    }

    pub(super) fn take_contacts(&mut self) -> Result<Contacts> {
        let Self { exec, features, lattice, model, statistics, contacts, .. } = self;
        contacts
            .take()
            .map_or_else(|| Contacts::find(exec, features, lattice, model, statistics), Ok)
    }

    fn merge_down<A: Adjacency>(&mut self, goal: Goal, contacts: Option<Contacts>) -> Result<()> {
        let (exec, before) = (self.exec, self.count());
        let mut adjacency = A::find(exec, &self.lattice, before)?;
        let mut sets = UnionFind::new(before)?;
        // The extra entry maps every label out of range to NONE.
        let mut renamed = memory::collect(0..before as u32 + 1)?;
        renamed[before] = NONE;
        let area = self.mean_area(goal.count).min(self.model.area);
        let mut ranking = Ranking {
            hastings: Hastings::new(exec, &self.model, &self.statistics, area)?,
            quotas: match contacts.as_ref().filter(|_| self.features.has_pieces()) {
                Some(contacts) => {
                    Quotas::new(contacts, &self.statistics, goal.count, self.model.limits)?
                }
                None => Quotas::of_zones(self.features, &self.lattice, before)?,
            },
            contacts,
            retirement_cost: self.retirement_cost,
            limit: goal.log_alpha.map_or(f32::INFINITY, |log_alpha| -log_alpha as f32),
            areas: goal.undersized,
        };
        let is_loose = |&region: &u32| {
            ranking.quotas.has_spare(region)
                && goal.undersized.is_none_or(|limits| ranking.hastings.area(region) < limits.least)
        };
        let most_merges =
            ranking.quotas.total_spare().min((0..before as u32).filter(is_loose).count());
        let least = goal.count.max(before - most_merges);
        let mut count = before;
        while count > least + goal.slack {
            let stretches = &ranking.stretches(exec, &mut adjacency, &renamed, &self.lineage)?;
            let pass = Pass { exec, stretches, quota: quota(count, least, goal.pass_share) };
            let Merges { pairs, absorbed } =
                pass.choose(&mut adjacency, &mut sets, &mut ranking.quotas)?;
            if pairs.is_empty() {
                let may_go_on = goal.log_alpha.is_none() && goal.undersized.is_none();
                match ranking.contacts.as_ref().filter(|_| may_go_on) {
                    Some(contacts) if adjacency.relax(contacts.pairs())? => continue,
                    _ => break,
                }
            }
            for (turn, &[into, from]) in pairs.iter().chain(&absorbed).enumerate() {
                exec.checkpoint_at(turn)?;
                renamed[from as usize] = sets.find(into);
                let (into, from, places) = (into as usize, from as usize, &self.statistics.places);
                self.lineage.merge(into, from, places[from].n > places[into].n);
                self.statistics.merge(into, from);
            }
            count -= pairs.len() + absorbed.len();
            if count > least + goal.slack {
                if let Some(contacts) = &mut ranking.contacts {
                    contacts.rename(exec, &renamed, &self.statistics)?;
                }
                match absorbed.is_empty() {
                    true => ranking.hastings.merge(exec, &pairs)?,
                    false => {
                        ranking.hastings = Hastings::new(exec, &self.model, &self.statistics, area)?
                    }
                }
            }
        }
        self.round.merges += before - count;
        self.statistics.compact();
        exec.checkpoint()?;
        let (numbers, _) = sets.into_numbers();
        self.lineage.compact(&numbers);
        // Once slivers are merged, the steps that give each piece its share of the count need the
        // contacts, so keep them.
        if let Some(mut contacts) =
            ranking.contacts.filter(|_| self.features.has_pieces() && goal.undersized.is_some())
        {
            contacts.rename(exec, &numbers, &self.statistics)?;
            self.contacts = Some(contacts);
        }
        self.lattice.relabel(exec, &numbers)
    }
}

/// The number of merges in the next pass. It plans the fewest passes that reach `goal` within
/// `pass_share`, each reducing the count by the same factor.
fn quota(count: usize, goal: usize, pass_share: f64) -> usize {
    let reduction = libm::log(goal.max(1) as f64 / count as f64);
    let passes = (reduction / libm::log(1.0 - pass_share)).ceil().max(1.0);
    let left = (count as f64 * libm::exp(reduction / passes)).round() as usize;
    (count - left.min(count)).clamp(1, count - goal)
}
