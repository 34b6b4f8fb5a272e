//! The one way from strokes to a mask, for Rust and for Python.

use bytemuck::{Pod, Zeroable};

use super::grouping::{align, drop_empty, superpixels};
use super::request::Request;
use super::source::Source;
use crate::exec::Executor;
use crate::hierarchy::{Embeddings, Options, Scene};
use crate::image::Grid;
use crate::labels::Label;
use crate::propagate::{Graph, Strokes, classify};
use crate::regions::{Numbering, Window};
use crate::{Error, Result, memory};

/// An image that is ready for any number of sets of strokes.
pub struct Canvas {
    pub grid: Grid,
    /// Each pixel's region, or -1.
    pub regions: Vec<i32>,
    pub graph: Graph,
}

/// For each pixel, its class and perhaps the probability of that. Both are 0 where it is left out.
pub struct Filled<T> {
    pub classes: Vec<T>,
    pub confidence: Option<Vec<f32>>,
}

impl Canvas {
    /// Without `regions`, it finds superpixels. Of the `request`, only the count or area is read.
    pub fn new(
        exec: &Executor,
        mut source: Source,
        regions: Option<Numbering>,
        Request { n_segments, area, .. }: Request,
        edges: Option<&[f32]>,
    ) -> Result<Self> {
        let (grid, has_size) = (source.grid(), n_segments.is_some() || area.is_some());
        let mut regions = match regions {
            Some(_) if has_size => {
                let text = "give either labels, or n_segments or area for new superpixels";
                return Err(Error::Invalid(text.into()));
            }
            Some(regions) => regions,
            None => {
                let area = if has_size {
                    area
                } else {
                    Some(Self::usual_area(grid.pixels(), grid.is_volume))
                };
                let request = Request { n_segments, area, ..Request::default() };
                superpixels(exec, &mut source, request, edges)?
            }
        };
        let options = Options { edges, ..Options::default() };
        let (mut features, lattice) = align(exec, source, &mut regions.dense, options)?;
        let window = Window::whole(&lattice, regions.ids.len());
        let mut sums = Scene { features: &mut features, window }.outlines(exec, edges)?;
        drop((features, lattice));
        drop_empty(exec, &mut sums, &mut regions)?;
        let graph = Graph::new(exec, &sums.tables(exec, Embeddings::default())?)?;
        Ok(Self { grid, regions: regions.dense, graph })
    }

    /// Of a superpixel. It grows with the image, as objects do, and is 125 in a megapixel.
    pub fn usual_area(pixels: usize, is_volume: bool) -> f64 {
        libm::cbrt(pixels as f64) * if is_volume { 5.0 } else { 1.25 }
    }

    /// `marks` has a class or 0 for each pixel.
    pub fn fill<T: Label + Pod>(
        &self,
        exec: &Executor,
        marks: &[T],
        with_confidence: bool,
    ) -> Result<Filled<T>> {
        let (strokes, values) = Strokes::count(exec, marks, &self.regions)?;
        let best = classify(exec, &self.graph, &strokes)?;
        let classes = best.iter().map(|&(class, _)| values[class as usize]);
        let confidence = best.iter().map(|&(_, probability)| probability);
        let confidence = with_confidence.then(|| self.paint(exec, confidence, marks, |_| 1.0));
        Ok(Filled {
            classes: self.paint(exec, classes, marks, |mark| mark)?,
            confidence: confidence.transpose()?,
        })
    }

    /// A map of the regions' `values`, with what `marked` makes of each mark.
    fn paint<T: Label + Zeroable, U: Copy + Zeroable + Send + Sync>(
        &self,
        exec: &Executor,
        values: impl ExactSizeIterator<Item = U>,
        marks: &[T],
        marked: impl Fn(T) -> U + Sync,
    ) -> Result<Vec<U>> {
        let (values, mut map) = (memory::collect(values)?, memory::zeroed(marks.len())?);
        exec.for_strips(&mut map, 1, |first, map| {
            let pixels = self.regions[first..].iter().zip(&marks[first..]);
            for (out, (&region, &mark)) in map.iter_mut().zip(pixels) {
                if let Some(&value) = values.get(region as usize) {
                    *out = if mark == T::zeroed() { value } else { marked(mark) };
                }
            }
        })?;
        Ok(map)
    }
}
