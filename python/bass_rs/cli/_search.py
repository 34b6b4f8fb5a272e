"""Which inputs some files and folders hold."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bass_rs.cli._bands import shared_stem
from bass_rs.cli._inputs import Bands, Input, Slices
from bass_rs.cli._picture import Reading
from bass_rs.cli._plan import is_same, real
from bass_rs.cli._results import is_result
from bass_rs.cli.formats._signatures import Type, data_file, head, header_file, identify, is_zarr
from bass_rs.geo._place import Place

_IMAGE_NAME = re.compile(
    r"[^.].*\.(jpe?g|jpe|jfif|png|webp|avif|gif|bmp|p[bgpn]m|tiff?|btf|npy|nii|nii\.gz"
    r"|svs|scn|ndpi|mrxs|bif|vms|vmu|svslide|qptiff|jp2|j2k|mg[hz]|nrrd|nhdr|mh[ad])",
    re.IGNORECASE | re.DOTALL,
)
_DICOM_SLIDE = b"1.2.840.10008.5.1.4.1.1.77.1.6"


@dataclass
class Search:
    """`results` are the named files that were passed over as earlier results."""

    reading: Reading
    output: Path | None = None
    recursive: bool = False
    inputs: list[Input] = field(default_factory=list)
    results: list[Path] = field(default_factory=list)
    problems: list[tuple[Path, Exception]] = field(default_factory=list)
    skipped: int = 0

    def add(self, paths: Sequence[Path]) -> None:
        slices: dict[Path, list[Path]] = defaultdict(list)
        for path in paths:
            try:
                path.stat()
                if path.is_dir() and not is_zarr(path):
                    self._add_folder(path)
                elif not (path.is_dir() or path.is_file()):
                    raise ValueError("is neither a regular file nor a folder")
                elif self._is_the_output(path.parent) and is_result(path):
                    self.results.append(path)
                    self.skipped += 1
                elif self.reading.volume and identify(path) is Type.dicom:
                    slices[path.parent].append(path)
                else:
                    self.inputs.append(Input(data_file(path)))
            except (OSError, ValueError) as error:
                self.problems.append((path, error))
        for folder, files in slices.items():
            self.inputs += self._grouped(folder, files)

    def stack(self, named: Sequence[Path]) -> None:
        """Make the inputs the bands of one image, unless one of them is missing."""
        members = list({member.path: member for member in self.inputs}.values())
        if self.problems or not members:
            self.inputs = []
            return
        path = members[0].path.parent
        stem = shared_stem([member.stem for member in members])
        if len(named) == 1 and named[0].is_dir():
            path = _with_a_name(named[0])
        else:
            path = path / stem if stem else _with_a_name(path)
        self.inputs = [Bands(path, members)]

    def _add_folder(self, folder: Path) -> None:
        before = len(self.inputs)
        self._walk(folder)
        if len(self.inputs) == before:
            hint = "" if self.recursive else " (--recursive looks in its folders too)"
            raise ValueError(f"holds no images{hint}")

    def _walk(self, folder: Path) -> None:
        images, below = [], []
        for path in sorted(folder.iterdir(), key=_natural):
            if path.name.startswith(".") or self._is_the_output(path):
                continue
            if _is_an_image(path) and not is_result(path):
                images.append(path)
            elif self.recursive and path.is_dir() and not (path.is_symlink() or is_zarr(path)):
                below.append(path)
            else:
                self.skipped += 1
        self.inputs += self._grouped(folder, images)
        for path in below:
            try:
                self._walk(path)
            except OSError as error:
                self.problems.append((path, error))

    def _grouped(self, folder: Path, images: Sequence[Path]) -> list[Input]:
        """Each DICOM series is a volume. With --volume, so are the others if all are flat."""
        folder = _with_a_name(folder)
        series = list(_dicom_series(images))
        taken = {path for _, paths in series for path in paths}
        others = [Input(path) for path in images if path not in taken]
        if self.reading.volume and len(others) > 1 and all(map(self._is_a_slice, others)):
            series, others = [*series, ("", [each.path for each in others])], []
        names = [f"{folder.name}-{number}".rstrip("-") for number, _ in series]
        if len(set(names)) < len(names):
            names = [f"{name}-{count}" for count, name in enumerate(names, 1)]
        volumes = (
            Slices(folder.parent / name if len(series) > 1 else folder, [*map(Input, paths)])
            for name, (_, paths) in zip(names, series, strict=True)
        )
        return [*volumes, *others]

    def _is_a_slice(self, image: Input) -> bool:
        """A damaged file counts, so that it fails its volume. A map would lose its place."""
        if (picture := image.peek(self.reading)) is None:
            return True
        return picture.shape[:-2] in ((), (1,)) and picture.known_place() == Place()

    def _is_the_output(self, path: Path) -> bool:
        return self.output is not None and path.is_dir() and is_same(real(path), real(self.output))


def _is_an_image(path: Path) -> bool:
    if _IMAGE_NAME.fullmatch(path.name):  # A broken link counts, so that it is reported.
        return not os.access(path, os.F_OK) or path.is_file() or is_zarr(path)
    # The files of these formats have no ending, or one that many other files have too.
    match _content(path):
        case Type.dicom:  # Any one of a slide's files stands for all of them.
            return _DICOM_SLIDE not in head(path)
        case Type.erdas:  # Its overviews have the same format.
            return path.suffix.lower() == ".img"
        case Type.envi | Type.analyze | Type.nifti:
            return header_file(path) is not None
    is_cut_short = path.suffix.lower() == ".dcm" and path.is_file() and path.stat().st_size < 132
    return is_cut_short or is_zarr(path)


def _content(path: Path) -> Type | None:
    with suppress(OSError):
        return identify(path) if path.is_file() else None
    return None


def _dicom_series(images: Sequence[Path]) -> Iterator[tuple[str, list[Path]]]:
    """Yield the number and the files of each series whose files lie at several positions."""
    files = [path for path in images if _content(path) is Type.dicom]
    if len(files) < 2:
        return

    from bass_rs.cli.formats._itk import membership

    found, damaged = {}, []
    for path in files:
        try:
            found[path] = membership(path)
        except ValueError:
            damaged.append(path)
    counts = Counter(series for series, _ in {(it.series, it.position) for it in found.values()})
    for series in sorted(series for series, positions in counts.items() if positions > 1):
        paths = [path for path, member in found.items() if member.series == series]
        number = re.sub(r"\D", "", found[paths[0]].number)
        # A damaged file must fail the series to which it surely belongs.
        yield number, paths + damaged * (len(counts) == 1)


def _natural(path: Path) -> tuple[list[str | int], str]:
    """Sorts z2 before z10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _with_a_name(folder: Path) -> Path:
    return real(folder) if folder.name in ("", "..") else folder
