//! Where two rows of labels differ.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::indices::{Indices, SPAN};
use crate::exec::vectorised;
use crate::labels::NONE;

pub type Rows<'a> = [&'a [u32]; 2];

/// The sides within one span.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Found {
    /// With room for a whole vector after the last.
    ends: [[u32; 2]; SPAN + 16],
    indices: Indices,
}

impl Found {
    #[inline]
    pub fn places(&self) -> &[u8] {
        self.indices.places()
    }

    /// The places, and the two labels at each, the lower first.
    #[inline]
    pub fn with_ends(&mut self) -> (&[u8], &mut [[u32; 2]]) {
        let places = self.indices.places();
        (places, &mut self.ends[..places.len()])
    }
}

vectorised!(
    /// Lists the places, of at most a span, at which the rows have two different regions, and their
    /// `zones` are equal.
    pub fn find<S: Simd>(
        simd: S,
        own: &[u32],
        others: &[u32],
        zones: Option<Rows>,
        found: &mut Found,
    ) {
        let (lanes, len) = (S::u32s::LEN, own.len());
        if len < lanes {
            return find_plain([own, others], zones, found);
        }
        let mut count = 0;
        let numbers = S::u32s::from_fn(simd, |lane| lane as u32);
        found.indices.fill(
            lanes,
            len,
            #[inline(always)]
            |vector| {
                // The last vector is moved back to end with the row, and skips the lanes already seen.
                let (first, start) = (vector * lanes, (vector * lanes).min(len - lanes));
                let a = S::u32s::from_slice(simd, &own[start..start + lanes]);
                let mut b = S::u32s::from_slice(simd, &others[start..start + lanes]);
                if let Some([own, others]) = zones {
                    let c = S::u32s::from_slice(simd, &own[start..start + lanes]);
                    let d = S::u32s::from_slice(simd, &others[start..start + lanes]);
                    b = c.simd_eq(d).select(b, a);
                }
                let is_side =
                    a.simd_ne(b) & a.max(b).simd_ne(NONE) & numbers.simd_ge((first - start) as u32);
                let (front, back) =
                    a.min(b).compress(is_side).interleave(a.max(b).compress(is_side));
                let room = found.ends[count % SPAN..][..lanes].as_flattened_mut();
                front.store_slice(&mut room[..lanes]);
                back.store_slice(&mut room[lanes..]);
                count += is_side.to_bitmask().count_ones() as usize;
                is_side.to_bitmask() >> (first - start)
            },
        );
    }
);

fn find_plain([own, others]: Rows, zones: Option<Rows>, found: &mut Found) {
    let (mut masks, mut count) = ([0; SPAN / 8], 0);
    for (place, (&a, &b)) in own.iter().zip(others).enumerate() {
        let is_within = zones.is_none_or(|[own, others]| own[place] == others[place]);
        let is_side = (a != b) & (a.max(b) != NONE) & is_within;
        masks[place / 8] |= u64::from(is_side) << (place % 8);
        (found.ends[count], count) = ([a.min(b), a.max(b)], count + usize::from(is_side));
    }
    found.indices.fill(8, own.len(), |index| masks[index]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_finds_the_sides_that_the_twin_does() {
        let (mut dice, mut found, mut plain) = (Dice::new(1), Found::zeroed(), Found::zeroed());
        for len in 1..=SPAN {
            let mut row = || Vec::from_iter((0..len).map(|_| [0, 1, 7, NONE][dice.below(4)]));
            let [a, b, c, d] = [row(), row(), row(), row()];
            for zones in [None, Some([&c[..], &d])] {
                find_plain([&a, &b], zones, &mut plain);
                for (_, vectors) in Vectors::available() {
                    find(vectors, &a, &b, zones, &mut found);
                    assert_eq!(found.with_ends(), plain.with_ends());
                }
            }
        }
    }
}
