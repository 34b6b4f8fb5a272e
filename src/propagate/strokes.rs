//! The user's marks, counted by class and region.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use crate::exec::Executor;
use crate::labels::Label;
use crate::regions::{Keyed, for_each, map_each, sort};
use crate::{Error, Result, memory};

pub const MAX_CLASSES: usize = 10_000;
/// Few pixels are marked, so this many are passed over at a time.
const STRIDE: usize = 32;

/// The pixels of a region that are marked with a class.
#[derive(Clone, Copy, Zeroable)]
pub struct Vote {
    pub class: u32,
    pub region: u32,
    pub pixels: u32,
}

impl Keyed for Vote {
    fn key(&self) -> u64 {
        u64::from(self.class) << 32 | u64::from(self.region)
    }

    fn absorb(&mut self, other: &Self) {
        self.pixels += other.pixels;
    }
}

/// Consecutive pixels that have one class and one region.
#[derive(Clone, Copy)]
pub struct Mark {
    pub class: u32,
    pub first: u32,
    pub len: u32,
}

/// Classes are numbered in reading order of their first marks, so their values have no effect.
pub struct Strokes {
    /// By class, and then by region.
    pub votes: Vec<Vote>,
    starts: Vec<usize>,
}

impl Mark {
    /// Also returns the value of each class. Marks count only where `regions` is not negative.
    pub fn all<T: Label + Pod>(
        exec: &Executor,
        marks: &[T],
        regions: &[i32],
    ) -> Result<(Vec<Self>, Vec<T>)> {
        let strips =
            exec.try_map(exec.ranges(marks.len(), 1), |strip| runs(marks, regions, strip))?;
        let runs = memory::concat(&strips)?;
        let (mut classes, mut values) = (FxHashMap::default(), Vec::new());
        let mut found = memory::with_capacity(runs.len())?;
        for (turn, &(value, first, len)) in runs.iter().enumerate() {
            exec.checkpoint_at(turn)?;
            let Ok(key) = TryInto::<u64>::try_into(value) else {
                return refuse(
                    "marks must not be negative; give 0 where nothing is drawn, and a mask to leave \
                     pixels out",
                );
            };
            if regions[first as usize] < 0 {
                continue;
            }
            let class = *classes.entry(key).or_insert_with(|| {
                values.push(value);
                values.len() as u32 - 1
            });
            if values.len() > MAX_CLASSES {
                return refuse(&format!("marks may have at most {MAX_CLASSES} classes"));
            }
            found.push(Self { class, first, len });
        }
        if runs.is_empty() {
            return refuse("marks has no strokes: it is 0 everywhere");
        } else if found.is_empty() {
            return refuse("marks has no strokes on the image: all lie on left-out pixels");
        }
        Ok((found, values))
    }

    pub fn vote(&self, regions: &[i32]) -> Vote {
        Vote { class: self.class, region: regions[self.first as usize] as u32, pixels: self.len }
    }
}

impl Strokes {
    pub fn count(exec: &Executor, marks: &[Mark], regions: &[i32]) -> Result<Self> {
        let votes = sort(exec, &map_each(exec, marks, |mark| mark.vote(regions))?)?;
        let mut starts = vec![0; votes.last().map_or(0, |vote| vote.class as usize + 1) + 1];
        for_each(exec, votes.len(), |index| starts[votes[index].class as usize + 1] = index + 1)?;
        Ok(Self { votes, starts })
    }

    pub fn classes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, class: usize) -> &[Vote] {
        &self.votes[self.starts[class]..self.starts[class + 1]]
    }
}

/// The value, the first pixel and the length of each run of marked pixels within a `strip`.
fn runs<T: Label + Pod>(
    marks: &[T],
    regions: &[i32],
    strip: Range<usize>,
) -> Result<Vec<(T, u32, u32)>> {
    let mut runs: Vec<(T, u32, u32)> = Vec::new();
    for (start, marks) in strip.clone().step_by(STRIDE).zip(marks[strip].chunks(STRIDE)) {
        if bytemuck::cast_slice::<T, u8>(marks).iter().fold(0, |any, byte| any | byte) != 0 {
            for (at, &mark) in (start..).zip(marks).filter(|it| *it.1 != T::zeroed()) {
                match runs.last_mut() {
                    Some((value, first, len))
                        if (*value, *first + *len) == (mark, at as u32)
                            && regions[at - 1] == regions[at] =>
                    {
                        *len += 1
                    }
                    _ => memory::push(&mut runs, (mark, at as u32, 1))?,
                }
            }
        }
    }
    Ok(runs)
}

fn refuse<T>(problem: &str) -> Result<T> {
    Err(Error::Invalid(problem.into()))
}
