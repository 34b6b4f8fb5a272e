//! The small cells from which a fit merges down, found in one pass.
//!
//! Each pixel points along its cheapest link to a side neighbour, and the pixels that lead to the
//! same root are a cell. A link costs the step in colour, plus the smoothed slope at its two ends.
//! The slope makes pixels flow away from edges, as water does, so its weight sets the cells' size.

use std::hint::select_unpredictable;

use crate::image::Features;
use crate::labels::NONE;
use crate::{Result, memory};

/// The cost of a link that may not be made.
const NEVER: f32 = f32::INFINITY;

/// What a link costs, in expected spreads.
pub struct Links {
    /// The factors that convert each channel to expected spreads.
    pub scales: Vec<f32>,
    /// The factor on the links along each axis.
    pub lengths: [f32; 3],
    /// The weight of the mean slope at the two ends.
    pub slope: f32,
    /// How many times as much as a neighbour's a pixel's own slope counts in the smoothing.
    pub centre: f32,
    /// Each link gets a pseudo-random cost of up to this much, which breaks ties where all is flat.
    pub jitter: f32,
    /// The cost for each step of the edge map at either end.
    pub edge: f32,
    /// The share of the pixels that make a link at all.
    pub share: f32,
}

/// A number for each pixel in reading order, with a margin of one plane or row at both ends.
struct Field {
    values: Vec<f32>,
    margin: usize,
}

impl Field {
    fn new(features: &Features) -> Result<Self> {
        let margin = features.grid.strides()[features.grid.axes() - 1];
        Ok(Self { values: memory::zeroed(features.grid.pixels() + 2 * margin)?, margin })
    }

    /// For each pixel, the value of the one `offset` after it.
    fn at(&self, offset: isize) -> &[f32] {
        &self.values[self.margin.wrapping_add_signed(offset)..]
            [..self.values.len() - 2 * self.margin]
    }

    fn own(&mut self) -> &mut [f32] {
        let end = self.values.len() - self.margin;
        &mut self.values[self.margin..end]
    }

    /// Sets the entries of the pixels that have no next neighbour along `axis`.
    fn close(&mut self, features: &Features, axis: usize, value: f32) {
        let (stride, len) = (features.grid.strides()[axis], features.grid.lengths()[axis]);
        self.values[..self.margin].fill(value);
        for part in self.own().chunks_exact_mut(stride * len) {
            part[stride * (len - 1)..].fill(value);
        }
        if let Some(mask) = &features.mask {
            for (own, (&a, &b)) in self.own().iter_mut().zip(mask.iter().zip(&mask[stride..])) {
                *own = if a & b { *own } else { value };
            }
        }
        if let Some(zones) = &features.zones {
            for (own, (a, b)) in self.own().iter_mut().zip(zones.iter().zip(&zones[stride..])) {
                *own = if a == b { *own } else { value };
            }
        }
    }
}

/// Each pixel's cell, or `NONE` where it is left out, and the number of cells. A cell is connected,
/// but may, rarely, enclose another.
#[inline(always)]
pub fn cells(features: &Features, links: &Links) -> Result<(Vec<u32>, usize)> {
    let mut costs = steps(features, &links.scales)?;
    let slopes = slopes(features, &costs, links)?;
    for (axis, costs) in costs.iter_mut().enumerate() {
        price(features, costs.own(), axis, &slopes, links);
        costs.close(features, axis, NEVER);
    }
    drop(slopes);
    let mut parents = point(features, &costs, links.share)?;
    drop(costs);
    find_roots(&mut parents);
    number(parents, features.mask.as_deref())
}

/// For each axis, the distance in colour from every pixel to its next neighbour.
#[inline(always)]
fn steps(features: &Features, scales: &[f32]) -> Result<Vec<Field>> {
    let (grid, mut channel) = (features.grid, Field::new(features)?);
    let mut steps = (0..grid.axes()).map(|_| Field::new(features)).collect::<Result<Vec<_>>>()?;
    for (lane, &scale) in scales.iter().enumerate() {
        let (values, out) = (features.values.as_flattened(), channel.own().iter_mut());
        match features.lanes {
            4 => out.zip(&features.values).for_each(|(out, &quad)| {
                // A shift within a whole word vectorises better than reading every fourth number.
                let place = if cfg!(target_endian = "little") { lane } else { 3 - lane };
                *out = f32::from((bytemuck::cast::<_, u64>(quad) >> (16 * place)) as i16) * scale;
            }),
            lanes => out
                .zip(values[lane..].iter().step_by(lanes))
                .for_each(|(out, &value)| *out = f32::from(value) * scale),
        }
        for (steps, stride) in steps.iter_mut().zip(grid.strides()) {
            let ends = channel.at(0).iter().zip(channel.at(stride as isize));
            steps.own().iter_mut().zip(ends).for_each(|(sum, (a, b))| *sum += (a - b) * (a - b));
        }
    }
    for (axis, steps) in steps.iter_mut().enumerate() {
        steps.own().iter_mut().for_each(|step| *step = step.sqrt());
        steps.close(features, axis, 0.0);
    }
    Ok(steps)
}

/// What each pixel adds to the cost of its links.
#[inline(always)]
fn slopes(features: &Features, steps: &[Field], links: &Links) -> Result<Field> {
    let (grid, mut rough, mut smooth) =
        (features.grid, Field::new(features)?, Field::new(features)?);
    let sides = 2.0 * grid.axes() as f32;
    let weight = links.slope / (2.0 * sides * (links.centre + sides));
    for (axis, steps) in steps.iter().enumerate() {
        let both = steps.at(0).iter().zip(steps.at(-(grid.strides()[axis] as isize)));
        let weight = weight / grid.spacing[axis] as f32;
        rough.own().iter_mut().zip(both).for_each(|(sum, (a, b))| *sum += (a + b) * weight);
    }
    let centre = links.centre / grid.axes() as f32;
    for stride in grid.strides().into_iter().take(grid.axes()).map(|stride| stride as isize) {
        let three = rough.at(0).iter().zip(rough.at(-stride).iter().zip(rough.at(stride)));
        for (sum, (own, (before, after))) in smooth.own().iter_mut().zip(three) {
            *sum += centre * own + before + after;
        }
    }
    if let Some(edges) = &features.edges {
        let pixels = smooth.own().iter_mut().zip(edges);
        pixels.for_each(|(sum, &edge)| *sum += links.edge * f32::from(edge));
    }
    Ok(smooth)
}

/// Turns the steps along one axis into the costs of its links.
#[inline(always)]
fn price(features: &Features, costs: &mut [f32], axis: usize, slopes: &Field, links: &Links) {
    let ends = slopes.at(0).iter().zip(slopes.at(features.grid.strides()[axis] as isize));
    let length = links.lengths[axis];
    for (pixel, (cost, (a, b))) in costs.iter_mut().zip(ends).enumerate() {
        *cost = (*cost + (a + b) + links.jitter * jitter(pixel, axis)) * length;
    }
}

/// A pseudo-random number from 0 to 1.
#[inline(always)]
fn jitter(pixel: usize, draw: usize) -> f32 {
    let bits = ((pixel as u32) << 2 | draw as u32).wrapping_mul(0x9E37_79B9);
    let bits = (bits ^ bits >> 15).wrapping_mul(0xC2B2_AE35);
    f32::from_bits(bits >> 9 | 1f32.to_bits()) - 1.0
}

/// The other end of each pixel's cheapest link, or the pixel itself.
///
/// Of equal links the first in reading order wins, seen from either end. So the only cycles are two
/// pixels that point at each other.
#[inline(always)]
fn point(features: &Features, costs: &[Field], share: f32) -> Result<Vec<u32>> {
    let mut parents: Vec<u32> = memory::zeroed(features.grid.pixels())?;
    let strides = features.grid.strides().map(|stride| stride as isize);
    let before = |axis: usize| (costs[axis].at(-strides[axis]), -strides[axis]);
    let after = |axis: usize| (costs[axis].at(0), strides[axis]);
    match costs.len() {
        2 => point_along([before(1), before(0), after(0), after(1)], &mut parents),
        _ => {
            let links = [before(2), before(1), before(0), after(0), after(1), after(2)];
            point_along(links, &mut parents)
        }
    }
    if share < 1.0 {
        for (pixel, parent) in parents.iter_mut().enumerate() {
            *parent = if jitter(pixel, 3) < share { *parent } else { pixel as u32 };
        }
    }
    Ok(parents)
}

#[inline(always)]
fn point_along<const SIDES: usize>(mut links: [(&[f32], isize); SIDES], parents: &mut [u32]) {
    links.iter_mut().for_each(|(costs, _)| *costs = &costs[..parents.len()]);
    for (pixel, parent) in parents.iter_mut().enumerate() {
        let (mut least, mut step) = (NEVER, 0);
        for (costs, offset) in links {
            step = select_unpredictable(costs[pixel] < least, offset as i32, step);
            least = if costs[pixel] < least { costs[pixel] } else { least };
        }
        *parent = (pixel as u32).wrapping_add_signed(step);
    }
}

/// Makes every pixel point at its root. Of two that point at each other, the first is the root.
///
/// A pass forwards shortens all the paths that lead backwards, and the other way round.
fn find_roots(parents: &mut [u32]) {
    for pixel in 0..parents.len() {
        parents[pixel] = parents[parents[pixel] as usize];
    }
    for pixel in (0..parents.len()).rev() {
        parents[pixel] = parents[parents[parents[pixel] as usize] as usize];
    }
    for pixel in 0..parents.len() {
        let mut root = parents[parents[parents[pixel] as usize] as usize];
        while parents[root as usize] != root {
            root = parents[root as usize];
        }
        parents[pixel] = root;
    }
}

fn number(mut roots: Vec<u32>, mask: Option<&[bool]>) -> Result<(Vec<u32>, usize)> {
    let (mut numbers, mut count) = (memory::zeroed::<u32>(roots.len())?, 0);
    for (pixel, (number, &root)) in numbers.iter_mut().zip(&roots).enumerate() {
        let has_data = mask.is_none_or(|mask| mask[pixel]);
        *number = if has_data { count } else { NONE };
        count += u32::from(has_data & (root as usize == pixel));
    }
    roots.iter_mut().for_each(|root| *root = numbers[*root as usize]);
    Ok((roots, count as usize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::{Executor, Vectors};
    use crate::image::{Grid, UNIT};
    use crate::labels::{Lattice, Pieces};
    use crate::testing::{Dice, neighbours};

    fn links(features: &Features, slope: f32, share: f32) -> Links {
        Links {
            scales: vec![0.01; features.channels],
            lengths: features.grid.spacing.map(|step| step as f32),
            slope,
            centre: 4.0,
            jitter: 0.1,
            edge: 0.1,
            share,
        }
    }

    #[test]
    fn cells_are_connected_keep_to_their_zones_and_are_the_same_at_every_width() {
        let (mut dice, exec) = (Dice::new(28), Executor::new(Some(1)));
        for case in 0..200 {
            let grid = dice.grid(if case % 2 == 0 { 9 } else { 30 }, case % 2 == 0);
            let mut features = dice.features_of(grid);
            let zones =
                Vec::from_iter((0..grid.pixels()).map(|at| u32::from(case % 3 == 0 && at % 7 < 3)));
            features.zones = Some(zones.clone());
            let links = links(&features, dice.below(3) as f32, [1.0, 0.5][case / 7 % 2]);
            let (labels, count) = cells(&features, &links).unwrap();
            for (_, vectors) in Vectors::available() {
                assert_eq!(
                    vectors
                        .run(
                            #[inline(always)]
                            || cells(&features, &links)
                        )
                        .unwrap()
                        .0,
                    labels
                );
            }
            let fill = |y: usize, row: &mut [u32]| {
                row.copy_from_slice(&labels[y * grid.width..][..grid.width])
            };
            let pieces =
                Pieces::find(&exec, &Lattice::from_rows(&exec, grid, fill).unwrap()).unwrap();
            assert_eq!(pieces.list.len(), count);
            for at in 0..grid.pixels() {
                assert_eq!(labels[at] != NONE, features.mask.as_ref().is_none_or(|mask| mask[at]));
                let mut around = neighbours(grid, at, false)
                    .filter(|&it| labels[it] != NONE && labels[at] != NONE);
                assert!(
                    around.clone().all(|it| labels[it] != labels[at] || zones[it] == zones[at])
                );
                let may_link =
                    links.share == 1.0 && around.clone().any(|it| zones[it] == zones[at]);
                assert!(!may_link || around.any(|it| labels[it] == labels[at]));
            }
        }
    }

    #[test]
    fn no_cell_crosses_a_sharp_edge_and_the_slope_makes_cells_larger() {
        let (mut dice, grid) = (Dice::new(29), Grid::plane(40, 50));
        let (mut features, is_bright) =
            (Features::zeroed(grid, 1).unwrap(), |at: usize| at % 50 + at / 100 > 30);
        for (at, pixel) in features.values.iter_mut().enumerate() {
            pixel[0] = (dice.below(200) as f32 + 60.0 * UNIT * f32::from(is_bright(at))) as i16;
        }
        let [fine, coarse] =
            [0.0, 2.0].map(|slope| cells(&features, &links(&features, slope, 1.0)).unwrap());
        assert!(coarse.1 < fine.1);
        for (labels, _) in [fine, coarse] {
            let is_pure = |at| {
                neighbours(grid, at, false)
                    .all(|it| labels[it] != labels[at] || is_bright(it) == is_bright(at))
            };
            assert!((0..grid.pixels()).all(is_pure));
        }
    }
}
