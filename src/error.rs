//! The ways in which a call can fail.

use std::collections::TryReserveError;
use std::fmt;

/// The result of every call.
///
/// ```
/// fn count(image: &bass_rs::Image<ndarray::Ix2>) -> bass_rs::Result<i32> {
///     Ok(bass_rs::segment(image, &Default::default())?.fold(0, |most, &label| most.max(label + 1)))
/// }
/// assert_eq!(count(&bass_rs::Image::grey(ndarray::array![[1u8, 2, 3]].view())?)?, 3);
/// # Ok::<(), bass_rs::Error>(())
/// ```
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed.
///
/// ```
/// use bass_rs::{Error, Image, SlicOptions, slic};
///
/// let values = ndarray::array![[1u8, 2, 3]];
/// let options = SlicOptions { n_segments: 0, ..Default::default() };
/// let Err(Error::Invalid(text)) = slic(&Image::grey(values.view())?, &options) else { panic!() };
/// assert_eq!(text, "n_segments must be at least 1, got 0");
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An argument cannot be used. The text names it, what came and what would do.
    Invalid(String),
    /// The input is too large for the memory.
    OutOfMemory,
    /// Python asked to stop, for the reason held here.
    #[doc(hidden)]
    Interrupted(Box<dyn std::error::Error + Send + Sync>),
}

pub fn check_count(name: &str, count: usize) -> Result<()> {
    if count == 0 {
        return Err(Error::Invalid(format!("{name} must be at least 1, got 0")));
    }
    Ok(())
}

#[inline]
pub fn check_range(name: &str, value: f64, [least, most]: [f64; 2]) -> Result<()> {
    if !(least..=most).contains(&value) {
        return Err(Error::Invalid(format!(
            "{name} must be from {least} to {most}, got {value:?}"
        )));
    }
    Ok(())
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(text) => f.write_str(text),
            Self::OutOfMemory => f.write_str("not enough memory for an input of this size"),
            Self::Interrupted(reason) => write!(f, "interrupted: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}
