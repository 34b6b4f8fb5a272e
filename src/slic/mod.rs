//! Simple linear iterative clustering (Achanta et al.), as Bonev and Yuille's lecture gives it.

mod assignment;
mod cavities;
mod centres;
#[cfg(test)]
mod fixtures;
mod merging;
mod scan;
mod seeds;
mod specks;
mod splitting;
mod step;
mod windows;

use ndarray::ArrayD;

use crate::error::check_count;
use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::kernels::nearest::Metric;
use crate::labels::Lattice;
use crate::{Error, Result, memory};
use assignment::assign;
use scan::Scan;
use step::Step;

/// The iterations before the last assignment. Each looks at so many rows, and as many planes, to a
/// grid step. The rows and the planes are placed at so many sixteenths of their interval.
///
/// Many rough iterations achieve more than a few exact ones. The rows stay near the middle of their
/// intervals, because the centres drift towards them.
const SCHEDULE: [(usize, [u64; 2]); 8] = [
    (2, [8, 8]),
    (2, [5, 11]),
    (2, [11, 5]),
    (2, [7, 9]),
    (2, [9, 7]),
    (2, [5, 5]),
    (2, [11, 11]),
    (4, [8, 8]),
];
/// In smaller superpixels, a speck may be all there is of a cluster.
const LEAST_AREA_WITH_SPECKS: f64 = 36.0;

/// Cuts the pixels with data into `n_segments` connected superpixels, numbered in reading order
/// from `start_label`. Left-out pixels get `start_label - 1`. In a volume, none has a cavity.
///
/// There are fewer if there are fewer pixels, and more if the mask's islands are due more by
/// [`least_labels`](crate::regions::least_labels).
pub fn slic(
    exec: &Executor,
    features: &Features,
    n_segments: usize,
    compactness: f64,
    start_label: i32,
) -> Result<ArrayD<i32>> {
    check_count("n_segments", n_segments)?;
    if compactness.is_nan() || compactness < 0.0 {
        return Err(Error::Invalid(format!("compactness must be at least 0, got {compactness}")));
    }
    let (grid, present) = (features.grid, features.present());
    let to_array = |labels| ArrayD::from_shape_vec(grid.shape(), labels).expect("one a pixel");
    if n_segments >= present {
        return one_label_a_pixel(exec, features, start_label).map(to_array);
    }
    let step = Step::new(&grid, present as f64 / n_segments as f64);
    let mut lattice = cluster(exec, features, step, n_segments, compactness)?;
    let pieces = exec.stage("pieces", || {
        splitting::enough_pieces(exec, &mut lattice, features.mask.is_some(), n_segments)
    })?;
    let (regions, count) =
        exec.stage("merge", || merging::merge(exec, features, &lattice, pieces, n_segments))?;
    exec.stage("paint", move || {
        lattice.relabel(exec, &regions)?;
        drop(regions);
        if grid.is_volume {
            cavities::open(exec, features, &mut lattice, n_segments, count)?;
        }
        lattice.to_array(exec, start_label)
    })
}

/// k-means on colour and position. The clusters need not be connected.
fn cluster(
    exec: &Executor,
    features: &Features,
    step: Step,
    count: usize,
    compactness: f64,
) -> Result<Lattice> {
    let grid = &features.grid;
    let metric = Metric::new(step.length, compactness);
    let mut centres = exec.stage("seed", || seeds::place(exec, features, count, step))?;

    for (per_step, phases) in SCHEDULE {
        let scan =
            Scan::new(grid, [1, 2].map(|axis| per_step * step.seeds_along(grid, axis)), phases);
        let labels = exec.stage("assign", || assign(exec, features, &centres, metric, scan))?;
        exec.stage("update", || centres.move_to_means(exec, features, &labels, scan))?;
    }
    let clusters =
        exec.stage("assign", || assign(exec, features, &centres, metric, Scan::all(grid)))?;
    if step.pixels.iter().product::<f64>() < LEAST_AREA_WITH_SPECKS {
        return Ok(clusters);
    }
    let tolerance = compactness as f32 * UNIT;
    exec.stage("specks", || specks::remove(exec, features, &centres, &clusters, step, tolerance))
}

fn one_label_a_pixel(exec: &Executor, features: &Features, start_label: i32) -> Result<Vec<i32>> {
    let pixels = features.grid.pixels();
    let mut labels = memory::with_capacity(pixels)?;
    let left_out = start_label.wrapping_sub(1);
    let mut last = left_out;
    for pixel in 0..pixels {
        exec.checkpoint_at(pixel)?;
        let present = features.mask.as_ref().is_none_or(|mask| mask[pixel]);
        last = last.wrapping_add(present.into());
        labels.push(if present { last } else { left_out });
    }
    Ok(labels)
}
