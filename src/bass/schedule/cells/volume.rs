//! The cells of a volume, which grow within bricks of whole rows.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::links::{NEVER, Rule};
use super::{Growth, firsts, number, unite};
use crate::bass::schedule::Layer;
use crate::exec::Executor;
use crate::image::Quad;
use crate::labels::{Lattice, NONE};
use crate::{Result, memory};

/// A brick has at most this many planes, and this many rows of each plane.
const BRICK_SIDE: usize = 20;

/// The cells, and their number.
pub fn cells(
    exec: &Executor,
    layer: &Layer,
    rule: &Rule,
    growth: Growth,
) -> Result<(Lattice, usize)> {
    let (grid, vectors) = (layer.features.grid, exec.vectors());
    let [deep, high] = [grid.depth, grid.height].map(|len| len.div_ceil(len.div_ceil(BRICK_SIDE)));
    let in_plane = grid.height.div_ceil(high);
    let extent = |brick: usize| {
        let (z, y) = (brick / in_plane * deep, brick % in_plane * high);
        [z..grid.depth.min(z + deep), y..grid.height.min(y + high)]
    };
    let bricks = exec.try_map(0..grid.depth.div_ceil(deep) * in_plane, |brick| {
        let mut brick = Brick::new(layer, extent(brick))?;
        for pass in 0..growth.passes {
            let small = if pass == 0 { f32::MAX } else { growth.small };
            vectors.run(
                #[inline(always)]
                || match layer.features.quads() {
                    1 => brick.grow(rule, small, 1),
                    quads => brick.grow(rule, small, quads),
                },
            )?;
        }
        brick.finish(growth.passes > 0)
    })?;
    let firsts = firsts(&bricks)?;
    let lattice = Lattice::from_rows(exec, grid, |row, labels| {
        let (z, y) = grid.locate(row);
        let brick = z / deep * in_plane + y / high;
        let within = (z % deep + 1) * (extent(brick)[1].len() + 1) + y % high + 1;
        let cells = &bricks[brick].0[within * (grid.width + 1)..];
        labels
            .iter_mut()
            .zip(cells)
            .for_each(|(it, cell)| *it = cell.saturating_add(firsts[brick]));
    })?;
    Ok((lattice, firsts[bricks.len()] as usize))
}

/// A box of whole rows from several planes, padded with empty places on all sides.
struct Brick<'a> {
    layer: &'a Layer<'a>,
    /// Each row's index in the volume, and the index of its first voxel in `groups`.
    rows: Vec<(usize, usize)>,
    /// The stride of `groups` along each axis.
    steps: [usize; 3],
    /// Each place's group, or `NONE`. Groups are numbered in reading order.
    groups: Vec<u32>,
    count: usize,
}

impl<'a> Brick<'a> {
    fn new(layer: &'a Layer<'a>, [planes, within]: [Range<usize>; 2]) -> Result<Self> {
        let grid = layer.features.grid;
        let steps = [1, grid.width + 1, (within.len() + 1) * (grid.width + 1)];
        let mut groups = memory::filled((planes.len() + 2) * steps[2] + steps[1], NONE)?;
        let (mut rows, mut count) = (memory::with_capacity(planes.len() * within.len())?, 0);
        for (dz, z) in planes.enumerate() {
            for (dy, y) in within.clone().enumerate() {
                let (y, first) = (z * grid.height + y, (dz + 1) * steps[2] + (dy + 1) * steps[1]);
                let row = &mut groups[first..first + grid.width];
                row.fill(0);
                layer.clear_gaps(y, row);
                for group in row {
                    (*group, count) = (count | *group, count + u32::from(*group != NONE));
                }
                rows.push((y, first));
            }
        }
        Ok(Self { layer, rows, steps, groups, count: count as usize })
    }

    /// Joins each group below a `small` area to the neighbour for which the squared difference of
    /// their means, times the area of their union, is least.
    #[inline(always)]
    fn grow(&mut self, rule: &Rule, small: f32, quads: usize) -> Result<()> {
        let (grid, count) = (self.layer.features.grid, self.count);
        let (means, areas) = self.means(quads)?;
        let mut pixels: Vec<Quad> = memory::zeroed(self.groups.len() * quads)?;
        let mut sizes: Vec<u32> = memory::zeroed(self.groups.len())?;
        for ((pixel, size), &group) in
            pixels.chunks_exact_mut(quads).zip(&mut sizes).zip(&self.groups)
        {
            let group = count.min(group as usize);
            pixel.copy_from_slice(&means[group * quads..][..quads]);
            *size = areas[group];
        }
        // The cheapest link of each place, and the group that it leads to.
        let mut least = memory::filled(self.groups.len(), NEVER)?;
        let mut nearest: Vec<u32> = memory::zeroed(self.groups.len())?;
        // Without an edge map or zones, a whole plane can be treated as one row, which is faster.
        let is_steered = self.layer.features.edges.is_some() || self.layer.features.zones.is_some();
        let joined = if is_steered { 1 } else { self.steps[2] / self.steps[1] - 1 };
        let mut costs: Vec<f32> = memory::zeroed(joined * self.steps[1] - 1)?;
        for &(y, first) in self.rows.iter().step_by(joined) {
            for (axis, step) in self.steps.into_iter().enumerate() {
                let ends = [first, first + step];
                let groups = ends.map(|at| &self.groups[at..at + costs.len()]);
                rule.price(
                    &mut costs,
                    y,
                    axis,
                    groups,
                    ends.map(|at| &pixels[at * quads..]),
                    quads,
                );
                rule.weigh(&mut costs, ends.map(|at| &sizes[at..]), grid.spacing[axis] as f32);
                for (at, others) in [(ends[0], groups[1]), (ends[1], groups[0])] {
                    let best = least[at..].iter_mut().zip(&mut nearest[at..]);
                    for ((least, nearest), (&cost, &other)) in best.zip(costs.iter().zip(others)) {
                        let is_lower = u32::from(cost < *least).wrapping_neg();
                        *nearest = other & is_lower | *nearest & !is_lower;
                        *least = if cost < *least { cost } else { *least };
                    }
                }
            }
        }
        let mut best = memory::filled(count + 1, u64::MAX)?;
        for &(_, first) in &self.rows {
            let links = least[first..].iter().zip(&nearest[first..]);
            for (&group, (cost, &other)) in self.groups[first..first + grid.width].iter().zip(links)
            {
                let best = &mut best[count.min(group as usize)];
                *best = (u64::from(cost.to_bits()) << 32 | u64::from(other)).min(*best);
            }
        }
        let joins = (0..count as u32).zip(best).zip(areas).map(|((group, best), area)| {
            let joins = (f32::from_bits((best >> 32) as u32) < NEVER) & ((area as f32) < small);
            [group, select_unpredictable(joins, best as u32, group)]
        });
        let numbers;
        (numbers, self.count) = unite(count, joins)?;
        self.groups.iter_mut().for_each(|group| *group = numbers[count.min(*group as usize)]);
        Ok(())
    }

    /// Each group's mean and area. A last entry collects the empty places.
    #[inline(always)]
    fn means(&self, quads: usize) -> Result<(Vec<Quad>, Vec<u32>)> {
        let (features, count) = (&*self.layer.features, self.count);
        let mut sums: Vec<[i32; 4]> = memory::zeroed((count + 1) * quads)?;
        let mut areas: Vec<u32> = memory::zeroed(count + 1)?;
        for &(y, first) in &self.rows {
            let groups = &self.groups[first..first + features.grid.width];
            for (at, &group) in (y * features.grid.width..).zip(groups) {
                let group = count.min(group as usize);
                areas[group] += 1;
                for (quad, sums) in sums[group * quads..][..quads].iter_mut().enumerate() {
                    let quad = features.quad(at, quad);
                    *sums = std::array::from_fn(|lane| sums[lane].wrapping_add(quad[lane].into()));
                }
            }
        }
        Ok((super::links::means(&sums, &areas, quads)?, areas))
    }

    /// Each place's cell, and the number of cells. The rare group that may have a cavity is cut
    /// into its runs. It is found by the cavity's first voxel in reading order: all 13 earlier
    /// neighbours of that voxel belong to the group.
    fn finish(mut self, has_grown: bool) -> Result<(Vec<u32>, u32)> {
        let (mut may_enclose, mut next): (Vec<bool>, _) = (memory::zeroed(self.count)?, 0);
        let [_, down, deep] = self.steps;
        for (at, &group) in self.groups.iter().enumerate().filter(|_| has_grown) {
            if group == next {
                let host = self.groups[at - 1];
                let before = |i: usize| {
                    self.groups[at + i / 9 * deep + i / 3 % 3 * down + i % 3 - deep - down - 1]
                };
                if host != NONE && (0..13).rev().all(|i| before(i) == host) {
                    may_enclose[host as usize] = true;
                }
                next += 1;
            }
        }
        let len = number(&mut self.groups, self.count, |group| !may_enclose[group])?;
        Ok((self.groups, len))
    }
}
