//! The cells of an image, which grow within strips of rows.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::links::{Links, NEVER, Rule, means};
use super::{Growth, firsts, number, unite};
use crate::bass::math::at_most;
use crate::bass::schedule::Layer;
use crate::exec::Executor;
use crate::image::Quad;
use crate::labels::{Lattice, NONE};
use crate::{Result, memory};

const STRIP_ROWS: usize = 48;

/// The cells, and their number.
pub fn cells(
    exec: &Executor,
    layer: &Layer,
    rule: &Rule,
    growth: Growth,
) -> Result<(Lattice, usize)> {
    let (height, width) = (layer.features.grid.height, layer.features.grid.width);
    let (rows, vectors) = (height.div_ceil(height.div_ceil(STRIP_ROWS)), exec.vectors());
    let Growth { passes, small } = growth;
    let strips = exec.try_map((0..height).step_by(rows), |top| {
        let mut strip = Strip::new(layer, top..height.min(top + rows))?;
        for pass in 0..passes {
            vectors.run(
                #[inline(always)]
                || match layer.features.quads() {
                    1 => strip.grow(rule, (pass > 0).then_some(small), 1),
                    quads => strip.grow(rule, (pass > 0).then_some(small), quads),
                },
            )?;
        }
        vectors.run(
            #[inline(always)]
            || strip.finish(),
        )
    })?;
    let firsts = firsts(&strips)?;
    let lattice = Lattice::from_rows(exec, layer.features.grid, |y, row| {
        let cells = &strips[y / rows].0[(y % rows + 1) * (width + 1)..];
        row.iter_mut()
            .zip(cells)
            .for_each(|(label, cell)| *label = cell.saturating_add(firsts[y / rows]));
    })?;
    Ok((lattice, firsts[strips.len()] as usize))
}

/// A strip of rows, padded with an empty row above and below, and an empty column on the right.
struct Strip<'a> {
    layer: &'a Layer<'a>,
    rows: Range<usize>,
    stride: usize,
    /// Each pixel's group, or `NONE`.
    groups: Vec<u32>,
    /// The number of groups. Before the first pass some numbers are unused.
    count: usize,
    /// The sums of each group's channels, and its area. A last entry collects the empty places.
    sums: Vec<[i32; 4]>,
    areas: Vec<u32>,
}

impl<'a> Strip<'a> {
    fn new(layer: &'a Layer<'a>, rows: Range<usize>) -> Result<Self> {
        let stride = layer.features.grid.width + 1;
        let mut groups = memory::filled((rows.len() + 2) * stride, NONE)?;
        for (y, row) in rows.clone().zip(groups[stride..].chunks_exact_mut(stride)) {
            let first = ((y - rows.start) * stride) as u32;
            row.iter_mut().zip(first..).take(stride - 1).for_each(|(group, pixel)| *group = pixel);
            layer.clear_gaps(y, &mut row[..stride - 1]);
        }
        Ok(Self {
            layer,
            count: rows.len() * stride,
            rows,
            stride,
            groups,
            sums: Vec::new(),
            areas: Vec::new(),
        })
    }

    /// Joins the pixels, or in a later pass the groups below a `small` area.
    #[inline(always)]
    fn grow(&mut self, rule: &Rule, small: Option<f32>, quads: usize) -> Result<()> {
        let Some(small) = small else { return self.join_pixels(rule, quads) };
        self.sum_up(quads)?;
        let numbers = self.join_groups(rule, small, quads)?;
        let last = numbers.len() - 1;
        self.groups.iter_mut().for_each(|group| *group = numbers[last.min(*group as usize)]);
        Ok(())
    }

    /// Links each pixel to its most similar neighbour, and numbers the groups that this makes.
    #[inline(always)]
    fn join_pixels(&mut self, rule: &Rule, quads: usize) -> Result<()> {
        let (stride, width, features) = (self.stride, self.stride - 1, &*self.layer.features);
        let mut costs = Links::new(width)?;
        let (mut least, mut least_above): (Vec<f32>, Vec<f32>) =
            (memory::zeroed(stride)?, memory::zeroed(stride)?);
        let mut links: Vec<[bool; 2]> = memory::zeroed(width)?;
        let mut meetings: Vec<[u32; 2]> = memory::zeroed(self.count + 1)?;
        let (mut count, mut met) = (0, 0);
        for (row, y) in self.rows.clone().enumerate() {
            let (above, own) = self.groups[row * stride..].split_at_mut(stride);
            let pixels = [features.row(y), features.row((y + 1).min(features.grid.height - 1))];
            costs.advance(rule, y, [&own[..stride], &own[stride..]], pixels, quads);
            let Links { across, up, down } = &costs;
            let (left, right, up, down) =
                (&across[..width], &across[1..=width], &up[..width], &down[..width]);
            for x in 0..width {
                least[x + 1] = at_most(at_most(left[x], right[x]), at_most(up[x], down[x]));
            }
            let (own_least, left_least, above_least) =
                (&least[1..=width], &least[..width], &least_above[1..=width]);
            for (x, link) in links[..width].iter_mut().enumerate() {
                let is_link = |cost: f32, other: f32| {
                    (cost < NEVER) & ((cost == own_least[x]) | (cost == other))
                };
                *link = [is_link(left[x], left_least[x]), is_link(up[x], above_least[x])];
            }
            let mut before = NONE;
            for ((group, &upper), &[goes_left, goes_up]) in own.iter_mut().zip(&*above).zip(&links)
            {
                meetings[met] = [before, upper];
                met += usize::from(goes_left & goes_up);
                let fresh = select_unpredictable(*group == NONE, NONE, count);
                count += u32::from((*group != NONE) & !goes_left & !goes_up);
                before = select_unpredictable(
                    goes_left,
                    before,
                    select_unpredictable(goes_up, upper, fresh),
                );
                *group = before;
            }
            std::mem::swap(&mut least, &mut least_above);
        }
        let numbers;
        (numbers, self.count) = unite(count as usize, meetings[..met].iter().copied())?;
        self.groups.iter_mut().for_each(|group| *group = numbers[(count).min(*group) as usize]);
        Ok(())
    }

    #[inline(always)]
    fn sum_up(&mut self, quads: usize) -> Result<()> {
        (self.sums, self.areas) =
            (memory::zeroed((self.count + 1) * quads)?, memory::zeroed(self.count + 1)?);
        for (y, groups) in
            self.rows.clone().zip(self.groups[self.stride..].chunks_exact(self.stride))
        {
            for (&group, pixel) in groups.iter().zip(self.layer.features.row(y).chunks_exact(quads))
            {
                let group = self.count.min(group as usize);
                self.areas[group] += 1;
                for (sums, quad) in self.sums[group * quads..][..quads].iter_mut().zip(pixel) {
                    *sums = std::array::from_fn(|lane| sums[lane].wrapping_add(quad[lane].into()));
                }
            }
        }
        Ok(())
    }

    /// Joins each small group to the neighbour for which the squared difference of their means,
    /// times the area of their union, is least.
    #[inline(always)]
    fn join_groups(&mut self, rule: &Rule, small: f32, quads: usize) -> Result<Vec<u32>> {
        let (stride, width, count) = (self.stride, self.stride - 1, self.count);
        let [across, down, _] = self.layer.features.grid.spacing.map(|step| step as f32);
        let means = means(&self.sums, &self.areas, quads)?;
        let mut costs = Links::new(width)?;
        let mut pixels: [Vec<Quad>; 2] =
            [memory::zeroed(width * quads)?, memory::zeroed(width * quads)?];
        let mut areas: [Vec<u32>; 2] = [memory::zeroed(width)?, memory::zeroed(width)?];
        let (mut least, mut nearest): (Vec<f32>, Vec<u32>) =
            (memory::zeroed(width)?, memory::zeroed(width)?);
        let mut best = memory::filled(count + 1, u64::MAX)?;
        for row in 0..=self.rows.len() {
            let [own, below] = [0, 1].map(|down| &self.groups[(row + down) * stride..][..stride]);
            pixels.swap(0, 1);
            areas.swap(0, 1);
            for ((pixel, area), &group) in
                pixels[1].chunks_exact_mut(quads).zip(&mut areas[1]).zip(below)
            {
                let group = count.min(group as usize);
                pixel.copy_from_slice(&means[group * quads..][..quads]);
                *area = self.areas[group];
            }
            if row == 0 {
                continue;
            }
            costs.advance(
                rule,
                self.rows.start + row - 1,
                [own, below],
                [&pixels[0], &pixels[1]],
                quads,
            );
            rule.weigh(&mut costs.across[1..], [&areas[0], &areas[0][1..]], across);
            rule.weigh(&mut costs.down, [&areas[0], &areas[1]], down);
            let around = |offset: usize| &self.groups[(row - 1) * stride + offset..][..width];
            let (left, right) = (&costs.across[..width], &costs.across[1..=width]);
            let (least, nearest) = (&mut least[..width], &mut nearest[..width]);
            least.copy_from_slice(left);
            nearest.copy_from_slice(around(stride - 1));
            for (costs, offset) in [(right, stride + 1), (&costs.up, 0), (&costs.down, 2 * stride)]
            {
                let offers = costs.iter().zip(around(offset));
                for ((least, nearest), (&cost, &other)) in
                    least.iter_mut().zip(&mut *nearest).zip(offers)
                {
                    let is_lower = u32::from(cost < *least).wrapping_neg();
                    (*least, *nearest) =
                        (at_most(cost, *least), other & is_lower | *nearest & !is_lower);
                }
            }
            for ((&group, cost), &other) in own.iter().zip(least).zip(&*nearest) {
                let best = &mut best[count.min(group as usize)];
                *best = (u64::from(cost.to_bits()) << 32 | u64::from(other)).min(*best);
            }
        }
        let areas = std::mem::take(&mut self.areas);
        let joins = (0..count as u32).zip(best).zip(areas).map(|((group, best), area)| {
            let joins = (f32::from_bits((best >> 32) as u32) < NEVER) & ((area as f32) < small);
            [group, select_unpredictable(joins, best as u32, group)]
        });
        let numbers;
        (numbers, self.count) = unite(count, joins)?;
        Ok(numbers)
    }

    /// Each pixel's cell, and their number. The rare group that has a hole is cut into its runs.
    #[inline(always)]
    fn finish(mut self) -> Result<(Vec<u32>, u32)> {
        // A connected group's Euler number is 1 minus its holes. An unused group number gets 0.
        let (stride, count) = (self.stride, self.count);
        let (mut eulers, mut terms): (Vec<i32>, Vec<i32>) =
            (memory::zeroed(count + 1)?, memory::zeroed(stride)?);
        for row in 1..=self.rows.len() {
            let [own, right, up, up_right] = [stride, stride + 1, 0, 1]
                .map(|at| &self.groups[(row - 1) * stride + at..][..stride]);
            for (x, term) in terms[..stride].iter_mut().enumerate() {
                let (across, above) = (own[x] == right[x], own[x] == up[x]);
                *term = 1 - i32::from(across) - i32::from(above)
                    + i32::from(across & above & (own[x] == up_right[x]));
            }
            own.iter()
                .zip(&terms)
                .for_each(|(&group, term)| eulers[count.min(group as usize)] += term);
        }
        let len = number(&mut self.groups, count, |group| eulers[group] == 1)?;
        Ok((self.groups, len))
    }
}
