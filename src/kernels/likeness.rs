//! How far the looks of a batch of regions are from those of a class.

use std::ops::Range;

use super::math::at_most;
use crate::exec::vectorised;

/// The parts of a look.
pub const COLOUR: Range<usize> = 0..8;
pub const TEXTURE: Range<usize> = 8..12;
pub const CONTEXT: Range<usize> = 12..16;
pub const BATCH: usize = 16;
/// Added to the squared distances of whole looks: for the nearest example, and for all of them.
const BLUR: [f32; 2] = [0.1, 0.3];

pub type Look = [f32; CONTEXT.end];
pub type Lanes = [f32; BATCH];

/// A class, as its strokes show it.
pub struct Portrait {
    /// Some looks, and the share of the class that each stands for.
    pub examples: Vec<(Look, f32)>,
    /// Added to the squared distances of colours.
    pub blur: f32,
    /// A Gaussian: its mean, the weights of the squared deviations, and a constant.
    pub mean: Look,
    pub weights: Look,
    pub offset: f32,
}

vectorised!(
    /// Four distances from each class. Two are soft minima over its examples, by colour and by the
    /// whole look; then comes that of the nearest example, and that by its Gaussian.
    ///
    /// `columns` has each entry of the looks that is not 0 throughout, with its index, in order.
    pub fn distances<S: Simd>(
        _: S,
        columns: &[(usize, Lanes)],
        classes: &[Portrait],
        found: &mut [[Lanes; 4]],
    ) {
        let (colours, others) = columns.split_at(columns.partition_point(|it| it.0 < COLOUR.end));
        for (class, found) in classes.iter().zip(found) {
            let (mut by_colour, mut by_look) = ([0f32; BATCH], [0f32; BATCH]);
            let mut nearest = [f32::MAX; BATCH];
            for (example, share) in &class.examples {
                let colour = add_squares([0.0; BATCH], colours, example, |_| 1.0);
                let whole = add_squares(colour, others, example, |_| 1.0);
                for lane in 0..BATCH {
                    let (a, b) = (colour[lane] + class.blur, whole[lane] + BLUR[1]);
                    let inverse = 1.0 / (a * b);
                    by_colour[lane] += share * (b * inverse) * (b * inverse);
                    by_look[lane] += share * (a * inverse) * (a * inverse);
                    nearest[lane] = at_most(whole[lane], nearest[lane]);
                }
            }
            let weight = |entry: usize| class.weights[entry];
            found[3] = add_squares([class.offset; BATCH], columns, &class.mean, weight);
            for lane in 0..BATCH {
                found[0][lane] = 1.0 / by_colour[lane].sqrt();
                found[1][lane] = 1.0 / by_look[lane].sqrt();
                found[2][lane] = nearest[lane] + BLUR[0];
            }
        }
    }
);

#[inline(always)]
fn add_squares(
    mut sums: Lanes,
    columns: &[(usize, Lanes)],
    from: &Look,
    weight: impl Fn(usize) -> f32,
) -> Lanes {
    for (entry, values) in columns {
        let (centre, weight) = (from[entry % CONTEXT.end], weight(entry % CONTEXT.end));
        for lane in 0..BATCH {
            sums[lane] += weight * (values[lane] - centre) * (values[lane] - centre);
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::*;
    use crate::exec::Vectors;
    use crate::testing::Dice;

    fn plain(look: &Look, class: &Portrait) -> [f32; 4] {
        let square = |other: &Look, at: usize| (look[at] - other[at]).powi(2);
        let distance = |other: &Look, end| (0..end).map(|at| square(other, at)).sum::<f32>();
        let soft_minimum = |end, blur: f32| {
            let term = |(it, share): &(Look, f32)| share / (distance(it, end) + blur).powi(2);
            class.examples.iter().map(term).sum::<f32>().powf(-0.5)
        };
        let nearest = class.examples.iter().map(|it| distance(&it.0, CONTEXT.end)).reduce(f32::min);
        let gaussian = (0..CONTEXT.end).map(|at| class.weights[at] * square(&class.mean, at));
        [
            soft_minimum(COLOUR.end, class.blur),
            soft_minimum(CONTEXT.end, BLUR[1]),
            nearest.unwrap() + BLUR[0],
            class.offset + gaussian.sum::<f32>(),
        ]
    }

    #[test]
    fn the_twins_agree() {
        let mut dice = Dice::new(3);
        for case in 0..40 {
            let is_used: [bool; CONTEXT.end] = from_fn(|_| dice.below(3) > 0);
            let mut look =
                || is_used.map(|is_used| f32::from(is_used) * dice.below(99) as f32 / 50.0);
            let looks: [Look; BATCH] = from_fn(|_| look());
            let examples = (0..=case % 5).map(|at| (look(), 0.1 + at as f32)).collect();
            let class =
                [Portrait { examples, blur: 0.05, mean: look(), weights: look(), offset: 2.0 }];
            let used = (0..CONTEXT.end).filter(|&entry| is_used[entry]);
            let columns = Vec::from_iter(used.map(|entry| (entry, looks.map(|it| it[entry]))));
            for (_, vectors) in Vectors::available() {
                let mut found = [[[0.0; BATCH]; 4]];
                distances(vectors, &columns, &class, &mut found);
                for (lane, look) in looks.iter().enumerate() {
                    let mut pairs = found[0].iter().zip(plain(look, &class[0]));
                    assert!(pairs.all(|(lanes, right)| (lanes[lane] / right - 1.0).abs() < 1e-5));
                }
            }
        }
    }
}
