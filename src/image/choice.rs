//! An even choice among the pixels with data.

use super::count_present;
use crate::hashing::scramble;

/// One pixel from each of up to `count` equal stretches of those with data.
pub fn evenly_chosen(
    mask: Option<&[bool]>,
    pixels: usize,
    count: usize,
) -> impl Iterator<Item = usize> {
    let present = mask.map_or(pixels, count_present) as u64;
    let count = present.min(count as u64);
    let rank =
        move |i| if count == present { i } else { (i * present + scramble(i) % present) / count };
    let ranks = (0..count).map(move |i| rank(i) as usize);
    let (mut pixel, mut passed) = (0, 0);
    let locate = move |rank: usize| {
        let Some(mask) = mask else { return rank };
        while let Some(block) = mask[pixel..].first_chunk::<32>()
            && let reached = passed + count_present(block)
            && reached <= rank
        {
            (pixel, passed) = (pixel + block.len(), reached);
        }
        while passed < rank || !mask[pixel] {
            passed += usize::from(mask[pixel]);
            pixel += 1;
        }
        pixel
    };
    ranks.map(locate)
}
