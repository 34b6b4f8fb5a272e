//! What a Rust user calls. It checks every argument, and hands the core what Python's package does.

mod hierarchy;
mod image;
mod maps;
mod segment;
mod slic;
#[cfg(test)]
mod tests;

pub use hierarchy::{Hierarchy, HierarchyOptions, hierarchy};
pub use image::{Image, Real};
pub use segment::{SegmentOptions, segment};
pub use slic::{SlicOptions, slic};

use crate::Result;
use crate::error::check_count;
use crate::exec::Executor;

const DEFAULT_COUNT: usize = 500;

fn executor(threads: Option<usize>) -> Result<Executor> {
    threads.map_or(Ok(()), |threads| check_count("threads", threads))?;
    Ok(Executor::new(threads))
}
