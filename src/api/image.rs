//! Any array as an image.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use ndarray::{ArrayView, ArrayViewD, Axis, Dimension, Ix4};

use super::source::Source;
use super::views;
use crate::image::Grid;
use crate::scaling::{Number, Raster, Storage, Weight};
use crate::{Error, Result, memory};

const MAX_BANDS: usize = 4096;

/// What an [`Image`] may hold: `bool`, an integer of 8 to 64 bits, `f32` or `f64`.
///
/// ```
/// use bass_rs::{Image, Real, SlicOptions, slic};
/// use ndarray::{Array2, array};
///
/// fn halves<T: Real>(pixels: Array2<T>) -> bass_rs::Result<Array2<i32>> {
///     slic(&Image::grey(pixels.view())?, &SlicOptions { n_segments: 2, ..Default::default() })
/// }
/// assert_eq!(halves(array![[-7i16, -7, 900, 900, 900]])?, array![[0, 0, 1, 1, 1]]);
/// assert_eq!(halves(array![[0.0, 0.0, 1e-9, 1e-9, 1e-9]])?, array![[0, 0, 1, 1, 1]]);
/// # Ok::<(), bass_rs::Error>(())
/// ```
#[allow(private_bounds)]
pub trait Real: Stored {}

/// Private, so that no other type can be `Real`.
trait Stored: bytemuck::NoUninit {
    const NUMBER: Number;
}

macro_rules! real {
    ($($type:ty: $number:ident),*) => {$(
        impl Real for $type {}
        impl Stored for $type {
            const NUMBER: Number = Number::$number;
        }
    )*};
}
real!(bool: Bool, u8: U8, u16: U16, u32: U32, u64: U64);
real!(i8: I8, i16: I16, i32: I32, i64: I64, f32: F32, f64: F64);

/// An image or a volume, with its mask, its spacing and the weights of its bands.
///
/// `D` has the spatial axes: (row, column) for an image, or (plane, row, column) for a volume.
/// Values may be in any units, and three bands of `u8` are taken as sRGB. NaN and infinities are
/// missing values, and a pixel is left out if all its bands are missing.
///
/// A view that is contiguous in memory is read in place, whatever the order and the direction of
/// its axes. Any other is copied. There may be up to 2³¹ − 1 pixels, 2²⁴ a side and 4,096 bands.
///
/// ```
/// use bass_rs::Image;
/// use ndarray::Array3;
///
/// let values = Array3::<u8>::zeros((20, 30, 3));
/// let photograph = Image::with_bands(values.view())?;
/// let stack = Image::grey(values.view())?;
/// assert_eq!((photograph.shape(), stack.shape()), (vec![20, 30], vec![20, 30, 3]));
/// # Ok::<(), bass_rs::Error>(())
/// ```
#[derive(Clone)]
pub struct Image<'a, D> {
    bytes: Cow<'a, [u8]>,
    storage: Storage,
    mask: Option<Vec<bool>>,
    weights: Vec<Weight>,
    axes: PhantomData<D>,
}

impl<'a, D: Dimension> Image<'a, D> {
    /// An image of two axes, or a volume of three, with one value a pixel.
    ///
    /// ```
    /// use bass_rs::Image;
    /// use ndarray::{Array1, Array2};
    ///
    /// assert!(Image::grey(Array2::<f32>::zeros((4, 6)).view()).is_ok());
    /// assert!(Image::grey(Array1::<f32>::zeros(24).view()).is_err());
    /// ```
    pub fn grey<T: Real>(values: ArrayView<'a, T, D>) -> Result<Self> {
        let bands = Axis(values.ndim());
        Self::new(values.into_dyn().insert_axis(bands))
    }

    /// An image of three axes, or a volume of four, whose last axis holds the bands.
    ///
    /// ```
    /// use bass_rs::Image;
    /// use ndarray::Array3;
    ///
    /// let bands_first = Array3::<u16>::zeros((12, 20, 30));
    /// let image = Image::with_bands(bands_first.view().permuted_axes([1, 2, 0]))?;
    /// assert_eq!(image.shape(), [20, 30]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn with_bands<T: Real, E: Dimension<Smaller = D>>(
        values: ArrayView<'a, T, E>,
    ) -> Result<Self> {
        Self::new(values.into_dyn())
    }

    /// Leaves out the pixels where `mask` is false. Their label is -1.
    ///
    /// ```
    /// use bass_rs::{Image, segment};
    /// use ndarray::array;
    ///
    /// let (values, mask) = (array![[1u8, 2, 3]], array![[true, false, true]]);
    /// let image = Image::grey(values.view())?.mask(mask.view())?;
    /// assert_eq!(segment(&image, &Default::default())?, array![[0, -1, 1]]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn mask(mut self, mask: ArrayView<'_, bool, D>) -> Result<Self> {
        let mask = views::flat("mask", mask.into_dyn(), self.storage.grid)?;
        self.mask = mask.contains(&false).then(|| memory::copy(&mask)).transpose()?;
        Ok(self)
    }

    /// Sets the length of a pixel along each spatial axis, in any unit. Superpixels are then
    /// compact in space, rather than in pixels.
    ///
    /// ```
    /// use bass_rs::Image;
    /// use ndarray::Array3;
    ///
    /// let sections = Array3::<u8>::zeros((5, 40, 40));
    /// assert!(Image::grey(sections.view())?.spacing(&[50.0, 4.0, 4.0]).is_ok());
    /// assert!(Image::grey(sections.view())?.spacing(&[4.0, 4.0]).is_err());
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn spacing(mut self, spacing: &[f64]) -> Result<Self> {
        self.storage.grid = self.storage.grid.with_spacing(spacing)?;
        Ok(self)
    }

    /// Sets how much each band counts, once all have the same spread. Only the ratios matter, and
    /// 0 drops a band.
    ///
    /// ```
    /// use bass_rs::{Image, SegmentOptions, segment};
    /// use ndarray::Array3;
    ///
    /// // One band changes from left to right, and the other from top to bottom.
    /// let values = Array3::from_shape_fn((20, 20, 2), |(y, x, band)| [x, y][band] >= 10);
    /// let image = Image::with_bands(values.view())?.weights(&[0.0, 1.0])?;
    /// let labels = segment(&image, &SegmentOptions { n_segments: Some(2), ..Default::default() })?;
    /// assert_eq!([labels[[0, 0]], labels[[0, 19]], labels[[19, 0]]], [0, 0, 1]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn weights(mut self, weights: &[f64]) -> Result<Self> {
        self.weights = Weight::of_bands(weights, self.storage.bands)?;
        Ok(self)
    }

    /// The lengths of the spatial axes, which label maps and the other maps of this image share.
    ///
    /// ```
    /// let frames = ndarray::Array4::<u8>::zeros((2, 20, 30, 3));
    /// assert_eq!(bass_rs::Image::with_bands(frames.view())?.shape(), [2, 20, 30]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn shape(&self) -> Vec<usize> {
        self.storage.grid.shape()
    }
}

impl<D: Dimension> fmt::Debug for Image<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Storage { bands, number, .. } = self.storage;
        write!(f, "Image of shape {:?} with {bands} band(s) of {number:?}", self.shape())
    }
}

impl<'a, D> Image<'a, D> {
    fn new<T: Real>(values: ArrayViewD<'a, T>) -> Result<Self> {
        let (bytes, storage) = store(values)?;
        Ok(Self { bytes, storage, mask: None, weights: vec![], axes: PhantomData })
    }

    pub(super) fn source(&self) -> Result<Source<'_>> {
        let raster = Raster::new(&self.bytes, self.storage)?;
        Ok(Source {
            raster,
            weights: self.weights.clone(),
            mask: self.mask.as_deref(),
            scaling: None,
        })
    }
}

/// The bytes of an array whose last axis holds the bands, and where its values lie in them.
fn store<T: Real>(mut values: ArrayViewD<'_, T>) -> Result<(Cow<'_, [u8]>, Storage)> {
    let (grid, bands) = measure(values.shape())?;
    if !grid.is_volume {
        values.insert_axis_inplace(Axis(0));
    }
    let values = values.into_dimensionality::<Ix4>().expect("`measure` counted the axes");
    let (bytes, steps) = match values.to_slice_memory_order() {
        Some(all) => {
            let step = |axis| if values.shape()[axis] > 1 { values.strides()[axis] } else { 0 };
            (Cow::Borrowed(bytemuck::cast_slice(all)), [0, 1, 2, 3].map(step))
        }
        None => {
            let mut copy = memory::with_capacity(values.len().saturating_mul(size_of::<T>()))?;
            values.iter().for_each(|value| copy.extend_from_slice(bytemuck::bytes_of(value)));
            let steps = [grid.height * grid.width * bands, grid.width * bands, bands, 1];
            (Cow::Owned(copy), steps.map(|step| step as isize))
        }
    };
    let strides = steps.map(|step| step * size_of::<T>() as isize);
    let big_endian = cfg!(target_endian = "big");
    Ok((bytes, Storage { number: T::NUMBER, big_endian, grid, bands, strides }))
}

/// The grid and the number of bands of an array whose last axis holds the bands.
fn measure(shape: &[usize]) -> Result<(Grid, usize)> {
    let (&bands, sides) = shape.split_last().unwrap_or((&0, &[]));
    let grid = Grid::of_shape(sides)?;
    if !(1..=MAX_BANDS).contains(&bands) {
        return Err(Error::Invalid(format!(
            "an image must have 1 to {MAX_BANDS} bands along its last axis, got shape {shape:?}"
        )));
    }
    Ok((grid, bands))
}
