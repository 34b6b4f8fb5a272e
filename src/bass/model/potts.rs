//! The Potts prior, which rewards neighbours that have the same label.
//!
//! A pixel's *agreement* is the number of its neighbours that share its label, each weighted by the
//! inverse of its distance. The reward is proportional to it.
//!
//! With an edge map, each pixel also has a *bond*, and the reward of two neighbours is multiplied
//! by both their bonds. A bond is 1 on a ridge of the map and wherever the map is flat, and rises
//! steeply down the slopes of a ridge. A border is cheapest where bonds are low, so it is drawn to
//! a nearby ridge. Elsewhere the channels decide as usual.

use super::Model;
use crate::bass::batch::Record;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid};
use crate::space::AXIAL_AGREEMENT;
use crate::space::plane::{Move, RING};
use crate::{Result, memory};

tuned! {
    /// The log of a pixel's bond, if the edge map there is 1 below its highest value nearby.
    BOND_STEEPNESS = 20.0;
    /// The radius of "nearby", in pixels of the axis with the finest spacing.
    BOND_REACH = 2.0;
    /// What a flat border costs in a volume, for each voxel, as a multiple of its cost in an image.
    VOLUME_POTTS = 2.0;
}
const MOST_LOG_BOND: f64 = 6.0;
/// The agreement that a pixel loses by lying on a straight border, if the pixels are square: that
/// of one side neighbour and two corner neighbours.
const FLAT_BORDER: f32 = 24.0;

/// A value for each of the three columns of a pixel's window, padded to four to fill a vector.
type Columns = [f32; 4];

pub struct Potts {
    /// The nats for one unit of agreement.
    step: f32,
    /// What each neighbour adds to the agreement, in the nine rows around a pixel.
    agreements: [Columns; 9],
    /// In an image: for each of the 256 subsets of a pixel's eight neighbours, the agreement of
    /// each member. Empty unless a `Move`'s agreement needs correcting for bonds or oblong pixels.
    rings: Vec<[Columns; 3]>,
    /// A bond for each pixel, inside a frame like a lattice's. Empty without an edge map.
    bonds: Vec<f32>,
    grid: Grid,
}

impl Potts {
    pub fn new(exec: &Executor, model: &Model, features: &Features) -> Result<Self> {
        let (grid, mut step) = (features.grid, model.potts as f32 / AXIAL_AGREEMENT as f32);
        let agreements: [Columns; 9] = std::array::from_fn(|row| {
            let [a, b, c] = [0, 1, 2].map(|column| agreement(&grid, [column, row % 3, row / 3]));
            [a, b, c, 0.0]
        });
        if !grid.is_square_plane() {
            let gain = if grid.is_volume { VOLUME_POTTS.get() as f32 } else { 1.0 };
            step *= gain * FLAT_BORDER / flat_border(&agreements);
        }
        let bonds = match &features.edges {
            Some(edges) => bonds(exec, edges, grid, model.priors.edge_strength)?,
            None => Vec::new(),
        };
        let ring = |ring: usize| {
            let mut rows = [[0.0; 4]; 3];
            let members = RING.into_iter().enumerate().filter(|(bit, _)| ring >> bit & 1 == 1);
            members.for_each(|(_, (dx, dy))| rows[dy][dx] = agreements[3 + dy][dx]);
            rows
        };
        let is_plain = grid.is_volume || (grid.is_square_plane() && bonds.is_empty());
        let rings = memory::collect((0..if is_plain { 0 } else { 256 }).map(ring))?;
        Ok(Self { step, agreements, rings, bonds, grid })
    }

    #[inline(always)]
    pub fn step(&self) -> f32 {
        self.step
    }

    #[inline(always)]
    pub fn has_bonds(&self) -> bool {
        !self.bonds.is_empty()
    }

    #[inline(always)]
    pub fn agreements(&self) -> &[Columns; 9] {
        &self.agreements
    }

    /// The bonds of the nine rows around row `y`, each with its frame and one entry of padding.
    pub fn bonds_around(&self, y: usize) -> Option<[&[f32]; 9]> {
        let stride = self.grid.width + 2;
        let row = |i: usize| {
            let beside = self.grid.beside(y, i as isize / 3 - 1, i as isize % 3 - 1);
            &self.bonds[beside.map_or(0, |y| y + 1) * stride..][..=stride]
        };
        self.has_bonds().then(|| std::array::from_fn(row))
    }

    #[inline(always)]
    pub fn corrects_moves(&self) -> bool {
        !self.rings.is_empty()
    }

    /// Corrects the reward of a move in an image, which assumes square pixels and no bonds, by
    /// adding the difference to `parts`.
    #[inline(always)]
    pub fn correct(&self, parts: &mut Record, found: Move, y: usize) {
        let (ones, stride) = ([1.0; 4], self.grid.width + 2);
        let window = self.bonds.get(y * stride + found.x..).unwrap_or_default();
        let bonds = |dy: usize| window.get(dy * stride..)?.first_chunk();
        let [left, joined] = found.rings.map(|ring| &self.rings[usize::from(ring)]);
        let (rows, mut sums) = ([0, 1, 2].map(|dy| bonds(dy).unwrap_or(&ones)), [0.0; 4]);
        for (dy, row) in rows.into_iter().enumerate() {
            sums = std::array::from_fn(|dx| sums[dx] + (joined[dy][dx] - left[dy][dx]) * row[dx]);
        }
        let (own, plain) = (rows[1][1], [found.agreement as f32, 0.0, 0.0, 0.0]);
        for dx in 0..4 {
            parts[dx] += self.step * (own * sums[dx] - plain[dx]);
        }
    }
}

/// The agreement of the neighbour at this place in a pixel's window, whose centre is (1, 1, 1).
fn agreement(grid: &Grid, place: [usize; 3]) -> f32 {
    let square =
        |axis: usize| f64::from(place[axis] != 1) * grid.spacing[axis] * grid.spacing[axis];
    let distance = (square(0) + square(1) + square(2)).sqrt();
    let exists = distance > 0.0 && (grid.is_volume || place[2] == 1);
    if exists { (f64::from(AXIAL_AGREEMENT) / distance).round() as f32 } else { 0.0 }
}

/// The agreement that a pixel loses on a flat border, across the axis where that loss is greatest.
fn flat_border(agreements: &[Columns; 9]) -> f32 {
    let across = |axis: usize| {
        let beyond = (0..27).filter(|place| place / [1, 3, 9][axis] % 3 == 0);
        beyond.map(|place| agreements[place / 3][place % 3]).sum()
    };
    (0..3).map(across).fold(1.0, f32::max)
}

fn bonds(exec: &Executor, edges: &[u8], grid: Grid, strength: f64) -> Result<Vec<f32>> {
    let by_depth: [f32; 256] = std::array::from_fn(|depth| {
        let log_bond = strength * BOND_STEEPNESS.get() * depth as f64 / 255.0;
        libm::expf(log_bond.min(MOST_LOG_BOND) as f32)
    });
    let [across, down, deep] = grid.spacing.map(|step| (BOND_REACH.get() / step).round() as isize);
    let (width, reach, deep) = (grid.width, across as usize, deep * isize::from(grid.is_volume));
    let mut bonds = memory::zeroed((grid.rows() + 2) * (width + 2) + 1)?;
    let rows = exec.task_len(grid.rows(), width);
    let strips = bonds[width + 2..][..grid.rows() * (width + 2)].chunks_mut(rows * (width + 2));
    exec.try_map(strips.enumerate(), |(strip, bonds): (_, &mut [f32])| {
        let (mut columns, mut tops): (Vec<u8>, Vec<u8>) =
            (memory::zeroed(width + 2 * reach)?, memory::zeroed(width)?);
        let raise = |tops: &mut [u8], by: &[u8]| {
            tops.iter_mut().zip(by).for_each(|(top, &by)| *top = by.max(*top))
        };
        for (y, bonds) in (strip * rows..).zip(bonds.chunks_exact_mut(width + 2)) {
            let row = |y: usize| &edges[y * width..][..width];
            columns.fill(0);
            for dz in -deep..=deep {
                let nearby = (-down..=down).filter_map(|dy| grid.beside(y, dz, dy));
                nearby.for_each(|y| raise(&mut columns[reach..], row(y)));
            }
            tops.fill(0);
            (0..=2 * reach).for_each(|shift| raise(&mut tops, &columns[shift..]));
            for ((bond, top), edge) in bonds[1..].iter_mut().zip(&tops).zip(row(y)) {
                *bond = by_depth[usize::from(top - edge)];
            }
        }
        Ok(())
    })?;
    Ok(bonds)
}
