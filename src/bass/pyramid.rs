//! The image at halved resolutions, and the passage of labels between them.
//!
//! A border cannot cross a left-out pixel, so a sprinkling of them would pin it. While labels move,
//! each 2x2 block that has any data therefore counts as whole, its gaps bridged by its mean.

use std::borrow::Cow;

use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::{Lattice, NONE, Pieces};
use crate::{Result, memory};

pub struct Layer<'a> {
    /// With its gaps bridged, and its mask as it was.
    pub features: Cow<'a, Features>,
    /// The number of pixels with data.
    pub present: usize,
    /// The channel for texture in the coarser layers, if the image's last quad has room for one.
    texture: Option<usize>,
    /// Which 2x2 blocks have data: the next layer's mask.
    blocks: Option<Vec<bool>>,
}

impl<'a> Layer<'a> {
    pub fn new(exec: &Executor, image: &'a Features) -> Result<Self> {
        let texture = (!image.channels.is_multiple_of(4)).then_some(image.channels);
        Self::bridged(exec, Cow::Borrowed(image), texture)
    }

    fn bridged(
        exec: &Executor,
        features: Cow<'a, Features>,
        texture: Option<usize>,
    ) -> Result<Self> {
        let present = features.present();
        if present == features.height * features.width {
            return Ok(Self { features, present, texture, blocks: None });
        }
        let mut features = match features {
            Cow::Owned(features) => features,
            Cow::Borrowed(features) => copy(exec, features)?,
        };
        let blocks = Some(bridge_gaps(exec, &mut features)?);
        Ok(Self { features: Cow::Owned(features), present, texture, blocks })
    }

    /// The means of the 2x2 blocks. An odd last row or column counts twice.
    pub fn halved(&self, exec: &Executor) -> Result<Layer<'static>> {
        let (fine, vectors) = (&*self.features, exec.vectors());
        let mut coarse = Features::zeroed(
            fine.height.div_ceil(2),
            fine.width.div_ceil(2),
            self.texture.map_or(fine.channels, |last| last + 1),
        )?;
        let (quads, len) = (fine.quads(), coarse.width * fine.quads());
        exec.for_bands(&mut coarse.values, len, |first, band| {
            vectors.run(
                #[inline(always)]
                || {
                    for (y, row) in (first..).zip(band.chunks_exact_mut(len)) {
                        let (upper, lower) =
                            (fine.row(2 * y), fine.row((2 * y + 1).min(fine.height - 1)));
                        match quads {
                            1 => halve_rows(upper, lower, row, 1),
                            _ => halve_rows(upper, lower, row, quads),
                        }
                        if let Some(channel) = self.texture {
                            if fine.channels == channel || crate::tune::k(45, 0.0) == 0.0 {
                                measure_texture(upper, lower, row, quads, channel);
                            }
                        }
                    }
                },
            );
        })?;
        coarse.mask = self.blocks.as_deref().map(memory::copy).transpose()?;
        Layer::bridged(exec, Cow::Owned(coarse), self.texture)
    }

    /// Labels every pixel of the blocks with data by `fill(y, row)`, and leaves out the others.
    pub fn lattice(
        &self,
        exec: &Executor,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Lattice> {
        let (height, width) = (self.features.height, self.features.width);
        Lattice::from_rows(exec, height, width, |y, row| {
            fill(y, row);
            if let Some(blocks) = &self.blocks {
                let pairs = row.chunks_mut(2).zip(&blocks[y / 2 * width.div_ceil(2)..]);
                pairs.filter(|(_, present)| !**present).for_each(|(pair, _)| pair.fill(NONE));
            }
        })
    }

    /// About `cells` rectangles, as square as the image allows, and their number.
    pub fn grid(&self, exec: &Executor, cells: f64) -> Result<(Lattice, usize)> {
        let (height, width) = (self.features.height, self.features.width);
        let in_frame = cells * (height * width) as f64 / self.present as f64;
        let rows = libm::sqrt(in_frame * height as f64 / width as f64).min(in_frame);
        let rows = (rows.round() as usize).clamp(1, height);
        let columns = ((in_frame / rows as f64).ceil() as usize).clamp(1, width);
        let column_of = memory::collect((0..width).map(|x| (x * columns / width) as u32))?;
        let mut lattice = self.lattice(exec, |y, row| {
            let first = (y * rows / height * columns) as u32;
            row.iter_mut().zip(&column_of).for_each(|(label, column)| *label = first + column);
        })?;
        let count =
            if self.has_gaps() { number_pieces(exec, &mut lattice)? } else { rows * columns };
        Ok((lattice, count))
    }

    /// Each label of the next coarser layer, spread over its block.
    pub fn enlarge(&self, exec: &Executor, coarse: &Lattice) -> Result<Lattice> {
        Lattice::from_rows(exec, self.features.height, self.features.width, |y, row| {
            let ((pairs, odd), labels) = (row.as_chunks_mut::<2>(), coarse.row(y / 2));
            pairs.iter_mut().zip(labels).for_each(|(pair, &label)| *pair = [label; 2]);
            odd.fill(labels[labels.len() - 1]);
        })
    }

    pub fn has_gaps(&self) -> bool {
        self.blocks.is_some()
    }

    /// Leaves out the bridged pixels again, gives each piece that remains a label of its own, and
    /// returns their number. Any hole that this makes holds a left-out pixel.
    pub fn reopen_gaps(&self, exec: &Executor, lattice: &mut Lattice) -> Result<usize> {
        let features = &*self.features;
        lattice.edit_rows(exec, |y, row| {
            for (label, &present) in row.iter_mut().zip(features.mask_row(y).unwrap_or_default()) {
                *label = if present { *label } else { NONE };
            }
        })?;
        number_pieces(exec, lattice)
    }
}

fn number_pieces(exec: &Executor, lattice: &mut Lattice) -> Result<usize> {
    let pieces = Pieces::find(exec, lattice)?;
    pieces.paint(exec, lattice, |piece| piece)?;
    Ok(pieces.list.len())
}

#[inline(always)]
fn halve_rows(upper: &[Quad], lower: &[Quad], out: &mut [Quad], quads: usize) {
    let blocks = upper.chunks_exact(2 * quads).zip(lower.chunks_exact(2 * quads));
    for (out, (upper, lower)) in out.chunks_exact_mut(quads).zip(blocks) {
        for quad in 0..quads {
            out[quad] = mean([upper[quad], upper[quads + quad], lower[quad], lower[quads + quad]]);
        }
    }
    let whole = upper.len() / (2 * quads) * quads;
    for (out, (&upper, &lower)) in
        out[whole..].iter_mut().zip(upper[2 * whole..].iter().zip(&lower[2 * whole..]))
    {
        *out = mean([upper, upper, lower, lower]);
    }
}

/// Sets `channel` to the square root of the range of lightness in each block, which tells apart
/// surfaces that have the same mean colour.
#[inline(always)]
fn measure_texture(upper: &[Quad], lower: &[Quad], out: &mut [Quad], quads: usize, channel: usize) {
    let gain = crate::tune::k(44, 3.0) as f32 * crate::image::UNIT.sqrt();
    let blocks = upper.chunks(2 * quads).zip(lower.chunks(2 * quads));
    for (out, (upper, lower)) in out.chunks_exact_mut(quads).zip(blocks) {
        let right = upper.len() - quads;
        let [a, b, c, d] = [upper[0][0], upper[right][0], lower[0][0], lower[right][0]];
        let range = a.max(b).max(c.max(d)).abs_diff(a.min(b).min(c.min(d)));
        out.as_flattened_mut()[channel] = (f32::from(range).sqrt() * gain) as i16;
    }
}

#[inline(always)]
fn mean([a, b, c, d]: [Quad; 4]) -> Quad {
    std::array::from_fn(|i| {
        ((i32::from(a[i]) + i32::from(b[i]) + i32::from(c[i]) + i32::from(d[i]) + 2) >> 2) as i16
    })
}

fn copy(exec: &Executor, features: &Features) -> Result<Features> {
    let mut copy = Features::zeroed(features.height, features.width, features.channels)?;
    let len = features.width * features.quads();
    exec.for_bands(&mut copy.values, len, |y, band| {
        band.copy_from_slice(&features.values[y * len..][..band.len()]);
    })?;
    copy.mask = features.mask.as_deref().map(memory::copy).transpose()?;
    Ok(copy)
}

/// Gives each left-out pixel the mean of its block's data, and returns which blocks have any.
fn bridge_gaps(exec: &Executor, features: &mut Features) -> Result<Vec<bool>> {
    let (width, quads, columns) = (features.width, features.quads(), features.width.div_ceil(2));
    let mask = features.mask.as_deref().unwrap_or_default();
    let mut blocks = memory::zeroed(features.height.div_ceil(2) * columns)?;
    let rows = exec.task_len(features.height.div_ceil(2), width);
    let bands =
        features.values.chunks_mut(2 * rows * width * quads).zip(mask.chunks(2 * rows * width));
    exec.try_map(bands.zip(blocks.chunks_mut(rows * columns)), |((values, mask), blocks)| {
        let mut partial: Vec<usize> = memory::zeroed(columns)?;
        let row_pairs = values.chunks_mut(2 * width * quads).zip(mask.chunks(2 * width));
        for ((values, mask), blocks) in row_pairs.zip(blocks.chunks_mut(columns)) {
            let corners = |column: usize| {
                let (left, right, below) =
                    (2 * column, (2 * column + 1).min(width - 1), mask.len() - width);
                [left, right, below + left, below + right]
            };
            let mut count = 0;
            for (column, block) in blocks.iter_mut().enumerate() {
                let [a, b, c, d] = corners(column).map(|at| mask[at]);
                (*block, partial[count]) = (a | b | c | d, column);
                count += usize::from(*block & !(a & b & c & d));
            }
            for corners in partial[..count].iter().map(|&column| corners(column)) {
                let weights = corners.map(|at| i32::from(mask[at]));
                let share = 1.0 / weights.iter().sum::<i32>() as f32;
                for quad in 0..quads {
                    let block = corners.map(|at| values[at * quads + quad]);
                    let sum = |lane: usize| {
                        (0..4).map(|i| weights[i] * i32::from(block[i][lane])).sum::<i32>()
                    };
                    let mean = std::array::from_fn(|lane| (sum(lane) as f32 * share) as i16);
                    for (at, own) in corners.into_iter().zip(block) {
                        values[at * quads + quad] =
                            std::hint::select_unpredictable(mask[at], own, mean);
                    }
                }
            }
        }
        Ok(())
    })?;
    Ok(blocks)
}
