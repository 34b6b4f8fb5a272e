"""One 8-bit RGB photograph in the other forms that users have, and masks for it."""

from functools import partial

import numpy as np


def standardised_tensor(rgb):
    scaled = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(scaled.transpose(2, 0, 1), np.float32).transpose(1, 2, 0)


def with_hot_pixels(rgb):
    image = rgb * np.float32(3.7e-3)
    image[np.random.default_rng(0).random(image.shape) < 1e-4] = 1e6
    return image


def spectrum(rgb, bands, noise=0.0):
    """Overlapping bands from blue to red, each in its own units, with `noise` in grey levels."""
    rng = np.random.default_rng(bands)
    response = np.exp(-((np.linspace(0, 2, bands) - [[2], [1], [0]]) ** 2))
    return _in_unlike_units(rng, rgb, response, noise)


def mixture(rgb, bands, noise=0.0):
    """As `spectrum`, where each band is a random blend of red, green and blue."""
    rng = np.random.default_rng(bands)
    return _in_unlike_units(rng, rgb, rng.random((3, bands)), noise)


def _in_unlike_units(rng, rgb, response, noise):
    cube = rgb.astype(np.float32) @ (response / response.sum(0)).astype(np.float32)
    gains = 10 ** rng.uniform(-3, 3, cube.shape[2])
    offsets = rng.uniform(-500, 500, cube.shape[2])
    if noise:
        cube += noise * rng.standard_normal(cube.shape, np.float32)
    cube += offsets
    cube *= gains
    return cube


# Every form has its bands last, though not always in memory.
FORMS = {
    "uint8": lambda rgb: rgb,
    "uint8, opaque alpha": lambda rgb: np.dstack([rgb, np.full_like(rgb[..., 0], 255)]),
    "uint8, bands first": lambda rgb: rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "uint16": lambda rgb: rgb * np.uint16(257),
    "int64": lambda rgb: rgb.astype(np.int64),
    "float32, 0..1": lambda rgb: rgb / np.float32(255),
    "float64, 0..255": lambda rgb: rgb.astype(np.float64),
    "12 bits in uint16": lambda rgb: np.round(rgb * (4095 / 255)).astype(np.uint16),
    "standardised tensor": standardised_tensor,
    "reflectances near 1e-4": lambda rgb: rgb * np.float32(1e-6),
    "floats with hot pixels": with_hot_pixels,
} | {
    f"{make.__name__} of {bands} bands{', noisy' if noise else ''}": partial(
        make, bands=bands, noise=noise
    )
    for make in (spectrum, mixture)
    for noise in (0, 2)
    for bands in (6, 30, 200)
}


def disc(shape):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - shape[0] / 2, columns - shape[1] / 2) < min(shape[:2]) / 2


def speckled(shape):
    return np.random.default_rng(0).random(shape[:2]) >= 0.05


MASKS = {"a disc": disc, "5% missing at random": speckled}
