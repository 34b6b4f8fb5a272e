//! An array of any real type and layout, read in place.

use std::ops::Range;

use super::Grid;
use crate::exec::Vectors;
use crate::{Error, Result};

/// The most pixels that one call of [`Raster::read`] takes.
pub(super) const BATCH: usize = 256;

/// How one value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// One byte, true unless it is zero.
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Number {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// Where an array's values lie in its bytes. The axes are plane, row, column and band.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub number: Number,
    pub big_endian: bool,
    pub grid: Grid,
    pub bands: usize,
    /// In bytes. Along an axis with a negative stride, the last value comes first in memory.
    pub strides: [isize; 4],
}

/// Pixels are numbered row by row.
#[derive(Clone, Copy)]
pub struct Raster<'a> {
    bytes: &'a [u8],
    layout: Layout,
    /// The address of the first pixel's first band.
    start: usize,
    /// How many consecutive pixels have a constant stride: a row, a plane, or the whole array.
    run: usize,
}

impl<'a> Raster<'a> {
    pub fn new(bytes: &'a [u8], mut layout: Layout) -> Result<Self> {
        let (Grid { depth, height, width, .. }, bands) = (layout.grid, layout.bands);
        let (mut start, mut end) = (0, layout.number.size() as i128);
        for (&len, &stride) in [depth, height, width, bands].iter().zip(&layout.strides) {
            let reach = (len as i128 - 1) * stride.unsigned_abs() as i128;
            start += if stride < 0 { reach } else { 0 };
            end = end.saturating_add(reach);
        }
        let pixels = depth.saturating_mul(height).saturating_mul(width);
        if bands == 0 || !(1..=super::MAX_PIXELS).contains(&pixels) || end > bytes.len() as i128 {
            return Err(Error::Invalid(format!("image of {} bytes has {layout:?}", bytes.len())));
        }
        let [onward, down, across, _] = &mut layout.strides;
        if width == 1 {
            *across = *down;
        }
        let follows = |stride: isize, len: usize| stride == across.wrapping_mul(len as isize);
        let run = match (follows(*down, width), depth == 1 || follows(*onward, height * width)) {
            (true, true) => pixels,
            (true, false) => height * width,
            (false, _) => width,
        };
        Ok(Self { bytes, layout, start: start as usize, run })
    }

    pub fn grid(&self) -> Grid {
        self.layout.grid
    }

    pub fn number(&self) -> Number {
        self.layout.number
    }

    pub(super) fn pixels(&self) -> usize {
        self.layout.grid.pixels()
    }

    pub fn bands(&self) -> usize {
        self.layout.bands
    }

    /// Cuts `pixels` into the stretches that `read` and `packed` take.
    pub(super) fn batches(&self, pixels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (mut next, run) = (pixels.start, self.run);
        std::iter::from_fn(move || {
            let start = next;
            next = pixels.end.min(start + BATCH.min(run - start % run));
            (start < next).then_some(start..next)
        })
    }

    /// The bytes of a batch, if its pixels and their bands follow one another without a gap.
    pub(super) fn packed(&self, batch: Range<usize>) -> Option<&'a [u8]> {
        let size = self.number().size();
        let [.., across, deep] = self.layout.strides;
        let pixel = size * self.bands();
        let gapless = across == pixel as isize && (deep == size as isize || self.bands() == 1);
        gapless.then(|| &self.bytes[self.address(batch.start, 0)..][..batch.len() * pixel])
    }

    /// One value, minus `origin`.
    pub(super) fn value(&self, pixel: usize, band: usize, origin: f64) -> f64 {
        let mut value = [0.0];
        self.decode(self.address(pixel, band), 0, origin, &mut value);
        value[0]
    }

    /// One band of a batch, minus `origin`. For 64-bit integers near `origin`, no digit is lost.
    pub(super) fn read<'b>(
        &self,
        vectors: Vectors,
        batch: Range<usize>,
        band: usize,
        origin: f64,
        buffer: &'b mut [f64],
    ) -> &'b [f64] {
        let (at, values) = (self.address(batch.start, band), &mut buffer[..batch.len()]);
        self.decode_run(vectors, at, self.layout.strides[2], origin, values);
        values
    }

    /// Every band of a batch that is `packed`, pixel by pixel.
    pub(super) fn read_packed(&self, vectors: Vectors, batch: Range<usize>, buffer: &mut [f64]) {
        let values = &mut buffer[..batch.len() * self.bands()];
        self.decode_run(vectors, self.address(batch.start, 0), self.layout.strides[3], 0.0, values);
    }

    /// One band of a batch of one-byte values.
    #[inline(always)]
    pub(super) fn read_bytes(&self, first: usize, band: usize, values: &mut [u8]) {
        self.gather((self.address(first, band), self.layout.strides[2]), values, |[byte]| byte);
    }

    #[inline(always)]
    fn address(&self, pixel: usize, band: usize) -> usize {
        let Layout { grid, strides: [onward, down, across, deep], .. } = &self.layout;
        let ((z, y), x) = match pixel < self.run {
            true => ((0, 0), pixel),
            false => (grid.locate(pixel / grid.width), pixel % grid.width),
        };
        let offset =
            z as isize * onward + y as isize * down + x as isize * across + band as isize * deep;
        self.start.wrapping_add_signed(offset)
    }

    #[inline(never)]
    fn decode_run(&self, vectors: Vectors, at: usize, stride: isize, origin: f64, out: &mut [f64]) {
        vectors.run(
            #[inline(always)]
            || self.decode(at, stride, origin, out),
        );
    }

    #[inline(always)]
    fn decode(&self, at: usize, stride: isize, origin: f64, out: &mut [f64]) {
        let at = (at, stride);
        let wide = |high: f64, low: u32| (high * 4_294_967_296.0 - origin) + f64::from(low);
        match self.number() {
            Number::Bool => self.gather(at, out, |[b]| f64::from(b.min(1)) - origin),
            Number::U8 => self.gather(at, out, |[b]| f64::from(b) - origin),
            Number::I8 => self.gather(at, out, |[b]| f64::from(b as i8) - origin),
            Number::U16 => self.gather(at, out, |b| f64::from(u16::from_le_bytes(b)) - origin),
            Number::I16 => self.gather(at, out, |b| f64::from(i16::from_le_bytes(b)) - origin),
            Number::U32 => self.gather(at, out, |b| f64::from(u32::from_le_bytes(b)) - origin),
            Number::I32 => self.gather(at, out, |b| f64::from(i32::from_le_bytes(b)) - origin),
            Number::U64 => self.gather(at, out, |b| {
                let value = u64::from_le_bytes(b);
                wide(f64::from((value >> 32) as u32), value as u32)
            }),
            Number::I64 => self.gather(at, out, |b| {
                let value = i64::from_le_bytes(b);
                wide(f64::from((value >> 32) as i32), value as u32)
            }),
            Number::F16 => self.gather(at, out, |b| half(u16::from_le_bytes(b)) - origin),
            Number::F32 => self.gather(at, out, |b| f64::from(f32::from_le_bytes(b)) - origin),
            Number::F64 => self.gather(at, out, |b| f64::from_le_bytes(b) - origin),
        }
    }

    /// Hands `convert` each value's bytes, the least significant first.
    #[inline(always)]
    fn gather<const N: usize, T>(
        &self,
        (at, stride): (usize, isize),
        out: &mut [T],
        convert: impl Fn([u8; N]) -> T,
    ) {
        let swap = N > 1 && self.layout.big_endian;
        // Loops with a constant stride become vector shuffles.
        let values = self.bytes[at..].as_chunks::<N>().0;
        let done = match stride {
            _ if swap || out.len() < 8 => 0,
            _ if stride == N as isize => every::<N, 1, T>(values, out, &convert),
            _ if stride == 3 * N as isize => every::<N, 3, T>(values, out, &convert),
            _ if stride == 4 * N as isize => every::<N, 4, T>(values, out, &convert),
            _ => 0,
        };
        let mut at = at.wrapping_add_signed(done as isize * stride);
        for value in &mut out[done..] {
            let mut bytes: [u8; N] =
                *self.bytes[at..].first_chunk().expect("`new` checked the end");
            if swap {
                bytes.reverse();
            }
            *value = convert(bytes);
            at = at.wrapping_add_signed(stride);
        }
    }
}

/// Converts every `STEP`th value, and returns how many that were.
#[inline(always)]
fn every<const N: usize, const STEP: usize, T>(
    values: &[[u8; N]],
    out: &mut [T],
    convert: &impl Fn([u8; N]) -> T,
) -> usize {
    let groups = values.as_chunks::<STEP>().0;
    for (value, group) in out.iter_mut().zip(groups) {
        *value = convert(group[0]);
    }
    out.len().min(groups.len())
}

/// The value of an IEEE half-precision float, with NaN for the infinities too.
#[inline(always)]
fn half(bits: u16) -> f64 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7FFF));
    let magnitude = match rest {
        ..0x400 => rest as f32 / 16_777_216.0,
        0x400..0x7C00 => f32::from_bits((rest << 13) + ((127 - 15) << 23)),
        _ => f32::NAN,
    };
    f64::from(f32::from_bits(magnitude.to_bits() | sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout([height, width, bands]: [usize; 3], [down, across, deep]: [isize; 3]) -> Layout {
        let (grid, strides) = (Grid::plane(height, width), [0, down, across, deep]);
        Layout { number: Number::U16, big_endian: true, grid, bands, strides }
    }

    #[test]
    fn negative_strides_count_from_the_far_end() {
        let bytes = [0, 1, 0, 2, 0, 3, 1, 0];
        let raster = Raster::new(&bytes, layout([2, 2, 1], [-4, 2, 0])).unwrap();
        assert_eq!([0, 1, 2, 3].map(|pixel| raster.value(pixel, 0, 0.0)), [3.0, 256.0, 1.0, 2.0]);
    }

    #[test]
    fn a_layout_that_overruns_its_bytes_is_refused() {
        assert!(Raster::new(&[0; 7], layout([2, 2, 1], [4, 2, 0])).is_err());
        assert!(Raster::new(&[0; 8], layout([2, 0, 1], [4, 2, 0])).is_err());
    }
}
