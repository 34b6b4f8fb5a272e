//! The sufficient statistics of every region.

use super::tally::Tally;
use super::{ColourSums, DepthSums, PlaceMoments, PlaceSums};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE, Run};
use crate::{Result, memory};

#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    pub places: Vec<PlaceSums>,
    /// Only in a volume.
    pub depths: Option<Vec<DepthSums>>,
    /// `quads` entries a region.
    pub colours: Vec<ColourSums>,
    pub quads: usize,
}

impl Statistics {
    pub fn zeroed(regions: usize, features: &Features) -> Result<Self> {
        let (places, quads) = (memory::zeroed(regions)?, features.quads());
        let depths = features.grid.is_volume.then(|| memory::zeroed(regions)).transpose()?;
        Ok(Self { places, depths, colours: memory::zeroed(regions * quads)?, quads })
    }

    /// Counts from the pixels, whose labels are below `regions`.
    pub fn count(
        exec: &Executor,
        features: &Features,
        lattice: &Lattice,
        regions: usize,
    ) -> Result<Self> {
        let vectors = exec.vectors();
        let tallies = (0..exec.workers()).map(|_| Tally::new(regions, features));
        let tallies = &mut tallies.collect::<Result<Vec<_>>>()?;
        let strips = exec.ranges(features.grid.rows(), features.grid.width * features.quads());
        exec.try_map_with(tallies, strips, |tally, rows| {
            tally.add_rows(vectors, features, lattice, rows)
        })?;
        let mut statistics = Self::zeroed(regions, features)?;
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

    pub fn moments(&self, region: usize) -> PlaceMoments {
        let mut moments = self.places[region].moments();
        if let Some(depths) = &self.depths {
            let [z, scatter @ ..] = depths[region].moments(&self.places[region]);
            moments.mean[2] = z;
            moments.scatter[3..].copy_from_slice(&scatter);
        }
        moments
    }

    /// Moves a run of row `y` from its label's region to region `to`. Either may be `NONE`.
    #[inline]
    pub fn move_run(&mut self, features: &Features, y: usize, run: Run, to: u32) {
        let ((z, within), quads) = (features.grid.locate(y), self.quads);
        let place = PlaceSums::of_run(run.start, run.end, within);
        for (region, place) in [(run.label, place.negated()), (to, place)] {
            if region != NONE {
                self.places[region as usize] += place;
                if let Some(depths) = &mut self.depths {
                    depths[region as usize] += DepthSums::in_plane(z, &place);
                }
            }
        }
        for quad in 0..quads {
            let columns = run.start as usize..run.end as usize;
            let sums =
                ColourSums::of_stretch(&[features.flat_row(y)], columns, quad, features.lanes);
            for (region, sums) in [(run.label, sums.negated()), (to, sums)] {
                if region != NONE {
                    self.colours[region as usize * quads + quad] += sums;
                }
            }
        }
    }

    /// Adds what the workers have tallied.
    fn absorb(&mut self, exec: &Executor, tallies: &[Tally]) -> Result<()> {
        let (quads, vectors) = (self.quads, exec.vectors());
        let len = exec.task_len(self.regions(), 16 * quads);
        let chunks = self.places.chunks_mut(len).zip(self.colours.chunks_mut(len * quads));
        let mut depths = self.depths.as_deref_mut().unwrap_or_default().chunks_mut(len);
        let chunks = chunks.map(|chunk| (chunk, depths.next().unwrap_or_default()));
        exec.map(chunks.enumerate(), |(index, ((places, colours), depths))| {
            vectors.run(
                #[inline(always)]
                || {
                    for tally in tallies {
                        tally.add_to(index * len, places, depths, colours);
                    }
                },
            );
        })?;
        Ok(())
    }
}
