//! The moves of one row of a volume. The test of topology is slower than in an image, so the gain
//! of every move is computed first, and only the moves that gain are tested.

use std::ops::Range;

use fearless_simd::{dispatch, f32x4, f32x8, i32x4, prelude::*, u32x4, u32x8};

use super::{Offer, Sweep, is_better, widen};
use crate::bass::batch::{Record, total, totals};
use crate::exec::Executor;
use crate::labels::Lattice;
use crate::space::volume::{self, Candidates, Cube, SPAN, Window};
use crate::stats::Tally;
use crate::{Result, memory};

/// The agreement in a volume that corresponds to one side neighbour in an image.
const SIDE_AGREEMENT: f32 = 26.0;

pub struct Kernel<'a> {
    sweep: &'a Sweep<'a>,
    /// The Potts rewards for each row of a voxel's window. The lower half, negative, is for
    /// neighbours with the voxel's old label, and the upper half for those with its new label.
    rewards: [Record; 9],
    /// An upper bound on the Potts reward of any move.
    most_reward: f32,
}

/// One row, with what lies around it.
struct Row<'a> {
    y: usize,
    /// The row's plane, and its index within that plane.
    place: (usize, usize),
    labels: Window<'a>,
    bonds: Option<[&'a [f32]; 9]>,
}

/// A worker's lists for one span of one row, with an entry for each candidate.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Lists {
    /// The cost that the move saves, in parts.
    records: [Record; Candidates::CAPACITY],
    gains: [f32; Candidates::CAPACITY],
    rewards: [f32; Candidates::CAPACITY],
    /// The moves that gain anything and are allowed, and the label that each leaves.
    winners: [[u32; 2]; Candidates::CAPACITY],
    /// For each column, the gain of the best move made so far.
    best: [f32; SPAN],
    candidates: Candidates,
}

impl<'a> Kernel<'a> {
    pub fn new(sweep: &'a Sweep<'a>) -> Self {
        let (step, agreements) = (sweep.potts.step(), sweep.potts.agreements());
        let signed = |row: &[f32; 4]| std::array::from_fn(|i| row[i % 4] * [-step, step][i / 4]);
        let all = step * agreements.as_flattened().iter().sum::<f32>();
        let most_reward = if sweep.potts.has_bonds() { f32::INFINITY } else { all };
        Self { sweep, rewards: agreements.each_ref().map(signed), most_reward }
    }

    pub fn run(
        &self,
        exec: &Executor,
        lattice: &mut Lattice,
        tallies: &mut [Tally],
    ) -> Result<usize> {
        let (vectors, width) = (exec.vectors(), self.sweep.features.grid.width);
        let mut lists: Vec<Lists> = memory::zeroed(tallies.len())?;
        let mut workers: Vec<_> = tallies.iter_mut().zip(&mut lists).collect();
        volume::sweep(exec, lattice, &mut workers, |(tally, lists), y, window, own| {
            let mut moved = 0;
            for start in (0..width).step_by(SPAN).chain((1..width).step_by(SPAN)) {
                let (mut row, columns) = (self.row(y, window), start..width.min(start + SPAN));
                row.labels[4] = own;
                let winners = match vectors.level() {
                    Some(level) => {
                        dispatch!(level, simd => self.weigh_vector(simd, lists, &row, columns))
                    }
                    None => self.weigh_scalar(lists, &row, columns),
                };
                moved += vectors.run(
                    #[inline(always)]
                    || self.apply(lists, winners, tally, y, own),
                )?;
            }
            Ok(moved)
        })
    }

    pub fn offer(&self, lattice: &Lattice, x: usize, y: usize, to: u32) -> Option<Offer> {
        let row = self.row(y, volume::window(lattice, y));
        let labels = [row.labels[4][x + 1], to];
        let cubes = [to, labels[0]].map(|label| Cube::of(&row.labels, x, label));
        if !cubes.into_iter().all(Cube::is_simple) {
            return None;
        }
        let (agreements, mut agreement) = (self.sweep.potts.agreements(), 0.0);
        for place in 0..27 {
            let [joined, left] = cubes.map(|cube| (cube.0 >> place & 1) as f32);
            agreement += (joined - left) * agreements[place / 3][place % 3];
        }
        let from_bonds = total(self.rewards(&row, x, labels)) - self.sweep.potts.step() * agreement;
        let saving = total(self.savings(&row, x, labels)) + from_bonds;
        Some(Offer { saving, agreement: agreement / SIDE_AGREEMENT })
    }

    #[inline(always)]
    fn row<'b>(&'b self, y: usize, labels: Window<'b>) -> Row<'b> {
        let Sweep { features, potts, .. } = self.sweep;
        Row { y, place: features.grid.locate(y), labels, bonds: potts.bonds_around(y) }
    }

    /// Lists the candidates, works out each one's gain, and returns the number of winners.
    fn weigh_scalar(&self, lists: &mut Lists, row: &Row, columns: Range<usize>) -> usize {
        lists.candidates.find_scalar(&row.labels, columns);
        let mut winners = 0;
        for (index, (x, to)) in lists.candidates.iter().enumerate() {
            let from = row.labels[4][x + 1];
            let mut savings = self.savings(row, x, [from, to]);
            self.add_noise(&mut savings, x, row.y, [from, to]);
            lists.gains[index] = total(savings) + total(self.rewards(row, x, [from, to]));
            lists.winners[winners] = [index as u32, from];
            let cubes = || [from, to].map(|label| Cube::of(&row.labels, x, label));
            winners += usize::from(lists.gains[index] > 0.0 && self.allows(row, x, cubes()));
        }
        winners
    }

    /// The scalar twin of `savings_vector`.
    fn savings(&self, row: &Row, x: usize, labels: [u32; 2]) -> Record {
        let (Sweep { features, costs, .. }, (z, y)) = (self.sweep, row.place);
        costs.savings(labels, [x, y, z], features.pixel(row.y * features.grid.width + x))
    }

    /// The scalar twin of `rewards_vector`.
    fn rewards(&self, row: &Row, x: usize, labels: [u32; 2]) -> Record {
        let bond = |index: usize, dx: usize| row.bonds.map_or(1.0, |bonds| bonds[index][x + dx]);
        let mut parts = [0.0; 8];
        for (index, (others, rewards)) in row.labels.iter().zip(&self.rewards).enumerate() {
            for part in [0, 1, 2, 4, 5, 6] {
                if others[x + part % 4] == labels[part / 4] {
                    parts[part] += rewards[part] * bond(index, part % 4);
                }
            }
        }
        parts.map(|part| part * bond(4, 1))
    }

    #[inline(always)]
    fn add_noise(&self, savings: &mut Record, x: usize, y: usize, [from, to]: [u32; 2]) {
        if let Some(noise) = self.sweep.noise {
            savings[0] += noise.gumbel(x, y, to) - noise.gumbel(x, y, from);
        }
    }

    /// Whether the voxel is simple for the label that it leaves and the one that it joins, and
    /// stays in its zone.
    #[inline(always)]
    fn allows(&self, row: &Row, x: usize, [left, joined]: [Cube; 2]) -> bool {
        let (grid, is_simple) = (&self.sweep.features.grid, left.is_simple() & joined.is_simple());
        let Some(zones) = self.sweep.features.zones.as_ref().filter(|_| is_simple) else {
            return is_simple;
        };
        let ([dx, dy, dz], at) = (joined.side(), row.y * grid.width + x);
        zones[at] == zones[(grid.towards(row.y, dz, dy) * grid.width + x).wrapping_add_signed(dx)]
    }

    /// The vector twin of `weigh_scalar`. It uses several short loops, which the processor overlaps
    /// better than one long one.
    #[inline(always)]
    fn weigh_vector<S: Simd>(
        &self,
        simd: S,
        lists: &mut Lists,
        row: &Row,
        columns: Range<usize>,
    ) -> usize {
        let Lists { records, gains, rewards, winners, candidates, .. } = lists;
        candidates.find_vector(simd, &row.labels, columns);
        let (len, count) = (row.labels[4].len(), candidates.iter().len());
        let mut window = row.labels;
        window.iter_mut().for_each(|labels| *labels = &labels[..len]);
        // The usual cases get code of their own, without the loops over channels.
        match self.sweep.features.lanes {
            1 => self.savings_vector(simd, candidates, records, row, 1),
            4 => self.savings_vector(simd, candidates, records, row, 4),
            lanes => self.savings_vector(simd, candidates, records, row, lanes),
        }
        if self.sweep.noise.is_some() {
            for ((x, to), record) in candidates.iter().zip(records.iter_mut()) {
                self.add_noise(record, x, row.y, [window[4][x + 1], to]);
            }
        }
        add_up(simd, &records[..count.next_multiple_of(8)], gains);

        // Most moves lose more than any Potts reward could make up for, so drop those first.
        let mut hopefuls = 0;
        for (index, &gain) in gains[..count].iter().enumerate() {
            winners[hopefuls][0] = index as u32;
            hopefuls += usize::from(gain > -self.most_reward);
        }
        for ([index, from], record) in winners[..hopefuls].iter_mut().zip(records.iter_mut()) {
            let (x, to) = candidates.get(*index as usize);
            *from = window[4][x + 1];
            *record = match &row.bonds {
                _ if x + 4 > len => self.rewards(row, x, [*from, to]),
                None => self.rewards_vector(simd, &window, None, x, [*from, to]),
                bonds => self.rewards_vector(simd, &window, bonds.as_ref(), x, [*from, to]),
            };
        }
        add_up(simd, &records[..hopefuls.next_multiple_of(8)], rewards);
        let mut gainers = 0;
        for (hopeful, reward) in rewards[..hopefuls].iter().enumerate() {
            let gain = &mut gains[winners[hopeful][0] as usize];
            (*gain, winners[gainers]) = (*gain + reward, winners[hopeful]);
            gainers += usize::from(*gain > 0.0);
        }

        let mut kept = 0;
        for gainer in 0..gainers {
            let [index, from] = winners[gainer];
            let (x, to) = candidates.get(index as usize);
            let cubes = match x + 4 > len {
                true => [from, to].map(|label| Cube::of(&window, x, label)),
                false => Cube::of_two(simd, &window, x, [from, to]),
            };
            winners[kept] = [index, from];
            kept += usize::from(self.allows(row, x, cubes));
        }
        kept
    }

    #[inline(always)]
    fn savings_vector<S: Simd>(
        &self,
        simd: S,
        candidates: &Candidates,
        records: &mut [Record],
        row: &Row,
        lanes: usize,
    ) {
        let (pixels, terms) = (self.sweep.features.flat_row(row.y), &self.sweep.costs.terms[..]);
        let (quads, z, y) = (lanes.div_ceil(4), row.place.0 as f32, row.place.1 as f32);
        let vector = |values| f32x4::load_array(simd, values);
        let across = [vector([1.0, 0.0, 1.0, 0.0]), vector([0.0, 1.0, 0.0, 0.0])];
        let fixed = [vector([0.0, y, y, 0.0]), vector([z, z, y + z, 0.0])];
        let stride = quads.max(2);
        let own = row.labels[4];
        for ((x, to), record) in candidates.iter().zip(records) {
            let (from, mut costs) = (own[x + 1], [f32x8::splat(simd, 0.0); 2]);
            let terms = [from, to].map(|label| &terms[label as usize * stride..][..stride]);
            let column = f32x4::float_from(u32x4::splat(simd, x as u32).bitcast::<i32x4<S>>());
            for quad in 0..stride {
                let channels = match (quad < quads, lanes) {
                    (false, _) => vector([0.0; 4]),
                    (true, 1) => widen(simd, &[pixels[x], 0, 0, 0]),
                    (true, _) => widen(simd, &pixels.as_chunks().0[x * quads + quad]),
                };
                let place = across[quad.min(1)] * column + fixed[quad.min(1)];
                let values = place.combine(channels);
                for (cost, terms) in costs.iter_mut().zip(terms) {
                    let offset = values - f32x8::load_array(simd, terms[quad].mean);
                    let more = offset * offset * f32x8::load_array(simd, terms[quad].weight);
                    *cost = if quad == 0 { more } else { *cost + more };
                }
            }
            *record = (costs[0] - costs[1]).to_array();
        }
    }

    /// Not for the last column, since it reads four labels of each row.
    #[inline(always)]
    fn rewards_vector<S: Simd>(
        &self,
        simd: S,
        window: &Window,
        bonds: Option<&[&[f32]; 9]>,
        x: usize,
        [from, to]: [u32; 2],
    ) -> Record {
        let wanted: u32x8<S> = u32x4::splat(simd, from).combine(u32x4::splat(simd, to));
        let (zero, mut parts) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 0.0));
        for (index, (others, &rewards)) in window.iter().zip(&self.rewards).enumerate() {
            let others = u32x4::from_slice(simd, &others[x..x + 4]);
            let mut rewards = f32x8::load_array(simd, rewards);
            if let Some(bonds) = bonds {
                let bonds = f32x4::from_slice(simd, &bonds[index][x..x + 4]);
                rewards *= bonds.combine(bonds);
            }
            parts += others.combine(others).simd_eq(wanted).select(rewards, zero);
        }
        bonds.map_or(parts, |bonds| parts * bonds[4][x + 1]).to_array()
    }

    /// Makes each voxel's best move.
    #[inline(always)]
    fn apply(
        &self,
        lists: &mut Lists,
        winners: usize,
        tally: &mut Tally,
        row: usize,
        labels: &mut [u32],
    ) -> Result<usize> {
        let (features, mut moved) = (self.sweep.features, 0);
        let ((z, y), first) = (features.grid.locate(row), row * features.grid.width);
        for &[index, from] in &lists.winners[..winners] {
            let ((x, to), gain) =
                (lists.candidates.get(index as usize), lists.gains[index as usize]);
            let (label, best) = (&mut labels[x + 1], &mut lists.best[x % SPAN]);
            if is_better((gain, to), from, (*best, *label)) {
                moved += usize::from(*label == from);
                *best = gain;
                let from = std::mem::replace(label, to);
                tally.move_pixel((x, y, Some(z)), features.pixel(first + x), from, to)?;
            }
        }
        Ok(moved)
    }
}

/// The total of each record.
#[inline(always)]
fn add_up<S: Simd>(simd: S, records: &[Record], sums: &mut [f32]) {
    for (sums, records) in sums.as_chunks_mut().0.iter_mut().zip(records.as_chunks().0) {
        *sums = totals(simd, records);
    }
}
