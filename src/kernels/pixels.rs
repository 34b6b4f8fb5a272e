//! A pixel's position and channels as *records* of eight coordinates.
//!
//! The first record is (x, y, x + y, 0) and four channels. The second is (z, x + z, y + z, 0) and
//! four more, and any further one holds only channels. The sums of two axes stand in for the cross
//! terms of a covariance, so that every lane is treated alike.

use std::array::from_fn;

use fearless_simd::{f32x8, i16x8, i32x4, prelude::*, u64x2};

use super::records::Record;
use crate::image::{Features, Quad};

/// How many numbers a pixel has in its image, and how many records it makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub lanes: usize,
    pub records: usize,
}

impl Layout {
    pub fn of(features: &Features) -> Self {
        Self { lanes: features.lanes, records: features.quads().max(features.grid.axes() - 1) }
    }
}

/// Compiles the same code for each usual layout as a constant, which rids it of its loops over the
/// channels, and once more for any other.
macro_rules! specialise {
    ($given:expr, $layout:ident => $body:block) => {
        $crate::kernels::pixels::specialise!($given, $layout => $body, (4, 1), (1, 1), (1, 2), (4, 2))
    };
    ($given:expr, $layout:ident => $body:block, $(($lanes:literal, $records:literal)),*) => {
        match $given {
            $($crate::kernels::pixels::Layout { lanes: $lanes, records: $records } => {
                let $layout = $crate::kernels::pixels::Layout { lanes: $lanes, records: $records };
                $body
            })*
            $layout => $body,
        }
    };
}
pub(crate) use specialise;

/// The pixels of one row.
#[derive(Clone, Copy)]
pub struct PixelRow<'a> {
    values: &'a [i16],
    pub layout: Layout,
    /// The positions in the first two records of the pixel in column 0.
    origins: [[i32; 4]; 2],
}

/// The lanes of those positions that grow with the column.
const WITH_X: [[i32; 4]; 2] = [[-1, 0, -1, 0], [0, -1, 0, 0]];

impl<'a> PixelRow<'a> {
    #[inline(always)]
    pub fn new(features: &'a Features, layout: Layout, row: usize) -> Self {
        let (z, y) = features.grid.locate(row);
        let (z, y) = (z as i32, y as i32);
        Self { values: features.flat_row(row), layout, origins: [[0, y, y, 0], [z, z, y + z, 0]] }
    }

    /// The pixels from column `first` on, which becomes 0. `layout` is that of `specialise!`.
    #[inline]
    pub fn starting_at(&self, first: usize, layout: Layout) -> Self {
        let moved =
            |i: usize| from_fn(|lane| self.origins[i][lane] + (first as i32 & WITH_X[i][lane]));
        Self { values: &self.values[first * layout.lanes..], layout, origins: from_fn(moved) }
    }

    #[inline]
    fn quad(&self, x: usize, index: usize) -> Quad {
        match self.layout.lanes {
            lanes if 4 * index >= lanes => [0; 4],
            1 => [self.values[x], 0, 0, 0],
            lanes => self.values.as_chunks().0[x * (lanes / 4) + index],
        }
    }

    /// The twin of `vector`.
    pub fn record(&self, x: usize, index: usize) -> Record {
        let (origin, with_x) = (self.origins[index.min(1)], WITH_X[index.min(1)]);
        let place: [i32; 4] = from_fn(|lane| origin[lane] + (x as i32 & with_x[lane]));
        let halves = [place, self.quad(x, index).map(i32::from)];
        from_fn(|lane| halves[lane / 4][lane % 4] as f32)
    }

    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S, x: usize, index: usize) -> f32x8<S> {
        let origin = i32x4::load_array(simd, self.origins[index.min(1)]);
        let place = origin + (i32x4::load_array(simd, WITH_X[index.min(1)]) & x as i32);
        f32x8::float_from(place.combine(widened(simd, self.quad(x, index))))
    }
}

#[inline]
pub fn widened<S: Simd>(simd: S, quad: Quad) -> i32x4<S> {
    u64x2::splat(simd, bytemuck::cast(quad)).bitcast::<i16x8<S>>().widen().0
}

/// Shifts within whole words vectorise better than reading every fourth number.
#[inline]
pub fn lanes_of(quad: &Quad) -> [f32; 4] {
    let [front, back] = bytemuck::cast_ref::<_, [[u8; 4]; 2]>(quad);
    let words = [i32::from_ne_bytes(*front), i32::from_ne_bytes(*back)];
    let is_low = |lane: usize| lane.is_multiple_of(2) == cfg!(target_endian = "little");
    let lane = |it: usize| (words[it / 2] << (16 * u32::from(is_low(it))) >> 16) as f32;
    [lane(0), lane(1), lane(2), lane(3)]
}

/// The covariance of two axes, given their variances and that of their sum.
#[inline]
pub fn cross(a: f32, b: f32, of_sum: f32) -> f32 {
    0.5 * (of_sum - a - b)
}
