//! Taking pixels out of their regions.

use super::engine::Engine;
use super::lineage::Lineage;
use crate::labels::{NONE, Pieces, Run};
use crate::{Result, memory};

impl Engine<'_> {
    /// Leaves out the pixels at these (column, row), and gives each connected piece of what remains
    /// its own label. The regions stay valid, since any new hole holds a left-out pixel.
    pub fn leave_out(&mut self, pixels: &[Vec<[u32; 2]>]) -> Result<()> {
        self.contacts = None;
        self.exec.stage("gaps", || {
            for strip in pixels {
                self.exec.checkpoint()?;
                for [x, y] in strip.iter().map(|at| at.map(|coordinate| coordinate as usize)) {
                    let label = std::mem::replace(&mut self.lattice.row_mut(y)[x], NONE);
                    let run = Run { start: x as u32, end: x as u32 + 1, label };
                    self.statistics.move_run(self.features, y, run, NONE);
                }
            }
            self.label_pieces()
        })?;
        self.check();
        Ok(())
    }

    fn label_pieces(&mut self) -> Result<()> {
        let pieces = Pieces::find(self.exec, &self.lattice)?;
        let heirs = Lineage::founded(self.count())?.of_pieces(&pieces.list)?.0;
        let labels = labels_for(&heirs)?;
        self.statistics.resize(labels.len().max(self.count()))?;
        for y in 0..self.features.grid.rows() {
            for (run, piece) in pieces.row(y) {
                let label = labels[piece as usize];
                if label != run.label {
                    self.lattice.row_mut(y)[run.start as usize..run.end as usize].fill(label);
                    self.statistics.move_run(self.features, y, run, label);
                }
            }
            self.exec.checkpoint()?;
        }
        let mut ancestors = memory::zeroed(labels.len())?;
        for (&label, region) in labels.iter().zip(heirs) {
            ancestors[label as usize] =
                self.lineage.0.get(region as usize).copied().unwrap_or(NONE);
        }
        self.lineage = Lineage(ancestors);
        self.statistics.resize(labels.len())
    }
}

/// Numbers the pieces so that few pixels change: the largest piece of a region keeps the region's
/// label, if that is below the new count.
fn labels_for(heirs: &[u32]) -> Result<Vec<u32>> {
    let mut labels = memory::copy(heirs)?;
    let mut is_taken: Vec<bool> = memory::zeroed(heirs.len())?;
    for &label in labels.iter().filter(|&&label| (label as usize) < heirs.len()) {
        is_taken[label as usize] = true;
    }
    let free = (0..).zip(is_taken).filter(|&(_, is_taken)| !is_taken);
    let lacking = labels.iter_mut().filter(|label| **label as usize >= heirs.len());
    lacking.zip(free).for_each(|(label, (free, _))| *label = free);
    Ok(labels)
}
