//! Which regions enclose a neighbour.
//!
//! A region can enclose only a neighbour whose box lies strictly inside its own. The list of pairs
//! shows those few, and a search among the pixels decides: it looks for a way from the neighbour to
//! the edge of the outer box. Nearly always a straight line is one.

use crate::exec::Executor;
use crate::image::Grid;
use crate::kernels::bounds::find_nested;
use crate::kernels::indices::{Indices, SPAN};
use crate::labels::{Lattice, NONE};
use crate::regions::{Bounds, Pairs};
use crate::{Result, memory};

/// The regions of a label map, some of which have been united.
pub struct Regions<'a> {
    pub lattice: &'a Lattice,
    /// For each label, one that it was united with, or itself. The ends of `pairs` lead to the names
    /// of their unions in one step, and other labels in several.
    pub parents: &'a [u32],
    pub bounds: &'a [Bounds],
    pub pairs: &'a Pairs,
}

/// Each (host, guest) such that the host encloses its neighbour, with the guest's box.
pub fn holes(
    exec: &Executor,
    lattice: &Lattice,
    count: usize,
    zones: Option<&[u32]>,
) -> Result<Vec<(u32, Bounds)>> {
    let pairs = &Pairs::touching(exec, lattice, count, zones)?;
    let bounds = &Bounds::of_regions(exec, lattice, count)?;
    let parents = &memory::collect(0..count as u32)?;
    let found = Regions { lattice, parents, bounds, pairs }.enclosures(exec, |_| true)?;
    memory::collect(found.into_iter().map(|[host, guest]| (host, bounds[guest as usize])))
}

impl Regions<'_> {
    /// Each (host, guest), in order, such that a host that `is_wanted` encloses its neighbour.
    pub fn enclosures(
        &self,
        exec: &Executor,
        is_wanted: impl Fn(u32) -> bool + Sync,
    ) -> Result<Vec<[u32; 2]>> {
        let (list, vectors) = (self.pairs.ends(), exec.vectors());
        let (Self { parents, bounds, .. }, axes) = (self, self.lattice.grid().axes());
        let parts = exec.try_map(list.chunks(exec.task_len(list.len(), 1)), |pairs| {
            let (mut suspects, mut nested) = (Vec::new(), Indices::default());
            for pairs in pairs.chunks(SPAN) {
                find_nested(vectors, pairs, parents, bounds, axes, &mut nested);
                for &index in nested.places() {
                    let [a, b] = pairs[usize::from(index)].map(|label| parents[label as usize]);
                    let is_outer = bounds[a as usize].first() < bounds[b as usize].first();
                    let [host, guest] = if is_outer { [a, b] } else { [b, a] };
                    if is_wanted(host) && !self.sees_out(host, guest) {
                        memory::push(&mut suspects, [host, guest])?;
                    }
                }
            }
            Ok(suspects)
        })?;
        let mut suspects = memory::concat(&parts)?;
        suspects.sort_unstable();
        suspects.dedup();
        let (mut flood, mut found) = (Flood::default(), Vec::new());
        for of_host in suspects.chunk_by(|a, b| a[0] == b[0]) {
            flood.begin(&bounds[of_host[0][0] as usize], axes)?;
            for &[host, guest] in of_host {
                if !flood.escapes(exec, self, host, self.first_pixel(guest))? {
                    memory::push(&mut found, [host, guest])?;
                }
            }
        }
        Ok(found)
    }

    fn first_pixel(&self, region: u32) -> [usize; 3] {
        let (Grid { width, height, .. }, bounds) =
            (self.lattice.grid(), &self.bounds[region as usize]);
        let ([_, _, z], row) = (bounds.lowest(), bounds.first() / width);
        [bounds.first() - row * width, row - z * height, z]
    }

    fn holds(&self, host: u32, [x, y, z]: [usize; 3]) -> bool {
        let mut label = self.lattice.row(z * self.lattice.height() + y)[x];
        while label != NONE && label != self.parents[label as usize] {
            label = self.parents[label as usize];
        }
        label == host
    }

    /// Whether a straight line from the guest's first pixel leaves the host's box without meeting it.
    fn sees_out(&self, host: u32, guest: u32) -> bool {
        let (start, bounds) = (self.first_pixel(guest), &self.bounds[host as usize]);
        (0..self.lattice.grid().axes()).any(|axis| {
            let is_free = |along: usize| {
                let mut pixel = start;
                pixel[axis] = along;
                !self.holds(host, pixel)
            };
            (bounds.lowest()[axis]..start[axis]).rev().all(is_free)
                || (start[axis] + 1..=bounds.highest()[axis]).all(is_free)
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Unseen,
    Waiting,
    Open,
    Shut,
}

/// Searches within one host's box. What one search learns serves the next.
#[derive(Default)]
struct Flood {
    lowest: [usize; 3],
    sides: [usize; 3],
    axes: usize,
    marks: Vec<Mark>,
    seen: Vec<usize>,
    stack: Vec<[usize; 3]>,
}

impl Flood {
    fn begin(&mut self, bounds: &Bounds, axes: usize) -> Result<()> {
        (self.lowest, self.axes) = (bounds.lowest(), axes);
        self.sides = [0, 1, 2].map(|axis| bounds.highest()[axis] + 1 - self.lowest[axis]);
        self.marks = memory::filled(self.sides.iter().product(), Mark::Unseen)?;
        Ok(())
    }

    /// Whether a path leads from `start` to a side of the box without entering the host.
    fn escapes(
        &mut self,
        exec: &Executor,
        map: &Regions,
        host: u32,
        start: [usize; 3],
    ) -> Result<bool> {
        let Self { lowest, sides, axes, marks, seen, stack } = self;
        let index = |[x, y, z]: [usize; 3]| (z * sides[1] + y) * sides[0] + x;
        let steps = if *axes == 3 { 0..27 } else { 9..18 };
        let mut outcome = Mark::Shut;
        stack.clear();
        memory::push(stack, [0, 1, 2].map(|axis| start[axis] - lowest[axis]))?;
        while let Some(at) = stack.pop() {
            match marks[index(at)] {
                Mark::Waiting => continue,
                Mark::Unseen if map.holds(host, [0, 1, 2].map(|i| at[i] + lowest[i])) => continue,
                Mark::Unseen if (0..*axes).all(|i| 0 < at[i] && at[i] + 1 < sides[i]) => {}
                known => {
                    outcome = if known == Mark::Shut { known } else { Mark::Open };
                    break;
                }
            }
            marks[index(at)] = Mark::Waiting;
            memory::push(seen, index(at))?;
            exec.checkpoint_at(seen.len())?;
            stack.try_reserve(27)?;
            let beside =
                |i: usize| [at[0] + i % 3, at[1] + i / 3 % 3, at[2] + i / 9].map(|it| it - 1);
            stack.extend(steps.clone().map(beside).filter(|&it| marks[index(it)] != Mark::Waiting));
        }
        seen.drain(..).for_each(|index| marks[index] = outcome);
        Ok(outcome == Mark::Open)
    }
}
