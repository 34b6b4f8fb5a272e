//! A tree of regions over any label map.

use std::fmt;
use std::marker::PhantomData;

use ndarray::{Array, ArrayView, ArrayView2, Dimension};

use super::{Grouped, Grouping, Image, Tree, executor, views};
use crate::hierarchy::{Embeddings, Method, Options};
use crate::{Result, memory};

/// The options of [`hierarchy()`].
///
/// ```
/// use bass_rs::{HierarchyOptions, Image, hierarchy};
/// use ndarray::array;
///
/// let (values, labels) = (array![[10u8, 10, 12, 200, 200]], array![[0, 0, 1, 2, 2]]);
/// let options = HierarchyOptions { min_area: Some(2), ..Default::default() };
/// let tree = hierarchy(&Image::grey(values.view())?, labels.view(), &options)?;
/// assert_eq!(tree.ids(), [0, 2]);
/// # Ok::<(), bass_rs::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct HierarchyOptions<'a, D: Dimension> {
    /// What decides which regions merge first.
    pub method: Method,
    /// Further features, such as a network's: a row for each label, ascending. Only for outlines.
    pub features: Option<ArrayView2<'a, f32>>,
    /// A hard limit in pixels. Smaller regions first join the neighbour most like them, so the tree
    /// has fewer leaves. Only a whole island of a mask can still be smaller.
    pub min_area: Option<usize>,
    /// Merges a mask's islands last. With PageRank it also keeps a region from joining one that lies
    /// just beyond a neighbour, such as the sky on both sides of a pole.
    pub connected: bool,
    /// Your own edge strength at each pixel, from 0 to 1.
    pub edges: Option<ArrayView<'a, f32, D>>,
    /// `None` takes every core that the process may use. The tree does not depend on it.
    pub threads: Option<usize>,
}

/// A binary tree over K regions, with 2K − 1 nodes. Made by [`hierarchy()`].
///
/// The K leaves come first, then the other nodes in the order of merging.
///
/// ```
/// use bass_rs::{Image, hierarchy};
/// use ndarray::array;
///
/// let (values, labels) = (array![[10u8, 12, 200]], array![[5, 7, 9]]);
/// let tree = hierarchy(&Image::grey(values.view())?, labels.view(), &Default::default())?;
/// assert_eq!(tree.ids(), [5, 7, 9]);
/// assert_eq!(tree.parents(), [3, 3, 4, 4, 4]);
/// assert_eq!(tree.level_sizes(), [3, 2, 1]);
/// # Ok::<(), bass_rs::Error>(())
/// ```
#[derive(Clone)]
pub struct Hierarchy<D> {
    tree: Tree<'static>,
    ids: Vec<i32>,
    parents: Vec<u32>,
    level_sizes: Vec<usize>,
    threads: Option<usize>,
    axes: PhantomData<D>,
}

impl<D: Dimension> Hierarchy<D> {
    /// The label that each leaf had, ascending: the lowest, if `min_area` joined several.
    ///
    /// ```
    /// # let (values, labels) = (ndarray::array![[10u8, 12, 200]], ndarray::array![[9, -1, 5]]);
    /// # let image = bass_rs::Image::grey(values.view())?;
    /// // The labels are [[9, -1, 5]].
    /// let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// assert_eq!(tree.ids(), [5, 9]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn ids(&self) -> &[i32] {
        &self.ids
    }

    /// Each node's parent. The root comes last, and is its own parent.
    ///
    /// ```
    /// # let (values, labels) = (ndarray::array![[10u8, 12, 200]], ndarray::array![[0, 1, 2]]);
    /// # let image = bass_rs::Image::grey(values.view())?;
    /// # let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// let root = tree.parents().len() - 1;
    /// assert_eq!(tree.parents()[root] as usize, root);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn parents(&self) -> &[u32] {
        &self.parents
    }

    /// The number of regions at each level, from the leaves to the root.
    ///
    /// ```
    /// # let (values, labels) = (ndarray::array![[10u8, 12, 200]], ndarray::array![[0, 1, 2]]);
    /// # let image = bass_rs::Image::grey(values.view())?;
    /// # let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// for &size in tree.level_sizes() {
    ///     let level = tree.cut(size)?;
    ///     assert_eq!(level.iter().max(), Some(&(size as i32 - 1)));
    /// }
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn level_sizes(&self) -> &[usize] {
        &self.level_sizes
    }

    /// A label map of exactly `n_regions` regions, from 1 to the number of leaves.
    ///
    /// They are numbered from 0 in the order of their first leaves, and left-out pixels get -1.
    ///
    /// ```
    /// # use ndarray::array;
    /// let (values, labels) = (array![[10u8, 12, 200]], array![[0, 1, 2]]);
    /// let image = bass_rs::Image::grey(values.view())?;
    /// let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// assert_eq!(tree.cut(2)?, array![[0, 0, 1]]);
    /// assert!(tree.cut(4).is_err());
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn cut(&self, n_regions: usize) -> Result<Array<i32, D>> {
        self.tree.cut(&executor(self.threads)?, n_regions).map(views::typed)
    }

    /// For each node, the probability that the border which it erases is an outline. A parent's is
    /// never below its child's. A tree of [`Method::PageRank`] has none.
    pub fn heights(&self) -> Result<&[f32]> {
        self.tree.heights()
    }

    /// A label map of the largest nodes whose height is below `scale`, numbered as by [`Self::cut`].
    ///
    /// ```
    /// # use ndarray::array;
    /// let (values, labels) = (array![[10u8, 12, 200]], array![[0, 1, 2]]);
    /// let image = bass_rs::Image::grey(values.view())?;
    /// let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// assert_eq!(tree.cut_at(0.0)?, labels);
    /// assert_eq!(tree.cut_at(1.0)?, array![[0, 0, 0]]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn cut_at(&self, scale: f64) -> Result<Array<i32, D>> {
        self.tree.cut_at(&executor(self.threads)?, scale).map(views::typed)
    }

    /// For each pixel, the height at which it stops sharing a side with another region.
    pub fn contours(&self) -> Result<Array<f32, D>> {
        let heights = self.tree.contours(&executor(self.threads)?)?;
        let map = Array::from_shape_vec(self.tree.grid.shape(), heights).expect("one a pixel");
        Ok(map.into_dimensionality().expect("the image's axes"))
    }

    /// A label map of the largest nodes that are roughly homogeneous, numbered as by [`Self::cut`].
    ///
    /// `threshold` is in CIELAB units, and a larger one gives fewer regions. `None` takes one from
    /// the contrast of the strong borders.
    ///
    /// ```
    /// # use ndarray::array;
    /// let (values, labels) = (array![[10u8, 12, 200]], array![[0, 1, 2]]);
    /// let image = bass_rs::Image::grey(values.view())?;
    /// let tree = bass_rs::hierarchy(&image, labels.view(), &Default::default())?;
    /// assert_eq!(tree.select(Some(0.0))?, labels);
    /// assert_eq!(tree.select(Some(f64::INFINITY))?, array![[0, 0, 0]]);
    /// # Ok::<(), bass_rs::Error>(())
    /// ```
    pub fn select(&self, threshold: Option<f64>) -> Result<Array<i32, D>> {
        self.tree.select(&executor(self.threads)?, threshold).map(views::typed)
    }
}

impl<D> fmt::Debug for Hierarchy<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ids, level_sizes, .. } = self;
        write!(f, "Hierarchy of {} leaves and {} levels", ids.len(), level_sizes.len())
    }
}

/// Merges the regions of any label map, two at a time, until one is left.
///
/// Negative labels and pixels without data are left out.
///
/// ```
/// use bass_rs::{Image, hierarchy, segment};
/// use ndarray::Array2;
///
/// let values = Array2::from_shape_fn((60, 80), |(_, column)| column >= 30);
/// let image = Image::grey(values.view())?;
/// let superpixels = segment(&image, &Default::default())?;
/// let halves = hierarchy(&image, superpixels.view(), &Default::default())?.cut(2)?;
/// assert_ne!(halves[[0, 0]], halves[[0, 79]]);
/// # Ok::<(), bass_rs::Error>(())
/// ```
pub fn hierarchy<D: Dimension>(
    image: &Image<D>,
    labels: ArrayView<i32, D>,
    options: &HierarchyOptions<D>,
) -> Result<Hierarchy<D>> {
    let HierarchyOptions { method, features, min_area, connected, edges, threads } =
        options.clone();
    let (exec, source) = (&executor(threads)?, image.source()?);
    let leaves = Some(views::regions(exec, "labels", labels.into_dyn(), source.grid())?);
    let edges = edges.map(|map| views::flat("edges", map.into_dyn(), source.grid())).transpose()?;
    let embeddings = features.map(|rows| {
        memory::collect(rows.iter().copied())
            .map(|all| Embeddings { rows: all, columns: rows.ncols() })
    });
    let embeddings = embeddings.transpose()?;
    let options = Options { method, connected, edges: edges.as_deref() };
    let Grouped { tree, ids, merged } =
        Grouping { source, leaves, embeddings, min_area, options }.solve(exec)?;
    let ids = memory::collect(ids.into_iter().map(|id| id as i32))?;
    let (parents, level_sizes) = (merged.tree.merges.parents, merged.tree.level_sizes);
    Ok(Hierarchy { tree, ids, parents, level_sizes, threads, axes: PhantomData })
}
