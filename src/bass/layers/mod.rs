//! The image pyramid, and the transfer of labels between its layers.

mod crumbs;
mod gaps;
mod label_map;
mod lineage;
mod smoothing;

use std::borrow::Cow;
use std::ops::Range;

pub use crumbs::Crumbs;
use crumbs::label_without_crumbs;
use gaps::Gaps;
pub use label_map::LabelMap;
pub use lineage::Lineage;
pub use smoothing::smooth_noise;

use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::reduction::reduce;
use crate::labels::{Lattice, NONE};
use crate::space::{fill_from_neighbours, label_pieces, make_valid, open_holes};
use crate::{Result, memory};

/// The label of a pixel that is to take a neighbour's.
pub const MISSING: u32 = NONE - 1;
/// A user's label map is cleared of specks if it has more than `CROWDED` pieces for each superpixel
/// and their mean area is below `SPECK_AREA`. No piece of that area or more is a speck.
const CROWDED: usize = 4;
const SPECK_AREA: usize = 32;

/// Valid regions, numbered from 0.
pub struct Partition {
    pub lattice: Lattice,
    pub lineage: Lineage,
}

pub struct Layer<'a> {
    /// How many times the image was reduced.
    pub level: usize,
    /// The layer's image. Its gaps are bridged, but its mask still marks them.
    pub features: Cow<'a, Features>,
    /// The number of pixels with data.
    pub present: usize,
    pub gaps: Option<Gaps>,
    /// How many of its pixels along each axis form one pixel of the next coarser layer.
    pub block: [usize; 3],
}

/// The image reduced `depth` times, and the finer layers from the image itself on. Its left-out
/// pixels are overwritten.
pub fn pyramid<'a>(
    exec: &Executor,
    image: &'a mut Features,
    depth: usize,
) -> Result<(Layer<'a>, Vec<Layer<'a>>)> {
    let bridge = |features: &mut Features| -> Result<_> {
        let present = features.present();
        let has_gaps = present < features.grid.pixels();
        Ok((present, has_gaps.then(|| Gaps::bridge(exec, features)).transpose()?))
    };
    exec.stage("pyramid", || {
        let (present, gaps) = bridge(image)?;
        let (block, features) = (image.grid.block(), Cow::Borrowed(&*image));
        let mut layers = vec![Layer { level: 0, features, present, gaps, block }];
        for level in 0..depth {
            let mut coarse = reduce(exec, &layers[level].features, level + 1 == depth)?;
            coarse.mask =
                layers[level].gaps.as_ref().map(|gaps| memory::copy(&gaps.blocks)).transpose()?;
            let (present, gaps) = bridge(&mut coarse)?;
            let (block, features) = (coarse.grid.block(), Cow::Owned(coarse));
            layers.push(Layer { level: level + 1, features, present, gaps, block });
        }
        Ok((layers.remove(depth), layers))
    })
}

impl<'a> Layer<'a> {
    /// A layer in which no gap is bridged.
    pub fn unbridged(level: usize, features: Cow<'a, Features>) -> Self {
        Self {
            level,
            present: features.present(),
            gaps: None,
            block: features.grid.block(),
            features,
        }
    }

    /// The pixels within these ranges of (x, y, z). Those that are bridged count as data.
    pub fn cropped(&self, ranges: &[Range<usize>; 3]) -> Result<Layer<'static>> {
        let (mut features, [columns, rows, planes]) =
            (self.features.cropped(ranges)?, ranges.clone());
        let (mut mask, height) =
            (features.mask.take().unwrap_or_default(), self.features.grid.height);
        let rows = planes.flat_map(|z| rows.clone().map(move |y| z * height + y));
        for (y, mask) in rows.zip(mask.chunks_exact_mut(columns.len())) {
            let Some(blocks) = self.blocks_of_row(y) else { break };
            (columns.clone().zip(mask))
                .for_each(|(x, has_data)| *has_data = blocks[x >> (self.block[0] - 1)]);
        }
        features.mask = mask.contains(&false).then_some(mask);
        Ok(Layer::unbridged(self.level, Cow::Owned(features)))
    }

    /// Which of the blocks that row `y` runs through have data. `None` if there are no gaps.
    fn blocks_of_row(&self, y: usize) -> Option<&[bool]> {
        let (grid, block) = (self.features.grid, self.block);
        Some(
            &self.gaps.as_ref()?.blocks
                [grid.block_of_row(block, y) * grid.width.div_ceil(block[0])..],
        )
    }

    /// Leaves out the pixels of row `y` whose block has no data.
    fn clear_gaps(&self, y: usize, row: &mut [u32]) {
        if let Some(blocks) = self.blocks_of_row(y) {
            let pairs = row.chunks_mut(self.block[0]).zip(blocks);
            pairs.filter(|(_, present)| !**present).for_each(|(pair, _)| pair.fill(NONE));
        }
    }

    /// Leaves out the pixels that were bridged, and gives each connected piece of what remains its
    /// own label, unless it is a crumb. The regions stay valid, since a new hole holds none of their
    /// neighbours. Returns their areas if there were gaps.
    pub fn reopen_gaps(
        &mut self,
        exec: &Executor,
        lattice: &mut Lattice,
        lineage: &mut Lineage,
        crumbs: Crumbs,
    ) -> Result<Option<Vec<u32>>> {
        let Some(gaps) = self.gaps.take() else { return Ok(None) };
        exec.stage("gaps", || {
            for [x, y] in gaps.bridged.into_iter().flatten() {
                lattice.row_mut(y as usize)[x as usize] = NONE;
            }
            let pieces =
                label_without_crumbs(exec, &self.features, lattice, lineage.0.len(), crumbs)?;
            *lineage = lineage.of_pieces(&pieces)?;
            exec.checkpoint()?;
            memory::collect(pieces.iter().map(|piece| piece.area)).map(Some)
        })
    }

    /// Makes a valid partition from whatever labels `fill(y, row)` writes, which may be `MISSING`.
    pub fn adopt(
        &self,
        exec: &Executor,
        lineage: &Lineage,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Partition> {
        let (mut lattice, zones) = (self.filled(exec, fill)?, self.features.zones.as_deref());
        let pieces = exec.stage("repair", || make_valid(exec, &mut lattice, zones))?;
        Ok(Partition { lattice, lineage: lineage.of_pieces(&pieces)? })
    }

    fn filled(&self, exec: &Executor, fill: impl Fn(usize, &mut [u32]) + Sync) -> Result<Lattice> {
        exec.stage("repair", || {
            let mut lattice = Lattice::from_rows(exec, self.features.grid, |y, row| {
                fill(y, row);
                self.clear_gaps(y, row);
            })?;
            fill_from_neighbours(exec, &mut lattice, MISSING)?;
            Ok(lattice)
        })
    }

    /// Like `adopt`, for a user's labels and a fit of `count` regions. If the labels have far more
    /// pieces than that, the tiny pieces are filled like missing labels: as regions they would be
    /// slow and add no information. Returns `None` if every piece is tiny.
    pub fn adopt_without_specks(
        &self,
        exec: &Executor,
        count: usize,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Option<Partition>> {
        let (mut lattice, lineage) = (self.filled(exec, fill)?, Lineage(Vec::new()));
        let pieces = exec.stage("repair", || label_pieces(exec, &mut lattice))?;
        let zones = self.features.zones.as_deref();
        if pieces.len() <= (CROWDED * count).max(self.present / SPECK_AREA) {
            let pieces = exec.stage("repair", || open_holes(exec, &mut lattice, pieces, zones))?;
            return Ok(Some(Partition { lattice, lineage: lineage.of_pieces(&pieces)? }));
        }
        let least = SPECK_AREA.min(self.present / count / 2) as u32;
        if pieces.iter().all(|piece| piece.area < least) {
            return Ok(None);
        }
        lattice.edit_rows(exec, |y, row| {
            for (at, label) in (y * row.len()..).zip(row).filter(|(_, label)| **label != NONE) {
                // A neighbour's label might be from another zone, so with zones the specks of each
                // zone share one new label instead.
                let instead = zones.map_or(MISSING, |zones| pieces.len() as u32 + zones[at]);
                *label = if pieces[*label as usize].area < least { instead } else { *label };
            }
        })?;
        drop(pieces);
        let fill = |y: usize, row: &mut [u32]| row.copy_from_slice(lattice.row(y));
        self.adopt(exec, &lineage, fill).map(Some)
    }

    /// Upsamples the labels of the next coarser layer. A pixel whose zone differs from its block's
    /// takes the label of a neighbouring block in its zone, or else starts a new region.
    pub fn enlarge(&self, exec: &Executor, coarse: Partition) -> Result<Partition> {
        if let Some(zones) = &self.features.zones {
            return self
                .adopt(exec, &coarse.lineage, |y, row| self.enlarge_row(&coarse, zones, y, row));
        }
        let lattice =
            exec.stage("pyramid", || coarse.lattice.enlarged(exec, self.features.grid))?;
        Ok(Partition { lattice, ..coarse })
    }

    fn enlarge_row(&self, coarse: &Partition, zones: &[u32], y: usize, row: &mut [u32]) {
        let (grid, block, shift) = (self.features.grid, self.block, self.block[0] - 1);
        let zones_of = |y: usize| &zones[y * grid.width..][..grid.width];
        // The pixel's own row of blocks, and those of the pixels after it.
        let blocks = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(dz, dy)| {
            let row = grid.block_of_row(block, grid.towards(y, dz, dy));
            (zones_of(grid.rows_of_block(block, row)[0]), coarse.lattice.row(row))
        });
        for (x, (label, &zone)) in row.iter_mut().zip(zones_of(y)).enumerate() {
            *label = blocks[0].1[x >> shift];
            if zone != blocks[0].0[x >> shift << shift] {
                let columns = [x, (x + 1).min(grid.width - 1)].map(|x| x >> shift);
                let beside = blocks.iter().flat_map(|block| columns.map(|at| (block, at)));
                let offers = beside.filter(|&((zones, _), at)| zones[at << shift] == zone);
                let found = offers.map(|((_, labels), at)| labels[at]).find(|&label| label != NONE);
                *label = found.unwrap_or(coarse.lineage.0.len() as u32 + zone);
            }
        }
    }
}
