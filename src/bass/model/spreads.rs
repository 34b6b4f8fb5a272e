//! The spread that each channel is expected to have within a superpixel, taken from the image.

use crate::Result;
use crate::bass::tuned::tuned;
use crate::exec::Executor;
use crate::image::Features;
use crate::variation::{Patches, Variation};

tuned! {
    /// The distance at which pixels are compared, as a share of a superpixel's side.
    PROBE_DISTANCE = 0.3;
    /// The expected spread is a gain times the geometric mean of two numbers: the typical
    /// difference at that distance, and the spread of the whole image. These are the gains for the
    /// first channel, the other channels and the texture.
    LIGHTNESS_GAIN = 0.601;
    COLOUR_GAIN = 0.608;
    TEXTURE_GAIN = 0.676, 0.56;
    /// With more than three channels, the many weak ones would outvote the first. So its spread is
    /// divided, and theirs multiplied, by (channels / 3) to this power.
    CROWDING = 0.107;
    /// The gain for an image with one channel. That channel alone must show every edge, so it gets
    /// a smaller spread, and thus more weight.
    GREY_GAIN = 0.27;
    /// This share of the strongest channel's variance is added to every channel's, so that a nearly
    /// flat channel does not count as much as a strong one.
    SHARED_VARIANCE = 0.036;
    /// The same for the texture, as a share of the first channel's spread over the image: texture is
    /// the square root of a difference. Without it the steps of a smooth ramp would count as texture.
    SHARED_TEXTURE = 0.35;
    /// This share of the noise that smoothing removed is added to the spread, so that borders
    /// ignore the noise that remains.
    NOISE_GAIN = 0.3;
    /// The least value of `Spread::grain`.
    GRAIN = 0.28, 0.05;
    /// Below this graininess an image begins to count as a drawing.
    LEAST_GRAININESS = 0.4;
}
const MOST_PLAINNESS: f64 = 20.0;
/// In a drawing, the expected variance falls to this share of the measured one.
const DRAWING_SHARE: f64 = 0.003;
/// The spread of a blank image, in CIELAB units. It is a few steps of the fixed-point format.
const SPREAD_FLOOR: f64 = 0.04;

/// If a channel is flat in a share f of the image, `Spread::present` is scaled by 1 - f^p, where p
/// is this power.
const FLATNESS_POWER: f64 = 4.0;

/// One channel's variances within a superpixel, in CIELAB units.
#[derive(Clone, Copy)]
pub struct Spread {
    /// What the prior expects.
    pub expected: f64,
    /// How much of the expected variance the image really has.
    pub present: f64,
    /// How many times more the channel varies over the image than nearby.
    pub plainness: f64,
    least_grain: f64,
}

impl Spread {
    /// 1 if the channel is blank, and near 0 if it shows anything.
    pub fn blankness(self) -> f64 {
        SPREAD_FLOOR * SPREAD_FLOOR / self.expected
    }

    /// The *grain*: extra variance that every pixel is assumed to have, as a share of `expected`.
    /// Without it, the evidence would favour huge regions wherever a channel is flatter than
    /// expected.
    pub fn grain(self, expected: f64) -> f64 {
        1.0 - (1.0 - self.least_grain) * (self.present / expected).min(1.0)
    }
}

/// From 0 for a drawing in flat colours to 1 for an image with grain everywhere.
pub fn naturalness(features: &Features) -> f64 {
    libm::pow(features.graininess / LEAST_GRAININESS.get(), 4.0).min(1.0)
}

/// Each channel's `Spread`, for superpixels of this mean `area`.
pub fn spreads(exec: &Executor, features: &Features, area: f64) -> Result<Vec<Spread>> {
    let distance = (PROBE_DISTANCE.get() * features.grid.face(area).sqrt()).max(1.0);
    let variations = Patches::new(exec, features, area).variation(distance)?;
    let colours = features.texture().unwrap_or(features.channels);
    // In a drawing all differences come from edges, and say nothing of the spread between edges.
    let share = naturalness(features).max(DRAWING_SHARE);
    let typical =
        |&Variation { nearby, overall, .. }: &Variation| nearby * overall.max(nearby) * share;
    let shared =
        SHARED_VARIANCE.get() * variations[..colours].iter().map(typical).fold(0.0, f64::max);
    let crowding = libm::pow((colours as f64 / 3.0).max(1.0), CROWDING.get());
    // Many channels vary together, so a region that adapts to each would count one thing many times.
    let least_grain = libm::pow(GRAIN.on(&features.grid), (3.0 / colours as f64).min(1.0).sqrt());
    let spread = |(channel, variation): (usize, &Variation)| {
        let (gain, shared) = match channel {
            0 if colours == 1 => (GREY_GAIN.get(), shared),
            0 => (LIGHTNESS_GAIN.get() / crowding, shared),
            _ if channel < colours => (COLOUR_GAIN.get() * crowding, shared),
            _ => (TEXTURE_GAIN.on(&features.grid), SHARED_TEXTURE.get() * variations[0].overall),
        };
        let noise = NOISE_GAIN.get() * features.noise.get(channel).unwrap_or(&0.0);
        let nearby = variation.nearby * (1.0 - variation.flat_share);
        Spread {
            least_grain,
            plainness: ((variation.overall + SPREAD_FLOOR) / (nearby + SPREAD_FLOOR))
                .clamp(1.0, MOST_PLAINNESS),
            expected: noise * noise
                + gain * gain * (typical(variation) + shared)
                + SPREAD_FLOOR * SPREAD_FLOOR,
            present: gain
                * gain
                * typical(variation)
                * (1.0 - libm::pow(variation.flat_share, FLATNESS_POWER)),
        }
    };
    Ok(variations.iter().enumerate().map(spread).collect())
}
