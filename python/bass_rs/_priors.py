"""The model's hyperparameters."""

from dataclasses import dataclass

from bass_rs import _arguments

_RANGES = {
    "lightness_std": (0.01, 1000.0),
    "colour_std": (0.01, 1000.0),
    "colour_strength": (0.001, 1000.0),
    "shape_scale": (0.001, 1000.0),
    "shape_strength": (0.001, 1000.0),
    "sweep_colour_strength": (0.001, 1000.0),
    "sweep_shape_strength": (0.001, 1000.0),
    "mean_strength": (1e-12, 0.001),
    "weight_strength": (0.001, 1e6),
    "potts": (0.0, 1000.0),
    "evenness": (0.0, 1000.0),
    "edge_strength": (0.0, 1000.0),
    "log_alpha": (-1e30, 1e30),
}


@dataclass(frozen=True, kw_only=True)
class Priors:
    """Every hyperparameter of BASS.

    The defaults suit any image, since the spreads come from the image and strengths count
    in superpixels' worth of pixels. `regularity` multiplies several of these at once.

    Attributes
    ----------
    lightness_std, colour_std
        The expected spread within a superpixel of the first channel and of each other one, in the
        units of `Fit.features`. None takes it from the image, and `Fit.prior` tells the outcome.
    colour_strength
        How firmly the NIG prior holds to those spreads.
    shape_scale
        The expected variance of position, as a share of that of a square superpixel.
    shape_strength
        How firmly the NIW prior holds to that round shape.
    sweep_colour_strength, sweep_shape_strength
        The strengths that take their place in the label updates of `segment`.
    mean_strength
        The strength, in pixels, of the vague priors on a superpixel's mean colour and centre.
    weight_strength
        The Dirichlet prior's count for each superpixel. It keeps the draws of `sample` even.
    potts
        The reward, in nats, for each side neighbour with the same label.
    evenness
        How much the prior on size favours superpixels of even size.
    edge_strength
        The weight of `edges`. At 0 the map has no effect.
    log_alpha
        The log of the concentration in the Hastings ratios, in nats. With ``adaptive=True`` a
        larger value gives more superpixels. None derives it from the mean superpixel area, and
        `Fit.log_alpha` tells the outcome.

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
    colour_strength: float = 0.45
    shape_scale: float = 0.06
    shape_strength: float = 0.1
    sweep_colour_strength: float = 2.2
    sweep_shape_strength: float = 0.05
    mean_strength: float = 1e-5
    weight_strength: float = 100.0
    potts: float = 0.17
    evenness: float = 0.058
    edge_strength: float = 1.0
    log_alpha: float | None = None

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None or name not in ("lightness_std", "colour_std", "log_alpha"):
                object.__setattr__(self, name, _arguments.real(name, value, least, most))
