//! Logarithms and small matrices, written to vectorise and give the same bits on any processor.

/// The natural logarithm of a positive normal number, to about `f32`'s precision.
#[inline]
pub fn ln(x: f32) -> f32 {
    // x = 2^exponent * m, with m within a factor of sqrt(2) of 1; then ln m = 2 atanh(s).
    let exponent = (x.to_bits() as i32).wrapping_sub(0x3F35_04F3) >> 23;
    let m = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let t = s * s;
    let series = 2.0 + t * (2.0 / 3.0 + t * (2.0 / 5.0 + t * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + s * series
}

pub const HALF_LN_TWO_PI: f32 = 0.918_938_5;

/// The remainder of Stirling's formula: ln Γ(z) - ((z - 1/2) ln z - z + ln(2π) / 2). Accurate to
/// 0.004 for z ≥ 1/2.
#[inline]
pub fn stirling_rest(z: f32) -> f32 {
    z / (12.0 * z * z + 0.33)
}

/// The logarithm to base 2 of a positive number, within 0.09, read straight from its bits.
#[inline]
pub fn rough_log2(x: f32) -> f32 {
    x.to_bits() as i32 as f32 / (1 << 23) as f32 - 127.0
}

/// The inverse of `rough_log2`. The power is clamped to between -60 and 60.
#[inline]
pub fn rough_exp2(power: f32) -> f32 {
    // Adding 2^8 leaves the biased power in the mantissa, in fixed point.
    let biased = at_most(at_least(power, -60.0), 60.0) + (127.0 + 256.0);
    f32::from_bits((biased.to_bits() & 0x7F_FFFF) << 8)
}

/// The exponential, within 7%, from `rough_exp2`.
#[inline]
pub fn rough_exp(power: f32) -> f32 {
    rough_exp2(power * std::f32::consts::LOG2_E)
}

/// Adding this, 1.5 * 2^23, leaves the nearest integer in the low bits of a number's mantissa.
pub const ROUNDING_BIAS: f32 = 12_582_912.0;

/// The nearest `i16` to a number within its range. Unlike `round` and `as`, this vectorises.
#[inline]
pub fn round_to_i16(x: f32) -> i16 {
    rounded_bits(x) as i16
}

/// The bits of `round_to_i16`, in a lane as wide as the number's.
#[inline]
pub fn rounded_bits(x: f32) -> u32 {
    (x + ROUNDING_BIAS).to_bits() & 0xFFFF
}

/// The determinant of a covariance (xx, xy, yy). It is kept positive, because for a long diagonal
/// line rounding could make it zero.
#[inline]
pub fn determinant([xx, xy, yy]: [f32; 3]) -> f32 {
    at_least(xx * yy - xy * xy, xx * yy * 1e-6)
}

/// The linear regression of z on x and y: the two slopes, and the residual variance.
#[inline]
pub fn regress(plane @ [xx, xy, yy]: [f32; 3], [xz, yz, zz]: [f32; 3]) -> ([f32; 2], f32) {
    let inverse = 1.0 / determinant(plane);
    let (a, b) = ((yy * xz - xy * yz) * inverse, (xx * yz - xy * xz) * inverse);
    ([a, b], at_least(zz - a * xz - b * yz, zz * 1e-6))
}

/// Like `max`, but without its handling of NaN, so that it compiles to one instruction.
#[inline]
pub fn at_least(value: f32, floor: f32) -> f32 {
    if value > floor { value } else { floor }
}

#[inline]
pub fn at_most(value: f32, ceiling: f32) -> f32 {
    if value < ceiling { value } else { ceiling }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_agree_with_libm() {
        for x in (-600..600).map(|step| libm::expf(step as f32 / 9.0)) {
            assert!((ln(x) - libm::logf(x)).abs() <= 3e-7 * libm::logf(x).abs().max(1.0), "{x}");
            let exact = libm::lgammaf(x);
            assert!((rough_log2(x) - x.log2()).abs() < 0.09, "{x}");
            assert!(x.log2().abs() > 59.0 || (rough_exp2(rough_log2(x)) / x - 1.0).abs() < 1e-4);
            assert!(x.log2().abs() > 59.0 || (rough_exp(x.ln()) / x - 1.0).abs() < 0.07, "{x}");
            let ln_gamma = (x - 0.5) * ln(x) - x + HALF_LN_TWO_PI + stirling_rest(x);
            assert!(!(0.5..1e12).contains(&x) || (ln_gamma - exact).abs() < 0.004 + 1e-6 * exact);
        }
    }
}
