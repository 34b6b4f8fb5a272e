//! From the bytes of an array of any real type to `f64`.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::bands::DECODED;
use crate::exec::vectorised;

/// How one value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// One byte, true unless it is zero.
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Number {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }
}

/// Evenly spaced values, of which the first is `at` an index into `bytes`.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
    pub stride: isize,
    pub number: Number,
    pub big_endian: bool,
}

vectorised! {
    /// Fills `out` with the values minus `origin`. 64-bit integers near `origin` lose no digit.
    pub fn decode<S: Simd>(_: S, values: &Strided, origin: f64, out: &mut [f64]) {
        match values.number {
            Number::Bool => values.gather(out, |[b]| f64::from(b.min(1)) - origin),
            Number::U8 => values.gather(out, |[b]| f64::from(b) - origin),
            Number::I8 => values.gather(out, |[b]| f64::from(b as i8) - origin),
            Number::U16 => values.gather(out, |b| f64::from(u16::from_le_bytes(b)) - origin),
            Number::I16 => values.gather(out, |b| f64::from(i16::from_le_bytes(b)) - origin),
            Number::U32 => values.gather(out, |b| f64::from(u32::from_le_bytes(b)) - origin),
            Number::I32 => values.gather(out, |b| f64::from(i32::from_le_bytes(b)) - origin),
            Number::U64 => values.gather(out, |b| unsigned(u64::from_le_bytes(b), origin)),
            Number::I64 => values.gather(out, |b| signed(i64::from_le_bytes(b), origin)),
            Number::F32 => values.gather(out, |b| f64::from(f32::from_le_bytes(b)) - origin),
            Number::F64 => values.gather(out, |b| f64::from_le_bytes(b) - origin),
            Number::F16 => {
                // Only whole slices are converted with the processor's own instruction.
                let (mut halves, mut singles) = ([f16::ZERO; DECODED], [0.0; DECODED]);
                for (batch, out) in out.chunks_mut(DECODED).enumerate() {
                    let (halves, singles) = (&mut halves[..out.len()], &mut singles[..out.len()]);
                    values.skip(batch * DECODED).gather(halves, f16::from_le_bytes);
                    halves.convert_to_f32_slice(singles);
                    out.iter_mut().zip(singles).for_each(|(out, it)| *out = f64::from(*it) - origin);
                }
            }
        }
    }
}

vectorised! {
    /// For values of one byte.
    pub fn copy_bytes<S: Simd>(_: S, values: &Strided, out: &mut [u8]) {
        values.gather(out, |[byte]| byte);
    }
}

impl Strided<'_> {
    /// The first value minus `origin`: the twin of `decode`.
    #[inline]
    pub fn first(&self, origin: f64) -> f64 {
        let value: f64 = match self.number {
            Number::Bool => (self.bits() != [0]).into(),
            Number::U8 => u8::from_le_bytes(self.bits()).into(),
            Number::I8 => i8::from_le_bytes(self.bits()).into(),
            Number::U16 => u16::from_le_bytes(self.bits()).into(),
            Number::I16 => i16::from_le_bytes(self.bits()).into(),
            Number::U32 => u32::from_le_bytes(self.bits()).into(),
            Number::I32 => i32::from_le_bytes(self.bits()).into(),
            Number::U64 => return unsigned(u64::from_le_bytes(self.bits()), origin),
            Number::I64 => return signed(i64::from_le_bytes(self.bits()), origin),
            Number::F16 => f16::from_le_bytes(self.bits()).to_f32_const().into(),
            Number::F32 => f32::from_le_bytes(self.bits()).into(),
            Number::F64 => f64::from_le_bytes(self.bits()),
        };
        value - origin
    }

    #[inline]
    fn skip(&self, count: usize) -> Self {
        Self { at: self.at.wrapping_add_signed(count as isize * self.stride), ..*self }
    }

    /// The first value's bytes, the least significant first.
    #[inline]
    fn bits<const N: usize>(&self) -> [u8; N] {
        let bytes = *self.bytes[self.at..].first_chunk().expect("a whole value");
        if self.big_endian { swapped(bytes) } else { bytes }
    }

    #[inline(always)]
    fn gather<const N: usize, T>(&self, out: &mut [T], convert: impl Fn([u8; N]) -> T) {
        // Loops with a constant stride become vector shuffles.
        let values = self.bytes[self.at..].as_chunks::<N>().0;
        let done = match self.stride {
            _ if (N > 1 && self.big_endian) || out.len() < 8 => 0,
            stride if stride == N as isize => every::<N, 1, T>(values, out, &convert),
            stride if stride == 3 * N as isize => every::<N, 3, T>(values, out, &convert),
            stride if stride == 4 * N as isize => every::<N, 4, T>(values, out, &convert),
            _ => 0,
        };
        let (rest, out) = (self.skip(done), (0..).zip(&mut out[done..]));
        let bytes = |i| Self { big_endian: false, ..rest.skip(i) }.bits::<N>();
        match self.big_endian {
            true => out.for_each(|(i, value)| *value = convert(swapped(bytes(i)))),
            false => out.for_each(|(i, value)| *value = convert(bytes(i))),
        }
    }
}

#[inline]
fn swapped<const N: usize>(bytes: [u8; N]) -> [u8; N] {
    let mut word = [0; 8];
    word[..N].copy_from_slice(&bytes);
    *u64::from_le_bytes(word).to_be_bytes().last_chunk().expect("at most eight bytes")
}

/// Converts every `STEP`th value, and returns how many that were.
#[inline]
fn every<const N: usize, const STEP: usize, T>(
    values: &[[u8; N]],
    out: &mut [T],
    convert: &impl Fn([u8; N]) -> T,
) -> usize {
    let groups = values.as_chunks::<STEP>().0;
    for (value, group) in out.iter_mut().zip(groups) {
        *value = convert(group[0]);
    }
    out.len().min(groups.len())
}

/// The origin is taken from the upper half, before the lower half is added.
#[inline]
fn unsigned(value: u64, origin: f64) -> f64 {
    (f64::from((value >> 32) as u32) * 4_294_967_296.0 - origin) + f64::from(value as u32)
}

#[inline]
fn signed(value: i64, origin: f64) -> f64 {
    (f64::from((value >> 32) as i32) * 4_294_967_296.0 - origin) + f64::from(value as u32)
}

#[cfg(test)]
mod tests {
    use super::{Number::*, *};
    use crate::exec::Vectors;
    use crate::hashing::scramble;

    #[test]
    fn every_type_and_stride_is_decoded_as_by_the_twin() {
        let bytes: Vec<_> = (0..24_000).map(|i| scramble(i) as u8).collect();
        let bits = |value: f64| (!value.is_nan()).then_some(value.to_bits());
        for number in [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64] {
            for (step, big_endian) in [(1, false), (3, false), (4, false), (-2, false), (1, true)] {
                let stride = step * number.size() as isize;
                let values = Strided { bytes: &bytes, at: 12_001, stride, number, big_endian };
                for (_, vectors) in Vectors::available() {
                    let mut out = [0.0; DECODED + 41];
                    decode(vectors, &values, 2.5, &mut out);
                    let expected = (0..out.len()).map(|i| bits(values.skip(i).first(2.5)));
                    assert!(expected.eq(out.map(bits)), "{number:?} at step {step}");
                }
            }
        }
    }
}
