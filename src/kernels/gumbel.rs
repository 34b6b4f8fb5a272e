//! The sampler's noise on the costs of a row's moves.

use super::candidates::Candidates;
use super::indices::SPAN;
use super::math::ln;
use super::sheet::Lane;
use crate::exec::vectorised;

/// So many moves are worked on at once.
const GROUP: usize = 16;

vectorised! {
    /// Adds to each move's reward the Gumbel variate of the label that it tries, and subtracts that
    /// of its own. Under one `key`, a column and a label always have the same variate.
    pub fn add_noise<S: Simd, L: Lane>(
        _: S, key: u64, first: usize, candidates: &Candidates<L>, rewards: &mut [f32; SPAN],
    ) {
        let groups = candidates.found.places().chunks(GROUP);
        for (places, rewards) in groups.zip(rewards.as_chunks_mut::<GROUP>().0) {
            let [mut columns, mut own, mut tried] = [[0; GROUP]; 3];
            for (i, &place) in (0..GROUP).zip(places) {
                columns[i] = first as u32 + 2 * u32::from(place);
                [own[i], tried[i]] = candidates.labels(place);
            }
            for i in 0..GROUP {
                let [left, joined] = [own[i], tried[i]];
                rewards[i] += ln(exponential(key, columns[i], left) / exponential(key, columns[i], joined));
            }
        }
    }
}

/// A standard exponential variate. Its negative logarithm is a Gumbel variate.
#[inline(always)]
fn exponential(key: u64, column: u32, label: u32) -> f32 {
    let pixel = mix(column ^ key as u32).wrapping_add((key >> 32) as u32);
    let bits = mix(pixel.wrapping_add(label.wrapping_mul(0x9E37_79B9)));
    -ln(((bits >> 9) as i32 as f32 + 0.5) / (1 << 23) as f32)
}

/// The last step of MurmurHash3. Unlike a hash of 64 bits, it vectorises on every processor.
#[inline]
fn mix(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x85EB_CA6B);
    let bits = (bits ^ bits >> 13).wrapping_mul(0xC2B2_AE35);
    bits ^ bits >> 16
}
