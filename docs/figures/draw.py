"""Draws the pictures in docs/images, from scikit-image's sample photographs."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import bass_rs
from bass_rs.draw import boundaries, mean_color

IMAGES = Path(__file__).resolve().parent.parent / "images"


def save(name: str, *rows: list[np.ndarray]) -> None:
    """Lay out rows of pictures with white gaps between them."""
    padded = [[np.pad(p, ((3, 3), (3, 3), (0, 0)), constant_values=255) for p in r] for r in rows]
    sheet = np.vstack([np.hstack(row) for row in padded])[3:-3, 3:-3]
    Image.fromarray(sheet).save(IMAGES / f"{name}.jpg", quality=82, subsampling=0, optimize=True)


def reduced(image: np.ndarray, size: tuple[int, int] = (420, 280)) -> np.ndarray:
    return np.asarray(Image.fromarray(image).resize(size))


def front_page() -> None:
    image = data.astronaut()[:340]
    labels = bass_rs.segment(image)
    save("astronaut", [boundaries(image, labels), mean_color(image, labels)])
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
        "bass-alpha", [(reduced(data.coffee()), log_alpha) for log_alpha in (-1000, -200, 30)]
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
    sizes = np.array(tree.level_sizes)
    levels = [outlined(tree.level(np.abs(sizes - size).argmin())) for size in (150, 40, 10)]
    save("hierarchy-levels", [image, levels[0]], levels[1:])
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
    for draw in (front_page, bass, steering, sampling, video, regions, slic, tiles):
        draw()
