//! Merges: each pass prices every pair of touching regions, and joins the cheapest.

use super::engine::Engine;
use super::matching::{Pass, REFUSED};
use crate::bass::layers::Lineage;
use crate::bass::model::{AreaLimits, Hastings};
use crate::regions::Pairs;
use crate::space::Unions;
use crate::stats::Moments;
use crate::{Result, memory};

/// Where merges stop.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The count to merge down to. No piece of a mask goes below its quota; see `Quotas`.
    pub count: usize,
    /// If given, a merge is made only if its Hastings ratio with this ln α exceeds 1.
    pub log_alpha: Option<f64>,
    /// Merging may stop this far above `count` rather than begin another pass.
    pub slack: usize,
    /// The most merges of one pass, as a share of the regions. Smaller passes choose better.
    pub pass_share: f64,
    /// If given, each merge must involve a region below this area.
    pub undersized: Option<usize>,
}

impl Goal {
    pub fn exactly(count: usize) -> Self {
        Self { count, log_alpha: None, slack: 0, pass_share: 0.25, undersized: None }
    }
}

impl Engine<'_> {
    pub fn merge(&mut self, goal: Goal) -> Result<()> {
        if self.count() <= goal.count + goal.slack && self.is_valid {
            return Ok(());
        }
        let pairs = self.take_borders()?;
        let has_holes = self.exec.stage("merges", || self.merge_down(goal, pairs))?;
        self.is_valid = true;
        if has_holes {
            return self.repair(|label| label);
        }
        self.check();
        Ok(())
    }

    /// Returns whether a cell with a hole is left.
    fn merge_down(&mut self, goal: Goal, mut pairs: Pairs) -> Result<bool> {
        let (before, area) =
            (self.count(), self.moments.mean_area(goal.count).min(self.model.area));
        let Self { exec, layer, model, lattice, moments, lineage, .. } = self;
        let mut unions = Unions::new(exec, lattice, before)?;
        let mut hastings = Hastings::new(exec, model, &layer.features, moments, area)?;
        // An undersized region may join a full one, which is then cut again elsewhere.
        let most = goal.undersized.map_or(model.limits.most, |_| AreaLimits::NONE.most);
        let limits = AreaLimits { most, ..model.limits };
        let mut quotas =
            limits.quotas(exec, &layer.features, &pairs, &moments.areas, goal.count)?;
        let is_loose = |&region: &u32| {
            quotas.has_spare(region)
                && goal.undersized.is_none_or(|it| (moments.areas[region as usize] as usize) < it)
        };
        let loose = (0..before as u32).filter(is_loose).count();
        let least = goal.count.max(before - quotas.total_spare().min(loose));
        let keeps_pairs = (layer.features.has_pieces() && goal.undersized.is_some())
            || (layer.level == 0 && model.limits.are_set());
        let mut count = before;
        while count > least + goal.slack {
            let mut prices = hastings.log_ratios(exec, moments, pairs.ends(), pairs.sums())?;
            restrict(&mut prices, &pairs, goal, moments, (lineage, self.retirement_cost));
            let quota = quota(count, least, goal.pass_share);
            let chosen = Pass { exec, pairs: pairs.ends(), prices, unions: &unions }
                .choose(quota, &quotas)?;
            if chosen.is_empty() {
                break;
            }
            let made = unions.join(exec, (lattice, &pairs), &chosen, quota)?;
            exec.vectors().run(
                #[inline(always)]
                || {
                    for &[host, guest] in made {
                        quotas.book(host, -1);
                        let (host, guest) = (host as usize, guest as usize);
                        lineage.merge(host, guest, moments.areas[guest] > moments.areas[host]);
                        moments.merge(host, guest);
                    }
                },
            );
            count -= made.len();
            if count > least + goal.slack {
                hastings.update(
                    exec,
                    moments,
                    &memory::collect(made.iter().map(|&[host, _]| host))?,
                )?;
                pairs.contract(exec, unions.names())?;
            }
        }
        let has_holes = !self.is_valid && unions.have_holes(exec, (lattice, &pairs))?;
        let (numbers, hosts) = unions.into_numbers()?;
        *moments = moments.select(hosts.iter().copied())?;
        *lineage = Lineage(memory::collect(hosts.iter().map(|&host| lineage.0[host as usize]))?);
        lattice.relabel(exec, &numbers)?;
        self.round.merges += before - count;
        // The steps that give each piece its share of the count, or meet the limits, need the pairs next.
        if keeps_pairs {
            pairs.contract(exec, &numbers)?;
            self.borders = Some(pairs);
        }
        Ok(has_holes)
    }
}

/// Adds the cost of ending an id, and refuses the merges that the goal does not allow.
fn restrict(
    prices: &mut [f32],
    pairs: &Pairs,
    goal: Goal,
    moments: &Moments,
    (lineage, retirement_cost): (&Lineage, f32),
) {
    if retirement_cost > 0.0 {
        for (price, pair) in prices.iter_mut().zip(pairs.ends()) {
            *price += retirement_cost * f32::from(lineage.retires_one(*pair));
        }
    }
    if let Some(least) = goal.undersized {
        for (price, pair) in prices.iter_mut().zip(pairs.ends()) {
            let [a, b] = pair.map(|region| moments.areas[region as usize] as usize);
            *price = if a.min(b) < least { *price } else { REFUSED };
        }
    }
    if let Some(log_alpha) = goal.log_alpha {
        prices
            .iter_mut()
            .for_each(|price| *price = if *price < -log_alpha as f32 { *price } else { REFUSED });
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
