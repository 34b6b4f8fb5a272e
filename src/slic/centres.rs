//! The clusters' centres, and the step that moves them.

use super::rows::Rows;
use super::sums::Sums;
use crate::Result;
use crate::exec::Executor;
use crate::image::{Features, Quad};
use crate::labels::{Lattice, RunFinder};

#[derive(Clone, Debug, PartialEq)]
pub struct Centres {
    /// Column and row.
    pub places: Vec<[f32; 2]>,
    /// As many quads a centre as the features have a pixel.
    pub colours: Vec<Quad>,
}

impl Centres {
    /// Moves each centre that has pixels in `sample`, the labels of `rows`, to their mean.
    pub fn move_to_means(
        &mut self,
        exec: &Executor,
        features: &Features,
        sample: &Lattice,
        rows: Rows,
    ) -> Result<()> {
        let (count, quads, vectors) = (self.places.len(), features.quads(), exec.vectors());
        let sums = Sums::<true>::new(exec, features, count)?;
        exec.try_map(exec.ranges(sample.height(), sample.width() * quads), |band| {
            let mut finder = RunFinder::new(vectors, sample.width())?;
            let mut adder = sums.adder(vectors)?;
            for index in band {
                let claimed = finder.runs(sample, index).filter(|run| (run.label as usize) < count);
                adder.add_row(rows.y(index), claimed);
            }
            adder.finish();
            Ok(())
        })?;

        let len = exec.task_len(count, 4 * quads);
        let chunks = self.places.chunks_mut(len).zip(self.colours.chunks_mut(len * quads));
        exec.map(chunks.enumerate(), |(chunk, (places, colours))| {
            let centres = places.iter_mut().zip(colours.chunks_exact_mut(quads));
            for (label, (place, colour)) in (chunk * len..).zip(centres) {
                let [area, twice_x, y, _] = sums.geometry(label).map(|sum| sum as f64);
                if area > 0.0 {
                    *place = [(twice_x / (2.0 * area)) as f32, (y / area) as f32];
                    for (quad, sum) in colour.iter_mut().zip(sums.colour(label)) {
                        *quad = sum.map(|sum| nearest(sum as f64 / area));
                    }
                }
            }
        })?;
        Ok(())
    }
}

/// d_lab squared, exactly.
#[inline(always)]
pub fn squared_distance(a: &[Quad], b: &[Quad]) -> i64 {
    let mut squares = 0;
    for quad in 0..a.len() {
        for lane in 0..4 {
            let gap = i64::from(a[quad][lane]) - i64::from(b[quad][lane]);
            squares += gap * gap;
        }
    }
    squares
}

/// `f64::round` is a library call on plain x86-64.
fn nearest(value: f64) -> i16 {
    (value + 0.5f64.copysign(value)) as i16
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Grid;
    use crate::slic::samples;
    use crate::testing::Dice;

    #[test]
    fn centres_move_to_the_means_of_their_pixels() {
        let (mut dice, exec) = (Dice::new(2), Executor::new(Some(3)));
        for _ in 0..100 {
            let features = samples::features(&mut dice);
            let (before, quads) = (samples::centres(&mut dice, &features), features.quads());
            let rows = Rows::sample(features.grid.height, 1 + dice.below(60), 8);
            let (run, count) = (1 + dice.below(300), before.places.len());
            let label_at = |x: usize, index: usize| (x / run + 7 * index) % (count + 2);
            let sample = Lattice::from_rows(
                &exec,
                Grid::plane(rows.count(), features.grid.width),
                |index, row| {
                    (0..).zip(row).for_each(|(x, label)| *label = label_at(x, index) as u32);
                },
            );
            let mut moved = before.clone();
            moved.move_to_means(&exec, &features, &sample.unwrap(), rows).unwrap();

            let mut members = vec![Vec::new(); count + 2];
            for index in 0..rows.count() {
                (0..features.grid.width)
                    .for_each(|x| members[label_at(x, index)].push([x, rows.y(index)]));
            }
            let mut expected = before;
            for (centre, pixels) in
                members[..count].iter().enumerate().filter(|(_, pixels)| !pixels.is_empty())
            {
                let mean = |of: &dyn Fn(&[usize; 2]) -> f64| {
                    pixels.iter().map(of).sum::<f64>() / pixels.len() as f64
                };
                expected.places[centre] = [0, 1].map(|axis| mean(&|at| at[axis] as f64) as f32);
                for (quad, colour) in
                    expected.colours[centre * quads..][..quads].iter_mut().enumerate()
                {
                    let channel = |lane: usize| {
                        mean(&|&[x, y]| features.row(y)[x * quads + quad][lane].into())
                    };
                    *colour = std::array::from_fn(|lane| channel(lane).round() as i16);
                }
            }
            assert_eq!(moved, expected);
        }
    }
}
