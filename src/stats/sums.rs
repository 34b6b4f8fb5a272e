//! The sums of equation (2), for one region.

use std::ops::AddAssign;

use bytemuck::Zeroable;

use crate::labels::Run;
use crate::regions::{Geometry, Summary};

/// Sums over the columns and rows of a region's pixels. In a long strip, the sums of squares need
/// more than 64 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
pub struct PlaceSums {
    pub n: i64,
    pub x: i64,
    pub y: i64,
    pub xy: i64,
    pub xx: i128,
    pub yy: i128,
}

/// The further sums over positions in a volume: those that involve the plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Zeroable)]
pub struct DepthSums {
    pub z: i64,
    pub xz: i64,
    pub yz: i64,
    pub zz: i128,
}

impl PlaceSums {
    #[cfg(any(test, feature = "internals"))]
    pub fn of_pixel(x: usize, y: usize) -> Self {
        let (x, y) = (x as i64, y as i64);
        Self { n: 1, x, y, xy: x * y, xx: i128::from(x * x), yy: i128::from(y * y) }
    }

    /// The columns `start..end` of row `y`.
    #[inline(always)]
    pub fn of_columns(start: u32, end: u32, y: usize) -> Self {
        let (first, n, y) = (u64::from(start), u64::from(end - start), y as u64);
        let steps = n * (n - 1) / 2;
        let x = n * first + steps;
        let squared_steps = match steps.checked_mul(2 * n - 1) {
            Some(triple) => u128::from(triple / 3),
            None => u128::from(steps) * u128::from(2 * n - 1) / 3,
        };
        Self {
            n: n as i64,
            x: x as i64,
            y: (n * y) as i64,
            xy: (x * y) as i64,
            xx: (u128::from(first) * u128::from(x + steps) + squared_steps) as i128,
            yy: i128::from(n * y * y),
        }
    }

    #[inline(always)]
    pub fn negated(self) -> Self {
        Self { n: -self.n, x: -self.x, y: -self.y, xy: -self.xy, xx: -self.xx, yy: -self.yy }
    }
}

impl AddAssign for PlaceSums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.n += other.n;
        self.x += other.x;
        self.y += other.y;
        self.xy += other.xy;
        self.xx += other.xx;
        self.yy += other.yy;
    }
}

impl DepthSums {
    /// For pixels that all lie in plane `z`.
    #[inline(always)]
    pub fn in_plane(z: usize, place: &PlaceSums) -> Self {
        let z = z as i64;
        Self { z: z * place.n, xz: z * place.x, yz: z * place.y, zz: (z * z * place.n).into() }
    }
}

impl AddAssign for DepthSums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.z += other.z;
        self.xz += other.xz;
        self.yz += other.yz;
        self.zz += other.zz;
    }
}

impl Summary for PlaceSums {
    #[inline]
    fn merge(&mut self, other: &Self) {
        *self += *other;
    }
}

impl Geometry for PlaceSums {
    #[inline]
    fn of_run((_, y): (usize, usize), run: Run) -> Self {
        Self::of_columns(run.start, run.end, y)
    }
}

impl Summary for (PlaceSums, DepthSums) {
    #[inline]
    fn merge(&mut self, other: &Self) {
        self.0 += other.0;
        self.1 += other.1;
    }
}

impl Geometry for (PlaceSums, DepthSums) {
    #[inline]
    fn of_run((z, y): (usize, usize), run: Run) -> Self {
        let place = PlaceSums::of_columns(run.start, run.end, y);
        (place, DepthSums::in_plane(z, &place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_the_sum_of_its_pixels() {
        for (start, end, y) in [(0, 1, 0), (3, 11, 7), (5, 1 << 24, 126), (0, 127, (1 << 24) - 1)] {
            let mut expected = PlaceSums::default();
            (start..end).for_each(|x| expected += PlaceSums::of_pixel(x as usize, y));
            assert_eq!(PlaceSums::of_columns(start, end, y), expected);
        }
    }
}
