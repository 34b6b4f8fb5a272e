//! From standardised bands to a few decorrelated channels in units like CIELAB's.
//!
//! The directions are the eigenvectors of the covariance between neighbouring pixels, to which
//! pixel noise adds nothing. They are fitted on half of the sample and judged on the other half,
//! because with many bands some directions fit any noise.

use super::linear::{
    Matrix, eigenvectors, identity, map_rows, orthonormalise, product, product_transposed,
};
use crate::Result;
use crate::exec::{Executor, Vectors};
use crate::hashing::scramble;
use crate::kernels::products::dot;
use crate::kernels::samples::quantile;

/// The most channels that are kept, which bounds the work for each band.
pub const MAX_CHANNELS: usize = 32;
/// Up to this many channels cost no more than one. So with this few bands, a component that is only
/// noise is kept, at a low gain.
pub(super) const FREE_CHANNELS: usize = 4;

/// The strongest channel's spread in CIELAB units, like that of a photograph's lightness.
const SPREAD: f32 = 19.0;
/// Each channel's spread, relative to the strongest, is raised to this power. 0 would make all
/// equal.
const WHITENING: f32 = 0.4;
/// Noise is never stretched past the usual spread within a superpixel of a photograph.
const MOST_NOISE: f32 = 4.7;
/// A component below this share of the strongest is dropped as an artefact.
const FAINT: f32 = 0.004;
/// A channel that its bands' weights leave below this share of the widest would only cost time.
const NEGLIGIBLE: f32 = 0.02;

/// A direction in the space of the bands, and how the sample varies along it.
#[derive(Default)]
struct Component {
    /// Includes the bands' weights.
    direction: Vec<f32>,
    /// The mean weight of the bands that it is made of.
    weight: f32,
    deviation: f32,
    /// The standard deviation, or more if a few values lie far out.
    spread: f32,
    /// A robust standard deviation of what neighbours do not share.
    noise: f32,
    /// The correlation between neighbours, in the half of the sample that was held out.
    correlation: f32,
}

/// The principal components of the sample.
pub(super) struct Analysis {
    /// Each channel's weights for the bands, the strongest channel first.
    pub weights: Matrix,
    /// Each band's mean, and its share of each component's standard deviation.
    pub loadings: Matrix,
}

/// A row of `table` holds one band's sample, each pixel followed by its neighbour. The columns
/// from `fitted` on are held out. `shares` are the bands' weights, up to 1. If the image
/// `has_photograph` besides these bands, their channels are measured against its lightness.
pub(super) fn analyse(
    exec: &Executor,
    mut table: Matrix,
    shares: &[f32],
    fitted: usize,
    has_photograph: bool,
) -> Result<Analysis> {
    let (vectors, len) = (exec.vectors(), table[0].len());
    let rounding = map_rows(exec, &table, 8 * len, |band| Ok(rounding_variance(band)))?;
    let mut loadings: Matrix = table.iter_mut().map(|band| vec![centre(band)]).collect();
    for (band, share) in table.iter_mut().zip(shares) {
        band.iter_mut().for_each(|value| *value *= share);
    }

    let basis = leading_subspace(exec, &table, fitted)?;
    let reduced = product(exec, &basis, &table)?;
    let turn = eigenvectors(&product_transposed(exec, &neighbours(&reduced, fitted), &reduced)?);
    let (directions, values) = (product(exec, &turn, &basis)?, product(exec, &turn, &reduced)?);
    let rows: Vec<_> = directions.iter().zip(&values).collect();
    let mut components = map_rows(exec, &rows, 32 * len, |(row, values)| {
        Ok(Component::new(vectors, row, shares, values, fitted))
    })?;
    components.sort_by(|a, b| b.spread.total_cmp(&a.spread));
    for Component { direction, deviation, .. } in &components {
        for ((row, part), share) in loadings.iter_mut().zip(direction).zip(shares) {
            row.push(part * deviation / (share * share));
        }
    }

    let held_out = (len - fitted) as f32 / 2.0;
    let by_chance = (4.0 / held_out.sqrt()).min(0.5);
    let is_structure = |component: &Component| {
        let squares: Vec<_> = component.direction.iter().map(|w| w * w).collect();
        component.spread * component.spread > 2.0 * dot(&squares, &rounding)
            && (table.len() <= FREE_CHANNELS || component.correlation.abs() > by_chance)
    };
    if components.iter().any(is_structure) {
        components.retain(is_structure);
    } else {
        components.truncate(1);
    }
    let lightness = has_photograph.then(Component::lightness);
    let strongest = components.iter().chain(&lightness).map(|it| it.spread).fold(0.0, f32::max);
    components.retain(|component| component.spread > FAINT * strongest);
    let most = |of: &dyn Fn(&Component) -> f32| {
        components.iter().chain(&lightness).map(of).fold(0.0, f32::max)
    };
    let (widest, heaviest) = (most(&|it| it.whitened(strongest)), most(&|it| it.weight));
    components.retain(|component| component.whitened(strongest) > NEGLIGIBLE * widest);
    let weights = components.iter().map(|component| {
        let spread = SPREAD * component.whitened(strongest) / widest;
        component.weights(spread, MOST_NOISE * component.weight / heaviest)
    });
    let weights = weights.collect();
    Ok(Analysis { weights, loadings })
}

impl Component {
    /// The first of three bands of weight 1 that are much alike.
    fn lightness() -> Self {
        Self { weight: 1.0, spread: 1.6, ..Self::default() }
    }

    fn new(
        vectors: Vectors,
        direction: &[f32],
        shares: &[f32],
        values: &[f32],
        fitted: usize,
    ) -> Self {
        let deviation = (dot(values, values) / values.len() as f32).sqrt();
        let peak = f32::from_bits(values.iter().map(magnitude).fold(0, i32::max) as u32);
        let step = |[a, b]: [f32; 2]| f64::from((a - b).abs());
        let held_out = &values[fitted..];
        let shared: f32 = held_out.as_chunks().0.iter().map(|[a, b]| 2.0 * a * b).sum();
        // An eigenvector's sign is arbitrary. Choose it so that brighter pixels get higher values.
        let sign = direction.iter().sum::<f32>().signum();
        let weighted: Vec<_> = direction.iter().zip(shares).map(|(a, b)| sign * a * b).collect();
        Self {
            weight: sign * dot(&weighted, direction) / dot(direction, direction),
            direction: weighted,
            deviation,
            spread: deviation.max(peak / 8.0),
            noise: 1.05 * quantile(vectors, values.as_chunks().0, step, 0.5) as f32,
            correlation: shared / dot(held_out, held_out),
        }
    }

    /// The spread that it is to get, up to a common factor. Whitening must not undo its weight.
    fn whitened(&self, strongest: f32) -> f32 {
        self.weight * libm::powf(self.spread / self.weight / strongest, WHITENING)
    }

    fn weights(&self, spread: f32, most_noise: f32) -> Vec<f32> {
        let gain = (spread / self.spread).min(most_noise / self.noise);
        self.direction.iter().map(|weight| gain * weight).collect()
    }
}

/// An orthonormal basis that holds the strongest directions, by subspace iteration.
fn leading_subspace(exec: &Executor, table: &Matrix, fitted: usize) -> Result<Matrix> {
    let bands = table.len();
    if bands <= MAX_CHANNELS {
        return Ok(identity(bands));
    }
    let random = |entry: usize| (scramble(entry as u64) % 1024) as f32 - 511.5;
    let row = |row: usize| (row * bands..(row + 1) * bands).map(random).collect();
    let mut basis = orthonormalise((0..MAX_CHANNELS).map(row).collect());
    for _ in 0..2 {
        let reduced = product(exec, &basis, table)?;
        basis = orthonormalise(product_transposed(exec, &neighbours(&reduced, fitted), table)?);
    }
    Ok(basis)
}

/// The first `len` columns, with each pixel in its neighbour's place.
fn neighbours(table: &Matrix, len: usize) -> Matrix {
    table
        .iter()
        .map(|row| {
            row[..len]
                .as_chunks()
                .0
                .iter()
                .map(|&[a, b]| [b, a])
                .collect::<Vec<_>>()
                .into_flattened()
        })
        .collect()
}

/// The bits of the absolute value, which have its order. Unlike floats, their extremes vectorise.
fn magnitude(value: &f32) -> i32 {
    value.abs().to_bits() as i32
}

/// Subtracts the mean, and returns it.
fn centre(values: &mut [f32]) -> f32 {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    values.iter_mut().for_each(|value| *value -= mean);
    mean
}

/// The variance of the band's rounding error, taking the smallest difference between neighbours as
/// the step. The step is capped, because a large one is real contrast.
fn rounding_variance(band: &[f32]) -> f32 {
    let steps = band.as_chunks().0.iter().map(|[a, b]| if a == b { 1.0 } else { (a - b).abs() });
    let step =
        f32::from_bits(steps.map(|step| magnitude(&step)).fold(magnitude(&0.25), i32::min) as u32);
    step * step / 12.0
}
