//! Which centres' search windows reach each part of the image.

use super::rows::Rows;
use crate::exec::Executor;
use crate::{Result, memory};

/// The pixels of a row that are labelled together.
pub const BLOCK: usize = 16;

/// A grid of cells, a whole number of blocks wide, each with the centres that may claim a pixel.
pub struct Windows {
    pub cell_width: usize,
    cell_height: usize,
    columns: usize,
    starts: Vec<usize>,
    centres: Vec<u32>,
}

impl Windows {
    /// Each window extends `reach` pixels to every side of its centre's place.
    pub fn new(
        exec: &Executor,
        width: usize,
        rows: Rows,
        places: &[[f32; 2]],
        reach: f32,
    ) -> Result<Self> {
        // Powers of two, small beside a window so that few centres are listed in vain.
        let [x_shift, y_shift] =
            [(reach / 2.0).max(BLOCK as f32), (reach / 3.0 / rows.spacing()).max(1.0)]
                .map(|side| (side as usize).ilog2());
        let columns = width.div_ceil(1 << x_shift);
        let pixels_around = |place: f32| {
            // The slack covers the rounding of the distances that decide.
            let (place, reach) = (f64::from(place), f64::from(reach) * 1.000_001);
            ((place - reach + 1.0) as u32 as usize, (place + reach + 1.0) as u32 as usize)
        };
        let window = |[x, y]: [f32; 2]| {
            let ((left, right), (top, bottom)) = (pixels_around(x), pixels_around(y));
            let (right, bottom) =
                (right.min(width) + (1 << x_shift) - 1, rows.above(bottom) + (1 << y_shift) - 1);
            [left >> x_shift, right >> x_shift, rows.above(top) >> y_shift, bottom >> y_shift]
                .map(|cell| cell as u32)
        };

        let mut spans: Vec<[u32; 4]> = memory::zeroed(places.len())?;
        exec.for_bands(&mut spans, 1, |first, spans| {
            spans.iter_mut().zip(&places[first..]).for_each(|(span, &place)| *span = window(place));
        })?;

        let mut starts: Vec<usize> =
            memory::zeroed(columns * rows.count().div_ceil(1 << y_shift) + 1)?;
        for (centre, span) in spans.iter().enumerate() {
            exec.checkpoint_at(centre)?;
            let [left, right, top, bottom] = span.map(|cell| cell as usize);
            for row in top..bottom {
                starts[row * columns..][left..right].iter_mut().for_each(|count| *count += 1);
            }
        }
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut centres = memory::zeroed(total)?;
        for (centre, span) in spans.iter().enumerate().rev() {
            exec.checkpoint_at(centre)?;
            let [left, right, top, bottom] = span.map(|cell| cell as usize);
            for row in top..bottom {
                for start in &mut starts[row * columns..][left..right] {
                    *start -= 1;
                    centres[*start] = centre as u32;
                }
            }
        }
        let [cell_width, cell_height] = [1 << x_shift, 1 << y_shift];
        Ok(Self { cell_width, cell_height, columns, starts, centres })
    }

    /// The centres of each cell along the `index`-th of the rows, in rising order.
    #[inline(always)]
    pub fn along(&self, index: usize) -> impl Iterator<Item = &[u32]> {
        let starts = &self.starts[index / self.cell_height * self.columns..][..=self.columns];
        starts.windows(2).map(|ends| &self.centres[ends[0]..ends[1]])
    }
}
