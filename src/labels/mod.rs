//! Label maps: their storage, runs, connected pieces and shares of the count.

mod lattice;
mod pieces;
mod runs;
mod shares;

pub use lattice::{Lattice, NONE, label_array};
pub use pieces::{Piece, Pieces};
pub use runs::{BATCH, Run, RunFinder, differences, for_each_contact};
pub use shares::least_labels;
