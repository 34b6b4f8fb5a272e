//! The clusters' centres, and the step that moves them.

use super::scan::Scan;
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::kernels::colours::add_values;
use crate::kernels::nearest::{SPARE_LABELS, place_of};
use crate::labels::{Lattice, Run};
use crate::regions::{Geometry, Totals, sum_by_region};

#[derive(Clone, Debug, PartialEq)]
pub struct Centres {
    /// See `place_of`.
    pub places: Vec<[f32; 3]>,
    /// As many quads a centre as the features have a pixel.
    pub colours: Vec<Quad>,
}

/// The sums of 1, 2x, y and z, in pixels.
impl Geometry for [i64; 4] {
    #[inline]
    fn of_run((z, y): (usize, usize), run: Run) -> Self {
        let (start, end) = (i64::from(run.start), i64::from(run.end));
        [1, start + end - 1, y as i64, z as i64].map(|each| each * (end - start))
    }
}

impl Centres {
    /// Moves each centre that has pixels in `labels`, which are those of the `scan`, to their mean.
    pub fn move_to_means(
        &mut self,
        exec: &Executor,
        features: &Features,
        labels: &Lattice,
        scan: Scan,
    ) -> Result<()> {
        let (count, quads, vectors) = (self.places.len(), features.quads(), exec.vectors());
        let strips = exec.ranges(labels.rows(), labels.width() * quads);
        let sums: Totals<_, [i64; 4]> =
            sum_by_region(exec, labels, count + SPARE_LABELS, quads, strips, |strip, ledger| {
                for index in strip {
                    let (z, y) = scan.position(index);
                    let (runs, sums) = ledger.enter_at(index, [(z, y)])?;
                    let row = features.flat_row(z * features.grid.height + y);
                    add_values(vectors, row, features.lanes, runs, sums);
                }
                Ok(())
            })?;

        let len = exec.task_len(count, 4 * quads);
        let chunks = self.places.chunks_mut(len).zip(self.colours.chunks_mut(len * quads));
        exec.map(chunks.enumerate(), |(chunk, (places, colours))| {
            let centres = places.iter_mut().zip(colours.chunks_exact_mut(quads));
            for (label, (place, colour)) in (chunk * len..).zip(centres) {
                let [area, twice_x, y, z] = sums.shapes[label].map(|sum| sum as f64);
                if area > 0.0 {
                    *place = place_of(&features.grid, [twice_x / (2.0 * area), y / area, z / area]);
                    for (quad, sum) in colour.iter_mut().zip(sums.of(label)) {
                        *quad = sum.map(|sum| nearest(sum as f64 / area));
                    }
                }
            }
        })?;
        Ok(())
    }
}

/// `f64::round` is a library call on plain x86-64.
fn nearest(value: f64) -> i16 {
    (value + 0.5f64.copysign(value)) as i16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::slic::fixtures;
    use crate::testing::Dice;

    #[test]
    fn centres_move_to_the_means_of_their_pixels() {
        let (mut dice, exec) = (Dice::new(2), Executor::new(Some(3)));
        for _ in 0..100 {
            let features = fixtures::features(&mut dice);
            let (before, quads) = (fixtures::centres(&mut dice, &features), features.quads());
            let (grid, scan) = (features.grid, fixtures::scan(&mut dice, &features.grid));
            let (run, count) = (1 + dice.below(300), before.places.len());
            let label_at = |x: usize, index: usize| (x / run + 7 * index) % (count + 2);
            let labels = Lattice::from_rows(&exec, scan.grid(&grid), |index, row| {
                (0..).zip(row).for_each(|(x, label)| *label = label_at(x, index) as u32);
            });
            let mut moved = before.clone();
            moved.move_to_means(&exec, &features, &labels.unwrap(), scan).unwrap();

            let mut members = vec![Vec::new(); count + 2];
            for index in 0..scan.grid(&grid).rows() {
                let (z, y) = scan.position(index);
                (0..grid.width).for_each(|x| members[label_at(x, index)].push([x, y, z]));
            }
            let mut expected = before;
            for (centre, pixels) in
                members[..count].iter().enumerate().filter(|(_, pixels)| !pixels.is_empty())
            {
                let mean = |of: &dyn Fn(&[usize; 3]) -> f64| {
                    pixels.iter().map(of).sum::<f64>() / pixels.len() as f64
                };
                expected.places[centre] =
                    place_of(&grid, [0, 1, 2].map(|axis| mean(&|at| at[axis] as f64)));
                for (quad, colour) in
                    expected.colours[centre * quads..][..quads].iter_mut().enumerate()
                {
                    let channel = |lane: usize| {
                        mean(&|&[x, y, z]| {
                            features.quad((z * grid.height + y) * grid.width + x, quad)[lane].into()
                        })
                    };
                    *colour = std::array::from_fn(|lane| channel(lane).round() as i16);
                }
            }
            assert_eq!(moved, expected);
        }
    }
}
