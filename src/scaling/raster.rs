//! An array of any real type and storage, read in place.

use std::ops::Range;

use super::Weight;
use crate::exec::Vectors;
use crate::image::{Grid, MAX_PIXELS};
use crate::kernels::bands::DECODED;
use crate::kernels::decoding::{Number, Strided, copy_bytes, decode};
use crate::{Error, Result, memory};

/// The numbers of two pixels that are neighbours.
pub(super) type PixelPair = [usize; 2];

/// Where an array's values lie in its bytes. The axes are plane, row, column and band.
#[derive(Clone, Copy, Debug)]
pub struct Storage {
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
    storage: Storage,
    /// The address of the first pixel's first band.
    start: usize,
    /// How many consecutive pixels have a constant stride: a row, a plane, or the whole array.
    run: usize,
    /// The only bands that it shows. If there are none, it shows all.
    weights: &'a [Weight],
    /// Whether the values were bytes, which became floats only to mark the missing ones.
    pub were_bytes: bool,
}

impl<'a> Raster<'a> {
    pub fn new(bytes: &'a [u8], mut storage: Storage) -> Result<Self> {
        let (Grid { depth, height, width, .. }, bands) = (storage.grid, storage.bands);
        let (mut start, mut end) = (0, storage.number.size() as i128);
        for (&len, &stride) in [depth, height, width, bands].iter().zip(&storage.strides) {
            let reach = (len as i128 - 1) * stride.unsigned_abs() as i128;
            start += if stride < 0 { reach } else { 0 };
            end = end.saturating_add(reach);
        }
        let pixels = depth.saturating_mul(height).saturating_mul(width);
        if bands == 0 || !(1..=MAX_PIXELS).contains(&pixels) || end > bytes.len() as i128 {
            return Err(Error::Invalid(format!("image of {} bytes has {storage:?}", bytes.len())));
        }
        let [onward, down, across, _] = &mut storage.strides;
        if width == 1 {
            *across = *down;
        }
        let follows = |stride: isize, len: usize| stride == across.wrapping_mul(len as isize);
        let run = match (follows(*down, width), depth == 1 || follows(*onward, height * width)) {
            (true, true) => pixels,
            (true, false) => height * width,
            (false, _) => width,
        };
        Ok(Self { bytes, storage, start: start as usize, run, weights: &[], were_bytes: false })
    }

    pub fn weighted(self, weights: &'a [Weight]) -> Self {
        Self { weights, ..self }
    }

    pub fn grid(&self) -> Grid {
        self.storage.grid
    }

    pub fn number(&self) -> Number {
        self.storage.number
    }

    pub(super) fn pixels(&self) -> usize {
        self.storage.grid.pixels()
    }

    pub fn bands(&self) -> usize {
        if self.weights.is_empty() { self.storage.bands } else { self.weights.len() }
    }

    pub(super) fn weight(&self, band: usize) -> f32 {
        self.weights.get(band).map_or(1.0, |weight| weight.share)
    }

    /// Cuts `pixels` into the stretches that `read` and `packed` take.
    pub(super) fn batches(&self, pixels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (mut next, run) = (pixels.start, self.run);
        std::iter::from_fn(move || {
            let start = next;
            next = pixels.end.min(start + DECODED.min(run - start % run));
            (start < next).then_some(start..next)
        })
    }

    /// The bytes of a batch, if its pixels and their bands follow one another without a gap.
    pub(super) fn packed(&self, batch: Range<usize>) -> Option<&'a [u8]> {
        let size = self.number().size();
        let [.., across, deep] = self.storage.strides;
        let pixel = size * self.bands();
        let gapless = across == pixel as isize && (deep == size as isize || self.bands() == 1);
        let shows_all = self.bands() == self.storage.bands;
        (gapless && shows_all)
            .then(|| &self.bytes[self.address(batch.start, 0)..][..batch.len() * pixel])
    }

    /// One value, minus `origin`.
    pub(super) fn value(&self, pixel: usize, band: usize, origin: f64) -> f64 {
        self.along_row(pixel, band).first(origin)
    }

    /// One band at some `pixels`, minus `origin`.
    pub(super) fn values_at(
        &self,
        vectors: Vectors,
        pixels: &[usize],
        band: usize,
        origin: f64,
    ) -> Result<Vec<f64>> {
        if self.pixels() > 4 * pixels.len() {
            return memory::collect(pixels.iter().map(|&pixel| self.value(pixel, band, origin)));
        }
        // A small image is read faster as a whole.
        let mut all = memory::zeroed(self.pixels())?;
        for batch in self.batches(0..all.len()) {
            self.read(vectors, batch.clone(), band, origin, &mut all[batch]);
        }
        memory::collect(pixels.iter().map(|&pixel| all[pixel]))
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
        let values = &mut buffer[..batch.len()];
        decode(vectors, &self.along_row(batch.start, band), origin, values);
        values
    }

    /// Every band of a batch that is `packed`, pixel by pixel.
    pub(super) fn read_packed(&self, vectors: Vectors, batch: Range<usize>, buffer: &mut [f64]) {
        let values = Strided { stride: self.storage.strides[3], ..self.along_row(batch.start, 0) };
        decode(vectors, &values, 0.0, &mut buffer[..batch.len() * self.bands()]);
    }

    /// One band of a batch of one-byte values.
    pub(super) fn read_bytes(&self, vectors: Vectors, first: usize, band: usize, out: &mut [u8]) {
        copy_bytes(vectors, &self.along_row(first, band), out);
    }

    fn along_row(&self, pixel: usize, band: usize) -> Strided<'a> {
        let Storage { number, big_endian, strides: [.., stride, _], .. } = self.storage;
        Strided { bytes: self.bytes, at: self.address(pixel, band), stride, number, big_endian }
    }

    fn address(&self, pixel: usize, band: usize) -> usize {
        let Storage { grid, strides: [onward, down, across, deep], .. } = &self.storage;
        let ((z, y), x) = match pixel < self.run {
            true => ((0, 0), pixel),
            false => (grid.locate(pixel / grid.width), pixel % grid.width),
        };
        let band = self.weights.get(band).map_or(band, |weight| weight.band);
        let offset =
            z as isize * onward + y as isize * down + x as isize * across + band as isize * deep;
        self.start.wrapping_add_signed(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn storage([height, width, bands]: [usize; 3], [down, across, deep]: [isize; 3]) -> Storage {
        let (grid, strides) = (Grid::plane(height, width), [0, down, across, deep]);
        Storage { number: Number::U16, big_endian: true, grid, bands, strides }
    }

    #[test]
    fn negative_strides_count_from_the_far_end() {
        let bytes = [0, 1, 0, 2, 0, 3, 1, 0];
        let raster = Raster::new(&bytes, storage([2, 2, 1], [-4, 2, 0])).unwrap();
        assert_eq!([0, 1, 2, 3].map(|pixel| raster.value(pixel, 0, 0.0)), [3.0, 256.0, 1.0, 2.0]);
    }

    #[test]
    fn a_layout_that_overruns_its_bytes_is_refused() {
        assert!(Raster::new(&[0; 7], storage([2, 2, 1], [4, 2, 0])).is_err());
        assert!(Raster::new(&[0; 8], storage([2, 0, 1], [4, 2, 0])).is_err());
    }
}
