"""What ITK does not tell or check of NRRD and MetaImage: data files, checksums and the unit."""

import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

from bass_rs.cli.formats._signatures import Type

_MOST_BYTES = 2**22
_NRRD_END = re.compile(rb"\r\n\r\n|\n\r?\n|\r\r")
_METAIMAGE_END = re.compile(rb"(?:^|[\r\n])\s*ElementDataFile\s*[=:]\s*([^\r\n]*)(?:\r?\n)?")
_NUMBERED = re.compile(r"([^%]*%\d*d[^%\s]*)(\s+-?\d+){0,4}")


@dataclass(frozen=True)
class Header:
    """`streams` are the file and the offset at which each compressed stream starts."""

    unit: str = "millimeter"
    streams: tuple[tuple[Path, int], ...] = ()

    @classmethod
    def of(cls, path: Path, kind: Type) -> "Header":
        """Refuse a header that leads out of its folder."""
        with path.open("rb") as file:
            start = file.read(_MOST_BYTES)
        end = (_NRRD_END if kind is Type.nrrd else _METAIMAGE_END).search(start)
        offset = end.end() if end else len(start)
        text = _decoded(start[:offset])
        if kind is Type.nrrd:
            declared, listed = _fields(text, "data ?file"), re.split("(?i)file: LIST.*", text)[1:]
            is_packed = any(each.lower() in ("gz", "gzip") for each in _fields(text, "encoding"))
        else:
            declared = [
                name for name in _fields(text, "ElementDataFile") if name.upper() != "LOCAL"
            ]
            is_a_list = any(name.startswith("LIST") for name in declared)
            listed = [_decoded(start[offset:])] * is_a_list
            is_packed = any(
                each.startswith(("T", "t", "1")) for each in _fields(text, "CompressedData")
            )
        if len(start) == _MOST_BYTES and (listed or not end):
            raise ValueError(f"has a header of more than {_MOST_BYTES:,} bytes")
        names = [name for name in declared if not (listed and name.startswith("LIST"))]
        names += filter(None, (line.strip() for rest in listed for line in rest.splitlines()))
        files = filter(None, [_data_file(path.parent, name) for name in names])
        streams = [(file, 0) for file in files] if declared else [(path, offset)]
        is_packed &= not _fields(text, "line ?skip|HeaderSize")
        units = re.findall(r'"([^"]+)"', " ".join(_fields(text, "(?:space ?)?units")))
        return cls(units[0] if units else cls.unit, tuple(streams) if is_packed else ())

    def verify(self) -> None:
        """ITK stops inflating once the image is full, before the checksum."""
        for path, offset in self.streams:
            stream = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # gzip or zlib
            with path.open("rb") as file:
                file.seek(offset)
                try:
                    while not stream.eof and (packed := file.read(2**14)):
                        stream.decompress(packed)
                except zlib.error as error:
                    raise ValueError(f"is damaged ({error})") from None
            if not stream.eof:
                raise ValueError("is truncated or damaged")


def _decoded(text: bytes) -> str:
    """As `os.fsdecode`, which on Windows fails on a header with, say, a Latin-1 micro sign."""
    return text.decode(sys.getfilesystemencoding(), "surrogateescape")


def _fields(text: str, name: str) -> list[str]:
    found = re.findall(rf"(?:^|[\r\n])\s*(?:{name})\s*(?:=|:(?!=))\s*([^\r\n]*)", text, re.I)
    return [value.strip() for value in found]


def _data_file(folder: Path, name: str) -> Path | None:
    """None for a pattern of numbered files."""
    numbered = _NUMBERED.fullmatch(name)
    file = folder / (numbered[1] if numbered else name)
    is_inside = file.is_relative_to(folder) and ".." not in file.relative_to(folder).parts
    # To NRRD, "-" is the standard input. To MetaImage, "~" starts an absolute path.
    if not is_inside or name == "-" or name.startswith("~"):
        raise ValueError(f"names a data file outside its folder, {name}, which is not followed")
    if not numbered and not file.is_file():
        raise ValueError(f"is a header without its data file, {name}")
    return None if numbered else file
