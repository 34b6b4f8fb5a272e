//! A label map that is read row by row, however it is laid out.

use super::Lattice;
use crate::exec::Vectors;
use crate::image::Grid;

pub trait LabelRows: Sync {
    fn grid(&self) -> &Grid;

    /// Row `y` with its two frame cells. It may be written to `room`, which has that length.
    fn framed<'a>(&'a self, vectors: Vectors, y: usize, room: &'a mut [u32]) -> &'a [u32];

    /// Whether the row after `y` has the same labels.
    fn repeats(&self, y: usize) -> bool;

    /// Where it starts in a larger map, as (x, y, z).
    fn origin(&self) -> [usize; 3] {
        [0; 3]
    }
}

impl LabelRows for Lattice {
    fn grid(&self) -> &Grid {
        self.grid()
    }

    fn framed<'a>(&'a self, _: Vectors, y: usize, _: &'a mut [u32]) -> &'a [u32] {
        self.framed_row(y + 1)
    }

    fn repeats(&self, y: usize) -> bool {
        self.row(y) == self.row(y + 1)
    }
}
