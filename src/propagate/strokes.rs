//! The user's marks, counted by class and region.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use crate::exec::Executor;
use crate::labels::Label;
use crate::regions::{Keyed, for_each, sort};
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

/// Classes are numbered in reading order of their first marks, so their values have no effect.
pub struct Strokes {
    /// By class, and then by region.
    pub votes: Vec<Vote>,
    starts: Vec<usize>,
}

impl Strokes {
    /// Also returns the value of each class. Marks count only where `regions` is not negative.
    pub fn count<T: Label + Pod>(
        exec: &Executor,
        marks: &[T],
        regions: &[i32],
    ) -> Result<(Self, Vec<T>)> {
        let strips = exec.ranges(marks.len(), 1);
        let strips = exec.try_map(strips, |strip| runs(&marks[strip.clone()], &regions[strip]))?;
        let runs = memory::concat(&strips)?;
        let (mut classes, mut values) = (FxHashMap::default(), Vec::new());
        let mut votes = memory::with_capacity(runs.len())?;
        for (turn, &(value, region, pixels)) in runs.iter().enumerate() {
            exec.checkpoint_at(turn)?;
            let Ok(key) = TryInto::<u64>::try_into(value) else {
                return refuse("marks must not be negative; give 0 where nothing is drawn");
            };
            let Ok(region) = u32::try_from(region) else { continue };
            let class = *classes.entry(key).or_insert_with(|| {
                values.push(value);
                values.len() as u32 - 1
            });
            if values.len() > MAX_CLASSES {
                return refuse(&format!("marks may have at most {MAX_CLASSES} classes"));
            }
            votes.push(Vote { class, region, pixels });
        }
        if runs.is_empty() {
            return refuse("marks has no strokes: it is 0 everywhere");
        } else if votes.is_empty() {
            return refuse("marks has no strokes on the image: all lie on left-out pixels");
        }
        let (votes, mut starts) = (sort(exec, &votes)?, vec![0; values.len() + 1]);
        for_each(exec, votes.len(), |index| starts[votes[index].class as usize + 1] = index + 1)?;
        Ok((Self { votes, starts }, values))
    }

    pub fn classes(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, class: usize) -> &[Vote] {
        &self.votes[self.starts[class]..self.starts[class + 1]]
    }
}

/// The value, the region and the length of each run of marked pixels.
fn runs<T: Label + Pod>(marks: &[T], regions: &[i32]) -> Result<Vec<(T, i32, u32)>> {
    let mut runs: Vec<(T, i32, u32)> = Vec::new();
    for (marks, regions) in marks.chunks(STRIDE).zip(regions.chunks(STRIDE)) {
        if bytemuck::cast_slice::<T, u8>(marks).iter().fold(0, |any, byte| any | byte) != 0 {
            for (&mark, &region) in marks.iter().zip(regions).filter(|it| *it.0 != T::zeroed()) {
                match runs.last_mut() {
                    Some(last) if (last.0, last.1) == (mark, region) => last.2 += 1,
                    _ => memory::push(&mut runs, (mark, region, 1))?,
                }
            }
        }
    }
    Ok(runs)
}

fn refuse<T>(problem: &str) -> Result<T> {
    Err(Error::Invalid(problem.into()))
}
