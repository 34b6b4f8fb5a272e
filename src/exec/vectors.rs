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

    /// For a kernel that always runs in vector types. Without a choice it gets the narrowest.
    pub fn any_level(self) -> Level {
        self.0.unwrap_or_else(Level::baseline)
    }

    /// Runs plain loops compiled for this instruction set. The closure, and all that it calls, must
    /// be inlined. Prefer `vectorised!`.
    #[inline(always)]
    pub fn run<R>(self, kernel: impl FnOnce() -> R) -> R {
        match self.0 {
            Some(level) => dispatch!(level, _ => kernel()),
            None => kernel(),
        }
    }
}

/// Compiles a function for every instruction set. Callers pass `Vectors` in place of `simd`.
///
/// Its arguments are not captured by a closure, so the compiler keeps them in registers. Whatever it
/// calls must be inlined to get the instruction set too.
macro_rules! vectorised {
    (
        $(#[$meta:meta])*
        $vis:vis fn $name:ident<S: Simd $(, $generic:ident: $bound:path)*>(
            $simd:tt: S $(, $arg:ident: $type:ty)* $(,)?
        ) $(-> $result:ty)? $body:block
    ) => {
        $(#[$meta])*
        #[inline(never)]
        $vis fn $name<$($generic: $bound),*>(
            vectors: $crate::exec::Vectors $(, $arg: $type)*
        ) $(-> $result)? {
            #[inline(always)]
            fn kernel<S: fearless_simd::Simd $(, $generic: $bound)*>(
                $simd: S $(, $arg: $type)*
            ) $(-> $result)? $body
            fearless_simd::dispatch!(vectors.any_level(), simd => kernel(simd $(, $arg)*))
        }
    };
}
pub(crate) use vectorised;

/// Asks for `values` to be brought into the cache.
#[inline]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    values.iter().step_by(64 / size_of::<T>()).for_each(safe_arch::prefetch_t0);
    let _ = values;
}
