//! Topology: which changes keep every region valid.
//!
//! A valid region is one piece, connected through the sides of its pixels, and *encloses* no
//! neighbour: from each region of its zone that it touches, a path leads out of the image without
//! entering it. The path may step across edges and corners, and through left-out pixels.
//!
//! A pixel is a *simple point* of a region if it can join or leave it without changing its
//! topology. Its *agreement* is a weighted count of the neighbours that share its label. A *framed*
//! row has an extra `NONE` at each end.

mod cut;
mod enclosure;
mod repair;
mod rows;
mod sweep;
mod unions;

pub use crate::kernels::simple::{Cube, kind_of, rows_around, simple_move};
pub use cut::{Line, cut};
pub use enclosure::holes;
pub use repair::{fill_from_neighbours, label_pieces, make_valid, open_holes};
pub use rows::RowRun;
pub use sweep::sweep;
pub use unions::Unions;

/// What a side neighbour with the same label adds to a pixel's agreement.
pub const AXIAL_AGREEMENT: u32 = 10;
