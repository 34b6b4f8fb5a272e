"""TIFFs as GDAL, ImageJ, Bio-Formats and slide scanners write them."""

import http.server
import sys
import threading

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from bass_rs.cli._picture import Reading
from tests.helpers.reading import difference, either_way, load, read, write_geotiff

Y, X = np.indices((96, 128))
GAP = Y < 32
ALPHA = np.where(GAP, 0, 255).astype("u1")
RGB = np.dstack([2 * X, 2 * Y, (X // 32 + Y // 32) % 2 * 200]).astype("u1")
COLOURS = np.array([(255, 0, 0), (0, 255, 0), (255, 255, 0), (0, 0, 255), (9, 9, 9)], "u1")
TILES = {"tiled": True, "blockxsize": 32, "blockysize": 32}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def write_with_gap(kind, path):
    """Return the values that count."""
    ramp, classes = (100 + X + Y)[..., None], (X // 32 + 1).astype("u1")

    def palette(indices, **options):
        size = {"height": 96, "width": 128, "count": len(indices), "dtype": "uint8"}
        with rasterio.open(path, "w", "GTiff", **size, photometric="palette", **options) as file:
            file.write_colormap(1, dict(enumerate(map(tuple, COLOURS))))
            file.write(np.stack(indices))
        return COLOURS[classes]

    def filled(dtype, nodata, **options):
        values = np.where(GAP[..., None], nodata, ramp).astype(dtype)
        write_geotiff(path, values, nodata=nodata, **options).close()
        return values

    match kind:
        case "palette, nodata":
            return palette([classes * ~GAP], nodata=0)
        case "palette, alpha":
            return palette([classes, ALPHA], alpha="yes")
        case "lerc":
            return filled("f4", np.nan, compress="lerc", **TILES)
        case "sparse tiles":
            return filled("i2", 32767, sparse_ok=True, compress="deflate", **TILES)
        case "sparse strips":
            return filled("i2", 32767, sparse_ok=True, blockysize=8)
        case "white is zero, alpha":
            both = np.dstack([RGB[..., 0], ALPHA])
            tifffile.imwrite(path, both, photometric="miniswhite", extrasamples=["unassalpha"])
            return 255 - RGB[..., :1]
        case "alpha, then a band":
            extra = ["unassalpha", "unspecified"]
            five = np.dstack([RGB, ALPHA, classes])
            tifffile.imwrite(path, five, photometric="rgb", extrasamples=extra)
            return np.dstack([RGB, classes])
        case "alpha with a soft rim":
            tifffile.imwrite(path, np.dstack([RGB, np.clip((Y - 31) * 30, 0, 255).astype("u1")]))
        case "alpha in floats":
            tifffile.imwrite(path, np.dstack([RGB, ALPHA / 255]), photometric="rgb")
        case "alpha in JPEG XL":
            lossless = {"compression": "jpegxl", "compressionargs": {"lossless": True}}
            tifffile.imwrite(path, np.dstack([RGB, ALPHA]), **lossless)
        case "nodata beside an opaque alpha":
            four = np.dstack([RGB * ~GAP[..., None], ALPHA | 255])
            write_geotiff(path, four, nodata=0, photometric="rgb", alpha="yes").close()
        case "sidecar mask":
            with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), write_geotiff(path, RGB) as file:
                file.write_mask(~GAP)
        case "mask and nodata":
            with write_geotiff(path, np.where(Y[..., None] < 9, -1, ramp), nodata=-1) as file:
                file.write_mask(~GAP | (Y < 9))
            return ramp
    return RGB


@either_way
@pytest.mark.parametrize(
    "kind",
    [
        "palette, nodata",
        "palette, alpha",
        "lerc",
        "sparse tiles",
        "sparse strips",
        "white is zero, alpha",
        "alpha, then a band",
        "alpha with a soft rim",
        "alpha in floats",
        "alpha in JPEG XL",
        "nodata beside an opaque alpha",
        "sidecar mask",
        "mask and nodata",
    ],
)
def test_exactly_the_gap_is_left_out(path, kind, lazy):
    expected = write_with_gap(kind, path)
    pixels, mask = load(path, lazy)
    assert_array_equal(mask, ~GAP)
    assert_array_equal(pixels[mask], expected[mask])


@either_way
def test_a_marker_called_alpha_is_a_band(path, lazy):
    four = np.tile(np.dstack([RGB, 0 * ALPHA]).astype("u2"), (1, 20, 1))
    tifffile.imwrite(path, four)
    assert_array_equal(load(path, lazy)[0], four)
    # By itself, the first tile would pass for a mask.
    four[:9, :9, 3], four[:9, -30:, 3] = 65535, np.arange(500, 530)
    tifffile.imwrite(path, four)
    pixels, mask = load(path, lazy)
    assert_array_equal(pixels, four)
    assert mask is None


def write_picture(kind, path):
    match kind:
        case "axes YXC":
            tifffile.imwrite(path, RGB, metadata={"axes": "YXC"})
        case "YCbCr":
            Image.fromarray(RGB).convert("YCbCr").save(path, compression="tiff_lzw")
        case "CIELAB":
            Image.fromarray(RGB).convert("LAB").save(path)
        case "JPEG by band":
            write_geotiff(path, RGB, compress="jpeg", interleave="band").close()
        case "JPEG of three grey bands":
            write_geotiff(path, RGB, compress="jpeg", photometric="minisblack").close()
        case "JPEG in YCbCr":
            write_geotiff(path, RGB, compress="jpeg", photometric="ycbcr", **TILES).close()
        case "thumbnail last" | "thumbnail first":
            with tifffile.TiffWriter(path, ome=True) as file:
                if kind == "thumbnail first":
                    file.write(RGB[::8, ::8], metadata={"Name": "thumbnail"})
                file.write(RGB, subifds=1, tile=(32, 32))
                file.write(RGB[::2, ::2], subfiletype=1, tile=(32, 32))
                if kind == "thumbnail last":
                    file.write(RGB[::8, ::8], metadata={"Name": "thumbnail"})
        case codec:
            tifffile.imwrite(path, RGB, compression=codec, tile=(32, 48))


@either_way
@pytest.mark.parametrize(
    "kind",
    [
        "axes YXC",
        "YCbCr",
        "CIELAB",
        "JPEG by band",
        "JPEG of three grey bands",
        "JPEG in YCbCr",
        "thumbnail last",
        "thumbnail first",
        *["jpeg2000", "jpegxl", "jpegxr", "png", "webp", "lzma", "packbits"],
    ],
)
def test_an_ordinary_picture_is_read(path, kind, lazy):
    write_picture(kind, path)
    pixels, mask = load(path, lazy)
    assert difference(pixels, RGB) < 3
    assert mask is None


@pytest.mark.parametrize("mode", ["YCbCr", "LAB", "CMYK"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_other_colour_spaces_are_turned_upright(path, mode, orientation):
    stored = Image.fromarray(RGB)
    stored.convert(mode).save(path, compression="tiff_lzw", tiffinfo={0x0112: orientation})
    stored.getexif()[0x0112] = orientation
    assert difference(load(path)[0], np.asarray(ImageOps.exif_transpose(stored))) < 3


@pytest.mark.parametrize(("bits", "factor"), [(1, 255), (2, 85), (4, 17), (12, 1)])
def test_odd_bit_depths(path, bits, factor):
    values = (X * Y % 2**bits)[..., None].astype("u2" if bits > 8 else "u1")
    write_geotiff(path, values, nbits=bits, compress="deflate").close()
    assert_array_equal(load(path)[0], values * factor)


def test_white_is_zero_keeps_sixteen_bits(path):
    tifffile.imwrite(path, X.astype("u2"), photometric="miniswhite")
    assert_array_equal(load(path)[0][..., 0], 65535 - X)


@either_way
def test_every_channel_of_an_imagej_composite_counts(path, lazy):
    red = np.outer([257, 0, 0], np.arange(256)).astype("u2")
    about = {"axes": "CYX", "Labels": ["a", "b", "c"]}
    tifffile.imwrite(path, np.moveaxis(RGB, 2, 0), imagej=True, colormap=red, metadata=about)
    assert_array_equal(load(path, lazy)[0], RGB)
    assert [band.name for band in read(path, Reading(lazy=lazy)).bands] == ["a", "b", "c"]


@either_way
@pytest.mark.parametrize("axes", ["YXS", "SYX", "CYX"])
@pytest.mark.parametrize(
    "layout",
    [
        {"byteorder": ">"},
        {"tile": (240, 112)},
        {"tile": (240, 112), "compression": "zlib"},
        {"rowsperstrip": 100, "compression": "zlib"},
        {"rowsperstrip": 100, "compression": "jpeg2000"},
    ],
)
def test_windows_that_cut_through_blocks(path, axes, layout, lazy):
    image = np.tile(RGB, (12, 13, 1))[:1103, :1603].astype("u2")
    kind = {"metadata": {"axes": axes}, "ome": True} if axes == "CYX" else {"photometric": "rgb"}
    tifffile.imwrite(path, np.moveaxis(image, 2, 2 * (axes == "YXS")), **kind, **layout)
    assert_array_equal(load(path, lazy)[0], image)


@either_way
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_many_bands_on_the_last_axis(path, compression, lazy):
    six = np.dstack([RGB, RGB[::-1]])
    tifffile.imwrite(path, six, compression=compression, metadata={"axes": "YXC"})
    assert_array_equal(load(path, lazy)[0], six)


@either_way
def test_a_header_that_declares_more_than_the_file_holds(path, lazy):
    tifffile.imwrite(path, RGB, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(200)
    with pytest.raises(ValueError, match="holds less"):
        load(path, lazy)


@pytest.mark.parametrize("writer", ["shaped", "imagej", "ome"])
@pytest.mark.parametrize("overviews", [[], [2, 4]])
def test_a_description_that_gdal_copied_into_a_crop_is_ignored(path, writer, overviews):
    tifffile.imwrite(path, RGB, **{writer: True})
    with rasterio.open(path) as original:
        tags = original.tags()
    with write_geotiff(path, RGB[:50, :70], nodata=7 if writer == "ome" else None) as crop:
        crop.update_tags(**tags)
        crop.build_overviews(overviews)
    assert_array_equal(load(path)[0], RGB[:50, :70])


@either_way
@pytest.mark.parametrize("writer", ["shaped", "imagej"])
def test_channels_that_follow_the_only_page(path, writer, lazy):
    about = {writer: True, "metadata": {"axes": "CYX"}, "photometric": "minisblack"}
    tifffile.imwrite(path, np.moveaxis(RGB, 2, 0), truncate=True, **about)
    assert_array_equal(load(path, lazy)[0], RGB)


def test_two_images_of_an_ome_tiff_are_a_stack(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(RGB)
        file.write(RGB[::2, ::2])
    with pytest.raises(ValueError, match="multi-page stack"):
        load(path)


@either_way
def test_an_aperio_slide_is_read_without_its_label(path, lazy):
    about = {"metadata": None, "description": "Aperio Image Library v12\n128x96|AppMag = 20"}
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, tile=(32, 32), compression="jpeg", **about)
        file.write(RGB[::4, ::4], **about)
        file.write(RGB[:9, :9], subfiletype=1, metadata=None, description="Aperio\nlabel 9x9")
    assert difference(load(path, lazy)[0], RGB) < 3


@either_way
def test_a_leica_slide_is_its_scanned_areas_and_not_its_overview(path, lazy):
    def image(page, shape, scale, left, top):
        return f"""<image><pixels>
            <dimension sizeX="{shape[1]}" sizeY="{shape[0]}" r="0" ifd="{page}"/>
            </pixels><view sizeX="{shape[1] * scale}" sizeY="{shape[0] * scale}"
            offsetX="{left}" offsetY="{top}"/><scanSettings>
            <objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>
            <illuminationSource>brightfield</illuminationSource></illuminationSettings>
            </scanSettings></image>"""

    areas = image(1, RGB.shape, 10, 500, 700) + image(2, RGB.shape, 10, 1980, 700)
    about = f"""<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="6400" sizeY="3200">{image(0, (32, 64), 100, 0, 0)}{areas}</collection>
        </scn>"""
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for pixels in (RGB[:32, :64], RGB, RGB[::-1]):
            file.write(pixels, tile=(32, 32), description=about, metadata=None)
    pixels, mask = load(path, lazy)
    assert_array_equal(mask, np.hstack([X >= 0, X[:, :20] < 0, X >= 0]))
    assert_array_equal(pixels[:, :128], RGB)
    assert_array_equal(pixels[:, 148:], RGB[::-1])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
@either_way
@pytest.mark.parametrize("name", ["zip:a", "a::b", "GTIFF_DIR:1:a", "a!b?c=*", "caf\udce9"])
def test_a_name_is_only_a_name(path, monkeypatch, name, lazy):
    write_with_gap("sidecar mask", path)
    monkeypatch.chdir(path.parent)
    for ending in (".tif", ".tif.msk"):
        path.with_suffix(ending).rename(name + ending)
    assert_array_equal(load(type(path)(f"{name}.tif"), lazy)[1], ~GAP)


@pytest.fixture
def server():
    """A server on loopback that notes who calls."""

    class Noting(http.server.BaseHTTPRequestHandler):
        def parse_request(self):
            listener.calls.append(self.raw_requestline)
            return False

    with http.server.HTTPServer(("127.0.0.1", 0), Noting) as listener:
        listener.calls = []
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        yield listener
        listener.shutdown()


@pytest.mark.parametrize(
    "where", ["a.tif", "a.tif.msk", "a.tif.OVR", "a.aux", "a.tif.aux.xml", "tag"]
)
def test_no_file_leads_to_another_or_to_a_url(path, server, where):
    url = f"/vsicurl/http://127.0.0.1:{server.server_port}/b.tif"
    virtual = f"""<VRTDataset rasterXSize="128" rasterYSize="96">
        <Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>
        <VRTRasterBand dataType="Byte" band="1"><SimpleSource><SourceFilename>{url}</SourceFilename>
        </SimpleSource></VRTRasterBand></VRTDataset>"""
    pointer = f"""<PAMDataset><Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{url}</MDI>
        </Metadata></PAMDataset>"""
    tag = f'<GDALMetadata><Item name="OVERVIEW_FILE" domain="OVERVIEWS">{url}</Item></GDALMetadata>'
    tifffile.imwrite(path, RGB, extratags=[(42112, "s", 0, tag)] if where == "tag" else [])
    content = {"a.tif.aux.xml": pointer, "a.aux": "EHFA_HEADER_TAG" + virtual}.get(where, virtual)
    (path.parent / where).write_text(content)
    with pytest.raises(ValueError, match=r"sidecar|another file|not an image"):
        load(path)
    assert not server.calls
