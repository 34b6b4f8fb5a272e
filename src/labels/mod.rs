//! Label maps: their storage, runs, connected pieces, shares of the count and repair.

mod lattice;
mod pieces;
mod repair;
mod runs;
mod shares;

pub use lattice::{Lattice, NONE};
pub use pieces::{Piece, Pieces};
pub use repair::{fill_from_neighbours, make_valid};
pub use runs::{Run, RunFinder, for_each_contact};
pub use shares::least_labels;
