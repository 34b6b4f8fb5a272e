//! The way into the core.
//!
//! Both front ends build a `Problem` or a `Grouping` over a `Source`, and hold a `Tree`. Rust's is
//! here too: `Image`, `segment`, `slic` and `hierarchy`. Python's is in `bindings`.

mod canvas;
mod contours;
mod grouping;
pub mod maps;
mod pieces;
mod problem;
mod request;
mod source;
mod tree;

mod hierarchy;
mod image;
mod propagate;
mod segment;
mod slic;
mod views;

#[cfg(test)]
mod tests;

#[cfg(feature = "tuning")]
pub use canvas::Marked;
pub use canvas::{Canvas, Filled};
pub use grouping::{Grouped, Grouping, Summed, align};
pub use hierarchy::{Hierarchy, HierarchyOptions, hierarchy};
pub use image::{Image, Real};
pub use pieces::keep_pieces;
pub use problem::{Problem, Solution, Tile};
pub use propagate::{PropagateOptions, propagate};
pub use request::{DEFAULT_COUNT, Request};
pub use segment::{SegmentOptions, segment};
pub use slic::{SlicOptions, slic};
pub use source::Source;
pub use tree::Tree;

use crate::Result;
use crate::error::check_count;
use crate::exec::Executor;

fn executor(threads: Option<usize>) -> Result<Executor> {
    threads.map_or(Ok(()), |threads| check_count("threads", threads))?;
    Ok(Executor::new(threads))
}
