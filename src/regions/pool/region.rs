//! The statistics of one region's values in one band.

use super::members::{Stretch, count_cells};
use super::order::{self, Extent, Value};
use super::{Poolable, Statistic};
use crate::exec::Executor;
use crate::{Result, memory};

/// Values between two checkpoints.
const VALUES_A_CHECKPOINT: u32 = 1 << 14;
/// In this unit no sum of an image's finite values overflows.
const LARGE_UNIT: f64 = (1u64 << 32) as f64;

/// A band's value for each cell, `stride` apart.
#[derive(Clone, Copy)]
pub struct BandValues<'a, T> {
    pub values: &'a [T],
    pub stride: usize,
    pub mask: Option<&'a [bool]>,
}

/// A region's cells, and a buffer for their values.
pub struct Region<'a> {
    pub(super) exec: &'a Executor,
    pub(super) stretches: &'a [Stretch],
    pub(super) room: &'a mut Vec<Value>,
}

impl Region<'_> {
    pub(super) fn measure<T: Poolable>(
        mut self,
        band: BandValues<T>,
        statistic: Statistic,
    ) -> Result<f64> {
        match statistic {
            Statistic::Sum | Statistic::Mean => self.sum(band, statistic == Statistic::Mean),
            Statistic::Min => self.extreme(band, 1.0),
            Statistic::Max => self.extreme(band, -1.0),
            Statistic::Quantile(share) => {
                order::quantile::<T>(self.exec, self.gather(band)?, share)
            }
            Statistic::Mode => {
                Ok(order::commonest(self.exec, self.gather(band)?.0)?.map_or(f64::NAN, T::from_key))
            }
        }
    }

    fn sum<T: Poolable>(&self, band: BandValues<T>, average: bool) -> Result<f64> {
        let mut result = f64::NAN;
        for unit in [1.0, LARGE_UNIT] {
            let scale = 1.0 / unit;
            let add = |(sum, all): (f64, u32), value: T, pixels: u32| {
                (sum + value.into() * (f64::from(pixels) * scale), all + pixels)
            };
            let (sum, pixels) = band.fold(self.exec, self.stretches, (0.0, 0), add)?;
            result = if average { sum / f64::from(pixels) } else { sum } * unit;
            if sum.is_finite() {
                break;
            }
        }
        Ok(result)
    }

    /// The smallest value, or with a `sign` of -1 the largest.
    fn extreme<T: Poolable>(&self, band: BandValues<T>, sign: f64) -> Result<f64> {
        let lower = |least: f64, value: T, _| least.min(sign * value.into());
        Ok(sign * band.fold(self.exec, self.stretches, f64::NAN, lower)?)
    }

    fn gather<T: Poolable>(&mut self, band: BandValues<T>) -> Result<(&mut [Value], Extent)> {
        let cells = count_cells(self.stretches);
        if self.room.len() < cells {
            *self.room = memory::zeroed(cells)?;
        }
        let room = &mut self.room[..];
        let keep = |(count, extent): (usize, Extent), value: T, pixels| {
            let value = Value { key: value.key(), pixels };
            room[count] = value;
            (count + 1, extent.with(value))
        };
        let (count, extent) = band.fold(self.exec, self.stretches, (0, Extent::EMPTY), keep)?;
        Ok((&mut room[..count], extent))
    }
}

impl<T: Poolable> BandValues<'_, T> {
    /// Folds each value in `stretches`, with the number of pixels that have it, into `state`.
    #[inline(always)]
    fn fold<S>(
        self,
        exec: &Executor,
        stretches: &[Stretch],
        mut state: S,
        mut step: impl FnMut(S, T, u32) -> S,
    ) -> Result<S> {
        let mut unchecked = 0;
        for &Stretch { first, len, pixels } in stretches {
            for cell in first as usize..(first + len) as usize {
                let value = self.values[cell * self.stride];
                if value.is_finite() && self.mask.is_none_or(|mask| mask[cell]) {
                    state = step(state, value, pixels);
                }
            }
            unchecked += len;
            if unchecked > VALUES_A_CHECKPOINT {
                unchecked = 0;
                exec.checkpoint()?;
            }
        }
        Ok(state)
    }
}
