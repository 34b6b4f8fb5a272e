//! Geometry: what counts as a neighbour, and which changes keep every region in one piece.

pub mod plane;
