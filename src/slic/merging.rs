//! From the clusters' pieces to connected superpixels: the smallest regions join the neighbour
//! most like them, until as many remain as were asked for.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::contacts::Contacts;
use super::islands::Islands;
use super::sums::Sums;
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::labels::{Pieces, Run};
use crate::regions::{collect, largest};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The superpixel of each piece, numbered in reading order, and their count.
///
/// There are `target` of them, unless the `islands` are due more. A round moves only as many
/// regions as are too many, so it at least halves the excess and never overshoots.
pub fn merge(
    exec: &Executor,
    features: &Features,
    pieces: &Pieces,
    mut contacts: Contacts,
    mut islands: Option<Islands>,
    target: usize,
) -> Result<(Vec<u32>, usize)> {
    let target = target.max(islands.as_ref().map_or(0, Islands::least_count));
    let mut regions = Regions::of_pieces(exec, features, pieces)?;
    let mut rounds = Vec::new();
    while regions.len() > target {
        let movers = regions.movers(exec, islands.as_ref(), target)?;
        let (numbers, count) = regions.join_neighbours(exec, &contacts, &movers)?.into_numbers();
        regions = regions.merged(exec, &numbers, count)?;
        contacts.renumber(exec, &numbers)?;
        if let Some(islands) = &mut islands {
            islands.renumber(exec, &numbers, count)?;
        }
        rounds.push(numbers);
    }
    let mut superpixels = collect(exec, 0..regions.len() as u32)?;
    for mut numbers in rounds.into_iter().rev() {
        exec.for_strips(&mut numbers, 1, |_, numbers| {
            numbers.iter_mut().for_each(|number| *number = superpixels[*number as usize]);
        })?;
        superpixels = numbers;
    }
    Ok((superpixels, regions.len()))
}

pub struct Regions {
    quads: usize,
    areas: Vec<u32>,
    /// Mean colours, `quads` entries a region.
    colours: Vec<[f32; 4]>,
}

impl Regions {
    pub fn of_pieces(exec: &Executor, features: &Features, pieces: &Pieces) -> Result<Self> {
        let (count, quads, vectors) = (pieces.list.len(), features.quads(), exec.vectors());
        let sums = Sums::<false>::new(exec, features, count)?;
        exec.try_map(exec.ranges(features.grid.rows(), features.grid.width * quads), |rows| {
            let mut adder = sums.adder(vectors)?;
            for y in rows {
                adder.add_row(y, pieces.row(y).map(|(run, label)| Run { label, ..run }));
            }
            adder.finish();
            Ok(())
        })?;
        let areas = collect(exec, pieces.list.iter().map(|piece| piece.area))?;
        let mut colours = memory::zeroed(count * quads)?;
        exec.for_strips(&mut colours, quads, |first, strip: &mut [[f32; 4]]| {
            for (piece, colour) in (first..).zip(strip.chunks_exact_mut(quads)) {
                for (mean, sum) in colour.iter_mut().zip(sums.colour(piece)) {
                    *mean = sum.map(|sum| sum as f32 / areas[piece] as f32);
                }
            }
        })?;
        Ok(Self { quads, areas, colours })
    }

    pub fn len(&self) -> usize {
        self.areas.len()
    }

    #[inline(always)]
    fn colour(&self, region: usize) -> &[[f32; 4]] {
        &self.colours[region * self.quads..][..self.quads]
    }

    /// Marks all but `staying` regions. Each island keeps its share, and then the largest stay.
    fn movers(
        &self,
        exec: &Executor,
        islands: Option<&Islands>,
        mut staying: usize,
    ) -> Result<Vec<bool>> {
        let mut movers = memory::filled(self.len(), true)?;
        if let Some(islands) = islands {
            let kept = islands.largest(exec, |region| self.areas[region], |least, _| least)?;
            staying -= kept.len();
            kept.into_iter().for_each(|region| movers[region] = false);
        }
        let areas = self.areas.iter().copied().enumerate().filter(|&(region, _)| movers[region]);
        largest(exec, areas, staying)?.into_iter().for_each(|region| movers[region] = false);
        Ok(movers)
    }

    /// Puts each mover in one set with the neighbour that is cheapest to join.
    fn join_neighbours(
        &self,
        exec: &Executor,
        contacts: &Contacts,
        movers: &[bool],
    ) -> Result<UnionFind> {
        // Each choice packs a cost and a neighbour, so the least one is the cheapest neighbour.
        // Regions that stay start at zero, and so never choose.
        let unchosen = movers.iter().map(|&moves| AtomicU64::new(if moves { u64::MAX } else { 0 }));
        let choices = collect(exec, unchosen)?;
        exec.map(&contacts.0, |list| {
            for &[a, b] in list {
                let cost = u64::from(self.cost(a as usize, b as usize).to_bits()) << 32;
                for (region, neighbour) in [(a, b), (b, a)] {
                    let (choice, offer) = (&choices[region as usize], cost | u64::from(neighbour));
                    if offer < choice.load(Relaxed) {
                        choice.fetch_min(offer, Relaxed);
                    }
                }
            }
        })?;
        let mut sets = UnionFind::new(self.len())?;
        for (region, choice) in choices.into_iter().enumerate() {
            exec.checkpoint_at(region)?;
            if movers[region] {
                sets.join(region as u32, choice.into_inner() as u32);
            }
        }
        Ok(sets)
    }

    /// The squared difference in colour, plus one, times the area of the union.
    #[inline(always)]
    pub fn cost(&self, a: usize, b: usize) -> f32 {
        let mut squares = 0.0;
        for (a, b) in self.colour(a).iter().zip(self.colour(b)) {
            let square = |lane: usize| (a[lane] - b[lane]) * (a[lane] - b[lane]);
            squares += (square(0) + square(2)) + (square(1) + square(3));
        }
        (squares + UNIT * UNIT) * (self.areas[a] + self.areas[b]) as f32
    }

    fn merged(self, exec: &Executor, numbers: &[u32], count: usize) -> Result<Self> {
        let quads = self.quads;
        let mut areas: Vec<u32> = memory::zeroed(count)?;
        let mut colours: Vec<[f32; 4]> = memory::zeroed(count * quads)?;
        for (region, (&number, &area)) in numbers.iter().zip(&self.areas).enumerate() {
            exec.checkpoint_at(region)?;
            areas[number as usize] += area;
            let share = area as f32 / areas[number as usize] as f32;
            for (mean, added) in
                colours[number as usize * quads..].iter_mut().zip(self.colour(region))
            {
                *mean = std::array::from_fn(|lane| mean[lane] + share * (added[lane] - mean[lane]));
            }
        }
        Ok(Self { quads, areas, colours })
    }
}
