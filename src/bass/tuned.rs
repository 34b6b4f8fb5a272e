//! The constants that `benches/tune.py` fits to labelled images.

use crate::image::Grid;

pub struct Tuned {
    #[cfg(feature = "tuning")]
    pub name: &'static str,
    pub value: f64,
}

impl Tuned {
    /// With the feature `tuning`, the environment variable `BASS_<name>` overrides the value.
    #[inline]
    pub fn get(&self) -> f64 {
        #[cfg(feature = "tuning")]
        if let Ok(text) = std::env::var(self.name) {
            return text.parse().expect("a number");
        }
        self.value
    }
}

/// A constant with one value for images and another for volumes. The second is named `VOLUME_<name>`.
pub struct ByKind(pub Tuned, pub Tuned);

impl ByKind {
    pub fn on(&self, grid: &Grid) -> f64 {
        if grid.is_volume { self.1.get() } else { self.0.get() }
    }
}

/// Declares constants as `NAME = value;` or as `NAME = for_images, for_volumes;`.
macro_rules! tuned {
    ($($(#[$doc:meta])* $name:ident = $($value:expr),+;)*) => {$(
        tuned!(@declare $(#[$doc])* $name $($value),+);
    )*};
    (@declare $(#[$doc:meta])* $name:ident $value:expr) => {
        $(#[$doc])*
        const $name: $crate::bass::tuned::Tuned = tuned!(@value "BASS_", $name, $value);
    };
    (@declare $(#[$doc:meta])* $name:ident $image:expr, $volume:expr) => {
        $(#[$doc])*
        const $name: $crate::bass::tuned::ByKind = $crate::bass::tuned::ByKind(
            tuned!(@value "BASS_", $name, $image),
            tuned!(@value "BASS_VOLUME_", $name, $volume),
        );
    };
    (@value $prefix:literal, $name:ident, $value:expr) => {
        $crate::bass::tuned::Tuned {
            #[cfg(feature = "tuning")]
            name: concat!($prefix, stringify!($name)),
            value: $value,
        }
    };
}
pub(crate) use tuned;
