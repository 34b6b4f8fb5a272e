//! Label maps: their storage, runs, connected pieces, shares of the count and repair.

mod lattice;
mod pieces;
mod repair;
mod runs;
mod shares;

pub use lattice::{Lattice, NONE};
pub use pieces::{Piece, Pieces};
pub use repair::{fill_from_neighbours, make_valid, valid_pieces};
pub use runs::{BATCH, Run, RunFinder, differences, for_each_contact, for_each_difference};
pub use shares::least_labels;
