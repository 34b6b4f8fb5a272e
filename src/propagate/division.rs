//! A region under the strokes of several classes is no superpixel, so it is divided among them.
//!
//! Each class grows from its marks, the more slowly the less a pixel looks like them.

use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::strokes::{Mark, Strokes};
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::regions::{Buckets, Keyed, for_each};
use crate::{Result, memory};

/// The cost of a step onto a pixel of the marks' own colour, in CIELAB units.
const LEAST_STEP: f32 = 1.0;
const TAKEN: u32 = u32::MAX;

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
        if parts.is_empty() {
            return Ok(Self { moves: Vec::new(), regions });
        }
        let mut contested = Vec::new();
        for (turn, mark) in marks.iter().enumerate() {
            exec.checkpoint_at(turn)?;
            let vote = mark.vote(map);
            if let Ok(part) = parts.binary_search_by_key(&vote.key(), |part| part.key) {
                memory::push(&mut contested, (vote.region, [part as u32, mark.first, mark.len]))?;
            }
        }
        let seeds = Buckets::new(exec, regions, contested.len(), |index| [contested[index]])?;
        let mut growth = Growth {
            features,
            map,
            sums: memory::zeroed(parts.len() * features.quads())?,
            states: memory::zeroed(map.len())?,
            parts,
            queue: BinaryHeap::new(),
            moves: Vec::new(),
        };
        for region in (0..regions).filter(|&region| !seeds.of(region).is_empty()) {
            growth.divide(exec, seeds.of(region))?;
        }
        Ok(Self { moves: growth.moves, regions: count })
    }
}

/// Dijkstra's search within one region after another.
struct Growth<'a> {
    features: &'a Features,
    map: &'a [i32],
    parts: Vec<Part>,
    /// For each part and quad, the sums over its marks.
    sums: Vec<[i64; 4]>,
    /// For each pixel: `TAKEN`, or 1 more than the last part that bid for it, or 0.
    states: Vec<u32>,
    /// The bits of a cost, a pixel and a part.
    queue: BinaryHeap<Reverse<(u32, u32, u32)>>,
    moves: Vec<[u32; 2]>,
}

impl Growth<'_> {
    /// Each of the `marks` is a part, a first pixel and a length.
    fn divide(&mut self, exec: &Executor, marks: &[[u32; 3]]) -> Result<()> {
        let seeds = marks
            .iter()
            .flat_map(|&[part, first, len]| (first..first + len).map(move |it| (it, part)));
        for (turn, (pixel, part)) in seeds.clone().enumerate() {
            exec.checkpoint_at(turn)?;
            self.take(pixel, part)?;
            let sums = self.sums[part as usize * self.features.quads()..].iter_mut();
            for (sums, quad) in sums.zip(self.features.pixel(pixel as usize)) {
                *sums = from_fn(|lane| sums[lane] + i64::from(quad[lane]));
            }
        }
        for (turn, (pixel, part)) in (1..).zip(seeds) {
            exec.checkpoint_at(turn)?;
            self.bid_around(pixel, part, 0.0)?;
        }
        let mut turn = 0;
        while let Some(Reverse((cost, pixel, part))) = self.queue.pop() {
            turn += 1;
            exec.checkpoint_at(turn)?;
            if self.states[pixel as usize] != TAKEN {
                self.take(pixel, part)?;
                self.bid_around(pixel, part, f32::from_bits(cost))?;
            }
        }
        Ok(())
    }

    fn take(&mut self, pixel: u32, part: u32) -> Result<()> {
        let region = self.parts[part as usize].region;
        self.states[pixel as usize] = TAKEN;
        match region == self.map[pixel as usize] as u32 {
            true => Ok(()),
            false => memory::push(&mut self.moves, [pixel, region]),
        }
    }

    /// A step's cost does not depend on where it comes from, so a part's first bid is its best.
    fn bid_around(&mut self, pixel: u32, part: u32, cost: f32) -> Result<()> {
        self.queue.try_reserve(6)?;
        for next in self.features.grid.sides_of(pixel as usize) {
            if ![TAKEN, part + 1].contains(&self.states[next])
                && self.map[next] == self.map[pixel as usize]
            {
                self.states[next] = part + 1;
                let cost = cost + self.step(next, part as usize);
                self.queue.push(Reverse((cost.to_bits(), next as u32, part)));
            }
        }
        Ok(())
    }

    fn step(&self, pixel: usize, part: usize) -> f32 {
        let (share, mut square) = (1.0 / self.parts[part].pixels as f32, 0.0);
        for (quad, sums) in
            self.features.pixel(pixel).zip(&self.sums[part * self.features.quads()..])
        {
            let gaps = (0..4).map(|lane| f32::from(quad[lane]) - sums[lane] as f32 * share);
            square += gaps.map(|gap| gap * gap).sum::<f32>();
        }
        LEAST_STEP + square.sqrt() / UNIT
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
