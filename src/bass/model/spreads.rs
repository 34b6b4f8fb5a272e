//! The spread that each channel is expected to have within a superpixel, taken from the image.

use crate::bass::tuned::tuned;
use crate::image::{Features, Patches, Variation};

tuned! {
    /// The distance at which pixels are compared, as a share of a superpixel's side.
    PROBE_DISTANCE = 0.26;
    /// The expected spread, as a multiple of the geometric mean of the typical difference at that
    /// distance and the whole image's spread: of the first channel, the others, and the texture.
    LIGHTNESS_GAIN = 0.51;
    COLOUR_GAIN = 0.62;
    TEXTURE_GAIN = 0.96;
    /// Beyond three channels, the first gains and the others lose by this power of their number, or
    /// the many weak ones would outvote it.
    CROWDING = 0.18;
    /// An only channel has to tell all the edges, so it counts for more.
    GREY_GAIN = 0.24;
    /// A weak channel is not raised to the level of the strongest: it gets this share of its variance.
    SHARED_VARIANCE = 0.048;
    /// This share of the noise that was smoothed away is added, so that borders ignore what is left.
    NOISE_GAIN = 0.19;
    /// The least grain.
    GRAIN = 0.14;
    /// Below this graininess an image begins to count as a drawing.
    LEAST_GRAININESS = 0.15;
}
const MOST_PLAINNESS: f64 = 20.0;
/// The share of the measured variance that is left in a drawing.
const DRAWING_SHARE: f64 = 0.003;
/// In CIELAB units, a few steps of fixed point. It is the spread of a blank image.
const LEAST_SPREAD: f64 = 0.04;

/// A channel that is flat in a share f of the image keeps 1 - f to this power of its variance.
const FLATNESS_POWER: f64 = 4.0;

/// One channel's variances within a superpixel, in CIELAB units.
#[derive(Clone, Copy)]
pub struct Spread {
    /// What the prior expects.
    pub expected: f64,
    /// The part of that which the image has.
    pub present: f64,
    /// How many times more the channel varies over the image than nearby.
    pub plainness: f64,
}

impl Spread {
    /// The variance that every pixel is taken to have beyond its own, as a share of the `expected`.
    /// Without it, the evidence would reward giants wherever a channel is flatter than expected.
    pub fn grain(self, expected: f64) -> f64 {
        1.0 - (1.0 - GRAIN.get()) * (self.present / expected).min(1.0)
    }
}

/// For superpixels of this mean `area`.
pub fn spreads(features: &Features, area: f64) -> Vec<Spread> {
    let distance = (PROBE_DISTANCE.get() * features.grid.face(area).sqrt()).max(1.0);
    let variations = Patches::new(features, area).variation(distance);
    let colours = features.texture().unwrap_or(features.channels);
    let typical = |&Variation { nearby, overall, graininess, .. }: &Variation| {
        // What differs in a drawing is its edges, which tell nothing of the spread between them.
        let share = libm::pow(graininess / LEAST_GRAININESS.get(), 4.0).clamp(DRAWING_SHARE, 1.0);
        nearby * overall.max(nearby) * share
    };
    let shared =
        SHARED_VARIANCE.get() * variations[..colours].iter().map(typical).fold(0.0, f64::max);
    let crowding = libm::pow((colours as f64 / 3.0).max(1.0), CROWDING.get());
    let spread = |(channel, variation): (usize, &Variation)| {
        let (gain, shared) = match channel {
            0 if colours == 1 => (GREY_GAIN.get(), shared),
            0 => (LIGHTNESS_GAIN.get() / crowding, shared),
            _ if channel < colours => (COLOUR_GAIN.get() * crowding, shared),
            // Texture is the root of a difference.
            _ => (TEXTURE_GAIN.get(), shared.sqrt()),
        };
        let noise = NOISE_GAIN.get() * features.noise.get(channel).unwrap_or(&0.0);
        let nearby = variation.nearby * (1.0 - variation.flat_share);
        Spread {
            plainness: ((variation.overall + LEAST_SPREAD) / (nearby + LEAST_SPREAD))
                .clamp(1.0, MOST_PLAINNESS),
            expected: noise * noise
                + gain * gain * (typical(variation) + shared)
                + LEAST_SPREAD * LEAST_SPREAD,
            present: gain
                * gain
                * typical(variation)
                * (1.0 - libm::pow(variation.flat_share, FLATNESS_POWER)),
        }
    };
    variations.iter().enumerate().map(spread).collect()
}
