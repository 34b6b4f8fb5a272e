//! The Potts prior, which rewards neighbours that have the same label.
//!
//! With an edge map, the reward of two neighbours is multiplied by the bond of each. A bond is 1 on
//! a ridge of the map and wherever the map is level, and rises steeply down the slopes of a ridge.
//! So a border is drawn to the ridge, and elsewhere the channels decide as usual.

use super::Model;
use crate::bass::batch::Record;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::Features;
use crate::space::plane::{AXIAL_AGREEMENT, Move, RING, agreement};
use crate::{Result, memory};

tuned! {
    /// The log of the bond of a pixel whose map is lower by 1 than nearby.
    BOND_STEEPNESS = 20.0;
    /// "Nearby" is within so many pixels.
    BOND_REACH = 2.0;
}
const MOST_LOG_BOND: f64 = 6.0;

pub struct Potts {
    /// The nats for one unit of a move's agreement.
    step: f32,
    /// A bond for each pixel, inside a frame of one pixel. Empty without an edge map.
    bonds: Vec<f32>,
    stride: usize,
}

impl Potts {
    pub fn new(exec: &Executor, model: &Model, features: &Features) -> Result<Self> {
        let (step, stride) = (model.potts as f32 / AXIAL_AGREEMENT as f32, features.grid.width + 2);
        let bonds = match &features.edges {
            Some(edges) => bonds(exec, edges, features.grid.width, model.priors.edge_strength)?,
            None => Vec::new(),
        };
        Ok(Self { step, bonds, stride })
    }

    #[inline(always)]
    pub fn step(&self) -> f32 {
        self.step
    }

    #[inline(always)]
    pub fn has_bonds(&self) -> bool {
        !self.bonds.is_empty()
    }

    #[cfg(test)]
    pub fn bond(&self, x: usize, y: usize) -> f32 {
        if self.has_bonds() { self.bonds[(y + 1) * self.stride + x + 1] } else { 1.0 }
    }

    /// Adds what the bonds change of a move's reward.
    #[inline(always)]
    pub fn add_bonds(&self, parts: &mut Record, found: Move, y: usize) {
        let window = &self.bonds[y * self.stride + found.x..][..2 * self.stride + 4];
        let [left, joined] = found.rings.map(|ring| &AGREEMENTS[usize::from(ring)]);
        let mut sums = [0.0; 4];
        for dy in 0..3 {
            let row: &[f32; 4] = window[dy * self.stride..].first_chunk().expect("a whole window");
            sums = std::array::from_fn(|dx| sums[dx] + (joined[dy][dx] - left[dy][dx]) * row[dx]);
        }
        let (own, plain) = (window[self.stride + 1], [found.agreement as f32, 0.0, 0.0, 0.0]);
        for dx in 0..4 {
            parts[dx] += self.step * (own * sums[dx] - plain[dx]);
        }
    }
}

/// For each ring, the agreement of each neighbour in it. A fourth column fills a vector.
static AGREEMENTS: [[[f32; 4]; 3]; 256] = {
    let (mut table, mut entry) = ([[[0.0; 4]; 3]; 256], 0);
    while entry < 8 * 256 {
        let (ring, position) = (entry / 8, entry % 8);
        let (dx, dy) = RING[position];
        table[ring][dy][dx] = ((ring as u32 >> position & 1) * agreement(position)) as f32;
        entry += 1;
    }
    table
};

fn bonds(exec: &Executor, edges: &[u8], width: usize, strength: f64) -> Result<Vec<f32>> {
    let (height, reach, steepness) =
        (edges.len() / width, BOND_REACH.get() as usize, BOND_STEEPNESS.get());
    let by_depth: [f32; 256] = std::array::from_fn(|depth| {
        libm::expf((strength * steepness * depth as f64 / 255.0).min(MOST_LOG_BOND) as f32)
    });
    let mut bonds = memory::zeroed((height + 2) * (width + 2) + 1)?;
    let rows = exec.task_len(height, width);
    let bands = bonds[width + 2..][..height * (width + 2)].chunks_mut(rows * (width + 2));
    exec.try_map(bands.enumerate(), |(band, bonds): (_, &mut [f32])| {
        let (mut columns, mut tops): (Vec<u8>, Vec<u8>) =
            (memory::zeroed(width + 2 * reach)?, memory::zeroed(width)?);
        let raise = |tops: &mut [u8], by: &[u8]| {
            tops.iter_mut().zip(by).for_each(|(top, &by)| *top = by.max(*top))
        };
        for (y, bonds) in (band * rows..).zip(bonds.chunks_exact_mut(width + 2)) {
            let row = |y: usize| &edges[y * width..][..width];
            columns.fill(0);
            (y.saturating_sub(reach)..height.min(y + reach + 1))
                .for_each(|y| raise(&mut columns[reach..], row(y)));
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
