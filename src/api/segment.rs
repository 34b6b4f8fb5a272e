//! BASS superpixels.

use ndarray::{Array, ArrayView, Dimension};

use super::{Image, Problem, Request, executor, views};
use crate::Result;
use crate::bass::Priors;

/// The options of [`segment`]. Its maps have the image's shape.
///
/// ```
/// use bass_rs::{Image, SegmentOptions, segment};
/// use ndarray::Array2;
///
/// let values = Array2::<u8>::zeros((30, 40));
/// let fields = Array2::from_shape_fn((30, 40), |(_, column)| i32::from(column < 13));
/// let options = SegmentOptions {
///     n_segments: Some(12),
///     min_area: Some(50),
///     within: Some(fields.view()),
///     ..Default::default()
/// };
/// let labels = segment(&Image::grey(values.view())?, &options)?;
/// assert!(labels.rows().into_iter().all(|row| row[12] != row[13]));
/// # Ok::<(), bass_rs::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SegmentOptions<'a, D: Dimension> {
    /// How many superpixels. There are exactly so many, unless there are fewer pixels, or the mask
    /// or `within` leaves many small pieces. `None` means as many as `init` has, or else 500, as
    /// far as the limits on area allow.
    pub n_segments: Option<usize>,
    /// The mean area of a superpixel in pixels. Give it instead of `n_segments`.
    pub area: Option<f64>,
    /// A hard limit in pixels. A smaller piece of the mask or of `within` is one superpixel.
    pub min_area: Option<usize>,
    /// A hard limit in pixels. Where a piece cannot meet both limits, this one holds.
    pub max_area: Option<usize>,
    /// Lets the image decide the count: a plain one gets fewer than `n_segments`, a busy one more.
    pub adaptive: bool,
    /// From 0.01 to 100. Above the default of 1, superpixels are rounder and more even. Below it,
    /// they keep closer to the edges.
    pub regularity: f64,
    /// Your own map of borders, from 0 to 1. Superpixels follow its ridges, and the image decides
    /// where it is level.
    pub edges: Option<ArrayView<'a, f32, D>>,
    /// Any label map. No superpixel crosses one of its borders.
    pub within: Option<ArrayView<'a, i32, D>>,
    /// Any label map to start from. Its negative labels are filled from their neighbours.
    pub init: Option<ArrayView<'a, i32, D>>,
    /// The hyperparameters.
    pub priors: Priors,
    /// `None` takes every core that the process may use. The labels do not depend on it.
    pub threads: Option<usize>,
}

impl<D: Dimension> Default for SegmentOptions<'_, D> {
    fn default() -> Self {
        let Request { adaptive, regularity, priors, .. } = Request::default();
        Self {
            n_segments: None,
            area: None,
            min_area: None,
            max_area: None,
            adaptive,
            regularity,
            edges: None,
            within: None,
            init: None,
            priors,
            threads: None,
        }
    }
}

/// Divides an image or a volume into superpixels by BASS.
///
/// Labels run from 0 without gaps, and left-out pixels get -1. Each is one piece, connected through
/// the sides of its pixels. It has a hole, or in a volume a cavity, only around left-out pixels or
/// another piece of the mask or of `within`.
///
/// ```
/// use bass_rs::{Image, SegmentOptions, segment};
/// use ndarray::Array3;
///
/// let stack = Array3::from_shape_fn((8, 30, 30), |(_, row, column)| f32::from(row > column));
/// let volume = Image::grey(stack.view())?.spacing(&[2.0, 0.5, 0.5])?;
/// let labels = segment(&volume, &SegmentOptions { n_segments: Some(20), ..Default::default() })?;
/// assert_eq!((labels.dim(), labels.iter().max()), ((8, 30, 30), Some(&19)));
/// # Ok::<(), bass_rs::Error>(())
/// ```
pub fn segment<D: Dimension>(
    image: &Image<D>,
    options: &SegmentOptions<D>,
) -> Result<Array<i32, D>> {
    let SegmentOptions {
        n_segments, area, min_area, max_area, adaptive, regularity, priors, ..
    } = *options;
    let request = Request {
        n_segments,
        area,
        min_area,
        max_area,
        adaptive,
        regularity,
        priors,
        start_label: 0,
    };
    let (exec, source) = (&executor(options.threads)?, image.source()?);
    let (grid, SegmentOptions { edges, within, init, .. }) = (source.grid(), options.clone());
    let edges = edges.map(|map| views::flat("edges", map.into_dyn(), grid)).transpose()?;
    let problem = Problem {
        edges: edges.as_deref(),
        within: within.map(|map| views::zones(exec, map.into_dyn(), grid)).transpose()?,
        init: init.map(|map| views::regions(exec, "init", map.into_dyn(), grid)).transpose()?,
        ..Problem::new(source, request)
    };
    problem.segment(exec).map(views::typed)
}
