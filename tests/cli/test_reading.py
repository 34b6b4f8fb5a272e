"""Files as people have them give the pixels that a viewer shows, or an error that says why not."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import pyvips
import rasterio
import tifffile
import xarray
import zarr
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps, PngImagePlugin

from bass_rs.cli._picture import Reading
from tests.helpers.reading import difference, either_way, load, read, write_geotiff


@pytest.fixture(scope="module")
def bands():
    return np.random.default_rng(0).random((80, 112, 6), np.float32)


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
    pixels = read(tmp_path / "a.tif", Reading(lazy=True)).pixels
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


def jpeg_with(oddity, rgb):
    Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG")
    data = bytearray(file.getvalue())
    scan, tables = data.index(b"\xff\xda"), data.index(b"\xff\xdb")
    match oddity:
        case "an odd scan header":
            data[scan + int.from_bytes(data[scan + 2 : scan + 4], "big")] = 0
        case "padding in the header":
            data[tables:tables] = bytes(3)
        case "padding at the end":
            data[-2:-2] = bytes(300)
        case "an unknown version":
            data[data.index(b"JFIF") + 5] = 7
        case "a video appended":
            data += b"ftypmp42" * 99
    return data, np.asarray(Image.open(file))


@pytest.mark.parametrize(
    "oddity",
    [
        "an odd scan header",
        "padding in the header",
        "padding at the end",
        "an unknown version",
        "a video appended",
    ],
)
def test_a_harmless_oddity_of_a_jpeg_is_no_damage_and_hides_no_truncation(tmp_path, rgb, oddity):
    data, expected = jpeg_with(oddity, rgb)
    (path := tmp_path / "a.jpg").write_bytes(data)
    assert difference(load(path)[0], expected) < 0.5
    path.write_bytes(data[:1500])
    with pytest.raises(ValueError, match="premature end"):
        load(path)


def test_the_warning_of_one_jpeg_does_not_excuse_the_next(tmp_path, rgb):
    (path := tmp_path / "a.jpg").write_bytes(jpeg_with("an odd scan header", rgb)[0])
    load(path)
    path.write_bytes(jpeg_with(None, rgb)[0][:1500] + b"\xff\xd9")
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_netpbm_header_may_have_comments_anywhere(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5\n# a\n\n# b\n2 # c\n1\n255\n\1\2")
    assert load(tmp_path / "a.pgm")[0].tolist() == [[[1], [2]]]


def test_ultra_hdr_gives_its_ordinary_picture(tmp_path, rgb):
    bright = np.dstack([rgb / 64, np.ones(rgb.shape[:2])]).astype("f2")
    (path := tmp_path / "a.jpg").write_bytes(imagecodecs.ultrahdr_encode(bright))
    assert difference(load(path)[0], np.asarray(Image.open(path))) < 0.5


def test_long_notes_in_a_png(tmp_path, rgb):
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", f"<x>{'note ' * 400_000}</x>", zip=True)
    Image.fromarray(rgb).save(tmp_path / "a.png", pnginfo=notes)
    assert_array_equal(load(tmp_path / "a.png")[0], rgb)


@pytest.mark.parametrize("kind", ["P2", "P3", "P5", "P6"])
@pytest.mark.parametrize("white", [15, 255, 1023, 65535])
def test_netpbm_keeps_its_bits(tmp_path, kind, white):
    values = np.random.default_rng(0).integers(0, white, (5, 7, 3 if kind in "P3 P6" else 1))
    binary = values.astype(">u2" if white > 255 else "u1").tobytes()
    body = " ".join(map(str, values.flat)).encode() if kind in "P2 P3" else binary
    (path := tmp_path / "a.pnm").write_bytes(f"{kind}\n# a note\n7 5\n{white}\n".encode() + body)
    assert_array_equal(load(path)[0], values * 17 if white == 15 else values)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match="truncated"):
        load(path)


@either_way
@pytest.mark.parametrize("version", [2, 3] if zarr.__version__ >= "3" else [2])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_xarrays_zarr_has_nodata_and_named_axes(tmp_path, bands, version, dtype, lazy):
    values = np.where(bands > 0.99, np.nan, np.rint(bands * 99))
    scene = xarray.Dataset({"a": (("y", "x", "band"), values)}).transpose("band", "y", "x")
    encoding = {"a": {"dtype": dtype, "_FillValue": -9999}}
    scene.to_zarr(tmp_path / "x.zarr", encoding=encoding, consolidated=False, zarr_format=version)
    pixels, mask = load(tmp_path / "x.zarr/a", lazy)
    assert_array_equal(pixels, np.nan_to_num(values, nan=-9999))
    assert_array_equal(mask, (bands <= 0.99).all(2))


def test_the_default_fill_of_a_zarr_array_is_data(tmp_path):
    stored = zarr.open_array(str(tmp_path / "a.zarr"), mode="w", shape=(9, 9), dtype="u2")
    stored.attrs["_ARRAY_DIMENSIONS"] = ["y", "x"]
    assert load(tmp_path / "a.zarr")[1] is None


def write_ome_zarr(path, planes, version):
    axes = [
        {"name": name, "type": "channel" if name == "ch" else "space"}
        for name in ("t", "ch", "z", "y", "x")
    ]
    axes = {"0.2": {}, "0.3": {"axes": list("tczyx")}}.get(version, {"axes": axes})
    about = {
        "multiscales": [{"datasets": [{"path": "full"}, {"path": "0"}], **axes}],
        "omero": {"channels": [{"label": f"dye {band}"} for band in range(planes.shape[1])]},
    }
    group = zarr.open_group(str(path), mode="w")
    group.attrs.update({"ome": about} if version == "0.5" else about)
    zarr.save_array(str(path / "full"), planes)
    zarr.save_array(str(path / "0"), planes[..., ::2, ::2])


@either_way
@pytest.mark.parametrize("version", ["0.2", "0.3", "0.4", "0.5"])
def test_an_ome_zarr_group_opens_by_its_metadata(tmp_path, bands, version, lazy):
    planes, path = np.moveaxis(bands, 2, 0), tmp_path / "a.zarr"
    zarr.open_group(str(path), mode="w").attrs["bioformats2raw.layout"] = 3
    write_ome_zarr(path / "0", planes[None, :, None], version)
    for group in (path, path / "0"):
        assert_array_equal(load(group, lazy)[0], bands)
    assert read(path, Reading(lazy=lazy)).bands[5].name == "dye 5"
    write_ome_zarr(path / "1", planes[None, None, :3], version)
    with pytest.raises(ValueError, match="several images"):
        load(path, lazy)
    assert_array_equal(load(path / "1", lazy)[0], planes[:3, ..., None])
