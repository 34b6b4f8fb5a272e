//! A table with a number for each value of a byte.

use fearless_simd::{prelude::*, u8x64, u16x32};

/// So many bytes are looked up at once.
pub const GROUP: usize = 64;

#[repr(C, align(64))]
pub struct ByteTable {
    /// Byte `i` of every number, in four parts.
    planes: [[[u8; GROUP]; 4]; 4],
    pub numbers: [f32; 256],
}

impl ByteTable {
    pub fn new(number: impl Fn(usize) -> f32) -> Self {
        let numbers: [f32; 256] = std::array::from_fn(number);
        let plane = |i: usize| bytemuck::cast(numbers.map(|it| it.to_ne_bytes()[i]));
        Self { planes: std::array::from_fn(plane), numbers }
    }

    #[inline(always)]
    pub fn look_up<S: Simd>(&self, simd: S, codes: &[u8; GROUP], out: &mut [f32; GROUP]) {
        if S::u8s::LEN < GROUP {
            for (out, codes) in out.as_chunks_mut::<8>().0.iter_mut().zip(codes.as_chunks::<8>().0)
            {
                for (out, &code) in out.iter_mut().zip(codes) {
                    *out = self.numbers[usize::from(code)];
                    // Keeps the compiler from reading the table with gathers, which are slower.
                    std::hint::black_box(());
                }
            }
            return;
        }
        // Vectors this wide hold half a plane in two registers, and pick from them at once.
        let codes = u8x64::load_array_ref(simd, codes);
        let (is_low, mut bytes) = (codes.simd_lt(128), [codes; 4]);
        for (bytes, parts) in bytes.iter_mut().zip(&self.planes) {
            let part = |i: usize| u8x64::load_array_ref(simd, &parts[i]);
            let low = part(0).concat_swizzle_dyn(part(1), codes & 127);
            *bytes = is_low.select(low, part(2).concat_swizzle_dyn(part(3), codes & 127));
        }
        let (front, back) = (bytes[0].interleave(bytes[1]), bytes[2].interleave(bytes[3]));
        let halves = [(front.0, back.0), (front.1, back.1)];
        for (out, (front, back)) in out.as_chunks_mut::<32>().0.iter_mut().zip(halves) {
            let (first, second) =
                front.bitcast::<u16x32<S>>().interleave(back.bitcast::<u16x32<S>>());
            *out = bytemuck::cast([first.to_array(), second.to_array()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;

    #[test]
    fn every_width_finds_every_number() {
        let table = ByteTable::new(|code| 1.0 / (code as f32 - 99.5));
        let codes: [u8; 256] = std::array::from_fn(|at| (at * 37 % 256) as u8);
        for (_, vectors) in Vectors::available() {
            for codes in codes.as_chunks().0 {
                let mut found = [0.0; GROUP];
                fearless_simd::dispatch!(vectors.any_level(), simd => table.look_up(simd, codes, &mut found));
                assert_eq!(found, codes.map(|code| table.numbers[usize::from(code)]));
            }
        }
    }
}
