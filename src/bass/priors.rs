//! Hyperparameters, as users give them and as they apply to one image.

use libm::{log, pow};

use super::{Nig, Niw};
use crate::image::Features;
use crate::stats::Statistics;

/// In nats. With it an average photograph gets about the count asked for.
const PRICE_PER_PIXEL: f64 = 0.085;

/// Strengths are in superpixels' worth of pixels, so that they suit any size and count.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "python", derive(pyo3::FromPyObject))]
pub struct Priors {
    /// The expected spread of the first channel within a superpixel, in CIELAB units.
    pub lightness_std: f64,
    /// The same for the other channels.
    pub colour_std: f64,
    pub colour_strength: f64,
    /// The expected variance of position, as a share of a square superpixel's.
    pub shape_scale: f64,
    pub shape_strength: f64,
    /// The strengths with which `fit`'s label updates shrink variances and shapes.
    pub sweep_colour_strength: f64,
    pub sweep_shape_strength: f64,
    /// In pixels.
    pub mean_strength: f64,
    /// The Dirichlet prior's count for each superpixel.
    pub weight_strength: f64,
    /// Nats for each side neighbour that shares a pixel's label.
    pub potts: f64,
    /// The power of equation (13)'s proposal factor in the ranking of merges.
    pub evenness: f64,
    pub log_alpha: Option<f64>,
}

impl Default for Priors {
    fn default() -> Self {
        Self {
            lightness_std: 5.5,
            colour_std: 3.5,
            colour_strength: 0.7,
            shape_scale: 0.35,
            shape_strength: 0.05,
            sweep_colour_strength: 1.6,
            sweep_shape_strength: 0.08,
            mean_strength: 1e-5,
            weight_strength: 100.0,
            potts: 0.19,
            evenness: 0.18,
            log_alpha: None,
        }
    }
}

impl Priors {
    /// Above 1, shape and smoothness count for more and colour for less.
    pub fn with_regularity(self, regularity: f64) -> Self {
        let scaled = |value: f64, power: f64| value * pow(regularity, power);
        Self {
            lightness_std: scaled(self.lightness_std, 0.45),
            colour_std: scaled(self.colour_std, 0.45),
            sweep_colour_strength: scaled(self.sweep_colour_strength, -2.2),
            sweep_shape_strength: scaled(self.sweep_shape_strength, 1.5),
            potts: scaled(self.potts, 1.4),
            evenness: scaled(self.evenness, 0.75),
            ..self
        }
    }
}

/// The priors of one image, at one resolution.
#[derive(Clone, Debug)]
pub struct Model {
    pub priors: Priors,
    /// The mean area of a superpixel, in this resolution's pixels.
    pub area: f64,
    pub place: Niw,
    pub channels: Vec<Nig>,
    pub log_alpha: f64,
    /// Added to `priors.evenness` once the image has been seen.
    pub plainness: f64,
}

impl Model {
    pub fn new(priors: Priors, features: &Features, area: f64) -> Self {
        let (width, height) = (features.width as f64, features.height as f64);
        let nu = (priors.shape_strength * area).max(2.0);
        let variance = priors.shape_scale * area / 12.0;
        let place = Niw {
            m: [(width - 1.0) / 2.0, (height - 1.0) / 2.0],
            // Scaled so that the prior on the centre is equally vague on any size of image.
            kappa: priors.mean_strength * area / (width * width + height * height),
            lambda: [nu * variance, 0.0, nu * variance],
            nu,
        };
        let a = priors.colour_strength * area / 2.0;
        let channel = |index| {
            let (m, std) =
                if index == 0 { (50.0, priors.lightness_std) } else { (0.0, priors.colour_std) };
            Nig { m, kappa: priors.mean_strength, a, b: a * std * std }
        };
        let channels: Vec<_> = (0..features.channels).map(channel).collect();

        let mut model = Self { priors, area, place, channels, log_alpha: 0.0, plainness: 0.0 };
        model.log_alpha = priors.log_alpha.unwrap_or(model.vagueness() - PRICE_PER_PIXEL * area);
        model
    }

    /// What each further superpixel pays for its vague means, whatever the data. The rest of
    /// -ln α is a price that should grow with the area, as the evidence does.
    fn vagueness(&self) -> f64 {
        -log(self.place.kappa) - self.channels.iter().map(|nig| log(nig.kappa) / 2.0).sum::<f64>()
    }

    /// The variance of each of a region's channels, as a multiple of the expected one.
    pub fn relative_variances(
        &self,
        statistics: &Statistics,
        region: usize,
    ) -> impl Iterator<Item = f64> {
        let n = statistics.places[region].n as f64;
        let moments = statistics.colours_of(region).iter().flat_map(move |sums| sums.moments(n));
        let channels = self.channels.iter().zip(moments);
        channels.map(move |(prior, (_, scatter))| scatter * prior.a / (n * prior.b))
    }

    /// The like model for a reduced image, where a superpixel has `area` blocks.
    pub fn reduced(&self, features: &Features, area: f64) -> Self {
        // Blocks are less noisy than pixels, and need less smoothing.
        let mut model =
            Self::new(Priors { potts: self.priors.potts / 2.0, ..self.priors }, features, area);
        model.log_alpha =
            model.vagueness() - (self.vagueness() - self.log_alpha) * area / self.area;
        model
    }
}
