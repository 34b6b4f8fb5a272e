//! Which regions touch.
//!
//! `regions::borders` also measures and sorts the borders, and would make SLIC a quarter slower.

use std::hint::select_unpredictable;

use crate::exec::Executor;
use crate::hashing::slot;
use crate::image::Grid;
use crate::labels::{Pieces, Run, for_each_contact};
use crate::{Result, memory};

const RECENT_BITS: u32 = 11;

/// Every pair of regions that share a side, some more than once, in lists that are one task each.
pub struct Contacts(pub Vec<Vec<[u32; 2]>>);

impl Contacts {
    pub fn between(exec: &Executor, pieces: &Pieces, grid: &Grid) -> Result<Self> {
        let lists = exec.try_map(exec.ranges(grid.rows(), grid.width), |rows| {
            let (mut above, mut own, mut behind) = (Vec::new(), Vec::new(), Vec::new());
            read_row(pieces, rows.start.checked_sub(1), &mut above)?;
            let (mut list, mut found, mut recent) = (Vec::new(), Vec::new(), Recent::new());
            for y in rows {
                if grid.beside(y, 0, -1).is_none() {
                    above.clear();
                }
                read_row(pieces, Some(y), &mut own)?;
                read_row(pieces, grid.beside(y, -1, 0), &mut behind)?;
                let most = above.len() + behind.len() + 3 * own.len();
                if found.len() < most {
                    found = memory::zeroed(most + most / 2)?;
                }
                let mut count = 0;
                let mut note = |a: u32, b: u32| {
                    let is_new;
                    (found[count], is_new) = recent.meet(a, b);
                    count += usize::from(is_new);
                };
                for pair in own.windows(2) {
                    let touch = pair[0].end == pair[1].start;
                    note(select_unpredictable(touch, pair[0].label, pair[1].label), pair[1].label);
                }
                for_each_contact(&above, &own, |i, j| note(above[i].label, own[j].label));
                for_each_contact(&behind, &own, |i, j| note(behind[i].label, own[j].label));
                list.try_reserve(count)?;
                list.extend_from_slice(&found[..count]);
                std::mem::swap(&mut above, &mut own);
            }
            Ok(list)
        })?;
        Ok(Self(lists))
    }

    /// Gives each region its entry in `numbers`, and forgets the contacts inside a new region.
    pub fn renumber(&mut self, exec: &Executor, numbers: &[u32]) -> Result<()> {
        exec.map(&mut self.0, |list| {
            let (mut count, mut recent) = (0, Recent::new());
            for index in 0..list.len() {
                let [a, b] = list[index].map(|region| numbers[region as usize]);
                let is_new;
                (list[count], is_new) = recent.meet(a, b);
                count += usize::from(is_new);
            }
            list.truncate(count);
        })?;
        Ok(())
    }
}

/// The runs of row `y`, if there is one, labelled by piece.
fn read_row(pieces: &Pieces, y: Option<usize>, runs: &mut Vec<Run>) -> Result<()> {
    runs.clear();
    let Some(y) = y else { return Ok(()) };
    let row = pieces.row(y).map(|(run, label)| Run { label, ..run });
    runs.try_reserve(row.size_hint().0)?;
    runs.extend(row);
    Ok(())
}

/// A cache of the pairs seen lately. It filters out most repeats without a branch.
struct Recent([u64; 1 << RECENT_BITS]);

impl Recent {
    fn new() -> Self {
        Self([0; _])
    }

    /// The pair in rising order, and whether it is worth listing.
    #[inline(always)]
    fn meet(&mut self, a: u32, b: u32) -> ([u32; 2], bool) {
        let key = u64::from(a.min(b)) | u64::from(a.max(b)) << 32;
        let slot = slot(key, 1 << RECENT_BITS);
        let is_new = std::mem::replace(&mut self.0[slot], key) != key;
        ([key as u32, (key >> 32) as u32], is_new & (a != b))
    }
}
