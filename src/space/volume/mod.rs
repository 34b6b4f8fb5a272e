//! Changes to a label map that keep every region one 6-connected piece whose complement is
//! 26-connected. Such a region has no cavity, but it may have tunnels.

mod candidates;
mod graph;
mod pieces;
mod search;
mod simple;
mod sweep;
mod touching;

pub use candidates::{Candidates, SPAN};
pub use graph::Graph;
pub use pieces::valid_pieces;
pub use simple::{Cube, Window, window};
pub use sweep::sweep;
