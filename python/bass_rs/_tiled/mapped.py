"""A memory map that travels to workers as a path. Pickling the map would send its contents."""

import mmap
import os
import platform
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class _File:
    """A file's path, with enough about the file to notice if another has replaced it."""

    path: Path
    host: str
    inode: int
    size_and_time: tuple[int, int]

    @classmethod
    def at(cls, path: Path, status: os.stat_result) -> "_File":
        return cls(path, platform.node(), status.st_ino, (status.st_size, int(status.st_mtime)))

    def map(self) -> NDArray[np.uint8]:
        with self.path.open("rb") as file:
            found = _File.at(self.path, os.fstat(file.fileno()))
            # On another machine, the same file may have another inode.
            here = found.host == self.host
            if found.inode != self.inode and (here or found.size_and_time != self.size_and_time):
                raise ValueError(f"{self.path} is no longer the file that array is a memory map of")
            return np.memmap(file, mode="r")


@dataclass(frozen=True)
class Mapped:
    """The process that made the map goes on using it, as `local`. Other processes open `file`."""

    file: _File
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    local: tuple[NDArray[Any], mmap.mmap] | None

    @classmethod
    def behind(cls, array: Any) -> "Mapped | None":
        if type(array) not in (np.ndarray, np.memmap):
            return None
        root = array
        while isinstance(root.base, np.ndarray):
            root = root.base
        # The file does not hold what was changed in a copy-on-write map.
        if not (
            isinstance(root, np.memmap) and isinstance(root.base, mmap.mmap) and root.mode != "c"
        ):
            return None
        if (path := _present_path(root)) is None:
            return None
        offset = root.offset + array.ctypes.data - root.ctypes.data
        file = _File.at(path, path.stat())
        return cls(file, offset, array.shape, array.strides, array.dtype, (array, root.base))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getstate__(self) -> dict[str, Any]:
        return vars(replace(self, local=None))

    def __getitem__(self, key: tuple[slice, ...]) -> NDArray[Any]:
        if self.local is None:
            whole = np.ndarray(self.shape, self.dtype, self.file.map(), self.offset, self.strides)
            return np.array(whole[key])
        array, pages = self.local
        part = np.array(array[key])
        if sys.platform != "win32":
            pages.madvise(mmap.MADV_DONTNEED)  # Otherwise every page read would stay resident.
        return part


def _present_path(array: np.memmap[Any, Any]) -> Path | None:
    """Where the mapped file is now, if it still has a name and the system tells."""
    if os.name == "nt":  # Windows lets no one replace a mapped file.
        return Path(array.filename) if array.filename else None
    maps = Path("/proc/self/maps")
    for line in maps.read_bytes().splitlines() if maps.exists() else ():
        addresses, *_, name = line.split(maxsplit=5)
        start, stop = (int(address, 16) for address in addresses.split(b"-"))
        if start <= array.ctypes.data < stop:
            path = Path(os.fsdecode(name))
            return path if not name.endswith(b" (deleted)") and os.access(path, os.R_OK) else None
    return None
