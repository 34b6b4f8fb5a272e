//! The loops over pixels and over batches of regions, written to vectorise.
//!
//! A kernel in vector types has a plain *twin* with the same order of operations, which is its
//! oracle in the tests. Every kernel gives the same bits with any instruction set.

pub mod bands;
pub mod bounds;
pub mod byte_table;
pub mod candidates;
pub mod classes;
pub mod colours;
pub mod curve;
pub mod decoding;
pub mod folds;
pub mod forest;
pub mod gumbel;
pub mod ids;
pub mod indices;
pub mod lab;
pub mod likeness;
pub mod links;
pub mod math;
pub mod nearest;
pub mod patches;
pub mod perceptron;
pub mod pictures;
pub mod pixels;
pub mod prices;
pub mod products;
pub mod projection;
pub mod records;
pub mod reduction;
pub mod rims;
pub mod runs;
pub mod samples;
pub mod sheet;
pub mod sides;
pub mod simple;
pub mod slopes;
pub mod smoothing;
pub mod sobel;
pub mod steps;
pub mod votes;
pub mod welford;
