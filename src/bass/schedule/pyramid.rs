//! The image at halved resolutions, and the passage of labels between them.

use std::borrow::Cow;

use super::gaps::Gaps;
use super::reduction::halve;
use crate::bass::moves::{Engine, Lineage, Partition};
use crate::exec::Executor;
use crate::image::Features;
use crate::labels::{Lattice, NONE, fill_from_neighbours, make_valid};
use crate::{Result, memory};

/// The label of a pixel that is to take a neighbour's.
pub const MISSING: u32 = NONE - 1;

pub struct Layer<'a> {
    /// How often the image was halved.
    pub level: usize,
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
        let has_gaps = present < features.grid.pixels();
        Ok((present, has_gaps.then(|| Gaps::bridge(exec, features)).transpose()?))
    };
    exec.stage("pyramid", || {
        let (present, gaps) = bridge(image)?;
        let mut layers = vec![Layer { level: 0, features: Cow::Borrowed(image), present, gaps }];
        for level in 0..depth {
            let mut coarse = halve(exec, &layers[level].features, level + 1 == depth)?;
            coarse.mask =
                layers[level].gaps.as_ref().map(|gaps| memory::copy(&gaps.blocks)).transpose()?;
            let (present, gaps) = bridge(&mut coarse)?;
            layers.push(Layer { level: level + 1, features: Cow::Owned(coarse), present, gaps });
        }
        Ok(layers)
    })
}

impl Layer<'_> {
    /// Leaves out the pixels of row `y` whose block has no data.
    pub fn clear_gaps(&self, y: usize, row: &mut [u32]) {
        if let Some(Gaps { blocks, .. }) = &self.gaps {
            let pairs =
                row.chunks_mut(2).zip(&blocks[y / 2 * self.features.grid.width.div_ceil(2)..]);
            pairs.filter(|(_, present)| !**present).for_each(|(pair, _)| pair.fill(NONE));
        }
    }

    /// Makes a valid partition of any labels that `fill(y, row)` writes, `MISSING` among them.
    pub fn adopt(
        &self,
        exec: &Executor,
        lineage: &Lineage,
        fill: impl Fn(usize, &mut [u32]) + Sync,
    ) -> Result<Partition> {
        exec.stage("repair", || {
            let mut lattice = Lattice::from_rows(exec, self.features.grid, |y, row| {
                fill(y, row);
                self.clear_gaps(y, row);
            })?;
            fill_from_neighbours(exec, &mut lattice, MISSING)?;
            let lineage = lineage.of_pieces(&make_valid(exec, &mut lattice)?)?;
            Ok(Partition { lattice, lineage })
        })
    }

    /// Leaves out the pixels that were bridged on this layer.
    pub fn reopen_gaps(&self, engine: &mut Engine) -> Result<()> {
        self.gaps.as_ref().map_or(Ok(()), |gaps| engine.leave_out(&gaps.bridged))
    }

    /// Each label of the next coarser layer, spread over its block. Pixels of another zone than
    /// their block's take a neighbouring block's label, or else become new regions.
    pub fn enlarge(&self, exec: &Executor, coarse: Partition) -> Result<Partition> {
        if let Some(zones) = &self.features.zones {
            let (width, count) = (self.features.grid.width, coarse.lineage.0.len() as u32);
            return self.adopt(exec, &coarse.lineage, |y, row| {
                let zones_of = |y: usize| &zones[y * width..][..width];
                let (own, labels) = (zones_of(y), coarse.lattice.row(y / 2));
                let blocks = [y / 2, y.div_ceil(2).min(coarse.lattice.height() - 1)];
                let blocks = blocks.map(|y| (zones_of(2 * y), coarse.lattice.row(y)));
                for (x, label) in row.iter_mut().enumerate() {
                    *label = labels[x / 2];
                    if own[x] != blocks[0].0[x / 2 * 2] {
                        let next = x.div_ceil(2).min(labels.len() - 1);
                        let beside = [(blocks[0], next), (blocks[1], x / 2), (blocks[1], next)];
                        let offers =
                            beside.into_iter().filter(|&((zones, _), at)| zones[2 * at] == own[x]);
                        let mut offers = offers.map(|((_, labels), at)| labels[at]);
                        *label = offers.find(|&label| label != NONE).unwrap_or(count + own[x]);
                    }
                }
            });
        }
        let lattice = exec.stage("pyramid", || {
            Lattice::from_rows(exec, self.features.grid, |y, row| {
                let ((pairs, odd), labels) = (row.as_chunks_mut::<2>(), coarse.lattice.row(y / 2));
                pairs.iter_mut().zip(labels).for_each(|(pair, &label)| *pair = [label; 2]);
                odd.fill(labels[labels.len() - 1]);
            })
        })?;
        Ok(Partition { lattice, ..coarse })
    }
}
