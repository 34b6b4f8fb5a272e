//! Splits: the regions whose channels vary most each get a proposal, and the best are made.

use super::engine::Engine;
use super::ridges::Ridge;
use crate::bass::model::Hastings;
use crate::image::Grid;
use crate::labels::{NONE, Run};
use crate::regions::{Bounds, Buckets, RunFinder};
use crate::space::{Line, RowRun, cut};
use crate::stats::{Moments, Statistics};
use crate::{Result, memory};

/// A region, and the runs that would leave it.
type Split = (u32, Vec<RowRun>);

impl Engine<'_> {
    /// Cuts `most` regions in two, or fewer if too few have a second pixel.
    pub fn split(&mut self, most: usize) -> Result<()> {
        if most == 0 {
            return Ok(());
        }
        self.exec.stage("splits", || {
            let ridges = Ridge::of_regions(self)?;
            let splits = self.cut(&highest(self.promises(&ridges)?, most + most / 2)?, &ridges)?;
            let halves = self.halves(&splits)?;
            let mut ratios = self.log_ratios(&halves)?;
            for ((ratio, _), (region, _)) in ratios.iter_mut().zip(&splits) {
                *ratio += ridges.get(*region as usize).map_or(0.0, |ridge| ridge.worth as f32);
            }
            self.apply(&splits, &halves, highest(ratios, most)?.into_iter())
        })
    }

    /// One round of splits towards `count`. Pieces that have less than their share of the count go
    /// first. Returns whether it found any split to make.
    pub fn split_towards(&mut self, count: usize) -> Result<bool> {
        let mut lacking = count.saturating_sub(self.count());
        if !self.features().has_pieces() {
            return self.split(lacking).map(|()| lacking > 0);
        }
        // Where merges follow, one scan serves both.
        let pairs = if self.count() > count { self.take_borders()? } else { self.take_touching()? };
        let limits = self.model.limits;
        let mut quotas =
            limits.quotas(self.exec, self.features(), &pairs, &self.moments.areas, count)?;
        self.borders = Some(pairs);
        self.exec.stage("splits", || {
            if lacking == 0 && !quotas.is_any_short() {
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
            self.split_all(&regions, &ridges)?;
            Ok(!regions.is_empty())
        })
    }

    /// Cuts regions in two until none exceeds the upper limit on area.
    pub fn split_oversized(&mut self) -> Result<()> {
        while self.breaches()[0] > 0 {
            let mut regions = memory::collect(0..self.count() as u32)?;
            regions.retain(|&region| {
                self.moments.areas[region as usize] as usize > self.model.limits.most
            });
            self.exec.stage("splits", || self.split_all(&regions, &[]))?;
        }
        Ok(())
    }

    /// The scatter of the channels within all the regions, in expected variances.
    pub fn scatter(&self) -> Result<f64> {
        Ok(self.moments.scatters(&self.model.precisions())?.into_iter().map(f64::from).sum())
    }

    /// A cheap score for how much each region might gain by a split: its scatter, plus its ridge of
    /// the edge map, plus its area, which decides among flat regions.
    fn promises(&self, ridges: &[Ridge]) -> Result<Vec<(f32, u32)>> {
        let promise = |(region, scatter): (usize, f32)| {
            let worth = ridges.get(region).map_or(0.0, |ridge| ridge.worth as f32);
            (scatter + self.moments.areas[region] as f32 + worth, region as u32)
        };
        let mut promises = memory::collect(
            self.moments.scatters(&self.model.precisions())?.into_iter().enumerate().map(promise),
        )?;
        promises.retain(|&(_, region)| self.moments.areas[region as usize] > 1);
        Ok(promises)
    }

    /// Proposes a cut for each of these regions.
    fn cut(&self, regions: &[u32], ridges: &[Ridge]) -> Result<Vec<Split>> {
        if regions.is_empty() {
            return Ok(Vec::new());
        }
        let (exec, runs, grid, moments) =
            (self.exec, self.runs_of(regions)?, self.features().grid, &self.moments);
        let least = self.model.limits.least as u64;
        let work = 16 * runs.items.len() / regions.len() + 1;
        let parts = exec.try_map(exec.ranges(regions.len(), work), |indices| {
            let mut part = memory::with_capacity(indices.len())?;
            for (index, region) in indices.map(|index| (index, regions[index] as usize)) {
                let ridge = ridges.get(region).and_then(|ridge| ridge.line);
                part.push((
                    region as u32,
                    halve(grid, runs.of(index), moments.place(region).1, ridge, least)?,
                ));
            }
            Ok(part)
        })?;
        let mut splits = memory::with_capacity(regions.len())?;
        splits.extend(parts.into_iter().flatten());
        Ok(splits)
    }

    /// The moments of both halves of each split. The regions that stay come first, then the new ones.
    fn halves(&self, splits: &[Split]) -> Result<Moments> {
        let (features, len) = (self.features(), splits.len());
        let mut sums = Statistics::zeroed(features, len)?;
        for (part, (_, runs)) in (0..).zip(splits) {
            self.exec.checkpoint()?;
            for &(y, run) in runs {
                sums.move_run(features, y as usize, Run { label: NONE, ..run }, part);
            }
        }
        let parts = Moments::rounded(self.exec, features, &sums)?;
        let mut halves = self.moments.select(splits.iter().map(|split| split.0))?;
        halves.grow(len)?;
        for index in 0..len {
            halves.copy(len + index, (&parts, index));
            halves.part(index, len + index);
        }
        Ok(halves)
    }

    /// ln (H_split / α) of each split that has these `halves`, with its index.
    fn log_ratios(&self, halves: &Moments) -> Result<Vec<(f32, u32)>> {
        let (area, len) = (self.moments.mean_area(self.count()), halves.regions() as u32 / 2);
        let hastings = Hastings::new(self.exec, &self.model, self.features(), halves, area)?;
        let pairs = memory::collect((0..len).map(|i| [i, i + len]))?;
        memory::collect(
            hastings.log_ratios(self.exec, halves, &pairs, &[])?.into_iter().zip(0..len),
        )
    }

    fn split_all(&mut self, regions: &[u32], ridges: &[Ridge]) -> Result<()> {
        let splits = self.cut(regions, ridges)?;
        self.apply(&splits, &self.halves(&splits)?, 0..splits.len() as u32)
    }

    /// Makes the splits with the `chosen` indices.
    fn apply(
        &mut self,
        splits: &[Split],
        halves: &Moments,
        chosen: impl ExactSizeIterator<Item = u32>,
    ) -> Result<()> {
        let (before, added) = (self.count(), chosen.len());
        self.borders.take_if(|_| added > 0);
        self.moments.grow(added)?;
        for (new, index) in (before..).zip(chosen.map(|index| index as usize)) {
            self.exec.checkpoint_at(new)?;
            let ((region, runs), part) = (&splits[index], splits.len() + index);
            for &(y, run) in runs {
                self.lattice.row_mut(y as usize)[run.columns()].fill(new as u32);
            }
            self.moments.copy(*region as usize, (halves, index));
            self.moments.copy(new, (halves, part));
            self.lineage.split(*region as usize, halves.areas[part] > halves.areas[index])?;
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

/// The runs of one half of a region of at least two pixels. The cut follows `ridge` if there is one.
/// Otherwise it goes through the centroid, across the axis on which the region is physically longest.
/// If that leaves a half below the `least` area, as it may in a ragged region, other lines are tried.
fn halve(
    grid: Grid,
    region: &[RowRun],
    scatter: [f32; 6],
    ridge: Option<Line>,
    least: u64,
) -> Result<Vec<RowRun>> {
    let extent =
        |axis: usize| f64::from(scatter[[0, 2, 5][axis]]) * grid.spacing[axis] * grid.spacing[axis];
    let mut axes = [0, 1, 2];
    axes.sort_by(|&a, &b| extent(b).total_cmp(&extent(a)));
    // The centroid is exact, so that a line through it meets the region wherever that has a length.
    let (mut area, mut sums) = (0, [0; 3]);
    for &(row, run) in region {
        let ((z, y), [start, end]) =
            (grid.locate(row as usize), [run.start, run.end].map(u64::from));
        let twice = [start + end - 1, 2 * y as u64, 2 * z as u64];
        (area, sums) =
            (area + (end - start), [0, 1, 2].map(|axis| sums[axis] + (end - start) * twice[axis]));
    }
    let middles = axes.map(|axis| Line { axis, at: (sums[axis] / (2 * area)) as u32 + 1 });
    let others = axes.into_iter().flat_map(|axis| {
        let mut bounds = Bounds::EMPTY;
        region.iter().for_each(|&(y, run)| bounds.widen(Bounds::of_run(&grid, run, y as usize)));
        let places = bounds.lowest()[axis] as u32 + 1..=bounds.highest()[axis] as u32;
        places.map(move |at| Line { axis, at })
    });
    let (wanted, mut best) = (if area >= 2 * least { least } else { 1 }, (0, Vec::new()));
    for line in ridge.into_iter().chain(middles).chain(others) {
        let half = cut(grid, region, line)?;
        let own: u64 = half.iter().map(|(_, run)| u64::from(run.end - run.start)).sum();
        if own.min(area - own) > best.0 {
            best = (own.min(area - own), half);
        }
        if best.0 >= wanted {
            break;
        }
    }
    Ok(best.1)
}

fn best_first(a: &(f32, u32), b: &(f32, u32)) -> std::cmp::Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

/// The indices of the `most` highest scores, in index order. Ties go to the lowest index.
pub(super) fn highest(mut scored: Vec<(f32, u32)>, most: usize) -> Result<Vec<u32>> {
    if most < scored.len() {
        scored.select_nth_unstable_by(most, best_first);
        scored.truncate(most);
        scored.sort_unstable_by_key(|&(_, index)| index);
    }
    memory::collect(scored.into_iter().map(|(_, index)| index))
}
