"""DICOM slices, written byte by byte, and where a viewer finds the voxels of a scan."""

import struct
from pathlib import Path

import nibabel
import numpy as np
import SimpleITK

CT = "1.2.840.10008.5.1.4.1.1.2"
# Oblique, in DICOM's coordinates: along a row, down a column, and across the slices.
ALONG, DOWN, NORMAL = np.array([[0.8, 0.6, 0], [0, 0, -1], [-0.6, 0.8, 0]])
CORNER = np.array([-90.0, 126, 72])


def element(group, number, kind, value):
    if isinstance(value, str):
        value = value.encode() + (b"\0" if kind == "UI" else b" ") * (len(value) % 2)
    elif kind in ("US", "UL"):
        value = struct.pack("<H" if kind == "US" else "<I", value)
    size = struct.pack("<2xI" if kind == "OW" else "<H", len(value))
    return struct.pack("<HH", group, number) + kind.encode() + size + value


def decimals(numbers):
    return "\\".join(f"{number:.8g}" for number in numbers)


def write_dicom(path, plane, corner=None, series=1, slope=1, intercept=0, kind=CT):
    """Rows are 0.5 mm apart, and columns 0.25 mm."""
    identity = f"1.2.3.{series}.{sum(map(ord, str(path)))}"
    about = element(2, 2, "UI", kind) + element(2, 3, "UI", identity)
    about += element(2, 0x10, "UI", "1.2.840.10008.1.2.1")
    fields = [(8, 0x16, "UI", kind), (8, 0x18, "UI", identity), (8, 0x60, "CS", "CT")]
    fields += [(0x20, 0xE, "UI", f"1.2.3.{series}"), (0x20, 0x11, "IS", str(series))]
    if corner is not None:
        fields += [
            (0x20, 0x32, "DS", decimals(corner)),
            (0x20, 0x37, "DS", decimals([*ALONG, *DOWN])),
        ]
    if plane is not None:
        fields += [(0x28, 2, "US", 1), (0x28, 4, "CS", "MONOCHROME2")] * (plane.ndim == 2)
        fields += [(0x28, 2, "US", 3), (0x28, 4, "CS", "RGB")] * (plane.ndim == 3)
        fields += [(0x28, 0x10, "US", plane.shape[0]), (0x28, 0x11, "US", plane.shape[1])]
        fields += [(0x28, 0x30, "DS", "0.5\\0.25")]
        fields += [(0x28, 0x100 + n, "US", value) for n, value in enumerate([16, 16, 15, 0])]
        fields += [(0x28, 0x1052, "DS", str(intercept)), (0x28, 0x1053, "DS", str(slope))]
        fields += [(0x7FE0, 0x10, "OW", plane.astype("<u2").tobytes())]
    body = b"".join(element(*field) for field in fields)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(bytes(128) + b"DICM" + element(2, 0, "UL", len(about)) + about + body)


def write_series(folder, volume, step=2 * NORMAL, series=1, **options):
    """The names have no ending, and say nothing of the order. Return them in the slices' order."""
    numbers = np.random.default_rng(series).permutation(len(volume))
    paths = [Path(folder, f"S{series}IM{number}") for number in numbers]
    for index, (path, plane) in enumerate(zip(paths, volume, strict=True)):
        write_dicom(path, plane, CORNER + index * step, series, **options)
    return paths


def series_affine(step=2 * NORMAL):
    """In NIfTI's coordinates."""
    own = np.column_stack([0.25 * ALONG, 0.5 * DOWN, step, CORNER])
    return np.vstack([own * [[-1], [-1], [1]], [0, 0, 0, 1]])


def write_with_itk(path, pixels, compressed=False):
    """At the place of `series_affine`."""
    image = SimpleITK.GetImageFromArray(pixels)
    image.SetSpacing((0.25, 0.5, 2))
    image.SetOrigin(CORNER.tolist())
    image.SetDirection(np.column_stack([ALONG, DOWN, NORMAL]).ravel().tolist())
    SimpleITK.WriteImage(image, str(path), compressed)


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj).T
