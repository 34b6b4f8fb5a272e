//! The pairs of labels that touch in a volume, at a side, an edge or a corner.

use std::ops::Range;

use crate::exec::Executor;
use crate::hashing::slot;
use crate::labels::{BATCH, Lattice, NONE, differences};
use crate::{Result, memory};

/// A scan meets the same few pairs again and again, so it remembers the last ones.
const REMEMBERED: usize = 16_384;

/// A neighbour's label, and whether it shares a side, in one word.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
pub struct Link(u32);

impl Link {
    /// Stands for left-out voxels and the frame.
    pub const OUTSIDE: Self = Self::new(NONE, false);

    #[inline(always)]
    pub const fn new(label: u32, shares_side: bool) -> Self {
        Self(label << 1 | shares_side as u32)
    }

    /// For `OUTSIDE`, this is higher than any region's label.
    #[inline(always)]
    pub fn label(self) -> u32 {
        self.0 >> 1
    }

    #[inline(always)]
    pub fn shares_side(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Hands `take` each pair at least once, as its lower label and a link to the higher one.
pub fn touching(
    exec: &Executor,
    lattice: &Lattice,
    mut take: impl FnMut(Vec<(u32, Link)>) -> Result<()>,
) -> Result<()> {
    let strips: Vec<_> = exec.ranges(lattice.rows(), 2 * lattice.width()).collect();
    let vectors = exec.vectors();
    for strips in strips.chunks(exec.workers()) {
        let lists = exec.try_map(strips, |rows| {
            vectors.run(
                #[inline(always)]
                || scan(lattice, rows.clone()),
            )
        })?;
        lists.into_iter().try_for_each(&mut take)?;
    }
    Ok(())
}

#[inline(always)]
fn scan(lattice: &Lattice, rows: Range<usize>) -> Result<Vec<(u32, Link)>> {
    let mut seen = memory::filled(REMEMBERED, u64::MAX)?;
    let (mut found, mut fresh) = (Vec::new(), [(0, Link(0)); 16 * BATCH]);
    for y in rows {
        // A 2 x 2 bundle of rows: this one, the next, and the same two in the next plane.
        let rows =
            [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(dz, dy)| lattice.framed_beside(y, dz, dy));
        let (plane, within) = lattice.grid().locate(y);
        let len = rows[0].len();
        for wanted in (0..len - 1).step_by(BATCH - 1) {
            // The last batch is moved back so that it is full, which is faster to compare.
            let start = wanted.min(len.saturating_sub(BATCH + 1));
            let size = BATCH.min(len - 1 - start);
            let [a, b, c, d] = rows.map(|row| &row[start..=start + size]);
            let is_last = start + size == len - 1 && wanted + BATCH > len - 1;
            let new = u64::MAX << (wanted - start) & u64::MAX >> u32::from(!is_last);
            let mut count = 0;
            let mut list = std::convert::identity(
                #[inline(always)]
                |bits: u64, first: &[u32], second: &[u32], shares_side: bool| {
                    let mut bits = bits & new;
                    while bits != 0 {
                        let x = bits.trailing_zeros() as usize;
                        let (low, high) = (first[x].min(second[x]), first[x].max(second[x]));
                        let link = Link::new(high, shares_side);
                        let key = u64::from(low) << 32 | u64::from(link.0);

                        let before = std::mem::replace(&mut seen[slot(key, REMEMBERED)], key);
                        fresh[count] = (low, link);
                        count += usize::from((before != key) & (low != high));
                        bits &= bits - 1;
                    }
                },
            );
            let differ = std::convert::identity(
                #[inline(always)]
                |first: &[u32], second: &[u32]| differences(&first[..size], &second[..size]),
            );
            let (xa, xb) = (differ(a, &a[1..]), differ(b, &b[1..]));
            let (xc, xd) = (differ(c, &c[1..]), differ(d, &d[1..]));
            let (ab, ac, bd, cd) = (differ(a, b), differ(a, c), differ(b, d), differ(c, d));
            list(xa, a, &a[1..], true);
            list(ab, a, b, true);
            list(ac, a, c, true);
            if plane == 0 || within == 0 {
                list(u64::MAX >> (BATCH - size), a, lattice.framed_row(0), false);
            }
            // A diagonal pair needs listing only if both ends differ from the voxels between them.
            // Otherwise the two labels also touch more directly, and are listed there.
            let (front, top) = (xa & xb & ab & ab >> 1, xa & xc & ac & ac >> 1);
            let side = ab & ac & bd & cd;
            let corners = [xa & ab & ac, xb & ab & bd, xc & ac & cd, xd & bd & cd];
            let far = [xa & (ab & ac) >> 1, xb & (ab & bd) >> 1, xc & (ac & cd) >> 1];
            for (bits, first, second) in [
                (front, a, &b[1..]),
                (front, b, &a[1..]),
                (top, a, &c[1..]),
                (top, c, &a[1..]),
                (side, a, d),
                (side, b, c),
                (corners[0] & xd & (bd & cd) >> 1, a, &d[1..]),
                (corners[1] & far[2], b, &c[1..]),
                (corners[2] & far[1], c, &b[1..]),
                (corners[3] & far[0], d, &a[1..]),
            ] {
                list(bits, first, second, false);
            }
            found.try_reserve(count)?;
            found.extend_from_slice(&fresh[..count]);
        }
    }
    Ok(found)
}
