//! Superpixels whose ids last through a video.

mod bars;
mod blocks;
mod exposure;
mod matching;
mod motion;
mod picture;
mod tracking;
mod warp;

#[cfg(test)]
mod tests;

pub use tracking::Tracker;
