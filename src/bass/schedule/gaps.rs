//! Bridging small gaps in the data.
//!
//! A border cannot cross a left-out pixel, so a sprinkling of them would pin it. While labels move,
//! each 2x2 block that has any data therefore counts as whole, its gaps filled with its mean.

use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::{Result, memory};

pub struct Gaps {
    /// Which 2x2 blocks have data: the next layer's mask.
    pub blocks: Vec<bool>,
    /// The (x, y) of the left-out pixels in those blocks, one list a band.
    pub bridged: Vec<Vec<[u32; 2]>>,
}

impl Gaps {
    /// Gives each left-out pixel the mean of its block's data.
    pub fn bridge(exec: &Executor, features: &mut Features) -> Result<Self> {
        let (width, quads, columns) =
            (features.grid.width, features.quads(), features.grid.width.div_ceil(2));
        let (mask, vectors) = (features.mask.as_deref().unwrap_or_default(), exec.vectors());
        let mut blocks = memory::zeroed(features.grid.height.div_ceil(2) * columns)?;
        let rows = exec.task_len(features.grid.height.div_ceil(2), width);
        let bands =
            features.values.chunks_mut(2 * rows * width * quads).zip(mask.chunks(2 * rows * width));
        let bands = bands.zip(blocks.chunks_mut(rows * columns)).enumerate();
        let bridged = exec.try_map(bands, |(band, ((values, mask), blocks))| {
            let (mut patterns, mut bridged) =
                (memory::zeroed(columns.next_multiple_of(8))?, Vec::new());
            let row_pairs = values.chunks_mut(2 * width * quads).zip(mask.chunks(2 * width));
            for (row, ((values, mask), blocks)) in
                (band * rows..).zip(row_pairs.zip(blocks.chunks_mut(columns)))
            {
                bridged.try_reserve(2 * width)?;
                vectors.run(
                    #[inline(always)]
                    || {
                        find_patterns(
                            &mask[..width],
                            &mask[mask.len() - width..],
                            &mut patterns,
                            blocks,
                        );
                        for_each_partial(
                            &patterns,
                            #[inline(always)]
                            |column, pattern| {
                                let (left, right) = (2 * column, (2 * column + 1).min(width - 1));
                                let below = mask.len() - width;
                                let corners = [left, right, below + left, below + right];
                                fill_block(values, quads, corners, pattern);
                                // An odd last row or column stands in for the one that it lacks.
                                let mut gaps = !pattern
                                    & [0b0101, 0b1111][right - left]
                                    & [0b0011, 0b1111][usize::from(below > 0)];
                                while gaps != 0 {
                                    let corner = gaps.trailing_zeros();
                                    bridged.push([
                                        left as u32 + corner % 2,
                                        2 * row as u32 + corner / 2,
                                    ]);
                                    gaps &= gaps - 1;
                                }
                            },
                        );
                    },
                );
            }
            Ok(bridged)
        })?;
        Ok(Self { blocks, bridged })
    }
}

/// Marks the blocks with data. A block's pattern has a bit for each corner with data, in reading
/// order, or is 0 if there is nothing to bridge.
#[inline(always)]
fn find_patterns(upper: &[bool], lower: &[bool], patterns: &mut [u8], blocks: &mut [bool]) {
    let describe = |[a, b]: [bool; 2], [c, d]: [bool; 2]| {
        let pattern = u8::from(a) | u8::from(b) << 1 | u8::from(c) << 2 | u8::from(d) << 3;
        (if pattern == 0b1111 { 0 } else { pattern }, pattern != 0)
    };
    let ((upper, upper_odd), (lower, lower_odd)) = (upper.as_chunks(), lower.as_chunks());
    let outputs = patterns.iter_mut().zip(blocks.iter_mut());
    for ((&upper, &lower), (pattern, block)) in upper.iter().zip(lower).zip(outputs) {
        (*pattern, *block) = describe(upper, lower);
    }
    if let ([a], [c]) = (upper_odd, lower_odd) {
        (patterns[upper.len()], blocks[upper.len()]) = describe([*a; 2], [*c; 2]);
    }
}

#[inline(always)]
fn for_each_partial(patterns: &[u8], mut visit: impl FnMut(usize, u8)) {
    for (eight, &bytes) in patterns.as_chunks().0.iter().enumerate() {
        let mut left = u64::from_le_bytes(bytes);
        while left != 0 {
            let index = left.trailing_zeros() as usize / 8;
            visit(8 * eight + index, bytes[index]);
            left &= !(0xFF << (8 * index));
        }
    }
}

#[inline(always)]
fn fill_block(values: &mut [Quad], quads: usize, corners: [usize; 4], pattern: u8) {
    let share = 1.0 / pattern.count_ones() as f32;
    for quad in 0..quads {
        let (mut sums, mut mean) = ([0; 4], [0; 4]);
        for (corner, at) in corners.into_iter().enumerate() {
            let (weight, pixel) = (i32::from(pattern >> corner & 1), values[at * quads + quad]);
            (0..4).for_each(|lane| sums[lane] += weight * i32::from(pixel[lane]));
        }
        (0..4).for_each(|lane| mean[lane] = (sums[lane] as f32 * share) as i16);
        for (corner, at) in corners.into_iter().enumerate() {
            let pixel = &mut values[at * quads + quad];
            *pixel = std::hint::select_unpredictable(pattern >> corner & 1 == 1, *pixel, mean);
        }
    }
}
