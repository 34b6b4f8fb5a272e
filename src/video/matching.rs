//! Template matching: where a small window of one frame has moved to in the next.

use super::picture::{Picture, within};
use crate::exec::Executor;
use crate::kernels::pictures::{LEFT_OUT, SIDE, Window, difference, masked_difference};
use crate::labels::Lattice;
use crate::{Result, memory};

/// (right, down), from the earlier frame to the later.
pub type Shift = [i32; 2];

/// The most shifts that one search tries.
const MOST_TRIES: usize = 32;
/// The work of one search, as a number of pixels, for sizing parallel tasks.
const MATCH_WORK: usize = 100;
/// A tug's penalty stops growing at this distance in pixels, so that an object can move
/// differently from its background.
const MOST_STRAIN: i32 = 6;
const STEPS: [Shift; 4] = [[-1, 0], [1, 0], [0, -1], [0, 1]];
/// The mismatch of a window with no data to compare: that of a mediocre match.
const BLIND_MISMATCH: f32 = 6.0;

/// A smoothness term: the shift of something nearby, and the penalty for each pixel by which a
/// match differs from it.
#[derive(Clone, Copy)]
pub struct Tug {
    pub shift: Shift,
    pub strength: f32,
}

#[derive(Clone, Copy)]
pub struct Match {
    pub shift: Shift,
    pub mismatch: f32,
}

pub struct Template<'a> {
    later: &'a Picture,
    corner: [i32; 2],
    window: Window,
    /// A mask of the pixels that have extra weight, and that weight.
    own: Option<(Window, u32)>,
    /// The sum of the weights of all the bytes.
    weight: u32,
    has_gaps: bool,
}

impl<'a> Template<'a> {
    /// The window around `centre`, moved inwards until the `expected` shift keeps it in the frame.
    pub fn new(earlier: &Picture, later: &'a Picture, centre: [i32; 2], expected: Shift) -> Self {
        let corner = [(0, earlier.width), (1, earlier.height)].map(|(axis, len)| {
            let last = (len as i32 - SIDE as i32).max(0);
            let target = centre[axis] - SIDE as i32 / 2 + expected[axis];
            (target.min(last - 1).max(1) - expected[axis]).clamp(0, last)
        });
        let (window, has_gaps) = (earlier.window(corner), earlier.has_gaps || later.has_gaps);
        Self { later, corner, window, own: None, weight: size_of::<Window>() as u32, has_gaps }
    }

    /// Adds `more` to the weight of the pixels that have this `label`.
    pub fn favouring(mut self, lattice: &Lattice, label: u32, more: u32) -> Self {
        let mut mask = [LEFT_OUT; SIDE * SIDE];
        for (y, row) in (self.corner[1]..).zip(mask.as_chunks_mut::<SIDE>().0) {
            let labels = &lattice.row(within(y, lattice.height()))[self.corner[0] as usize..];
            for (pixel, &found) in row.iter_mut().zip(labels) {
                let is_own = found == label;
                *pixel = (u32::MAX * u32::from(is_own)).to_ne_bytes();
                self.weight += 4 * more * u32::from(is_own);
            }
        }
        Self { own: Some((mask, more)), ..self }
    }

    /// The weighted mean absolute difference of the bytes, at this shift.
    fn mismatch(&self, [dx, dy]: Shift) -> f32 {
        let found = self.later.window([self.corner[0] + dx, self.corner[1] + dy]);
        if !self.has_gaps {
            return self.weigh(&self.window, &found) as f32 / self.weight as f32;
        }
        let (mut before, mut after, mut seen) = (self.window, found, [[1; 4]; SIDE * SIDE]);
        for i in 0..SIDE * SIDE {
            let has_data = before[i] != LEFT_OUT && after[i] != LEFT_OUT;
            for pixel in [&mut before[i], &mut after[i], &mut seen[i]] {
                *pixel = if has_data { *pixel } else { LEFT_OUT };
            }
        }
        match self.weigh(&seen, &[LEFT_OUT; SIDE * SIDE]) {
            0 => BLIND_MISMATCH,
            weight => self.weigh(&before, &after) as f32 / weight as f32,
        }
    }

    fn weigh(&self, a: &Window, b: &Window) -> u32 {
        let own = |(mask, more): &(Window, u32)| more * masked_difference(a, b, mask);
        difference(a, b) + self.own.as_ref().map_or(0, own)
    }

    /// Starts at the best of `first` and the shifts of `tugs`, and moves by single pixels while
    /// that lowers the mismatch plus the tugs' penalties.
    pub fn search(&self, first: Shift, tugs: &[Tug]) -> Match {
        let (mut tried, mut count) = ([first; MOST_TRIES], 0);
        let mut best = (f32::INFINITY, Match { shift: first, mismatch: 0.0 });
        let mut attempt = |shift: Shift| {
            if count < MOST_TRIES && !tried[..count].contains(&shift) {
                tried[count] = shift;
                count += 1;
                let strain =
                    |tug: &Tug| tug.strength * apart(tug.shift, shift).min(MOST_STRAIN) as f32;
                let strain: f32 = tugs.iter().map(strain).sum();
                let mismatch = self.mismatch(shift);
                if mismatch + strain < best.0 {
                    best = (mismatch + strain, Match { shift, mismatch });
                }
            }
            best.1
        };
        let mut found = tugs.iter().fold(attempt(first), |_, tug| attempt(tug.shift));
        loop {
            let [x, y] = found.shift;
            found = STEPS.iter().fold(found, |_, [dx, dy]| attempt([x + dx, y + dy]));
            if found.shift == [x, y] {
                return found;
            }
        }
    }

    /// The best of all the shifts up to `reach`, where each pixel of a shift costs `stiffness`.
    pub fn search_within(&self, reach: i32, stiffness: f32) -> Shift {
        let shifts = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| [x, y]));
        let costs = shifts
            .map(|shift| (self.mismatch(shift) + stiffness * apart(shift, [0, 0]) as f32, shift));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or([0, 0], |(_, shift)| shift)
    }

    /// The subpixel offset of the true shift from a match, up to half a pixel along each axis.
    pub fn remainder(&self, Match { shift: [x, y], mismatch }: Match) -> [f32; 2] {
        [[1, 0], [0, 1]].map(|[dx, dy]| {
            let (before, after) =
                (self.mismatch([x - dx, y - dy]), self.mismatch([x + dx, y + dy]));
            // The mismatch has the shape of a V, whose tip cannot lie below zero.
            let slope = (before.max(after) - mismatch).max(f32::EPSILON);
            let most = (mismatch / slope).min(0.5);
            ((before - after) / (2.0 * slope)).clamp(-most, most)
        })
    }
}

/// Makes `count` searches in parallel.
pub fn search_each<T: Copy + Send>(
    exec: &Executor,
    count: usize,
    search: impl Fn(usize) -> T + Sync,
) -> Result<Vec<T>> {
    let parts = exec.ranges(count, MATCH_WORK);
    memory::concat(&exec.try_map(parts, |part| memory::collect(part.map(&search)))?)
}

fn apart(a: Shift, b: Shift) -> i32 {
    (a[0] - b[0]).abs() + (a[1] - b[1]).abs()
}
