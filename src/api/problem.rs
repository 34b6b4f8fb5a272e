//! The one way into BASS, for Rust and for Python.

use ndarray::ArrayD;

use super::maps::{leave_out, lowest_edge};
use super::request::{DEFAULT_COUNT, Request};
use super::source::Source;
use crate::Result;
use crate::bass::{self, Fit};
use crate::buffer::Supply;
use crate::exec::Executor;
use crate::image::{Features, edge_levels};
use crate::regions::{Numbering, collect, number_labels};

/// Its maps have a value for each pixel of the source, in reading order.
pub struct Problem<'a> {
    pub source: Source<'a>,
    pub request: Request,
    pub edges: Option<&'a [f32]>,
    /// The pixels that it leaves out are one more zone.
    pub within: Option<Numbering>,
    pub init: Option<Numbering>,
    pub tile: Option<Tile>,
}

/// What a part of a larger image cannot find out by itself.
#[derive(Clone, Copy)]
pub struct Tile {
    /// Its share of the superpixels. Unlike `n_segments`, it gives way to the limits on area.
    pub count: usize,
    /// See `Settings::slack`.
    pub slack: usize,
    /// The lowest value of the whole edge map, if that is known.
    pub lowest_edge: Option<f32>,
}

pub struct Solution {
    /// As the model saw them.
    pub features: Features,
    pub fit: Fit,
    pub start_label: i32,
}

impl<'a> Problem<'a> {
    /// One without maps.
    pub fn new(source: Source<'a>, request: Request) -> Self {
        Self { source, request, edges: None, within: None, init: None, tile: None }
    }

    pub fn segment(self, exec: &Executor) -> Result<ArrayD<i32>> {
        let Solution { features, fit, start_label } = self.solve(exec)?;
        drop(features); // The largest buffer goes before the labels come.
        fit.labels.to_array(exec, start_label)
    }

    pub fn solve(self, exec: &Executor) -> Result<Solution> {
        let pixels = self.source.grid().pixels();
        let supply = if self.tile.is_some() { Supply::Reused } else { Supply::for_image(pixels) };
        supply.during(|| self.prepare_and_fit(exec))
    }

    fn prepare_and_fit(self, exec: &Executor) -> Result<Solution> {
        let Self { source, request, edges, within, mut init, tile } = self;
        let mut settings = request.settings()?;
        let mut features = exec.stage("scaling", || source.features(exec))?;
        let mask = features.mask.as_deref();
        if let Some(strengths) = edges {
            let own = lowest_edge(exec, strengths, mask, |has_data| has_data)?;
            let lowest = tile.and_then(|tile| tile.lowest_edge).unwrap_or(own);
            if settings.priors.edge_strength > 0.0 {
                features.edges = edge_levels(exec, strengths, mask, lowest)?;
            }
        }
        features.zones = within.map(|within| zones(exec, within)).transpose()?;
        if let Some(init) = &mut init {
            leave_out(exec, init, mask)?;
        }
        let init = init.filter(|init| !init.ids.is_empty());

        let usual = init.as_ref().map_or(DEFAULT_COUNT, |init| init.ids.len());
        settings.n_segments = match tile {
            Some(tile) => tile.count,
            None => request.count(exec, &features, usual)?,
        };
        settings.slack = tile.map_or(0, |tile| tile.slack);
        let may_exceed = settings.adaptive || features.has_pieces() || settings.limits.are_set();
        let most = if may_exceed { usize::MAX } else { settings.n_segments };
        request.check_start_label(most.min(features.grid.pixels()))?;

        let fit = match init {
            Some(init) => {
                let labels = cut_along(exec, init.dense, features.zones.as_deref())?;
                let labels = ArrayD::from_shape_vec(features.grid.shape(), labels);
                bass::refine(exec, &mut features, labels.expect("one a pixel"), settings)?
            }
            None => bass::fit(exec, &mut features, settings)?,
        };
        Ok(Solution { features, fit, start_label: request.start_label })
    }
}

/// Zone 0 is what `within` leaves out.
fn zones(exec: &Executor, within: Numbering) -> Result<Vec<u32>> {
    let mut zones = within.dense;
    exec.for_strips(&mut zones, 1, |_, zones| zones.iter_mut().for_each(|zone| *zone += 1))?;
    Ok(bytemuck::cast_vec(zones))
}

/// Gives each of the `labels` another number in each zone.
fn cut_along(exec: &Executor, labels: Vec<i32>, zones: Option<&[u32]>) -> Result<Vec<i32>> {
    let Some(zones) = zones else { return Ok(labels) };
    let pair = |(label, &zone): (i32, &u32)| (i64::from(label) + 1) << 32 | i64::from(zone);
    let pairs = collect(exec, labels.into_iter().zip(zones).map(pair))?;
    Ok(number_labels(exec, &pairs, None)?.dense)
}
