//! The small cells from which a fit merges down.
//!
//! They are made in two steps. In the first each pixel joins the neighbour to which its link is
//! cheapest, and in the second each of the resulting cells does. If that would leave too few cells,
//! the dearest links are not made.

use crate::bass::tuned::tuned;
use crate::bass::{Model, Nig};
use crate::exec::Vectors;
use crate::image::{Features, UNIT};
use crate::kernels::forest::join;
use crate::kernels::links::{NO_OFFER, PixelLinks, Tariff};
use crate::{Result, memory};

tuned! {
    /// There is a cell for each superpixel, and one for about this share of the other pixels.
    CELL_SHARE = 0.11;
    /// Below this area that share falls in proportion, since sweeps can mend any border of a tiny superpixel.
    CELL_AREA = 20.0, 1.0;
    /// A link costs its length to this power. In an image, that would turn all the cells one way.
    LENGTH_POWER = 0.0, 1.0;
    /// See `Tariff`.
    JITTER = 0.2;
    /// The step in colour that an edge map of 1 stands for, in expected spreads.
    CELL_EDGE = 50.0;
}
/// The share of the cells that go if every one makes its link. Two often choose each other.
const MOST_DECREASE: f64 = 0.72;
/// The limit on a link's cost is taken from a sample of about this many.
const SAMPLE: usize = 256;

/// The rule for the cells of one layer.
pub struct Cells {
    tariff: Tariff,
    /// How many cells are wanted for each pixel.
    density: f64,
}

impl Cells {
    pub fn new(model: &Model, features: &Features) -> Self {
        let scale = |prior: &Nig| 1.0 / (prior.expected_variance().sqrt() as f32 * UNIT);
        let power = LENGTH_POWER.on(&features.grid);
        let tariff = Tariff {
            scales: model.channels.iter().map(scale).collect(),
            lengths: features.grid.spacing.map(|step| libm::pow(step, power) as f32),
            jitter: JITTER.get() as f32,
            edge: (CELL_EDGE.get() * model.priors.edge_strength / (2.0 * 255.0)) as f32,
        };
        let others = model.area - 1.0;
        let share = CELL_SHARE.get() * (others / CELL_AREA.on(&features.grid)).min(1.0);
        let density = (1.0 + others * share) / model.area;
        Self { tariff, density }
    }

    /// Each pixel's cell, or `NONE` where it is left out, and the number of cells. A cell is
    /// connected, but may, rarely, enclose another.
    pub fn find(&self, vectors: Vectors, features: &Features) -> Result<(Vec<u32>, usize)> {
        let (mut links, present) = (PixelLinks::new(features, &self.tariff)?, features.present());
        let mut offers = memory::zeroed(features.grid.pixels())?;
        links.offer(vectors, &features.values, features.lanes, &mut offers);
        let limit = dearest_offer(&offers, self.density);
        let count = join(vectors, &mut offers, limit, features.mask.as_deref())?;
        let wanted = self.density * present as f64;
        if count as f64 <= wanted {
            return Ok((offers, count));
        }

        let colours = links.adopt(vectors, &offers, count)?;
        links.offer(vectors, &colours, 4 * features.quads(), &mut offers);
        let mut numbers = links.least_of_cells(&offers, count)?;
        let limit = dearest_offer(&numbers, wanted / count as f64);
        let grown = join(vectors, &mut numbers, limit, None)?;
        links.rename(numbers, &mut offers);
        Ok((offers, grown))
    }
}

/// The limit on the cells' `offers` with which about this `share` of the cells is left.
fn dearest_offer(offers: &[u32], share: f64) -> u32 {
    // An odd step, so that the sample does not keep to a few columns of the usual images.
    let mut sample = Vec::from_iter(offers.iter().step_by((offers.len() / SAMPLE) | 1).copied());
    sample.retain(|&offer| offer < NO_OFFER);
    match ((1.0 - share) / MOST_DECREASE * sample.len() as f64) as usize {
        0 if share >= 1.0 => 0,
        rank if rank < sample.len() => *sample.select_nth_unstable(rank).1,
        _ => NO_OFFER,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Executor;
    use crate::image::Grid;
    use crate::labels::{Lattice, NONE};
    use crate::regions::Pieces;
    use crate::testing::{Dice, neighbours};

    fn find(features: &Features, density: f64) -> (Vec<u32>, usize) {
        let lengths = features.grid.spacing.map(|step| step as f32);
        let tariff =
            Tariff { scales: vec![0.01; features.channels], lengths, jitter: 0.1, edge: 0.1 };
        let mut found = Vectors::available().into_iter().map(|(_, it)| {
            Cells { tariff: Tariff { scales: tariff.scales.clone(), ..tariff }, density }
                .find(it, features)
                .unwrap()
        });
        let plain = found.next().unwrap();
        found.for_each(|found| assert_eq!(found, plain));
        plain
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
            let density = [0.1, 0.5][case / 7 % 2];
            let (labels, count) = find(&features, density);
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
                let may_link = density == 0.1 && around.clone().any(|it| zones[it] == zones[at]);
                assert!(!may_link || around.any(|it| labels[it] == labels[at]));
            }
        }
    }

    #[test]
    fn no_cell_crosses_a_sharp_edge_and_their_number_follows_the_density() {
        let (mut dice, grid) = (Dice::new(29), Grid::plane(40, 50));
        let (mut features, is_bright) =
            (Features::zeroed(grid, 1).unwrap(), |at: usize| at % 50 + at / 100 > 30);
        for (at, pixel) in features.values.iter_mut().enumerate() {
            pixel[0] = (dice.below(200) as f32 + 60.0 * UNIT * f32::from(is_bright(at))) as i16;
        }
        for density in [0.1, 0.15, 0.25, 0.4, 0.7, 1.0] {
            let (labels, count) = find(&features, density);
            assert!((count as f64 / 2000.0 / density - 1.0).abs() < 0.15, "{density}: {count}");
            let is_pure = |at| {
                neighbours(grid, at, false)
                    .all(|it| labels[it] != labels[at] || is_bright(it) == is_bright(at))
            };
            assert!((0..grid.pixels()).all(is_pure));
        }
    }
}
