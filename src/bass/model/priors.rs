//! Hyperparameters, as users give them and as they apply to one image.

use libm::{log, pow};

use super::spreads::{Spread, naturalness, spreads};
use super::{AreaLimits, Nig, Niw, SizePrior};
use crate::Result;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::{Features, Grid, UNIT};

tuned! {
    /// The share of the Potts reward that applies on a reduced image, whose pixels are less noisy.
    REDUCED_POTTS = 0.4, 6.0;
    /// The Potts reward is halved for superpixels of this area, which are nearly all border.
    POTTS_AREA = 11.0;
    /// The factors on these priors. In a volume, regions that adapt as freely as in an image fray.
    EVENNESS_GAIN = 1.0, 3.0;
    COLOUR_STRENGTH_GAIN = 1.0, 5.0;
    /// See `Model::tempering`.
    TEMPERING = 0.948;
    /// See `Leeway`. A reduced image has none.
    PLACE_LEEWAY = 6.0;
    COLOUR_LEEWAY = 2.3, 0.92;
    /// On a reduced image, the first channel's expected variance is multiplied by this.
    REDUCED_LIGHTNESS = 0.75;
    /// See `Model::small_cost`.
    SMALL_COST = 8.6;
    /// See `Model::dust_cost`. A drawing adds the second, since any speck has much evidence there.
    DUST_COST = 0.25;
    DRAWN_DUST_COST = 0.65;
    /// See `Model::blur`.
    BLUR = 0.44, 0.1;
    /// The blur that a ramp or a drawing adds, whatever the area. Along its lines of equal tone nothing
    /// varies at all, so regions would stretch along them without end.
    RAMP_BLUR = 1.0, 0.0;
    /// In a blank image only the priors decide, so this much is added to `evenness`.
    BLANK_EVENNESS = 1.5;
    /// Each of these priors is multiplied by `regularity` to the given power.
    REGULAR_SPREAD = 0.45;
    REGULAR_COLOUR_STRENGTH = -2.2;
    REGULAR_SHAPE_STRENGTH = 1.5;
    REGULAR_POTTS = 1.4;
    REGULAR_EVENNESS = 0.75;
    /// The default price of a superpixel: the evidence that it must add, in nats for each pixel of
    /// the mean area. With it, an adaptive fit of an average photograph gives about the count asked
    /// for.
    PRICE = 0.84, 2.0;
    /// The price grows with these powers of the mean area and of the image's plainness, each
    /// relative to its usual value. For large areas it levels off.
    AREA_POWER = 0.5;
    PLAINNESS_POWER = 0.5;
}

/// The blur falls to zero at this area. In larger superpixels the prior on shape is enough to
/// prevent thin regions.
const BLURRED_AREA: f64 = 60.0;
const USUAL_AREA: f64 = 300.0;
const USUAL_PLAINNESS: f64 = 4.0;

/// The hyperparameters of BASS. The defaults suit any image.
///
/// ```
/// use bass_rs::{Image, Priors, SegmentOptions, segment};
///
/// let values = ndarray::Array2::<u8>::zeros((20, 20));
/// let smoother = Priors { potts: 2.0 * Priors::default().potts, ..Default::default() };
/// let options = SegmentOptions { n_segments: Some(4), priors: smoother, ..Default::default() };
/// assert_eq!(segment(&Image::grey(values.view())?, &options)?.iter().max(), Some(&3));
/// # Ok::<(), bass_rs::Error>(())
/// ```
///
/// Unless stated otherwise, a strength is the prior's weight as a number of pixels, in units of a
/// superpixel's mean area. So the same value suits any image size and count.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Priors {
    /// The expected spread of the first channel within a superpixel, in CIELAB units. `None` takes
    /// it from the image.
    pub lightness_std: Option<f64>,
    /// The same for the other channels.
    pub colour_std: Option<f64>,
    /// How firmly the prior holds to those spreads.
    pub colour_strength: f64,
    /// The expected variance of position, as a share of a square superpixel's.
    pub shape_scale: f64,
    /// How firmly the prior holds to that round shape.
    pub shape_strength: f64,
    /// Takes the place of `colour_strength` in the label updates, in units of each region's own area.
    pub sweep_colour_strength: f64,
    /// Takes the place of `shape_strength` there, in the same units.
    pub sweep_shape_strength: f64,
    /// The strength, in pixels, of the vague priors on a superpixel's mean colour and centre.
    pub mean_strength: f64,
    /// The Dirichlet prior's count for each superpixel.
    pub weight_strength: f64,
    /// Nats for each side neighbour that shares a pixel's label. It is scaled down for very small
    /// superpixels.
    pub potts: f64,
    /// The weight of n ln n in the prior on size.
    pub evenness: f64,
    /// The weight of the user's edge map.
    pub edge_strength: f64,
    /// The log of the concentration, in nats. In an adaptive fit, a larger value gives more
    /// superpixels. `None` derives it from their mean area.
    pub log_alpha: Option<f64>,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            lightness_std: None,
            colour_std: None,
            colour_strength: 0.4,
            shape_scale: 0.052,
            shape_strength: 0.03,
            sweep_colour_strength: 0.24,
            sweep_shape_strength: 0.01,
            mean_strength: 1e-5,
            weight_strength: 100.0,
            potts: 0.44,
            evenness: 0.09,
            edge_strength: 1.0,
            log_alpha: None,
        }
    }
}

/// The factors by which a fit's sweeps widen each region's variances.
#[derive(Clone, Copy, Debug)]
pub struct Leeway {
    pub place: f64,
    pub colour: f64,
}

/// The priors of one image, at one resolution.
#[derive(Clone, Debug)]
pub struct Model {
    /// The user's priors, adjusted for `regularity`.
    pub priors: Priors,
    /// The mean area of a superpixel, in this resolution's pixels.
    pub area: f64,
    pub place: Niw,
    /// The expected variance along each axis, as a multiple of that of a square or a cube.
    pub aspects: [f64; 3],
    pub channels: Vec<Nig>,
    /// For each channel; see `Spread::grain`.
    pub grains: Vec<f64>,
    /// A variance that every pixel adds to its region's position along each axis, as `grains` do
    /// for the channels. Without it, a fit would favour regions that are one pixel thin.
    pub blur: [f64; 3],
    /// The Potts reward at this resolution.
    pub potts: f64,
    /// The weight of the channels' variances in the Hastings ratios. It is below 1, since
    /// neighbouring pixels are not independent.
    pub tempering: f64,
    /// The weight of -ln n in the prior on size. It offsets the terms of the evidence by which large
    /// regions merge first.
    pub small_cost: f64,
    /// What a region of no area would cost, in nats for each pixel of the mean area.
    pub dust_cost: f64,
    pub leeway: Leeway,
    pub limits: AreaLimits,
    pub log_alpha: f64,
}

impl Model {
    /// With a `regularity` above 1, shape and smoothness count for more and colour for less.
    pub fn new(
        exec: &Executor,
        given: Priors,
        regularity: f64,
        features: &Features,
        area: f64,
    ) -> Result<Self> {
        let spreads = spreads(exec, features, area)?;
        let grid = features.grid;
        let blankness = spreads[0].blankness();
        let drawn = 1.0 - naturalness(features);
        let priors = Priors {
            colour_strength: given.colour_strength * COLOUR_STRENGTH_GAIN.on(&grid),
            sweep_colour_strength: given.sweep_colour_strength
                * pow(regularity, REGULAR_COLOUR_STRENGTH.get()),
            sweep_shape_strength: given.sweep_shape_strength
                * pow(regularity, REGULAR_SHAPE_STRENGTH.get()),
            potts: given.potts * pow(regularity, REGULAR_POTTS.get()),
            evenness: (given.evenness * EVENNESS_GAIN.on(&grid) + BLANK_EVENNESS.get() * blankness)
                * pow(regularity, REGULAR_EVENNESS.get()),
            ..given
        };
        let squares = grid.squared_sides(area);
        let regular = if grid.is_volume { libm::cbrt(area * area) } else { area };
        let place = place_prior(&priors, &grid, area, squares);
        let (a, widening) =
            (priors.colour_strength * area / 2.0, pow(regularity, REGULAR_SPREAD.get()));
        let channel = |(index, spread): (usize, Spread)| {
            let (m, given) = match index {
                0 => (50.0, priors.lightness_std),
                _ if features.texture() == Some(index) => (0.0, None),
                _ => (0.0, priors.colour_std),
            };
            let variance = given.map_or(spread.expected, |std| std * std);
            let b = a * variance * widening * widening;
            (Nig { m, kappa: priors.mean_strength, a, b }, spread.grain(variance))
        };
        let price = usual_price(&features.grid, area, spreads[0].plainness);
        let (channels, grains) = spreads.into_iter().enumerate().map(channel).unzip();
        let smoothness = pow(2.0 * (1.0 - features.graininess), 4.0).min(1.0);
        let least_blur = RAMP_BLUR.on(&grid) * smoothness;
        let mut model = Self {
            priors,
            area,
            place,
            channels,
            grains,
            aspects: squares.map(|square| square / regular),
            blur: squares
                .map(|it| least_blur + BLUR.on(&grid) * (1.0 - it / BLURRED_AREA).max(0.0)),
            potts: priors.potts * area / (area + POTTS_AREA.get()),
            tempering: TEMPERING.get(),
            dust_cost: DUST_COST.get() + DRAWN_DUST_COST.get() * drawn,
            small_cost: SMALL_COST.get(),
            leeway: Leeway { place: PLACE_LEEWAY.get(), colour: COLOUR_LEEWAY.on(&grid) },
            limits: AreaLimits::NONE,
            log_alpha: 0.0,
        };
        model.log_alpha = priors.log_alpha.unwrap_or(model.vagueness() - price * area);
        Ok(model)
    }

    /// Adjusts the model of a reduced image to match that of the `full` image: the limits on area
    /// are scaled, and a superpixel has the same price for each of its pixels.
    pub fn reduced_from(mut self, full: &Self, grid: Grid) -> Self {
        self.channels[0].b *= REDUCED_LIGHTNESS.get();
        self.potts *= REDUCED_POTTS.on(&grid);
        self.leeway = Leeway { place: 1.0, colour: 1.0 };
        self.limits = full.limits.scaled(self.area / full.area);
        let price = (full.vagueness() - full.log_alpha) / full.area;
        self.log_alpha = self.vagueness() - price * self.area;
        self
    }

    /// Each new superpixel lowers the evidence by this constant, because the priors on its means
    /// are wide. The default α cancels it.
    pub fn vagueness(&self) -> f64 {
        let of_centre = log(self.place.kappa) * (self.place.axes as f64 / 2.0);
        -of_centre - self.channels.iter().map(|nig| log(nig.kappa) / 2.0).sum::<f64>()
    }

    /// The prior on size, while the regions have this mean `area`.
    pub fn sizes(&self, area: f64) -> SizePrior {
        SizePrior::new(
            [self.priors.evenness, self.small_cost, self.dust_cost],
            area,
            self.area,
            self.limits,
        )
    }

    /// The inverse of each channel's expected variance, in fixed point.
    pub fn precisions(&self) -> Vec<f32> {
        self.channels
            .iter()
            .map(|prior| 1.0 / (prior.expected_variance() as f32 * UNIT * UNIT))
            .collect()
    }
}

/// The prior on centre and shape for superpixels of this `area`. `squares` are their squared sides.
fn place_prior(priors: &Priors, grid: &Grid, area: f64, squares: [f64; 3]) -> Niw {
    let (axes, lengths) = (grid.axes(), grid.lengths().map(|len| len as f64));
    let nu = (priors.shape_strength * area).max(axes as f64);
    let [xx, yy, zz] = squares.map(|square| nu * (priors.shape_scale * square / 12.0));
    let diagonal: f64 = lengths[..axes].iter().map(|len| len * len).sum();
    Niw {
        axes,
        m: lengths.map(|len| (len - 1.0) / 2.0),
        // Scaled so that the prior on the centre is equally vague on any size of image.
        kappa: priors.mean_strength * grid.face(area) / diagonal,
        lambda: [xx, 0.0, yy, 0.0, 0.0, if grid.is_volume { zz } else { 0.0 }],
        nu,
    }
}

/// The evidence that a superpixel must add by default, in nats for each pixel of the mean area. It
/// is higher in a plain image. The priors adapt to the image, so a plain one would otherwise get as
/// many superpixels as a busy one.
fn usual_price(grid: &Grid, area: f64, plainness: f64) -> f64 {
    let by_area = 2.0 / (1.0 + pow(USUAL_AREA / grid.face(area), AREA_POWER.get()));
    PRICE.on(grid) * by_area * pow(plainness / USUAL_PLAINNESS, PLAINNESS_POWER.get())
}
