//! The sufficient statistics of every region.

use super::{ColourSums, PlaceSums, Tally};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, Run};
use crate::{Result, memory};

#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    pub places: Vec<PlaceSums>,
    /// `quads` entries a region.
    pub colours: Vec<ColourSums>,
    pub quads: usize,
}

impl Statistics {
    pub fn zeroed(regions: usize, quads: usize) -> Result<Self> {
        let colours = memory::zeroed(regions * quads)?;
        Ok(Self { places: memory::zeroed(regions)?, colours, quads })
    }

    /// Counts from the pixels, whose labels are below `regions`.
    pub fn count(
        exec: &Executor,
        tallies: &mut [Tally],
        features: &Features,
        lattice: &Lattice,
        regions: usize,
    ) -> Result<Self> {
        let vectors = exec.vectors();
        tallies.iter_mut().try_for_each(|tally| tally.reset(regions, features.quads()))?;
        let bands = exec.ranges(features.grid.rows(), features.grid.width * features.quads());
        exec.try_map_with(tallies, bands, |tally, rows| {
            tally.add_rows(vectors, features, lattice, rows)
        })?;
        let mut statistics = Self::zeroed(regions, features.quads())?;
        statistics.absorb(exec, tallies)?;
        Ok(statistics)
    }

    pub fn regions(&self) -> usize {
        self.places.len()
    }

    #[inline(always)]
    pub fn colours_of(&self, region: usize) -> &[ColourSums] {
        &self.colours[region * self.quads..][..self.quads]
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        region: usize,
        place: PlaceSums,
        colours: impl Iterator<Item = ColourSums>,
    ) {
        self.places[region] += place;
        let own = &mut self.colours[region * self.quads..][..self.quads];
        own.iter_mut().zip(colours).for_each(|(sums, more)| *sums += more);
    }

    /// Moves a run of row `y` from its label's region to region `to`.
    pub fn move_run(&mut self, features: &Features, y: usize, run: Run, to: u32) {
        let (from, to, quads) = (run.label as usize, to as usize, self.quads);
        let place = PlaceSums::of_run(run.start, run.end, y);
        self.places[from] += place.negated();
        self.places[to] += place;
        for quad in 0..quads {
            let sums = ColourSums::of_stretch(
                &[features.row(y)],
                run.start as usize..run.end as usize,
                quad,
                quads,
            );
            self.colours[from * quads + quad] += sums.negated();
            self.colours[to * quads + quad] += sums;
        }
    }

    /// Adds regions without pixels, or drops the last ones.
    pub fn resize(&mut self, regions: usize) -> Result<()> {
        let more = regions.saturating_sub(self.regions());
        self.places.try_reserve_exact(more)?;
        self.colours.try_reserve_exact(more * self.quads)?;
        self.places.resize(regions, PlaceSums::default());
        self.colours.resize(regions * self.quads, ColourSums::default());
        Ok(())
    }

    /// Adds the sums of region `from` to those of `into`, and leaves it empty.
    #[inline]
    pub fn merge(&mut self, into: usize, from: usize) {
        let place = std::mem::take(&mut self.places[from]);
        self.places[into] += place;
        for quad in 0..self.quads {
            let colour = std::mem::take(&mut self.colours[from * self.quads + quad]);
            self.colours[into * self.quads + quad] += colour;
        }
    }

    /// Drops the empty regions, keeping the order of the rest.
    pub fn compact(&mut self) {
        let mut kept = 0;
        for region in 0..self.regions() {
            self.places[kept] = self.places[region];
            for quad in 0..self.quads {
                self.colours[kept * self.quads + quad] = self.colours[region * self.quads + quad];
            }
            kept += usize::from(self.places[region].n > 0);
        }
        self.places.truncate(kept);
        self.colours.truncate(kept * self.quads);
    }

    /// Adds what the workers have tallied.
    pub fn absorb(&mut self, exec: &Executor, tallies: &[Tally]) -> Result<()> {
        let (quads, vectors) = (self.quads, exec.vectors());
        let len = exec.task_len(self.regions(), 16 * quads);
        let chunks = self.places.chunks_mut(len).zip(self.colours.chunks_mut(len * quads));
        exec.map(chunks.enumerate(), |(index, (places, colours))| {
            vectors.run(
                #[inline(always)]
                || {
                    for tally in tallies {
                        tally.add_to(index * len, places, colours);
                    }
                },
            );
        })?;
        Ok(())
    }
}
