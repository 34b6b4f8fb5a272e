//! Statistics of the few thousand values from which a scaling is estimated.

use std::hint::select_unpredictable;

use crate::exec::{Vectors, vectorised};

/// The value below which `share` of the `items`' values lie. There must be at least one.
pub fn quantile<T: Copy>(
    vectors: Vectors,
    items: &[T],
    value: impl Fn(T) -> f64,
    share: f64,
) -> f64 {
    nth(vectors, items, value, (share * items.len() as f64) as usize)
}

vectorised! {
    /// The value that has this `rank` in ascending order. There may be up to 65,535 `items`.
    ///
    /// Counting vectorises and partitioning does not. So it finds the leading bits of the value by
    /// bisection, and partitions only the few values that share them.
    pub fn nth<S: Simd, T: Copy, F: Fn(T) -> f64>(_: S, items: &[T], value: F, rank: usize) -> f64 {
        let mut keys = vec![0; items.len()];
        for (key, &item) in keys.iter_mut().zip(items) {
            let bits = (value(item) as f32).to_bits() as i32 >> 16;
            *key = (bits ^ (bits >> 15 & 0x7FFF)) as i16;
        }
        let (mut found, mut below) = (i16::MIN, 0);
        for bit in (0..16).rev() {
            let trial = found.wrapping_add_unsigned(1 << bit);
            let count = keys.iter().fold(0u16, |count, &key| count + u16::from(key < trial));
            let is_lower = usize::from(count) <= rank;
            (found, below) = select_unpredictable(is_lower, (trial, count), (found, below));
        }
        let mut close = Vec::with_capacity(items.len());
        for (keys, items) in keys.chunks(32).zip(items.chunks(32)) {
            let hit = |(i, &key): (u32, &i16)| u32::from(key == found) << i;
            let mut hits = (0..).zip(keys).map(hit).fold(0, |hits, hit| hits | hit);
            while hits != 0 {
                close.push(value(items[hits.trailing_zeros() as usize]));
                hits &= hits - 1;
            }
        }
        *close.select_nth_unstable_by(rank - usize::from(below), f64::total_cmp).1
    }
}

vectorised! {
    pub fn count<S: Simd, T: Copy, F: Fn(T) -> bool>(_: S, items: &[T], counts: F) -> usize {
        items.iter().fold(0, |count, &item| count + usize::from(counts(item)))
    }
}

vectorised! {
    /// Replaces each value by what `change` makes of it.
    pub fn change_each<S: Simd, F: Fn(f64) -> f64>(_: S, values: &mut [f64], change: F) {
        values.iter_mut().for_each(|value| *value = change(*value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hashing::scramble;

    #[test]
    fn every_rank_is_that_of_a_sorted_list() {
        let forms: [fn(u64) -> f64; 4] = [
            |bits| f64::from_bits(bits).max(f64::NEG_INFINITY),
            |bits| (bits % 9) as f64 - 4.0,
            |bits| 1e9 + (bits % 999) as f64,
            |bits| [0.0, -0.0, 1e-300, f64::MAX, f64::NEG_INFINITY][bits as usize % 5],
        ];
        for (form, len) in forms.into_iter().flat_map(|form| [(form, 1), (form, 301)]) {
            let values: Vec<_> = (0..len).map(scramble).map(form).collect();
            let mut sorted = values.clone();
            sorted.sort_by(f64::total_cmp);
            for (_, vectors) in Vectors::available() {
                for (rank, expected) in sorted.iter().enumerate() {
                    assert_eq!(nth(vectors, &values, |it| it, rank).to_bits(), expected.to_bits());
                }
            }
        }
    }
}
