//! The small cells from which a fit merges down.
//!
//! Each pixel joins its most similar neighbour, and then each small group does the same, as in
//! Borůvka's algorithm. So the cells follow the edges from the start. The image is cut into fixed
//! parts, each grouped on its own, so the cells do not depend on the number of threads.

mod links;
mod plane;
mod volume;

use links::Rule;

use super::pyramid::Layer;
use crate::bass::Model;
use crate::bass::moves::{Lineage, Partition};
use crate::exec::Executor;
use crate::labels::NONE;
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// A pass in which all groups take part multiplies their mean area by about this.
const GROWTH: f64 = 3.7;
/// Only groups below this share of the wanted area take part.
const SMALL: f64 = 0.6;

#[derive(Clone, Copy)]
struct Growth {
    passes: usize,
    /// After the first pass, only groups below this area join another.
    small: f32,
}

/// Cells with a mean of about `area` pixels.
pub fn cells(exec: &Executor, layer: &Layer, model: &Model, area: f64) -> Result<Partition> {
    let rule = &Rule::new(&layer.features, model);
    let passes = (libm::log(area) / libm::log(GROWTH) - 0.1).ceil() as usize;
    let growth = Growth { passes, small: (SMALL * area) as f32 };
    let (lattice, count) = match layer.features.grid.is_volume {
        true => volume::cells(exec, layer, rule, growth),
        false => plane::cells(exec, layer, rule, growth),
    }?;
    Ok(Partition { lattice, lineage: Lineage::founded(count)? })
}

/// Joins these pairs among `count` groups. Returns each group's new number, with a last entry of
/// `NONE`, and the new count.
fn unite(count: usize, pairs: impl Iterator<Item = [u32; 2]>) -> Result<(Vec<u32>, usize)> {
    let mut sets = UnionFind::new(count + 1)?;
    pairs.for_each(|[a, b]| _ = sets.join(a, b));
    let (mut numbers, sets) = sets.into_numbers();
    numbers[count] = NONE;
    Ok((numbers, sets - 1))
}

/// Turns groups into numbered cells, and returns their count. A group that `is_whole` becomes one
/// cell, and any other becomes one cell for each of its runs. Groups must be below `count`, and
/// every row must end with `NONE`.
#[inline(always)]
fn number(groups: &mut [u32], count: usize, is_whole: impl Fn(usize) -> bool) -> Result<u32> {
    let (mut cells, mut len) = (memory::filled(count + 1, NONE)?, 0);
    for (group, cell) in cells[..count].iter_mut().enumerate() {
        let is_whole = is_whole(group);
        *cell = if is_whole { len } else { NONE };
        len += u32::from(is_whole);
    }
    let mut before = NONE;
    for group in groups {
        let (old, cell) = (*group, cells[count.min(*group as usize)]);
        *group = cell;
        if cell == NONE && old != NONE {
            len += u32::from(old != before);
            *group = len - 1;
        }
        before = old;
    }
    Ok(len)
}

/// The first number of each part's cells, and then their total.
fn firsts(parts: &[(Vec<u32>, u32)]) -> Result<Vec<u32>> {
    let mut firsts = memory::zeroed(parts.len() + 1)?;
    (0..parts.len()).for_each(|part| firsts[part + 1] = firsts[part] + parts[part].1);
    Ok(firsts)
}
