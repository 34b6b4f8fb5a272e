//! Where two rows of labels differ.

use fearless_simd::prelude::*;

use super::indices::{Indices, SPAN};
use crate::exec::vectorised;
use crate::labels::NONE;

pub type Rows<'a> = [&'a [u32]; 2];

vectorised!(
    /// Lists the places, of at most a span, at which the rows have two different regions, and their
    /// `zones` are equal.
    pub fn find<S: Simd>(simd: S, rows: Rows, zones: Option<Rows>, found: &mut Indices) {
        let [own, others] = rows;
        let (lanes, len) = (S::u32s::LEN, own.len());
        if len < lanes {
            return find_plain(rows, zones, found);
        }
        let mut masks = [0; SPAN / 4];
        for (vector, mask) in masks.iter_mut().enumerate().take(len.div_ceil(lanes)) {
            // The last vector is moved back to end with the row, and skips the lanes already seen.
            let (first, start) = (vector * lanes, (vector * lanes).min(len - lanes));
            let a = S::u32s::from_slice(simd, &own[start..start + lanes]);
            let b = S::u32s::from_slice(simd, &others[start..start + lanes]);
            let mut is_side = a.simd_ne(b) & a.max(b).simd_ne(NONE);
            if let Some([own, others]) = zones {
                let c = S::u32s::from_slice(simd, &own[start..start + lanes]);
                let d = S::u32s::from_slice(simd, &others[start..start + lanes]);
                is_side &= c.simd_eq(d);
            }
            *mask = is_side.to_bitmask() >> (first - start);
        }
        found.fill(lanes, &mut masks, len);
    }
);

fn find_plain([own, others]: Rows, zones: Option<Rows>, found: &mut Indices) {
    let mut masks = [0; SPAN / 8];
    for (place, (&a, &b)) in own.iter().zip(others).enumerate() {
        let is_within = zones.is_none_or(|[own, others]| own[place] == others[place]);
        masks[place / 8] |= u64::from((a != b) & (a.max(b) != NONE) & is_within) << (place % 8);
    }
    found.fill(8, &mut masks, own.len());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    #[test]
    fn every_width_finds_the_sides_that_the_twin_does() {
        let (mut dice, mut found, mut plain) =
            (Dice::new(1), Indices::default(), Indices::default());
        for len in 1..=SPAN {
            let mut row = || Vec::from_iter((0..len).map(|_| [0, 1, 7, NONE][dice.below(4)]));
            let [a, b, c, d] = [row(), row(), row(), row()];
            for zones in [None, Some([&c[..], &d])] {
                find_plain([&a, &b], zones, &mut plain);
                for (_, vectors) in Vectors::available() {
                    find(vectors, [&a, &b], zones, &mut found);
                    assert_eq!(found.places(), plain.places());
                }
            }
        }
    }
}
