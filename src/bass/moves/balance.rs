//! Bringing every area within the hard limits, with the count unchanged.
//!
//! A region that is too large passes pixels along a chain of neighbours to the nearest region that
//! has room. One that is too small draws them from the nearest that can spare some. Each link of
//! the chain moves the cheapest simple points, so the regions stay valid and still follow the
//! edges.

use std::collections::BinaryHeap;

use super::costs::Costs;
use super::engine::Engine;
use super::sweep::{Offer, Sweep};
use crate::bass::model::AreaLimits;
use crate::labels::{Lattice, Run};
use crate::regions::{Bounds, ascending_pairs, map_each, sort_key};
use crate::space::simple_move;
use crate::stats::Move;
use crate::{Result, memory};

/// When choosing the pixel to move, its saving in cost counts for at most this many side
/// neighbours. Regions that grew by colour alone would put out thin arms, whose pixels can never
/// move again.
const MOST_SAVING: f32 = 2.0;
/// The cost, in side neighbours, of each step away from the original border. It makes the border
/// advance evenly.
const DEPTH_COST: f32 = 0.15;
/// Balancing gives up if a pass gets stuck and removes less than this share of the breaches. Splits
/// and merges then take over.
const LEAST_PROGRESS: f64 = 0.05;
/// The offsets, in planes and rows, of the side neighbours that lie in other rows.
const SIDE_ROWS: [(isize, isize); 4] = [(0, -1), (0, 1), (-1, 0), (1, 0)];

/// Which way the pixels flow along a chain, seen from the region that starts it.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Out,
    In,
}

impl Flow {
    /// How many pixels a region must give (`Out`) or receive (`In`) to meet the limit. If negative,
    /// how many it can take from, or give to, a region in need.
    fn need(self, limits: AreaLimits, area: i64) -> i64 {
        match self {
            Self::Out => area - limits.most as i64,
            Self::In => limits.least as i64 - area,
        }
    }
}

impl Engine<'_> {
    /// The total number of pixels by which regions exceed the upper limit, and the total by which
    /// they fall short of the lower one.
    pub fn breaches(&self) -> [i64; 2] {
        let (limits, areas) = (self.model.limits, self.moments.areas.iter());
        [Flow::Out, Flow::In]
            .map(|flow| areas.clone().map(|&n| flow.need(limits, n.into()).max(0)).sum())
    }

    /// Moves pixels to meet the limits. Returns whether they now hold. A region that is too small
    /// and has no neighbour is excused.
    pub fn balance(&mut self) -> Result<bool> {
        let mut breaches = self.breaches();
        while breaches != [0, 0] {
            let mut chains = Chains::new(self)?;
            let is_stuck = self.exec.stage("limits", || {
                Ok::<_, crate::Error>(
                    chains.settle(self, Flow::Out)? | chains.settle(self, Flow::In)?,
                )
            })?;
            self.check();
            let before = std::mem::replace(&mut breaches, self.breaches());
            let [left, had] = [breaches, before].map(|[over, under]| (over + under) as f64);
            if !is_stuck || left > (1.0 - LEAST_PROGRESS) * had {
                return Ok(!is_stuck && breaches[0] == 0);
            }
        }
        Ok(true)
    }
}

struct Chains {
    /// Every (region, neighbour) pair, sorted.
    links: Vec<[u32; 2]>,
    /// Where each region's links begin.
    starts: Vec<usize>,
    /// A box that contains each region.
    boxes: Vec<Bounds>,
    costs: Costs,
}

impl Chains {
    fn new(engine: &mut Engine) -> Result<Self> {
        let (pairs, exec, count) = (engine.take_touching()?, engine.exec, engine.count());
        let mut both = memory::with_capacity(2 * pairs.ends().len())?;
        both.extend(pairs.ends().iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
        let order = ascending_pairs(exec, count, &both)?;
        let mut links = map_each(exec, &order, |&link| both[link as usize])?;
        links.dedup();
        let starts =
            (0..count as u32 + 1).map(|region| links.partition_point(|link| link[0] < region));
        let boxes = Bounds::of_regions(exec, &engine.lattice, count)?;
        Ok(Self { starts: memory::collect(starts)?, links, boxes, costs: engine.costs()? })
    }

    /// Moves pixels out of every region that is too large, or into every one that is too small.
    /// Returns whether a region that has neighbours still breaks that limit.
    fn settle(&mut self, engine: &mut Engine, flow: Flow) -> Result<bool> {
        let (count, limits) = (engine.count(), engine.model.limits);
        let need = |engine: &Engine, region: u32| {
            flow.need(limits, engine.moments.areas[region as usize].into())
        };
        let mut is_blocked: Vec<bool> = memory::zeroed(self.links.len())?;
        // The link by which a breadth-first search reached each region. A failed search leaves its
        // marks, so that later ones skip those regions.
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

            // If a link moves too few pixels, the excess or lack stays with its near region, which
            // is queued in turn.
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

    /// Moves up to `most` pixels from one region to the other, the cheapest first. Returns how
    /// many.
    fn transfer(&mut self, engine: &mut Engine, [from, to]: [u32; 2], most: i64) -> Result<i64> {
        let Engine { exec, layer, lattice, moments, potts, round, .. } = engine;
        let (grid, sweep) = (
            layer.features.grid,
            Sweep {
                features: &layer.features,
                costs: &self.costs,
                potts,
                potts_share: 1.0,
                zones: None,
            },
        );
        let offer = |lattice: &Lattice, x: usize, y: usize, depth: u32| {
            let Offer { saving, agreement } =
                (lattice.row(y)[x] == from).then(|| sweep.offer(lattice, x, y, to))??;
            let gain = saving / (1.0 + saving.abs() / MOST_SAVING) - DEPTH_COST * depth as f32;
            Some((sort_key(gain + agreement), x, y, depth))
        };
        let (own, other) = (self.boxes[from as usize], self.boxes[to as usize]);
        let [columns, rows, planes] = [0, 1, 2].map(|axis| {
            own.lowest()[axis].max(other.lowest()[axis].saturating_sub(1))
                ..own.highest()[axis].min(other.highest()[axis] + 1) + 1
        });
        let mut offers = BinaryHeap::new();
        for y in planes.flat_map(|z| rows.clone().map(move |y| z * grid.height + y)) {
            offers.try_reserve(columns.len())?;
            let own = lattice.framed_row(y + 1);
            let others = SIDE_ROWS.map(|(dz, dy)| lattice.framed_beside(y, dz, dy));
            let is_on_border = |&x: &usize| {
                let touches = || {
                    own[x] == to || own[x + 2] == to || others.iter().any(|row| row[x + 1] == to)
                };
                own[x + 1] == from && touches()
            };
            offers.extend(
                columns.clone().filter(is_on_border).filter_map(|x| offer(lattice, x, y, 0)),
            );
        }
        let mut moved = 0;
        while let Some((_, x, y, depth)) = offers.pop().filter(|_| moved < most) {
            if lattice.row(y)[x] == from && simple_move(lattice, x, y, to).is_some() {
                let run = Run { start: x as u32, end: x as u32 + 1, label: from };
                lattice.row_mut(y)[x] = to;
                moments.apply(
                    exec.vectors(),
                    &layer.features,
                    &[Move { x: run.start, row: y as u32, from, to }],
                );
                self.boxes[to as usize].widen(Bounds::of_run(&grid, run, y));
                moved += 1;
                offers.try_reserve(6)?;
                let across = [x.wrapping_sub(1), x + 1].map(|x| (x < grid.width).then_some((x, y)));
                let along = SIDE_ROWS.map(|(dz, dy)| Some((x, grid.beside(y, dz, dy)?)));
                let sides = across.into_iter().chain(along).flatten();
                offers.extend(sides.filter_map(|(x, y)| offer(lattice, x, y, depth + 1)));
            }
        }
        round.moved += moved as usize;
        Ok(moved)
    }
}
