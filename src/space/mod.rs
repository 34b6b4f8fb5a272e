//! Geometry: what counts as a neighbour, and which changes keep every region valid.
//!
//! A valid region is one piece, connected through the sides of its pixels, and encloses nothing but
//! left-out pixels and other zones. `plane` and `volume` each say which single pixels may move,
//! which regions may merge, and how to divide any labels into valid regions. The rest is shared.
//!
//! A pixel is a *simple point* of a region if it can join or leave it without changing its
//! topology. Its *agreement* is a weighted count of the neighbours that share its label. A *framed*
//! row has an extra `NONE` at each end.

mod cut;
mod repair;
mod rows;

pub mod plane;
pub mod volume;

use fearless_simd::prelude::*;

pub use cut::{Line, cut};
pub use repair::{fill_from_neighbours, make_valid, valid_pieces};
pub use rows::{RowRun, RunRows};

use crate::Result;
use crate::exec::Executor;
use crate::labels::Lattice;
use crate::union_find::UnionFind;

/// What a side neighbour with the same label adds to a pixel's agreement.
pub const AXIAL_AGREEMENT: u32 = 10;

/// Two regions that share a side, the lower label first. In an image a pair is listed once for each
/// connected stretch of its border. A pair with several must not merge, since the union would
/// enclose whatever lies between them.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Zeroable)]
pub struct Touch {
    pub pair: [u32; 2],
    /// Whether the stretch starts at a left-out pixel. If all of a pair's stretches do, it may
    /// merge however many there are, because each hole would then hold a left-out pixel.
    pub at_gap: bool,
}

/// Which regions touch, and which of those may merge. It is kept up to date through merges without
/// reading the pixels again.
pub trait Adjacency: Sized {
    fn find(exec: &Executor, lattice: &Lattice, regions: usize) -> Result<Self>;

    /// Renames each label to its entry of `renamed`, whose last entry is for `NONE`. Then calls
    /// `task` on parts of the list of touching pairs, in parallel.
    ///
    /// `pieces` is empty, or says which connected part of the mask and zones each region lies in.
    /// Regions of another part then count as left-out pixels.
    fn map_touches<R: Send>(
        &mut self,
        exec: &Executor,
        renamed: &[u32],
        pieces: &[u32],
        task: impl Fn(Vec<Touch>) -> Result<R> + Sync,
    ) -> Result<Vec<R>>;

    /// Whether the union of a pair is valid, given that its `Touch`es allow the merge.
    fn may_join(&mut self, pair: [u32; 2]) -> Result<bool>;

    /// Whether `speck` may join the union, in `sets`, that its neighbour `host` has joined since
    /// the pairs were listed.
    fn may_absorb(&mut self, speck: u32, host: u32, sets: &mut UnionFind) -> Result<bool>;

    /// Called when no listed pair may merge, to allow merges that the usual test is too strict for.
    /// `pairs` are all that touch. Returns whether it now lists more of them.
    fn relax(&mut self, pairs: impl ExactSizeIterator<Item = [u32; 2]>) -> Result<bool>;
}

/// The left neighbours, the labels and the right neighbours of every second pixel.
///
/// Even lanes come from the window's first half and odd lanes from its second, which needs no
/// shuffle. `lane_columns` gives the order.
#[inline(always)]
fn thirds<S: Simd>(simd: S, window: &[u32]) -> [S::u32s; 3] {
    let lanes = S::u32s::LEN;
    let is_even = S::u32s::from_fn(simd, |lane| lane as u32 % 2).simd_eq(0);
    let mut thirds = [S::u32s::splat(simd, 0); 3];
    for (shift, third) in thirds.iter_mut().enumerate() {
        let first = S::u32s::from_slice(simd, &window[shift..][..lanes]);
        *third =
            is_even.select(first, S::u32s::from_slice(simd, &window[shift + lanes - 1..][..lanes]));
    }
    thirds
}

#[inline(always)]
fn lane_columns<S: Simd>(simd: S) -> S::u32s {
    S::u32s::from_fn(simd, |lane| (lane + lane % 2 * (S::u32s::LEN - 1)) as u32)
}
