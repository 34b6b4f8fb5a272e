"""Draws the pictures in docs/images, from scikit-image's samples and from synthetic data.

    python docs/figures/draw.py [NAME...]

A name is that of a function below, such as `volumes`; the default is all. Needs Python 3.11.
"""

import contextlib
import re
import runpy
import sys
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw
from skimage import data

import bass_rs
from bass_rs.draw import boundaries, mean_color, slices

DOCS = Path(__file__).resolve().parent.parent
IMAGES = DOCS / "images"
CLASS_COLOURS = np.array([(0, 0, 0), (255, 170, 0), (0, 130, 255)], np.uint8)


def save(name: str, *rows: list[np.ndarray]) -> None:
    """Lay out rows of pictures with white gaps between them."""
    padded = [[np.pad(p, ((3, 3), (3, 3), (0, 0)), constant_values=255) for p in r] for r in rows]
    sheet = np.vstack([np.hstack(row) for row in padded])[3:-3, 3:-3]
    Image.fromarray(sheet).save(IMAGES / f"{name}.jpg", quality=72, subsampling=0, optimize=True)


def reduced(image: np.ndarray, size: tuple[int, int] = (420, 280)) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize(size))


@cache
def page(name: str) -> SimpleNamespace:
    """Run the code of a page and return its variables, so that a picture shows that very result."""
    code = re.findall(r"```python\n(.*?)```", (DOCS / f"{name}.md").read_text(), re.DOTALL)
    variables: dict[str, object] = {}
    exec("".join(code), variables)
    return SimpleNamespace(**variables)


def example(name: str) -> SimpleNamespace:
    return SimpleNamespace(**runpy.run_path(str(DOCS.parent / "examples" / f"{name}.py")))


def highlighted(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return boundaries(np.where(mask[..., None], image, image // 3), mask)


def false_colour(bands: np.ndarray) -> np.ndarray:
    """Show near infrared, red and green as red, green and blue. Nodata becomes black."""
    shares = bands[..., [3, 2, 1]] / (3600, 2200, 2200)
    return (255 * shares.clip(0, 1)).astype(np.uint8)


def readme() -> None:
    done = page("../README")
    grey = np.dstack([done.image] * 3)
    colours = np.random.default_rng(0).integers(0, 256, (done.objects.max() + 1, 3), np.uint8)
    objects = boundaries(grey // 2 + colours[done.objects] // 2, done.objects, color=(0, 0, 0))
    mask = grey // 2 + CLASS_COLOURS[done.mask] // 2
    mask[done.strokes > 0] = 255
    save("front", [boundaries(grey, done.labels), objects, mask])


def front_page() -> None:
    stack, side = page("volumes"), 260
    scene = page("remote-sensing")
    photograph = reduced(data.astronaut()[:400, 40:440], (side, side))
    tissue = data.immunohistochemistry()[200 : 200 + side, 200 : 200 + side]
    fields = false_colour(scene.bands)[-side:, -side:], scene.labels[-side:, -side:]
    cases = [(image, bass_rs.segment(image, 200)) for image in (photograph, tissue)] + [fields]
    where_slices_meet = stack.outlines[190 : 190 + side, 190 : 190 + side]
    save("fields", [*(boundaries(*case) for case in cases), where_slices_meet])


def volumes() -> None:
    stack = page("volumes")
    save("volumes", [stack.outlines, stack.means])
    spacing, (z, y, x) = (8, 1, 1), np.ogrid[:128:8, :64, :200]
    ball = (z - 60) ** 2 + (y - 32) ** 2 + (x - 100) ** 2 < 30**2
    thick = np.where(ball, 200, 70).astype(np.uint8)
    maps = [bass_rs.segment(thick, 100, channel_axis=None, spacing=s) for s in (None, spacing)]
    side_views = [slices(thick, labels, spacing=spacing)[-256:, :400] for labels in maps]
    save("volumes-spacing", side_views)


def microscopy() -> None:
    done, detail = page("microscopy"), np.s_[150:450, 150:450]
    image, masks = done.image[detail], (done.stain > done.threshold, done.stained)
    shown = [np.where(mask[detail][..., None], image, 255) for mask in masks]
    save("microscopy-stain", [boundaries(image, done.labels[detail]), *shown])
    plane = done.stack[10]
    colours = np.random.default_rng(0).integers(70, 256, (done.nuclei.max() + 1, 3), np.uint8)
    colours[0] = 0
    grey = np.interp(plane, (70, 320), (0, 255)).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    maps = [
        each[10].repeat(2, 0).repeat(2, 1) for each in (done.supervoxels, done.objects, done.nuclei)
    ]
    save("microscopy-nuclei", [*(boundaries(grey, each) for each in maps[:2]), colours[maps[2]]])
    save("microscopy-neurons", example("neurons_from_membranes").pictures)


def remote_sensing() -> None:
    done = page("remote-sensing")
    covers = [(60, 140, 70), (225, 200, 90), (150, 100, 70), (50, 100, 190), (0, 0, 0)]
    outlined = [boundaries(false_colour(done.bands), each) for each in (done.labels, done.objects)]
    save("remote-sensing", [*outlined, np.array(covers, np.uint8)[done.classes]])


def learning() -> None:
    done = page("machine-learning")
    canvas = Image.fromarray(mean_color(done.image, done.labels))
    pen, centres = ImageDraw.Draw(canvas), done.graph.centroids[:, ::-1]
    for ends in centres[done.graph.edges]:
        pen.line(ends.ravel().tolist(), "white")
    for centre in centres:
        pen.circle(centre.tolist(), 2.5, "yellow")
    save("learning-graph", [boundaries(done.image, done.labels), np.asarray(canvas)])
    save("learning-snap", example("snap_mask").pictures)
    lime = example("lime_explanation")
    save("learning-lime", [lime.image, lime.picture])


def labelling() -> None:
    done = page("labelling")
    grey = np.dstack([done.image] * 3)
    strokes = np.where(done.strokes[..., None] > 0, CLASS_COLOURS[done.strokes], grey)
    save("labelling-strokes", [strokes, grey // 2 + CLASS_COLOURS[done.classes] // 2])
    areas, detail = np.array([region.area for region in done.choices]), np.s_[:256, 100:356]
    masks = [done.masks[np.abs(np.log(areas / area)).argmin()] for area in (300, 2000, 8000, 20000)]
    save("labelling-click", [highlighted(done.photograph, mask)[detail] for mask in masks])


def guide() -> None:
    image = reduced(data.coffee())
    maps = [bass_rs.segment(image, 200, regularity=value) for value in (0.25, 1, 4)]
    save("regularity", [boundaries(image, labels) for labels in maps])


def bass() -> None:
    def save_adaptive(name: str, cases: list[tuple[np.ndarray, float | None]]) -> None:
        priors = [bass_rs.Priors(log_alpha=log_alpha) for _, log_alpha in cases]
        images = [image for image, _ in cases]
        fits = [
            bass_rs.fit(i, 300, adaptive=True, priors=p)
            for i, p in zip(images, priors, strict=True)
        ]
        print(name, [(fit.n_segments, round(fit.log_alpha)) for fit in fits])
        save(name, [boundaries(i, fit.labels) for i, fit in zip(images, fits, strict=True)])

    save_adaptive(
        "bass-adaptive",
        [
            (reduced(image), None)
            for image in (data.rocket()[:, 130:520][:260], data.astronaut()[170:])
        ],
    )
    save_adaptive(
        "bass-alpha", [(reduced(data.coffee()), log_alpha) for log_alpha in (-1000, -400, -150)]
    )

    image = reduced(data.coffee())
    rows, columns = np.indices(image.shape[:2]) // 47
    squares = rows * 9 + columns
    split = bass_rs.segment(image, 108, init=squares)
    merged = bass_rs.segment(image, 54, init=split)
    save("bass-round", [boundaries(image, labels) for labels in (squares, split, merged)])


def steering() -> None:
    image = reduced(data.rocket())
    rows, columns = np.indices(image.shape[:2])
    wave = np.exp(-(((rows - 140 - 70 * np.sin(columns / 45)) / 2) ** 2))
    disc = np.hypot(rows - 140, columns - 270) < 105
    ways = [{}, {"edges": wave}, {"within": disc}, {"min_area": 560, "max_area": 1120}]
    panels = [boundaries(image, bass_rs.segment(image, area=800, **way)) for way in ways]
    save("steering", panels[:2], panels[2:])


def sampling() -> None:
    image = reduced(data.coffee())
    draws = bass_rs.sample(image, 150, n_samples=1, burn_in=100)
    grey = (255 - 255 * bass_rs.boundary_probability(image, 150, n_samples=200)).astype(np.uint8)
    save("sampling", [boundaries(image, next(draws)), np.dstack([grey] * 3)])


def video() -> None:
    scene, face = reduced(data.coffee()), data.astronaut()[30:190:2, 160:290:2]
    y, x = np.ogrid[-1:1:80j, -1:1:65j]
    outline = x**2 + y**2 < 1
    frames = [scene[:, left : left + 300].copy() for left in range(0, 121, 4)]
    for at, frame in enumerate(frames):
        frame[20 + 5 * at :, 15 + 6 * at :][:80, :65][outline] = face[outline]
    maps = list(bass_rs.track(frames, 200))
    palette = np.random.default_rng(0).integers(0, 256, (maps[-1].max() + 1, 3), np.uint8)
    save("video", [frames[at] // 2 + palette[maps[at]] // 2 for at in (0, 15, 30)])


def regions() -> None:
    image = reduced(data.coffee())
    labels = bass_rs.segment(image)
    tree = bass_rs.hierarchy(image, labels)

    def outlined(labels: np.ndarray) -> np.ndarray:
        return boundaries(mean_color(image, labels), labels, color=(255, 255, 255))

    save("regions-draw", [boundaries(image, labels), mean_color(image, labels)])
    contours = np.dstack([np.uint8(255 * (1 - tree.contours()))] * 3)
    save("hierarchy-scales", [image, contours], [outlined(tree.cut(scale=s)) for s in (0.3, 0.6)])
    save("hierarchy-thresholds", [outlined(tree.select(threshold)) for threshold in (30, 50)])


def slic() -> None:
    image = data.coffee()[:, 90:490]
    radius = np.hypot(*(np.indices(image.shape[:2]) - 200))
    mask = (radius < 130) | (abs(radius - 175) < 15)
    whole = [boundaries(image, bass_rs.slic(image, 150, compactness=value)) for value in (10, 60)]
    dimmed = np.where(mask[..., None], image, image // 4)
    save("slic", [*whole, boundaries(dimmed, bass_rs.slic(image, 150, mask=mask))])


def tiles(side: int = 100, grid: int = 3) -> None:
    image = data.astronaut()[: side * grid, 70 : 70 + side * grid]
    labels = bass_rs.segment_tiled(image, area=250, tile_size=side).compute()
    row, column = np.divmod(labels % grid**2, grid)  # Each tile's labels share a remainder.
    phase = 2 * (row % 2) + column % 2
    panels = [boundaries(image, np.where(phase <= last, labels, -1)) for last in range(4)]
    for last, panel in enumerate(panels[:3]):
        panel[phase > last] = image[phase > last] // 4
        panel[side::side] = panel[:, side::side] = (0, 200, 255)
    save("tiles", panels)


if __name__ == "__main__":
    gallery = (microscopy, remote_sensing, learning, labelling, readme)
    others = (front_page, guide, volumes, bass, steering, sampling, video, regions, slic, tiles)
    by_name = {draw.__name__: draw for draw in gallery + others}
    # The pages and the examples write files.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in sys.argv[1:] or by_name:
            by_name[name]()
