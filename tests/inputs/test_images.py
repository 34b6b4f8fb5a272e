"""What counts as an image and a mask, and that every layout is read alike."""

import tracemalloc

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from skimage.color import rgb2lab

import bass_rs
from bass_rs._inputs.images import read_image

DTYPES = ["?", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "g"]


def features(image, mask=None, channel_axis="auto"):
    return read_image(image, mask, channel_axis).features(None).to_array()


def assert_same(found, expected):
    assert found.shape == expected.shape
    np.testing.assert_array_equal(found, expected)


def layouts(array):
    """Equal arrays that lie differently in memory."""
    yield np.asfortranarray(array)
    yield array.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    yield array.transpose(0, 2, 1).copy().transpose(0, 2, 1)
    yield array.astype(array.dtype.newbyteorder())
    yield np.pad(array, 1)[1:-1, 1:-1, 1:-1]
    for axis in (0, 1, 2, (0, 1, 2)):
        yield np.flip(np.flip(array, axis).copy(), axis)
    yield np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    yield records["value"]


def test_eight_bit_colour_is_cielab(photograph):
    np.testing.assert_allclose(features(photograph), rgb2lab(photograph), atol=0.05)


@pytest.mark.parametrize("bands", [1, 2, 3, 4, 7])
@pytest.mark.parametrize("dtype", DTYPES)
def test_layout_changes_nothing(dtype, bands):
    rng = np.random.default_rng(bands)
    for shape in [(9, 270), (40, 1), (1, 1)]:
        array = rng.integers(0, 2 if dtype == "?" else 120, (*shape, bands)).astype(dtype)
        if array.dtype.kind == "f":
            array[rng.random(array.shape) < 0.002] = np.nan
        expected = features(array, channel_axis=-1)
        for other in layouts(array):
            assert_same(features(other, channel_axis=-1), expected)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_one_band_is_a_linear_function_of_its_values(dtype):
    if np.dtype(dtype).kind == "f":
        values = np.linspace(-1.5e-4, 3e-4, 900).astype(dtype)  # Denormal in half precision.
    else:
        info = np.iinfo(dtype)
        values = np.array([info.min + (info.max - info.min) * i // 899 for i in range(900)], dtype)
    exact = values.astype(float)
    expected = (exact - exact.mean()) / exact.std()
    found = features(values.reshape(30, 30)).ravel()
    np.testing.assert_allclose((found - found.mean()) / found.std(), expected, atol=2e-3)


def test_a_broadcast_array_is_read_as_its_copy(photograph):
    for view in (photograph[:1], photograph[:, :1], photograph[..., :1]):
        spread = np.broadcast_to(view / 7, photograph.shape)
        assert_same(features(spread), features(spread.copy()))


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f4"])
def test_nothing_image_sized_is_copied(dtype):
    array, mask = np.ones((3, 600, 600), dtype)[:, ::-1], np.tri(600, dtype=bool)
    tracemalloc.start()
    image = read_image(array, mask, 0)
    image.features(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(image.pixels, array)
    assert peak < mask.size / 4


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -2, -3, np.int64(0)])
def test_channel_axis_may_be_any_axis(photograph, axis):
    assert_same(read_image(np.moveaxis(photograph, 2, axis), None, axis).pixels, photograph)


@pytest.mark.parametrize("axis", ["auto", None])
def test_grey_needs_no_flag(axis):
    assert read_image([[1, 2, 3], [4, 5, 6]], None, axis).pixels.shape == (2, 3, 1)


@pytest.mark.parametrize(
    ("shape", "axis", "kind"),
    [
        ((3, 8, 8), "auto", ValueError),
        ((8, 8, 5), "auto", ValueError),
        ((2, 8, 8, 3), None, ValueError),
        ((2, 8, 8, 5), "auto", ValueError),
        ((8, 8, 3), 3, ValueError),
        ((8, 8, 3), "last", ValueError),
        ((8, 8, 3), True, TypeError),
        ((8, 8, 3), 2.0, TypeError),
        ((8, 8), -1, ValueError),
        ((8,), "auto", ValueError),
        ((1, 1, 3, 8, 8), 1, ValueError),
    ],
)
def test_unclear_axes_are_refused(shape, axis, kind):
    with pytest.raises(kind, match="channel_axis"):
        read_image(np.zeros(shape), None, axis)


@pytest.mark.parametrize(
    "value",
    [None, "photo.jpg", {}, 3, [], [[1, 2], [3]], [["a"]], [[1j]], np.zeros((2, 2), "M8[s]")],
    ids=repr,
)
def test_what_is_no_image_is_refused(value):
    with pytest.raises((TypeError, ValueError), match=r"^image"):
        read_image(value)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((200_000, 200_000, 3), "2,147,483,647 pixels"),
        ((1, 2**24 + 1, 1), "a side"),
        ((2, 2, 4097), "bands"),
        ((30_000, 30_000, 200), "values"),
        ((0, 5, 3), "at least one"),
        ((5, 5, 0), "at least one"),
    ],
)
def test_limits_are_checked_before_anything_is_read(shape, cause):
    class Lazy:
        def __array__(self, *args, **kwargs):
            pytest.fail("the array was loaded")

    lazy = Lazy()
    lazy.shape = shape
    huge = np.broadcast_to(np.longdouble(0), shape)
    for image in (lazy, huge, list(huge) or huge):
        with pytest.raises(ValueError, match=cause):
            read_image(image, None, -1)


@pytest.mark.skipif(np.finfo("g").max == np.finfo("d").max, reason="no wider float here")
def test_long_doubles_out_of_range_are_not_taken_for_missing():
    with pytest.raises(ValueError, match="float64"):
        read_image(np.full((2, 2), np.finfo("g").max))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "RGBa", "RGBX", "P", "PA", "CMYK", "YCbCr", "HSV"])
def test_a_pil_image_is_read_by_its_mode(photograph, mode):
    picture = PIL.Image.fromarray(photograph).convert("RGBA" if mode == "RGBa" else "RGB")
    picture = picture.convert(mode)
    shown = np.asarray(picture.convert("RGBA" if mode == "RGBa" else "RGB"))[..., :3]
    assert_same(features(picture), features(shown))


def test_a_pil_image_in_lab_shows_its_colours(photograph):
    pixels = read_image(PIL.Image.fromarray(photograph).convert("LAB")).pixels
    assert np.abs(pixels - photograph.astype(int)).mean() < 1


@pytest.mark.parametrize("mode", ["L", "LA", "I", "I;16", "F"])
def test_a_grey_pil_image_is_its_values(photograph, mode):
    grey = photograph[..., 1]
    assert_same(features(PIL.Image.fromarray(grey).convert(mode)), features(grey))


def test_booleans_stored_as_255_are_made_plain(photograph):
    plain = photograph[..., 0] > 100
    odd = (plain * np.uint8(255)).view(bool)
    image = read_image(odd, odd)
    assert_same(image.pixels[..., 0].view(np.uint8), plain)
    assert_same(image.mask.view(np.uint8), plain)
    assert_same(features(PIL.Image.fromarray(plain)), features(plain))


@pytest.mark.heavy
def test_tensors_are_read(photograph):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(photograph).permute(2, 0, 1)
    for form in (tensor, (tensor / 255).requires_grad_(), tensor.bfloat16()):
        assert_same(features(form, torch.ones(256, 256), 0), features(photograph))
    for form in (tensor.to("meta"), tensor.to_sparse()):
        with pytest.raises(TypeError, match=r"^image"):
            read_image(form, None, 0)


def test_masks_as_users_have_them(photograph):
    mask = photograph[..., 0] > 100
    for form in (
        mask.tolist(),
        mask.astype(">i8"),
        mask * np.uint8(255),
        mask * np.uint16(256),
        mask * 1.0,
        mask[None],
        mask[..., None],
        np.asfortranarray(mask),
        np.ma.array(np.ones_like(mask), mask=~mask),
        PIL.Image.fromarray(mask),
    ):
        found = read_image(photograph, form).mask
        assert found.dtype == bool
        assert found.flags.c_contiguous
        assert_same(found.view(np.uint8), mask)
    assert read_image(photograph, np.ones_like(mask)).mask is None
    assert np.isnan(features(photograph, np.zeros(mask.shape))).all()


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.ones((3, 2)), r"\(2, 3\), got shape \(3, 2\)"),
        (np.ones((2, 3, 3)), "height and width"),
        (True, "height and width"),
        (np.broadcast_to(1, (200_000, 200_000)), "height and width"),
        ([[0, 0.2, 1]] * 2, "threshold"),
        ([[np.nan, 1, 1]] * 2, "NaN"),
        ("mask.png", "mask.png"),
    ],
)
def test_unclear_masks_are_refused(mask, cause):
    with pytest.raises((TypeError, ValueError), match=f"^mask.*{cause}"):
        read_image(np.zeros((2, 3, 3)), mask)


@pytest.mark.parametrize("bands", [1, 3, 20])
def test_masked_entries_join_the_mask(bands):
    rng = np.random.default_rng(0)
    array = np.ma.masked_less(rng.random((bands, 30, 40)), 0.1 ** (1 / bands))
    mask = rng.random((30, 40)) < 0.8
    assert_same(read_image(array, mask, 0).mask, mask & ~array.mask.all(0))
    assert_same(read_image(list(array), mask, 0).mask, mask & ~array.mask.all(0))
    assert read_image(np.ma.array(array.data), None, 0).mask is None


@given(
    st.data(), npst.array_shapes(min_dims=3, max_dims=3, max_side=9), st.sampled_from(DTYPES[:-1])
)
def test_any_array_gives_bounded_features_exactly_where_it_has_data(data, shape, dtype):
    array = data.draw(npst.arrays(dtype, shape))
    mask = data.draw(st.none() | npst.arrays(bool, shape[:2]))
    before = array.tobytes()
    found = features(array, mask, -1)
    present = np.isfinite(array).any(2) & (True if mask is None else mask)
    assert np.isnan(found[~present]).all()
    assert (np.abs(found[present]) <= 511).all()
    assert 1 <= found.shape[2] <= shape[2]
    assert array.tobytes() == before


def test_a_dark_photograph_with_a_masked_value_stays_one(photograph):
    dark = np.ma.array(photograph // 10, mask=False)
    dark[0, 0], dark[0, 0, 0] = 9, np.ma.masked  # The other bands predict it exactly.
    for segment in (bass_rs.segment, bass_rs.segment_tiled):
        found, expected = (np.asarray(segment(each, area=200)) for each in (dark, dark.data))
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("options", [{}, {"weights": (1, 1, 2)}, {"edges": np.zeros((96, 2400))}])
def test_it_stays_one_in_every_tile(photograph, options):
    dark = np.ma.array(np.tile(photograph[:96, :240] // 10, (1, 10, 1)), mask=False)
    dark[0, 0], dark[0, 0, 0] = 9, np.ma.masked
    found, expected = (
        np.asarray(bass_rs.segment_tiled(each, area=200, tile_size=600, **options))
        for each in (dark, dark.data)
    )
    assert np.array_equal(found, expected)
