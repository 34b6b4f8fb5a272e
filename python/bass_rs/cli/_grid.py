"""How large a file's pixels are, and where they lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

# By their names in OME-Zarr: the length in metres, the symbol in OME-TIFF, and other spellings.
_UNITS = {
    "picometer": (1e-12, "pm"),
    "angstrom": (1e-10, "Å", "\N{ANGSTROM SIGN}", r"\u00C5"),
    "nanometer": (1e-9, "nm"),
    "micrometer": (1e-6, "µm", "\N{GREEK SMALL LETTER MU}m", r"\u00B5m", "um", "micron", "microns"),
    "millimeter": (1e-3, "mm"),
    "centimeter": (1e-2, "cm"),
    "inch": (0.0254, "in"),
    "meter": (1.0, "m"),
    "kilometer": (1e3, "km"),
}
_NAMES = {spelling: name for name, (_, *others) in _UNITS.items() for spelling in (name, *others)}
_SQUARE = 0.01


class Kind(Enum):
    """The formats whose labels are written differently from the others'."""

    imagej = auto()
    ome_tiff = auto()
    ome_zarr = auto()
    slide = auto()
    nibabel = auto()
    itk = auto()


@dataclass(frozen=True)
class Scan:
    """Where a medical image lies. `affine` takes its indices (i, j, k) to right, front and top.

    The file has that many spatial `axes`, of which the third may have length 1.
    """

    affine: NDArray[np.float64]
    axes: int


@dataclass(frozen=True)
class Grid:
    """`lengths` has a pixel's length along each spatial axis, or None where the file does not say.

    It is empty if the file gives no length at all. The centre of the first pixel is at `origin`.
    If the axes do not point along z, y and x, the columns of `turn` are their directions.
    `header` is what the writer of the same `kind` needs to reproduce all this exactly.
    """

    lengths: tuple[float | None, ...] = ()
    unit: str | None = None
    origin: tuple[float, ...] = ()
    turn: NDArray[np.float64] | None = None
    kind: Kind | None = None
    header: Any = None
    scan: Scan | None = None

    @classmethod
    def of(
        cls,
        lengths: Sequence[Any],
        units: Sequence[str | None] = (),
        origin: Sequence[float] = (),
        **others: Any,
    ) -> "Grid":
        """Convert to the last of the axes' `units`, which also stands for any that is missing."""
        names = [_NAMES.get(unit or "", unit) for unit in units or [None] * len(lengths)]
        common = next(filter(None, reversed(names)), None)
        factors = [_factor(name or common, common) for name in names]
        steps = (float(each or 0) * factor for each, factor in zip(lengths, factors, strict=True))
        known = tuple(step if 0 < step < math.inf else None for step in steps)
        unit = common if common in _UNITS else None
        if not any(known) or (None in known and not unit and set(known) == {1, None}):
            return cls(**others)
        corner = tuple(at * factor for at, factor in zip(origin, factors, strict=False))
        return cls(known, unit, corner, **others)

    @classmethod
    def of_scan(
        cls, scan: Scan, spatial: Sequence[int], unit: str | None, kind: Kind, header: Any = None
    ) -> "Grid":
        """`spatial` says which of the file's axes (i, j, k, ...) are planes, rows and columns."""
        affine = (mirrored(scan.affine) if kind is Kind.itk else scan.affine)[:3]
        lengths = np.linalg.norm(affine[:, :3], axis=0)
        turn = np.divide(affine[:, :3], lengths, out=np.eye(3), where=lengths > 0)
        return cls.of(
            [lengths[axis] if axis < 3 else None for axis in spatial],
            [unit] * len(spatial),
            affine[::-1, 3].tolist() if len(spatial) == 3 else (),
            turn=turn[::-1, ::-1],
            kind=kind,
            header=header,
            scan=scan,
        )

    @property
    def is_complete(self) -> bool:
        return bool(self.lengths) and None not in self.lengths

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """For `segment`. None means squares or cubes."""
        if len(self.lengths) == 3 and not self.is_complete:
            raise ValueError("gives a voxel's length along only some axes; add --spacing Z,Y,X")
        lengths = tuple(filter(None, self.lengths))
        if len(lengths) < 2 or (len(lengths) == 2 and math.isclose(*lengths, rel_tol=_SQUARE)):
            return None
        return lengths

    @property
    def symbol(self) -> str | None:
        return str(_UNITS[self.unit][1]) if self.unit else None

    def completed(self, spacing: Sequence[float]) -> "Grid":
        """Fill in the unknown lengths, in the proportions of `spacing`."""
        pairs = list(zip(self.lengths or [None] * len(spacing), spacing, strict=True))
        scale = next((known / given for known, given in reversed(pairs) if known), 1)
        return replace(self, lengths=tuple(known or given * scale for known, given in pairs))

    def factor_to(self, unit: str | None) -> float:
        return _factor(self.unit, unit)

    def converted(self, length: float, unit: str | None) -> float:
        """In this grid's unit, which also stands for one that is missing or unknown."""
        return length * (_factor(_NAMES.get(unit or ""), self.unit) or 1)

    def voxel_volume(self, spacing: Sequence[float]) -> float:
        """Sheared axes enclose less than their lengths' product."""
        squareness = 1 if self.turn is None else abs(np.linalg.det(self.turn))
        return math.prod(spacing) * round(float(squareness), 7)

    def positions(self, indices: NDArray[Any], spacing: Sequence[float]) -> NDArray[Any]:
        """Turn rows of (plane, row, column) into rows of (z, y, x)."""
        steps = indices * np.asarray(spacing)
        turned = steps if self.turn is None else steps @ self.turn.T
        return np.asarray(turned + (self.origin or 0))


def mirrored(affine: NDArray[np.float64]) -> NDArray[np.float64]:
    """Between NIfTI's coordinates and those of DICOM and ITK, which run to the left and back."""
    return np.asarray(affine * [[-1], [-1], [1], [1]])


def _factor(unit: str | None, wanted: str | None) -> float:
    """0 if they cannot be compared."""
    if unit == wanted:
        return 1.0
    metres: list[Any] = [_UNITS[name][0] for name in (unit, wanted) if name in _UNITS]
    return float(f"{metres[0] / metres[1]:.12g}") if len(metres) == 2 else 0.0
