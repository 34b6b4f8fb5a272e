//! Superpixels and supervoxels that are accurate, connected and free of holes.
//!
//! Wrap a view of any [`ndarray`] array in an [`Image`], and pass it to one of four functions:
//!
//! - [`segment`] finds superpixels by Bayesian Adaptive Superpixel Segmentation (BASS).
//! - [`slic()`] finds them by SLIC, which follows edges less closely.
//! - [`hierarchy()`] merges them into a tree of larger regions.
//! - [`propagate()`] turns a few strokes into a full mask.
//!
//! An unusable argument gives an [`Error`] that names it. Results are the same at any thread count.
//!
//! ```
//! use bass_rs::{Image, SegmentOptions, segment};
//! use ndarray::Array3;
//!
//! let rgb = Array3::from_shape_fn((60, 80, 3), |(row, column, band)| (row * band + column) as u8);
//! let options = SegmentOptions { n_segments: Some(40), ..Default::default() };
//! let labels = segment(&Image::with_bands(rgb.view())?, &options)?;
//! assert_eq!((labels.dim(), labels.iter().max()), ((60, 80), Some(&39)));
//! # Ok::<(), bass_rs::Error>(())
//! ```

#![cfg_attr(not(feature = "internals"), warn(missing_docs))]
// Much of the core serves only the Python package, so only that build can tell what is unused.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

// Each module uses only those listed before it, and only `bindings` knows Python.
mod error;
mod hashing;
mod memory;
mod union_find;

mod buffer;

mod exec;

mod image;

mod labels;

mod kernels;

mod scaling;
mod variation;

mod regions;

mod stats;

mod space;

mod bass;

mod video;

mod slic;

mod hierarchy;

mod propagate;

mod api;

#[cfg(feature = "python")]
mod bindings;

#[cfg(any(test, feature = "internals"))]
mod testing;

pub use api::{
    Hierarchy, HierarchyOptions, Image, PropagateOptions, Real, SegmentOptions, SlicOptions,
    hierarchy, propagate, segment, slic,
};
pub use bass::Priors;
pub use error::{Error, Result};
pub use hierarchy::Method;
/// The version of `ndarray` whose arrays this crate takes.
pub use ndarray;

/// For the benchmarks and the fuzzer. It may change in any release.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! open {
        ($($module:ident),*) => {$(
            pub mod $module {
                pub use crate::$module::*;
            }
        )*};
    }
    open!(bass, exec, hierarchy, image, kernels, labels, regions, scaling, slic, testing, video);
}

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
