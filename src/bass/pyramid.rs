//! The image at halved resolutions, and the passage of labels between them.

use std::borrow::Cow;

use super::engine::Partition;
use super::gaps::Gaps;
use super::halving::halve;
use super::lineage::Lineage;
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE, Pieces, fill_from_neighbours, make_valid};
use crate::{Result, memory};

/// The label of a pixel that is to take a neighbour's.
pub const MISSING: u32 = NONE - 1;

pub struct Layer<'a> {
    /// With its gaps bridged, and its mask as it was.
    pub features: Cow<'a, Features>,
    /// The number of pixels with data.
    pub present: usize,
    pub gaps: Option<Gaps>,
}

/// The image, then `depth` halvings of it. Its left-out pixels are overwritten.
pub fn pyramid<'a>(
    exec: &Executor,
    image: &'a mut Features,
    depth: usize,
) -> Result<Vec<Layer<'a>>> {
    let bridge = |features: &mut Features| -> Result<_> {
        let present = features.present();
        let has_gaps = present < features.height * features.width;
        Ok((present, has_gaps.then(|| Gaps::bridge(exec, features)).transpose()?))
    };
    exec.stage("pyramid", || {
        let (present, gaps) = bridge(image)?;
        let mut layers = vec![Layer { features: Cow::Borrowed(image), present, gaps }];
        for level in 0..depth {
            let mut coarse = halve(exec, &layers[level].features, level + 1 == depth)?;
            coarse.mask =
                layers[level].gaps.as_ref().map(|gaps| memory::copy(&gaps.blocks)).transpose()?;
            let (present, gaps) = bridge(&mut coarse)?;
            layers.push(Layer { features: Cow::Owned(coarse), present, gaps });
        }
        Ok(layers)
    })
}

impl Layer<'_> {
    /// Labels every pixel of the blocks with data by `fill(y, row)`, and leaves out the others.
    fn lattice(&self, exec: &Executor, fill: impl Fn(usize, &mut [u32]) + Sync) -> Result<Lattice> {
        let (height, width) = (self.features.height, self.features.width);
        Lattice::from_rows(exec, height, width, |y, row| {
            fill(y, row);
            if let Some(Gaps { blocks, .. }) = &self.gaps {
                let pairs = row.chunks_mut(2).zip(&blocks[y / 2 * width.div_ceil(2)..]);
                pairs.filter(|(_, present)| !**present).for_each(|(pair, _)| pair.fill(NONE));
            }
        })
    }

    /// About `cells` regions with data, as square as the image allows.
    pub fn grid(&self, exec: &Executor, cells: f64) -> Result<Partition> {
        let (height, width) = (self.features.height, self.features.width);
        let in_frame = cells * (height * width) as f64 / self.present.max(1) as f64;
        let rows = libm::sqrt(in_frame * height as f64 / width as f64).min(in_frame);
        let rows = (rows.round() as usize).clamp(1, height);
        let columns = ((in_frame / rows as f64).ceil() as usize).clamp(1, width);
        // The cells lie like bricks in wavy courses; or borders would line up all through a plain area.
        let (course_of, column_of) = (cell_of(height, rows)?, cell_of(width, columns)?);
        let (tall, wide) = (height / rows, width / columns);
        let lift = |x: usize| (x / (2 * wide) % (2 * tall)).abs_diff(tall).min(tall - 1) as u32;
        let lifts = memory::collect((0..width).map(lift))?;
        let mut lattice = self.lattice(exec, |y, row| {
            for (x, (label, &lift)) in row.iter_mut().zip(&lifts).enumerate() {
                let course = course_of[y + lift as usize] as usize;
                let shift = course * 40_503 % 65_536 * wide / 65_536;
                *label = (course * columns) as u32 + column_of[x + shift];
            }
        })?;
        let count = if self.gaps.is_some() {
            let pieces = Pieces::find(exec, &lattice)?;
            pieces.paint(exec, &mut lattice, |piece| piece)?;
            pieces.list.len()
        } else {
            rows * columns
        };
        Ok(Partition { lattice, lineage: Lineage::founded(count)? })
    }

    /// Makes a valid partition of any labels that `fill(y, row)` writes, `MISSING` among them.
    pub fn adopt(
        &self,
        exec: &Executor,
        lineage: &Lineage,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Partition> {
        exec.stage("repair", || {
            let mut lattice = self.lattice(exec, fill)?;
            fill_from_neighbours(exec, &mut lattice, MISSING)?;
            let lineage = lineage.of_pieces(&make_valid(exec, &mut lattice)?)?;
            Ok(Partition { lattice, lineage })
        })
    }

    /// Each label of the next coarser layer, spread over its block.
    pub fn enlarge(&self, exec: &Executor, coarse: Partition) -> Result<Partition> {
        let lattice = exec.stage("pyramid", || {
            Lattice::from_rows(exec, self.features.height, self.features.width, |y, row| {
                let ((pairs, odd), labels) = (row.as_chunks_mut::<2>(), coarse.lattice.row(y / 2));
                pairs.iter_mut().zip(labels).for_each(|(pair, &label)| *pair = [label; 2]);
                odd.fill(labels[labels.len() - 1]);
            })
        })?;
        Ok(Partition { lattice, ..coarse })
    }
}

/// Which of `cells` each place along a side lies in. Shifted by up to a cell, it still meets them all.
fn cell_of(side: usize, cells: usize) -> Result<Vec<u32>> {
    let play = side / cells;
    let cell = |at: usize| (at.saturating_sub(play / 2) * cells / side).min(cells - 1) as u32;
    memory::collect((0..side + play).map(cell))
}
