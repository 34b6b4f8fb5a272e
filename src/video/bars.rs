//! The plain bars beside a video of another format. They outlast a cut, and so say nothing of one.

use std::ops::Range;

use super::picture::Picture;
use crate::kernels::pictures::{Pixel, distance};

/// Compression moves a bar's pixels up to so far from the colour of the frame's corner.
const RIPPLE: u32 = 8;

/// The columns and the rows between the bars that both `pictures` have.
///
/// Bars are of one width, and lie along only one axis. An object on a plain ground has a margin all
/// round, and that ground is part of the scene.
pub fn within_bars(pictures: [&Picture; 2]) -> [Range<usize>; 2] {
    let Picture { height, width, .. } = *pictures[0];
    let (mut across, mut down) = (width / 2, height / 2);
    for picture in pictures {
        let corner = picture.row(0)[0];
        let is_plain = |pixel: &&Pixel| distance(**pixel, corner) <= RIPPLE;
        let is_bar = |y: usize| picture.row(y).iter().all(|pixel| is_plain(&pixel));
        down = (0..down).take_while(|&y| is_bar(y) && is_bar(height - 1 - y)).count();
        for row in (0..height).map(|y| picture.row(y)) {
            across = row.iter().take(across).take_while(is_plain).count();
            across = row.iter().rev().take(across).take_while(is_plain).count();
        }
    }
    let [across, down] = if across.min(down) == 0 { [across, down] } else { [0; 2] };
    [across..width - across, down..height - down]
}
