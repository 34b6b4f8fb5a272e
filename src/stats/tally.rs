//! One worker's part of the statistics, kept apart until all have counted.

use std::ops::Range;

use fearless_simd::{dispatch, i16x8, i64x4, prelude::*, u32x8, u64x2};

use super::{ColourSums, DepthSums, PlaceSums};
use crate::exec::Vectors;
use crate::image::{Features, Quad};
use crate::labels::{Lattice, Run, RunFinder};
use crate::{Result, memory};

/// Holds sums only for the regions that its worker touched, so that many workers need little
/// memory.
#[derive(Default)]
#[repr(align(128))]
pub struct Tally {
    /// Each region's row in the sums. Untouched regions have row 0, which stays empty.
    rows: Vec<u32>,
    places: Vec<PlaceSums>,
    depths: Vec<DepthSums>,
    colours: Vec<ColourSums>,
    quads: usize,
    is_volume: bool,
}

impl Tally {
    pub fn new(regions: usize, features: &Features) -> Result<Self> {
        let (quads, is_volume) = (features.quads(), features.grid.is_volume);
        let mut new = Self { rows: memory::zeroed(regions)?, quads, is_volume, ..Self::default() };
        new.push_row()?;
        Ok(new)
    }

    fn push_row(&mut self) -> Result<u32> {
        memory::push(&mut self.places, PlaceSums::default())?;
        if self.is_volume {
            memory::push(&mut self.depths, DepthSums::default())?;
        }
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

    pub(super) fn add_rows(
        &mut self,
        vectors: Vectors,
        features: &Features,
        lattice: &Lattice,
        rows: Range<usize>,
    ) -> Result<()> {
        let mut finder = RunFinder::new(vectors, features.grid.width)?;
        let (lanes, mut y) = (features.lanes, rows.start);
        while y < rows.end {
            // After labels are enlarged, rows come in equal pairs. Their runs need to be found only
            // once.
            let at = features.grid.locate(y);
            let has_next = y + 1 < rows.end && at.1 + 1 < features.grid.height;
            let twins = has_next && lattice.row(y) == lattice.row(y + 1);
            let flat = [features.flat_row(y), features.flat_row(y + usize::from(twins))];
            let pixels: [&[Quad]; 2] = flat.map(|row| row.as_chunks().0);
            let runs = finder.runs(lattice, y);
            match vectors.level() {
                Some(level) if twins && lanes == 4 => dispatch!(level, simd => {
                    self.add_runs::<2>(at, runs, #[inline(always)] |columns, _| sum_vector(simd, &pixels[0][columns.clone()], &pixels[1][columns]))
                }),
                _ if twins => self.add_runs::<2>(at, runs, |columns, quad| {
                    ColourSums::of_stretch(&flat, columns, quad, lanes)
                }),
                Some(level) if lanes == 4 => dispatch!(level, simd => {
                    self.add_runs::<1>(at, runs, #[inline(always)] |columns, _| sum_short(simd, &pixels[0][columns]))
                }),
                _ => self.add_runs::<1>(at, runs, |columns, quad| {
                    ColourSums::of_stretch(&flat[..1], columns, quad, lanes)
                }),
            }?;
            y += 1 + usize::from(twins);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_runs<const ROWS: usize>(
        &mut self,
        (z, y): (usize, usize),
        runs: impl Iterator<Item = Run>,
        sum: impl Fn(Range<usize>, usize) -> ColourSums,
    ) -> Result<()> {
        for run in runs {
            let row = self.row_of(run.label)?;
            let mut place = PlaceSums::of_run(run.start, run.end, y);
            for below in 1..ROWS {
                place += PlaceSums::of_run(run.start, run.end, y + below);
            }
            self.places[row] += place;
            if self.is_volume {
                self.depths[row] += DepthSums::in_plane(z, &place);
            }
            for quad in 0..self.quads {
                self.colours[row * self.quads + quad] +=
                    sum(run.start as usize..run.end as usize, quad);
            }
        }
        Ok(())
    }

    /// Adds this tally to the sums of the regions from `first` on.
    #[inline(always)]
    pub(super) fn add_to(
        &self,
        first: usize,
        places: &mut [PlaceSums],
        depths: &mut [DepthSums],
        colours: &mut [ColourSums],
    ) {
        for (region, &row) in self.rows[first..][..places.len()].iter().enumerate() {
            if row != 0 {
                places[region] += self.places[row as usize];
                if self.is_volume {
                    depths[region] += self.depths[row as usize];
                }
                for quad in 0..self.quads {
                    colours[region * self.quads + quad] +=
                        self.colours[row as usize * self.quads + quad];
                }
            }
        }
    }
}

/// The vector twin of `ColourSums::of_stretch`, for one row of one quad. Such runs are mostly short.
#[inline(always)]
fn sum_short<S: Simd>(simd: S, row: &[Quad]) -> ColourSums {
    let [mut values, mut squares] = [i64x4::splat(simd, 0); 2];
    for quad in row {
        let (pixel, _) = u64x2::splat(simd, bytemuck::cast(*quad)).bitcast::<i16x8<S>>().widen();
        let ((low, high), (low_square, high_square)) = (pixel.widen(), (pixel * pixel).widen());
        values += low.combine(high);
        squares += low_square.combine(high_square);
    }
    ColourSums { values: values.to_array(), squares: squares.to_array() }
}

/// The vector twin of `ColourSums::of_stretch`, for two rows of one quad.
#[inline(always)]
fn sum_vector<S: Simd>(simd: S, upper: &[Quad], lower: &[Quad]) -> ColourSums {
    let ((upper_pairs, upper_rest), (lower_pairs, lower_rest)) =
        (upper.as_chunks::<2>(), lower.as_chunks::<2>());
    let mut sums = [i64x4::splat(simd, 0); 4];
    for (upper, lower) in upper_pairs.iter().zip(lower_pairs) {
        let upper = i16x8::from_slice(simd, upper.as_flattened());
        let (left, right) = upper.interleave(i16x8::from_slice(simd, lower.as_flattened()));
        let pairs = left.combine(right);
        let (left_values, right_values) = pairs.pairwise_widening_add().widen();
        // The sum of two squares can overflow `i32`.
        let (left_squares, right_squares) =
            pairs.pairwise_dot_product(pairs).bitcast::<u32x8<S>>().widen();
        for (sum, more) in sums.iter_mut().zip([
            left_values,
            right_values,
            left_squares.bitcast(),
            right_squares.bitcast(),
        ]) {
            *sum += more;
        }
    }
    let mut total = ColourSums {
        values: (sums[0] + sums[1]).to_array(),
        squares: (sums[2] + sums[3]).to_array(),
    };
    for (&upper, &lower) in upper_rest.iter().zip(lower_rest) {
        total += ColourSums::of_pixel(upper);
        total += ColourSums::of_pixel(lower);
    }
    total
}
