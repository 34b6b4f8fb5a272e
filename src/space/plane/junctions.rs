//! Which regions may merge.
//!
//! Two regions can merge without enclosing anything when they share exactly one stretch of border.
//! Stretches end at junctions, the points where three or four borders meet. So those few points
//! describe the whole adjacency, and relabelling them keeps it up to date through merges.

use fearless_simd::{dispatch, prelude::*};

use crate::exec::Executor;
use crate::labels::{Lattice, NONE};
use crate::space::{Adjacency, Touch};
use crate::union_find::UnionFind;
use crate::{Result, memory};

/// The labels around a corner of four pixels, clockwise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Junction(pub [u32; 4]);

impl Junction {
    /// Whether three or four borders meet here.
    #[inline(always)]
    pub fn is_real(self) -> bool {
        self.sides().into_iter().map(|(a, b)| u32::from(a != b)).sum::<u32>() >= 3
    }

    #[inline(always)]
    fn sides(self) -> [(u32, u32); 4] {
        let [a, b, c, d] = self.0;
        [(a, b), (b, c), (c, d), (d, a)]
    }
}

/// The junctions of a label map, in one list for each strip of rows.
pub struct Junctions {
    strips: Vec<Vec<Junction>>,
    is_relaxed: bool,
    /// Every (region, neighbour) pair, sorted. Made only when needed.
    neighbours: Option<Vec<(u32, u32)>>,
}

impl Adjacency for Junctions {
    fn find(exec: &Executor, lattice: &Lattice, _: usize) -> Result<Self> {
        Ok(Self { strips: find_junctions(exec, lattice)?, is_relaxed: false, neighbours: None })
    }

    fn map_touches<R: Send>(
        &mut self,
        exec: &Executor,
        renamed: &[u32],
        pieces: &[u32],
        task: impl Fn(Vec<Touch>) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.neighbours = None;
        exec.try_map(&mut self.strips, |strip| task(relabel_junctions(strip, renamed, pieces)?))
    }

    /// In an image the number of stretches decides, and the caller has checked that.
    #[inline(always)]
    fn may_join(&mut self, _: [u32; 2]) -> Result<bool> {
        Ok(true)
    }

    /// If `speck` could merge with `host`, it still can unless it touches another part of the
    /// union.
    fn may_absorb(&mut self, speck: u32, host: u32, sets: &mut UnionFind) -> Result<bool> {
        if self.neighbours.is_none() {
            let junctions = self.strips.iter().flatten();
            let mut all = memory::with_capacity(4 * junctions.clone().count())?;
            let sides = junctions.flat_map(|junction| junction.sides());
            all.extend(sides.filter(|&(a, b)| a != b && a.max(b) != NONE));
            all.sort_unstable();
            self.neighbours = Some(all);
        }
        let (all, union) = (self.neighbours.as_deref().unwrap_or_default(), sets.find(host));
        let own = &all[all.partition_point(|&(from, _)| from < speck)..];
        let mut own = own.iter().take_while(|&&(from, _)| from == speck);
        Ok(own.all(|&(_, to)| to == host || sets.find(to) != union))
    }

    /// Replaces the junctions by an artificial one for each pair, so that every pair may merge.
    /// That includes pairs whose border is a closed loop, which only a mask can cause.
    ///
    /// This is safe. A region that touches neither a left-out pixel nor the image's edge always has
    /// a neighbour with which it shares just one stretch. So once no such pair is left, whatever a
    /// merge encloses holds a left-out pixel.
    fn relax(&mut self, pairs: impl ExactSizeIterator<Item = [u32; 2]>) -> Result<bool> {
        if std::mem::replace(&mut self.is_relaxed, true) {
            return Ok(false);
        }
        let mut junctions = memory::collect(pairs.map(|[a, b]| Junction([a, b, a, NONE])))?;
        junctions.sort_unstable_by_key(|junction| junction.0);
        self.strips = vec![junctions];
        Ok(true)
    }
}

/// Renames the labels, drops the points that are no longer junctions, and lists every stretch once.
/// The two ends of a stretch see its two labels in opposite clockwise order. It starts, and is
/// listed, at the end where the lower label comes first.
fn relabel_junctions(
    junctions: &mut Vec<Junction>,
    renamed: &[u32],
    pieces: &[u32],
) -> Result<Vec<Touch>> {
    let (all, last, mut kept) = (&mut junctions[..], renamed.len() - 1, 0);
    for index in 0..all.len() {
        let junction = Junction(all[index].0.map(|label| renamed[last.min(label as usize)]));
        all[kept] = junction;
        kept += usize::from(junction.is_real());
    }
    junctions.truncate(kept);
    let mut starts = memory::zeroed(3 * kept + 1)?;
    let mut count = 0;
    for junction in junctions {
        let mut at_gap = junction.0.iter().fold(false, |any, &label| any | (label == NONE));
        if !pieces.is_empty() {
            let around =
                junction.0.map(|label| pieces.get(label as usize).copied().unwrap_or(NONE));
            at_gap |= around != [around[0]; 4];
        }
        for (a, b) in junction.sides() {
            starts[count] = Touch { pair: [a, b], at_gap };
            // Read as signed, NONE is below every label, so this says a < b < NONE.
            count += usize::from(i64::from(a) < i64::from(b as i32));
        }
    }
    starts.truncate(count);
    if !pieces.is_empty() {
        starts.retain(|&Touch { pair: [a, b], .. }| pieces[a as usize] == pieces[b as usize]);
    }
    Ok(starts)
}

/// All the junctions in reading order, in one list for each strip. The frame counts as a region.
pub fn find_junctions(exec: &Executor, lattice: &Lattice) -> Result<Vec<Vec<Junction>>> {
    let level = exec.vectors().level();
    exec.try_map(exec.ranges(lattice.height() + 1, lattice.width()), |rows| {
        let mut junctions = Vec::new();
        let mut columns = memory::zeroed(lattice.width() + 18)?;
        for y in rows {
            let (above, below) = (lattice.framed_row(y), lattice.framed_row(y + 1));
            let count = match level {
                Some(level) => {
                    dispatch!(level, simd => columns_vector(simd, above, below, &mut columns))
                }
                None => columns_scalar(above, below, 0, &mut columns),
            };
            junctions.try_reserve(count)?;
            junctions.extend(columns[..count].iter().map(|&x| corner(above, below, x as usize)));
        }
        Ok(junctions)
    })
}

#[inline(always)]
fn corner(above: &[u32], below: &[u32], x: usize) -> Junction {
    Junction([above[x], above[x + 1], below[x + 1], below[x]])
}

#[inline(always)]
fn columns_scalar(above: &[u32], below: &[u32], first: usize, columns: &mut [u32]) -> usize {
    let mut count = 0;
    for x in first..above.len() - 1 {
        columns[count] = x as u32;
        count += usize::from(corner(above, below, x).is_real());
    }
    count
}

#[inline(always)]
fn columns_vector<S: Simd>(simd: S, above: &[u32], below: &[u32], columns: &mut [u32]) -> usize {
    let lanes = S::u32s::LEN;
    let offsets = S::u32s::from_fn(simd, |lane| lane as u32);
    let (mut x, mut count) = (0, 0);
    while let (Some(upper), Some(lower)) = (above.get(x..=x + lanes), below.get(x..=x + lanes)) {
        let (a, b) =
            (S::u32s::from_slice(simd, &upper[..lanes]), S::u32s::from_slice(simd, &upper[1..]));
        let (d, c) =
            (S::u32s::from_slice(simd, &lower[..lanes]), S::u32s::from_slice(simd, &lower[1..]));
        let (top, right, bottom, left) = (a.simd_ne(b), b.simd_ne(c), c.simd_ne(d), d.simd_ne(a));
        let real = (top & bottom & (left | right)) | (left & right & (top | bottom));
        (offsets + x as u32).compress(real).store_slice(&mut columns[count..count + lanes]);
        count += real.to_bitmask().count_ones() as usize;
        x += lanes;
    }
    count + columns_scalar(above, below, x, &mut columns[count..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::{Dice, is_valid_region};

    fn starts(mut strips: Vec<Vec<Junction>>, regions: usize) -> Vec<Touch> {
        let same: Vec<_> = (0..regions as u32).chain([NONE]).collect();
        strips.iter_mut().flat_map(|strip| relabel_junctions(strip, &same, &[]).unwrap()).collect()
    }

    fn stretches(strips: Vec<Vec<Junction>>, regions: usize) -> Vec<[u32; 2]> {
        starts(strips, regions).into_iter().map(|start| start.pair).collect()
    }

    #[test]
    fn one_stretch_means_that_the_union_is_valid() {
        let mut dice = Dice::new(7);
        for (_, vectors) in Vectors::available().into_iter().cycle().take(150) {
            let exec = Executor::new(Some(1)).with_vectors(vectors);
            let (lattice, regions) = dice.partition(5, 20, false);
            let stretches = stretches(find_junctions(&exec, &lattice).unwrap(), regions);
            for b in 0..regions as u32 {
                for a in 0..b {
                    let shared = stretches.iter().filter(|&&pair| pair == [a, b]).count();
                    assert_eq!(
                        shared == 1,
                        is_valid_region(&lattice, &[a, b]),
                        "{a}, {b} in {lattice:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn every_corner_where_three_borders_meet_is_found() {
        let mut dice = Dice::new(10);
        for (_, vectors) in Vectors::available().into_iter().cycle().take(40) {
            let exec = Executor::new(Some(1)).with_vectors(vectors);
            let (lattice, _) = dice.partition(6, 50, true);
            let corners = (0..=lattice.height()).flat_map(|y| {
                let (above, below) = (lattice.framed_row(y), lattice.framed_row(y + 1));
                (0..=lattice.width()).map(move |x| [above[x], above[x + 1], below[x + 1], below[x]])
            });
            let meet = |around: &[u32; 4]| {
                (0..4).filter(|&i| around[i] != around[(i + 1) % 4]).count() > 2
            };
            let expected: Vec<_> = corners.filter(meet).map(Junction).collect();
            assert_eq!(find_junctions(&exec, &lattice).unwrap().concat(), expected);
        }
    }

    #[test]
    fn a_pair_may_merge_if_all_its_stretches_start_at_gaps() {
        let (mut dice, exec) = (Dice::new(14), Executor::new(Some(1)));
        let mut along_several_stretches = 0;
        for _ in 0..400 {
            let (lattice, regions) = dice.partition(9, 9, true);
            let mut starts = starts(find_junctions(&exec, &lattice).unwrap(), regions);
            starts.sort_by_key(|start| start.pair);
            for same in starts.chunk_by(|a, b| a.pair == b.pair) {
                assert!(same[0].pair[0] < same[0].pair[1]);
                if same.len() == 1 || same.iter().all(|start| start.at_gap) {
                    assert!(is_valid_region(&lattice, &same[0].pair), "{same:?} in {lattice:?}");
                    along_several_stretches += usize::from(same.len() > 1);
                }
            }
        }
        assert!(along_several_stretches > 10);
        let at_the_edge = starts(vec![vec![Junction([0, 1, NONE, NONE])]], 2);
        assert_eq!(at_the_edge, [Touch { pair: [0, 1], at_gap: true }]);
    }
}
