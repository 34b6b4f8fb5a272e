//! One worker's changes to the statistics, kept apart until a parallel step ends.

use std::ops::Range;

use super::{ColourSums, PlaceSums};
use crate::exec::{Executor, Vectors};
use crate::image::{Features, Quad};
use crate::labels::{Lattice, Run, RunFinder};
use crate::{Result, memory};

/// Holds sums only for the regions that its worker touched, so many workers cost little memory.
#[derive(Default)]
#[repr(align(128))]
pub struct Tally {
    /// Each region's row in the sums. Row 0 stays empty, for the untouched.
    rows: Vec<u32>,
    places: Vec<PlaceSums>,
    colours: Vec<ColourSums>,
    quads: usize,
}

impl Tally {
    pub fn for_workers(exec: &Executor) -> Vec<Self> {
        (0..exec.workers()).map(|_| Self::default()).collect()
    }

    pub fn reset(&mut self, regions: usize, quads: usize) -> Result<()> {
        self.quads = quads;
        self.rows.clear();
        self.rows.try_reserve(regions)?;
        self.rows.resize(regions, 0);
        self.places.clear();
        self.colours.clear();
        self.push_row().map(|_| ())
    }

    fn push_row(&mut self) -> Result<u32> {
        memory::push(&mut self.places, PlaceSums::default())?;
        for _ in 0..self.quads {
            memory::push(&mut self.colours, ColourSums::default())?;
        }
        Ok(self.places.len() as u32 - 1)
    }

    #[inline(always)]
    fn row_of(&mut self, label: u32) -> Result<usize> {
        if self.rows[label as usize] == 0 {
            self.rows[label as usize] = self.push_row()?;
        }
        Ok(self.rows[label as usize] as usize)
    }

    #[inline(always)]
    pub fn move_pixel(
        &mut self,
        x: usize,
        y: usize,
        pixel: &[Quad],
        from: u32,
        to: u32,
    ) -> Result<()> {
        let (from, to) = (self.row_of(from)?, self.row_of(to)?);
        let place = PlaceSums::of_pixel(x, y);
        self.places[from] += place.negated();
        self.places[to] += place;
        for (index, &quad) in pixel.iter().enumerate() {
            let colour = ColourSums::of_pixel(quad);
            self.colours[from * pixel.len() + index] += colour.negated();
            self.colours[to * pixel.len() + index] += colour;
        }
        Ok(())
    }

    pub(super) fn add_rows(
        &mut self,
        vectors: Vectors,
        features: &Features,
        lattice: &Lattice,
        rows: Range<usize>,
    ) -> Result<()> {
        let mut finder = RunFinder::new(vectors, features.width)?;
        vectors.run(
            #[inline(always)]
            || {
                for y in rows {
                    let pixels = features.row(y);
                    for run in finder.runs(lattice, y) {
                        match features.quads() {
                            1 => self.add_run(y, run, pixels, 1)?,
                            quads => self.add_run(y, run, pixels, quads)?,
                        }
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn add_run(&mut self, y: usize, run: Run, pixels: &[Quad], quads: usize) -> Result<()> {
        let row = self.row_of(run.label)?;
        self.places[row] += PlaceSums::of_run(run.start, run.end, y);
        let pixels = &pixels[run.start as usize * quads..run.end as usize * quads];
        for quad in 0..quads {
            let mut sums = self.colours[row * quads + quad];
            for pixel in pixels.chunks_exact(quads) {
                sums += ColourSums::of_pixel(pixel[quad]);
            }
            self.colours[row * quads + quad] = sums;
        }
        Ok(())
    }

    /// Adds this tally to the sums of the regions from `first` on.
    #[inline(always)]
    pub(super) fn add_to(
        &self,
        first: usize,
        places: &mut [PlaceSums],
        colours: &mut [ColourSums],
    ) {
        for (region, &row) in self.rows[first..][..places.len()].iter().enumerate() {
            if row != 0 {
                places[region] += self.places[row as usize];
                for quad in 0..self.quads {
                    colours[region * self.quads + quad] +=
                        self.colours[row as usize * self.quads + quad];
                }
            }
        }
    }
}
