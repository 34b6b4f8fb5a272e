//! Label maps: their storage, runs, connected pieces and repair.

mod lattice;
mod pieces;
mod runs;

pub use lattice::{Lattice, NONE};
pub use pieces::{Piece, Pieces};
pub use runs::{Run, RunFinder, for_each_contact};
