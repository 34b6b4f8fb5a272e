//! Label maps: their storage, runs, connected pieces and shares of the count.

mod lattice;
mod pieces;
mod runs;
mod shares;

pub use lattice::{Lattice, NONE};
pub use pieces::{Piece, Pieces};
pub use runs::{BATCH, Run, RunFinder, differences, for_each_contact, for_each_difference};
pub use shares::least_labels;
