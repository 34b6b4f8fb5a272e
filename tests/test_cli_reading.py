"""Files as people have them give the pixels that a viewer shows, or an error that says why not."""

import struct
import zlib

import numpy as np
import pytest
import pyvips
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from bass_rs.cli._picture import Limit
from bass_rs.cli._read import read

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
either_way = pytest.mark.parametrize("lazy", [False, True])


@pytest.fixture(scope="module")
def rgb(photograph):
    return photograph[20:100, 60:172].copy()


@pytest.fixture(scope="module")
def bands():
    return np.random.default_rng(0).random((80, 112, 6), np.float32)


def load(path, lazy=False, channel_axis=None):
    picture = read(path, Limit(), channel_axis, lazy)
    return np.asarray(picture.pixels), None if picture.mask is None else np.asarray(picture.mask)


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


def write_geotiff(path, pixels, **options):
    height, width, count = pixels.shape
    size = {"height": height, "width": width, "count": count, "dtype": pixels.dtype}
    file = rasterio.open(path, "w", driver="GTiff", **size, **options)
    file.write(np.moveaxis(pixels, 2, 0))
    return file


@pytest.mark.parametrize("suffix", ["png", "webp", "bmp", "ppm", "tif"])
def test_lossless_formats_are_exact_under_any_name(tmp_path, rgb, suffix):
    Image.fromarray(rgb).save(tmp_path / f"a.{suffix}", lossless=True)
    path = (tmp_path / f"a.{suffix}").rename(tmp_path / "été [page=2].JPG")
    pixels, mask = load(path)
    assert_array_equal(pixels, rgb)
    assert mask is None


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied(tmp_path, rgb, suffix, orientation):
    path, stored = tmp_path / f"a.{suffix}", Image.fromarray(rgb)
    stored.getexif()[0x0112] = orientation
    if suffix == "tif":
        tifffile.imwrite(path, rgb, extratags=[(0x0112, "H", 1, orientation)])
    else:
        stored.save(path, exif=stored.getexif(), quality=98, subsampling=0)
    assert difference(load(path)[0], np.asarray(ImageOps.exif_transpose(stored))) < 3


@pytest.mark.parametrize(("suffix", "options"), [("jpg", {"quality": 98}), ("tif", {})])
def test_cmyk_becomes_rgb(tmp_path, rgb, suffix, options):
    Image.fromarray(rgb).convert("CMYK").save(tmp_path / f"a.{suffix}", **options)
    pixels, mask = load(tmp_path / f"a.{suffix}")
    assert difference(pixels, rgb) < 2
    assert mask is None


def test_cmyk_follows_its_profile(tmp_path, rgb):
    separated = pyvips.Image.new_from_array(rgb, interpretation="srgb").icc_transform("cmyk")
    separated.write_to_file(str(tmp_path / "a.jpg"), Q=98)
    assert difference(load(tmp_path / "a.jpg")[0], rgb) < 10


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@either_way
def test_a_palette_gives_its_colours(tmp_path, rgb, suffix, lazy):
    indexed = Image.fromarray(rgb).quantize(40)
    indexed.save(tmp_path / f"a.{suffix}")
    assert_array_equal(load(tmp_path / f"a.{suffix}", lazy)[0], indexed.convert("RGB"))


@pytest.mark.parametrize("count", [1, 3])
def test_sixteen_bit_png_keeps_its_low_bits(tmp_path, rgb, count):
    deep = rgb[..., :count].astype(np.uint16) + 1000
    kind = "rgb16" if count == 3 else "grey16"
    pyvips.Image.new_from_array(deep, interpretation=kind).write_to_file(str(tmp_path / "a.png"))
    assert_array_equal(load(tmp_path / "a.png")[0], deep)


@pytest.mark.parametrize("suffix", ["png", "tif", "pbm"])
def test_one_bit_images(tmp_path, rgb, suffix):
    Image.fromarray(rgb[..., 0] > 128).save(tmp_path / f"a.{suffix}")
    assert_array_equal(load(tmp_path / f"a.{suffix}")[0] != 0, rgb[..., :1] > 128)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("LA", "png"), ("RGBA", "webp"), ("RGBA", "tif"), ("LA", "tif")],
)
def test_transparent_pixels_are_left_out(tmp_path, rgb, mode, suffix):
    visible = rgb[..., 1] > 90
    image = Image.fromarray(rgb).convert(mode)
    image.putalpha(Image.fromarray(visible * np.uint8(255)))
    image.save(tmp_path / f"a.{suffix}", lossless=True)
    pixels, mask = load(tmp_path / f"a.{suffix}")
    assert_array_equal(mask, visible)
    assert_array_equal(pixels[visible], np.asarray(image)[visible][:, :-1])


def test_a_transparent_palette_entry_is_left_out(tmp_path, rgb):
    indexed = Image.fromarray(rgb).quantize(8)
    indexed.save(tmp_path / "a.png", transparency=3)
    assert_array_equal(load(tmp_path / "a.png")[1], np.asarray(indexed) != 3)


def test_infrared_marked_as_alpha_stays_a_band(tmp_path, rgb):
    four = np.dstack([rgb, rgb[::-1, :, 0] | 1])
    tifffile.imwrite(tmp_path / "a.tif", four, extrasamples=["unassalpha"])
    assert_array_equal(load(tmp_path / "a.tif")[0], four)


@either_way
@pytest.mark.parametrize(
    "options",
    [
        {"interleave": "pixel", "compress": "lzw", "predictor": 3},
        {"interleave": "band", "compress": "deflate"},
        {"tiled": True, "blockxsize": 32, "blockysize": 32, "bigtiff": "yes"},
    ],
)
def test_geotiff_with_overviews_and_nodata(tmp_path, bands, options, lazy):
    data = np.where(bands > 0.99, np.float32(-3.4e38), bands)
    with write_geotiff(tmp_path / "a.tif", data, nodata=-3.4e38, **options) as file:
        file.build_overviews([2, 4])
    pixels, mask = load(tmp_path / "a.tif", lazy)
    assert_array_equal(pixels, data)
    assert_array_equal(mask, (bands <= 0.99).all(2))


@either_way
def test_geotiff_with_a_mask_page(tmp_path, rgb, lazy):
    visible = rgb[..., 1] > 90
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), write_geotiff(tmp_path / "a.tif", rgb) as file:
        file.write_mask(visible)
        file.build_overviews([2])
    assert_array_equal(load(tmp_path / "a.tif", lazy)[1], visible)


def test_a_saturated_colour_is_not_nodata(tmp_path):
    colours = np.array([[[255, 0, 0], [0, 0, 0]]], np.uint8)
    write_geotiff(tmp_path / "a.tif", colours, nodata=0).close()
    assert load(tmp_path / "a.tif")[1].tolist() == [[True, False]]


@either_way
def test_channels_of_an_ome_tiff_are_bands(tmp_path, bands, lazy):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.moveaxis(bands, 2, 0), metadata={"axes": "CYX"})
    assert_array_equal(load(tmp_path / "a.ome.tif", lazy)[0], bands)


@either_way
@pytest.mark.parametrize("shape", [(1, 40, 48), (40, 48, 1), (1, 48), (40, 1), (1, 1)])
def test_axes_of_length_one(tmp_path, shape, lazy):
    data = np.arange(np.prod(shape), dtype=np.uint16).reshape(shape)
    tifffile.imwrite(tmp_path / "a.tif", data)
    expected = data.reshape(40, 48, 1) if len(shape) == 3 else data[..., None]
    assert_array_equal(load(tmp_path / "a.tif", lazy)[0], expected)


@either_way
def test_jpeg_in_a_tiled_pyramid(tmp_path, rgb, lazy):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(rgb, tile=(32, 32), compression="jpeg", subifds=1)
        tiff.write(rgb[::2, ::2], tile=(32, 32), compression="jpeg", subfiletype=1)
    assert difference(load(tmp_path / "a.tif", lazy)[0], rgb) < 5


@either_way
@pytest.mark.parametrize("name", ["a.npy", "a.zarr"])
def test_arrays_need_their_channel_axis_named(tmp_path, bands, name, lazy):
    save = np.save if name.endswith("npy") else zarr.save_array
    save(str(tmp_path / name), np.moveaxis(bands, 2, 0))
    assert_array_equal(load(tmp_path / name, lazy, channel_axis=0)[0], bands)
    with pytest.raises(ValueError, match="--channel-axis"):
        load(tmp_path / name, lazy)


@either_way
def test_ome_zarr_is_a_picture_or_a_stack(tmp_path, bands, lazy):
    planes = np.moveaxis(bands, 2, 0)
    zarr.save_array(str(tmp_path / "a.zarr"), planes[None, :, None])
    assert_array_equal(load(tmp_path / "a.zarr", lazy, channel_axis=0)[0], bands)
    zarr.save_array(str(tmp_path / "b.zarr"), planes.reshape(1, 3, 2, 80, 112))
    with pytest.raises(ValueError, match="multi-page stack"):
        load(tmp_path / "b.zarr", lazy, channel_axis=0)


def test_a_tiff_of_one_strip_is_read_in_parts(tmp_path, rgb):
    grey = np.tile(rgb[..., 0], (20, 10)).astype(">u2")
    tifffile.imwrite(tmp_path / "a.tif", grey)
    pixels = read(tmp_path / "a.tif", Limit(), None, lazy=True).pixels
    assert pixels.chunksize == (1024, 1024, 1)
    assert_array_equal(pixels[..., 0], grey)


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]))
    with pytest.raises(ValueError, match="objects"):
        load(tmp_path / "a.npy")


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp"])
@pytest.mark.parametrize("count", [2, 3])
def test_stacks_are_refused(tmp_path, rgb, suffix, count):
    first, *rest = (Image.fromarray(rgb[..., band]) for band in range(count))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest)
    with pytest.raises(ValueError, match="multi-page stack"):
        load(tmp_path / f"a.{suffix}")


@pytest.mark.parametrize("step", [2, 7])
def test_pages_of_different_sizes_are_a_stack(tmp_path, rgb, step):
    second = Image.fromarray(rgb[::step, ::step])
    Image.fromarray(rgb).save(tmp_path / "a.tif", save_all=True, append_images=[second])
    with pytest.raises(ValueError, match="multi-page stack"):
        load(tmp_path / "a.tif")


def test_a_stack_cut_after_its_first_page_is_not_read(tmp_path, rgb):
    path, page = tmp_path / "a.tif", Image.fromarray(rgb)
    page.save(path, save_all=True, append_images=[page])
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[1].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def declare_size(path, side):
    """Write a file of a few bytes whose header claims `side` x `side` pixels."""
    if path.suffix == ".zarr":
        return zarr.open_array(str(path), mode="w", shape=(side, side), dtype="u1", chunks=1024)
    Image.new("L", (8, 8)).save(path)
    data = bytearray(path.read_bytes())
    if path.suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif path.suffix == ".jpg":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif path.suffix == ".bmp":
        struct.pack_into("<ii", data, 18, side, side)
    path.write_bytes(data)
    if path.suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages[0].tags[tag].overwrite(side)


@pytest.mark.parametrize(
    ("suffix", "side"),
    [("png", 200_000), ("jpg", 65_000), ("bmp", 200_000), ("tif", 200_000), ("zarr", 200_000)],
)
def test_a_huge_declared_size_is_refused_before_decoding(tmp_path, suffix, side):
    declare_size(tmp_path / f"a.{suffix}", side)
    with pytest.raises(ValueError, match=f"declares {side:,} x {side:,} pixels.*--max-megapixels"):
        load(tmp_path / f"a.{suffix}")


def test_a_huge_declared_block_is_refused_in_tiles_too(tmp_path):
    declare_size(tmp_path / "a.tif", 200_000)
    zarr.open_array(str(tmp_path / "a.zarr"), mode="w", shape=(9, 9), chunks=10**6, dtype="u1")
    for name in ("a.tif", "a.zarr"):
        with pytest.raises(ValueError, match="declares a block"):
            load(tmp_path / name, lazy=True)
