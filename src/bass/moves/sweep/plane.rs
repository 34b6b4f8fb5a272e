//! The moves of one row of an image. Costs are computed only for those that topology allows.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x8, prelude::*};

use super::{Offer, Sweep, is_better, widen};
use crate::Result;
use crate::bass::batch::{Record, total, totals};
use crate::exec::{Executor, prefetch};
use crate::image::Quad;
use crate::labels::Lattice;
use crate::space::AXIAL_AGREEMENT;
use crate::space::plane::{self, Move, Moves, Rows, SPAN};
use crate::stats::Tally;

pub struct Kernel<'a>(pub &'a Sweep<'a>);

/// A worker's lists for one span of one row, with an entry for each of its moves.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Lists {
    pixels: [Quad; Moves::CAPACITY],
    positions: [f32; Moves::CAPACITY],
    /// The cost that the move saves, in parts.
    records: [Record; Moves::CAPACITY],
    gains: [f32; Moves::CAPACITY],
    from: [u32; Moves::CAPACITY],
    /// The moves that gain anything.
    winners: [u32; Moves::CAPACITY],
    /// For each column, the gain of the best move made so far.
    best: [f32; SPAN],
    moves: Moves,
}

impl Kernel<'_> {
    pub fn run(
        &self,
        exec: &Executor,
        lattice: &mut Lattice,
        tallies: &mut [Tally],
    ) -> Result<usize> {
        let (vectors, width, quads) =
            (exec.vectors(), self.0.features.grid.width, self.0.features.quads());
        let mut lists: Vec<Lists> = crate::memory::zeroed(tallies.len())?;
        let mut workers: Vec<_> = tallies.iter_mut().zip(&mut lists).collect();
        plane::sweep(exec, lattice, &mut workers, |(tally, lists), y, above, row, below| {
            let mut moved = 0;
            for start in (0..width).step_by(SPAN).chain((1..width).step_by(SPAN)) {
                let (rows, columns) = ([above, &*row, below], start..width.min(start + SPAN));
                let winners = match vectors.level() {
                    Some(level) => {
                        dispatch!(level, simd => self.weigh_vector(simd, lists, y, rows, columns))
                    }
                    None => self.weigh_scalar(lists, y, rows, columns),
                };
                let zones = self.0.features.zones.as_deref();
                let winners = zones.map_or(winners, |zones| self.confine(zones, lists, winners, y));
                moved += vectors.run(
                    #[inline(always)]
                    || match quads {
                        1 => self.apply(lists, winners, tally, y, row, 1),
                        _ => self.apply(lists, winners, tally, y, row, quads),
                    },
                )?;
            }
            Ok(moved)
        })
    }

    pub fn offer(&self, lattice: &Lattice, x: usize, y: usize, to: u32) -> Option<Offer> {
        let rows = [0, 1, 2].map(|dy| lattice.framed_row(y + dy));
        let found = Move::to(rows, x, to)?;
        let saving = total(self.savings(found, y, rows[1][x + 1]));
        Some(Offer { saving, agreement: found.agreement as f32 / AXIAL_AGREEMENT as f32 })
    }

    fn savings(&self, found: Move, y: usize, from: u32) -> Record {
        let pixel = self.0.features.pixel(y * self.0.features.grid.width + found.x);
        let mut savings = self.0.costs.savings([from, found.to], [found.x, y, 0], pixel);
        self.adjust(&mut savings, found, y, from);
        savings
    }

    /// Adds the optional terms: the sampler's noise, and the correction for bonds or oblong pixels.
    #[inline(always)]
    fn adjust(&self, savings: &mut Record, found: Move, y: usize, from: u32) {
        if let Some(noise) = self.0.noise {
            savings[0] += noise.gumbel(found.x, y, found.to) - noise.gumbel(found.x, y, from);
        }
        if self.0.potts.corrects_moves() {
            self.0.potts.correct(savings, found, y);
        }
    }

    /// Drops the winners that would cross into another zone, and returns how many are left.
    fn confine(&self, zones: &[u32], lists: &mut Lists, winners: usize, y: usize) -> usize {
        let (width, mut kept) = (self.0.features.grid.width, 0);
        for winner in 0..winners {
            let found = lists.moves.get(lists.winners[winner] as usize);
            let (at, (dx, dy)) = (y * width + found.x, found.side());
            lists.winners[kept] = lists.winners[winner];
            kept += usize::from(zones[at] == zones[at + dy * width + dx - width - 1]);
        }
        kept
    }

    /// Lists the moves, works out each one's gain, and returns the number of winners.
    fn weigh_scalar(
        &self,
        lists: &mut Lists,
        y: usize,
        rows: Rows,
        columns: Range<usize>,
    ) -> usize {
        lists.moves.find_scalar(rows, columns);
        let mut winners = 0;
        for (index, found) in lists.moves.iter().enumerate() {
            let from = rows[1][found.x + 1];
            let savings = self.savings(found, y, from);
            lists.gains[index] = total(savings) + self.0.potts.step() * found.agreement as f32;
            (lists.from[index], lists.winners[winners]) = (from, index as u32);
            winners += usize::from(lists.gains[index] > 0.0);
        }
        winners
    }

    #[inline(always)]
    fn weigh_vector<S: Simd>(
        &self,
        simd: S,
        lists: &mut Lists,
        y: usize,
        rows: Rows,
        columns: Range<usize>,
    ) -> usize {
        let (pixels, quads) = (self.0.features.row(y), self.0.features.quads());
        lists.moves.find_vector(
            simd,
            rows,
            columns,
            #[inline(always)]
            |soon| prefetch(simd, pixels, soon.start * quads..soon.start * quads + soon.len()),
        );
        // The usual case gets code of its own, without the loops over channels.
        match quads {
            1 => self.price_vector(simd, lists, y, rows[1], 1),
            _ => self.price_vector(simd, lists, y, rows[1], quads),
        }
    }

    /// Computes each move's gain, and returns the number of winners. It uses several short loops,
    /// which the processor overlaps better than one long one.
    #[inline(always)]
    fn price_vector<S: Simd>(
        &self,
        simd: S,
        lists: &mut Lists,
        y: usize,
        row: &[u32],
        quads: usize,
    ) -> usize {
        let Lists { records, gains, from, winners, moves, pixels: picked, positions, .. } = lists;
        let (pixels, terms, lanes) =
            (self.0.features.row(y), &self.0.costs.terms[..], S::f32s::LEN);
        let labels = &row[1..][..pixels.len() / quads];
        for ((found, pixel), from) in moves.iter().zip(picked.iter_mut()).zip(from.iter_mut()) {
            (*from, *pixel) = (labels[found.x], pixels[found.x * quads]);
        }
        for first in (0..moves.len()).step_by(lanes) {
            moves.vectors(simd, first).0.store_slice(&mut positions[first..first + lanes]);
        }
        let (across, down) = (
            f32x4::load_array(simd, [1.0, 0.0, 1.0, 0.0]),
            f32x4::load_array(simd, [0.0, y as f32, y as f32, 0.0]),
        );
        let inputs = picked.iter().zip(positions.iter()).zip(from.iter());
        for ((found, record), ((pixel, &x), &from)) in
            moves.iter().zip(records.iter_mut()).zip(inputs)
        {
            let mut costs = [f32x8::splat(simd, 0.0); 2];
            for quad in 0..quads {
                let pixel = if quad == 0 { pixel } else { &pixels[found.x * quads + quad] };
                let values = (across * x + down).combine(widen(simd, pixel));
                for (cost, label) in costs.iter_mut().zip([from, found.to]) {
                    let terms = &terms[label as usize * quads + quad];
                    let offset = values - f32x8::load_array(simd, terms.mean);
                    let more = offset * offset * f32x8::load_array(simd, terms.weight);
                    *cost = if quad == 0 { more } else { *cost + more };
                }
            }
            *record = (costs[0] - costs[1]).to_array();
        }
        if self.0.noise.is_some() || self.0.potts.corrects_moves() {
            for ((found, savings), &from) in moves.iter().zip(records.iter_mut()).zip(from.iter()) {
                self.adjust(savings, found, y, from);
            }
        }
        let eights = gains.as_chunks_mut().0.iter_mut().zip(records.as_chunks().0);
        for (gains, records) in eights.take(moves.len().div_ceil(8)) {
            *gains = totals(simd, records);
        }
        let mut count = 0;
        let offsets = S::u32s::from_fn(simd, |lane| lane as u32);
        for first in (0..moves.len()).step_by(lanes) {
            let gain = S::f32s::from_slice(simd, &gains[first..first + lanes])
                + moves.vectors(simd, first).1 * self.0.potts.step();
            gain.store_slice(&mut gains[first..first + lanes]);
            let indices = offsets + first as u32;
            let wins = gain.simd_gt(0.0) & indices.simd_lt(moves.len() as u32);
            indices.compress(wins).store_slice(&mut winners[count..count + lanes]);
            count += wins.to_bitmask().count_ones() as usize;
        }
        count
    }

    /// Makes each pixel's best move.
    #[inline(always)]
    fn apply(
        &self,
        lists: &mut Lists,
        winners: usize,
        tally: &mut Tally,
        y: usize,
        row: &mut [u32],
        quads: usize,
    ) -> Result<usize> {
        let Lists { gains, from, winners: indices, best, moves, .. } = lists;
        let (pixels, mut moved) = (self.0.features.row(y), 0);
        for &index in &indices[..winners] {
            let (found, gain) = (moves.get(index as usize), gains[index as usize]);
            let (label, best) = (&mut row[found.x + 1], &mut best[found.x % SPAN]);
            if is_better((gain, found.to), from[index as usize], (*best, *label)) {
                moved += usize::from(*label == from[index as usize]);
                *best = gain;
                let from = std::mem::replace(label, found.to);
                let pixel = pixels[found.x * quads..][..quads].iter().copied();
                tally.move_pixel((found.x, y, None), pixel, from, found.to)?;
            }
        }
        Ok(moved)
    }
}
