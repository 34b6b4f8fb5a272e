//! The earlier frame's labels, each moved by its own shift.
//!
//! Where two labels land on one pixel, the better match wins. Pixels that no label covers start as
//! small cells, as all pixels do in a first frame.

use std::ops::Range;

use super::bars::within_bars;
use super::motion::Motion;
use super::picture::Picture;
use crate::bass::layers::MISSING;
use crate::exec::Executor;
use crate::kernels::pictures::{LEFT_OUT, distance};
use crate::labels::Lattice;
use crate::{Result, memory};

/// The side of a cell, as a share of a superpixel's side.
const CELL_SIDE: f32 = 0.5;
/// A pixel that differs by more than this is unexplained, which is evidence of a scene cut.
const WRONG_PIXEL: u32 = 50;
/// In a claim, the weight of the whole superpixel's mismatch against the pixel's own difference.
const REGION_WEIGHT: f32 = 10.0;

/// A label's claim to a pixel, packed so that the lowest value is the best claim.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim(u64);

impl Claim {
    const UNCLAIMED: Self = Self(0xFFFF << 48 | MISSING as u64);

    fn new(label: u32, difference: u32, mismatch: f32) -> Self {
        let cost = difference + (REGION_WEIGHT * mismatch) as u32;
        Self(u64::from(cost) << 48 | u64::from(difference) << 32 | u64::from(label))
    }

    fn label(self) -> u32 {
        self.0 as u32
    }

    fn difference(self) -> u32 {
        u32::from((self.0 >> 32) as u16)
    }
}

pub struct Warp {
    width: usize,
    claims: Vec<Claim>,
    /// The share of the pixels that were left uncovered or have the wrong colour.
    pub unexplained: f64,
}

impl Warp {
    /// `motions` has an entry for each label of `lattice`. Cells get labels beyond these.
    pub fn new(
        exec: &Executor,
        lattice: &Lattice,
        motions: &[Motion],
        side: f32,
        pictures: [&Picture; 2],
    ) -> Result<Self> {
        let (height, width) = (lattice.height(), lattice.width());
        let cell = ((CELL_SIDE * side) as usize).max(2);
        let rows = cell * exec.task_len(height.div_ceil(cell), cell * width);
        let mut claims = memory::filled(height * width, Claim::UNCLAIMED)?;
        let inside = &within_bars(pictures);
        let tallies =
            exec.map(claims.chunks_mut(rows * width).enumerate(), |(index, claims)| {
                let mut strip = CellRows { top: index * rows, width, claims };
                strip.receive(lattice, motions, pictures);
                let tally = strip.unexplained(pictures, inside);
                strip.open_cells(cell, height, motions.len() as u32);
                tally
            })?;
        let [unexplained, seen] =
            [0, 1].map(|i| tallies.iter().map(|tally| tally[i]).sum::<usize>());
        let unexplained = if seen == 0 { 1.0 } else { unexplained as f64 / seen as f64 };
        Ok(Self { width, claims, unexplained })
    }

    pub fn fill_row(&self, y: usize, row: &mut [u32]) {
        let claims = &self.claims[y * self.width..];
        row.iter_mut().zip(claims).for_each(|(label, claim)| *label = claim.label());
    }
}

/// Some whole rows of cells in the later frame.
struct CellRows<'a> {
    top: usize,
    width: usize,
    claims: &'a mut [Claim],
}

impl CellRows<'_> {
    fn receive(&mut self, lattice: &Lattice, motions: &[Motion], [earlier, later]: [&Picture; 2]) {
        let rows = self.top..self.top + self.claims.len() / self.width;
        let reach =
            motions.iter().map(|motion| motion.shift[1].unsigned_abs()).max().unwrap_or(0) as usize;
        for y in rows.start.saturating_sub(reach)..lattice.height().min(rows.end + reach) {
            for (x, (&label, &before)) in lattice.row(y).iter().zip(earlier.row(y)).enumerate() {
                let Some(&Motion { shift: [dx, dy], mismatch, .. }) = motions.get(label as usize)
                else {
                    continue;
                };
                let (x, y) =
                    (x.wrapping_add_signed(dx as isize), y.wrapping_add_signed(dy as isize));
                if x < self.width && rows.contains(&y) {
                    let after = later.row(y)[x];
                    let has_data = before != LEFT_OUT && after != LEFT_OUT;
                    let difference = if has_data { distance(before, after) } else { 0 };
                    let claim = &mut self.claims[(y - self.top) * self.width + x];
                    *claim = Claim::new(label, difference, mismatch).min(*claim);
                }
            }
        }
    }

    /// How many pixels are unexplained, of how many in these ranges that have data in both frames.
    fn unexplained(
        &self,
        [earlier, later]: [&Picture; 2],
        [xs, ys]: &[Range<usize>; 2],
    ) -> [usize; 2] {
        let (mut unexplained, mut seen) = (0, 0);
        let rows = (self.top..).zip(self.claims.chunks(self.width));
        for (y, claims) in rows.filter(|(y, _)| ys.contains(y)) {
            let pixels = claims[xs.clone()].iter().zip(&earlier.row(y)[xs.start..]);
            for ((&claim, &before), &after) in pixels.zip(&later.row(y)[xs.start..]) {
                let has_data = (before != LEFT_OUT) & (after != LEFT_OUT);
                let is_wrong = (claim == Claim::UNCLAIMED) | (claim.difference() > WRONG_PIXEL);
                unexplained += usize::from(has_data & is_wrong);
                seen += usize::from(has_data);
            }
        }
        [unexplained, seen]
    }

    /// Labels the uncovered pixels by square cell, alternating `first` and `first + 1` like a
    /// chequerboard.
    ///
    /// Away from the frame's edge, a gap one pixel wide is not new content: it opens wherever two
    /// shifts were rounded differently. It gets no cell, and the regions beside it fill it.
    fn open_cells(&mut self, cell: usize, height: usize, first: u32) {
        let width = self.width;
        for (row, claims) in (self.top / cell..).zip(self.claims.chunks_mut(cell * width)) {
            for (column, left) in (0..width).step_by(cell).enumerate() {
                let columns = left..width.min(left + cell);
                let is_at_rim =
                    row == 0 || column == 0 || (row + 1) * cell >= height || columns.end == width;
                let lines = claims.chunks(width).map(|line| &line[columns.clone()]);
                if is_at_rim || has_uncovered_square(lines) {
                    let new = Claim::new(first + ((row + column) % 2) as u32, 0, 0.0);
                    let pixels = claims.chunks_mut(width).flat_map(|row| &mut row[columns.clone()]);
                    pixels
                        .filter(|claim| **claim == Claim::UNCLAIMED)
                        .for_each(|claim| *claim = new);
                }
            }
        }
    }
}

/// Whether some 2x2 pixels of these lines are all uncovered.
fn has_uncovered_square<'a>(lines: impl Iterator<Item = &'a [Claim]> + Clone) -> bool {
    let uncovered = [Claim::UNCLAIMED; 2];
    lines.clone().zip(lines.skip(1)).any(|(upper, lower)| {
        upper.windows(2).zip(lower.windows(2)).any(|(a, b)| a == uncovered && b == uncovered)
    })
}
