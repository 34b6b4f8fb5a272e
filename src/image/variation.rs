//! How much each channel typically changes over a distance, from a sample of small patches.
//!
//! Differences are averaged by their square roots, so that an edge or a hot pixel counts for little.
//! Flat patches have no say, and those of a few colours have little. So a fill of any size does not
//! matter, nor does its rim.

use super::pairs::spread_over;
use super::{Features, Quad, UNIT};

/// There is a patch for every fourth superpixel, within these limits.
const PATCHES: std::ops::Range<usize> = 128..1024;
/// A patch's pairs of pixels, as (x, y) from its centre in halves of the distance.
const PROBES: [[[f64; 2]; 2]; 6] = [
    [[-2.0, -1.0], [0.0, -1.0]],
    [[0.0, 1.0], [2.0, 1.0]],
    [[1.0, -2.0], [1.0, 0.0]],
    [[-1.0, 0.0], [-1.0, 2.0]],
    [[0.0, 0.0], [1.4, -1.4]],
    [[0.0, 0.0], [-1.4, -1.4]],
];

/// A patch of no more colours shows the edges between flat areas, and has this weight.
const MOST_DRAWN_COLOURS: usize = 4;
const DRAWN_WEIGHT: f64 = 0.002;

/// Places spread evenly over the pixels with data.
pub struct Patches<'a> {
    features: &'a Features,
    centres: Vec<[usize; 2]>,
}

/// Of one channel. Differences are in CIELAB units, and are 0 for a flat image.
#[derive(Clone, Copy)]
pub struct Variation {
    /// The typical difference between pixels at the given distance.
    pub nearby: f64,
    /// The standard deviation from patch to patch.
    pub overall: f64,
    /// The share of all the patches in which the channel is flat.
    pub flat_share: f64,
    /// Near 1 for a photograph. Near 0 for a drawing: most patches are flat, and the rest have few
    /// colours.
    pub graininess: f64,
}

impl<'a> Patches<'a> {
    /// `area` is that of a superpixel.
    pub fn new(features: &'a Features, area: f64) -> Self {
        let (pixels, width) = (features.height * features.width, features.width);
        let count = ((pixels as f64 / area / 4.0) as usize).clamp(PATCHES.start, PATCHES.end);
        let centres = spread_over(features.mask.as_deref(), pixels, count.min(pixels / 16 + 4));
        Self { features, centres: centres.map(|at| [at % width, at / width]).collect() }
    }

    pub fn variation(&self, distance: f64) -> Vec<Variation> {
        let Features { height, width, channels, ref values, ref mask, .. } = *self.features;
        let (quads, mut colours) = (self.features.quads(), Vec::with_capacity(2 * PROBES.len()));
        let mut lanes = vec![[-1; 4]; quads];
        if let Some(texture) = self.features.texture() {
            lanes.as_flattened_mut()[texture] = 0;
        }
        let in_pixels = |halves: f64| libm::floor(halves * distance / 2.0 + 0.5) as isize;
        let probes = PROBES.map(|pair| pair.map(|end| end.map(in_pixels)));
        let (mut roots, mut sums) = (vec![[0.0f32; 4]; quads], vec![Sums::default(); channels]);
        let (mut uneven, mut total) = (0, 0.0);
        for &[x, y] in &self.centres {
            let reach = |[dx, dy]: [isize; 2]| {
                y.saturating_add_signed(dy).min(height - 1) * width
                    + x.saturating_add_signed(dx).min(width - 1)
            };
            roots.fill([0.0; 4]);
            colours.clear();
            let mut found = 0.0;
            for &[from, to] in &probes {
                let (a, b) = (reach(from), reach(to));
                if a != b && mask.as_ref().is_none_or(|mask| mask[a] & mask[b]) {
                    let [a, b] = [a, b].map(|at| &values[at * quads..][..quads]);
                    add_roots(&mut roots, a, b);
                    found += 1.0;
                    colours.extend([a, b].map(|pixel| fingerprint(pixel, &lanes)));
                }
            }
            let distinct = (0..colours.len())
                .filter(|&i| {
                    colours[..i].iter().fold(true, |is, &other| is & (other != colours[i]))
                })
                .count();
            if distinct > 1 {
                let weight = if distinct > MOST_DRAWN_COLOURS { 1.0 } else { DRAWN_WEIGHT };
                let centre = &values[(y * width + x) * quads..];
                for ((sums, root), &value) in
                    sums.iter_mut().zip(roots.as_flattened()).zip(centre.as_flattened())
                {
                    let (root, value) = (root / found, f64::from(value));
                    sums.differences += weight * f64::from(root * root.sqrt());
                    sums.values += weight * value;
                    sums.squares += weight * value * value;
                    sums.uneven += usize::from(root > 0.0);
                }
                (uneven, total) = (uneven + 1, total + weight);
            }
        }
        let (mean, unit) = (|sum: f64| if uneven > 0 { sum / total } else { 0.0 }, f64::from(UNIT));
        let share = |patches: usize| patches as f64 / self.centres.len().max(1) as f64;
        let variation = |sums: Sums| Variation {
            nearby: libm::pow(mean(sums.differences), 4.0 / 3.0) / unit,
            overall: (mean(sums.squares) - mean(sums.values) * mean(sums.values)).abs().sqrt()
                / unit,
            flat_share: 1.0 - share(sums.uneven),
            graininess: (total / uneven.max(1) as f64).max(libm::pow(share(uneven), 3.0) / 2.0),
        };
        sums.into_iter().map(variation).collect()
    }
}

/// Equal for pixels that are equal in the `lanes` that are set.
#[inline(always)]
fn fingerprint(pixel: &[Quad], lanes: &[Quad]) -> u64 {
    let bits =
        |(&quad, &lanes)| bytemuck::cast::<Quad, u64>(quad) & bytemuck::cast::<Quad, u64>(lanes);
    pixel.iter().zip(lanes).map(bits).fold(0, |sum: u64, more| sum.rotate_left(7) ^ more)
}

#[derive(Clone, Default)]
struct Sums {
    differences: f64,
    values: f64,
    squares: f64,
    uneven: usize,
}

#[inline(always)]
fn add_roots(sums: &mut [[f32; 4]], a: &[Quad], b: &[Quad]) {
    for ((sums, a), b) in sums.iter_mut().zip(a).zip(b) {
        let steps: [i32; 4] =
            std::array::from_fn(|lane| (i32::from(a[lane]) - i32::from(b[lane])).abs());
        let roots = steps.map(|step| (step as f32).sqrt());
        *sums = std::array::from_fn(|lane| sums[lane] + roots[lane]);
    }
}
