//! Motion between two frames, by matching blocks of lightness.
//!
//! One shift for the whole frame comes first. A block departs from it only for a clearly better
//! match, so that plain and noisy areas move with the camera.

use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::{Result, memory};

const BLOCK: usize = 8;
/// How far from the last frame's shift the next is sought.
const REACH: isize = 5;
/// About as many blocks vote on the frame's shift.
const VOTERS: usize = 24;
/// How far a block may depart from the frame's shift.
const LOCAL_REACH: isize = 4;
/// What a departure must save, and what each pixel of it costs, in summed differences of a block.
const DEPARTURE_COST: u32 = 3 * (BLOCK * BLOCK) as u32;
const DISTANCE_COST: u32 = (BLOCK * BLOCK) as u32 / 4;

type Block = [u8; BLOCK * BLOCK];

/// (right, down), from the earlier frame to the later.
pub type Shift = [isize; 2];

/// The first channel, in halves of a CIELAB unit.
pub struct Lightness {
    pub height: usize,
    pub width: usize,
    values: Vec<u8>,
}

pub struct Motion {
    pub shift: Shift,
    /// The shift of each block of the later frame.
    blocks: Vec<Shift>,
    columns: usize,
}

impl Lightness {
    pub fn of(features: &Features) -> Result<Self> {
        let first = features.values.iter().step_by(features.quads());
        let values = first.map(|quad| (quad[0] / (UNIT as i16 / 2) + 28).clamp(0, 255) as u8);
        Ok(Self {
            height: features.height,
            width: features.width,
            values: memory::collect(values)?,
        })
    }

    /// The summed difference between the block at (x, y) and where `shift` says that it came from,
    /// if both lie inside the frame. Their means are matched first, since exposure may change.
    fn mismatch(&self, earlier: &Self, [x, y]: [usize; 2], shift: Shift) -> Option<u32> {
        let (from_x, from_y) = (x.checked_add_signed(-shift[0])?, y.checked_add_signed(-shift[1])?);
        (x.max(from_x) + BLOCK <= self.width && y.max(from_y) + BLOCK <= self.height)
            .then(|| difference(&self.block(x, y), &earlier.block(from_x, from_y)))
    }

    #[inline(always)]
    fn block(&self, x: usize, y: usize) -> Block {
        let mut block = [0; BLOCK * BLOCK];
        for (row, out) in (y..).zip(block.chunks_exact_mut(BLOCK)) {
            out.copy_from_slice(&self.values[row * self.width + x..][..BLOCK]);
        }
        block
    }
}

/// Kept apart from its caller, where the compiler would see rows and not vectorise it.
#[inline(never)]
fn difference(now: &Block, before: &Block) -> u32 {
    let mean = |block: &Block| {
        (block.iter().map(|&value| u32::from(value)).sum::<u32>() / block.len() as u32) as u8
    };
    let (gained, lost) =
        (mean(now).saturating_sub(mean(before)), mean(before).saturating_sub(mean(now)));
    let pairs = now
        .iter()
        .zip(before)
        .map(|(now, before)| (now.saturating_add(lost), before.saturating_add(gained)));
    pairs.map(|(now, before)| (i32::from(now) - i32::from(before)).unsigned_abs()).sum()
}

/// The shifts within `reach` of `centre`, each with its distance from it.
fn around(centre: Shift, reach: isize) -> impl Iterator<Item = (Shift, u32)> {
    let offsets = (-reach..=reach).flat_map(move |dy| (-reach..=reach).map(move |dx| (dx, dy)));
    offsets.map(move |(dx, dy)| ([centre[0] + dx, centre[1] + dy], (dx.abs() + dy.abs()) as u32))
}

impl Motion {
    pub fn between(
        exec: &Executor,
        earlier: &Lightness,
        later: &Lightness,
        expected: Shift,
    ) -> Result<Self> {
        let (columns, rows) = (later.width.div_ceil(BLOCK), later.height.div_ceil(BLOCK));
        let corner = |block: usize| [block % columns * BLOCK, block / columns * BLOCK];
        // A golden stride spreads the voters evenly whatever the number of columns.
        let voters: Vec<_> =
            (1..=VOTERS).map(|i| corner(i * 40_503 % 65_536 * (rows * columns) / 65_536)).collect();
        let support = |&(shift, distance): &(Shift, u32)| {
            let mismatches = voters.iter().filter_map(|&at| later.mismatch(earlier, at, shift));
            let (count, sum) =
                mismatches.fold((0, 0), |(count, sum), more| (count + 1, sum + more));
            // Among equal matches, as on a blank frame, the camera is taken to be slowing down.
            let speed = (shift[0].abs() + shift[1].abs()) as u32;
            if 3 * count < VOTERS as u32 { u32::MAX } else { sum / count + speed + distance }
        };
        let candidates = std::iter::once(([0, 0], 0)).chain(around(expected, REACH));
        let (shift, _) = candidates.min_by_key(support).expect("a candidate");

        let bands = exec.try_map(exec.ranges(rows * columns, 4 * BLOCK * BLOCK), |blocks| {
            memory::collect(blocks.map(|block| {
                match later.mismatch(earlier, corner(block), shift) {
                    Some(mismatch) if mismatch > 2 * DEPARTURE_COST => {
                        let cost = |(local, distance): (Shift, u32)| {
                            let mismatch = later.mismatch(earlier, corner(block), local)?;
                            Some((2 * mismatch + DEPARTURE_COST + DISTANCE_COST * distance, local))
                        };
                        let best = around(shift, LOCAL_REACH).filter_map(cost).min();
                        best.filter(|&(cost, _)| cost < mismatch).map_or(shift, |(_, local)| local)
                    }
                    _ => shift,
                }
            }))
        })?;
        let mut blocks = memory::concat(&bands)?;

        // The plainer parts of a moving object follow their neighbours on weaker evidence.
        for block in (0..blocks.len()).chain((0..blocks.len()).rev()) {
            let beside =
                [block.wrapping_sub(1), block + 1, block.wrapping_sub(columns), block + columns];
            let offers = beside
                .into_iter()
                .filter_map(|other| blocks.get(other))
                .filter(|&&other| other != shift);
            let mismatch = |shift| later.mismatch(earlier, corner(block), shift);
            if blocks[block] == shift
                && let Some((least, offer)) =
                    offers.filter_map(|&offer| Some((mismatch(offer)?, offer))).min()
                && Some(3 * least / 2 + DISTANCE_COST) < mismatch(shift)
            {
                blocks[block] = offer;
            }
        }
        Ok(Self { shift, blocks, columns })
    }

    /// Fills row `y` of the later frame with `earlier(x, y)` of where each pixel came from. What
    /// enters the frame repeats its edge.
    pub fn warp_row(
        &self,
        y: usize,
        height: usize,
        row: &mut [u32],
        earlier: impl Fn(usize, usize) -> u32,
    ) {
        let last = row.len() - 1;
        let blocks = row.chunks_mut(BLOCK).zip(&self.blocks[y / BLOCK * self.columns..]);
        for (block, (labels, [dx, dy])) in blocks.enumerate() {
            let from_y = y.saturating_add_signed(-dy).min(height - 1);
            for (x, label) in (block * BLOCK..).zip(labels) {
                *label = earlier(x.saturating_add_signed(-dx).min(last), from_y);
            }
        }
    }
}
