"""How to name the inputs' results, so that no two names collide and no input is lost."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from pathlib import Path

from bass_rs.cli._inputs import Input
from bass_rs.cli._results import affected


@dataclass(frozen=True)
class Job:
    source: Input
    stem: str
    endings: Sequence[str]


def plan(
    inputs: Sequence[Input],
    output: Path,
    endings_of: Callable[[Input], Sequence[str]],
    spared: Sequence[Path] = (),
) -> list[Job]:
    """Give each input the shortest stem that fits no other, and whose results touch no input."""
    sources: dict[Path, Input] = {}
    for source in inputs:
        sources.setdefault(_located(source.path), source)
    output = real(output)
    protected = {
        _folded(part.name)
        for path in map(_located, chain(spared, *(source.files for source in inputs)))
        for form in (path, real(path))
        for part in (form, *form.parents)
        if is_same(part.parent, output)
    }
    stems = {path: list(_stems(path, source.stem)) for path, source in sources.items()}
    wanted = Counter(stem for each in stems.values() for stem in set(map(_folded, each)))
    taken: set[str] = set()

    def is_free(endings: Sequence[str], stem: str) -> bool:
        names = {_folded(stem + ending) for ending in affected(endings)}
        return wanted[_folded(stem)] <= 1 and _folded(stem) not in taken and not names & protected

    jobs = []
    for path, source in sources.items():
        numbered = (f"{path.name}-{number}" for number in count(1))
        unwanted = (stem for stem in numbered if _folded(stem) not in wanted)
        endings = endings_of(source)
        stem = next(filter(partial(is_free, endings), chain(stems[path], unwanted)))
        taken.add(_folded(stem))
        jobs.append(Job(source, stem, endings))
    return jobs


def real(path: Path) -> Path:
    """Before Python 3.13, `Path.resolve` raises on a link that loops."""
    return Path(os.path.realpath(path))


def is_same(one: Path, other: Path) -> bool:
    """For real paths. On macOS, those keep the letter case in which they were typed."""
    with suppress(OSError):
        return one == other or (_folded(str(one)) == _folded(str(other)) and one.samefile(other))
    return False


def _located(path: Path) -> Path:
    """The same for every spelling of a path, though a link keeps its own name."""
    return real(path) if path.name in ("", "..") else real(path.parent) / path.name


def _stems(path: Path, stem: str) -> Iterable[str]:
    folders = path.parts[1:-1]
    for depth in range(len(folders) + 1):
        for name in (stem, path.name):
            yield "-".join([*folders[len(folders) - depth :], name])


def _folded(name: str) -> str:
    """Some file systems ignore letter case and the encoding of accents."""
    return unicodedata.normalize("NFC", name).casefold()
