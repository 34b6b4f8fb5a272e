import numpy as np
import pytest
from scipy import ndimage

from bass_rs import borders, draw
from bass_rs._inputs import label_maps

GRID = np.add.outer(np.arange(256) // 16 * 16, np.arange(256) // 16)
FORMS = {
    "16 bits": lambda image: image.astype(">u2") * 257,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "0..1": lambda image: (image / 255).astype(np.float16),
    "0..255": lambda image: image.astype(float),
    "int64": lambda image: image.astype(np.int64),
    "standardised": lambda image: (image - image.mean()) / image.std(),
    "reflectance": lambda image: image * 1e-6,
    "huge": lambda image: (image - 128.0) * 1e300,
    "alpha": lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    "unlike bands": lambda image: image.repeat(3, axis=2) * 10.0 ** np.arange(9),
}


@pytest.mark.parametrize("picture", [draw.boundaries, draw.mean_color])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_photograph_looks_the_same(photograph, picture, form):
    found = picture(FORMS[form](photograph), GRID, channel_axis=-1)
    assert found.dtype == np.uint8
    assert np.abs(found.astype(int) - picture(photograph, GRID)).max() <= 6


def test_mean_color_is_the_rounded_mean(photograph):
    means = [ndimage.mean(photograph[..., band], GRID, range(256)) for band in range(3)]
    assert np.abs(draw.mean_color(photograph, GRID) - np.transpose(means)[GRID]).max() < 0.50001


def test_outlines_are_thin_and_stay_off_left_out_pixels(monkeypatch):
    monkeypatch.setattr(label_maps, "_BLOCK_VALUES", 1)
    labels = np.array([[0, 0, 0, 0, 0], [0, 1, 1, 1, 2], [0, 1, 1, 1, 2], [0, 1, 1, 1, 2]])
    picture = draw.boundaries(np.zeros((4, 5), np.uint8), labels, background=0, color=(1, 2, 3))
    assert picture[..., 0].tolist() == [[0] * 5, [0, 1, 1, 1, 1], [0, 1, 0, 1, 0], [0, 1, 0, 1, 0]]
    assert picture[1, 1].tolist() == [1, 2, 3]


def test_missing_data_is_black_and_enters_no_mean():
    image = [[0.2, np.nan, 0.6, np.nan, 1.0]]
    assert draw.mean_color(image, [[0, 0, 0, 1, -1]])[0, :, 0].tolist() == [102, 102, 102, 0, 0]
    assert draw.boundaries(image, [[0] * 5])[0, :, 2].tolist() == [51, 0, 153, 0, 255]
    assert not draw.boundaries([[np.nan]], [[0]]).any()


@pytest.mark.parametrize("picture", [draw.boundaries, draw.mean_color])
@pytest.mark.parametrize("empty", [0, 1, 3])
def test_an_empty_band_changes_no_picture(photograph, picture, empty):
    image = photograph * 1e-3 + 5
    assert np.array_equal(picture(np.insert(image, empty, np.nan, 2), GRID), picture(image, GRID))


@pytest.mark.parametrize("missing", [np.nan, np.inf, -np.inf])
def test_a_gap_in_one_band_leaves_the_others_as_they_are(photograph, missing):
    image = photograph / 255
    image[::2, :, 1], flat = missing, np.zeros((256, 256), int)
    expected = photograph.copy()
    expected[::2, :, 1] = 0
    assert np.array_equal(draw.boundaries(image, flat), expected)
    means = [*np.ma.masked_invalid(image).mean((0, 1)) * 255]
    assert draw.mean_color(image, flat)[0, 0].tolist() == np.rint(means).tolist()


def test_a_hot_pixel_dims_nothing_and_a_lone_mark_shows(photograph):
    image, whole = photograph * 1e-3 + 5, np.zeros((256, 256), int)
    image[9, 9] = 1e9
    assert np.abs(draw.boundaries(image, whole) - photograph.astype(int)).mean() < 2
    page = np.full((256, 256), 3000)
    page[9, 9] = 2900
    assert draw.boundaries(page, whole)[9, 8:11, 0].tolist() == [255, 0, 255]


@pytest.fixture
def stack(photograph):
    """A dim volume with gaps, and its labels."""
    volume = photograph[:40, :11].reshape(5, 8, 11, 3) * 1e-3 + 5
    volume[2, 3:5] = np.nan
    return volume, np.random.default_rng(0).integers(-1, 6, (3, 2, 3)).repeat(2, 0)[:5].repeat(
        4, 1
    ).repeat(4, 2)[..., :11]


@pytest.mark.parametrize("bands", [0, slice(None)])
def test_a_volume_is_painted_plane_by_plane_on_one_scale(stack, bands):
    volume, labels = stack[0][..., bands], stack[1]
    tall, tall_labels = np.concatenate(volume), np.concatenate(labels)
    assert np.array_equal(
        np.concatenate(draw.mean_color(volume, labels)), draw.mean_color(tall, tall_labels)
    )
    expected = draw.boundaries(tall, 0 * tall_labels).reshape(*labels.shape, 3)
    expected[np.array([borders(plane, outline=True) for plane in labels])] = (255, 255, 0)
    assert np.array_equal(draw.boundaries(volume, labels), expected)


@pytest.mark.parametrize("position", [None, (0, 7, 1)])
@pytest.mark.parametrize("how", ["boundaries", "mean_color"])
def test_slices_cross_at_a_voxel_in_true_proportions(stack, how, position):
    volume, labels = stack
    picture = draw.slices(volume, labels, how, spacing=(1.5, 0.5, 1), position=position)
    zoom = 512 // 22
    height, width, depth = 8 * zoom, 22 * zoom, 15 * zoom
    assert picture.shape == (height + 4 + depth, width + 4 + depth, 3)
    plane, row, column = position or (2, 4, 5)

    def views(array):
        cuts = array[plane], array[:, :, column].swapaxes(0, 1), array[:, row]
        factors = (1, 2), (1, 3), (3, 2)
        return [
            cut.repeat(zoom * a, 0).repeat(zoom * b, 1)
            for cut, (a, b) in zip(cuts, factors, strict=True)
        ]

    plain = draw.mean_color(*stack) if how == "mean_color" else draw.boundaries(volume, 0 * labels)
    panels = picture[:height, :width], picture[:height, -depth:], picture[-depth:, :width]
    for panel, expected, regions in zip(panels, views(plain), views(labels), strict=True):
        lines = borders(regions, outline=True) & (how == "boundaries")
        assert np.array_equal(panel, np.where(lines[..., None], (255, 255, 0), expected))


def test_slices_have_a_bounded_size_from_one_voxel_up():
    assert draw.slices([[[7]]], [[[0]]]).shape == (512 + 4 + 512, 512 + 4 + 512, 3)
    block = np.zeros((2, 3, 3), int)
    assert draw.slices(block, block, spacing=(1, 1, 1e6)).shape == (6, 4096 + 5, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"how": "mean"}, "how must be"),
        ({"labels": [[0, 0]]}, "labels must be a volume"),
        ({"image": [[0, 0]]}, r"labels of shape \(1, 1, 2\) call for a volume"),
        ({"spacing": (1, 1)}, "spacing must have 3"),
        ({"position": (1, 0, 0)}, "position's plane"),
    ],
)
def test_errors_of_slices_name_the_argument(options, message):
    with pytest.raises(ValueError, match=message):
        draw.slices(**{"image": [[[0, 0]]], "labels": [[[0, 0]]]} | options)


def test_booleans_are_black_and_white():
    assert draw.mean_color([[True, False]], [[0, 1]]).tolist() == [[[255] * 3, [0] * 3]]


@pytest.mark.parametrize("color", ["red", 3, (1, 2), (0, 0, 256), (1.0, 1.0, 0.0)])
def test_a_bad_color_is_named(color):
    with pytest.raises((TypeError, ValueError), match="color"):
        draw.boundaries([[0]], [[0]], color=color)


def test_a_masked_value_leaves_dark_bytes_as_they_are(photograph):
    dark, labels = np.ma.array(photograph // 10, mask=False), np.zeros(photograph.shape[:2], int)
    dark[0, 0, 0] = np.ma.masked
    np.testing.assert_array_equal(draw.boundaries(dark, labels)[1:], dark.data[1:])
