//! The rows that one iteration looks at.

use crate::image::Grid;

/// The same evenly spaced rows in each of some evenly spaced planes.
#[derive(Clone, Copy, Debug)]
pub struct Scan {
    pub rows: Stops,
    pub planes: Stops,
}

impl Scan {
    pub fn all(grid: &Grid) -> Self {
        Self::new(grid, [grid.height, grid.depth], [0; 2])
    }

    /// Both arrays are for the rows and then the planes. See `Stops`.
    pub fn new(grid: &Grid, counts: [usize; 2], sixteenths: [u64; 2]) -> Self {
        let rows = Stops::new(grid.height, counts[0], sixteenths[0]);
        Self { rows, planes: Stops::new(grid.depth, counts[1], sixteenths[1]) }
    }

    /// The grid of the scanned rows alone.
    pub fn grid(&self, whole: &Grid) -> Grid {
        Grid { depth: self.planes.count(), height: self.rows.count(), ..*whole }
    }

    /// Which of the scanned planes holds the `index`-th scanned row, and which of its rows it is.
    #[inline]
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let rows = self.rows.count();
        if index < rows { (0, index) } else { (index / rows, index % rows) }
    }

    /// The plane of the `index`-th scanned row in the whole image, and its row within that plane.
    #[inline]
    pub fn position(&self, index: usize) -> (usize, usize) {
        let (plane, row) = self.locate(index);
        (if self.planes.len == 1 { 0 } else { self.planes.at(plane) }, self.rows.at(row))
    }
}

/// `count` evenly spaced positions along an axis of `len` pixels.
#[derive(Clone, Copy, Debug)]
pub struct Stops {
    len: u64,
    count: u64,
    /// Where each lies in its stretch of the axis, in sixteenths.
    phase: u64,
}

impl Stops {
    fn new(len: usize, count: usize, sixteenths: u64) -> Self {
        Self { len: len as u64, count: count.min(len) as u64, phase: sixteenths }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.count as usize
    }

    /// The mean distance from one to the next.
    pub fn interval(self) -> f32 {
        self.len as f32 / self.count as f32
    }

    #[inline]
    fn at(self, index: usize) -> usize {
        ((16 * index as u64 + self.phase) * self.len / (16 * self.count)) as usize
    }

    /// How many lie before `position`.
    #[inline]
    pub fn before(self, position: usize) -> usize {
        let sixteenths = (16 * self.count * (position as u64).min(self.len)).div_ceil(self.len);
        sixteenths.saturating_sub(self.phase).div_ceil(16) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn before_counts_the_earlier_stops() {
        for (height, count, phase) in [(1, 1, 15), (9, 9, 0), (9, 20, 8), (50, 7, 5), (33, 2, 11)] {
            let rows = Stops::new(height, count, phase);
            assert!(rows.at(rows.count() - 1) < height);
            for y in 0..height + 3 {
                assert_eq!(rows.before(y), (0..rows.count()).filter(|&i| rows.at(i) < y).count());
            }
        }
    }
}
