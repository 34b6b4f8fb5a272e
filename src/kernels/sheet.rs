//! Labels laid out for sweeps.
//!
//! Each framed row is dealt into its even entries and then its odd ones. The pixels of a subset then
//! lie side by side, and so do their neighbours, so all are read with plain loads. With few enough
//! regions a label has 16 bits, and a vector holds twice as many.

use fearless_simd::SimdIntElement;

use crate::buffer::Buffer;
use crate::exec::{Executor, Vectors, vectorised};
use crate::image::Grid;
use crate::labels::{LabelRows, Lattice, NONE};
use crate::{Result, memory};

/// The most lanes of any vector.
pub const MOST_LANES: usize = 32;

/// A label, or a few bits, in a lane of a vector.
pub trait Lane: SimdIntElement + bytemuck::Pod + Send + Sync {
    const MAX: Self;
    /// Keeps the low bits.
    fn of(bits: u32) -> Self;
    fn unsigned(self) -> u32;
    /// As `unsigned`, but `NONE` stays `NONE`.
    fn label(self) -> u32;
}

macro_rules! lane {
    ($signed:ty, $unsigned:ty) => {
        impl Lane for $signed {
            const MAX: Self = Self::MAX;

            fn of(bits: u32) -> Self {
                bits as Self
            }

            fn unsigned(self) -> u32 {
                (self as $unsigned).into()
            }

            fn label(self) -> u32 {
                self.wrapping_add(1).unsigned().wrapping_sub(1)
            }
        }
    };
}
lane!(i16, u16);
lane!(i32, u32);

pub enum Sheet {
    Narrow(Dealt<i16>),
    Wide(Dealt<i32>),
}

pub struct Dealt<L> {
    pub grid: Grid,
    /// The length of half a row. What it has beyond the image is `NONE`.
    pub half: usize,
    /// One row of frame, and then those of the image.
    pub cells: Buffer<L>,
}

impl Sheet {
    /// The `labels`, which are below `count`, each spread over a `block` of `grid`.
    pub fn enlarged(
        exec: &Executor,
        labels: &dyn LabelRows,
        count: usize,
        (grid, block): (Grid, [usize; 3]),
    ) -> Result<Self> {
        Ok(match count <= usize::from(u16::MAX) {
            true => Self::Narrow(Dealt::new(exec, labels, grid, block)?),
            false => Self::Wide(Dealt::new(exec, labels, grid, block)?),
        })
    }

    pub fn of(exec: &Executor, lattice: &Lattice, count: usize) -> Result<Self> {
        Self::enlarged(exec, lattice, count, (*lattice.grid(), [1; 3]))
    }

    /// Writes the labels of row `y`, each plus `start`, which wraps around.
    pub fn read_row(&self, vectors: Vectors, y: usize, start: u32, out: &mut [u32]) {
        match self {
            Self::Narrow(dealt) => gather(vectors, dealt.row(y), start, out),
            Self::Wide(dealt) => gather(vectors, dealt.row(y), start, out),
        }
    }

    pub fn to_lattice(&self, exec: &Executor) -> Result<Lattice> {
        let vectors = exec.vectors();
        Lattice::from_rows(exec, *self.grid(), |y, row| self.read_row(vectors, y, 0, row))
    }
}

impl LabelRows for Sheet {
    fn grid(&self) -> &Grid {
        match self {
            Self::Narrow(Dealt { grid, .. }) | Self::Wide(Dealt { grid, .. }) => grid,
        }
    }

    fn framed<'a>(&'a self, vectors: Vectors, y: usize, room: &'a mut [u32]) -> &'a [u32] {
        let width = self.grid().width;
        (room[0], room[width + 1]) = (NONE, NONE);
        self.read_row(vectors, y, 0, &mut room[1..=width]);
        room
    }

    fn repeats(&self, y: usize) -> bool {
        match self {
            Self::Narrow(dealt) => dealt.row(y) == dealt.row(y + 1),
            Self::Wide(dealt) => dealt.row(y) == dealt.row(y + 1),
        }
    }
}

impl<L: Lane> Dealt<L> {
    fn new(exec: &Executor, labels: &dyn LabelRows, grid: Grid, block: [usize; 3]) -> Result<Self> {
        let (half, vectors) =
            (grid.width.div_ceil(2).next_multiple_of(MOST_LANES) + 1, exec.vectors());
        let mut cells = Buffer::zeroed((grid.rows() + 1) * 2 * half)?;
        let (frame, rows) = cells.split_at_mut(2 * half);
        frame.fill(L::of(NONE));
        let (len, width) = (exec.task_len(grid.rows(), 2 * half), labels.grid().width);
        exec.try_map(rows.chunks_mut(len * 2 * half).enumerate(), |(task, strip)| {
            let mut room = memory::zeroed(width + 2)?;
            let (mut source, mut own) = (usize::MAX, &[][..]);
            for (y, row) in (task * len..).zip(strip.chunks_exact_mut(2 * half)) {
                let block = grid.block_of_row(block, y);
                if std::mem::replace(&mut source, block) != block {
                    own = &labels.framed(vectors, block, &mut room)[1..=width];
                }
                deal(vectors, own, grid.width, row);
            }
            Ok(())
        })?;
        Ok(Self { grid, half, cells })
    }

    fn row(&self, y: usize) -> &[L] {
        &self.cells[(y + 1) * 2 * self.half..][..2 * self.half]
    }
}

/// The index in a dealt row, of this `half` length, of the entry `framed` of the framed row.
#[inline]
pub fn index(half: usize, framed: usize) -> usize {
    framed % 2 * half + framed / 2
}

vectorised!(
    /// Fills a row of `width` pixels. If there are fewer `labels`, each stands for two pixels.
    fn deal<S: Simd, L: Lane>(_: S, labels: &[u32], width: usize, row: &mut [L]) {
        let (odd_columns, even_columns) = row.split_at_mut(row.len() / 2);
        odd_columns[0] = L::of(NONE);
        odd_columns[1 + width / 2..].fill(L::of(NONE));
        even_columns[width / 2..].fill(L::of(NONE));
        let pairs = even_columns.iter_mut().zip(&mut odd_columns[1..=width / 2]);
        if labels.len() < width {
            pairs
                .zip(labels)
                .for_each(|((even, odd), &label)| (*even, *odd) = (L::of(label), L::of(label)));
        } else {
            pairs
                .zip(labels.as_chunks().0)
                .for_each(|((even, odd), &[a, b])| (*even, *odd) = (L::of(a), L::of(b)));
        }
        even_columns[(width - 1) / 2] =
            L::of(labels[if labels.len() < width { labels.len() - 1 } else { (width - 1) & !1 }]);
    }
);

vectorised!(
    fn gather<S: Simd, L: Lane>(_: S, row: &[L], start: u32, out: &mut [u32]) {
        let ((odd_columns, even_columns), (pairs, last)) =
            (row.split_at(row.len() / 2), out.as_chunks_mut::<2>());
        last.fill(even_columns[pairs.len()].label().wrapping_add(start));
        for (pair, (even, odd)) in pairs.iter_mut().zip(even_columns.iter().zip(&odd_columns[1..]))
        {
            *pair = [even.label().wrapping_add(start), odd.label().wrapping_add(start)];
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Dice;

    #[test]
    fn a_sheet_holds_its_lattice_or_an_enlargement() {
        let mut dice = Dice::new(27);
        for (case, (_, vectors)) in Vectors::available().into_iter().cycle().take(200).enumerate() {
            let (exec, is_volume) = (Executor::new(Some(1)).with_vectors(vectors), case % 3 == 0);
            let grid = dice.grid(if is_volume { 9 } else { 150 }, is_volume);
            let (count, small) = ([65_535, 65_536][case % 2], grid.reduced());
            let label =
                |x: usize, y: usize| [0, count as u32 - 1, NONE, 7, 40_000][(x * x + 3 * y) % 5];
            let fill =
                |y: usize, row: &mut [u32]| (0..).zip(row).for_each(|(x, out)| *out = label(x, y));
            let lattice = Lattice::from_rows(&exec, small, fill).unwrap();
            assert_eq!(
                Sheet::of(&exec, &lattice, count).unwrap().to_lattice(&exec).unwrap(),
                lattice
            );

            let block = grid.block();
            let found = Sheet::enlarged(&exec, &lattice, count, (grid, block))
                .unwrap()
                .to_lattice(&exec)
                .unwrap();
            for y in 0..grid.rows() {
                let expected =
                    (0..grid.width).map(|x| label(x / block[0], grid.block_of_row(block, y)));
                assert_eq!(found.row(y), Vec::from_iter(expected));
            }
        }
    }
}
