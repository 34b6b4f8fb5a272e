//! How the pieces of a mask share the count.

/// The fewest labels that a piece of `area` pixels may get, when `present` pixels have data: one,
/// or three quarters of its share of `n_segments` by area, rounded down.
///
/// A label map has `n_segments` labels, or the sum of this over its pieces if that is more.
pub fn least_labels(area: usize, present: usize, n_segments: usize) -> usize {
    let count = n_segments.min(present) as u128;
    let least = 3 * count * area as u128 / (4 * present.max(1) as u128);
    (least as usize).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_keeps_three_quarters_of_its_share() {
        assert_eq!(least_labels(970, 1000, 500), 363);
        assert_eq!([15, 16].map(|area| least_labels(area, 120, 30)), [2, 3]);
        assert_eq!(least_labels(1 << 31, 1 << 31, 1 << 31), 3 << 29);
    }

    #[test]
    fn a_speck_gets_one_label_and_no_piece_more_than_its_pixels() {
        assert_eq!(least_labels(1, 1000, 500), 1);
        assert_eq!(least_labels(8, 10, usize::MAX), 6);
    }
}
