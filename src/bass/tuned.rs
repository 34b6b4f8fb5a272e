//! The constants that `benches/tune.py` fits to labelled images.

pub struct Tuned {
    #[cfg(feature = "tuning")]
    pub name: &'static str,
    pub value: f64,
}

impl Tuned {
    /// With the feature `tuning`, the environment variable `BASS_<name>` overrides the value.
    #[inline(always)]
    pub fn get(&self) -> f64 {
        #[cfg(feature = "tuning")]
        if let Ok(text) = std::env::var(self.name) {
            return text.parse().expect("a number");
        }
        self.value
    }
}

macro_rules! tuned {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {$(
        $(#[$doc])*
        const $name: $crate::bass::tuned::Tuned = $crate::bass::tuned::Tuned {
            #[cfg(feature = "tuning")]
            name: concat!("BASS_", stringify!($name)),
            value: $value,
        };
    )*};
}
pub(crate) use tuned;
