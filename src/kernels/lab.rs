//! 8-bit sRGB to CIELAB (D65), within 0.02 of the exact values.

use std::sync::LazyLock;

use super::bands::DECODED;
use super::byte_table::{ByteTable, GROUP};
use super::math::rounded_bits;
use crate::exec::{Vectors, vectorised};
use crate::image::{Quad, UNIT};

/// Linear sRGB to XYZ, each row divided by the white point's.
const TO_XYZ: [[f32; 3]; 3] = [
    [0.433_950, 0.376_210, 0.189_840],
    [0.212_673, 0.715_152, 0.072_175],
    [0.017_757, 0.109_467, 0.872_776],
];

static LINEAR: LazyLock<ByteTable> = LazyLock::new(|| {
    ByteTable::new(|code| match code as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        light => libm::pow((light + 0.055) / 1.055, 2.4) as f32,
    })
});

/// Writes (L, a, b, 0) for each pixel of `rgb`, whose first three bytes are red, green and blue.
pub fn srgb_to_lab<const N: usize>(vectors: Vectors, rgb: &[[u8; N]], lab: &mut [Quad]) {
    let mut planes = [[0; DECODED]; 3];
    for (rgb, lab) in rgb.chunks(DECODED).zip(lab.chunks_mut(DECODED)) {
        separate(vectors, rgb.iter().map(|pixel| [pixel[0], pixel[1], pixel[2]]), &mut planes);
        planes_to_lab(vectors, &planes, lab);
    }
}

vectorised! {
    fn separate<S: Simd, I: Iterator<Item = [u8; 3]>>(_: S, rgb: I, planes: &mut [[u8; DECODED]; 3]) {
        let [r, g, b] = planes;
        for (((r, g), b), pixel) in r.iter_mut().zip(g).zip(b).zip(rgb) {
            [*r, *g, *b] = pixel;
        }
    }
}

vectorised! {
    /// The same for one batch, from separate planes of red, green and blue.
    pub fn planes_to_lab<S: Simd>(simd: S, planes: &[[u8; DECODED]; 3], lab: &mut [Quad]) {
        let (table, mut linear) = (&*LINEAR, [[0.0; GROUP]; 3]);
        let [mut xyz, mut roots] = [[[0.0; GROUP]; 3]; 2];
        for (group, lab) in lab.chunks_mut(GROUP).enumerate() {
            for (codes, linear) in planes.iter().zip(&mut linear) {
                table.look_up(simd, &codes.as_chunks().0[group], linear);
            }
            // In one loop, each step would wait for the last, and the processor would idle.
            for i in 0..GROUP {
                for (xyz, [r, g, b]) in xyz.iter_mut().zip(TO_XYZ) {
                    xyz[i] = r * linear[0][i] + g * linear[1][i] + b * linear[2][i];
                }
            }
            let (values, roots) = (xyz.as_flattened_mut(), roots.as_flattened_mut());
            roots.iter_mut().zip(&*values).for_each(|(root, &t)| *root = rough_inverse_root(t));
            values.iter_mut().zip(&*roots).for_each(|(t, &root)| *t = compress(*t, root));
            let ([x, y, z], [mut front, mut back]) = (&xyz, [[0; GROUP]; 2]);
            for i in 0..GROUP {
                front[i] = pack(116.0 * UNIT * y[i] - 16.0 * UNIT, 500.0 * UNIT * (x[i] - y[i]));
                back[i] = pack(200.0 * UNIT * (y[i] - z[i]), 0.0);
            }
            join_halves(&front, &back, lab);
        }
    }
}

/// t^(-1/3): a guess from the exponent's bits, and a Newton step that needs no division.
#[inline]
fn rough_inverse_root(t: f32) -> f32 {
    let root = f32::from_bits(0x54A2_1D2A - (t.to_bits() >> 16) * 0x5555);
    root * (1.334_9 - t * (1.0 / 3.0) * root * (root * root))
}

/// CIELAB's cube root, with its linear toe, after a second such step.
#[inline]
fn compress(t: f32, rough: f32) -> f32 {
    let root = rough * (1.333_335 - t * (1.0 / 3.0) * rough * (rough * rough));
    if t > 0.008_856 { t * root * root } else { 7.787 * t + 16.0 / 116.0 }
}

/// Joins halves of quads. It is a separate pass, because a loop that computed whole quads would get
/// vectors of half the width.
#[inline]
pub(super) fn join_halves(front: &[u32], back: &[u32], quads: &mut [Quad]) {
    for ((quad, &front), &back) in quads.iter_mut().zip(front).zip(back) {
        *quad = bytemuck::cast([front, back]);
    }
}

/// Packs two channels in fixed point, which makes half a quad.
#[inline]
pub(super) fn two_lanes(first: f32, second: f32) -> u32 {
    pack(first * UNIT, second * UNIT)
}

/// The nearest `i16` to each, side by side.
#[inline]
pub(super) fn pack(first: f32, second: f32) -> u32 {
    let (low, high) =
        if cfg!(target_endian = "little") { (first, second) } else { (second, first) };
    rounded_bits(low) | rounded_bits(high) << 16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exact(pixel: [u8; 3]) -> [f64; 3] {
        let [x, y, z] = TO_XYZ.map(|row| {
            let terms =
                row.iter().zip(pixel).map(|(w, code)| w * LINEAR.numbers[usize::from(code)]);
            let t = f64::from(terms.sum::<f32>());
            if t > 0.008_856 { t.cbrt() } else { 7.787 * t + 16.0 / 116.0 }
        });
        [116.0 * y - 16.0, 500.0 * (x - y), 200.0 * (y - z)]
    }

    #[test]
    fn every_width_gives_the_same_close_values() {
        let codes = (0..1u32 << 24).step_by(101).map(u32::to_le_bytes);
        let rgb: Vec<_> = codes.map(|[r, g, b, _]| [r, g, b]).collect();
        let results = Vectors::available().into_iter().map(|(_, vectors)| {
            let mut lab = vec![[0; 4]; rgb.len()];
            srgb_to_lab(vectors, &rgb, &mut lab);
            lab
        });
        let results: Vec<_> = results.collect();
        assert!(results.iter().all(|lab| *lab == results[0]));
        for (&pixel, quad) in rgb.iter().zip(&results[0]) {
            for (expected, &found) in exact(pixel).iter().zip(quad) {
                assert!((f64::from(found) / f64::from(UNIT) - expected).abs() < 0.02, "{pixel:?}");
            }
        }
    }
}
