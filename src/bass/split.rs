//! Splits: the regions whose colours vary most are cut across, and the best cuts are kept.

use super::batch::BATCH;
use super::engine::{Accept, Engine};
use super::hastings::Hastings;
use crate::image::Features;
use crate::labels::{NONE, RunFinder};
use crate::stats::{ColourSums, PlaceSums, Statistics};
use crate::topology::{Line, RowRun, cut};
use crate::{Result, memory};

/// The part of a region that would become a new one.
struct Half {
    runs: Vec<RowRun>,
    place: PlaceSums,
    colours: Vec<ColourSums>,
}

impl Half {
    /// Cuts through the centroid, across the longer axis.
    fn propose(features: &Features, region: &[RowRun], sums: &PlaceSums) -> Result<Self> {
        let [xx, _, yy] = sums.moments().scatter;
        let lines =
            [Line::Column((sums.x / sums.n + 1) as u32), Line::Row((sums.y / sums.n + 1) as u32)];
        let mut runs = cut(region, lines[usize::from(yy > xx)])?;
        if runs.is_empty() {
            // Far from the origin, rounding can hide which axis a tiny region lies along.
            runs = cut(region, lines[usize::from(yy <= xx)])?;
        }
        let quads = features.quads();
        let (mut place, mut colours) = (PlaceSums::default(), memory::zeroed::<ColourSums>(quads)?);
        for &(y, run) in &runs {
            place += PlaceSums::of_run(run.start, run.end, y as usize);
            let (row, columns) = (features.row(y as usize), run.start as usize..run.end as usize);
            for (quad, sums) in colours.iter_mut().enumerate() {
                *sums += ColourSums::of_stretch(&[row], columns.clone(), quad, quads);
            }
        }
        Ok(Self { runs, place, colours })
    }

    fn transfer(&self, statistics: &mut Statistics, from: usize, to: usize) {
        statistics.add(from, self.place.negated(), self.colours.iter().map(|sums| sums.negated()));
        statistics.add(to, self.place, self.colours.iter().copied());
    }
}

impl Engine<'_> {
    /// Splits up to `most` regions in two. With [`Accept::Best`] it is fewer only if too few have
    /// a second pixel.
    pub fn split(&mut self, most: usize, accept: Accept) -> Result<()> {
        if most > 0 {
            self.exec.stage("splits", || self.split_best(most, accept))?;
            self.check();
        }
        Ok(())
    }

    fn split_best(&mut self, most: usize, accept: Accept) -> Result<()> {
        let (exec, features) = (self.exec, self.features);
        let regions = self.most_promising(most + most / 2)?;
        let (runs, starts) = self.runs_of(&regions)?;
        let (places, work) = (&self.statistics.places, 16 * runs.len() / regions.len().max(1) + 1);
        let halves = exec.try_map(exec.ranges(regions.len(), work), |indices| {
            let mut halves = memory::with_capacity(indices.len())?;
            for i in indices {
                halves.push(Half::propose(
                    features,
                    &runs[starts[i]..starts[i + 1]],
                    &places[regions[i] as usize],
                )?);
            }
            Ok(halves)
        })?;
        let mut proposals = memory::with_capacity(regions.len())?;
        proposals
            .extend(regions.iter().map(|&region| region as usize).zip(halves.iter().flatten()));

        let mut sides = Statistics::zeroed(2 * proposals.len(), features.quads())?;
        for (i, &(region, half)) in proposals.iter().enumerate() {
            exec.checkpoint_at(i)?;
            sides.add(2 * i, places[region], self.statistics.colours_of(region).iter().copied());
            half.transfer(&mut sides, 2 * i, 2 * i + 1);
        }
        let hastings = Hastings::new(exec, &self.model, &sides)?;
        let pairs = memory::collect((0..proposals.len() as u32).map(|i| [2 * i, 2 * i + 1]))?;
        let mut ranked = memory::with_capacity(pairs.len())?;
        for pairs in pairs.chunks(BATCH) {
            exec.checkpoint()?;
            let ratios = hastings.ratios(pairs);
            for (i, &[side, _]) in pairs.iter().enumerate() {
                if accept != Accept::Favoured || ratios.log_split[i] > 0.0 {
                    ranked.push((ratios.log_split[i], side as usize / 2));
                }
            }
        }
        keep_highest(&mut ranked, most);

        let first = self.count();
        self.statistics.resize(first + ranked.len())?;
        for (label, &(_, index)) in (first..).zip(&ranked) {
            exec.checkpoint_at(label)?;
            let (region, half) = proposals[index];
            half.transfer(&mut self.statistics, region, label);
            self.lineage.split(region, half.place.n > self.statistics.places[region].n)?;
            for &(y, run) in &half.runs {
                self.lattice.row_mut(y as usize)[run.start as usize..run.end as usize]
                    .fill(label as u32);
            }
        }
        self.round.splits += ranked.len();
        Ok(())
    }

    /// Only a region whose colours scatter can gain much by a split; among flat ones, a large one.
    fn most_promising(&self, most: usize) -> Result<Vec<u32>> {
        let mut promises = memory::with_capacity(self.count())?;
        for (region, place) in
            self.statistics.places.iter().enumerate().filter(|(_, place)| place.n > 1)
        {
            self.exec.checkpoint_at(region)?;
            let variance: f64 = self.model.relative_variances(&self.statistics, region).sum();
            promises.push(((place.n as f64 * (variance + 1.0)) as f32, region));
        }
        keep_highest(&mut promises, most);
        memory::collect(promises.into_iter().map(|(_, region)| region as u32))
    }

    /// The runs of `regions`, one region after another, and where each one's begin.
    pub fn runs_of(&self, regions: &[u32]) -> Result<(Vec<RowRun>, Vec<usize>)> {
        let (lattice, vectors) = (&self.lattice, self.exec.vectors());
        let mut index_of = memory::filled(self.count(), NONE)?;
        (0..).zip(regions).for_each(|(index, &region)| index_of[region as usize] = index);
        let bands =
            self.exec.try_map(self.exec.ranges(lattice.height(), lattice.width()), |rows| {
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

        // A counting sort, after which each region's next free place is the next one's start.
        let mut starts: Vec<usize> = memory::zeroed(regions.len() + 2)?;
        bands.iter().flatten().for_each(|(_, run)| starts[run.label as usize + 2] += 1);
        (1..starts.len()).for_each(|i| starts[i] += starts[i - 1]);
        let mut runs = memory::zeroed(starts[regions.len() + 1])?;
        for (turn, &(y, run)) in bands.iter().flatten().enumerate() {
            self.exec.checkpoint_at(turn)?;
            let free = &mut starts[run.label as usize + 1];
            runs[*free] = (y, run);
            *free += 1;
        }
        Ok((runs, starts))
    }
}

/// Keeps the `most` highest scores, ties going to the lowest index, in the order of the indices.
fn keep_highest(scored: &mut Vec<(f32, usize)>, most: usize) {
    if most < scored.len() {
        scored.select_nth_unstable_by(most, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        scored.truncate(most);
        scored.sort_unstable_by_key(|&(_, index)| index);
    }
}
