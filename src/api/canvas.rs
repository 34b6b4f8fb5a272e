//! The one way from strokes to a mask, for Rust and for Python.

use std::borrow::Cow;

use bytemuck::{Pod, Zeroable};

use super::grouping::{align, superpixels};
use super::maps::{lattice, leave_out};
use super::request::Request;
use super::source::Source;
use crate::exec::Executor;
use crate::hierarchy::{Embeddings, Options, Scene};
use crate::image::Features;
use crate::labels::Label;
use crate::propagate::{Division, Graph, Mark, Strokes, classify};
use crate::regions::{Numbering, Window, for_each, map_each};
use crate::{Error, Result, memory};

/// An image that is ready for any number of sets of strokes.
pub struct Canvas {
    features: Features,
    edges: Option<Vec<f32>>,
    regions: Numbering,
    /// The graph of the last strokes. It serves all that divide the regions in the same way.
    last: Option<(Division, Graph)>,
}

/// Some strokes, and the regions as they divide them.
pub struct Marked<'a, T> {
    /// Each pixel's region, or -1.
    pub regions: Cow<'a, [i32]>,
    pub graph: &'a Graph,
    pub strokes: Strokes,
    /// The value of each class.
    pub values: Vec<T>,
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
        let features = align(exec, source, &mut regions.dense, options)?;
        leave_out(exec, &mut regions, features.mask.as_deref())?;
        Ok(Self { features, edges: edges.map(memory::copy).transpose()?, regions, last: None })
    }

    /// Of a superpixel. It grows with the image, as objects do, and is 125 in a megapixel.
    pub fn usual_area(pixels: usize, is_volume: bool) -> f64 {
        libm::cbrt(pixels as f64) * if is_volume { 5.0 } else { 1.25 }
    }

    /// `marks` has a class or 0 for each pixel.
    pub fn fill<T: Label + Pod>(
        &mut self,
        exec: &Executor,
        marks: &[T],
        with_confidence: bool,
    ) -> Result<Filled<T>> {
        let Marked { regions, graph, strokes, values } = self.mark(exec, marks)?;
        let best = classify(exec, graph, &strokes)?;
        let classes = map_each(exec, &best, |&(class, _)| values[class as usize])?;
        let confidence = map_each(exec, &best, |&(_, probability)| probability)?;
        Ok(Filled {
            classes: paint(exec, &regions, &classes)?,
            confidence: with_confidence.then(|| paint(exec, &regions, &confidence)).transpose()?,
        })
    }

    pub fn mark<T: Label + Pod>(&mut self, exec: &Executor, marks: &[T]) -> Result<Marked<'_, T>> {
        let Self { features, edges, regions: Numbering { ids, dense }, last } = self;
        let (marks, values) = Mark::all(exec, marks, dense)?;
        let division = Division::new(exec, features, (dense, ids.len()), &marks)?;
        let mut regions = Cow::Borrowed(&dense[..]);
        if !division.moves.is_empty() {
            let (mut divided, moves) = (memory::copy(dense)?, &division.moves);
            for_each(exec, moves.len(), |at| divided[moves[at][0] as usize] = moves[at][1] as i32)?;
            regions = Cow::Owned(divided);
        }
        let graph = match last.take().filter(|(known, _)| *known == division) {
            Some((_, graph)) => graph,
            None => {
                let lattice = lattice(exec, features.grid, &regions)?;
                let window = Window::whole(&lattice, division.regions);
                let sums = Scene { features, window }.outlines(exec, edges.as_deref())?;
                drop(lattice);
                Graph::new(exec, &sums.tables(exec, Embeddings::default())?)?
            }
        };
        let strokes = Strokes::count(exec, &marks, &regions)?;
        Ok(Marked { regions, graph: &last.insert((division, graph)).1, strokes, values })
    }
}

/// A map of the regions' `values`.
fn paint<T: Copy + Zeroable + Send + Sync>(
    exec: &Executor,
    regions: &[i32],
    values: &[T],
) -> Result<Vec<T>> {
    map_each(exec, regions, |&region| values.get(region as usize).copied().unwrap_or(T::zeroed()))
}
