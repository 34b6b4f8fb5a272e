//! Block matching, coarse to fine: a first estimate of the motion, on a regular grid.

use super::matching::{Shift, Template, Tug, search_each};
use super::picture::{Picture, within};
use crate::Result;
use crate::exec::Executor;

/// The distance between blocks, in pixels. Their windows overlap.
const STRIDE: usize = 6;
/// On the smallest picture, every shift up to so many pixels along each axis is tried.
const MOST_SHIFT: i32 = 4;
/// The penalty, in units of mismatch, for each pixel by which a shift differs from those found on
/// the coarser picture.
const STIFFNESS: f32 = 0.7;

pub struct BlockShifts {
    rows: usize,
    columns: usize,
    shifts: Vec<Shift>,
}

impl BlockShifts {
    /// The motion on the first of these pictures, each of which is half the one before.
    pub fn between(exec: &Executor, earlier: &[Picture], later: &[Picture]) -> Result<Self> {
        let mut levels = earlier.iter().zip(later).rev();
        let (earlier, later) = levels.next().expect("a picture");
        let coarsest = Self::on(exec, earlier, |centre| {
            Template::new(earlier, later, centre, [0, 0]).search_within(MOST_SHIFT, STIFFNESS / 2.0)
        })?;
        levels.try_fold(coarsest, |coarser, (earlier, later)| {
            Self::on(exec, earlier, |centre| {
                let tugs = coarser.tugs(centre, STIFFNESS);
                let expected = tugs[0].shift;
                Template::new(earlier, later, centre, expected).search(expected, &tugs).shift
            })
        })
    }

    /// `find` gives the shift of the block with this centre.
    fn on(
        exec: &Executor,
        picture: &Picture,
        find: impl Fn([i32; 2]) -> Shift + Sync,
    ) -> Result<Self> {
        let (rows, columns) = (picture.height.div_ceil(STRIDE), picture.width.div_ceil(STRIDE));
        let shifts = search_each(exec, rows * columns, |block| {
            find([block % columns, block / columns].map(|at| (at * STRIDE + STRIDE / 2) as i32))
        })?;
        Ok(Self { rows, columns, shifts })
    }

    /// The tugs on a point of the next finer picture: that of its own block, then the eight
    /// around.
    pub fn tugs(&self, at: [i32; 2], stiffness: f32) -> [Tug; 9] {
        let [column, row] = at.map(|at| at / (2 * STRIDE as i32));
        std::array::from_fn(|i| {
            let [dx, dy] = [i % 3, i / 3].map(|step| [0, -1, 1][step]);
            let block =
                within(row + dy, self.rows) * self.columns + within(column + dx, self.columns);
            Tug { shift: self.shifts[block].map(|step| 2 * step), strength: stiffness / 9.0 }
        })
    }
}
