//! How much each channel typically changes over a distance, from a sample of small patches.
//!
//! The square roots of the differences are averaged, so that an edge or a hot pixel counts for
//! little. Flat patches are ignored. Those that have only a few colours, or touch a fill value, get
//! a small weight.

use super::pairs::spread_over;
use super::{Features, Quad, UNIT};

/// There is a patch for every fourth superpixel, within these limits.
const PATCHES: std::ops::Range<usize> = 128..1024;
/// Beyond twice the fewest, there is at most one for so many pixels, or they would cost as a sweep does.
const LEAST_SPACE: usize = 600;
/// The pixels of a patch, as (x, y) from its centre in units of half the distance. Each two in a
/// row form a pair.
const PROBES: [[f64; 2]; 12] = [
    [0.0, 0.0],
    [1.4, -1.4],
    [0.0, 0.0],
    [-1.4, -1.4],
    [-2.0, -1.0],
    [0.0, -1.0],
    [0.0, 1.0],
    [2.0, 1.0],
    [1.0, -2.0],
    [1.0, 0.0],
    [-1.0, 0.0],
    [-1.0, 2.0],
];
/// A patch with at most this many colours is taken for an edge in a drawing, and gets
/// `DRAWN_WEIGHT`.
const MOST_DRAWN_COLOURS: usize = 4;
const DRAWN_WEIGHT: f64 = 0.001;

/// Places spread evenly over the pixels with data.
pub struct Patches<'a> {
    features: &'a Features,
    /// The two axes along which a superpixel has the most pixels. The patches lie in their plane.
    axes: [Axis; 2],
    centres: Vec<Centre>,
    /// A bit mask of all lanes except that of the texture channel.
    colour_lanes: Vec<Quad>,
}

#[derive(Clone, Copy)]
struct Axis {
    stride: usize,
    last: usize,
    /// A superpixel's side along this axis, as a share of its longest side.
    scale: f64,
}

struct Centre {
    pixel: usize,
    along: [usize; 2],
}

/// How one channel varies. Differences are in CIELAB units, and are 0 for a flat image.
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

/// The places of a patch's pixels, and a number for the colour of each.
struct Patch {
    pixels: [usize; PROBES.len()],
    colours: [u64; PROBES.len()],
}

#[derive(Clone, Default)]
struct Sums {
    differences: f64,
    values: f64,
    squares: f64,
    uneven: usize,
}

impl<'a> Patches<'a> {
    /// `area` is that of a superpixel.
    pub fn new(features: &'a Features, area: f64) -> Self {
        let (grid, pixels) = (features.grid, features.grid.pixels());
        let (squares, mut order) = (grid.squared_sides(area), [0, 1, 2]);
        order.sort_by(|&a, &b| squares[b].total_cmp(&squares[a]));
        let axes = [order[0], order[1]].map(|axis| Axis {
            stride: [1, grid.width, grid.width * grid.height][axis],
            last: grid.lengths()[axis] - 1,
            scale: (squares[axis] / squares[order[0]]).sqrt(),
        });
        let centre = |pixel: usize| Centre {
            pixel,
            along: axes.map(|it| pixel / it.stride % (it.last + 1)),
        };
        let most = (pixels / LEAST_SPACE).clamp(2 * PATCHES.start, PATCHES.end);
        let count = ((pixels as f64 / area / 4.0) as usize).clamp(PATCHES.start, most);
        let centres = spread_over(features.mask.as_deref(), pixels, count.min(pixels / 16 + 4));
        let mut colour_lanes = vec![[-1; 4]; features.quads()];
        if let Some(texture) = features.texture() {
            colour_lanes.as_flattened_mut()[texture] = 0;
        }
        Self { features, axes, centres: centres.map(centre).collect(), colour_lanes }
    }

    pub fn variation(&self, distance: f64) -> Vec<Variation> {
        let distances = self.axes.map(|axis| (distance * axis.scale).max(1.0));
        let offset =
            |halves: f64, distance: f64| libm::floor(halves * distance / 2.0 + 0.5) as isize;
        let probes = PROBES.map(|probe| [0, 1].map(|i| offset(probe[i], distances[i])));
        let flat_colour = |centre: &Centre| {
            let mut colours = probes.iter().map(|&probe| self.colour(self.reach(centre, probe)));
            colours.next().filter(|&first| colours.all(|colour| colour == first))
        };
        let fill = commonest(self.centres.iter().filter_map(flat_colour).collect());
        let patches = self.centres.iter().map(|centre| {
            let pixels = probes.map(|probe| self.reach(centre, probe));
            Patch { pixels, colours: pixels.map(|at| self.colour(at)) }
        });
        let mut roots = vec![[0.0; 4]; self.features.quads()];
        let (mut sums, mut uneven, mut total) =
            (vec![Sums::default(); self.features.channels], 0, 0.0);
        for patch in patches.filter(|patch| !patch.is_flat()) {
            let touches_fill = fill.is_some_and(|fill| patch.colours.contains(&fill));
            let weight = if touches_fill || patch.distinct() <= MOST_DRAWN_COLOURS {
                DRAWN_WEIGHT
            } else {
                1.0
            };
            self.mean_roots(&patch, &mut roots);
            let centre = self.features.pixel(patch.pixels[0]).flatten();
            for ((sums, root), value) in sums.iter_mut().zip(roots.as_flattened()).zip(centre) {
                sums.differences += weight * f64::from(root * root.sqrt());
                sums.values += weight * f64::from(value);
                sums.squares += weight * f64::from(value) * f64::from(value);
                sums.uneven += usize::from(*root > 0.0);
            }
            (uneven, total) = (uneven + 1, total + weight);
        }
        let mean = |sum: f64| if uneven > 0 { sum / total } else { 0.0 };
        let (share, unit) =
            (|count: usize| count as f64 / self.centres.len().max(1) as f64, f64::from(UNIT));
        let graininess = (total / uneven.max(1) as f64).max(libm::pow(share(uneven), 3.0) / 2.0);
        let variation = |sums: Sums| Variation {
            nearby: libm::pow(mean(sums.differences), 4.0 / 3.0) / unit,
            overall: (mean(sums.squares) - mean(sums.values) * mean(sums.values)).abs().sqrt()
                / unit,
            flat_share: 1.0 - share(sums.uneven),
            graininess,
        };
        sums.into_iter().map(variation).collect()
    }

    /// The pixel at an offset from the centre, or the centre itself if that pixel is left out.
    #[inline(always)]
    fn reach(&self, centre: &Centre, offsets: [isize; 2]) -> usize {
        let step = |i: usize| {
            let Axis { stride, last, .. } = self.axes[i];
            centre.along[i]
                .saturating_add_signed(offsets[i])
                .min(last)
                .wrapping_sub(centre.along[i])
                .wrapping_mul(stride)
        };
        let at = centre.pixel.wrapping_add(step(0)).wrapping_add(step(1));
        if self.features.mask.as_ref().is_none_or(|mask| mask[at]) { at } else { centre.pixel }
    }

    #[inline(always)]
    fn colour(&self, at: usize) -> u64 {
        let bits =
            |(quad, &lanes)| bytemuck::cast::<Quad, u64>(quad) & bytemuck::cast::<Quad, u64>(lanes);
        let quads = self.features.pixel(at).zip(&self.colour_lanes);
        quads.map(bits).fold(0, |sum: u64, more| sum.rotate_left(7) ^ more)
    }

    /// For each channel, the mean over the patch's pairs of the root of their difference.
    fn mean_roots(&self, patch: &Patch, roots: &mut [[f32; 4]]) {
        let pairs = patch.pixels.as_chunks::<2>().0;
        let share = 1.0 / pairs.iter().filter(|[a, b]| a != b).count().max(1) as f32;
        roots.fill([0.0; 4]);
        for &[a, b] in pairs {
            let pixels = self.features.pixel(a).zip(self.features.pixel(b));
            for (sums, (a, b)) in roots.iter_mut().zip(pixels) {
                let steps: [i32; 4] =
                    std::array::from_fn(|lane| (i32::from(a[lane]) - i32::from(b[lane])).abs());
                let more = steps.map(|step| (step as f32).sqrt() * share);
                *sums = std::array::from_fn(|lane| sums[lane] + more[lane]);
            }
        }
    }
}

impl Patch {
    fn is_flat(&self) -> bool {
        self.colours == [self.colours[0]; PROBES.len()]
    }

    fn distinct(&self) -> usize {
        let is_new = |&i: &usize| {
            self.colours[..i].iter().fold(true, |is, &other| is & (other != self.colours[i]))
        };
        (0..PROBES.len()).filter(is_new).count()
    }
}

fn commonest(mut colours: Vec<u64>) -> Option<u64> {
    colours.sort_unstable();
    colours.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0])
}
