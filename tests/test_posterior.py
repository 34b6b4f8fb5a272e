"""The conjugate updates, against one pixel at a time with SciPy's Student-t predictives."""

import numpy as np
import pytest
from scipy import stats

import bass_rs


def absorb_channel(values, m, kappa, a, b):
    log_marginal = 0.0
    for value in values:
        scale = np.sqrt(b * (kappa + 1) / (a * kappa))
        log_marginal += stats.t.logpdf(value, 2 * a, m, scale)
        b += kappa * (value - m) ** 2 / (2 * (kappa + 1))
        m, kappa, a = (kappa * m + value) / (kappa + 1), kappa + 1, a + 0.5
    return (m, kappa, a, b), log_marginal


def absorb_locations(points, m, kappa, scale, nu):
    log_marginal = 0.0
    for point in points:
        shape = scale * (kappa + 1) / (kappa * (nu - 1))
        log_marginal += stats.multivariate_t.logpdf(point, m, shape, nu - 1)
        scale = scale + kappa / (kappa + 1) * np.outer(point - m, point - m)
        m, kappa, nu = (kappa * m + point) / (kappa + 1), kappa + 1, nu + 1
    return (m, kappa, scale, nu), log_marginal


def channel(table, row, index):
    columns = table.channel_mean, table.channel_kappa, table.channel_a, table.channel_b
    return [column[row, index] for column in columns]


def location(table, row):
    columns = table.location_mean, table.location_kappa, table.location_lambda, table.location_nu
    return [column[row] for column in columns]


@pytest.fixture(scope="module", params=[3, 1, 6])
def fit(request, photograph):
    patches = [photograph[40:58, 90:112], photograph[150:168, 60:82]]
    image = np.dstack(patches)[..., : request.param]
    priors = bass_rs.Priors(mean_strength=1e-3, weight_strength=2.5)
    return bass_rs.fit(image, 5, channel_axis=-1, priors=priors)


def test_updates_and_marginal_likelihoods(fit):
    for row in range(fit.n_segments):
        inside = fit.labels == row
        expected, log_marginal = absorb_locations(np.argwhere(inside), *location(fit.prior, 0))
        for found, value in zip(location(fit.posterior, row), expected, strict=True):
            np.testing.assert_allclose(found, value, 1e-9, 1e-9)
        for index, values in enumerate(fit.features[inside].astype(float).T):
            expected, more = absorb_channel(values, *channel(fit.prior, 0, index))
            np.testing.assert_allclose(channel(fit.posterior, row, index), expected, 1e-9)
            log_marginal += more
        assert fit.posterior.log_marginal[row] == pytest.approx(log_marginal, 1e-9)


def test_modes(fit):
    posterior = fit.posterior
    for row in range(fit.n_segments):
        wishart = stats.invwishart(posterior.location_nu[row], posterior.location_lambda[row])
        np.testing.assert_allclose(posterior.covariance[row], wishart.mode())
    gamma = stats.invgamma(posterior.channel_a, scale=posterior.channel_b)
    for factor in (0.999, 1.001):
        assert (gamma.logpdf(posterior.variance) > gamma.logpdf(posterior.variance * factor)).all()

    np.testing.assert_array_equal(
        posterior.concentration, fit.statistics.counts + fit.prior.concentration
    )
    assert fit.prior.concentration == pytest.approx(2.5 * fit.statistics.counts.mean())
    dirichlet = stats.dirichlet(posterior.concentration)
    for nudge in (np.eye(5)[0] - np.eye(5)[1], np.eye(5)[1] - np.eye(5)[0]):
        assert dirichlet.logpdf(posterior.weight) > dirichlet.logpdf(posterior.weight + nudge / 1e4)
