//! The first round, which makes the cells and merges most of them.
//!
//! It runs in fixed *blocks*, each like a small image of its own. So its work stays in the cache, no
//! thread waits for another, and the result does not depend on their number.

use std::ops::Range;

use super::cells::Cells;
use crate::bass::Model;
use crate::bass::layers::{Layer, Lineage, Partition};
use crate::bass::moves::{Engine, Round};
use crate::bass::tuned::tuned;
use crate::buffer::Buffer;
use crate::exec::Executor;
use crate::image::Grid;
use crate::kernels::sheet::Lane;
use crate::labels::Lattice;
use crate::stats::Moments;
use crate::{Result, memory};

tuned! {
    /// The most pixels in a block.
    BLOCK_PIXELS = 20000.0;
}

/// The bytes that must be free for each pixel of a block: about twice what it needs.
const ROOM: usize = 300;

/// How many blocks there are along each axis.
struct Blocks {
    grid: Grid,
    counts: [usize; 3],
}

impl Blocks {
    /// The fewest blocks that are small enough, as near to cubes in space as they can be.
    fn new(grid: Grid) -> Self {
        let (lengths, mut counts) = (grid.lengths(), [1; 3]);
        let sides = |counts: [usize; 3]| [0, 1, 2].map(|axis| lengths[axis].div_ceil(counts[axis]));
        let most = BLOCK_PIXELS.get() as usize;
        while sides(counts).iter().product::<usize>() > most {
            let extent = |&axis: &usize| (sides(counts)[axis] - 1) as f64 * grid.spacing[axis];
            let longest = (0..3).max_by(|a, b| extent(a).total_cmp(&extent(b)));
            counts[longest.expect("three axes")] += 1;
        }
        Self { grid, counts }
    }

    fn len(&self) -> usize {
        self.counts.iter().product()
    }

    /// The ranges of (x, y, z) in a block. They are numbered in reading order.
    fn ranges(&self, block: usize) -> [Range<usize>; 3] {
        let [across, down, _] = self.counts;
        let place = [block % across, block / across % down, block / across / down];
        let start = |axis: usize, index: usize| {
            (index * self.grid.lengths()[axis]).div_ceil(self.counts[axis])
        };
        [0, 1, 2].map(|axis| start(axis, place[axis])..start(axis, place[axis] + 1))
    }

    /// The blocks that a row runs through, and its number within them.
    fn of_row(&self, row: usize) -> (Range<usize>, usize) {
        let ((z, y), [across, down, deep]) = (self.grid.locate(row), self.counts);
        let first = (z * deep / self.grid.depth * down + y * down / self.grid.height) * across;
        let [_, rows, planes] = self.ranges(first);
        (first..first + across, (z - planes.start) * rows.len() + y - rows.start)
    }
}

/// Makes the cells of each block, lets `first_round` merge them, and puts the blocks together.
pub fn start<'a>(
    exec: &'a Executor,
    layer: Layer<'a>,
    model: Model,
    cells: &Cells,
    first_round: impl Fn(&mut Engine) -> Result<()> + Sync,
) -> Result<Engine<'a>> {
    let (blocks, within_task) = (Blocks::new(layer.features.grid), exec.within_task());
    // One buffer holds every block's labels, since the heap would keep many small ones for good.
    let mut all = Buffer::<i16>::zeroed(blocks.grid.pixels())?;
    let mut rest = &mut all[..];
    let tasks = (0..blocks.len()).map(|block| {
        let pixels = blocks.ranges(block).iter().map(Range::len).product();
        (block, rest.split_off_mut(..pixels).expect("the blocks fill the grid"))
    });
    let run = |block: usize, kept: &mut [i16]| -> Result<_> {
        memory::require_room(ROOM * blocks.grid.pixels() / blocks.len())?;
        let (exec, part) = (&within_task(), layer.cropped(&blocks.ranges(block))?);
        let grid = part.features.grid;
        let (labels, count) = cells.find(exec.vectors(), &part.features)?;
        let lattice = Lattice::from_rows(exec, grid, |y, row| {
            row.copy_from_slice(&labels[y * grid.width..][..grid.width])
        })?;
        drop(labels);
        let cells = Partition { lattice, lineage: Lineage::founded(count)? };
        let mut engine = Engine::of_cells(exec, part, model.clone(), cells)?;
        first_round(&mut engine)?;
        for (y, row) in kept.chunks_exact_mut(grid.width).enumerate() {
            row.iter_mut()
                .zip(engine.lattice().row(y))
                .for_each(|(kept, &it)| *kept = Lane::of(it));
        }
        Ok((engine.round, engine.into_parts().1))
    };
    let parts = exec.stage("blocks", || {
        exec.try_map(tasks, |(block, labels)| {
            let (round, moments) = run(block, labels)?;
            Ok((round, &*labels, moments))
        })
    })?;

    let mut firsts = memory::zeroed(parts.len() + 1)?;
    (0..parts.len())
        .for_each(|block| firsts[block + 1] = firsts[block] + parts[block].2.regions() as u32);
    let widths = memory::collect((0..blocks.counts[0]).map(|block| blocks.ranges(block)[0].len()))?;
    let lattice = Lattice::from_rows(exec, blocks.grid, |y, mut row| {
        let (across, within) = blocks.of_row(y);
        for block in across {
            let width = widths[block % widths.len()];
            let labels = &parts[block].1[within * width..][..width];
            let out = row.split_off_mut(..labels.len()).expect("the blocks fill the row");
            // The label of a left-out pixel is the highest number, and stays so.
            out.iter_mut()
                .zip(labels)
                .for_each(|(out, label)| *out = label.label().saturating_add(firsts[block]));
        }
    })?;
    let corner = |block: usize| blocks.ranges(block).map(|range| range.start);
    let moments = parts.iter().enumerate().map(|(block, (.., moments))| (moments, corner(block)));
    let moments = Moments::joined(&layer.features, moments)?;
    let partition = Partition { lattice, lineage: Lineage::founded(moments.regions())? };
    let mut engine = Engine::with_moments(exec, layer, model, partition, moments)?;
    let total = |part: fn(&Round) -> usize| parts.iter().map(|(round, ..)| part(round)).sum();
    engine.round =
        Round { merges: total(|it| it.merges), moved: total(|it| it.moved), ..Round::default() };
    engine.sweeps = 1;
    Ok(engine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_small_and_fill_the_grid() {
        let thick = Grid::volume(9, 200, 200).with_spacing(&[50.0, 1.0, 1.0]).unwrap();
        for grid in [Grid::plane(161, 241), Grid::plane(1, 70_001), Grid::volume(61, 53, 70), thick]
        {
            let blocks = Blocks::new(grid);
            let pixels =
                |block: usize| blocks.ranges(block).iter().map(Range::len).product::<usize>();
            assert_eq!((0..blocks.len()).map(pixels).sum::<usize>(), grid.pixels());
            let most = BLOCK_PIXELS.get() as usize;
            assert!((0..blocks.len()).all(|block| (most / 3..=most).contains(&pixels(block))));
            for row in 0..grid.rows() {
                let (across, within) = blocks.of_row(row);
                let [columns, rows, planes] = blocks.ranges(across.end - 1);
                let found = (planes.start + within / rows.len(), rows.start + within % rows.len());
                assert_eq!((columns.end, found), (grid.width, grid.locate(row)));
            }
        }
    }
}
