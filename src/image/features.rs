//! An image's channels as the models see them.

use crate::exec::Executor;
use crate::{Result, memory};

/// Four channels of one pixel, in fixed point.
pub type Quad = [i16; 4];

/// Fixed-point steps in one CIELAB unit. Integer channels make every sum exact in any order.
pub const UNIT: f32 = 64.0;

/// Channels in CIELAB's units, or scaled to resemble them: the first plays the part of lightness.
#[derive(Clone, Debug)]
pub struct Features {
    pub height: usize,
    pub width: usize,
    /// At least one.
    pub channels: usize,
    /// Whether the last channel is the texture that a reduction adds.
    pub has_texture: bool,
    /// `quads()` entries a pixel, row by row. Lanes past `channels` are zero; left-out pixels
    /// hold any value.
    pub values: Vec<Quad>,
    /// True where there is data. `None` when that is everywhere.
    pub mask: Option<Vec<bool>>,
    /// For each channel, the typical difference of neighbours that smoothing took out, if any.
    pub noise: Vec<f64>,
    /// The user's map of borders, from 0 to 255.
    pub edges: Option<Vec<u8>>,
    /// The user's label for each pixel, below 2^31. No region has pixels of two zones.
    pub zones: Option<Vec<u32>>,
}

impl Features {
    pub fn zeroed(height: usize, width: usize, channels: usize) -> Result<Self> {
        let values = memory::zeroed(height * width * channels.div_ceil(4))?;
        Ok(Self {
            height,
            width,
            channels,
            has_texture: false,
            values,
            mask: None,
            noise: Vec::new(),
            edges: None,
            zones: None,
        })
    }

    #[inline(always)]
    pub fn quads(&self) -> usize {
        self.channels.div_ceil(4)
    }

    pub fn texture(&self) -> Option<usize> {
        self.has_texture.then_some(self.channels - 1)
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[Quad] {
        let len = self.width * self.quads();
        &self.values[y * len..][..len]
    }

    #[inline(always)]
    pub fn mask_row(&self, y: usize) -> Option<&[bool]> {
        Some(&self.mask.as_ref()?[y * self.width..][..self.width])
    }

    /// Whether a mask or zones may divide the image into pieces.
    pub fn has_pieces(&self) -> bool {
        self.mask.is_some() || self.zones.is_some()
    }

    /// The number of pixels with data.
    pub fn present(&self) -> usize {
        self.mask.as_deref().map_or(self.height * self.width, count_present)
    }

    /// `channels` values a pixel in CIELAB's units, and NaN where left out.
    pub fn to_floats(&self, exec: &Executor) -> Result<Vec<f32>> {
        let mut floats = memory::zeroed(self.height * self.width * self.channels)?;
        exec.for_bands(&mut floats, self.channels, |first, floats| {
            let fixed = self.values[first * self.quads()..].chunks_exact(self.quads());
            for (i, (floats, fixed)) in floats.chunks_mut(self.channels).zip(fixed).enumerate() {
                let present = self.mask.as_ref().is_none_or(|mask| mask[first + i]);
                for (float, &fixed) in floats.iter_mut().zip(fixed.as_flattened()) {
                    *float = if present { f32::from(fixed) / UNIT } else { f32::NAN };
                }
            }
        })?;
        Ok(floats)
    }
}

#[inline(always)]
pub fn count_present(mask: &[bool]) -> usize {
    // Narrow counters vectorise well.
    let count = |part: &[bool]| usize::from(part.iter().map(|&is| u8::from(is)).sum::<u8>());
    mask.chunks(128).map(count).sum()
}
