"""Which files to read, and how to name their results so that no two names collide."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count
from pathlib import Path

from bass_rs.cli._results import is_result, is_zarr

_IMAGE_NAME = re.compile(
    r"[^.].*\.(jpe?g|jpe|jfif|png|webp|avif|gif|bmp|p[bgpn]m|tiff?|btf|npy|nii|nii\.gz"
    r"|svs|scn|ndpi|mrxs|bif|vms|vmu|svslide|qptiff)",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Job:
    source: Path
    stem: str
    endings: Sequence[str]


@dataclass
class Search:
    """The images among some files and folders."""

    output: Path
    recursive: bool
    images: list[Path] = field(default_factory=list)
    problems: list[tuple[Path, Exception]] = field(default_factory=list)
    skipped: int = 0

    def add(self, path: Path) -> None:
        try:
            path.stat()
            if path.is_dir() and not is_zarr(path):
                before = len(self.images)
                self.images += self._walk(path)
                if len(self.images) == before:
                    hint = "" if self.recursive else " (--recursive looks in its folders too)"
                    raise ValueError(f"holds no images{hint}")
            elif not (path.is_dir() or path.is_file()):
                raise ValueError("is neither a regular file nor a folder")
            elif _real(path.parent) == _real(self.output) and is_result(path):
                self.skipped += 1
            else:
                self.images.append(path)
        except (OSError, ValueError) as error:
            self.problems.append((path, error))

    def _walk(self, folder: Path) -> Iterator[Path]:
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):
                continue
            # A broken link counts, so that it is reported.
            named = _IMAGE_NAME.fullmatch(path.name) and (_is_broken(path) or path.is_file())
            if (named or is_zarr(path)) and not is_result(path):
                yield path
            elif self._descends_into(path):
                try:
                    yield from self._walk(path)
                except OSError as error:
                    self.problems.append((path, error))
            elif _real(path) != _real(self.output):
                self.skipped += 1

    def _descends_into(self, path: Path) -> bool:
        plain_folder = not path.is_symlink() and path.is_dir() and not is_zarr(path)
        return self.recursive and plain_folder and _real(path) != _real(self.output)


def _is_broken(path: Path) -> bool:
    return not os.access(path, os.F_OK)


def _real(path: Path) -> Path:
    """Before Python 3.13, `Path.resolve` raises on a link that loops."""
    return Path(os.path.realpath(path))


def plan(
    images: Sequence[Path],
    output: Path,
    endings_of: Callable[[Path], Sequence[str]],
    guides: Sequence[Path] = (),
) -> list[Job]:
    """Give each image the shortest stem that fits no other and whose results replace no input."""
    sources: dict[Path, Path] = {}
    for path in images:
        sources.setdefault(_located(path), path)
    output = _real(output)
    protected = {
        _folded(part.name)
        for path in [*sources, *map(_located, guides)]
        for form in (path, _real(path))
        for part in (form, *form.parents)
        if part.parent == output
    }
    wanted = Counter(stem for path in sources for stem in set(map(_folded, _stems(path))))
    taken: set[str] = set()

    def is_free(endings: Sequence[str], stem: str) -> bool:
        names = {_folded(stem + ending) for ending in endings}
        return wanted[_folded(stem)] <= 1 and _folded(stem) not in taken and not names & protected

    jobs = []
    for path, as_given in sources.items():
        numbered = (f"{path.name}-{number}" for number in count(1))
        unwanted = (stem for stem in numbered if _folded(stem) not in wanted)
        endings = endings_of(as_given)
        stem = next(filter(partial(is_free, endings), chain(_stems(path), unwanted)))
        taken.add(_folded(stem))
        jobs.append(Job(as_given, stem, endings))
    return jobs


def _located(path: Path) -> Path:
    """The same for every spelling of a path, though a link keeps its own name."""
    return _real(path) if path.name in ("", "..") else _real(path.parent) / path.name


def plain_stem(path: Path) -> str:
    return Path(path.stem).stem if path.name.lower().endswith(".nii.gz") else path.stem


def _stems(path: Path) -> Iterable[str]:
    folders = path.parts[1:-1]
    for depth in range(len(folders) + 1):
        for name in (plain_stem(path), path.name):
            yield "-".join([*folders[len(folders) - depth :], name])


def _folded(name: str) -> str:
    """Some file systems ignore letter case and the encoding of accents."""
    return unicodedata.normalize("NFC", name).casefold()
