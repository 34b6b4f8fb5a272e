//! The ways in which a call can fail.

use std::collections::TryReserveError;
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// An argument cannot be used. The text names it, what came and what would do.
    Invalid(String),
    OutOfMemory,
    /// The caller asked to stop, for the reason held here.
    Interrupted(Box<dyn std::error::Error + Send + Sync>),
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
