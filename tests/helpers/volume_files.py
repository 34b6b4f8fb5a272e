"""One small volume, and the files in which people keep such volumes."""

import nibabel
import numpy as np
import tifffile
import zarr

HAS_ZARR_3 = zarr.__version__ >= "3"
SPACING = (2.0, 0.5, 0.25)
Z, Y, X = np.indices((12, 30, 40))
BALL = np.hypot(np.hypot((Z - 6) * 2, Y - 15), X - 20) < 11
GREY = (np.random.default_rng(0).normal(500, 20, Z.shape) + 900 * BALL + 9 * X).astype("u2")
BANDS = np.stack([GREY, GREY[::-1] // 2], -1)
RGB = (np.stack([GREY, GREY[::-1], GREY[:, ::-1]], -1) // 8).astype("u1")
# Oblique and mirrored, with the lengths of `SPACING` along k, j and i.
AFFINE = np.array([[-0.2, 0.3, 0, 90], [0.15, 0.4, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])


def arranged(pixels, axes):
    """From (Z, Y, X) or (Z, Y, X, C) to any `axes`, of which the others have length 1."""
    own = "ZYXC"[: pixels.ndim]
    axes = axes.replace("S", "C")
    padded = pixels.reshape(pixels.shape + (1,) * (len(axes) - len(own)))
    own += "".join(axis for axis in axes if axis not in own)
    return padded.transpose([own.index(axis) for axis in axes])


def write_ome_tiff(path, pixels, axes="ZYX", sizes=None, **options):
    usual = {"Z": 2000, "ZUnit": "nm", "Y": 0.5, "X": 0.25}
    sizes = {f"PhysicalSize{key}": size for key, size in (sizes or usual).items()}
    about = {"axes": axes, **sizes}
    tifffile.imwrite(path, arranged(pixels, axes), ome=True, metadata=about, **options)


def write_imagej(path, pixels, axes="ZYX", about=None, **options):
    about = {"axes": axes, "spacing": 2, "unit": "um", **(about or {})}
    stored = arranged(pixels, axes)
    tifffile.imwrite(path, stored, imagej=True, resolution=(4, 2), metadata=about, **options)


def write_nifti(path, pixels, axes="XYZ", kind=nibabel.Nifti1Image, affine=AFFINE):
    image = kind(arranged(pixels, axes), affine)
    image.header.set_xyzt_units("mm", "sec")
    image.set_qform(affine, "scanner")
    image.to_filename(path)
    return image


def write_ome_zarr(path, pixels, axes="ZYX", version="0.4"):
    """Two levels. The scale is split between the level and the whole pyramid."""
    stored = arranged(pixels, axes)
    kinds = {"T": {"type": "time", "unit": "second"}, "C": {"type": "channel"}}
    space = {"type": "space", "unit": "micrometer"}
    lengths, shifts = dict(zip("ZYX", SPACING, strict=True)), {"Z": 5, "Y": -10, "X": 15}

    def level(name, step):
        scale = [lengths[a] / 2 * (step if a in "YX" else 1) if a in lengths else 1 for a in axes]
        moves = [{"type": "scale", "scale": scale}]
        moves.append({"type": "translation", "translation": [shifts.get(a, 0) for a in axes]})
        return {"path": name, "coordinateTransformations": moves}

    pyramid = {
        "axes": [{"name": axis.lower(), **kinds.get(axis, space)} for axis in axes],
        "datasets": [level("s0", 1), level("s1", 2)],
        "coordinateTransformations": [{"type": "scale", "scale": [2] * len(axes)}],
    }
    form = {"zarr_format": 3 if version == "0.5" else 2} if HAS_ZARR_3 else {}
    about = {"multiscales": [pyramid]}
    group = zarr.open_group(str(path), mode="w", **form)
    group.attrs.update({"ome": about | {"version": version}} if version == "0.5" else about)
    for name, step in (("s0", 1), ("s1", 2)):
        values = stored[tuple(slice(None, None, step if axis in "YX" else 1) for axis in axes)]
        layout = {"shape": values.shape, "dtype": values.dtype, "chunks": (7,) * values.ndim}
        zarr.open_array(f"{path}/{name}", mode="w", **layout, **form)[...] = values
