"""What gets one set of results: a file, or several that are the slices or bands of one picture."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bass_rs._tiled.parts import Parts
from bass_rs.cli import _bands, _loading, _slices, formats
from bass_rs.cli._picture import Picture, Reading


@dataclass(frozen=True)
class Input:
    """A file, or a Zarr array. Messages and results are named after `path`."""

    path: Path

    @property
    def stem(self) -> str:
        packed = self.path.name.lower().endswith((".nii.gz", ".img.gz"))
        return Path(self.path.stem).stem if packed else self.path.stem

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def describe(self, reading: Reading) -> Picture:
        """From the header alone."""
        return formats.describe(self.path, reading)

    def peek(self, reading: Reading) -> Picture | None:
        """None if the header is unreadable. `read` meets the same error, which is reported then."""
        try:
            return self.describe(replace(reading, lazy=True))
        except Exception:  # Decoders raise every kind on a damaged file.
            return None

    def resolve(self, reading: Reading) -> Picture:
        return _loading.resolve(self.describe(reading), reading)

    def read(self, reading: Reading) -> Picture:
        return _loading.load(self.resolve(reading), reading)


@dataclass(frozen=True)
class _Group(Input):
    """`path` need not exist."""

    members: Sequence[Input]

    @property
    def stem(self) -> str:
        return self.path.name

    @property
    def files(self) -> list[Path]:
        return [file for member in self.members for file in member.files]

    def _each(self, method: str, reading: Reading) -> Iterator[tuple[str, Picture]]:
        """Yield the members' names and pictures, whose errors name them."""
        for member in self.members:
            with _naming(name := member.path.name):
                picture = getattr(member, method)(reading)
            if isinstance(parts := picture.pixels, Parts):
                named = replace(parts, read=partial(_read_named, name, parts.read))
                picture = replace(picture, pixels=named)
            yield name, picture


class Slices(_Group):
    def describe(self, reading: Reading) -> Picture:
        return _slices.joined(list(self._each("describe", replace(reading, volume=False))))


class Bands(_Group):
    def describe(self, reading: Reading) -> Picture:
        return self._joined("describe", reading)

    def resolve(self, reading: Reading) -> Picture:
        """Each file has its own gaps, so it is resolved by itself."""
        if not reading.lazy:
            all_bands = self.describe(reading).pixels
            reading.limit.check(all_bands.shape, all_bands.dtype)
        return self._joined("resolve", reading)

    def _joined(self, method: str, reading: Reading) -> Picture:
        stems = [member.stem for member in self.members]
        folders = [member.path.absolute().parent.name for member in self.members]
        titles = _bands.differences(stems if len(set(stems)) == len(stems) else folders)
        return _bands.joined(list(self._each(method, reading)), titles)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


def _read_named(name: str, read: Callable[..., Any], *box: slice) -> Any:
    with _naming(name):
        return read(*box)
