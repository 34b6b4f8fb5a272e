//! SLIC superpixels.

use ndarray::{Array, Dimension};

use super::image::Image;
use super::{DEFAULT_COUNT, executor, views};
use crate::Result;

/// The options of [`slic()`].
///
/// ```
/// let squarer = bass_rs::SlicOptions { compactness: 40.0, ..Default::default() };
/// assert_eq!(squarer.n_segments, 500);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlicOptions {
    /// How many superpixels, as in [`SegmentOptions`](crate::SegmentOptions). By default, 500.
    pub n_segments: usize,
    /// The colour difference, in CIELAB units, that weighs as much as one grid step of distance.
    /// Higher values give squarer superpixels. By default, 10.
    pub compactness: f64,
    /// `None` takes every core that the process may use. The labels do not depend on it.
    pub threads: Option<usize>,
}

impl Default for SlicOptions {
    fn default() -> Self {
        Self { n_segments: DEFAULT_COUNT, compactness: 10.0, threads: None }
    }
}

/// Divides an image or a volume into SLIC superpixels: k-means on colour and position.
///
/// Labels run from 0 in reading order, and left-out pixels get -1. Each is one connected piece. In
/// an image one may enclose another, but in a volume none has a cavity.
///
/// ```
/// use bass_rs::{Image, SlicOptions, slic};
/// use ndarray::array;
///
/// let values = array![[0u8, 0, 255, 255, 255], [0, 0, 255, 255, 255]];
/// let options = SlicOptions { n_segments: 2, ..Default::default() };
/// let labels = slic(&Image::grey(values.view())?, &options)?;
/// assert_eq!(labels, array![[0, 0, 1, 1, 1], [0, 0, 1, 1, 1]]);
/// # Ok::<(), bass_rs::Error>(())
/// ```
pub fn slic<D: Dimension>(image: &Image<D>, options: &SlicOptions) -> Result<Array<i32, D>> {
    let SlicOptions { n_segments, compactness, threads } = *options;
    let exec = &executor(threads)?;
    let features = image.source()?.features(exec)?;
    crate::slic::slic(exec, &features, n_segments, compactness, 0).map(views::typed)
}
