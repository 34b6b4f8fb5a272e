//! BASS superpixels.

use ndarray::{Array, ArrayD, ArrayView, ArrayViewD, Dimension, IxDyn};

use super::image::{Image, Pixels};
use super::{DEFAULT_COUNT, executor, maps};
use crate::bass::{self, AreaLimits, Priors, Settings};
use crate::error::check_count;
use crate::exec::Executor;
use crate::graph::number_labels;
use crate::image::{Features, edge_levels};
use crate::{Error, Result, memory};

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
        let Settings { adaptive, regularity, priors, .. } = Settings::new(DEFAULT_COUNT);
        Self {
            n_segments: None,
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
    let SegmentOptions { n_segments, min_area, max_area, adaptive, regularity, priors, .. } =
        *options;
    let options = SegmentOptions {
        n_segments,
        min_area,
        max_area,
        adaptive,
        regularity,
        edges: options.edges.clone().map(ArrayView::into_dyn),
        within: options.within.clone().map(ArrayView::into_dyn),
        init: options.init.clone().map(ArrayView::into_dyn),
        priors,
        threads: options.threads,
    };
    run(&image.pixels, options).map(maps::typed)
}

fn run(pixels: &Pixels, options: SegmentOptions<IxDyn>) -> Result<ArrayD<i32>> {
    let SegmentOptions { n_segments, adaptive, regularity, priors, .. } = options;
    let (exec, limits) = (&executor(options.threads)?, limits(options.min_area, options.max_area)?);
    let usual = Settings::new(n_segments.unwrap_or(DEFAULT_COUNT));
    let mut settings = Settings { adaptive, regularity, priors, limits, ..usual }.checked()?;

    let mut features = pixels.features(exec)?;
    if let Some(edges) = options.edges {
        features.edges = levels(exec, edges, &features)?.filter(|_| priors.edge_strength > 0.0);
    }
    if let Some(within) = options.within {
        features.zones = Some(zones(exec, within, &features)?);
    }
    let start = options.init.map(|init| start(exec, init, &features)).transpose()?.flatten();
    match n_segments {
        Some(count) => limits.check_count(exec, &features, count)?,
        None => {
            let usual = start.as_ref().map_or(DEFAULT_COUNT, |&(_, count)| count);
            settings.n_segments = limits.comfortable_count(features.present(), usual);
        }
    }
    let fit = match start {
        Some((labels, _)) => bass::refine(exec, &mut features, labels.view(), settings)?,
        None => bass::fit(exec, &mut features, settings)?,
    };
    drop(features);
    fit.labels.to_array(exec, 0)
}

fn limits(min_area: Option<usize>, max_area: Option<usize>) -> Result<AreaLimits> {
    let widest = AreaLimits::NONE;
    let least = min_area.map_or(widest.least, |area| area.max(widest.least));
    let most = max_area.map_or(widest.most, |area| area.min(widest.most));
    check_count("max_area", most)?;
    if least > most {
        let text = format!("min_area must be at most max_area, {most}, got {least}");
        return Err(Error::Invalid(text));
    }
    Ok(AreaLimits { least, most })
}

fn levels(exec: &Executor, edges: ArrayViewD<f32>, features: &Features) -> Result<Option<Vec<u8>>> {
    let has_data = |pixel: usize| features.mask.as_ref().is_none_or(|mask| mask[pixel]);
    let strengths = maps::read_edges(edges, &features.grid, has_data)?;
    let counted = (0..strengths.len()).filter(|&pixel| has_data(pixel));
    let lowest = counted.map(|pixel| strengths[pixel]).fold(1.0, f32::min);
    edge_levels(exec, &strengths, lowest.into())
}

/// Negative labels are zones like any other.
fn zones(exec: &Executor, within: ArrayViewD<i32>, features: &Features) -> Result<Vec<u32>> {
    let labels = maps::read("within", within, &features.grid)?;
    let numbers = number_labels::<u32>(exec, bytemuck::cast_slice(&labels), None)?.dense;
    Ok(bytemuck::cast_vec(numbers))
}

/// The labels to start from, cut along the zones, and how many `init` has. `None` if it has none.
fn start(
    exec: &Executor,
    init: ArrayViewD<i32>,
    features: &Features,
) -> Result<Option<(ArrayD<i32>, usize)>> {
    let given = maps::read_labels(exec, "init", init, features)?;
    if given.ids.is_empty() {
        return Ok(None);
    }
    let mut labels = given.dense;
    if let Some(zones) = &features.zones {
        let pair = |(&label, &zone): (&i32, &u32)| (i64::from(label) + 1) << 32 | i64::from(zone);
        let pairs = memory::collect(labels.iter().zip(zones).map(pair))?;
        labels = number_labels(exec, &pairs, None)?.dense;
    }
    let labels = ArrayD::from_shape_vec(features.grid.shape(), labels).expect("one a pixel");
    Ok(Some((labels, given.ids.len())))
}
