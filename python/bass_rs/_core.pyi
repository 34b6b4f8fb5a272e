from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from bass_rs._priors import Priors

_Labels: TypeAlias = NDArray[np.int32]
_Mask: TypeAlias = NDArray[np.bool_] | None
_Floats: TypeAlias = NDArray[np.float64]
_Integers: TypeAlias = NDArray[np.int64]
_Pixels: TypeAlias = tuple[
    NDArray[np.uint8], str, tuple[int, ...], tuple[int, ...], tuple[float, ...]
]
_Matrix: TypeAlias = list[list[float]]
_Scaling: TypeAlias = tuple[float | None, list[tuple[int, list[float]]], _Matrix, _Matrix]

__version__: str

def cores() -> int: ...
def vector_levels() -> list[str]: ...
def force_vector_level(name: str | None) -> None: ...

@final
class Features:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def channels(self) -> int: ...
    @property
    def present(self) -> int: ...
    def steer(self, edges: NDArray[np.uint8] | None, zones: _Labels | None) -> None: ...
    def to_array(self, threads: int | None = ...) -> NDArray[np.float32]: ...

def scaling(pixels: _Pixels, mask: _Mask, threads: int | None) -> _Scaling: ...
def features(
    pixels: _Pixels, mask: _Mask, scaling: _Scaling | None, threads: int | None
) -> Features: ...
def without_data(pixels: _Pixels, threads: int | None) -> _Mask: ...
def number_labels(
    labels: NDArray[Any], background: int | None, threads: int | None
) -> tuple[NDArray[np.uint64], _Labels]: ...
def borders(
    dense: _Labels,
    spacing: tuple[float, ...],
    edges: NDArray[np.float32] | None,
    threads: int | None,
) -> tuple[_Integers, _Floats, _Floats | None]: ...
def overlaps(
    first: _Labels, second: _Labels, threads: int | None
) -> tuple[_Integers, _Integers]: ...
def region_shapes(
    dense: _Labels, regions: int, threads: int | None
) -> tuple[_Integers, _Floats, _Integers]: ...
def region_moments(
    dense: _Labels, regions: int, pixels: NDArray[Any], mask: _Mask, threads: int | None
) -> tuple[_Floats, _Floats, _Floats]: ...
def pool(
    labels: NDArray[Any],
    background: int | None,
    values: NDArray[Any],
    mask: _Mask,
    how: str,
    threads: int | None,
) -> _Floats: ...

@final
class Settings:
    def __new__(
        cls,
        n_segments: int,
        adaptive: bool,
        regularity: float,
        priors: Priors | None,
        limits: tuple[int, int],
    ) -> Self: ...

@final
class Fit:
    def __new__(
        cls, features: Features, settings: Settings, init: _Labels | None, threads: int | None
    ) -> Self: ...
    @property
    def count(self) -> int: ...
    @property
    def log_alpha(self) -> float: ...
    @property
    def history(self) -> list[tuple[int, int, int, int]]: ...
    @property
    def profile(self) -> tuple[list[tuple[str, float]], float]: ...
    def labels(self, start_label: int, threads: int | None) -> _Labels: ...
    def tables(self, features: Features, threads: int | None) -> list[tuple[_Floats, _Floats]]: ...

@final
class Sampler:
    def __new__(
        cls,
        features: Features,
        settings: Settings,
        init: _Labels | None,
        seed: int,
        threads: int | None,
    ) -> Self: ...
    def draw(self, sweeps: int, start_label: int, threads: int | None) -> _Labels: ...

@final
class Tracker:
    def __new__(cls, settings: Settings, start_label: int) -> Self: ...
    def begin(self, features: Features, threads: int | None) -> _Labels: ...
    def follow(self, features: Features, threads: int | None) -> _Labels | None: ...
    def rescale(self, features: Features, threads: int | None) -> None: ...

def segment_each(
    images: list[tuple[_Pixels, _Mask, Settings]], start_label: int
) -> list[_Labels]: ...
def edge_levels(strengths: NDArray[np.float32], lowest: float) -> NDArray[np.uint8] | None: ...
def prior_ranges() -> list[tuple[str, float, float]]: ...
def comfortable_count(limits: tuple[int, int], pixels: int, usual: int) -> int: ...
def check_count(
    limits: tuple[int, int], features: Features, n_segments: int, threads: int | None
) -> None: ...
def slic(
    features: Features, n_segments: int, compactness: float, start_label: int, threads: int | None
) -> _Labels: ...
def hierarchy(
    features: Features,
    dense: _Labels,
    leaves: int,
    connected: bool,
    edges: NDArray[np.float32] | None,
    threads: int | None,
) -> dict[str, Any]: ...
def join_small(
    features: Features,
    dense: _Labels,
    regions: int,
    edges: NDArray[np.float32] | None,
    min_area: int,
    threads: int | None,
) -> NDArray[np.uint32]: ...
def select_nodes(
    parents: _Integers,
    borders: NDArray[np.uint32],
    appearance: NDArray[np.float32],
    threshold: float,
) -> NDArray[np.uint32]: ...
