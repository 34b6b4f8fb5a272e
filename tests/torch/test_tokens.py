"""`pool` and `paint`, against enlarging the features and averaging them label by label."""

import numpy as np
import pytest

import bass_rs

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.heavy
assert_close = torch.testing.assert_close

# The labels' sides, the features', and the labels' number. Many labels on a fine grid are summed
# from a list, and the others by a matrix.
GRIDS = [
    ((9, 11), (9, 11), 5),
    ((9, 11), (3, 4), 5),
    ((9, 11), (1, 1), 5),
    ((9, 11), (9, 1), 5),
    ((9, 11), (8, 11), 40),
    ((1, 60), (1, 31), 50),
    ((4, 5, 6), (4, 5, 6), 7),
    ((4, 5, 6), (2, 3, 2), 7),
    ((4, 5, 6), (3, 5, 5), 60),
]
grids = pytest.mark.parametrize(("sides", "grid", "count"), GRIDS, ids=str)


def scene(sides, grid, count):
    """One image has all labels, one only the lower half, and one is left out whole."""
    torch.manual_seed(0)
    labels = torch.randint(-2, count, (3, *sides))
    labels[0].view(-1)[:count] = torch.arange(count)
    labels[1] //= 2
    labels[2] = -1
    return labels, torch.randn(3, 2, *grid, dtype=torch.float64, requires_grad=True)


def plain_pool(labels, features):
    mode = "bilinear" if labels.ndim == 3 else "trilinear"
    pixels = torch.nn.functional.interpolate(features, labels.shape[1:], mode=mode)
    tokens = features.new_zeros(len(labels), labels.max() + 1, features.shape[1])
    exists = torch.zeros(tokens.shape[:2], dtype=torch.bool)
    for image, label in np.ndindex(exists.shape):
        if (inside := labels[image] == label).any():
            tokens[image, label], exists[image, label] = pixels[image][:, inside].mean(1), True
    return tokens, exists


@grids
def test_tokens_are_means_of_the_enlarged_features(sides, grid, count):
    labels, features = scene(sides, grid, count)
    expected = plain_pool(labels, features)
    with torch.device("meta"):  # Nothing may be made on the default device.
        assert_close(bass_rs.torch.pool(labels, features, return_mask=True), expected)
    strided = features.movedim(1, -1).contiguous().movedim(-1, 1)
    assert_close(bass_rs.torch.pool(labels.mT.contiguous().mT.short(), strided), expected[0])


@grids
def test_gradients(sides, grid, count):
    labels, features = scene(sides, grid, count)
    tokens = torch.randn(3, count, 2, dtype=torch.float64, requires_grad=True)
    for function, given in (bass_rs.torch.pool, features), (bass_rs.torch.paint, tokens):
        assert torch.autograd.gradcheck(function, (labels, given), fast_mode=True)
        assert torch.autograd.gradgradcheck(function, (labels, given), fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.complex64])
@pytest.mark.parametrize("side", [300, 10])
def test_large_regions_are_summed_without_loss_in_any_type(dtype, side):
    labels = torch.zeros(1, 300, 300, dtype=torch.uint8)
    features = torch.full((1, 1, side, side), 3, dtype=dtype)
    for mixed in (False, True):
        with torch.autocast("cpu", torch.float16, enabled=mixed):
            token = bass_rs.torch.pool(labels, features)
            assert_close(token, features[:, :, 0, :1], rtol=1e-3, atol=0)
            pixels = bass_rs.torch.paint(labels[:, :64, :64], token.requires_grad_())
        assert pixels.dtype == dtype
        assert torch.autograd.grad(pixels, token, torch.ones_like(pixels))[0].item() == 64 * 64


def test_integers_and_booleans_give_shares():
    labels, classes = torch.tensor([[[0, 0, 0, 0, 1]]]), torch.tensor([[[[1, 0, 0, 0, 1]]]])
    for dtype in (torch.bool, torch.uint8, torch.int64):
        assert_close(bass_rs.torch.pool(labels, classes.to(dtype)), torch.tensor([[[0.25], [1]]]))


def test_gaps_in_the_data_under_left_out_pixels_reach_no_token():
    labels, features = torch.tensor([[[0, -1, 1]]]), torch.tensor([[[[2, torch.nan, 3]]]])
    assert bass_rs.torch.pool(labels, features).flatten().tolist() == [2, 3]


@pytest.mark.parametrize("side", [16, 96])
def test_features_are_never_enlarged(side):
    labels = bass_rs.torch.segment(torch.zeros(1, 1, 224, 224), 196)
    features = torch.rand(1, 128, side, side, requires_grad=True)
    with torch.profiler.profile(profile_memory=True) as profile:
        bass_rs.torch.pool(labels, features).sum().backward()
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0 < largest < 128 * 224 * 224 * 4 / 3


def test_n_tokens_pads_and_an_empty_batch_passes():
    labels, features = scene((9, 11), (3, 4), 5)
    tokens, mask = bass_rs.torch.pool(labels, features, n_tokens=8, return_mask=True)
    assert_close(tokens[:, :5], plain_pool(labels, features)[0])
    assert tokens.shape == (3, 8, 2)
    assert not tokens[:, 5:].any()
    assert not mask[:, 5:].any()
    for part in (slice(0), slice(2, 3)):
        tokens = bass_rs.torch.pool(labels[part], features[part])
        assert tokens.shape[1:] == (0, 2)
        assert bass_rs.torch.paint(labels[part], tokens).shape[1:] == (2, 9, 11)


@grids
def test_paint_looks_each_label_up(sides, grid, count):
    labels, _ = scene(sides, grid, count)
    tokens = torch.randint(100, (3, count + 1, 2))
    expected = torch.stack([rows[each] for rows, each in zip(tokens, labels, strict=True)])
    expected[labels < 0] = -100
    with torch.device("meta"):
        pixels = bass_rs.torch.paint(labels, tokens, fill=-100)
    assert pixels.is_contiguous()
    assert_close(pixels, expected.movedim(-1, 1))
    assert_close(bass_rs.torch.paint(labels, tokens[..., 1], fill=-100), expected[..., 1])


def test_errors_name_the_argument():
    (labels, features), tokens = scene((9, 11), (3, 4), 5), torch.zeros(3, 5, 2)
    pool, paint = bass_rs.torch.pool, bass_rs.torch.paint
    for name, call in [
        ("labels", lambda: pool(labels.float(), features)),
        ("labels", lambda: pool(labels.numpy(), features)),
        ("labels", lambda: pool(labels[0], features[0])),
        ("features", lambda: pool(labels, features[:2])),
        ("features", lambda: pool(labels, features.flatten(2))),
        ("features", lambda: pool(labels, torch.zeros(3, 3, 4, 64))),
        ("features", lambda: pool(labels[..., :9], torch.zeros(3, 9, 9, 3))),
        ("features", lambda: pool(torch.zeros(1, 64, 64).long(), torch.zeros(1, 16, 16, 48))),
        ("n_tokens", lambda: pool(labels, features, n_tokens=4)),
        ("tokens", lambda: paint(labels, tokens[:, :4])),
        ("tokens", lambda: paint(labels, tokens[:1])),
        ("fill", lambda: paint(labels, tokens.byte(), -1)),
        ("fill", lambda: paint(labels, tokens.long(), torch.nan)),
        ("fill", lambda: paint(labels, tokens.half(), -1e9)),
        ("fill", lambda: paint(labels, tokens.bfloat16(), -9999)),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"^{name}"):
            call()


@pytest.mark.parametrize("grid", [(1024, 1024), (1000, 1000), (3, 3)], ids=str)
def test_sums_over_whole_objects_do_not_drift(grid):
    labels = torch.zeros(2, 1024, 1024, dtype=torch.long)
    labels[0, :, 5], labels[0, :9, :9], labels[1, 1000:] = 1, -1, 2
    tokens, exists = bass_rs.torch.pool(labels, torch.full((2, 1, *grid), 0.7), return_mask=True)
    assert exists.tolist() == [[True, True, False], [True, False, True]]
    assert_close(tokens[..., 0], 0.7 * exists, rtol=1e-4, atol=0)

    tokens.requires_grad_()
    (0.7 * bass_rs.torch.paint(labels, tokens)).sum().backward()
    areas = torch.stack([each[each >= 0].bincount(minlength=3) for each in labels])
    assert_close(tokens.grad[..., 0], 0.7 * areas, rtol=1e-4, atol=0)


@pytest.mark.parametrize("grid", [(150, 120), (15, 12), (149, 119)], ids=str)
def test_large_regions_have_the_same_means_and_gradients(grid):
    labels, features = scene((150, 120), grid, 2)
    found, expected = bass_rs.torch.pool(labels, features), plain_pool(labels, features)[0]
    assert_close(found, expected)
    weights = torch.randn_like(found)
    assert_close(*(torch.autograd.grad(each, features, weights) for each in (found, expected)))


def test_a_square_grid_may_cover_an_oblong_image():
    labels = torch.zeros(1, 321, 481, dtype=torch.long)
    assert bass_rs.torch.pool(labels, torch.zeros(1, 21, 32, 32)).shape == (1, 1, 21)


def test_numpy_paints_tokens_of_bfloat16():
    tokens = torch.tensor([1.5, 3], dtype=torch.bfloat16)
    assert bass_rs.paint([[4, 9, 4]], tokens).tolist() == [[1.5, 3, 1.5]]
