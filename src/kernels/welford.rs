//! Means and scatters that follow single pixels as they join and leave regions.

use bytemuck::Zeroable;
use fearless_simd::{f32x8, prelude::*};

use super::pixels::{Layout, PixelRow, specialise};
use super::records::Record;
use crate::exec::{prefetch, vectorised};
use crate::image::Features;
use crate::labels::{Lattice, NONE};

/// The pixel of a move is asked for so many moves earlier.
const AHEAD: usize = 16;

/// The means of one record of a region's pixels, and the sums of their squared deviations.
#[derive(Clone, Copy, Debug, PartialEq, Zeroable)]
#[repr(C, align(64))]
pub struct Centred {
    pub mean: Record,
    pub scatter: Record,
}

/// A pixel that changes its region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    pub x: u32,
    pub row: u32,
    pub from: u32,
    pub to: u32,
}

vectorised!(
    pub fn add_pixels<S: Simd>(
        simd: S,
        areas: &mut [u32],
        centred: &mut [Centred],
        features: &Features,
        lattice: &Lattice,
    ) {
        specialise!(Layout::of(features), layout => {
            for y in 0..lattice.rows() {
                let pixels = PixelRow::new(features, layout, y);
                for (x, &label) in lattice.row(y).iter().enumerate() {
                    if label != NONE {
                        change(simd, (areas, centred), label, (&pixels, x), 1);
                    }
                }
            }
        })
    }
);

vectorised!(
    pub fn move_pixels<S: Simd>(
        simd: S,
        areas: &mut [u32],
        centred: &mut [Centred],
        features: &Features,
        moves: &[Move],
    ) {
        specialise!(Layout::of(features), layout => {
            let mut soon = moves.iter().skip(AHEAD);
            for moves in moves.chunk_by(|a, b| a.row == b.row) {
                let pixels = PixelRow::new(features, layout, moves[0].row as usize);
                for &Move { x, from, to, .. } in moves {
                    if let Some(&Move { x, row, to, .. }) = soon.next() {
                        prefetch(&features.flat_row(row as usize)[x as usize * layout.lanes..][..1]);
                        prefetch(&centred[to as usize * layout.records..][..1]);
                    }
                    change(simd, (areas, centred), from, (&pixels, x as usize), -1);
                    change(simd, (areas, centred), to, (&pixels, x as usize), 1);
                }
            }
        })
    }
);

/// Adds a pixel to a region, or with a `sign` of -1 takes it out, by Welford's update.
#[inline(always)]
fn change<S: Simd>(
    simd: S,
    (areas, centred): (&mut [u32], &mut [Centred]),
    region: u32,
    (pixels, x): (&PixelRow, usize),
    sign: i32,
) {
    let (area, records) = (&mut areas[region as usize], pixels.layout.records);
    *area = area.wrapping_add_signed(sign);
    let share = sign as f32 / *area as i32 as f32;
    for (index, own) in centred[region as usize * records..][..records].iter_mut().enumerate() {
        let (values, before) = (pixels.vector(simd, x, index), f32x8::load_array(simd, own.mean));
        let after = before + (values - before) * share;
        let more = (values - before) * (values - after) * sign as f32;
        (own.mean, own.scatter) =
            (after.to_array(), (more + f32x8::load_array(simd, own.scatter)).to_array());
    }
}
