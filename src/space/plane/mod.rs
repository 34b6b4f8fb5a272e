//! Changes to a label map that keep every region one 4-connected piece whose complement is
//! 8-connected: moves of simple points, merges along one stretch of border, and cuts.

mod cut;
mod junctions;
mod moves;
mod simple;
mod sweep;

pub use cut::{Line, RowRun, cut};
pub use junctions::{Junction, Start, find_junctions, relabel_junctions, safe_anyway};
pub use moves::{AXIAL_AGREEMENT, Move, Moves, Rows, SPAN, agreement};
pub use simple::{RING, is_simple};
pub use sweep::sweep;
