//! Which earlier region each present one continues, so that ids can last through a video.

use crate::labels::NONE;
use crate::regions::Piece;
use crate::{Result, memory};

/// Each region's *ancestor*, the earlier region that it continues, or `NONE` if it is new. The
/// region is that ancestor's *heir*, and no ancestor has two.
pub struct Lineage(pub Vec<u32>);

impl Lineage {
    /// Each region as its own ancestor.
    pub fn founded(regions: usize) -> Result<Self> {
        Ok(Self(memory::collect(0..regions as u32)?))
    }

    /// The lineage after regions fall into `pieces`: the largest piece of each keeps its ancestor.
    pub fn of_pieces(&self, pieces: &[Piece]) -> Result<Self> {
        let mut largest: Vec<u32> = memory::zeroed(self.0.len())?;
        for piece in pieces {
            if let Some(area) = largest.get_mut(piece.label as usize) {
                *area = piece.area.max(*area);
            }
        }
        let ancestors = pieces.iter().map(|piece| match largest.get_mut(piece.label as usize) {
            Some(area) if *area == piece.area => {
                *area = 0;
                self.0[piece.label as usize]
            }
            _ => NONE,
        });
        Ok(Self(memory::collect(ancestors)?))
    }

    /// Appends a new part that was cut from `region`. The ancestor goes to the larger of the two.
    pub fn split(&mut self, region: usize, part_is_larger: bool) -> Result<()> {
        let ancestor =
            if part_is_larger { std::mem::replace(&mut self.0[region], NONE) } else { NONE };
        memory::push(&mut self.0, ancestor)
    }

    /// Whether an ancestor loses its heir if these two merge.
    #[inline]
    pub fn retires_one(&self, pair: [u32; 2]) -> bool {
        pair.iter().all(|&region| self.0[region as usize] != NONE)
    }

    /// A union continues the larger of its parts, unless that one is new.
    #[inline]
    pub fn merge(&mut self, into: usize, from: usize, from_is_larger: bool) {
        let (kept, other) = (self.0[into], self.0[from]);
        let takes_over = (kept == NONE) | (from_is_larger & (other != NONE));
        self.0[into] = if takes_over { other } else { kept };
    }
}
