//! Label maps: their storage, and their runs.

mod lattice;
mod rows;
mod runs;

pub use lattice::{Lattice, NONE, label_array};
pub use rows::LabelRows;
pub use runs::{Run, for_each_contact};

/// An integer type in which users may store labels.
pub trait Label: Copy + Ord + Send + Sync + TryInto<u64> {}

impl<T: Copy + Ord + Send + Sync + TryInto<u64>> Label for T {}
