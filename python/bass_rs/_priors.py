"""The model's hyperparameters."""

from dataclasses import dataclass

from bass_rs import _core
from bass_rs._inputs import scalars


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Every hyperparameter of BASS.

    The defaults need no tuning for a new kind of image. Before you change them, try `regularity`,
    which scales several of them together. They are fitted anew when the method changes, so a
    value that suited one version of the library may not suit the next.

    A strength says how much data a prior counts for. Unless stated otherwise, a strength of 1
    counts for as many pixels as an average superpixel has.

    Attributes
    ----------
    lightness_std, colour_std
        The expected standard deviation within a superpixel, in the units of `Fit.features`:
        `lightness_std` for the first channel, and `colour_std` for each of the others. With None
        it is estimated from the image, and `Fit.prior` shows the result.
    colour_strength
        The strength of the Normal-Inverse-Gamma prior that expects those deviations.
    shape_scale
        The expected variance of position, as a share of that of a square superpixel.
    shape_strength
        The strength of the Normal-Inverse-Wishart prior, which expects a round shape of that size.
    sweep_colour_strength, sweep_shape_strength
        Used instead of `colour_strength` and `shape_strength` when `segment` moves single pixels.
    mean_strength
        The strength, in pixels, of the vague priors on a superpixel's mean colour and centre.
    weight_strength
        The Dirichlet prior's count for each superpixel. It keeps the draws of `sample` even.
    potts
        The reward, in nats, for each side neighbour with the same label. A larger one gives
        smoother borders. It is scaled down for very small superpixels.
    evenness
        How much the prior on size favours superpixels of even size.
    edge_strength
        The weight of `edges`. At 0 the map has no effect.
    log_alpha
        The log of the concentration in the Hastings ratios, in nats. With ``adaptive=True`` a
        larger value gives more superpixels. None derives it from the mean superpixel area, and
        `Fit.log_alpha` shows the result.

    Examples
    --------
    >>> import bass_rs
    >>> from skimage import data
    >>> image = data.chelsea()
    >>> usual = bass_rs.fit(image, adaptive=True)
    >>> priors = bass_rs.Priors(log_alpha=usual.log_alpha + 20)
    >>> bass_rs.fit(image, adaptive=True, priors=priors).n_segments > usual.n_segments
    True
    """

    lightness_std: float | None = None
    colour_std: float | None = None
    colour_strength: float = 0.4
    shape_scale: float = 0.052
    shape_strength: float = 0.03
    sweep_colour_strength: float = 0.24
    sweep_shape_strength: float = 0.01
    mean_strength: float = 1e-5
    weight_strength: float = 100.0
    potts: float = 0.44
    evenness: float = 0.09
    edge_strength: float = 1.0
    log_alpha: float | None = None

    def __post_init__(self) -> None:
        for name, least, most in _core.prior_ranges():
            value = getattr(self, name)
            if value is not None or name not in ("lightness_std", "colour_std", "log_alpha"):
                object.__setattr__(self, name, scalars.real(name, value, least, most))
