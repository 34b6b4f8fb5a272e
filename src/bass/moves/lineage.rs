//! Which earlier region each present one continues, so that ids can last through a video.

use crate::labels::{NONE, Piece};
use crate::{Result, memory};

/// An ancestor for each region, or `NONE` for a new one. No ancestor has two heirs.
pub struct Lineage(pub Vec<u32>);

impl Lineage {
    /// Each region as its own ancestor.
    pub fn founded(regions: usize) -> Result<Self> {
        Ok(Self(memory::collect(0..regions as u32)?))
    }

    /// The largest piece of each region is its heir.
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

    /// Adds the `parts` that were cut from `region`. Of all these, `heir` continues it.
    pub fn split(&mut self, region: usize, parts: usize, heir: usize) -> Result<()> {
        self.0.try_reserve(parts)?;
        self.0.resize(self.0.len() + parts, NONE);
        self.0.swap(region, heir);
        Ok(())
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

    /// Follows a numbering in which each union's first member comes before the later unions'.
    pub fn compact(&mut self, numbers: &[u32]) {
        let mut kept = 0;
        for (region, &number) in numbers.iter().enumerate() {
            self.0[kept] = self.0[region];
            kept += usize::from(number as usize == kept);
        }
        self.0.truncate(kept);
    }
}
