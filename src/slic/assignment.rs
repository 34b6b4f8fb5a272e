//! The assignment step: each pixel takes the nearest centre whose window, of side 2S, holds it.

use super::centres::Centres;
use super::scan::Scan;
use super::windows::Windows;
use crate::Result;
use crate::exec::Executor;
use crate::image::Features;
use crate::kernels::nearest::{Metric, Search};
use crate::labels::Lattice;

/// Labels the pixels of the `scan` by their centres, the first on a tie.
pub fn assign(
    exec: &Executor,
    features: &Features,
    centres: &Centres,
    metric: Metric,
    scan: Scan,
) -> Result<Lattice> {
    let windows = Windows::new(exec, &features.grid, scan, &centres.places, metric.reach)?;
    let (vectors, Centres { places, colours }) = (exec.vectors(), centres);
    Lattice::from_rows(exec, scan.grid(&features.grid), |index, labels| {
        let (position, cells) = (scan.position(index), windows.along(scan.locate(index)));
        Search { features, places, colours, metric, position, cells }.label_row(vectors, labels);
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Vectors;
    use crate::image::UNIT;
    use crate::labels::NONE;
    use crate::slic::fixtures;
    use crate::testing::Dice;

    /// D for every centre whose window holds the pixel, in CIELAB units and double precision.
    fn distances(
        features: &Features,
        centres: &Centres,
        at @ [x, y, z]: [usize; 3],
        step: f64,
        m: f64,
    ) -> Vec<Option<f64>> {
        let grid = &features.grid;
        let pixel: Vec<_> =
            features.pixel((z * grid.height + y) * grid.width + x).flatten().collect();
        let gap = |(&a, &b): (&i16, &i16)| match features.is_narrow() {
            true => f64::from(a) - f64::from(b),
            false => f64::from(a.saturating_sub(b)),
        };
        let centres = centres.places.iter().zip(centres.colours.chunks(features.quads()));
        let distances = centres.map(|(place, colour)| {
            let [dx, dy, dz] =
                [0, 1, 2].map(|axis| at[axis] as f64 * grid.spacing[axis] - f64::from(place[axis]));
            let gaps = pixel.iter().zip(colour.as_flattened()).map(gap);
            let lab = gaps.map(|gap| gap * gap).sum::<f64>().sqrt() / f64::from(UNIT);
            let is_inside = dx.abs().max(dy.abs()).max(dz.abs()) <= step;
            is_inside.then(|| lab + m / step * dx.hypot(dy).hypot(dz))
        });
        distances.collect()
    }

    #[test]
    fn every_width_finds_the_centre_that_brute_force_does() {
        let mut dice = Dice::new(1);
        for _ in 0..300 {
            let features = fixtures::features(&mut dice);
            let centres = fixtures::centres(&mut dice, &features);
            let step = [1.0, 1.75, 3.5, 9.0, 20.25, 70.0][dice.below(6)];
            let m = [0.1, 10.0, 500.0][dice.below(3)];
            let scan = fixtures::scan(&mut dice, &features.grid);
            let results = Vectors::available().into_iter().map(|(_, vectors)| {
                let exec = Executor::new(Some(1)).with_vectors(vectors);
                assign(&exec, &features, &centres, Metric::new(step, m), scan).unwrap()
            });
            let results: Vec<_> = results.collect();
            assert!(results.iter().all(|labels| *labels == results[0]));

            for index in 0..results[0].rows() {
                let (z, y) = scan.position(index);
                let mask = features.mask_row(z * features.grid.height + y);
                for (x, &label) in results[0].row(index).iter().enumerate() {
                    assert_eq!(label == NONE, mask.is_some_and(|row| !row[x]));
                    let all = distances(&features, &centres, [x, y, z], step, m);
                    match all.iter().flatten().copied().reduce(f64::min) {
                        Some(least) if label != NONE => {
                            assert!(all[label as usize].unwrap() <= least * (1.0 + 1e-5));
                        }
                        _ => assert!(label as usize >= all.len()),
                    }
                }
            }
        }
    }
}
