//! Bringing every area within the hard limits, with the count unchanged.
//!
//! A region that is too large passes pixels along a chain of neighbours to the nearest one that has
//! room. One that is too small draws them from the nearest that can spare some. Each link of the
//! chain moves the simple points that cost least, so the regions stay valid and keep to the edges.

use std::collections::BinaryHeap;

use super::costs::Costs;
use super::engine::Engine;
use crate::bass::batch::total;
use crate::bass::model::AreaLimits;
use crate::graph::sort_key;
use crate::labels::{Lattice, Run, RunFinder};
use crate::space::plane::{AXIAL_AGREEMENT, Move};
use crate::{Result, memory};

/// In the choice of a pixel, its channels count as at most so many side neighbours. Regions that
/// grew by colour alone would put out tendrils, whose pixels can never move again.
const MOST_SAVING: f32 = 2.0;
/// Each step beyond the first border costs so many, so that the border advances evenly.
const DEPTH_COST: f32 = 0.15;

/// Which way the pixels flow along a chain, seen from the region that starts it.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Out,
    In,
}

impl Flow {
    /// How many pixels a region must pass in this direction. If negative, how many it can take over.
    fn need(self, limits: AreaLimits, area: i64) -> i64 {
        match self {
            Self::Out => area - limits.most as i64,
            Self::In => limits.least as i64 - area,
        }
    }
}

impl Engine<'_> {
    /// The pixels by which the regions exceed the upper limit, and fall short of the lower one.
    pub fn breaches(&self) -> [i64; 2] {
        let areas = self.statistics.places.iter().map(|place| place.n);
        [Flow::Out, Flow::In]
            .map(|flow| areas.clone().map(|n| flow.need(self.model.limits, n).max(0)).sum())
    }

    /// Returns whether the limits now hold, but for regions that have no neighbour.
    pub fn balance(&mut self) -> Result<bool> {
        let mut breaches = self.breaches();
        while breaches != [0, 0] {
            let is_stuck = self.exec.stage("limits", || {
                let mut chains = Chains::new(self)?;
                Ok::<_, crate::Error>(
                    chains.settle(self, Flow::Out)? | chains.settle(self, Flow::In)?,
                )
            })?;
            self.check();
            let before = std::mem::replace(&mut breaches, self.breaches());
            if !is_stuck || breaches == before {
                return Ok(!is_stuck && breaches[0] == 0);
            }
        }
        Ok(true)
    }
}

struct Chains {
    /// Each region with each of its neighbours, in order.
    links: Vec<[u32; 2]>,
    /// Where each region's links begin.
    starts: Vec<usize>,
    /// The least column and row of each region, and those past its last, or a larger box.
    boxes: Vec<[u32; 4]>,
    costs: Costs,
}

impl Chains {
    fn new(engine: &mut Engine) -> Result<Self> {
        let (contacts, engine) = (engine.take_contacts()?, &*engine);
        let (Engine { exec, lattice, model, statistics, .. }, count) = (engine, engine.count());
        let mut links = memory::with_capacity(2 * contacts.pairs().len())?;
        links.extend(contacts.pairs().flat_map(|[a, b]| [[a, b], [b, a]]));
        links.sort_unstable();
        let starts =
            (0..count as u32 + 1).map(|region| links.partition_point(|link| link[0] < region));
        let mut boxes = memory::filled(count, [u32::MAX, u32::MAX, 0, 0])?;
        let mut finder = RunFinder::new(exec.vectors(), lattice.width())?;
        for y in 0..lattice.height() {
            exec.checkpoint()?;
            finder.runs(lattice, y).for_each(|run| widen(&mut boxes[run.label as usize], run, y));
        }
        let costs = Costs::estimate(exec, model, statistics, engine.mean_area(count))?;
        Ok(Self { starts: memory::collect(starts)?, links, boxes, costs })
    }

    /// Serves every region that needs a flow. Returns whether one with neighbours still does.
    fn settle(&mut self, engine: &mut Engine, flow: Flow) -> Result<bool> {
        let (count, limits) = (engine.count(), engine.model.limits);
        let need = |engine: &Engine, region: u32| {
            flow.need(limits, engine.statistics.places[region as usize].n)
        };
        let mut is_blocked: Vec<bool> = memory::zeroed(self.links.len())?;
        // The link by which a search reached each region. A search that fails leaves its marks.
        let mut reached_by = memory::filled(count, usize::MAX)?;
        let (mut waiting, mut visited) =
            (memory::collect((0..count as u32).rev())?, memory::with_capacity(count)?);
        let mut is_stuck = false;
        while let Some(start) = waiting.pop() {
            let own_links =
                |region: u32| self.starts[region as usize]..self.starts[region as usize + 1];
            if need(engine, start) <= 0
                || own_links(start).is_empty()
                || reached_by[start as usize] != usize::MAX
            {
                continue;
            }
            engine.exec.checkpoint()?;
            visited.clear();
            visited.push(start);
            reached_by[start as usize] = 0;
            let mut next = 0;
            while let Some(&region) = visited.get(next).filter(|&&region| need(engine, region) >= 0)
            {
                for link in own_links(region).filter(|&link| !is_blocked[link]) {
                    let other = self.links[link][1];
                    if reached_by[other as usize] == usize::MAX {
                        reached_by[other as usize] = link;
                        visited.push(other);
                    }
                }
                next += 1;
            }
            let Some(&end) = visited.get(next) else {
                is_stuck = true;
                continue;
            };
            let (mut chain, mut at) = (Vec::new(), end);
            while at != start {
                memory::push(&mut chain, reached_by[at as usize])?;
                at = self.links[reached_by[at as usize]][0];
            }
            visited.iter().for_each(|&region| reached_by[region as usize] = usize::MAX);

            // What a link cannot pass on stays with its first region, which then waits its turn.
            let mut amount = need(engine, start).min(-need(engine, end));
            memory::push(&mut waiting, start)?;
            for &link in chain.iter().rev() {
                let [near, far] = self.links[link];
                let moved = self.transfer(
                    engine,
                    if flow == Flow::Out { [near, far] } else { [far, near] },
                    amount,
                )?;
                if moved < amount {
                    (is_blocked[link], amount) = (true, moved);
                    memory::push(&mut waiting, near)?;
                }
            }
        }
        Ok(is_stuck)
    }

    /// Moves up to `most` pixels from one region to the other, the cheapest first. Returns how many.
    fn transfer(&mut self, engine: &mut Engine, [from, to]: [u32; 2], most: i64) -> Result<i64> {
        let Engine { features, lattice, statistics, potts, round, .. } = engine;
        let offer = |lattice: &Lattice, x: usize, y: usize, depth: u32| {
            let rows = [0, 1, 2].map(|dy| lattice.framed_row(y + dy));
            let found = (rows[1][x + 1] == from).then(|| Move::to(rows, x, to))??;
            let pixel = &features.row(y)[x * features.quads()..][..features.quads()];
            let mut savings = self.costs.savings([from, to], x, y, pixel);
            if potts.has_bonds() {
                potts.add_bonds(&mut savings, found, y);
            }
            let saving = total(savings);
            let gain = saving / (1.0 + saving.abs() / MOST_SAVING) - DEPTH_COST * depth as f32;
            Some((sort_key(gain + found.agreement as f32 / AXIAL_AGREEMENT as f32), x, y, depth))
        };
        let ([left, top, right, bottom], other) =
            (self.boxes[from as usize], self.boxes[to as usize]);
        let columns =
            left.max(other[0].saturating_sub(1)) as usize..right.min(other[2] + 1) as usize;
        let mut offers = BinaryHeap::new();
        for y in top.max(other[1].saturating_sub(1)) as usize..bottom.min(other[3] + 1) as usize {
            offers.try_reserve(columns.len())?;
            offers.extend(columns.clone().filter_map(|x| offer(lattice, x, y, 0)));
        }
        let mut moved = 0;
        while let Some((_, x, y, depth)) = offers.pop().filter(|_| moved < most) {
            if offer(lattice, x, y, depth).is_some() {
                let run = Run { start: x as u32, end: x as u32 + 1, label: from };
                lattice.row_mut(y)[x] = to;
                statistics.move_run(features, y, run, to);
                widen(&mut self.boxes[to as usize], run, y);
                moved += 1;
                offers.try_reserve(9)?;
                for y in y.saturating_sub(1)..lattice.height().min(y + 2) {
                    let columns = x.saturating_sub(1)..lattice.width().min(x + 2);
                    offers.extend(columns.filter_map(|x| offer(lattice, x, y, depth + 1)));
                }
            }
        }
        round.moved += moved as usize;
        Ok(moved)
    }
}

fn widen([left, top, right, bottom]: &mut [u32; 4], run: Run, y: usize) {
    (*left, *right) = (run.start.min(*left), run.end.max(*right));
    (*top, *bottom) = ((y as u32).min(*top), (y as u32 + 1).max(*bottom));
}
