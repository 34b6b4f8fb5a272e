//! The pieces of a label map: 4-connected in an image, 6-connected in a volume.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::exec::{Executor, Vectors};
use crate::image::Grid;
use crate::kernels::runs::{self, RunFinder};
use crate::labels::{Lattice, NONE, Run, for_each_contact};
use crate::union_find::UnionFind;
use crate::{Result, memory};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Piece {
    pub label: u32,
    pub area: u32,
}

/// Pieces, numbered in the reading order of their first pixels.
pub struct Pieces {
    pub list: Vec<Piece>,
    strips: Vec<Strip>,
}

/// Writes the labels of the row with this number.
type Fill<'a> = &'a (dyn Fn(usize, &mut [u32]) + Sync);

/// A group of rows. Its runs are connected into parts independently of all other rows.
struct Strip {
    rows: Range<usize>,
    runs: Vec<Run>,
    row_starts: Vec<usize>,
    /// Once the strips are joined, each run's piece instead.
    part_of_run: Vec<u32>,
    parts: usize,
    first_part: usize,
}

impl Strip {
    fn new(vectors: Vectors, grid: &Grid, rows: Range<usize>, fill: Fill) -> Result<Self> {
        let mut finder = RunFinder::new(vectors, grid.width)?;
        let mut framed = memory::filled(grid.width + 2, NONE)?;
        let (mut runs, mut row_starts) = (Vec::new(), memory::with_capacity(rows.len() + 1)?);
        row_starts.push(0);
        for y in rows.clone() {
            fill(y, &mut framed[1..=grid.width]);
            finder.append(&framed, &mut runs)?;
            row_starts.push(runs.len());
        }
        let has_row_above = |index| grid.beside(rows.start + index, 0, -1).is_some();
        let (part_of_run, parts) = connect(&runs, &row_starts, has_row_above)?;
        Ok(Self { rows, runs, row_starts, part_of_run, parts, first_part: 0 })
    }

    /// The runs of row `y`, and their entries of `part_of_run`.
    fn row(&self, y: usize) -> (&[Run], &[u32]) {
        let index = y - self.rows.start;
        let range = self.row_starts[index]..self.row_starts[index + 1];
        (&self.runs[range.clone()], &self.part_of_run[range])
    }
}

/// Finds the connected parts among some rows' runs. Returns each run's part, numbered in reading
/// order, and the number of parts.
///
/// Each run takes the provisional number (*strand*) of a run above it with the same label, or gets
/// a new one. Strands are joined only where two of them meet, which is rare. Apart from that, no
/// branch depends on the labels.
fn connect(
    runs: &[Run],
    row_starts: &[usize],
    has_row_above: impl Fn(usize) -> bool,
) -> Result<(Vec<u32>, usize)> {
    let mut strands = memory::filled(runs.len(), NONE)?;
    let (mut meetings, mut met, mut count) = (Vec::new(), 0, 0);
    let mut previous = 0..0;
    for (index, row) in row_starts.windows(2).map(|ends| ends[0]..ends[1]).enumerate() {
        if !has_row_above(index) {
            previous = 0..0;
        }
        let most = met + previous.len() + row.len();
        meetings.try_reserve(most.saturating_sub(meetings.len()))?;
        meetings.resize(most.max(meetings.len()), [0; 2]);

        let (earlier, own) = strands[..row.end].split_at_mut(row.start);
        let (above, below) = (&runs[previous.clone()], &runs[row.clone()]);
        let (inherited, meetings) = (&earlier[previous], &mut meetings[..]);
        for_each_contact(above, below, |i, j| {
            let offered =
                select_unpredictable(above[i].label == below[j].label, inherited[i], NONE);
            let (first, second) = (own[j].min(offered), own[j].max(offered));
            meetings[met] = [first, second];
            met += usize::from((second != NONE) & (first != second));
            own[j] = first;
        });
        for strand in own {
            let is_new = *strand == NONE;
            *strand = count.min(*strand);
            count += u32::from(is_new);
        }
        previous = row;
    }
    let mut sets = UnionFind::new(count as usize)?;
    for &[first, second] in &meetings[..met] {
        sets.join(first, second);
    }
    let (parts, count) = sets.into_numbers();
    strands.iter_mut().for_each(|strand| *strand = parts[*strand as usize]);
    Ok((strands, count))
}

impl Pieces {
    pub fn find(exec: &Executor, lattice: &Lattice) -> Result<Self> {
        Self::of_rows(exec, lattice.grid(), &|y, row| row.copy_from_slice(lattice.row(y)))
    }

    /// The pieces of labels that need not be stored.
    pub fn of_rows(exec: &Executor, grid: &Grid, fill: Fill) -> Result<Self> {
        let vectors = exec.vectors();
        let ranges = exec.ranges(grid.rows(), grid.width);
        let mut strips = exec.try_map(ranges, |rows| Strip::new(vectors, grid, rows, fill))?;
        let mut parts = 0;
        for strip in &mut strips {
            strip.first_part = parts;
            parts += strip.parts;
        }
        let mut sets = UnionFind::new(parts)?;
        let seams =
            strips.iter().map(|strip| (grid.beside(strip.rows.start, 0, -1), strip.rows.start));
        let planes = (grid.height..grid.rows()).map(|y| (grid.beside(y, -1, 0), y));
        for (earlier, later) in seams.chain(planes) {
            exec.checkpoint()?;
            let Some(earlier) = earlier else { continue };
            let [upper, lower] = [earlier, later].map(|y| &strips[y / strips[0].rows.len()]);
            let ((above, upper_parts), (below, lower_parts)) =
                (upper.row(earlier), lower.row(later));
            for_each_contact(above, below, |i, j| {
                if above[i].label == below[j].label {
                    let upper_part = upper.first_part as u32 + upper_parts[i];
                    sets.join(upper_part, lower.first_part as u32 + lower_parts[j]);
                }
            });
        }
        let (piece_of_part, count) = sets.into_numbers();
        exec.map(&mut strips, |strip| {
            let pieces = &piece_of_part[strip.first_part..];
            strip.part_of_run.iter_mut().for_each(|part| *part = pieces[*part as usize]);
        })?;
        drop(piece_of_part);
        let mut list = memory::with_capacity(count)?;
        for strip in &strips {
            exec.checkpoint()?;
            list.resize(count.min(strip.first_part + strip.parts), Piece::default());
            for (run, &piece) in strip.runs.iter().zip(&strip.part_of_run) {
                list[piece as usize].label = run.label;
                list[piece as usize].area += run.end - run.start;
            }
        }
        Ok(Self { list, strips })
    }

    /// The runs of row `y`, each with the number of its piece.
    pub fn row(&self, y: usize) -> impl Iterator<Item = (Run, u32)> + '_ {
        let strip = &self.strips[y / self.strips[0].rows.len()];
        let (runs, pieces) = strip.row(y);
        runs.iter().copied().zip(pieces.iter().copied())
    }

    /// Gives each piece the label `label_of(piece)`. `lattice` must be the one that they were found
    /// in.
    pub fn paint(
        &self,
        exec: &Executor,
        lattice: &mut Lattice,
        label_of: impl Fn(u32) -> u32 + Sync,
    ) -> Result<()> {
        let vectors = exec.vectors();
        lattice.edit_rows(exec, |y, row| {
            let runs = self.row(y).map(|(run, piece)| Run { label: label_of(piece), ..run });
            runs::paint(vectors, runs, row);
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Dice, neighbours};

    /// The piece of each pixel, by flooding from each unvisited one in reading order.
    fn flooded(lattice: &Lattice) -> Lattice {
        let (grid, mut pieces, mut count) = (*lattice.grid(), lattice.clone(), 0);
        let (label, mut seen) =
            (|at| lattice.row(at / grid.width)[at % grid.width], vec![false; grid.pixels()]);
        for start in (0..grid.pixels()).filter(|&at| label(at) != NONE) {
            let (mut stack, is_new) = (vec![start], !seen[start]);
            while let Some(at) = stack.pop() {
                if label(at) == label(start) && !seen[at] {
                    (seen[at], pieces.row_mut(at / grid.width)[at % grid.width]) = (true, count);
                    stack.extend(neighbours(grid, at, false));
                }
            }
            count += u32::from(is_new);
        }
        pieces
    }

    #[test]
    fn pieces_are_those_that_flooding_finds() {
        let palettes: [&[u32]; 4] = [&[0, 1], &[7, 7, NONE], &[0, 0, 0, 5, NONE], &[NONE]];
        let planes = [(1, 1), (1, 90), (90, 1), (150, 200)].map(|(h, w)| Grid::plane(h, w));
        let volumes = [(9, 1, 9), (9, 9, 1), (20, 30, 40)].map(|(d, h, w)| Grid::volume(d, h, w));
        for (grid, threads) in planes.into_iter().chain(volumes).flat_map(|it| [(it, 1), (it, 5)]) {
            for palette in palettes {
                let exec = Executor::new(Some(threads));
                let mut lattice = Lattice::from_rows(&exec, grid, |y, row| {
                    let mut dice = Dice::new(y as u64);
                    row.fill_with(|| palette[dice.below(palette.len())]);
                })
                .unwrap();
                let expected = flooded(&lattice);
                let pieces = Pieces::find(&exec, &lattice).unwrap();
                let mut list = vec![Piece::default(); pieces.list.len()];
                for y in 0..grid.rows() {
                    let pixels = lattice.row(y).iter().zip(expected.row(y));
                    for (&label, &piece) in pixels.filter(|&(&label, _)| label != NONE) {
                        list[piece as usize] = Piece { label, area: list[piece as usize].area + 1 };
                    }
                }
                assert_eq!(pieces.list, list);
                pieces.paint(&exec, &mut lattice, |piece| piece).unwrap();
                assert_eq!(lattice, expected);
            }
        }
    }
}
