//! The sufficient statistics of every region.

use super::{ColourSums, DepthSums, PlaceMoments, PlaceSums};
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::colours::add_colours;
use crate::labels::{LabelRows, NONE, Run};
use crate::regions::{Geometry, Totals, collect, sum_by_region};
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
    /// So many regions without pixels.
    pub fn zeroed(features: &Features, regions: usize) -> Result<Self> {
        let (quads, places) = (features.quads(), memory::zeroed(regions)?);
        let depths = features.grid.is_volume.then(|| memory::zeroed(regions)).transpose()?;
        Ok(Self { places, depths, colours: memory::zeroed(regions * quads)?, quads })
    }

    /// Counts from the pixels, whose labels are below `regions`.
    pub fn count(
        exec: &Executor,
        features: &Features,
        labels: &dyn LabelRows,
        regions: usize,
    ) -> Result<Self> {
        let quads = features.quads();
        if !features.grid.is_volume {
            let Totals { shapes, summaries, .. } = totals(exec, features, labels, regions)?;
            return Ok(Self { places: shapes, depths: None, colours: summaries, quads });
        }
        let Totals { shapes, summaries, .. } =
            totals::<(PlaceSums, DepthSums)>(exec, features, labels, regions)?;
        let places = collect(exec, shapes.iter().map(|shape| shape.0))?;
        let depths = Some(collect(exec, shapes.iter().map(|shape| shape.1))?);
        Ok(Self { places, depths, colours: summaries, quads })
    }

    pub fn regions(&self) -> usize {
        self.places.len()
    }

    #[inline]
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
        let place = PlaceSums::of_columns(run.start, run.end, within);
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
}

fn totals<G: Geometry>(
    exec: &Executor,
    features: &Features,
    labels: &dyn LabelRows,
    regions: usize,
) -> Result<Totals<ColourSums, G>> {
    let (vectors, grid, quads) = (exec.vectors(), &features.grid, features.quads());
    let strips = exec.ranges(grid.rows(), grid.width * quads);
    sum_by_region(exec, labels, regions, quads, strips, |mut rows, ledger| {
        while let Some(row) = rows.next() {
            // Enlarged labels come in equal pairs of rows, whose runs need to be found only once.
            let (z, y) = grid.locate(row);
            let has_next = !rows.is_empty() && y + 1 < grid.height;
            let is_pair = has_next && labels.repeats(row);
            let (runs, sums) = match is_pair {
                true => ledger.enter_at(row, [(z, y), (z, y + 1)])?,
                false => ledger.enter(row)?,
            };
            let more = usize::from(is_pair);
            let pixels = [features.flat_row(row), features.flat_row(row + more)];
            add_colours(vectors, &pixels[..=more], features.lanes, runs, sums);
            rows.start += more;
        }
        Ok(())
    })
}
