//! Simple linear iterative clustering (Achanta et al.), as Bonev and Yuille's lecture gives it.

mod assignment;
mod centres;
mod contacts;
mod halving;
mod islands;
mod merging;
mod rows;
#[cfg(test)]
mod samples;
mod seeds;
mod specks;
mod sums;
mod windows;

use ndarray::Array2;

use crate::exec::Executor;
use crate::image::{Features, UNIT};
use crate::labels::{Lattice, Pieces};
use crate::{Error, Result, memory};
use assignment::{Metric, assign};
use rows::Rows;

/// The iterations before the last assignment. Each looks at so many rows to a grid step, placed
/// at so many sixteenths of their spacing. Many rough steps go further than a few exact ones; the
/// rows stay near the middle, or the whole grid would slide after them.
const SCHEDULE: [(usize, u64); 8] =
    [(2, 8), (2, 5), (2, 11), (2, 7), (2, 9), (2, 5), (2, 11), (4, 8)];
/// On a finer grid a speck may be all there is of a cluster.
const LEAST_STEP_WITH_SPECKS: f64 = 6.0;

/// Cuts the pixels with data into `n_segments` 4-connected superpixels, numbered in reading
/// order from `start_label`. Left-out pixels get `start_label - 1`.
///
/// There are fewer if there are fewer pixels, and more if the mask's islands are due more by
/// [`least_labels`](crate::labels::least_labels).
pub fn slic(
    exec: &Executor,
    features: &Features,
    n_segments: usize,
    compactness: f64,
    start_label: i32,
) -> Result<Array2<i32>> {
    if n_segments == 0 {
        return Err(Error::Invalid("n_segments must be at least 1, got 0".into()));
    }
    if compactness.is_nan() || compactness < 0.0 {
        return Err(Error::Invalid(format!("compactness must be at least 0, got {compactness}")));
    }
    let present = features.present();
    let labels = if n_segments >= present {
        one_label_a_pixel(exec, features, start_label)?
    } else {
        let clusters = cluster(exec, features, present, n_segments, compactness)?;
        let masked = features.mask.is_some();
        let (pieces, contacts, islands) =
            exec.stage("pieces", || halving::enough_pieces(exec, clusters, masked, n_segments))?;
        let regions = exec.stage("merge", || {
            merging::merge(exec, features, &pieces, contacts, islands, n_segments)
        })?;
        exec.stage("paint", || paint(exec, features, &pieces, &regions, start_label))?
    };
    Ok(Array2::from_shape_vec((features.grid.height, features.grid.width), labels)
        .expect("one a pixel"))
}

/// k-means on colour and position. The clusters need not be connected.
fn cluster(
    exec: &Executor,
    features: &Features,
    present: usize,
    count: usize,
    compactness: f64,
) -> Result<Lattice> {
    let height = features.grid.height;
    let step = seeds::grid_step(features, present, count);
    let metric = Metric::new(step, compactness);
    let mut centres = exec.stage("seed", || seeds::place(exec, features, count, step))?;

    for (rows_a_step, phase) in SCHEDULE {
        let rows = Rows::sample(height, rows_a_step * seeds::strips(height, step), phase);
        let sample = exec.stage("assign", || assign(exec, features, &centres, metric, rows))?;
        exec.stage("update", || centres.move_to_means(exec, features, &sample, rows))?;
    }
    let clusters =
        exec.stage("assign", || assign(exec, features, &centres, metric, Rows::all(height)))?;
    if step < LEAST_STEP_WITH_SPECKS {
        return Ok(clusters);
    }
    let tolerance = compactness as f32 * UNIT;
    exec.stage("specks", || specks::remove(exec, features, &centres, &clusters, tolerance))
}

fn paint(
    exec: &Executor,
    features: &Features,
    pieces: &Pieces,
    region_of_piece: &[u32],
    start_label: i32,
) -> Result<Vec<i32>> {
    let width = features.grid.width;
    let mut labels = memory::zeroed(features.grid.height * width)?;
    exec.for_bands(&mut labels, width, |first, band: &mut [i32]| {
        for (y, row) in (first..).zip(band.chunks_exact_mut(width)) {
            // Steps at the runs' ends and a running sum: filling short runs would mispredict.
            for (run, piece) in pieces.row(y) {
                let rise = region_of_piece[piece as usize] as i32 + 1;
                row[run.start as usize] += rise;
                if let Some(after) = row.get_mut(run.end as usize) {
                    *after = -rise;
                }
            }
            let mut label = start_label.wrapping_sub(1);
            for cell in row {
                label = label.wrapping_add(*cell);
                *cell = label;
            }
        }
    })?;
    Ok(labels)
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
