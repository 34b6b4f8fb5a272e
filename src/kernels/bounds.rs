//! The box around a region.

use std::ops::Range;

use fearless_simd::{i32x8, prelude::*};

use super::indices::{Indices, SPAN};
use super::runs::RunFinder;
use crate::exec::{Executor, vectorised};
use crate::image::Grid;
use crate::labels::{Lattice, Run};
use crate::{Result, memory};

/// A further table costs as much as scanning `TABLE_WORK` pixels for each region, plus `LEAST_WORK`.
const TABLE_WORK: usize = 12;
const LEAST_WORK: usize = 50_000;

/// The lowest (x, y, z), the number of the first pixel, and the highest (x, y, z) negated. So the
/// box of a union is the least of each entry.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(32))]
pub struct Bounds([i32; 8]);

impl Bounds {
    pub const EMPTY: Self = Self([i32::MAX; 8]);

    pub fn of_regions(exec: &Executor, lattice: &Lattice, regions: usize) -> Result<Vec<Self>> {
        // Each worker fills a table of its own, as far as the pixels repay adding those up.
        let workers = (lattice.grid().pixels() / (TABLE_WORK * regions + LEAST_WORK))
            .clamp(1, exec.workers());
        let (mut tables, vectors) = (vec![Vec::new(); workers], exec.vectors());
        exec.try_map_with(
            &mut tables,
            exec.ranges(lattice.rows(), lattice.width()),
            |all, rows| {
                if all.is_empty() {
                    *all = memory::filled(regions, Self::EMPTY)?;
                }
                add_rows(
                    vectors,
                    all,
                    &mut RunFinder::new(vectors, lattice.width())?,
                    lattice,
                    rows,
                );
                Ok(())
            },
        )?;
        let united = tables.into_iter().filter(|all| !all.is_empty()).reduce(|mut all, more| {
            all.iter_mut().zip(more).for_each(|(own, more)| own.widen(more));
            all
        });
        Ok(united.unwrap_or_default())
    }

    #[inline]
    pub fn of_run(grid: &Grid, run: Run, row: usize) -> Self {
        let (z, y) = grid.locate(row);
        let (z, y, [start, end]) = (z as i32, y as i32, [run.start, run.end].map(|x| x as i32));
        let of_row = [0, y, z, (row * grid.width) as i32, 1, -y, -z, 0];
        let of_run = [start, 0, 0, start, -end, 0, 0, 0];
        Self(std::array::from_fn(|i| of_row[i] + of_run[i]))
    }

    #[inline]
    pub fn widen(&mut self, other: Self) {
        self.0 = std::array::from_fn(|i| self.0[i].min(other.0[i]));
    }

    pub fn lowest(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.0[axis] as usize)
    }

    pub fn highest(&self) -> [usize; 3] {
        [4, 5, 6].map(|axis| -self.0[axis] as usize)
    }

    /// The number, in reading order, of the region's first pixel.
    pub fn first(&self) -> usize {
        self.0[3] as usize
    }

    /// Whether this box reaches beyond the other at both ends of each of the first `axes`.
    pub fn surrounds(&self, other: &Self, axes: usize) -> bool {
        (0..axes).all(|i| self.0[i] < other.0[i] && self.0[4 + i] < other.0[4 + i])
    }

    /// Whether either box surrounds the other.
    #[inline(always)]
    fn are_nested<S: Simd>(simd: S, [a, b]: [&Self; 2], axes: usize) -> bool {
        let (a, b) = (i32x8::load_array_ref(simd, &a.0), i32x8::load_array_ref(simd, &b.0));
        let sides = 0x11 * ((1 << axes) - 1);
        (a.simd_lt(b).to_bitmask() & sides == sides) | (b.simd_lt(a).to_bitmask() & sides == sides)
    }
}

vectorised!(
    fn add_rows<S: Simd>(
        simd: S,
        all: &mut [Bounds],
        finder: &mut RunFinder,
        lattice: &Lattice,
        rows: Range<usize>,
    ) {
        let starts = i32x8::load_array(simd, [-1, 0, 0, -1, 0, 0, 0, 0]);
        let ends = i32x8::load_array(simd, [0, 0, 0, 0, -1, 0, 0, 0]);
        for y in rows {
            let of_row = i32x8::load_array(
                simd,
                Bounds::of_run(lattice.grid(), Run { start: 0, end: 0, label: 0 }, y).0,
            );
            for Run { start, end, label } in finder.runs(lattice, y) {
                let (own, of_run) = (
                    &mut all[label as usize].0,
                    of_row + (starts & start as i32) - (ends & end as i32),
                );
                *own = i32x8::load_array(simd, *own).min(of_run).to_array();
            }
        }
    }
);

vectorised!(
    /// Lists the pairs of which one box surrounds the other.
    pub fn find_nested<S: Simd>(
        simd: S,
        pairs: &[[u32; 2]],
        parents: &[u32],
        bounds: &[Bounds],
        axes: usize,
        found: &mut Indices,
    ) {
        let (mut masks, bounds) = ([0; SPAN / 64], &bounds[..parents.len()]);
        for (mask, pairs) in masks.iter_mut().zip(pairs.chunks(64)) {
            let mut bits = 0;
            for &[a, b] in pairs.iter().rev() {
                let boxes =
                    [&bounds[parents[a as usize] as usize], &bounds[parents[b as usize] as usize]];
                bits = bits << 1 | u64::from(Bounds::are_nested(simd, boxes, axes));
            }
            *mask = bits;
        }
        found.fill(64, pairs.len(), |index| masks[index]);
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn several_tables_give_the_boxes_that_one_does() {
        let [one, many] = [1, 4].map(|threads| Executor::new(Some(threads)));
        let fill =
            |y: usize, row: &mut [u32]| (0..).zip(row).for_each(|(x, it)| *it = (x + y as u32) / 9);
        let lattice = Lattice::from_rows(&one, Grid::plane(900, 500), fill).unwrap();
        let boxes = Bounds::of_regions(&many, &lattice, 156).unwrap();
        assert_eq!(boxes, Bounds::of_regions(&one, &lattice, 156).unwrap());
        assert_eq!([boxes[70].lowest(), boxes[70].highest()], [[0, 131, 0], [499, 638, 0]]);
    }

    #[test]
    fn every_width_finds_the_boxes_and_the_nesting_that_plain_loops_do() {
        let (mut dice, mut found) = (Dice::new(1), Indices::default());
        for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(60).enumerate() {
            let grid = dice.grid(20, case % 4 == 1);
            let (lattice, regions) = dice.partition_of(grid, case % 3 == 0);
            let mut boxes = vec![Bounds::EMPTY; regions];
            for y in 0..grid.rows() {
                for (start, &label) in (0..).zip(lattice.row(y)) {
                    let pixel = Bounds::of_run(&grid, Run { start, end: start + 1, label }, y);
                    boxes.get_mut(label as usize).into_iter().for_each(|it| it.widen(pixel));
                }
            }
            let exec = Executor::new(Some(1)).with_vectors(vectors);
            assert_eq!(Bounds::of_regions(&exec, &lattice, regions).unwrap(), boxes);

            let parents = Vec::from_iter(0..regions as u32);
            let pairs = parents.iter().flat_map(|&a| parents.iter().map(move |&b| [a, b]));
            let (pairs, axes) = (Vec::from_iter(pairs.take(SPAN)), grid.axes());
            find_nested(vectors, &pairs, &parents, &boxes, axes, &mut found);
            let nested = (0..pairs.len()).filter(|&at| {
                let [a, b] = pairs[at].map(|region| &boxes[region as usize]);
                a.surrounds(b, axes) || b.surrounds(a, axes)
            });
            assert!(nested.eq(found.places().iter().map(|&at| usize::from(at))));
        }
    }
}
