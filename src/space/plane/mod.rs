//! Changes to a label map that keep every region one 4-connected piece whose complement is
//! 8-connected: moves of simple points, and merges along one stretch of border.

mod junctions;
mod moves;
mod pieces;
mod simple;
mod sweep;

pub use junctions::Junctions;
#[cfg(feature = "internals")]
pub use junctions::find_junctions;
pub use moves::{Move, Moves, Rows, SPAN};
pub use pieces::valid_pieces;
pub use simple::RING;
pub use sweep::sweep;
