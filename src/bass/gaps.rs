//! Bridging small gaps in the data.
//!
//! A border cannot cross a left-out pixel, so a sprinkling of them would pin it. While labels move,
//! each 2x2 block that has any data therefore counts as whole, its gaps filled with its mean.

use crate::exec::Executor;
use crate::image::Features;
use crate::{Result, memory};

pub fn copy(exec: &Executor, features: &Features) -> Result<Features> {
    let mut copy = Features::zeroed(features.height, features.width, features.channels)?;
    let len = features.width * features.quads();
    exec.for_bands(&mut copy.values, len, |y, band| {
        band.copy_from_slice(&features.values[y * len..][..band.len()]);
    })?;
    copy.mask = features.mask.as_deref().map(memory::copy).transpose()?;
    Ok(copy)
}

/// Gives each left-out pixel the mean of its block's data, and returns which blocks have any.
pub fn bridge(exec: &Executor, features: &mut Features) -> Result<Vec<bool>> {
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
