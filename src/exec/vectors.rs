//! The choice of vector instructions, made at run time.
//!
//! Kernels use integers, or floats without fused multiply-add and with a fixed order of sums, so
//! every choice gives the same bits.

use fearless_simd::{Level, Simd, dispatch};

/// An instruction set, or none. With none, each kernel runs its scalar version.
#[derive(Clone, Copy, Debug)]
pub struct Vectors(Option<Level>);

impl Vectors {
    pub fn widest() -> Self {
        Self(Some(Level::new()))
    }

    /// Every choice that this processor has, by name, narrowest first.
    pub fn available() -> Vec<(&'static str, Self)> {
        let best = Level::new();
        let levels = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse2", best.as_sse2().map(Simd::level)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4.2", best.as_sse4_2().map(Simd::level)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Simd::level)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Simd::level)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Simd::level)),
        ];
        let present = levels.into_iter().filter(|(_, level)| level.is_some());
        std::iter::once(("scalar", None))
            .chain(present)
            .map(|(name, level)| (name, Self(level)))
            .collect()
    }

    /// For a kernel written in vector types. With `None`, it must run its scalar version.
    pub fn level(self) -> Option<Level> {
        self.0
    }

    /// For a small integer kernel that has no scalar twin.
    pub fn any_level(self) -> Level {
        self.0.unwrap_or_else(Level::new)
    }

    /// Runs plain loops compiled for this instruction set. Mark the closure, and all that it
    /// calls, `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self.0 {
            Some(level) => dispatch!(level, _ => kernel()),
            None => kernel(),
        }
    }
}

/// Prefetches a range of `values` into the cache. The range may extend past their end.
#[inline(always)]
pub fn prefetch<S: Simd, T>(simd: S, values: &[T], range: std::ops::Range<usize>) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(_sse2: Sse2, line: *const i8) {
                _mm_prefetch::<_MM_HINT_T0>(line);
            }
        );
        let first = values.as_ptr().wrapping_add(range.start).cast::<i8>();
        for line in 0..range.end.wrapping_sub(range.start) * size_of::<T>() / 64 {
            fetch(sse2, first.wrapping_add(64 * line));
        }
    }
    let _ = (simd, values, range);
}
