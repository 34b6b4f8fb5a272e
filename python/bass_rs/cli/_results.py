"""Results on disk. They appear whole or not at all, and replace a file only if the user asks."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from bass_rs.cli import _signals
from bass_rs.cli._outputs import BOUNDARIES, MEAN, SOFTWARE, TABLE
from bass_rs.cli.formats._signatures import head, is_zarr

# A file with such an ending is a result if its start holds this mark. CSV has no room for one.
_MARKS = {
    ".labels.npy": b"'<i4'",
    ".labels.csv": b"",
    ".labels.gpkg": b"SQLite",
    ".labels.geojson": b'"label"',
    ".labels.zarr": b'"software": *"%s"' % SOFTWARE.encode(),
    TABLE: b"label,(pixels,area|voxels,volume),",
} | dict.fromkeys(
    [".labels.tif", ".labels.png", ".labels.nii.gz", BOUNDARIES, MEAN], SOFTWARE.encode()
)
# GDAL and SQLite would apply these to a new file of the same name.
_SIDECARS = {".labels.tif": (".aux.xml", ".ovr", ".msk"), ".labels.gpkg": ("-wal", "-shm")}
_DESCRIPTIONS = (BOUNDARIES, MEAN, TABLE)
_GROUP = rb'"node_type"\s*:\s*"group"'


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

    @property
    def targets(self) -> list[Path]:
        return [self.output / (self.stem + ending) for ending in self.endings]

    def are_done(self) -> bool:
        return self.existing is Existing.skip and all(map(os.path.exists, self.targets))

    @contextmanager
    def staged(self, same: Callable[[Path, Path], bool]) -> Iterator[list[Path]]:
        """Yield a hidden path for each ending. They move into place only if the block ends well.

        `same` tells whether a run that is resumed has left an equal result.
        """
        self._make_sure_of([] if self.existing is Existing.skip else self.targets)
        with ExitStack() as cleanup:
            with _signals.held():
                stage = _hidden_folder(self.output)
                cleanup.callback(_remove, stage)
            yield [stage / target.name for target in self.targets]
            self._commit(stage, same)

    def _stale(self) -> list[Path]:
        """The pictures, table and sidecars of earlier labels that this run would not replace."""
        others = (end for end in affected(self.endings) if end not in self.endings)
        paths = {end: self.output / (self.stem + end) for end in others}
        return [
            path
            for end, path in paths.items()
            if (is_result(path) if end in _DESCRIPTIONS else os.path.isfile(path))  # noqa: PTH113
        ]

    def _make_sure_of(self, targets: Sequence[Path], kept: Sequence[Path] = ()) -> None:
        for target in filter(os.path.lexists, targets):
            if self.existing is not Existing.overwrite:
                raise _in_the_way(target)
            if target.is_dir() and not _is_replaceable(target):
                raise ValueError(
                    f"cannot replace the folder {target}, which is neither a Zarr array nor a "
                    "group that this command wrote; remove it first"
                )
        stale = [path for path in self._stale() if path not in kept]
        if stale and self.existing is not Existing.overwrite:
            raise ValueError(f"{stale[0]} belongs to earlier labels; --overwrite removes it")

    def _commit(self, stage: Path, same: Callable[[Path, Path], bool]) -> None:
        # The labels come last, so an input that has them is finished. Two runs that race for the
        # same names take them in the same order, so the first name decides.
        labels = self.targets[0].name
        entries = sorted(stage.iterdir(), key=lambda entry: (entry.name == labels, entry.name))
        moves = {entry: self.output / entry.name for entry in entries}
        kept = []
        if self.existing is Existing.skip:
            kept = [target for entry, target in moves.items() if same(entry, target)]
            moves = {entry: target for entry, target in moves.items() if target not in kept}
        self._make_sure_of([*moves.values()], kept)
        for entry in filter(Path.is_file, moves):
            with entry.open("r+b") as file:
                os.fsync(file.fileno())

        _signals.check()
        with _signals.held(), ExitStack() as undo:
            if self.existing is Existing.overwrite:
                # All old results go before any new one arrives, so that the two never mix.
                old = _hidden_folder(stage)
                for target in dict.fromkeys([*reversed(moves.values()), *self._stale()]):
                    if os.path.lexists(target):
                        undo.callback(_put, target.rename(old / target.name), target)
            for entry, target in moves.items():
                _put(entry, target)
                undo.callback(target.rename, entry)
            undo.pop_all()


def affected(endings: Sequence[str]) -> list[str]:
    """The endings of all that a run with such results may write, replace or remove."""
    sidecars = (endings[0] + ending for ending in _SIDECARS.get(endings[0], ()))
    return [*endings, *_DESCRIPTIONS, *sidecars]


def _hidden_folder(parent: Path) -> Path:
    """Not `mkdtemp`: on Windows, what is made in its folder stays private even after a move."""
    folder = parent / f".bass-rs-{uuid.uuid4().hex[:12]}.partial"
    folder.mkdir()
    return folder


def _put(entry: Path, target: Path) -> None:
    """Move a result to a name that must be free. Only on Windows does `rename` see to that."""
    try:
        if os.name == "nt":
            entry.rename(target)
        elif _link(entry, target):
            entry.unlink()
        else:  # Take the name with something empty, and replace that.
            target.mkdir() if entry.is_dir() else target.touch(exist_ok=False)
            entry.rename(target)
    except FileExistsError:
        raise _in_the_way(target) from None


def _link(entry: Path, target: Path) -> bool:
    """A folder cannot have a second name, nor can a file on some disks."""
    with suppress(OSError):
        os.link(entry, target, follow_symlinks=False)
        return True
    return False


def _in_the_way(target: Path) -> ValueError:
    return ValueError(f"{target} is in the way; --overwrite replaces it")


def _remove(stage: Path) -> None:
    with _signals.held():
        shutil.rmtree(stage, ignore_errors=True)


def _is_replaceable(folder: Path) -> bool:
    """A group may hold anything. The command's own holds one array and nothing else."""
    if folder.suffix != ".zarr" or not is_zarr(folder):
        return False
    if not (folder / ".zgroup").exists() and not _mentions(folder, ["zarr.json"], _GROUP):
        return True
    members = {entry.name for entry in folder.iterdir() if not entry.name.startswith(".")}
    return is_result(folder) and members <= {"0", "zarr.json"}


def is_result(path: Path) -> bool:
    """Whether this command wrote the file, and not a user who happened to choose such a name."""
    ending = re.search(r"\.\w+\.(nii\.gz|\w+)\Z", path.name)
    if not ending or (mark := _MARKS.get(ending[0])) is None:
        return False
    if ending[0] == ".labels.zarr":
        return _mentions(path, ("zarr.json", ".zattrs"), mark)
    return _is_readable(path) and bool(re.search(mark, head(path)))


def _mentions(folder: Path, names: Sequence[str], pattern: bytes) -> bool:
    headers = filter(_is_readable, (folder / name for name in names))
    return any(re.search(pattern, header.read_bytes()) for header in headers)


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()
