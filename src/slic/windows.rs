//! Which centres' search windows reach each part of the image.

use super::scan::Scan;
use crate::exec::Executor;
use crate::image::Grid;
use crate::kernels::nearest::{BLOCK, Contenders};
use crate::{Result, memory};

/// A grid of cells, a whole number of blocks wide, each with the centres that may claim a pixel.
pub struct Windows {
    /// The base-2 logarithms of a cell's width, and of its scanned rows and planes.
    shifts: [u32; 3],
    /// The number of cells along each axis.
    cells: [usize; 3],
    starts: Vec<usize>,
    centres: Vec<u32>,
}

/// The first cell that a window reaches along each axis, and the one after its last.
type Span = [[u32; 2]; 3];

impl Windows {
    /// Each window extends to a distance of `reach` on every side of its centre's place.
    pub fn new(
        exec: &Executor,
        grid: &Grid,
        scan: Scan,
        places: &[[f32; 3]],
        reach: f32,
    ) -> Result<Self> {
        let reaches = grid.spacing.map(|spacing| (reach / spacing as f32).max(0.5));
        // Cells are small beside a window, so that few centres are listed in vain.
        let shifts = [
            (reaches[0] / 2.0).max(BLOCK as f32),
            (reaches[1] / 3.0 / scan.rows.interval()).max(1.0),
            (reaches[2] / 3.0 / scan.planes.interval()).max(1.0),
        ]
        .map(|side| (side as usize).ilog2());
        let lengths = scan.grid(grid).lengths();
        let cells = [0, 1, 2].map(|axis| lengths[axis].div_ceil(1 << shifts[axis]));

        let pixels_a_unit = grid.spacing.map(f64::recip);
        let span_of = |place: [f32; 3]| {
            let pixels = |axis: usize| {
                let place = f64::from(place[axis]) * pixels_a_unit[axis];
                // The slack covers the rounding of the distances that decide.
                let reach = f64::from(reaches[axis]) * 1.000_001;
                [(place - reach + 1.0) as u32 as usize, (place + reach + 1.0) as u32 as usize]
            };
            let to_cells = |axis: usize, [start, end]: [usize; 2]| {
                let shift = shifts[axis];
                [(start >> shift) as u32, ((end + (1 << shift) - 1) >> shift) as u32]
            };
            let planes = match grid.depth {
                1 => [0, 1],
                _ => to_cells(2, pixels(2).map(|z| scan.planes.before(z))),
            };
            let columns = to_cells(0, pixels(0).map(|x| x.min(grid.width)));
            [columns, to_cells(1, pixels(1).map(|y| scan.rows.before(y))), planes]
        };
        let mut spans: Vec<Span> = memory::zeroed(places.len())?;
        exec.for_strips(&mut spans, 1, |first, spans| {
            spans
                .iter_mut()
                .zip(&places[first..])
                .for_each(|(span, &place)| *span = span_of(place));
        })?;

        let mut starts: Vec<usize> = memory::zeroed(cells.iter().product::<usize>() + 1)?;
        for (centre, span) in spans.iter().enumerate() {
            exec.checkpoint_at(centre)?;
            for_each_cell(&mut starts, cells, span, |count| *count += 1);
        }
        let mut total = 0;
        for end in &mut starts {
            total += *end;
            *end = total;
        }
        let mut centres = memory::zeroed(total)?;
        for (centre, span) in spans.iter().enumerate().rev() {
            exec.checkpoint_at(centre)?;
            for_each_cell(&mut starts, cells, span, |start| {
                *start -= 1;
                centres[*start] = centre as u32;
            });
        }
        Ok(Self { shifts, cells, starts, centres })
    }

    /// The centres of each cell along a row of a plane of the scan, in rising order.
    #[inline(always)]
    pub fn along(&self, (plane, row): (usize, usize)) -> Contenders<'_> {
        let row = (plane >> self.shifts[2]) * self.cells[1] + (row >> self.shifts[1]);
        let starts = &self.starts[row * self.cells[0]..][..=self.cells[0]];
        Contenders { width: 1 << self.shifts[0], starts, centres: &self.centres }
    }
}

/// Visits the entries of a `table` of so many `cells` that lie in a `span`.
#[inline(always)]
fn for_each_cell(
    table: &mut [usize],
    cells: [usize; 3],
    span: &Span,
    mut visit: impl FnMut(&mut usize),
) {
    let along = |axis: usize| span[axis][0] as usize..span[axis][1] as usize;
    for plane in along(2) {
        for row in along(1) {
            table[(plane * cells[1] + row) * cells[0]..][along(0)].iter_mut().for_each(&mut visit);
        }
    }
}
