//! Splits: the regions whose channels vary most each get a proposal, and the best are made.

use super::engine::Engine;
use super::proposals::Proposal;
use super::quotas::Quotas;
use super::ridges::Ridge;
use crate::bass::batch::BATCH;
use crate::bass::model::Hastings;
use crate::graph::Buckets;
use crate::labels::{NONE, Run, RunFinder};
use crate::space::RowRun;
use crate::stats::Statistics;
use crate::{Result, memory};

/// A region with less scatter, in expected variances, cannot hold even one pixel of another tone.
const LEAST_TONE_SCATTER: f32 = 4.0;

/// Splits by tone are made only if the regions with two clear tones hold this share of the scatter
/// of all the regions tried. In a photograph they seldom do, and the round is skipped.
const CLEAR_SHARE: f64 = 0.35;

/// A region, and how it would be split.
type Split = (u32, Proposal);

impl Engine<'_> {
    /// Cuts `most` regions in two, or fewer if too few have a second pixel.
    pub fn split(&mut self, most: usize) -> Result<()> {
        if most == 0 {
            return Ok(());
        }
        self.exec.stage("splits", || {
            let ridges = Ridge::of_regions(self)?;
            let splits = self.cut(&highest(self.promises(&ridges)?, most + most / 2)?, &ridges)?;
            let mut ratios = self.log_ratios(&splits)?;
            for ((ratio, _), (region, _)) in ratios.iter_mut().zip(&splits) {
                *ratio += ridges.get(*region as usize).map_or(0.0, |ridge| ridge.worth as f32);
            }
            let best = highest(ratios, most)?;
            self.apply(best.iter().map(|&index| &splits[index as usize]))
        })
    }

    /// One round of splits towards `count`. Pieces that have less than their share of the count go
    /// first. Returns whether it found any split to make.
    pub fn split_towards(&mut self, count: usize) -> Result<bool> {
        let mut lacking = count.saturating_sub(self.count());
        if !self.features.has_pieces() {
            return self.split(lacking).map(|()| lacking > 0);
        }
        self.exec.stage("splits", || {
            let contacts = self.take_contacts()?;
            let mut quotas = Quotas::new(&contacts, &self.statistics, count, self.model.limits)?;
            self.contacts = Some(contacts);
            if lacking == 0 && !(0..self.count() as u32).any(|region| quotas.is_short(region)) {
                return Ok(false);
            }
            let ridges = Ridge::of_regions(self)?;
            let mut promises = self.promises(&ridges)?;
            promises.retain(|&(_, region)| lacking > 0 || quotas.is_short(region));
            promises.sort_unstable_by(best_first);
            let mut regions = memory::with_capacity(promises.len())?;
            let is_any_short = promises.iter().any(|&(_, region)| quotas.is_short(region));
            for (_, region) in promises {
                if quotas.is_short(region)
                    || (!is_any_short && lacking > 0 && quotas.has_room(region))
                {
                    quotas.book(region, 1);
                    lacking = lacking.saturating_sub(1);
                    regions.push(region);
                }
            }
            self.apply(self.cut(&regions, &ridges)?.iter())?;
            Ok(!regions.is_empty())
        })
    }

    /// Cuts regions in two until none exceeds the upper limit on area.
    pub fn split_oversized(&mut self) -> Result<()> {
        while self.breaches()[0] > 0 {
            let mut regions = memory::collect(0..self.count() as u32)?;
            regions.retain(|&region| {
                self.statistics.places[region as usize].n as usize > self.model.limits.most
            });
            self.exec.stage("splits", || self.apply(self.cut(&regions, &[])?.iter()))?;
        }
        Ok(())
    }

    /// Tries to split by tone the `most` regions with the highest scatter; see `CLEAR_SHARE`.
    /// Returns the total scatter of all regions beforehand, and that of the regions that it split,
    /// which is 0 if it split none.
    pub fn split_by_tone(&mut self, most: usize) -> Result<[f64; 2]> {
        self.exec.stage("splits", || {
            let Self { features, model, statistics, .. } = &*self;
            let mut before = 0.0;
            let scatters = (0..self.count() as u32).map(|region| self.scatter_of(region));
            let scatters = scatters.inspect(|scatter| before += scatter).enumerate();
            let mut scatters =
                memory::collect(scatters.map(|(region, scatter)| (scatter as f32, region as u32)))?;
            scatters.retain(|&(scatter, _)| scatter > LEAST_TONE_SCATTER);
            let regions = highest(scatters, most)?;
            let mut proposals = self.propose(&regions, |region, runs| {
                let variances = model.relative_variances(statistics, region as usize).zip(0..);
                let widest = variances.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, at)| at);
                Proposal::by_tone(features, runs, widest)
            })?;
            proposals.retain(|(_, proposal)| proposal.new_parts > 0);
            let tried: f64 = regions.iter().map(|&region| self.scatter_of(region)).sum();
            let clear: f64 = proposals.iter().map(|split| self.scatter_of(split.0)).sum();
            if clear <= CLEAR_SHARE * tried {
                return Ok([before, 0.0]);
            }
            self.apply(proposals.iter())?;
            Ok([before, clear])
        })
    }

    /// The scatter of the channels within all the regions, in expected variances.
    pub fn scatter(&self) -> f64 {
        (0..self.count() as u32).map(|region| self.scatter_of(region)).sum()
    }

    fn scatter_of(&self, region: u32) -> f64 {
        let variances = self.model.relative_variances(&self.statistics, region as usize);
        variances.sum::<f64>() * self.statistics.places[region as usize].n as f64
    }

    /// A cheap score for how much each region might gain by a split: its scatter, plus its ridge of
    /// the edge map, plus its area, which decides among flat regions.
    fn promises(&self, ridges: &[Ridge]) -> Result<Vec<(f32, u32)>> {
        let mut promises = memory::with_capacity(self.count())?;
        for (region, place) in self.statistics.places.iter().enumerate() {
            self.exec.checkpoint_at(region)?;
            if place.n > 1 {
                let promise = self.scatter_of(region as u32)
                    + place.n as f64
                    + ridges.get(region).map_or(0.0, |ridge| ridge.worth);
                promises.push((promise as f32, region as u32));
            }
        }
        Ok(promises)
    }

    fn cut(&self, regions: &[u32], ridges: &[Ridge]) -> Result<Vec<Split>> {
        let (grid, statistics) = (self.features.grid, &self.statistics);
        self.propose(regions, |region, runs| {
            Proposal::straight(
                grid,
                runs,
                &statistics.moments(region as usize),
                ridges.get(region as usize).and_then(|ridge| ridge.line),
            )
        })
    }

    /// Makes a proposal for each region from its runs.
    fn propose(
        &self,
        regions: &[u32],
        proposal: impl Fn(u32, &[RowRun]) -> Result<Proposal> + Sync,
    ) -> Result<Vec<Split>> {
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let (exec, runs) = (self.exec, self.runs_of(regions)?);
        let work = 16 * runs.items.len() / regions.len() + 1;
        let parts = exec.try_map(exec.ranges(regions.len(), work), |indices| {
            let mut part = memory::with_capacity(indices.len())?;
            for i in indices {
                part.push((regions[i], proposal(regions[i], runs.of(i))?));
            }
            Ok(part)
        })?;
        let mut splits = memory::with_capacity(regions.len())?;
        splits.extend(parts.into_iter().flatten());
        Ok(splits)
    }

    /// ln (H_split / α) of each of these cuts in two, with its index.
    fn log_ratios(&self, splits: &[Split]) -> Result<Vec<(f32, u32)>> {
        let mut sides = Statistics::zeroed(2 * splits.len(), self.features)?;
        for (near, (region, proposal)) in (0..).step_by(2).zip(splits) {
            self.exec.checkpoint_at(near as usize)?;
            sides.copy_region(near as usize, (&self.statistics, *region as usize));
            for &(y, run) in &proposal.runs {
                sides.move_run(self.features, y as usize, Run { label: near, ..run }, near + 1);
            }
        }
        let hastings = Hastings::new(self.exec, &self.model, &sides, self.mean_area(self.count()))?;
        let pairs = memory::collect((0..splits.len() as u32).map(|i| [2 * i, 2 * i + 1]))?;
        let mut ratios = memory::with_capacity(splits.len())?;
        for pairs in pairs.chunks(BATCH) {
            self.exec.checkpoint()?;
            let found = hastings.log_ratios(pairs, None).into_iter().zip(pairs);
            ratios.extend(found.map(|(ratio, pair)| (ratio, pair[0] / 2)));
        }
        Ok(ratios)
    }

    fn apply<'a>(&mut self, splits: impl Iterator<Item = &'a Split> + Clone) -> Result<()> {
        let (before, added) =
            (self.count(), splits.clone().map(|entry| entry.1.new_parts).sum::<usize>());
        self.contacts.take_if(|_| added > 0);
        self.statistics.resize(before + added)?;
        let mut first = before;
        for (turn, (region, proposal)) in splits.enumerate() {
            self.exec.checkpoint_at(turn)?;
            for &(y, run) in &proposal.runs {
                let (y, to) = (y as usize, first as u32 + run.label - 1);
                self.statistics.move_run(self.features, y, Run { label: *region, ..run }, to);
                self.lattice.row_mut(y)[run.start as usize..run.end as usize].fill(to);
            }
            let (region, parts) = (*region as usize, first..first + proposal.new_parts);
            let area = |&part: &usize| self.statistics.places[part].n;
            let heir = parts.clone().chain([region]).max_by_key(area).unwrap_or(region);
            self.lineage.split(region, proposal.new_parts, heir)?;
            first = parts.end;
        }
        self.round.splits += added;
        self.check();
        Ok(())
    }

    /// The runs of each of `regions`, by its index among them.
    fn runs_of(&self, regions: &[u32]) -> Result<Buckets<RowRun>> {
        let (lattice, vectors) = (&self.lattice, self.exec.vectors());
        let mut index_of = memory::filled(self.count(), NONE)?;
        (0..).zip(regions).for_each(|(index, &region)| index_of[region as usize] = index);
        let strips =
            self.exec.try_map(self.exec.ranges(lattice.rows(), lattice.width()), |rows| {
                let mut finder = RunFinder::new(vectors, lattice.width())?;
                let (mut found, mut row) = (Vec::new(), memory::zeroed::<RowRun>(lattice.width())?);
                for y in rows {
                    let mut count = 0;
                    for mut run in finder.runs(lattice, y) {
                        run.label = index_of[run.label as usize];
                        row[count] = (y as u32, run);
                        count += usize::from(run.label != NONE);
                    }
                    found.try_reserve(count)?;
                    found.extend_from_slice(&row[..count]);
                }
                Ok(found)
            })?;
        let runs = memory::concat(&strips)?;
        drop(strips);
        Buckets::new(self.exec, regions.len(), runs.len(), |at| [(runs[at].1.label, runs[at])])
    }
}

fn best_first(a: &(f32, u32), b: &(f32, u32)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// The indices of the `most` highest scores, in index order. Ties go to the lowest index.
fn highest(mut scored: Vec<(f32, u32)>, most: usize) -> Result<Vec<u32>> {
    if most < scored.len() {
        scored.select_nth_unstable_by(most, best_first);
        scored.truncate(most);
        scored.sort_unstable_by_key(|&(_, index)| index);
    }
    memory::collect(scored.into_iter().map(|(_, index)| index))
}
