//! Logarithms that vectorise, and give the same bits on every processor.

/// The natural logarithm of a positive normal number, to about `f32`'s precision.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    // x = 2^exponent * m, with m within a factor of sqrt(2) of 1; then ln m = 2 atanh(s).
    let exponent = (x.to_bits() as i32).wrapping_sub(0x3F35_04F3) >> 23;
    let m = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (m - 1.0) / (m + 1.0);
    let t = s * s;
    let series = 2.0 + t * (2.0 / 3.0 + t * (2.0 / 5.0 + t * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + s * series
}

/// Stirling's series for ln Γ(z), within 0.004 from z = 1/2 on.
#[inline(always)]
pub fn ln_gamma(z: f32) -> f32 {
    const HALF_LN_TWO_PI: f32 = 0.918_938_5;
    (z - 0.5) * ln(z) - z + HALF_LN_TWO_PI + z / (12.0 * z * z + 0.33)
}

/// `max` without the care for NaN that keeps it from being one instruction.
#[inline(always)]
pub fn at_least(value: f32, floor: f32) -> f32 {
    if value > floor { value } else { floor }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_libm() {
        for x in (-600..600).map(|step| libm::expf(step as f32 / 9.0)) {
            assert!((ln(x) - libm::logf(x)).abs() <= 3e-7 * libm::logf(x).abs().max(1.0), "{x}");
            let exact = libm::lgammaf(x);
            assert!(
                !(0.5..1e12).contains(&x) || (ln_gamma(x) - exact).abs() < 0.004 + 1e-6 * exact
            );
        }
    }
}
