"""Stacks as microscopes and scanners store them give their voxels and spacing, or a clear error."""

import gzip

import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
import xarray
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from bass_rs.cli._inputs import Input
from bass_rs.cli._picture import Limit, Reading
from tests.helpers.reading import either_way, load, read, write_geotiff
from tests.helpers.volume_files import (
    AFFINE,
    BALL,
    BANDS,
    GREY,
    RGB,
    SPACING,
    arranged,
    write_imagej,
    write_nifti,
    write_ome_tiff,
    write_ome_zarr,
)

BOX = np.s_[3:11, 5:23, 17:39]


@pytest.fixture
def tif(tmp_path):
    return tmp_path / "a.tif"


def assert_reads(path, expected, spacing=SPACING, **options):
    """Whole, and a box at a time as the tiles do."""
    expected = expected.reshape(*expected.shape[:3], -1)
    whole, lazy = (read(path, Reading(lazy=lazy, **options)) for lazy in (False, True))
    assert_array_equal(whole.pixels, expected)
    assert_array_equal(lazy.pixels[BOX], expected[BOX])
    assert lazy.pixels.dtype == lazy.pixels[BOX].dtype
    assert whole.grid.spacing == (spacing and pytest.approx(spacing))
    assert Input(path).peek(Reading(**options)).own_format is not None


def pixels_for(axes):
    return RGB if "S" in axes else BANDS if "C" in axes else GREY


@pytest.mark.parametrize("axes", ["ZYX", "TZCYX", "CZYX", "ZYXS", "ZSYX"])
@pytest.mark.parametrize(
    "layout",
    [{"byteorder": ">"}, {"tile": (16, 16)}, {"compression": "zlib", "rowsperstrip": 7}],
)
def test_ome_tiff(tif, axes, layout):
    photometric = "rgb" if "S" in axes else "minisblack"
    write_ome_tiff(tif, pixels_for(axes), axes, photometric=photometric, **layout)
    assert_reads(tif, pixels_for(axes))


def test_the_spacing_is_the_stacks_and_not_its_thumbnails(tif):
    with tifffile.TiffWriter(tif, ome=True) as file:
        file.write(GREY[0], metadata={"Name": "thumbnail", "PhysicalSizeX": 9})
        sizes = {f"PhysicalSize{axis}": size for axis, size in zip("ZYX", SPACING, strict=True)}
        file.write(GREY, subifds=1, metadata={"axes": "ZYX", **sizes})
        file.write(GREY[:, ::2, ::2], subfiletype=1)
    assert_reads(tif, GREY)


@pytest.mark.parametrize("axes", ["ZYX", "TZCYX", "ZYXS"])
@pytest.mark.parametrize("layout", [{}, {"truncate": True}, {"compression": "zlib"}])
def test_imagej(tif, axes, layout):
    write_imagej(tif, pixels_for(axes), axes, **layout)
    assert_reads(tif, pixels_for(axes))


def test_imagejs_lookup_table_and_unit_of_depth(tif):
    fire = np.random.default_rng(0).integers(0, 2**16, (3, 256), "u2")
    write_imagej(tif, RGB[..., 0], about={"spacing": 2000, "zunit": "nm"}, colormap=fire)
    assert_reads(tif, RGB[..., 0])


def write_unlabelled(kind, path):
    match kind:
        case "tifffile":
            tifffile.imwrite(path, GREY, resolution=(72, 72))
        case "page by page":
            for plane in GREY:
                tifffile.imwrite(path, plane, append=True, compression="zlib")
        case "Pillow":
            first, *rest = map(Image.fromarray, GREY)
            first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")
        case "tiles in depth":
            tifffile.imwrite(path, GREY, tile=(16, 16, 16), volumetric=True, compression="zlib")
        case "time":
            tifffile.imwrite(path, GREY, imagej=True, metadata={"axes": "TYX"})


@pytest.mark.parametrize("kind", ["tifffile", "page by page", "Pillow", "tiles in depth", "time"])
def test_pages_that_are_not_declared_as_depth_need_the_option(tif, kind):
    write_unlabelled(kind, tif)
    if kind != "tiles in depth":
        with pytest.raises(ValueError, match="--volume"):
            load(tif)
    assert_reads(tif, GREY, None, volume=True)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {"photometric": "rgb"}])
def test_the_option_overrules_a_writer_that_took_planes_for_channels(tif, options):
    tifffile.imwrite(tif, GREY[:3], **{"photometric": "minisblack"} | options)
    assert load(tif)[0].shape == (30, 40, 3)
    assert_array_equal(load(tif, volume=True)[0][..., 0], GREY[:3])


def test_unnamed_channels_of_a_stack(tif):
    tifffile.imwrite(tif, arranged(BANDS, "ZCYX"))
    with pytest.raises(ValueError, match="--channel-axis"):
        load(tif, volume=True)
    assert_reads(tif, BANDS, None, volume=True, channel_axis=1)


@pytest.mark.parametrize("write", [write_ome_tiff, write_imagej, write_ome_zarr, write_nifti])
def test_a_volume_over_time_is_refused(tmp_path, write):
    path = tmp_path / ("a.nii" if write is write_nifti else "a")
    if write is write_nifti:
        write(path, BANDS, "XYZC")
    elif write is write_ome_zarr:
        write(path, GREY, "TZYX")
        zarr.open_array(f"{path}/s0", mode="r+").resize((2, *GREY.shape))
    else:
        kind = {"ome": True} if write is write_ome_tiff else {"imagej": True}
        tifffile.imwrite(path, arranged(BANDS, "CZYX"), metadata={"axes": "TZYX"}, **kind)
    for volume in (False, True):
        with pytest.raises(ValueError, match="each time point"):
            load(path, volume=volume)


def test_transparent_voxels_are_left_out(tif):
    four = np.concatenate([RGB, BALL[..., None] * np.uint8(255)], -1)
    write_ome_tiff(tif, four, "ZYXS", photometric="rgb", extrasamples=["unassalpha"])
    for lazy in (False, True):
        pixels, mask = load(tif, lazy)
        assert_array_equal(pixels, RGB)
        assert_array_equal(mask, BALL)


def test_a_depth_that_is_missing_is_asked_for(tif):
    write_ome_tiff(tif, GREY, sizes={"X": 0.25, "Y": 0.25})
    picture = read(tif, Reading())
    with pytest.raises(ValueError, match="--spacing"):
        picture.with_spacing(None)
    assert picture.with_spacing((8, 1, 1)).grid.lengths == (2, 0.25, 0.25)


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("axes", ["XYZ", "XYZT", "XYZTC"])
def test_nifti_under_any_name(tmp_path, kind, name, axes):
    write_nifti(tmp_path / name, pixels_for(axes), axes, kind)
    assert_reads((tmp_path / name).rename(tmp_path / "scan"), pixels_for(axes))


def test_the_fourth_axis_of_a_nifti_may_be_named_as_bands(tmp_path):
    write_nifti(tmp_path / "a.nii", BANDS, "XYZC")
    for axis in (3, -1):
        assert_reads(tmp_path / "a.nii", BANDS, channel_axis=axis)


def test_a_niftis_scaling_byte_order_and_stale_zooms(tmp_path):
    image = nibabel.Nifti1Image(GREY.T, AFFINE, nibabel.Nifti1Header(endianness=">"), dtype="i2")
    image.header.set_slope_inter(-0.5, 1024)
    image.header["pixdim"][1:4] = 1
    image.to_filename(tmp_path / "a.nii")
    assert_reads(tmp_path / "a.nii", 1024 - GREY / 2)


def test_a_nifti_in_colour(tmp_path):
    write_nifti(tmp_path / "a.nii", RGB.view([(band, "u1") for band in "RGB"])[..., 0])
    assert_reads(tmp_path / "a.nii", RGB)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("axes", ["ZYX", "TCZYX", "ZYXC"])
def test_ome_zarr_and_its_lower_levels(tmp_path, version, axes):
    write_ome_zarr(path := tmp_path / "a.zarr", pixels_for(axes), axes, version)
    assert_reads(path, pixels_for(axes))
    assert_reads(path / "s1", pixels_for(axes)[:, ::2, ::2], (2, 1, 0.5))
    assert_allclose(read(path, Reading()).grid.origin, (10, -20, 30))
    if axes == "ZYX":
        assert load(path / "s0", channel_axis=0)[0].shape == (30, 40, 12)


@pytest.mark.parametrize("save", [np.save, zarr.save_array])
def test_bare_arrays_need_the_option(tmp_path, save):
    for name, stored, expected, axis in [
        ("grey", np.asfortranarray(GREY), GREY, None),
        ("last", BANDS, BANDS, None),
        ("first", arranged(BANDS, "TCZYX"), BANDS, 0),
    ]:
        save(str(path := tmp_path / f"{name}.npy"), stored)
        with pytest.raises(ValueError, match="--volume"):
            load(path, channel_axis=axis)
        assert_reads(path, expected, None, volume=True, channel_axis=axis)


def test_an_axis_named_z_is_depth(tmp_path):
    arrays = {"grey": (("z", "y", "x"), GREY), "two": (("z", "y", "x", "c"), BANDS)}
    xarray.Dataset(arrays).transpose("c", ...).to_zarr(tmp_path / "a.zarr", consolidated=False)
    assert_reads(tmp_path / "a.zarr/grey", GREY, None)
    assert_reads(tmp_path / "a.zarr/two", BANDS, None)


@either_way
@pytest.mark.parametrize("kept", [0.02, 0.6, 0.999])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "imagej", "ome"])
def test_a_truncated_volume_is_refused(tmp_path, name, kept, lazy):
    path = tmp_path / name
    {"imagej": write_imagej, "ome": write_ome_tiff}.get(name, write_nifti)(path, GREY)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"truncated|damaged"):
        load(path, lazy)


def test_a_nifti_must_pass_its_checksum(tmp_path):
    packed = bytearray(gzip.compress(write_nifti(tmp_path / "a.nii", GREY).to_bytes(), 0))
    packed[9000] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(packed)
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "a.nii.gz")


@either_way
def test_a_huge_volume_is_refused_before_decoding(tmp_path, lazy):
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 2000, 1000))
    with gzip.open(tmp_path / "a.nii.gz", "wb") as file:
        header.write_to(file)
    with pytest.raises(ValueError, match="declares 3,000 x 2,000 x 1,000 pixels"):
        load(tmp_path / "a.nii.gz", lazy, limit=Limit())


@pytest.mark.parametrize(
    ("write", "spacing"),
    [
        (lambda path: tifffile.imwrite(path, GREY[0], resolution=(200, 100)), (1 / 100, 1 / 200)),
        (lambda path: tifffile.imwrite(path, GREY[0], resolution=(300, 301)), None),
        (
            lambda path: tifffile.imwrite(
                path, GREY[0], resolution=(200, 100), extratags=[(0x0112, "H", 1, 6)]
            ),
            (1 / 200, 1 / 100),
        ),
        (lambda path: write_ome_tiff(path, BANDS[:1], "ZCYX"), SPACING[1:]),
        (lambda path: write_imagej(path, GREY[:1]), SPACING[1:]),
        (lambda path: write_ome_zarr(path, GREY[:1]), SPACING[1:]),
        (lambda path: write_nifti(path, GREY[:1]), SPACING[1:]),
        (
            lambda path: write_geotiff(
                path, RGB[0], transform=rasterio.Affine(10, 0, 0, 0, -30, 0)
            ).close(),
            (30, 10),
        ),
    ],
)
def test_an_image_has_a_spacing_where_its_pixels_are_not_square(tmp_path, write, spacing):
    write(tmp_path / "a.nii")
    picture = read(tmp_path / "a.nii", Reading())
    assert not picture.is_volume
    assert picture.grid.spacing == (spacing and pytest.approx(spacing))
