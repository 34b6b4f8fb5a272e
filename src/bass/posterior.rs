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
        self.priors.weight_strength + n
    }

    pub fn channel_posteriors<'a>(
        &'a self,
        statistics: &'a Statistics,
        region: usize,
    ) -> impl Iterator<Item = Nig> + 'a {
        let n = statistics.places[region].n as f64;
        let moments = statistics.colours_of(region).iter().map(move |sums| sums.moments(n));
        let data = moments.flat_map(|quad| quad.mean.into_iter().zip(quad.scatter));
        self.channels
            .iter()
            .zip(data)
            .map(move |(prior, (mean, scatter))| prior.update(n, mean, scatter))
    }

    pub fn posterior(&self, statistics: &Statistics, region: usize) -> Posterior {
        let data = statistics.places[region].moments();
        let place = self.place.update(&data);
        let channels: Vec<_> = self.channel_posteriors(statistics, region).collect();
        let pairs = self.channels.iter().zip(&channels);
        let colour: f64 =
            pairs.map(|(prior, posterior)| prior.log_marginal(posterior, data.n)).sum();
        let log_marginal = colour + self.place.log_marginal(&place, data.n);
        Posterior { place, channels, concentration: self.concentration(data.n), log_marginal }
    }
}
