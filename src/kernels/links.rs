//! The cheapest link from each pixel of a small image to a side neighbour in another cell.
//!
//! A link costs the squared step between the two cells' mean colours, times the pixels at stake,
//! n₁ n₂ / (n₁ + n₂). That is the scatter that joining them would add.

use fearless_simd::{f32x4, i32x4, prelude::*};

use super::math::round_to_i16;
use super::pixels::{lanes_of, widened};
use crate::exec::{Vectors, vectorised};
use crate::image::{Features, Grid, Quad};
use crate::labels::NONE;
use crate::{Result, memory};

/// An *offer* has a link's cost in its high half, and the cell that it leads to in the low half. So
/// the least offer is the cheapest, and ties go to the lowest cell.
pub const CELL_BITS: u32 = 0xFFFF;
/// The least offer of a link that may not be made.
pub const NO_OFFER: u32 = NEVER.to_bits() << 1;
const NEVER: f32 = f32::INFINITY;

/// What a link costs, in expected variances.
pub struct Tariff {
    /// The factors that convert each channel to expected spreads.
    pub scales: Vec<f32>,
    /// The factor on the links along each axis.
    pub lengths: [f32; 3],
    /// Each link gets a pseudo-random cost of up to this much, which breaks ties where all is flat.
    pub jitter: f32,
    /// The step in colour that each step of the edge map, at either end, stands for.
    pub edge: f32,
}

/// A number for each pixel in reading order, with a margin of one plane or row at both ends.
struct Field<T> {
    values: Vec<T>,
    margin: usize,
}

impl<T: bytemuck::Pod> Field<T> {
    fn new(grid: &Grid) -> Result<Self> {
        let margin = grid.strides()[grid.axes() - 1];
        Ok(Self { values: memory::zeroed(grid.pixels() + 2 * margin)?, margin })
    }

    /// For each pixel, the value of the one `offset` after it.
    fn at(&self, offset: isize) -> &[T] {
        let len = self.values.len() - 2 * self.margin;
        &self.values[self.margin.wrapping_add_signed(offset)..][..len]
    }

    fn own(&mut self) -> &mut [T] {
        let end = self.values.len() - self.margin;
        &mut self.values[self.margin..end]
    }

    /// For each pixel, its value and that of the one `stride` after it.
    fn ends(&self, stride: usize) -> impl Iterator<Item = (&T, &T)> {
        self.at(0).iter().zip(self.at(stride as isize))
    }
}

/// The cells of an image, pixel by pixel.
pub struct PixelLinks<'a> {
    features: &'a Features,
    tariff: &'a Tariff,
    cells: Field<u32>,
    /// One over the area of each pixel's cell.
    inverse_areas: Field<f32>,
    /// Up to four channels of the colours, in expected spreads.
    channels: Vec<Field<f32>>,
    /// For each axis, the cost of the link from every pixel to its next neighbour.
    costs: Vec<Field<f32>>,
}

impl<'a> PixelLinks<'a> {
    /// Each pixel is a cell of its own.
    pub fn new(features: &'a Features, tariff: &'a Tariff) -> Result<Self> {
        let grid = &features.grid;
        assert!(grid.pixels() <= CELL_BITS as usize, "an offer can name every cell");
        let mut cells = Field::new(grid)?;
        (0..).zip(cells.own()).for_each(|(pixel, cell)| *cell = pixel);
        let mut inverse_areas = Field::new(grid)?;
        inverse_areas.values.fill(1.0);
        let costs = (0..grid.axes()).map(|_| Field::new(grid)).collect::<Result<_>>()?;
        let channels =
            (0..features.lanes.min(4)).map(|_| Field::new(grid)).collect::<Result<_>>()?;
        Ok(Self { features, tariff, cells, inverse_areas, channels, costs })
    }

    /// Takes these `count` cells instead. Returns the image of their mean colours, in whole quads.
    pub fn adopt(&mut self, vectors: Vectors, cells: &[u32], count: usize) -> Result<Vec<Quad>> {
        // One more cell stands for the left-out pixels.
        let own = self.cells.own().iter_mut().zip(cells);
        own.for_each(|(own, &cell)| *own = cell.min(count as u32));
        let (features, cells, quads) = (self.features, self.cells.at(0), self.features.quads());
        let mut inverses: Vec<f32> = memory::zeroed(count + 1)?;
        let mut colours = memory::zeroed(cells.len() * quads)?;
        for quad in 0..quads {
            let (mut sums, mut areas) = (memory::zeroed(count + 1)?, memory::zeroed(count + 1)?);
            add_pixels(vectors, features, quad, cells, &mut sums, &mut areas);
            let mut means = memory::zeroed(count + 1)?;
            divide(vectors, &sums, &areas, &mut means, &mut inverses);
            let (means, inverses) = (&means[..=count], &inverses[..=count]);
            let pixels = colours.chunks_exact_mut(quads).zip(self.inverse_areas.own());
            for ((colour, inverse), &cell) in pixels.zip(cells) {
                (colour[quad], *inverse) = (means[cell as usize], inverses[cell as usize]);
            }
        }
        Ok(colours)
    }

    /// The least of the `offers` of each adopted cell's pixels.
    pub fn least_of_cells(&self, offers: &[u32], count: usize) -> Result<Vec<u32>> {
        let mut least = memory::filled(count + 1, u32::MAX)?;
        for (&cell, &offer) in self.cells.at(0).iter().zip(offers) {
            least[cell as usize] = least[cell as usize].min(offer);
        }
        least.pop();
        Ok(least)
    }

    /// Writes for each pixel its adopted cell's entry of `names`.
    pub fn rename(&self, mut names: Vec<u32>, out: &mut [u32]) {
        names.push(NONE);
        out.iter_mut().zip(self.cells.at(0)).for_each(|(out, &cell)| *out = names[cell as usize]);
    }

    /// Writes each pixel's least offer. `colours` has `lanes` numbers for each pixel: its cell's mean.
    pub fn offer(&mut self, vectors: Vectors, colours: &[Quad], lanes: usize, out: &mut [u32]) {
        let Self { features, tariff, cells, inverse_areas, channels, costs } = self;
        let strides = features.grid.strides();
        for (quad, scales) in tariff.scales.chunks(4).enumerate() {
            read_channels(vectors, colours, [quad, lanes], scales, channels);
            for (costs, stride) in costs.iter_mut().zip(strides) {
                add_squared_steps(vectors, channels, stride, quad == 0, costs.own());
            }
        }
        if let Some(edges) = &features.edges {
            let channel = &mut channels[0];
            channel.own().iter_mut().zip(edges).for_each(|(out, &edge)| *out = f32::from(edge));
            for (costs, stride) in costs.iter_mut().zip(strides) {
                for (cost, (a, b)) in costs.own().iter_mut().zip(channel.ends(stride)) {
                    *cost += (a + b) * (a + b) * (tariff.edge * tariff.edge);
                }
            }
        }
        out.fill(u32::MAX);
        for (axis, costs) in costs.iter_mut().enumerate() {
            price(vectors, tariff, cells, inverse_areas, [axis, strides[axis]], costs.own());
            close(features, axis, costs);
            lower_offers(vectors, cells, costs, strides[axis] as isize, out);
        }
    }
}

vectorised!(
    fn add_pixels<S: Simd>(
        simd: S,
        features: &Features,
        quad: usize,
        cells: &[u32],
        sums: &mut [[i32; 4]],
        areas: &mut [i32],
    ) {
        let areas = &mut areas[..sums.len()];
        let mut add = |cell: u32, values: Quad| {
            let sums = &mut sums[cell as usize];
            *sums = (i32x4::load_array(simd, *sums) + widened(simd, values)).to_array();
            areas[cell as usize] += 1;
        };
        match features.lanes {
            4 => cells.iter().zip(&features.values).for_each(|(&cell, &values)| add(cell, values)),
            _ => (0..).zip(cells).for_each(|(pixel, &cell)| add(cell, features.quad(pixel, quad))),
        }
    }
);

vectorised!(
    fn divide<S: Simd>(
        simd: S,
        sums: &[[i32; 4]],
        areas: &[i32],
        means: &mut [Quad],
        inverses: &mut [f32],
    ) {
        inverses.iter_mut().zip(areas).for_each(|(it, &area)| *it = 1.0 / area.max(1) as f32);
        for ((mean, &sums), &inverse) in means.iter_mut().zip(sums).zip(&*inverses) {
            let exact = f32x4::float_from(i32x4::load_array(simd, sums)) * inverse;
            *mean = exact.to_array().map(round_to_i16);
        }
    }
);

vectorised!(
    /// Reads one quad of each pixel, which has so many lanes. A channel without a scale gets zeros.
    fn read_channels<S: Simd>(
        _: S,
        quads: &[Quad],
        place: [usize; 2],
        scales: &[f32],
        out: &mut [Field<f32>],
    ) {
        let ([quad, lanes], mut scale) = (place, [0.0; 4]);
        scale[..scales.len()].copy_from_slice(scales);
        match out {
            [a, b, c, d] if lanes == 4 => {
                read_quads(quads.iter(), scale, a.own(), b.own(), c.own(), d.own())
            }
            [a, b, c, d] => {
                let quads = quads.chunks_exact(lanes / 4).map(|pixel| &pixel[quad]);
                read_quads(quads, scale, a.own(), b.own(), c.own(), d.own())
            }
            _ => {
                let pixels = out[0].own().iter_mut().zip(quads.as_flattened().chunks_exact(lanes));
                pixels.for_each(|(out, pixel)| *out = f32::from(pixel[0]) * scale[0]);
            }
        }
    }
);

#[inline(always)]
fn read_quads<'a>(
    quads: impl Iterator<Item = &'a Quad>,
    scales: [f32; 4],
    a: &mut [f32],
    b: &mut [f32],
    c: &mut [f32],
    d: &mut [f32],
) {
    for ((((quad, a), b), c), d) in quads.zip(a).zip(b).zip(c).zip(d) {
        let [e, f, g, h] = lanes_of(quad);
        [*a, *b, *c, *d] = [e * scales[0], f * scales[1], g * scales[2], h * scales[3]];
    }
}

vectorised!(
    fn add_squared_steps<S: Simd>(
        _: S,
        channels: &[Field<f32>],
        stride: usize,
        is_first: bool,
        sums: &mut [f32],
    ) {
        let len = sums.len();
        let ends =
            |it: usize| (&channels[it].at(0)[..len], &channels[it].at(stride as isize)[..len]);
        let square =
            |(own, next): (&[f32], &[f32]), i: usize| (own[i] - next[i]) * (own[i] - next[i]);
        let a = ends(0);
        if channels.len() == 1 {
            return (0..len).for_each(|i| sums[i] = square(a, i));
        }
        let (b, c, d) = (ends(1), ends(2), ends(3));
        (0..len).for_each(|i| {
            let before = if is_first { 0.0 } else { sums[i] };
            sums[i] = before + square(a, i) + square(b, i) + square(c, i) + square(d, i);
        });
    }
);

vectorised!(
    /// Turns the squared steps along one axis, which is given with its stride, into costs.
    fn price<S: Simd>(
        _: S,
        tariff: &Tariff,
        cells: &Field<u32>,
        inverse_areas: &Field<f32>,
        along: [usize; 2],
        costs: &mut [f32],
    ) {
        let ([axis, stride], len) = (along, costs.len());
        let (own, next) = (&cells.at(0)[..len], &cells.at(stride as isize)[..len]);
        let (ours, theirs) =
            (&inverse_areas.at(0)[..len], &inverse_areas.at(stride as isize)[..len]);
        let (jitter, length) = (tariff.jitter, tariff.lengths[axis]);
        for i in 0..len {
            let cost = (costs[i] + jitter * random(i, axis)) * length / (ours[i] + theirs[i]);
            costs[i] = if own[i] == next[i] { NEVER } else { cost };
        }
    }
);

/// A pseudo-random number from 0 to 1.
#[inline]
fn random(pixel: usize, draw: usize) -> f32 {
    let bits = ((pixel as u32) << 2 | draw as u32).wrapping_mul(0x9E37_79B9);
    let bits = (bits ^ bits >> 15).wrapping_mul(0xC2B2_AE35);
    f32::from_bits(bits >> 9 | 1f32.to_bits()) - 1.0
}

/// Forbids the links along `axis` that leave the image, the mask or a zone.
fn close(features: &Features, axis: usize, costs: &mut Field<f32>) {
    let (stride, len) = (features.grid.strides()[axis], features.grid.lengths()[axis]);
    costs.values[..costs.margin].fill(NEVER);
    for part in costs.own().chunks_exact_mut(stride * len) {
        part[stride * (len - 1)..].fill(NEVER);
    }
    if let Some(mask) = &features.mask {
        for (cost, (&a, &b)) in costs.own().iter_mut().zip(mask.iter().zip(&mask[stride..])) {
            *cost = if a & b { *cost } else { NEVER };
        }
    }
    if let Some(zones) = &features.zones {
        for (cost, (a, b)) in costs.own().iter_mut().zip(zones.iter().zip(&zones[stride..])) {
            *cost = if a == b { *cost } else { NEVER };
        }
    }
}

vectorised!(
    /// Lowers each offer to those of the pixel's two links along one axis.
    fn lower_offers<S: Simd>(
        _: S,
        cells: &Field<u32>,
        costs: &Field<f32>,
        stride: isize,
        offers: &mut [u32],
    ) {
        let offer = |cost: f32, cell: u32| cost.to_bits() << 1 & !CELL_BITS | cell;
        let len = offers.len();
        let (back, before) = (&costs.at(-stride)[..len], &cells.at(-stride)[..len]);
        let (forth, after) = (&costs.at(0)[..len], &cells.at(stride)[..len]);
        for i in 0..len {
            offers[i] = offers[i].min(offer(back[i], before[i])).min(offer(forth[i], after[i]));
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Dice, neighbours, place};

    #[test]
    fn every_width_offers_the_cheapest_link_to_another_cell() {
        let mut dice = Dice::new(31);
        for case in 0..60 {
            let grid = dice.grid(if case % 2 == 0 { 9 } else { 30 }, case % 2 == 0);
            let mut features = dice.features_of(grid);
            let edges = Vec::from_iter((0..grid.pixels()).map(|_| dice.below(256) as u8));
            features.edges = Some(edges.clone());
            let scales = vec![0.01; features.channels];
            let tariff = Tariff { scales, lengths: [1.0, 2.0, 3.0], jitter: 0.5, edge: 0.01 };
            let mut links = PixelLinks::new(&features, &tariff).unwrap();
            links.cells.own().fill_with(|| dice.below(5) as u32);
            links.inverse_areas.own().fill_with(|| 1.0 / (1 + dice.below(9)) as f32);
            let (cells, inverses) =
                (links.cells.at(0).to_vec(), links.inverse_areas.at(0).to_vec());
            let has_data = |at: usize| features.mask.as_ref().is_none_or(|mask| mask[at]);
            let offer = |at: usize, other: usize| {
                let axis =
                    (0..3).position(|i| place(grid, at)[i] != place(grid, other)[i]).unwrap();
                let value = |at: usize, lane: usize| {
                    f32::from(features.values.as_flattened()[at * features.lanes + lane]) * 0.01
                };
                let steps = (0..features.channels).map(|it| value(at, it) - value(other, it));
                let edge = f32::from(edges[at]) + f32::from(edges[other]);
                let sum = steps.map(|it| it * it).sum::<f32>() + edge * edge * (0.01 * 0.01);
                let cost = (sum + 0.5 * random(at.min(other), axis)) * tariff.lengths[axis];
                ((cost / (inverses[at] + inverses[other])).to_bits() >> 15) << 16 | cells[other]
            };
            for (_, vectors) in Vectors::available() {
                let mut found = vec![0; grid.pixels()];
                links.offer(vectors, &features.values, features.lanes, &mut found);
                for (at, found) in found.into_iter().enumerate() {
                    let open = neighbours(grid, at, false)
                        .filter(|&it| cells[it] != cells[at] && has_data(it) && has_data(at));
                    let least = open.map(|other| offer(at, other)).min();
                    assert_eq!((found < NO_OFFER).then_some(found), least);
                }
            }
        }
    }
}
