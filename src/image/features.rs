//! An image's channels as the models see them.

use super::Grid;
use crate::buffer::Buffer;
use crate::exec::Executor;
use crate::{Result, memory};

/// Four channels of one pixel, in fixed point.
pub type Quad = [i16; 4];

/// Fixed-point steps in one CIELAB unit. Integer channels make every sum exact in any order.
pub const UNIT: f32 = 64.0;

/// Channels in CIELAB's units, or scaled to resemble them: the first plays the part of lightness.
#[derive(Clone, Debug)]
pub struct Features {
    pub grid: Grid,
    /// At least one.
    pub channels: usize,
    /// Whether the units are truly CIELAB's, and so the same for any part of the image.
    pub is_cielab: bool,
    /// Whether the last channel is a measure of texture, added when the image was reduced.
    pub has_texture: bool,
    /// How many numbers each pixel has in `values`: its channels, rounded up to a multiple of four.
    /// The exception is a grey volume, which is *narrow*: it has one, which halves a fit's memory.
    pub lanes: usize,
    /// Row by row. Lanes past `channels` are zero; left-out pixels hold any value.
    pub values: Buffer<Quad>,
    /// True where there is data. `None` when that is everywhere.
    pub mask: Option<Vec<bool>>,
    /// For each channel, the typical difference of neighbours that smoothing took out, if any.
    pub noise: Vec<f64>,
    /// See `Roughness::graininess`. It is 1 until it has been measured.
    pub graininess: f64,
    /// The user's map of borders, from 0 to 255.
    pub edges: Option<Vec<u8>>,
    /// The user's label for each pixel, below 2^31. No region has pixels of two zones.
    pub zones: Option<Vec<u32>>,
}

impl Features {
    pub fn zeroed(grid: Grid, channels: usize) -> Result<Self> {
        let lanes = if grid.is_volume && channels == 1 { 1 } else { channels.next_multiple_of(4) };
        let values = Buffer::zeroed((grid.pixels() * lanes).div_ceil(4))?;
        Ok(Self {
            grid,
            lanes,
            channels,
            is_cielab: false,
            has_texture: false,
            values,
            mask: None,
            noise: Vec::new(),
            graininess: 1.0,
            edges: None,
            zones: None,
        })
    }

    #[inline]
    pub fn quads(&self) -> usize {
        self.channels.div_ceil(4)
    }

    pub fn texture(&self) -> Option<usize> {
        self.has_texture.then_some(self.channels - 1)
    }

    #[inline]
    pub fn is_narrow(&self) -> bool {
        self.lanes == 1
    }

    /// `quads()` entries a pixel. Not for narrow features: see `flat_row` and `quad`.
    #[inline]
    pub fn row(&self, y: usize) -> &[Quad] {
        debug_assert!(!self.is_narrow());
        let len = self.grid.width * self.quads();
        &self.values[y * len..][..len]
    }

    /// `lanes` values a pixel.
    #[inline]
    pub fn flat_row(&self, y: usize) -> &[i16] {
        let len = self.grid.width * self.lanes;
        &self.values.as_flattened()[y * len..][..len]
    }

    /// `lanes` values for every pixel.
    pub fn flat_mut(&mut self) -> &mut [i16] {
        &mut self.values.as_flattened_mut()[..self.grid.pixels() * self.lanes]
    }

    /// One quad of the pixel with this number.
    #[inline]
    pub fn quad(&self, pixel: usize, quad: usize) -> Quad {
        match self.is_narrow() {
            true => [self.values.as_flattened()[pixel], 0, 0, 0],
            false => self.values[pixel * self.quads() + quad],
        }
    }

    /// Every quad of the pixel with this number.
    #[inline]
    pub fn pixel(&self, pixel: usize) -> impl ExactSizeIterator<Item = Quad> + Clone {
        (0..self.quads()).map(move |quad| self.quad(pixel, quad))
    }

    #[inline]
    pub fn mask_row(&self, y: usize) -> Option<&[bool]> {
        Some(&self.mask.as_ref()?[y * self.grid.width..][..self.grid.width])
    }

    /// Whether a mask or zones may divide the image into pieces.
    pub fn has_pieces(&self) -> bool {
        self.mask.is_some() || self.zones.is_some()
    }

    /// The number of pixels with data.
    pub fn present(&self) -> usize {
        self.mask.as_deref().map_or(self.grid.pixels(), count_present)
    }

    /// `channels` values a pixel in CIELAB's units, and NaN where left out.
    pub fn to_floats(&self, exec: &Executor) -> Result<Vec<f32>> {
        let mut floats = memory::zeroed(self.grid.pixels() * self.channels)?;
        exec.for_strips(&mut floats, self.channels, |first, floats| {
            let fixed = self.values.as_flattened()[first * self.lanes..].chunks_exact(self.lanes);
            for (i, (floats, fixed)) in floats.chunks_mut(self.channels).zip(fixed).enumerate() {
                let present = self.mask.as_ref().is_none_or(|mask| mask[first + i]);
                for (float, &fixed) in floats.iter_mut().zip(fixed) {
                    *float = if present { f32::from(fixed) / UNIT } else { f32::NAN };
                }
            }
        })?;
        self.grid.unturned(floats, self.channels)
    }
}

#[inline]
pub fn count_present(mask: &[bool]) -> usize {
    // Counting in bytes vectorises well.
    let count = |part: &[bool]| usize::from(part.iter().map(|&is| u8::from(is)).sum::<u8>());
    mask.chunks(128).map(count).sum()
}
