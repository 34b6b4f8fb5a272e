//! Cutting a region in two.
//!
//! A straight line may leave several pieces on either side. The largest piece beyond the line
//! becomes the far half. The largest connected piece of what remains becomes the near half, and
//! everything else joins the far half. Both halves are then connected. Only pieces that reach the
//! box around the region count, so that neither half can enclose the other.

use super::rows::{RowRun, RunRows};
use crate::image::Grid;
use crate::labels::Run;
use crate::regions::Bounds;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// A line, or in a volume a plane, across one axis.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub axis: usize,
    /// The first coordinate of the far side.
    pub at: u32,
}

/// The runs of one half of `region`, whose own runs are in reading order. Empty if the line misses.
pub fn cut(grid: Grid, region: &[RowRun], line: Line) -> Result<Vec<RowRun>> {
    // Here a run's label is its side: 0 near, 1 far.
    let mut rows = RunRows::with_capacity(grid, 2 * region.len())?;
    for &(y, Run { start, end, .. }) in region {
        let (plane, within) = grid.locate(y as usize);
        let middle = match line.axis {
            0 => line.at.clamp(start, end),
            axis if [within, plane][axis - 1] < line.at as usize => end,
            _ => start,
        };
        for (start, end, label) in [(start, middle, 0), (middle, end, 1)] {
            if start < end {
                rows.push(y, Run { start, end, label })?;
            }
        }
    }

    let runs = &rows.runs;
    let mut sets = UnionFind::new(runs.len())?;
    let mut crossings = memory::with_capacity(5 * runs.len())?;
    rows.for_each_link(|a, b| match runs[a].label == runs[b].label {
        true => _ = sets.join(a as u32, b as u32),
        false => crossings.push([a, b]),
    });
    if crossings.is_empty() {
        return Ok(Vec::new());
    }
    let (piece_of, count) = sets.into_numbers();
    let (mut pieces, mut whole) = (memory::filled(count, Piece::EMPTY)?, Piece::EMPTY);
    rows.for_each(|index, y, run| {
        let (bounds, area) = (Bounds::of_run(&grid, run, y as usize), run.end - run.start);
        pieces[piece_of[index] as usize].add(Piece { bounds, area, is_far: run.label == 1 });
    });
    pieces.iter().for_each(|&piece| whole.add(piece));
    let largest = |pieces: &[Piece], counts: &dyn Fn(usize) -> bool| {
        let reaches = |piece: &Piece| !whole.bounds.surrounds(&piece.bounds, grid.axes());
        let score = |&index: &usize| (reaches(&pieces[index]), pieces[index].area);
        (0..count).filter(|&index| counts(index)).max_by_key(score).expect("two sides") as u32
    };

    let far = largest(&pieces, &|piece| pieces[piece].is_far);
    let (mut sets, mut united) = (UnionFind::new(count)?, memory::filled(count, Piece::EMPTY)?);
    for [a, b] in crossings.into_iter().map(|runs| runs.map(|run| piece_of[run])) {
        if a != far && b != far {
            sets.join(a, b);
        }
    }
    (0..).zip(pieces).for_each(|(index, piece)| united[sets.find(index) as usize].add(piece));
    let near = largest(&united, &|piece| piece != far as usize && united[piece].area > 0);
    let mut half = memory::with_capacity(runs.len())?;
    rows.for_each(|index, y, run| {
        if sets.find(piece_of[index]) != near {
            half.push((y, run));
        }
    });
    Ok(half)
}

#[derive(Clone, Copy)]
struct Piece {
    bounds: Bounds,
    area: u32,
    is_far: bool,
}

impl Piece {
    const EMPTY: Self = Self { bounds: Bounds::EMPTY, area: 0, is_far: false };

    #[inline]
    fn add(&mut self, other: Self) {
        self.bounds.widen(other.bounds);
        (self.area, self.is_far) = (self.area + other.area, other.is_far);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::regions::RunFinder;
    use crate::testing::{Dice, assert_valid};

    #[test]
    fn both_halves_are_valid_whenever_the_line_meets_the_region() {
        let mut dice = Dice::new(9);
        for case in 0..600 {
            let grid = dice.grid(if case < 300 { 9 } else { 6 }, case >= 300);
            let (mut lattice, regions) = dice.partition_of(grid, case % 2 == 0);
            let mut finder = RunFinder::new(Vectors::widest(), lattice.width()).unwrap();
            let mut region = Vec::new();
            for y in 0..lattice.rows() {
                region.extend(
                    finder
                        .runs(&lattice, y)
                        .filter(|run| run.label == 0)
                        .map(|run| (y as u32, run)),
                );
            }
            let at = dice.below(6) as u32;
            let line = Line { axis: dice.below(grid.axes()), at };
            let pixels =
                region.iter().flat_map(|&(y, run)| (run.start..run.end).map(move |x| (x, y)));
            let beyond: Vec<_> = pixels
                .map(|(x, y)| at <= [x, y % grid.height as u32, y / grid.height as u32][line.axis])
                .collect();

            let half = cut(grid, &region, line).unwrap();
            assert_eq!(!half.is_empty(), beyond.contains(&true) && beyond.contains(&false));
            for &(y, run) in &half {
                lattice.row_mut(y as usize)[run.start as usize..run.end as usize]
                    .fill(regions as u32);
            }
            assert_valid(&lattice, regions + usize::from(!half.is_empty()));
        }
    }

    #[test]
    fn the_smaller_arm_of_a_horseshoe_stays_with_its_base() {
        let run = |y, start, end| (y, Run { start, end, label: 1 });
        let horseshoe = [run(0, 0, 6), run(1, 0, 3), run(1, 4, 6), run(2, 0, 1), run(2, 4, 5)];
        assert_eq!(
            cut(Grid::plane(3, 6), &horseshoe, Line { axis: 1, at: 1 }).unwrap(),
            [run(1, 0, 3), run(2, 0, 1)]
        );
    }
}
