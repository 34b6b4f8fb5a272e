//! A region under the strokes of several classes is no superpixel, so it is divided among them.
//!
//! Each class grows from its marks, the more slowly the less a pixel looks like them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::strokes::{Mark, Strokes};
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::regions::{Keyed, for_each};
use crate::{Result, memory};

/// The cost of a step onto a pixel of the marks' own colour, in CIELAB units.
const LEAST_STEP: f32 = 1.0;

#[derive(PartialEq)]
pub struct Division {
    /// The pixels that go to a new region, and its number.
    pub moves: Vec<[u32; 2]>,
    /// The number of regions afterwards.
    pub regions: usize,
}

/// The marks of one class in one region.
struct Part {
    key: u64,
    pixels: u32,
    region: u32,
}

impl Division {
    /// The labels of `map` are below `regions`. If one has a piece that no mark reaches, that goes
    /// with the class that has the most marks in the others.
    pub fn new(
        exec: &Executor,
        features: &Features,
        (map, regions): (&[i32], usize),
        marks: &[Mark],
    ) -> Result<Self> {
        let (parts, count) = parts(exec, &Strokes::count(exec, marks, map)?, regions)?;
        let mut division = Self { moves: Vec::new(), regions: count };
        if parts.is_empty() {
            return Ok(division);
        }
        let (grid, quads) = (features.grid, features.quads());
        let colour = |pixel: u32, quad| features.quad(pixel as usize, quad).map(f32::from);
        let mut sums = memory::zeroed::<[i64; 4]>(parts.len() * quads)?;
        let mut queue = BinaryHeap::new();
        for (turn, mark) in marks.iter().enumerate() {
            exec.checkpoint_at(turn)?;
            let key = mark.vote(map).key();
            let Ok(part) = parts.binary_search_by_key(&key, |part| part.key) else { continue };
            queue.try_reserve(mark.len as usize)?;
            for pixel in mark.first..mark.first + mark.len {
                queue.push(Reverse((0f32.to_bits(), pixel, part as u32)));
                for (quad, sums) in sums[part * quads..][..quads].iter_mut().enumerate() {
                    *sums = std::array::from_fn(|i| sums[i] + colour(pixel, quad)[i] as i64);
                }
            }
        }
        let step = |pixel: u32, part: usize| {
            let square = |(quad, sums): (usize, &[i64; 4])| {
                let (colour, share) = (colour(pixel, quad), 1.0 / parts[part].pixels as f32);
                (0..4).map(|i| colour[i] - sums[i] as f32 * share).map(|it| it * it).sum::<f32>()
            };
            let squares = sums[part * quads..][..quads].iter().enumerate().map(square);
            LEAST_STEP + squares.sum::<f32>().sqrt() / UNIT
        };

        // A step's cost does not depend on where it comes from, so a part's first offer is its best.
        let (mut offered, mut is_settled) =
            (memory::zeroed::<u32>(map.len())?, memory::zeroed::<bool>(map.len())?);
        let mut turn = 0;
        while let Some(Reverse((cost, pixel, part))) = queue.pop() {
            turn += 1;
            exec.checkpoint_at(turn)?;
            let at = pixel as usize;
            if std::mem::replace(&mut is_settled[at], true) {
                continue;
            }
            if parts[part as usize].region != map[at] as u32 {
                memory::push(&mut division.moves, [pixel, parts[part as usize].region])?;
            }
            queue.try_reserve(6)?;
            for next in grid.sides_of(at).filter(|&it| map[it] == map[at] && !is_settled[it]) {
                if std::mem::replace(&mut offered[next], part + 1) != part + 1 {
                    let cost = f32::from_bits(cost) + step(next as u32, part as usize);
                    queue.push(Reverse((cost.to_bits(), next as u32, part)));
                }
            }
        }
        Ok(division)
    }
}

/// The parts of the regions that several classes mark, by their keys, and the new count. The largest
/// part of each keeps its number.
fn parts(exec: &Executor, strokes: &Strokes, regions: usize) -> Result<(Vec<Part>, usize)> {
    let votes = &strokes.votes;
    // For each region, its number of classes, and the most pixels of any with that vote's index.
    let mut tallies = memory::zeroed::<(u32, (u32, usize))>(regions)?;
    for_each(exec, votes.len(), |index| {
        let (classes, largest) = &mut tallies[votes[index].region as usize];
        (*classes, *largest) = (*classes + 1, (votes[index].pixels, index).max(*largest));
    })?;
    let (mut parts, mut count) = (Vec::new(), regions);
    for (index, vote) in votes.iter().enumerate() {
        let (classes, (_, largest)) = tallies[vote.region as usize];
        if classes > 1 {
            let region = if index == largest { vote.region } else { count as u32 };
            count += usize::from(index != largest);
            memory::push(&mut parts, Part { key: vote.key(), pixels: vote.pixels, region })?;
        }
    }
    Ok((parts, count))
}
