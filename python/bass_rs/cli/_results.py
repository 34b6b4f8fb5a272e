"""Results on disk. They appear whole or not at all, and replace a file only if the user asks."""

import filecmp
import gzip
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

SOFTWARE = "bass-rs"
BOUNDARIES, MEAN, TABLE = ".boundaries.png", ".mean.png", ".regions.csv"

# A file with such an ending is a result if its start holds this mark. CSV has no room for one.
_MARKS = {
    ".labels.npy": b"'<i4'",
    ".labels.csv": b"",
    ".labels.gpkg": b"SQLite",
    ".labels.geojson": b'"label"',
    TABLE: b"label,(pixels,area|voxels,volume),",
} | dict.fromkeys(
    [".labels.tif", ".labels.png", ".labels.zarr", ".labels.nii.gz", BOUNDARIES, MEAN],
    SOFTWARE.encode(),
)
# GDAL and SQLite would apply these to a new file of the same name.
_SIDECARS = {".labels.tif": (".aux.xml", ".ovr", ".msk"), ".labels.gpkg": ("-wal", "-shm")}


class Existing(Enum):
    """What to do where a result's name is taken."""

    refuse = auto()
    overwrite = auto()
    skip = auto()


@dataclass(frozen=True)
class Results:
    """The files for one input. The first ending is that of the labels."""

    output: Path
    stem: str
    endings: Sequence[str]
    existing: Existing

    def are_done(self) -> bool:
        return self.existing is Existing.skip and all(map(os.path.exists, self._targets()))

    @contextmanager
    def staged(self) -> Iterator[list[Path]]:
        """Yield a hidden path for each ending. They move into place only if the block ends well."""
        # A run that was killed may have left some results, which can be compared only at the end.
        self._make_sure_of([] if self.existing is Existing.skip else self._targets())
        stage = Path(tempfile.mkdtemp(prefix=".bass-rs-", suffix=".partial", dir=self.output))
        try:
            yield [stage / target.name for target in self._targets()]
            self._commit(stage)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _targets(self) -> list[Path]:
        return [self.output / (self.stem + ending) for ending in self.endings]

    def _stale(self) -> list[Path]:
        """The pictures, table and sidecars of earlier labels that this run would not replace."""
        others = (end for end in (BOUNDARIES, MEAN, TABLE) if end not in self.endings)
        described = filter(is_result, (self.output / (self.stem + end) for end in others))
        labels = self._targets()[0]
        sidecars = (Path(f"{labels}{end}") for end in _SIDECARS.get(self.endings[0], ()))
        return [*described, *filter(os.path.isfile, sidecars)]

    def _make_sure_of(self, targets: Sequence[Path]) -> None:
        for target in filter(os.path.lexists, targets):
            if self.existing is not Existing.overwrite:
                raise ValueError(f"{target} is in the way; --overwrite replaces it")
            if target.is_dir() and not (target.suffix == ".zarr" and is_zarr(target)):
                raise ValueError(f"cannot replace the folder {target}, which is not a Zarr array")
        if self.existing is not Existing.overwrite and (stale := self._stale()):
            raise ValueError(f"{stale[0]} belongs to earlier labels; --overwrite removes it")

    def _commit(self, stage: Path) -> None:
        # The labels come last, so an input that has them is finished.
        labels = self._targets()[0]
        entries = sorted(stage.iterdir(), key=lambda entry: entry.name == labels.name)
        moves = {entry: self.output / entry.name for entry in entries}
        if self.existing is Existing.skip:
            moves = {entry: target for entry, target in moves.items() if not _same(entry, target)}
        self._make_sure_of([*moves.values()])
        for entry in filter(Path.is_file, moves):
            with entry.open("r+b") as file:
                os.fsync(file.fileno())

        if self.existing is Existing.overwrite:
            # All old results go before any new one arrives, so that the two never mix.
            old = Path(tempfile.mkdtemp(dir=stage))
            for target in filter(os.path.lexists, [*reversed(moves.values()), *self._stale()]):
                target.rename(old / target.name)
        for entry, target in moves.items():
            entry.rename(target)


def _same(new: Path, old: Path) -> bool:
    if new.is_file() or not old.is_dir():
        return new.is_file() and old.is_file() and filecmp.cmp(new, old, shallow=False)
    names = {entry.name for folder in (new, old) for entry in folder.iterdir()}
    return all(_same(new / name, old / name) for name in names)


def is_zarr(path: Path) -> bool:
    return any(os.access(path / name, os.F_OK) for name in ("zarr.json", ".zarray", ".zgroup"))


def is_result(path: Path) -> bool:
    """Whether this command wrote the file, and not a user who happened to choose such a name."""
    ending = re.search(r"\.\w+\.(nii\.gz|\w+)\Z", path.name)
    if not ending or ending[0] not in _MARKS:
        return False
    headers = [path / "zarr.json", path / ".zattrs"] if ending[0] == ".labels.zarr" else [path]
    return any(re.search(_MARKS[ending[0]], head(each)) for each in filter(_is_readable, headers))


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def head(path: Path) -> bytes:
    """The start of a file's content. Of a gzip file that cannot be unpacked, nothing."""
    damage = suppress(gzip.BadGzipFile, zlib.error, EOFError)
    with damage, gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        return file.read(4096)
    return b""
