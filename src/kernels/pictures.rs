//! Loops over the pictures in which motion is found, which have four bytes a pixel.

/// A pixel's detail compares it with the four pixels at this distance.
pub const DETAIL_REACH: usize = 2;
/// The byte that stands for the frame's mean colour, and for zero detail.
const MIDDLE: i32 = 128;

/// The side of a window, in pixels.
pub const SIDE: usize = 8;

/// Three channels, then the first one's detail. Only a left-out pixel has a zero byte.
pub type Pixel = [u8; 4];
pub const LEFT_OUT: Pixel = [0; 4];

pub type Window = [Pixel; SIDE * SIDE];

/// A row of the means of the data in the 2x2 blocks of two rows.
pub fn halve([upper, lower]: [&[Pixel]; 2], out: &mut [Pixel]) {
    for (x, pixel) in out.iter_mut().enumerate() {
        let (left, right) = (2 * x, (2 * x + 1).min(upper.len() - 1));
        *pixel = mean(mean(upper[left], lower[left]), mean(upper[right], lower[right]));
    }
}

/// A row with its detail: how each pixel differs from those around it. The other rows are those
/// `DETAIL_REACH` above and below.
pub fn add_detail([above, own, below]: [&[Pixel]; 3], row: &mut [Pixel]) {
    let detailed = |pixel: Pixel, around: [Pixel; 4]| {
        let first = |pixel| (u32::from_le_bytes(pixel) & 0xFF) as i32;
        let step = |other| if first(other) == 0 { 0 } else { first(pixel) - first(other) };
        let detail = byte(around.into_iter().map(step).sum::<i32>() >> 1);
        let bytes = u32::from_le_bytes(pixel) & 0xFF_FFFF | u32::from(detail) << 24;
        if first(pixel) == 0 { 0 } else { bytes }.to_le_bytes()
    };
    row.copy_from_slice(own);
    if let Some(len) = own.len().checked_sub(2 * DETAIL_REACH) {
        let [above, middle, below] = [above, own, below].map(|row| &row[DETAIL_REACH..][..len]);
        let (left, right) = (&own[..len], &own[2 * DETAIL_REACH..][..len]);
        let out = &mut row[DETAIL_REACH..][..len];
        for x in 0..len {
            out[x] = detailed(middle[x], [above[x], below[x], left[x], right[x]]);
        }
    }
}

/// The sum of absolute differences. If inlined, the compiler would not vectorise it.
#[inline(never)]
pub fn difference(a: &Window, b: &Window) -> u32 {
    // Row by row, the compiler finds the instruction that sums differences of bytes.
    let [a, b] = [a, b].map(|window| window.as_flattened().as_chunks::<{ 4 * SIDE }>().0);
    let row = |(a, b): (&[u8; 4 * SIDE], &[u8; 4 * SIDE])| {
        a.iter().zip(b).map(|(&a, &b)| (i32::from(a) - i32::from(b)).unsigned_abs()).sum::<u32>()
    };
    a.iter().zip(b).map(row).sum()
}

#[inline(never)]
pub fn masked_difference(a: &Window, b: &Window, mask: &Window) -> u32 {
    let (mut a, mut b) = (*a, *b);
    for window in [&mut a, &mut b] {
        let bytes = window.as_flattened_mut().iter_mut().zip(mask.as_flattened());
        bytes.for_each(|(byte, mask)| *byte &= mask);
    }
    difference(&a, &b)
}

#[inline]
pub fn distance(a: Pixel, b: Pixel) -> u32 {
    a.into_iter().zip(b).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

#[inline]
pub fn byte(offset: i32) -> u8 {
    (MIDDLE + offset).clamp(1, 255) as u8
}

/// The mean of two pixels. If one is left out, it is the other.
#[inline]
fn mean(a: Pixel, b: Pixel) -> Pixel {
    let [a, b] = [a, b].map(u32::from_le_bytes);
    let halfway = (a | b) - ((a ^ b) >> 1 & 0x7F7F_7F7F);
    if a == 0 || b == 0 { a | b } else { halfway }.to_le_bytes()
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::hashing::scramble;

    /// Every seventh pixel or so is left out.
    fn window(seed: u64) -> Window {
        from_fn(|i| match scramble(99 * seed + i as u64) {
            bits if bits % 7 == 0 => LEFT_OUT,
            bits => (bits as u32).to_le_bytes().map(|byte| byte.max(1)),
        })
    }

    #[test]
    fn differences_are_plain_sums_over_pixels() {
        let (a, b, mask) =
            (window(0), window(1), from_fn(|i| [if i % 3 == 0 { 255 } else { 0 }; 4]));
        let plain = |step| (0..a.len()).step_by(step).map(|i| distance(a[i], b[i])).sum::<u32>();
        assert_eq!([difference(&a, &b), masked_difference(&a, &b, &mask)], [1, 3].map(plain));
    }

    #[test]
    fn rows_are_those_of_plain_bytes() {
        let [above, own, below] = [0, 1, 2].map(window);
        let (mut halved, mut detailed) = ([LEFT_OUT; 32], [LEFT_OUT; 64]);
        halve([&above, &own], &mut halved);
        add_detail([&above, &own, &below], &mut detailed);
        let plain = |a: Pixel, b: Pixel| match (a, b) {
            (LEFT_OUT, other) | (other, LEFT_OUT) => other,
            _ => from_fn(|lane| (u16::from(a[lane]) + u16::from(b[lane])).div_ceil(2) as u8),
        };
        let column = |x: usize| plain(above[x], own[x]);
        assert_eq!(halved, from_fn(|x| plain(column(2 * x), column(2 * x + 1))));
        for x in (2..62).filter(|&x| own[x] != LEFT_OUT) {
            let around = [above[x], below[x], own[x - 2], own[x + 2]].into_iter();
            let steps = around
                .filter(|&it| it != LEFT_OUT)
                .map(|it| i32::from(own[x][0]) - i32::from(it[0]));
            assert_eq!(
                detailed[x],
                [own[x][0], own[x][1], own[x][2], byte(steps.sum::<i32>() >> 1)]
            );
        }
    }
}
