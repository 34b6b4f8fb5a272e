//! The grid step S: how far apart the seeds are.

use crate::image::Grid;

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// S, in units of a pixel's shortest side.
    pub length: f64,
    /// S in pixels along each axis, and at least 1.
    pub pixels: [f64; 3],
}

impl Step {
    /// The side of a square or cube of `area` pixels. Where the image is too narrow for one, the
    /// step is longer, to make up the area along the other axes.
    pub fn new(grid: &Grid, area: f64) -> Self {
        if grid.is_square_plane() {
            let length = area.sqrt().max(area / grid.height.min(grid.width) as f64);
            return Self { length, pixels: [length, length, 1.0] };
        }
        let pixels = grid.squared_sides(area).map(f64::sqrt);
        // A section that is thicker than S says nothing about S.
        let lengths = (0..3).filter(|&axis| pixels[axis] > 1.0);
        let length = lengths.map(|axis| pixels[axis] * grid.spacing[axis]).fold(1.0, f64::max);
        Self { length, pixels }
    }

    /// How many seeds fit along an axis.
    pub fn seeds_along(&self, grid: &Grid, axis: usize) -> usize {
        let len = grid.lengths()[axis];
        ((len as f64 / self.pixels[axis]).round() as usize).clamp(1, len)
    }
}
