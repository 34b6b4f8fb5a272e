//! A tree of regions over any label map.

use std::fmt;
use std::marker::PhantomData;

use ndarray::{Array, ArrayD, ArrayView, ArrayViewD, Dimension, IxDyn};

use super::image::{Image, Pixels};
use super::{executor, maps};
use crate::hierarchy::{Options, join_small};
use crate::labels::Lattice;
use crate::union_find::UnionFind;
use crate::{Error, Result, memory};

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
    /// A hard limit in pixels. Smaller regions first join the neighbour most like them, so the tree
    /// has fewer leaves. Only a whole island of a mask can still be smaller.
    pub min_area: Option<usize>,
    /// Merges only regions that touch, and a mask's islands last. By default a region may also join
    /// one that lies just beyond a neighbour, such as the sky on both sides of a pole.
    pub connected: bool,
    /// Your own edge strength at each pixel, from 0 to 1, in place of the Sobel magnitude.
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
    tree: Tree,
    axes: PhantomData<D>,
}

#[derive(Clone)]
struct Tree {
    leaves: Lattice,
    ids: Vec<i32>,
    parents: Vec<u32>,
    level_sizes: Vec<usize>,
    threads: Option<usize>,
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
        &self.tree.ids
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
        &self.tree.parents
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
        &self.tree.level_sizes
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
        self.tree.cut(n_regions).map(maps::typed)
    }
}

impl<D> fmt::Debug for Hierarchy<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tree { ids, level_sizes, .. } = &self.tree;
        write!(f, "Hierarchy of {} leaves and {} levels", ids.len(), level_sizes.len())
    }
}

/// Merges the regions of any label map by their appearance, level by level, until one is left.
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
    let HierarchyOptions { min_area, connected, edges, threads } = options.clone();
    let edges = edges.map(ArrayView::into_dyn);
    let options = HierarchyOptions { min_area, connected, edges, threads };
    Ok(Hierarchy { tree: Tree::new(&image.pixels, labels.into_dyn(), options)?, axes: PhantomData })
}

impl Tree {
    fn new(
        pixels: &Pixels,
        labels: ArrayViewD<i32>,
        HierarchyOptions { min_area, connected, edges, threads }: HierarchyOptions<IxDyn>,
    ) -> Result<Self> {
        let (exec, grid) = (&executor(threads)?, *pixels.grid());
        let features = pixels.features(exec)?;
        let regions = maps::read_labels(exec, "labels", labels, &features)?;
        let is_labelled = |pixel: usize| regions.dense[pixel] >= 0;
        let edges = edges.map(|edges| maps::read_edges(edges, &grid, is_labelled)).transpose()?;
        let edges = edges.as_deref();
        let mut leaves = Lattice::from_rows(exec, grid, |y, row| {
            row.copy_from_slice(bytemuck::cast_slice(
                &regions.dense[y * grid.width..][..grid.width],
            ));
        })?;
        let mut ids = memory::collect(regions.ids.iter().map(|&id| id as i32))?;
        drop(regions);

        if let Some(least) = min_area {
            let numbers = join_small(exec, &features, &leaves, ids.len(), edges, least as u64)?;
            leaves.relabel(exec, &numbers)?;
            let (mut numbers, mut kept) = (numbers.into_iter(), 0);
            ids.retain(|_| {
                let is_first_member = numbers.next() == Some(kept);
                kept += u32::from(is_first_member);
                is_first_member
            });
        }
        let options = Options { connected, edges };
        let found = crate::hierarchy::hierarchy(exec, &features, &leaves, ids.len(), options)?;
        let (parents, level_sizes) = (found.tree.parents, found.level_sizes);
        Ok(Self { leaves, ids, parents, level_sizes, threads })
    }

    fn cut(&self, n_regions: usize) -> Result<ArrayD<i32>> {
        let (exec, leaves) = (&executor(self.threads)?, self.ids.len());
        if !(leaves.min(1)..=leaves).contains(&n_regions) {
            return Err(Error::Invalid(format!(
                "n_regions must be from 1 to the number of leaves, {leaves}, got {n_regions}"
            )));
        }
        let nodes = 2 * leaves - n_regions;
        let mut sets = UnionFind::new(nodes)?;
        for (node, &parent) in (0..).zip(&self.parents[..nodes]) {
            if (parent as usize) < nodes {
                sets.join(node, parent);
            }
        }
        let mut regions = self.leaves.copy(exec)?;
        regions.relabel(exec, &sets.into_numbers().0)?;
        regions.to_array(exec, 0)
    }
}
