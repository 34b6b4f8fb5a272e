//! From a few strokes to a full mask.

use ndarray::{Array, ArrayView, Dimension};

use super::{Canvas, Filled, Image, Request, executor, views};
use crate::Result;

/// The options of [`propagate()`]. Its maps have the image's shape.
#[derive(Clone, Debug, Default)]
pub struct PropagateOptions<'a, D: Dimension> {
    /// Your own superpixels: any label map. Negative labels are left out.
    pub labels: Option<ArrayView<'a, i32, D>>,
    /// Without `labels`, the number of superpixels to find. By default it suits the image's size.
    pub n_segments: Option<usize>,
    /// Their mean area in pixels. Give it instead of `n_segments`.
    pub area: Option<f64>,
    /// Your own map of borders, from 0 to 1.
    pub edges: Option<ArrayView<'a, f32, D>>,
    /// `None` takes every core that the process may use. The result does not depend on it.
    pub threads: Option<usize>,
}

/// Gives every pixel a class, from a few that are marked. Returns the classes, and the confidence in
/// each from 0 to 1.
///
/// `marks` is 0 where nothing is drawn. Marked pixels keep their class, and left-out pixels get 0.
///
/// ```
/// use bass_rs::{Image, propagate};
/// use ndarray::Array2;
///
/// let values = Array2::from_shape_fn((60, 80), |(_, column)| column >= 30);
/// let mut marks = Array2::zeros((60, 80));
/// (marks[[5, 5]], marks[[50, 70]]) = (7, 9);
/// let (classes, _) = propagate(&Image::grey(values.view())?, marks.view(), &Default::default())?;
/// assert_eq!(classes, values.mapv(|is_right| if is_right { 9 } else { 7 }));
/// # Ok::<(), bass_rs::Error>(())
/// ```
pub fn propagate<D: Dimension>(
    image: &Image<D>,
    marks: ArrayView<i32, D>,
    options: &PropagateOptions<D>,
) -> Result<(Array<i32, D>, Array<f32, D>)> {
    let PropagateOptions { labels, n_segments, area, edges, threads } = options.clone();
    let (exec, source) = (&executor(threads)?, image.source()?);
    let (grid, shape) = (source.grid(), marks.raw_dim());
    let marks = views::flat("marks", marks.into_dyn(), grid)?;
    let labels = labels.map(|map| views::regions(exec, "labels", map.into_dyn(), grid));
    let edges = edges.map(|map| views::flat("edges", map.into_dyn(), grid)).transpose()?;
    let request = Request { n_segments, area, ..Request::default() };
    let mut canvas = Canvas::new(exec, source, labels.transpose()?, request, edges.as_deref())?;
    let Filled { classes, confidence } = canvas.fill(exec, &marks, true)?;
    let confidence = Array::from_shape_vec(shape.clone(), confidence.expect("it was asked for"));
    let classes = Array::from_shape_vec(shape, classes);
    Ok((classes.expect("one a pixel"), confidence.expect("one a pixel")))
}
