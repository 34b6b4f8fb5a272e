//! Bridging small gaps in the data.
//!
//! A border cannot cross a left-out pixel, so scattered ones would hold it in place. They are
//! therefore *bridged* while labels move: in each block that has any data, they get the block's
//! mean and count as data. A block is the pixels that form one pixel of the next coarser layer.

use crate::exec::Executor;
use crate::image::{Features, Grid};
use crate::{Result, memory};

pub struct Gaps {
    /// Which blocks have data: the next layer's mask.
    pub blocks: Vec<bool>,
    /// The (column, row) of the left-out pixels in those blocks, in one list for each strip.
    pub bridged: Vec<Vec<[u32; 2]>>,
}

/// Some whole rows of blocks.
struct BlockRows<'a> {
    grid: Grid,
    block: [usize; 3],
    lanes: usize,
    /// The row at which `values` and `mask` begin.
    top: usize,
    values: &'a mut [i16],
    mask: &'a [bool],
    bridged: Vec<[u32; 2]>,
}

impl Gaps {
    /// Gives each left-out pixel the mean of its block's data.
    pub fn bridge(exec: &Executor, features: &mut Features) -> Result<Self> {
        let (grid, lanes, vectors) = (features.grid, features.lanes, exec.vectors());
        let (block, reduced) = (grid.block(), grid.reduced());
        let mut blocks = memory::zeroed(reduced.pixels())?;
        // A task takes whole rows of blocks from an image, and whole planes of them from a volume.
        let (fine, coarse) =
            if grid.is_volume { (block[2] * grid.height, reduced.height) } else { (block[1], 1) };
        let len = exec.task_len(reduced.rows() / coarse, fine * grid.width / 2 + 1);
        let (mask, pixels) =
            (features.mask.as_deref().unwrap_or_default(), len * fine * grid.width);
        let strips =
            features.values.as_flattened_mut().chunks_mut(pixels * lanes).zip(mask.chunks(pixels));
        let strips = strips.zip(blocks.chunks_mut(len * coarse * reduced.width)).enumerate();
        let bridged = exec.try_map(strips, |(index, ((values, mask), blocks))| {
            let top = index * len * fine;
            let mut strip =
                BlockRows { grid, block, lanes, top, values, mask, bridged: Vec::new() };
            let mut columns = memory::zeroed(grid.width + 1)?;
            let mut patterns = memory::zeroed(reduced.width.next_multiple_of(8))?;
            for (row, blocks) in (index * len * coarse..).zip(blocks.chunks_mut(reduced.width)) {
                strip.bridged.try_reserve(2 * block[2] * grid.width)?;
                vectors.run(
                    #[inline(always)]
                    || strip.bridge_row(row, blocks, &mut columns, &mut patterns),
                );
            }
            Ok(strip.bridged)
        })?;
        Ok(Self { blocks, bridged })
    }
}

impl BlockRows<'_> {
    /// Bridges one row of blocks. A block's pattern has a bit for each of its eight corners that
    /// has data, in reading order. It is 0 if there is nothing to bridge.
    #[inline(always)]
    fn bridge_row(
        &mut self,
        row: usize,
        blocks: &mut [bool],
        columns: &mut [u8],
        patterns: &mut [u8],
    ) {
        let (width, rows) = (self.grid.width, self.grid.rows_of_block(self.block, row));
        let [a, b, c, d] = rows.map(|y| &self.mask[(y - self.top) * width..][..width]);
        for (x, bits) in columns[..width].iter_mut().enumerate() {
            *bits =
                u8::from(a[x]) | u8::from(b[x]) << 2 | u8::from(c[x]) << 4 | u8::from(d[x]) << 6;
        }
        columns[width] = columns[width - 1];
        let describe = |(pattern, has_data): (&mut u8, &mut bool), bits: u8| {
            (*pattern, *has_data) = (if bits == u8::MAX { 0 } else { bits }, bits != 0);
        };
        let outputs = patterns.iter_mut().zip(blocks);
        match self.block[0] {
            2 => outputs
                .zip(columns.as_chunks().0)
                .for_each(|(out, &[a, b])| describe(out, a | b << 1)),
            _ => outputs.zip(&*columns).for_each(|(out, &bits)| describe(out, 3 * bits)),
        }

        // Along an axis where the block is one pixel thick, corners coincide. Skip the repeats.
        let distinct =
            [0x33, 0xFF][rows[1] - rows[0]] & if rows[2] == rows[0] { 0x0F } else { 0xFF };
        for (eight, &bytes) in patterns.as_chunks().0.iter().enumerate() {
            let mut left = u64::from_le_bytes(bytes);
            while left != 0 {
                let index = left.trailing_zeros() as usize / 8;
                let x = (8 * eight + index) * self.block[0];
                let corners =
                    distinct & if self.block[0] == 2 && x + 1 < width { 0xFF } else { 0x55 };
                self.fill_block(x, rows, corners & bytes[index], corners & !bytes[index]);
                left &= !(0xFF << (8 * index));
            }
        }
    }

    #[inline(always)]
    fn fill_block(&mut self, x: usize, rows: [usize; 4], present: u8, gaps: u8) {
        let (width, top, lanes) = (self.grid.width, self.top, self.lanes);
        let corners = |mut bits: u8| {
            std::iter::from_fn(move || {
                let corner = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
                bits &= bits - 1;
                Some((x + corner % 2, rows[corner / 2]))
            })
        };
        let (share, first) =
            (1.0 / present.count_ones() as f32, |(x, y)| ((y - top) * width + x) * lanes);
        let mut fill = std::convert::identity(
            #[inline(always)]
            |lane: usize, len: usize| {
                let mut sums = [0; 4];
                for at in corners(present).map(first) {
                    let values = sums.iter_mut().zip(&self.values[at + lane..at + lane + len]);
                    values.for_each(|(sum, &value)| *sum += i32::from(value));
                }
                let mean = sums.map(|sum| (sum as f32 * share) as i16);
                for at in corners(gaps).map(first) {
                    self.values[at + lane..at + lane + len].copy_from_slice(&mean[..len]);
                }
            },
        );
        match lanes {
            1 => fill(0, 1),
            _ => (0..lanes).step_by(4).for_each(|lane| fill(lane, 4)),
        }
        self.bridged.extend(corners(gaps).map(|(x, y)| [x as u32, y as u32]));
    }
}
