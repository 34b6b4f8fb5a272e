"""BASS against the human segmentations of BSDS500, and labelled images of other fields."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bass_rs


def scores(samples, segment):
    rows = [bass_rs.metrics.evaluate(segment(image), truths) for image, truths in samples]
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


@pytest.fixture(scope="module")
def usual(bsds500):
    return scores(bsds500, bass_rs.segment)


def test_the_defaults(usual):
    assert usual["ue"] <= 0.0525
    assert usual["br"] >= 0.87
    assert usual["cd"] <= 0.25


@pytest.mark.parametrize(
    ("count", "most"), [(200, 0.0705), (1000, 0.0437), (2000, 0.0378), (5000, 0.031)]
)
def test_other_counts(bsds500, count, most):
    assert scores(bsds500, lambda image: bass_rs.segment(image, count))["ue"] <= most


@pytest.mark.parametrize(("regularity", "measure", "least"), [(0.25, "br", 0.9), (4, "co", 0.4)])
def test_other_regularities(bsds500, regularity, measure, least):
    found = scores(bsds500, lambda image: bass_rs.segment(image, regularity=regularity))
    assert found[measure] >= least
    assert found["ue"] <= 0.063


def test_no_photograph_gets_giants_or_dust(bsds500):
    for image, _ in bsds500:
        areas = np.bincount(bass_rs.segment(image).ravel())
        assert areas.max() < 25 * areas.mean()
        assert (areas < areas.mean() / 50).mean() < 0.03


def test_borders_do_not_follow_the_rows_of_the_first_grid(bsds500):
    maps = [bass_rs.segment(image) for image, _ in bsds500 if image.shape[:2] == (321, 481)]
    by_row = np.mean([labels[1:] != labels[:-1] for labels in maps], axis=(0, 2))[10:-10]
    assert np.percentile(by_row, 95) < 1.3 * by_row.mean()


def test_the_adaptive_count(bsds500):
    counts = np.array([bass_rs.segment(image, adaptive=True).max() + 1 for image, _ in bsds500])
    assert counts.mean() == pytest.approx(500, rel=0.2)
    assert counts.max() >= 2 * counts.min()


@pytest.mark.parametrize("count", [100, 1000, 2000])
def test_the_adaptive_count_is_in_proportion_to_the_request(bsds500, count):
    counts = [bass_rs.segment(image, count, adaptive=True).max() + 1 for image, _ in bsds500]
    assert np.mean(counts) == pytest.approx(count, rel=0.25)


@pytest.mark.parametrize("haze", [0, 180])
def test_an_eighth_of_the_contrast_costs_little(bsds500, usual, haze):
    faint = scores(bsds500, lambda image: bass_rs.segment(image // 8 + np.uint8(haze)))
    assert faint["ue"] <= 1.2 * usual["ue"]


def ratios_to_peers(variable, axes):
    """For each set in the folder that the variable names, the error over the best tuned peer's."""
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a folder that benches/fields.py takes")
    bench = runpy.run_path(str(Path(__file__).parent.parent / "benches" / "fields.py"))
    fields = bench["read_fields"](Path(os.environ[variable]), axes)
    assert fields, f"no sets with {axes} axes under {os.environ[variable]}"
    return {name: field.error() / field.peer_error for name, field in fields.items()}


@pytest.mark.parametrize(("axes", "most"), [(2, 0.83), (3, 0.9)])
def test_the_defaults_beat_the_tuned_peers_in_other_fields(axes, most):
    ratios = ratios_to_peers("FIELDS", axes)
    assert max(ratios.values()) <= 1, ratios
    assert np.exp(np.log(list(ratios.values())).mean()) <= most, ratios


def test_the_defaults_beat_the_tuned_peers_in_more_fields():
    ratios = ratios_to_peers("MORE_FIELDS", 2)
    assert np.exp(np.log(list(ratios.values())).mean()) <= 0.861, ratios


def test_an_enlarged_photograph_is_segmented_as_well(bsds500, usual):
    def segment_enlarged(image):
        size = (6 * image.shape[1], 6 * image.shape[0])
        return bass_rs.segment(Image.fromarray(image).resize(size, Image.BICUBIC))[3::6, 3::6]

    assert scores(bsds500, segment_enlarged)["ue"] <= 1.05 * usual["ue"]


def test_a_grid_as_init_ends_nearly_as_accurate(bsds500, usual):
    def refine_a_grid(image):
        rows, columns = np.indices(image.shape[:2]) // 18
        return bass_rs.segment(image, 500, init=100 * rows + columns)

    assert scores(bsds500, refine_a_grid)["ue"] <= 1.2 * usual["ue"]


def test_missing_pixels_cost_little(bsds500, usual):
    rng = np.random.default_rng(0)

    def segment_with_gaps(image):
        return bass_rs.segment(image, mask=rng.random(image.shape[:2]) > 0.05)

    assert scores(bsds500, segment_with_gaps)["ue"] <= 1.15 * usual["ue"]


def test_draws_are_nearly_as_accurate_as_the_fit(bsds500):
    draws = scores(bsds500[::5], lambda image: next(bass_rs.sample(image, burn_in=100)))
    assert draws["ue"] <= 1.15 * scores(bsds500[::5], bass_rs.segment)["ue"]


def test_a_few_strokes_give_most_of_the_mask(bsds500, monkeypatch):
    folders = [os.environ.get(name) for name in ("FIELDS", "MORE_FIELDS")]
    if not all(folders):
        pytest.skip("set FIELDS and MORE_FIELDS to folders that benches/fields.py takes")
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benches")
    from strokes import Scene, crosses, field_scenes, score

    sets = [[Scene(image, truths[0]) for image, truths in bsds500]]
    sets += [scenes for folder in folders for scenes in field_scenes(Path(folder)).values()]
    for axes, least in (2, 0.73), (3, 0.52):
        own = [scenes for scenes in sets if scenes[0].truth.ndim == axes]
        means = [np.mean([score(it, crosses(it.truth)) for it in scenes]) for scenes in own]
        assert np.mean(means) >= least, means
