"""Hypothesis strategies for the arguments of any public function: odd but legal, and arbitrary."""

import sys
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random

import numpy as np
from hypothesis import strategies as st

import bass_rs
from bass_rs._core import prior_ranges

INTEGERS = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", ">u2", ">i4", ">u8"]
REALS = [*INTEGERS, "u1", "f2", "f4", "f8", "g", ">f2", ">f4", ">f8"]
OTHERS = ["c8", "c16", "U2", "S2", "O", "M8[s]", "m8[s]", "V4", "u1,f4"]


def _unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    return shifted


def _field(array):
    records = np.zeros(array.shape, [("pad", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "plain": lambda array: array,
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "stepped": lambda array: array.repeat(2, -1)[..., ::2],
    "broadcast": lambda array: np.broadcast_to(array[:1], array.shape),
    "unaligned": _unaligned,
    "field": _field,
    "masked": lambda array: np.ma.array(array, mask=np.indices(array.shape).sum(0) % 7 == 3),
}


def _values(kind, dtype, shape, random):
    if dtype.kind == "f":
        limits = np.finfo(np.float64 if dtype.itemsize > 8 else dtype)
        extremes = [limits.max, limits.min, limits.tiny, limits.smallest_subnormal, -0.0, 1]
        extremes = np.array([*extremes, np.nan, np.inf, -np.inf], dtype)
    else:
        limits = np.iinfo(np.uint8 if dtype.kind == "b" else dtype)
        extremes = np.array([limits.min, limits.max, limits.max - 1, 0, 1], limits.dtype)
    if kind == "bits" and dtype.itemsize <= 8:
        return random.integers(0, 256, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]
    values = random.integers(0, 100 if kind == "noise" else 3, shape).astype(dtype)
    if kind == "scaled" and dtype.kind == "f":
        values[...] = random.random(shape) * random.choice(extremes[:4])
    elif kind == "flat":
        values[...] = random.choice(extremes)
    elif kind in ("outliers", "extremes"):
        odd = random.random(shape) < (0.1 if kind == "outliers" else 1)
        values[odd] = random.choice(random.choice(extremes, 3), shape)[odd]
    return values


KINDS = ["few", "noise", "bits", "scaled", "flat", "outliers", "extremes"]


@dataclass
class Recipe:
    """Makes arrays of any shape, with one dtype, kind of values and layout."""

    dtype: str
    kind: str
    layout: str

    def __call__(self, shape, seed=0):
        random = np.random.default_rng(seed)
        return LAYOUTS[self.layout](_values(self.kind, np.dtype(self.dtype), shape, random))


def recipes(dtypes):
    return st.sampled_from([Recipe(*choice) for choice in product(dtypes, KINDS, LAYOUTS)])


def _priors(seed):
    """Each is its default, an end of its range, or a value of any magnitude in between."""
    random, values = Random(seed), {}
    for name, least, most in prior_ranges():
        inside = min(max(random.choice([-1, 1, 1, 1]) * 10 ** random.uniform(-4, 4), least), most)
        values[name] = random.choice([getattr(bass_rs.Priors, name), least, most, inside])
    return bass_rs.Priors(**values)


def between(least, most):
    return st.sampled_from([least, most]) | st.floats(least, most)


SEEDS = st.integers(0, 2**64 - 1)
SHAPES = st.sampled_from([*product([1, 2, 3, 4, 5, 8, 9, 17], [1, 2, 3, 4, 6, 7, 16, 33])])
BANDS = st.sampled_from([(None, "auto"), (None, None), (3, "auto"), (3, "auto"), (4, "auto")]) | (
    st.tuples(st.sampled_from([1, 2, 3, 5, 9, 40]), st.integers(-3, 2))
)
IMAGES, LABELS = recipes(REALS), recipes(INTEGERS)
SCALARS = {
    "spacing": st.sampled_from([None, (1, 1), [0.25, 3], np.float32([2e-6, 1e-6]), (1, 1e6)]),
    "n_segments": st.integers(1, 12)
    | st.sampled_from([np.uint8(50), 150, 2**31, 10**30, 0.6, 7.4, 1e300]),
    "adaptive": st.booleans(),
    "connected": st.booleans(),
    "return_confidence": st.booleans(),
    "method": st.sampled_from(["outlines", "pagerank"]),
    "regularity": between(0.01, 100),
    "compactness": between(0, sys.float_info.max) | st.floats(0, 50),
    "priors": SEEDS.map(_priors),
    "start_label": st.sampled_from([1, -5, np.int8(127), 1 - 2**31, 2**31 - 10_000]),
    "threads": st.sampled_from([1, 2, 5, 2**70]),
    "n_samples": st.integers(1, 3),
    "burn_in": st.integers(0, 2),
    "thinning": st.integers(1, 2),
    "seed": SEEDS,
    "background": st.sampled_from([0, 1, -1, 255, 2**63, 2**64 - 1]),
    "color": st.tuples(*[st.integers(0, 255)] * 3),
    "area": between(1, 2**31 - 1) | st.floats(1, 30),
    "min_area": between(0, 2**31 - 1) | st.floats(0, 30),
    "max_area": between(1, np.inf) | st.floats(1, 60),
    "tile_size": st.integers(1, 20),
}

_ODD_VALUES = [
    *(None, True, np.True_, ..., object, len, "", "auto", "3", b"\x01", 1j, np.complex64(1)),
    *(0, -1, 2, np.int8(-128), -(2**31), -(2**63) - 1, -(10**5000)),
    *(0.0, -0.0, 0.5, 2.0, 5e-324, 1e308, np.nan, np.inf, -np.inf, np.float16(3), np.longdouble(2)),
    *(Fraction(1, 3), Fraction(10**400), Decimal(2), np.timedelta64(1), np.datetime64(1, "s")),
    *([], [[]], [[], []], [1], [[1]], [[1], [1, 2]], [[None]], [[2**70]], [["a"]], (1, 2, 3), {}),
    *(
        {1: 2},
        {1},
        range(3),
        np.ma.masked,
        np.array(1),
        np.array(None),
        np.array([[1]]).view(np.matrix),
    ),
    np.broadcast_to(np.uint8(1), (200_000, 200_000)),
]
HUGE_NUMBERS = st.sampled_from([2**31 - 1, 2**31, 2**64, np.uint64(2**64 - 1), 10**400])
_ANY_SHAPE = st.lists(st.integers(0, 5), min_size=1, max_size=4).map(tuple)


@cache
def arbitrary(shape):
    """Any value at all, with arrays of a plausible shape among them."""
    shapes = _ANY_SHAPE | st.sampled_from([shape, (*shape, 1), (1, *shape), shape[::-1]])
    return st.one_of(
        st.integers(0, len(_ODD_VALUES) - 1).map(_ODD_VALUES.__getitem__),
        st.builds(lambda recipe, shape: recipe(shape), IMAGES, shapes),
        st.builds(np.zeros, shapes, st.sampled_from(OTHERS)),
    )
