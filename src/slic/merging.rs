//! From the clusters' pieces to connected superpixels: the smallest regions join the neighbour
//! most like them, until as many remain as were asked for.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::splitting::Fragments;
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::kernels::colours::add_values;
use crate::labels::Lattice;
use crate::regions::{Pairs, Quotas, Totals, collect, largest, sum_by_region};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The superpixel of each piece, numbered in reading order, and their count.
///
/// There are `target` of them, unless the mask's islands are due more. A round moves only as many
/// regions as are too many, so it at least halves the excess and never overshoots.
pub fn merge(
    exec: &Executor,
    features: &Features,
    lattice: &Lattice,
    Fragments { areas, mut contacts, mut quotas }: Fragments,
    target: usize,
) -> Result<(Vec<u32>, usize)> {
    let target = target.max(quotas.total_least());
    let mut regions = Swatches::measure(exec, features, lattice, areas)?;
    let (within_task, mut rounds) = (exec.within_task(), Vec::new());
    while regions.len() > target {
        let movers = regions.movers(exec, &quotas, target)?;
        let (numbers, count) = regions.join_neighbours(exec, &contacts, &movers)?.into_numbers();
        regions = regions.merged(exec, &numbers, count)?;
        exec.try_map(&mut contacts, |pairs| pairs.contract(&within_task(), &numbers))?;
        quotas.renumber(exec, &numbers)?;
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

/// Each region's area and mean colour.
pub struct Swatches {
    quads: usize,
    pub areas: Vec<u32>,
    /// Mean colours, `quads` entries a region.
    colours: Vec<[f32; 4]>,
}

impl Swatches {
    pub fn measure(
        exec: &Executor,
        features: &Features,
        lattice: &Lattice,
        areas: Vec<u32>,
    ) -> Result<Self> {
        let (count, quads, vectors) = (areas.len(), features.quads(), exec.vectors());
        let strips = exec.ranges(lattice.rows(), lattice.width() * quads);
        let sums: Totals<_, ()> =
            sum_by_region(exec, lattice, count, quads, strips, |rows, ledger| {
                for y in rows {
                    let (runs, sums) = ledger.enter(y)?;
                    add_values(vectors, features.flat_row(y), features.lanes, runs, sums);
                }
                Ok(())
            })?;
        let mut colours = memory::zeroed(count * quads)?;
        exec.for_strips(&mut colours, quads, |first, strip: &mut [[f32; 4]]| {
            for (piece, colour) in (first..).zip(strip.chunks_exact_mut(quads)) {
                for (mean, sum) in colour.iter_mut().zip(sums.of(piece)) {
                    *mean = sum.map(|sum| sum as f32 / areas[piece] as f32);
                }
            }
        })?;
        Ok(Self { quads, areas, colours })
    }

    pub fn len(&self) -> usize {
        self.areas.len()
    }

    #[inline]
    fn colour(&self, region: usize) -> &[[f32; 4]] {
        &self.colours[region * self.quads..][..self.quads]
    }

    /// Marks all but `staying` regions. Each island keeps its share, and then the largest stay.
    fn movers(&self, exec: &Executor, quotas: &Quotas, mut staying: usize) -> Result<Vec<bool>> {
        let mut movers = memory::filled(self.len(), true)?;
        let kept = quotas.largest(exec, &self.areas, |least, _| least)?;
        staying -= kept.len();
        kept.into_iter().for_each(|region| movers[region] = false);
        let areas = self.areas.iter().copied().enumerate().filter(|&(region, _)| movers[region]);
        largest(exec, areas, staying)?.into_iter().for_each(|region| movers[region] = false);
        Ok(movers)
    }

    /// Puts each mover in one set with the neighbour that is cheapest to join.
    fn join_neighbours(
        &self,
        exec: &Executor,
        contacts: &[Pairs],
        movers: &[bool],
    ) -> Result<UnionFind> {
        // Each choice packs a cost and a neighbour, so the least one is the cheapest neighbour.
        // Regions that stay start at zero, and so never choose.
        let unchosen = movers.iter().map(|&moves| AtomicU64::new(if moves { u64::MAX } else { 0 }));
        let choices = collect(exec, unchosen)?;
        exec.map(contacts, |pairs| {
            for &[a, b] in pairs.ends() {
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
