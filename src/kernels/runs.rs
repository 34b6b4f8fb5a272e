//! Where the labels change along whole rows, found without a branch, and the runs between.

use crate::exec::{Vectors, vectorised};
use crate::labels::{Label, Lattice, NONE, Run};
use crate::{Result, memory};

/// For each byte, the places of its bits that are set.
static SET_BITS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte: usize = 1;
    while byte < 256 {
        let highest = byte.ilog2();
        table[byte] = table[byte - (1 << highest)];
        table[byte][byte.count_ones() as usize - 1] = highest;
        byte += 1;
    }
    table
};
/// Multiplying by this gathers the lowest bits of eight bytes in the top one.
const GATHER: u64 = 0x0102_0408_1020_4080;

/// For rows of up to some width.
pub struct Changes {
    vectors: Vectors,
    flags: Vec<[u8; 8]>,
    places: Vec<u32>,
}

impl Changes {
    pub fn new(vectors: Vectors, width: usize) -> Result<Self> {
        let (flags, places) = (memory::zeroed(width.div_ceil(8))?, memory::zeroed(width + 8)?);
        Ok(Self { vectors, flags, places })
    }

    /// The places where `row` differs from `other`, or lies beyond its end.
    pub fn between<L: Label>(&mut self, row: &[L], other: &[L]) -> &[u32] {
        let flags = &mut self.flags[..row.len().div_ceil(8)];
        flags.last_mut().into_iter().for_each(|last| *last = [0; 8]);
        flags.as_flattened_mut()[other.len()..row.len()].fill(1);
        let count = list_changes(self.vectors, row, other, flags, &mut self.places);
        &self.places[..count]
    }
}

vectorised!(
    fn list_changes<S: Simd, L: Label>(
        _: S,
        row: &[L],
        other: &[L],
        flags: &mut [[u8; 8]],
        places: &mut [u32],
    ) -> usize {
        let pairs = flags.as_flattened_mut().iter_mut().zip(row.iter().zip(other));
        pairs.for_each(|(flag, (a, b))| *flag = u8::from(a != b));
        let mut count = 0;
        for (first, &flags) in (0..).map(|group: u32| 8 * group).zip(&*flags) {
            let bits = (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as usize;
            let found = places[count..].first_chunk_mut::<8>().expect("room for eight");
            *found = std::array::from_fn(|lane| first + SET_BITS[bits][lane]);
            count += bits.count_ones() as usize;
        }
        count
    }
);

/// Finds the runs of one row after another.
pub struct RunFinder(Changes);

impl RunFinder {
    pub fn new(vectors: Vectors, width: usize) -> Result<Self> {
        Changes::new(vectors, width + 1).map(Self)
    }

    /// The labelled runs of row `y`, from left to right.
    #[inline]
    pub fn runs<'a>(
        &'a mut self,
        lattice: &'a Lattice,
        y: usize,
    ) -> impl Iterator<Item = Run> + 'a {
        self.runs_in(lattice.framed_row(y + 1))
    }

    /// As `runs`, for a row with its frame.
    #[inline]
    pub fn runs_in<'a>(&'a mut self, framed: &'a [u32]) -> impl Iterator<Item = Run> + 'a {
        let (left, row) = (&framed[..framed.len() - 1], &framed[1..]);
        let runs = self.0.between(left, row).windows(2).map(|ends| Run {
            start: ends[0],
            end: ends[1],
            label: row[ends[0] as usize],
        });
        runs.filter(|run| run.label != NONE)
    }

    /// Appends the labelled runs of a framed row.
    pub fn append(&mut self, framed: &[u32], runs: &mut Vec<Run>) -> Result<()> {
        runs.try_reserve(framed.len() - 2)?;
        runs.extend(self.runs_in(framed));
        Ok(())
    }
}

vectorised!(
    /// Writes `runs`, given from left to right, into a `row`, with `NONE` between them.
    pub fn paint<S: Simd, I: Iterator<Item = Run>>(_: S, runs: I, row: &mut [u32]) {
        let mut done = 0;
        for Run { start, end, label } in runs {
            let (start, end) = (start as usize, end as usize);
            if done < start {
                row[done..start].fill(NONE);
            }
            // One stroke covers most runs, and the next run paints over the excess.
            match row[start..].first_chunk_mut::<32>() {
                Some(stroke) if end - start <= stroke.len() => *stroke = [label; _],
                _ => row[start..end].fill(label),
            }
            done = end;
        }
        row[done..].fill(NONE);
    }
);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Executor;
    use crate::image::Grid;
    use crate::testing::Dice;

    #[test]
    fn a_row_is_its_longest_runs_painted_again() {
        let (mut dice, exec) = (Dice::new(1), Executor::new(Some(1)));
        for width in 1..200 {
            let mut row = Vec::new();
            while row.len() < width {
                let len = 1 + dice.below(50) / (1 + dice.below(9));
                row.resize(width.min(row.len() + len), [0, 1, 7, NONE][dice.below(4)]);
            }
            let fill = |_, own: &mut [u32]| own.copy_from_slice(&row);
            let lattice = Lattice::from_rows(&exec, Grid::plane(1, width), fill).unwrap();
            for (_, vectors) in Vectors::available() {
                let runs =
                    Vec::from_iter(RunFinder::new(vectors, width).unwrap().runs(&lattice, 0));
                assert_eq!(runs.len(), row.chunk_by(u32::eq).filter(|it| it[0] != NONE).count());
                let mut painted = vec![9; width];
                paint(vectors, runs.into_iter(), &mut painted);
                assert_eq!(painted, row);
            }
        }
    }
}
