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
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid};
use crate::space::{AXIAL_AGREEMENT, Cube, kind_of};
use crate::{Result, memory};

tuned! {
    /// The log of a pixel's bond, if the edge map there is 1 below its highest value nearby.
    BOND_STEEPNESS = 20.0;
    /// The radius of "nearby", in pixels of the axis with the finest spacing.
    BOND_REACH = 2.0;
    /// See `bonds`.
    OUTER_SHARE = 0.2;
}
const MOST_LOG_BOND: f64 = 6.0;
/// The agreement that a pixel loses by lying on a straight border, if the pixels are square: that
/// of one side neighbour and two corner neighbours.
const FLAT_BORDER: f32 = 24.0;

pub struct Potts {
    /// The nats for one unit of agreement.
    pub step: f32,
    /// What each kind of neighbour adds to the agreement.
    pub weights: [u8; 8],
    /// A bond for each pixel, inside a frame like a lattice's. Empty without an edge map.
    bonds: Vec<f32>,
    /// For each row of a cube and each set of its three places, their weights. Empty without bonds.
    rows: Vec<[[f32; 4]; 8]>,
    grid: Grid,
}

/// The bonds of the nine framed rows around one, each with one entry of padding.
pub type Bonds<'a> = [&'a [f32]; 9];

impl Potts {
    pub fn new(exec: &Executor, model: &Model, features: &Features) -> Result<Self> {
        let grid = features.grid;
        let weights: [u8; 8] = std::array::from_fn(|kind| weight(&grid, kind));
        let step =
            model.potts as f32 / AXIAL_AGREEMENT as f32 * (FLAT_BORDER / flat_border(&weights));
        let bonds = match &features.edges {
            Some(edges) => bonds(exec, edges, grid, model.priors.edge_strength)?,
            None => Vec::new(),
        };
        let of_set = |row: usize, set: usize| {
            std::array::from_fn(|dx| {
                f32::from(weights[kind_of(3 * row + dx % 3)] * (set >> dx & 1) as u8)
            })
        };
        let rows = (0..if bonds.is_empty() { 0 } else { 9 })
            .map(|row| std::array::from_fn(|set| of_set(row, set)));
        Ok(Self { step, weights, rows: rows.collect(), bonds, grid })
    }

    /// The agreement that corresponds to one side neighbour in an image.
    pub fn side(&self) -> f32 {
        AXIAL_AGREEMENT as f32 * flat_border(&self.weights) / FLAT_BORDER
    }

    #[inline(always)]
    pub fn bonds_around(&self, y: usize) -> Option<Bonds<'_>> {
        let stride = self.grid.width + 2;
        let row = |framed: usize| &self.bonds[framed * stride..][..=stride];
        (!self.bonds.is_empty()).then(|| self.grid.rows_around(y).map(row))
    }

    /// The agreement, with bonds, that the pixel in column `x` gains by leaving the neighbours of the
    /// first cube for those of the second.
    #[inline(always)]
    pub fn bonded_agreement(&self, bonds: &Bonds, x: usize, [left, joined]: [Cube; 2]) -> f32 {
        let mut sums = [0.0; 4];
        for row in if self.grid.is_volume { 0..9 } else { 3..6 } {
            let members = |cube: Cube| &self.rows[row][cube.0 as usize >> (3 * row) & 7];
            let (left, joined, bonds) = (members(left), members(joined), &bonds[row][x..x + 4]);
            sums = std::array::from_fn(|dx| sums[dx] + (joined[dx] - left[dx]) * bonds[dx]);
        }
        (sums[0] + sums[1] + sums[2]) * bonds[4][x + 1]
    }
}

fn weight(grid: &Grid, kind: usize) -> u8 {
    let square = |axis: usize| (kind >> axis & 1) as f64 * grid.spacing[axis] * grid.spacing[axis];
    let distance = (square(0) + square(1) + square(2)).sqrt();
    let exists = (1..1 << grid.axes()).contains(&kind);
    if exists { (f64::from(AXIAL_AGREEMENT) / distance + 0.5) as u8 } else { 0 }
}

/// The agreement that a pixel loses on a flat border, across the axis where that loss is greatest.
fn flat_border(weights: &[u8; 8]) -> f32 {
    let across = |axis: usize| {
        let beyond = (0..8usize).filter(|kind| kind >> axis & 1 == 1);
        beyond.map(|kind| u32::from(weights[kind]) << (kind.count_ones() - 1)).sum()
    };
    (0..3).map(across).fold(1, u32::max) as f32
}

/// A bond grows with the depth of the map below its top nearby. Beside a thin line that depth is
/// constant, and a border one pixel off would as soon leave the line as settle on it. So the bond
/// grows a little more where the top lies beyond half the radius.
fn bonds(exec: &Executor, edges: &[u8], grid: Grid, strength: f64) -> Result<Vec<f32>> {
    let [by_depth, by_rise] = [1.0, OUTER_SHARE.get()].map(|share| {
        std::array::from_fn::<_, 256, _>(|depth| {
            let log_bond = strength * BOND_STEEPNESS.get() * depth as f64 / 255.0;
            libm::expf((share * log_bond.min(MOST_LOG_BOND)) as f32)
        })
    });
    let width = grid.width;
    let mut bonds = memory::zeroed((grid.rows() + 2) * (width + 2) + 1)?;
    let rows = exec.task_len(grid.rows(), width);
    let strips = bonds[width + 2..][..grid.rows() * (width + 2)].chunks_mut(rows * (width + 2));
    exec.try_map(strips.enumerate(), |(strip, bonds): (_, &mut [f32])| {
        let mut far = Tops::new(edges, grid, BOND_REACH.get())?;
        let mut near = Tops::new(edges, grid, BOND_REACH.get() / 2.0)?;
        for (y, bonds) in (strip * rows..).zip(bonds.chunks_exact_mut(width + 2)) {
            let levels = far.of_row(y).iter().zip(near.of_row(y)).zip(&edges[y * width..]);
            for (bond, ((far, near), edge)) in bonds[1..].iter_mut().zip(levels) {
                *bond = by_depth[usize::from(far - edge)] * by_rise[usize::from(far - near)];
            }
        }
        Ok(())
    })?;
    Ok(bonds)
}

/// The highest level of an edge map within a radius of each pixel.
struct Tops<'a> {
    edges: &'a [u8],
    grid: Grid,
    reaches: [isize; 3],
    columns: Vec<u8>,
    tops: Vec<u8>,
}

impl<'a> Tops<'a> {
    fn new(edges: &'a [u8], grid: Grid, radius: f64) -> Result<Self> {
        let mut reaches = grid.spacing.map(|step| (radius / step).round() as isize);
        reaches[grid.axes()..].fill(0);
        let columns = memory::zeroed(grid.width + 2 * reaches[0] as usize)?;
        Ok(Self { edges, grid, reaches, columns, tops: memory::zeroed(grid.width)? })
    }

    fn of_row(&mut self, y: usize) -> &[u8] {
        let Self { edges, grid, reaches: [across, down, deep], columns, tops } = self;
        let raise = |tops: &mut [u8], by: &[u8]| {
            tops.iter_mut().zip(by).for_each(|(top, &by)| *top = by.max(*top))
        };
        columns.fill(0);
        for dz in -*deep..=*deep {
            for y in (-*down..=*down).filter_map(|dy| grid.beside(y, dz, dy)) {
                raise(&mut columns[*across as usize..], &edges[y * grid.width..][..grid.width]);
            }
        }
        tops.fill(0);
        (0..=2 * *across as usize).for_each(|shift| raise(tops, &columns[shift..]));
        tops
    }
}
