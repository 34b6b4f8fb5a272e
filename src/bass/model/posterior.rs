//! A superpixel's posterior, given its sufficient statistics.

use super::{Model, Nig, Niw};
use crate::stats::Statistics;

#[derive(Clone, Debug)]
pub struct Posterior {
    pub place: Niw,
    pub channels: Vec<Nig>,
    /// The superpixel's parameter in the Dirichlet posterior over the weights.
    pub concentration: f64,
    /// Equation (9): the log marginal likelihood of its pixels.
    pub log_marginal: f64,
}

impl Model {
    /// The Dirichlet update of equation (7), for a superpixel of `n` pixels.
    pub fn concentration(&self, n: f64) -> f64 {
        self.priors.weight_strength * self.area + n
    }

    /// The posteriors of up to four of a region's channels.
    pub fn quad_posteriors(
        &self,
        statistics: &Statistics,
        region: usize,
        quad: usize,
    ) -> impl Iterator<Item = Nig> {
        let n = statistics.places[region].n as f64;
        let channels =
            self.channels[4 * quad..].iter().zip(statistics.colours_of(region)[quad].moments(n));
        channels.map(move |(prior, (mean, scatter))| prior.update(n, mean, scatter))
    }

    pub fn posterior(&self, statistics: &Statistics, region: usize) -> Posterior {
        let data = statistics.moments(region);
        let place = self.place.update(&data);
        let channels: Vec<_> = (0..statistics.quads)
            .flat_map(|quad| self.quad_posteriors(statistics, region, quad))
            .collect();
        let pairs = self.channels.iter().zip(&channels);
        let colour: f64 =
            pairs.map(|(prior, posterior)| prior.log_marginal(posterior, data.n)).sum();
        let log_marginal = colour + self.place.log_marginal(&place, data.n);
        Posterior { place, channels, concentration: self.concentration(data.n), log_marginal }
    }
}

#[cfg(test)]
mod tests;
