//! A region's size and place.

use bytemuck::Zeroable;

use super::{Geometry, Summary};
use crate::labels::Run;

/// In pixels. Arrays are in the order (plane, row, column), and an image is plane 0.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
pub struct Shape {
    pub area: u64,
    coordinate_sums: [u64; 3],
    /// The bitwise complement of the box's start, so that all zeros are an empty box.
    flipped_start: [u32; 3],
    end: [u32; 3],
}

impl Geometry for Shape {
    #[inline(always)]
    fn of_run((z, y): (usize, usize), run: Run) -> Self {
        let (z, y, area) = (z as u32, y as u32, u64::from(run.end - run.start));
        let columns = u64::from(run.start + run.end - 1) * area / 2;
        Self {
            area,
            coordinate_sums: [u64::from(z) * area, u64::from(y) * area, columns],
            flipped_start: [!z, !y, !run.start],
            end: [z + 1, y + 1, run.end],
        }
    }
}

impl Shape {
    pub fn centroid(&self) -> [f64; 3] {
        self.coordinate_sums.map(|sum| sum as f64 / self.area as f64)
    }

    /// The start of the bounding box, and its exclusive end.
    pub fn bounds(&self) -> [[u32; 3]; 2] {
        [self.flipped_start.map(|flipped| !flipped), self.end]
    }
}

impl Summary for Shape {
    #[inline(always)]
    fn merge(&mut self, other: &Self) {
        self.area += other.area;
        for axis in 0..3 {
            self.coordinate_sums[axis] += other.coordinate_sums[axis];
            self.flipped_start[axis] = self.flipped_start[axis].max(other.flipped_start[axis]);
            self.end[axis] = self.end[axis].max(other.end[axis]);
        }
    }
}
