//! The shape of an image or a volume.
//!
//! A volume is stored plane after plane, so it is `depth * height` rows, and most code need only
//! know which rows lie beside one. Arrays over the axes are in the order (x, y, z).

use super::{MAX_PIXELS, MAX_SIDE};
use crate::{Error, Result, memory};

/// The largest ratio of a pixel's longest side to its shortest.
const MOST_ANISOTROPY: f64 = 1e6;
/// Axes whose spacings differ by less than this factor are reduced together.
const ALIKE: f64 = 1.7;
/// An axis of no more pixels is not reduced, since each of them may show something else.
const THIN: usize = 3;
/// Rows below this length are too short for the vector kernels.
const SHORT_ROW: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// 1 for an image.
    pub depth: usize,
    pub height: usize,
    pub width: usize,
    /// True even for a volume of one plane, whose regions may have tunnels.
    pub is_volume: bool,
    /// The length of a pixel along each axis. The shortest is 1.
    pub spacing: [f64; 3],
    /// The axis that has changed places with x, or 0; see `turned`.
    pub turned_with: usize,
}

impl Grid {
    pub fn plane(height: usize, width: usize) -> Self {
        Self { depth: 1, height, width, is_volume: false, spacing: [1.0; 3], turned_with: 0 }
    }

    pub fn volume(depth: usize, height: usize, width: usize) -> Self {
        Self { depth, is_volume: true, ..Self::plane(height, width) }
    }

    /// The grid of an array, whose axes are (row, column) or (plane, row, column).
    pub fn of_shape(shape: &[usize]) -> Result<Self> {
        let pixels = shape.iter().fold(1usize, |pixels, &len| pixels.saturating_mul(len));
        let fits = (1..=MAX_PIXELS).contains(&pixels) && shape.iter().all(|&len| len <= MAX_SIDE);
        match *shape {
            [height, width] if fits => Ok(Self::plane(height, width)),
            [depth, height, width] if fits => Ok(Self::volume(depth, height, width)),
            _ => Err(Error::Invalid(format!(
                "an image must have 2 or 3 spatial axes, 1 to {MAX_PIXELS} pixels, and at most \
                 {MAX_SIDE} a side; got shape {shape:?}"
            ))),
        }
    }

    /// `spacing` is in the order of an array's axes, and in any unit.
    pub fn with_spacing(self, spacing: &[f64]) -> Result<Self> {
        let least = spacing.iter().copied().fold(f64::INFINITY, f64::min);
        let is_usable = |&step: &f64| step > 0.0 && step / least <= MOST_ANISOTROPY;
        if spacing.len() != self.axes() || !spacing.iter().all(is_usable) {
            return Err(Error::Invalid(format!(
                "spacing must be {} positive lengths within a factor of {MOST_ANISOTROPY} of each \
                 other, got {spacing:?}",
                self.axes()
            )));
        }
        // Rounding makes the result independent of the unit.
        let relative = |step: &f64| f64::from((step / least) as f32);
        let mut steps = spacing.iter().rev().map(relative);
        Ok(Self { spacing: [(); 3].map(|()| steps.next().unwrap_or(1.0)), ..self })
    }

    /// The grid with its longest axis as x, if the rows are short and that axis is twice as long.
    /// Every step costs something for each row, so this can be several times as fast.
    pub fn turned(self) -> Self {
        let (mut lengths, mut spacing) = (self.lengths(), self.spacing);
        let longest = if self.depth > self.height { 2 } else { 1 };
        if self.turned_with > 0 || self.width >= SHORT_ROW || lengths[longest] < 2 * self.width {
            return self;
        }
        lengths.swap(0, longest);
        spacing.swap(0, longest);
        let [width, height, depth] = lengths;
        Self { depth, height, width, spacing, turned_with: longest, ..self }
    }

    /// Where a row lies in the array that was given: its first pixel, and the step to its next.
    pub fn given_row(&self, row: usize) -> (usize, usize) {
        let ((z, y), mut lengths) = (self.locate(row), self.lengths());
        lengths.swap(0, self.turned_with);
        let mut strides = [1, lengths[0], lengths[0] * lengths[1]];
        strides.swap(0, self.turned_with);
        (y * strides[1] + z * strides[2], strides[0])
    }

    /// Puts `values`, of which each pixel has `len`, back in the order of the array that was given.
    pub fn unturned<T: bytemuck::Pod>(&self, values: Vec<T>, len: usize) -> Result<Vec<T>> {
        if self.turned_with == 0 {
            return Ok(values);
        }
        let mut given = memory::zeroed(values.len())?;
        for (row, values) in values.chunks_exact(self.width * len).enumerate() {
            let (first, step) = self.given_row(row);
            for lane in 0..len {
                let places = given[first * len + lane..].iter_mut().step_by(step * len);
                places
                    .zip(values[lane..].iter().step_by(len))
                    .for_each(|(out, &value)| *out = value);
            }
        }
        Ok(given)
    }

    /// Which of (x, y, z) each of an array's axes is.
    pub fn array_axes(&self) -> &'static [usize] {
        &[[2, 1, 0], [2, 0, 1], [0, 1, 2]][self.turned_with][3 - self.axes()..]
    }

    #[inline]
    pub fn axes(&self) -> usize {
        2 + usize::from(self.is_volume)
    }

    /// In the order of an array's axes.
    pub fn shape(&self) -> Vec<usize> {
        self.array_axes().iter().map(|&axis| self.lengths()[axis]).collect()
    }

    #[inline]
    pub fn lengths(&self) -> [usize; 3] {
        [self.width, self.height, self.depth]
    }

    /// How far apart neighbours along each axis are in reading order.
    #[inline]
    pub fn strides(&self) -> [usize; 3] {
        [1, self.width, self.width * self.height]
    }

    /// The rows of all the planes.
    #[inline]
    pub fn rows(&self) -> usize {
        self.depth * self.height
    }

    #[inline]
    pub fn pixels(&self) -> usize {
        self.rows() * self.width
    }

    /// Whether this is an image of square pixels.
    #[inline]
    pub fn is_square_plane(&self) -> bool {
        !self.is_volume && self.spacing[0] == self.spacing[1]
    }

    /// A row's plane, and its number within that plane.
    #[inline]
    pub fn locate(&self, row: usize) -> (usize, usize) {
        if row < self.height { (0, row) } else { (row / self.height, row % self.height) }
    }

    /// The pixels that share a side with one, by their indices in reading order.
    #[inline]
    pub fn sides_of(&self, pixel: usize) -> impl Iterator<Item = usize> {
        let ((z, y), lengths, strides) =
            (self.locate(pixel / self.width), self.lengths(), self.strides());
        let place = [pixel % self.width, y, z];
        let along = move |axis: usize| {
            let before = (place[axis] > 0).then(|| pixel - strides[axis]);
            [before, (place[axis] + 1 < lengths[axis]).then(|| pixel + strides[axis])]
        };
        [0, 1, 2].map(along).into_iter().flatten().flatten()
    }

    /// The row at an offset in planes and in rows, or `None` if that is outside the grid.
    #[inline]
    pub fn beside(&self, row: usize, dz: isize, dy: isize) -> Option<usize> {
        let (z, y) = self.locate(row);
        let (z, y) = (z.wrapping_add_signed(dz), y.wrapping_add_signed(dy));
        (z < self.depth && y < self.height).then(|| z * self.height + y)
    }

    /// The nine rows around one, in reading order and counted from 1. Those outside the grid are 0.
    #[inline]
    pub fn rows_around(&self, row: usize) -> [usize; 9] {
        let (z, y) = self.locate(row);
        std::array::from_fn(|i| {
            let (z, y) = ((z + i / 3).wrapping_sub(1), (y + i % 3).wrapping_sub(1));
            if z < self.depth && y < self.height { z * self.height + y + 1 } else { 0 }
        })
    }

    /// As `beside`, but an offset that leaves the grid is clamped to its edge.
    #[inline]
    pub fn towards(&self, row: usize, dz: isize, dy: isize) -> usize {
        let (z, y) = self.locate(row);
        z.saturating_add_signed(dz).min(self.depth - 1) * self.height
            + y.saturating_add_signed(dy).min(self.height - 1)
    }

    /// How many pixels along each axis form one pixel of the next coarser grid. An axis whose
    /// spacing is much larger than another's is not reduced, so the pixels become more like cubes.
    pub fn block(&self) -> [usize; 3] {
        if self.is_square_plane() {
            return [2, 2, 1];
        }
        let step = |axis: usize| (self.lengths()[axis] > THIN).then_some(self.spacing[axis]);
        let finest = (0..3).filter_map(step).fold(f64::INFINITY, f64::min);
        [0, 1, 2].map(|axis| 1 + usize::from(step(axis).is_some_and(|it| it < ALIKE * finest)))
    }

    /// The grid of the blocks.
    pub fn reduced(&self) -> Self {
        let block = self.block();
        let [width, height, depth] =
            [0, 1, 2].map(|axis| self.lengths()[axis].div_ceil(block[axis]));
        let steps = [0, 1, 2].map(|axis| self.spacing[axis] * block[axis] as f64);
        let least = steps[..self.axes()].iter().copied().fold(f64::INFINITY, f64::min);
        Self { depth, height, width, spacing: steps.map(|step| (step / least).max(1.0)), ..*self }
    }

    /// The rows that make up one row of blocks: two from one plane, then two from the next. If the
    /// blocks span fewer rows, some are repeated.
    #[inline]
    pub fn rows_of_block(&self, [_, down, deep]: [usize; 3], row: usize) -> [usize; 4] {
        let height = self.height.div_ceil(down);
        let (z, y) = (row / height * deep, row % height * down);
        let (last_z, last_y) = ((z + deep).min(self.depth) - 1, (y + down).min(self.height) - 1);
        [(z, y), (z, last_y), (last_z, y), (last_z, last_y)].map(|(z, y)| z * self.height + y)
    }

    /// The row of blocks that holds a row.
    #[inline]
    pub fn block_of_row(&self, [_, down, deep]: [usize; 3], row: usize) -> usize {
        let (z, y) = self.locate(row);
        (z >> (deep - 1)) * ((self.height + down - 1) >> (down - 1)) + (y >> (down - 1))
    }

    /// The largest of `squared_sides`, which in an image of square pixels is the `area` itself.
    pub fn face(&self, area: f64) -> f64 {
        self.squared_sides(area).into_iter().fold(1.0, f64::max)
    }

    /// The squares of the sides, in pixels, of the box of this `area` that is nearest to a cube in
    /// space. It is at least one pixel thick, and no larger than the grid.
    pub fn squared_sides(&self, area: f64) -> [f64; 3] {
        if self.is_square_plane() {
            return [area, area, 1.0];
        }
        let sides = |length: f64| {
            let side = |axis: usize| length / self.spacing[axis];
            [0, 1, 2].map(|axis| side(axis).clamp(1.0, self.lengths()[axis] as f64))
        };
        let (mut low, mut high) = (1.0, MOST_ANISOTROPY * MAX_SIDE as f64);
        for _ in 0..40 {
            let middle = f64::sqrt(low * high);
            match sides(middle).iter().product::<f64>() < area {
                true => low = middle,
                false => high = middle,
            }
        }
        sides(high).map(|side| side * side)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_beside_one_stay_in_the_grid() {
        let grid = Grid::volume(2, 3, 5);
        let offsets = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, -1)];
        let beside = offsets.map(|(dz, dy)| grid.beside(2, dz, dy));
        assert_eq!(beside, [None, Some(1), Some(5), None, Some(4)]);
        assert_eq!(offsets.map(|(dz, dy)| grid.towards(2, dz, dy)), [2, 1, 5, 2, 4]);
    }

    #[test]
    fn a_box_is_a_cube_in_space_where_it_can_be() {
        let sides = |depth, spacing: [f64; 3], area| {
            let grid = Grid::volume(depth, 99, 99).with_spacing(&spacing).unwrap();
            grid.squared_sides(area).map(|square| square.sqrt().round())
        };
        assert_eq!(sides(99, [1.0; 3], 1000.0), [10.0; 3]);
        assert_eq!(sides(99, [0.8, 0.1, 0.1], 1000.0), [20.0, 20.0, 3.0]);
        assert_eq!(sides(99, [500.0, 1.0, 1.0], 400.0), [20.0, 20.0, 1.0]);
        assert_eq!(sides(2, [1.0; 3], 800.0), [20.0, 20.0, 2.0]);
    }

    #[test]
    fn unusable_shapes_and_spacings_are_refused() {
        for shape in [&[3][..], &[0, 4], &[1, 2, 3, 4], &[1 << 25, 1], &[1 << 11; 3]] {
            assert!(Grid::of_shape(shape).is_err(), "{shape:?}");
        }
        for spacing in [&[1.0][..], &[0.0, 1.0], &[f64::NAN, 1.0], &[1e7, 1.0], &[-1.0, -1.0]] {
            assert!(Grid::plane(2, 2).with_spacing(spacing).is_err(), "{spacing:?}");
        }
    }
}
