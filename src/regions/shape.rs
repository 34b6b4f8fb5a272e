//! A region's size and place.

use bytemuck::{Pod, Zeroable};

use super::{Geometry, Summary};
use crate::labels::Run;

/// In pixels. Arrays are in the order (plane, row, column), and an image is plane 0.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    pub area: u64,
    pub(super) coordinate_sums: [u64; 3],
    /// The bitwise complement of the box's start, so that all zeros are an empty box.
    flipped_start: [u32; 3],
    end: [u32; 3],
}

impl Geometry for Shape {
    #[inline]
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

    /// The share of the bounding box that the region fills.
    pub fn extent(&self) -> f64 {
        let [start, end] = self.bounds();
        self.area as f64 / (0..3).map(|axis| f64::from(end[axis] - start[axis])).product::<f64>()
    }

    /// The start of the bounding box, and its exclusive end.
    pub fn bounds(&self) -> [[u32; 3]; 2] {
        [self.flipped_start.map(|flipped| !flipped), self.end]
    }
}

impl Summary for Shape {
    #[inline]
    fn merge(&mut self, other: &Self) {
        self.area += other.area;
        for axis in 0..3 {
            self.coordinate_sums[axis] += other.coordinate_sums[axis];
            self.flipped_start[axis] = self.flipped_start[axis].max(other.flipped_start[axis]);
            self.end[axis] = self.end[axis].max(other.end[axis]);
        }
    }
}
