//! Superpixels that are accurate, connected and hole-free.
//!
//! Each module uses only those listed before it, and only `bindings` knows Python.

pub mod error;
pub mod memory;
pub mod union_find;

pub mod exec;

pub mod image;

pub mod labels;

pub mod stats;

pub mod graph;

pub mod space;

pub mod bass;

pub mod video;

pub mod slic;

pub mod hierarchy;

#[cfg(feature = "python")]
mod bindings;

#[cfg(test)]
mod testing;

pub use error::{Error, Result};
