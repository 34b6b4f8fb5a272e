//! All that the hierarchy needs from the pixels: sums by leaf and by border.
//!
//! They add up, over the blocks of a scene and over leaves that are joined.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::outlines::{self, OutlineSums, Sums};
use super::{Method, Options};
use crate::exec::Executor;
use crate::image::{Features, Grid, Quad};
use crate::kernels::colours::add_with_derivatives;
use crate::kernels::sobel::Derivatives;
use crate::labels::NONE;
use crate::regions::{
    Border, BorderSums, FULL_STRENGTH, Summary, Totals, Window, for_each, strength_on_map,
    strip_height, sum_by_region,
};
use crate::stats::ColourSums;
use crate::{Result, memory};

/// The edge term reaches 1 at this many times the mean gradient.
const SATURATION: u64 = 8;

/// The regions of a label map or of a block of it, and their image. The image's mask must leave out
/// just the pixels that the map does. Those may be overwritten.
///
/// A block needs a halo of [`Self::HALO`], and must start at multiples of [`Self::STEP`].
pub struct Scene<'a> {
    pub features: &'a mut Features,
    pub window: Window<'a>,
}

/// The sum of the gradient's length over some pixels, and their number.
pub type Gradient = [u64; 2];

/// What the sums were taken of.
#[derive(Clone, Copy)]
pub struct Subject {
    /// Only its axes and their spacing count.
    pub grid: Grid,
    pub channels: usize,
    pub is_cielab: bool,
    /// That of the whole scene, unless the user's edge map takes its place.
    pub gradient: Option<Gradient>,
}

pub struct Leaves {
    pub subject: Subject,
    /// The sums of each quad of channels, then those of the derivatives.
    pub totals: Totals<ColourSums>,
    pub borders: Vec<Border>,
    /// For each leaf and for each border, what only outlines use. Otherwise they are empty.
    pub slopes: Vec<[i64; 4]>,
    pub outlines: Vec<OutlineSums>,
}

/// What one pass over the pixels finds.
struct Survey {
    totals: Totals<ColourSums>,
    /// The length of the gradient at each pixel, in fixed point.
    lengths: Vec<u16>,
    gradient: Gradient,
}

impl Scene<'_> {
    /// The coarsest slopes are those of cells this wide.
    pub const STEP: usize = 4;
    /// The cell of a pixel just beyond the core, and the next one.
    pub const HALO: usize = 2 * Self::STEP;

    /// `whole` is the scene's gradient, if this is only a block.
    pub fn leaves(
        &mut self,
        exec: &Executor,
        options: Options,
        whole: Option<Gradient>,
    ) -> Result<Leaves> {
        let Survey { totals, lengths, gradient } = self.survey(exec)?;
        let gradient = options.edges.is_none().then(|| whole.unwrap_or(gradient));
        let (subject, window) = (Subject::new(self.features, gradient), &self.window);
        let (spacing, cap) = (subject.grid.spacing, subject.full_strength() / 2);
        let strength = |pixel: usize| u64::from(lengths[pixel]).min(cap);
        // In the usual case, one scan of the borders does for both kinds of sums.
        let is_usual =
            options.method == Method::Outlines && options.edges.is_none() && spacing == [1.0; 3];
        let Sums { slopes, borders, outlines } = match options.method {
            Method::Outlines => {
                let gradient = (&lengths[..], is_usual.then_some(cap as u32));
                outlines::sums(exec, self.features, window, gradient, options.edges)?
            }
            Method::PageRank => Default::default(),
        };
        let borders = match options.edges {
            _ if is_usual => borders,
            Some(edges) => window.borders(exec, spacing, strength_on_map(edges))?.rows(exec)?,
            None => window.borders(exec, spacing, |a, b| strength(a) + strength(b))?.rows(exec)?,
        };
        Ok(Leaves { subject, totals, borders, slopes, outlines })
    }

    /// Only what `Tables` need of a whole map, so the borders have neither a length nor a weight.
    pub fn outlines(&mut self, exec: &Executor, edges: Option<&[f32]>) -> Result<Leaves> {
        let Survey { totals, lengths, gradient } = self.survey(exec)?;
        let subject = Subject::new(self.features, edges.is_none().then_some(gradient));
        let Sums { slopes, borders, outlines } =
            outlines::sums(exec, self.features, &self.window, (&lengths, None), edges)?;
        Ok(Leaves { subject, totals, borders, slopes, outlines })
    }

    pub fn gradient(&self, exec: &Executor) -> Result<Gradient> {
        Ok(self.survey(exec)?.gradient)
    }

    fn survey(&self, exec: &Executor) -> Result<Survey> {
        let (features, window) = (&*self.features, &self.window);
        let (vectors, grid, quads) = (exec.vectors(), &features.grid, features.quads());
        let (step, width) = (strip_height(window.lattice, 4 * features.channels), grid.width);
        let mut lengths = memory::zeroed::<u16>(grid.pixels())?;
        let total = AtomicU64::new(0);
        let strips = lengths.chunks_mut(step * width).enumerate();
        let stride = Subject::new(features, None).stride();
        let totals: Totals<_> = sum_by_region(
            exec,
            window,
            window.regions,
            stride,
            strips,
            |(index, strip), ledger| {
                let mut derivatives = Derivatives::new(features, window.lattice)?;
                let mut widened =
                    memory::zeroed::<Quad>(if features.is_narrow() { width } else { 0 })?;
                let mut sum = 0;
                for (y, lengths) in (index * step..).zip(strip.chunks_exact_mut(width)) {
                    sum += derivatives.compute(vectors, y, lengths);
                    let columns = window.columns(y);
                    let halo = lengths[..columns.start].iter().chain(&lengths[columns.end..]);
                    sum -= halo.map(|&length| u64::from(length)).sum::<u64>();
                    let greys = widened.iter_mut().zip(features.flat_row(y));
                    greys.for_each(|(quad, &grey)| *quad = [grey, 0, 0, 0]);
                    let pixels = if features.is_narrow() { &widened[..] } else { features.row(y) };
                    let Derivatives { in_plane, in_depth, .. } = &derivatives;
                    let (runs, sums) = ledger.enter(y)?;
                    add_with_derivatives(vectors, pixels, quads, in_plane, in_depth, runs, sums);
                }
                total.fetch_add(sum, Relaxed);
                Ok(())
            },
        )?;
        let area = totals.shapes.iter().map(|shape| shape.area).sum();
        Ok(Survey { totals, lengths, gradient: [total.into_inner(), area] })
    }
}

impl Subject {
    pub fn new(features: &Features, gradient: Option<Gradient>) -> Self {
        let Features { grid, channels, is_cielab, .. } = *features;
        Self { grid, channels, is_cielab, gradient }
    }

    /// The number of `ColourSums` that a leaf has.
    pub fn stride(&self) -> usize {
        self.channels.div_ceil(4) + 1 + usize::from(self.grid.is_volume)
    }

    /// The weight of a border divided by its length, where the edge term is 1.
    pub(super) fn full_strength(&self) -> u64 {
        let cap = |[sum, area]: Gradient| (SATURATION * sum / area.max(1)).max(1);
        self.gradient.map_or(FULL_STRENGTH, |gradient| 2 * cap(gradient))
    }
}

impl Leaves {
    pub fn areas(&self) -> impl ExactSizeIterator<Item = u64> {
        self.totals.shapes.iter().map(|shape| shape.area)
    }

    /// The sums of the groups that `numbers` puts the leaves in. An empty leaf may have `NONE`.
    pub fn grouped(&self, exec: &Executor, numbers: &[u32]) -> Result<Self> {
        let count = numbers.iter().map(|number| number.wrapping_add(1)).max().unwrap_or(0) as usize;
        let mut totals = Totals::zeroed(count, self.totals.stride)?;
        let mut slopes = memory::zeroed::<[i64; 4]>(count.min(self.slopes.len()))?;
        for_each(exec, numbers.len(), |leaf| {
            if numbers[leaf] != NONE {
                totals.add(numbers[leaf] as usize, &self.totals, leaf);
                self.slopes.get(leaf).inspect(|own| slopes[numbers[leaf] as usize].merge(own));
            }
        })?;
        let mut outlines = memory::with_capacity::<OutlineSums>(self.outlines.len())?;
        let borders =
            Border::regrouped(exec, &self.borders, (numbers, count), |old, new| {
                match (self.outlines.get(old), outlines.get_mut(new)) {
                    (Some(&more), Some(sums)) => *sums = sums.plus(more),
                    (first, _) => outlines.extend(first),
                }
            })?;
        Ok(Self { subject: self.subject, totals, borders, slopes, outlines })
    }
}
