//! Superpixels whose ids last through a video.

mod motion;
mod tracking;

pub use tracking::Tracker;
