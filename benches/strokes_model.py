"""Fits the model by which `propagate` weighs its cues. It needs PyTorch.

    maturin develop --release --features tuning
    python benches/strokes_model.py BSDS500 --split train --every 4 --fields FIELDS MORE_FIELDS

It raises the mean intersection over union, as a function of the probabilities, and lowers their
cross-entropy. The result is written to the source and to the method's page. With `--folds`, nothing
is written: each set is scored by a model that was fitted without it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from objects import options
from scipy import ndimage
from strokes import Scene, corrected, crosses, read_scenes, scribbles

from bass_rs import _core
from bass_rs._inputs.images import read_image
from bass_rs._inputs.problem import read_request

ROOT = Path(__file__).resolve().parent.parent
SOURCE, PAGE = ROOT / "src/propagate/weights.rs", ROOT / "docs/methods/strokes.md"
ROW = re.compile(r"^( +)\[[-\d., ]+\],$", re.MULTILINE)
STEPS, ROUNDS, DECAY, ENTROPY = 4000, 3, 0.1, 0.3
# How much these count, beside a set of other images. Crosses count twice as much as others.
PHOTOGRAPHS, DRAWN, EDGES, VOLUMES = 3, 6, 2, 2


@dataclass
class Task:
    """An image with strokes. Most tables have a row for each region, and a column a candidate."""

    is_crosses: bool
    is_volume: bool
    classes: torch.Tensor
    excess: torch.Tensor  # Of each cue, over the best candidate's.
    offsets: torch.Tensor  # They rule out a missing candidate, and settle a marked region.
    hits: torch.Tensor  # The unmarked pixels that have the candidate's class,
    known: torch.Tensor  # and those that have any.
    traits: torch.Tensor
    marked: torch.Tensor  # For each class, its marked pixels,
    areas: torch.Tensor  # and all its pixels.
    pairs: torch.Tensor  # The link and the two candidates, wherever neighbours share a class.
    links: torch.Tensor


def count(regions: np.ndarray, classes: np.ndarray, kinds: int) -> np.ndarray:
    """The pixels of each region and class."""
    cells = regions * np.int64(kinds) + classes.ravel()
    return np.bincount(cells, minlength=(regions.max() + 1) * kinds).reshape(-1, kinds)


def make_tasks(scene: Scene, drawings: list[np.ndarray], area: float | None) -> list[Task]:
    """The first drawing is of crosses, unless the superpixels have an unusual `area`."""
    image, tasks = read_image(scene.image, **scene.layout), []
    canvas = _core.Canvas(image, None, read_request(area=area), None, None)
    for marks in (marks for marks in drawings if len(np.unique(marks)) > 2):
        regions, values, classes, cues, traits, ends, links = _core.stroke_cues(canvas, marks)
        classes, ends = classes.astype(np.int32), ends.astype(int)
        exists, slots = classes >= 0, classes.shape[1]
        marked, truth = (count(regions, it, scene.truth.max() + 1) for it in (marks, scene.truth))
        votes, hits = (
            np.take_along_axis(it, values[classes], 1) * exists for it in (marked, truth)
        )
        cues = np.where(exists[:, None], cues.reshape(len(classes), -1, slots), 1e3)
        is_shared = classes[ends[:, 0], :, None] == classes[ends[:, 1], None]
        link, own, other = np.nonzero(is_shared & exists[ends[:, 0], :, None])
        tables = (
            (cues - cues.min(2, keepdims=True)).swapaxes(1, 2) * exists[..., None],
            np.where(votes > 0, 100, np.where(exists, 0, -100)),
            hits - votes,
            (truth - marked)[:, 1:].sum(1, keepdims=True),
            traits,
            marked.sum(0)[values],
            truth.sum(0)[values],
        )
        pairs = np.stack([link, ends[link, 0] * slots + own, ends[link, 1] * slots + other])
        tasks.append(
            Task(
                marks is drawings[0] and area is None,
                marks.ndim == 3,
                torch.tensor(classes.clip(0)).long(),
                *(torch.tensor(table).float() for table in tables),
                torch.tensor(pairs),
                torch.tensor(links),
            )
        )
    return tasks


def tasks_of(scene: Scene, turns: int, rng: np.random.Generator) -> list[Task]:
    drawings = [crosses(scene.truth), *(scribbles(scene.truth, rng) for _ in range(turns))]
    if rng.random() < 0.5 and drawings[-1].any():
        drawings.append(corrected(scene, drawings[-1], rng.integers(2, 10)))
    usual_area = _core.Canvas.usual_area(scene.truth.size, scene.truth.ndim == 3)
    other_area = max(1, usual_area * rng.choice([0.3, 0.5, 2, 5]))
    return make_tasks(scene, drawings, None) + make_tasks(scene, drawings[:2], other_area)


def drawn(rng: np.random.Generator) -> Scene:
    """Plain shapes, clean or noisy, which the labelled sets lack. They are spots on a ground, many
    fields of a few kinds, or fields that are each a class, and perhaps parted only by lines."""
    shape = [(32, 40, 40), (128, 160)][int(rng.random() < 0.65)]
    seeds, count = np.zeros(shape, int), int(np.exp(rng.uniform(1, 5)))
    seeds.flat[rng.choice(seeds.size, count)] = np.arange(1, count + 1)
    distances, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    fields = seeds[tuple(nearest)]
    style, bands = rng.choice(["spots", "kinds", "own", "lines"]), rng.choice([1, 3, 5])
    kinds = rng.integers(1, rng.choice([3, 4, 6, 9, 12, 12]), count + 1)[fields]
    if style == "spots":
        kinds = 1 + (distances < np.quantile(distances, rng.uniform(0.05, 0.3)))
    image = rng.normal(140, rng.choice([15, 45]), (12, bands))[kinds * (style != "lines")]
    truth = kinds if style in ("spots", "kinds") else fields
    if truth is fields:
        is_line = ndimage.grey_dilation(fields, 2) != ndimage.grey_erosion(fields, 2)
        image[is_line], truth[is_line] = 10, 0
    noisy = rng.normal(image, rng.choice([0, 3, 12]))
    return Scene(noisy.clip(0, 255).astype(np.uint8), truth)


def beside_an_edge(rng: np.random.Generator) -> list[Task]:
    """Two noisy fields, each with a dab so near the other that its superpixel may lie on both."""
    shape = [(32, 48, 48), (200, 240)][int(rng.random() < 0.75)]
    way, places = rng.normal(size=len(shape)), np.indices(shape).T
    depths = ((places - rng.uniform(0.3, 0.7, len(shape)) * shape) @ way).T / np.linalg.norm(way)
    truth, marks = 1 + (depths > 0), np.zeros(shape, np.int32)
    for kind in 1, 2:
        near = (truth == kind) & (abs(abs(depths) - rng.uniform(1, 3)) < 0.6)
        distances = np.linalg.norm(places - rng.choice(np.argwhere(near)), axis=-1).T
        marks[near & (distances < rng.uniform(1.5, 4))] = kind
    step = rng.normal(size=rng.choice([1, 3]))
    step *= rng.uniform(1.5, 5) / np.linalg.norm(step)
    image = rng.normal(truth[..., None] * step).astype(np.float32)
    return make_tasks(Scene(image, truth), [marks], rng.uniform(40, 130) * 2 ** (len(shape) - 2))


class Model(torch.nn.Module):
    """As in src/propagate, but on standardised traits. Volumes add their own factors to images'."""

    def __init__(self, tasks: list[Task]) -> None:
        super().__init__()
        traits = torch.cat([task.traits[:4] for task in tasks])
        self.middle, self.spread = traits.mean(0), 2 * traits.std(0)
        cues = tasks[0].excess.shape[-1]
        self.factors = torch.nn.Parameter(torch.zeros(2, cues + 1, traits.shape[1] + 1))
        self.constants = torch.nn.Parameter(-torch.ones(cues + 1))
        self.bonds = torch.nn.Parameter(torch.tensor([[4.0, 1.0, 0.5]] * 2).log())

    def rows(self, is_volume: bool) -> torch.Tensor:
        factors = self.factors[0] + is_volume * self.factors[1]
        plain = factors[:, :-1] / self.spread
        return torch.column_stack([plain, self.constants + factors[:, -1] - plain @ self.middle])

    def forward(self, task: Task) -> torch.Tensor:
        rows, bonds = self.rows(task.is_volume), self.bonds[int(task.is_volume)].exp()
        sums = task.traits @ rows[:, :-1].T + rows[:, -1]
        against = (sums[:, :-1].exp()[task.classes] * task.excess).sum(-1)
        own = scores = sums[:, -1][task.classes] - against + task.offsets
        (strongest, steepness, middle), (odds, shares) = bonds, task.links.T
        link, to, source = task.pairs
        bonds = (shares * strongest * torch.sigmoid(steepness * (middle - odds)))[link]
        for _ in range(ROUNDS):
            support = bonds * scores.softmax(1).ravel()[source]
            scores = own.ravel().index_add(0, to, support).view_as(own)
        return scores


def overlap(task: Task, beliefs: torch.Tensor) -> torch.Tensor:
    shared, found = (
        task.marked.index_add(0, task.classes.ravel(), (beliefs * pixels).ravel())
        for pixels in (task.hits, task.known)
    )
    return (shared / (found + task.areas - shared)).mean()


def weighted(tasks: list[Task]) -> tuple[float, list[Task]]:
    return VOLUMES if tasks[0].is_volume else 1, tasks


def fit(sets: list[tuple[float, list[Task]]], rng: np.random.Generator) -> Model:
    tasks = [task for _, own in sets for task in own]
    odds = [np.array([1 + task.is_crosses for task in own]) for _, own in sets]
    odds = np.concatenate(
        [weight * it / it.sum() for (weight, _), it in zip(sets, odds, strict=True)]
    )
    model = Model(tasks)
    free = {"params": [model.constants, model.bonds], "weight_decay": 0}
    optimiser = torch.optim.AdamW([{"params": [model.factors], "weight_decay": DECAY}, free])
    pace = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, STEPS, pct_start=0.1)
    for index in rng.choice(len(tasks), STEPS, p=odds / odds.sum()):
        task = tasks[index]
        scores = model(task)
        is_free = task.offsets.amax(1, keepdim=True) == 0
        stakes = task.hits * is_free / task.areas.sqrt()[task.classes]
        entropy = -(stakes * scores.log_softmax(1)).sum() / stakes.sum().clamp(1e-9)
        optimiser.zero_grad()
        (ENTROPY * entropy - overlap(task, scores.softmax(1))).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()
        pace.step()
    return model


@torch.no_grad()
def score(model: Model, tasks: list[Task]) -> float:
    chosen = [(task, (1e3 * model(task)).softmax(1)) for task in tasks if task.is_crosses]
    return float(np.mean([overlap(*each) for each in chosen]))


def write(model: Model) -> None:
    images, volumes, bonds = (
        [[f"{round(weight, 2) + 0:.2f}" for weight in row] for row in table.tolist()]
        for table in (model.rows(False), model.rows(True), model.bonds.exp())
    )
    rows = iter([*images, bonds[0], *volumes, bonds[1]])
    SOURCE.write_text(ROW.sub(lambda m: f"{m[1]}[{', '.join(next(rows))}],", SOURCE.read_text()))
    rows, numbers = iter(images + volumes + bonds), r"( -?\d+\.\d\d \|){3,}$"
    page = re.sub(numbers, lambda _: f" {' | '.join(next(rows))} |", PAGE.read_text(), flags=re.M)
    PAGE.write_text(page)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--folds", type=int)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    torch.set_num_threads(1)
    scenes = read_scenes(arguments)
    sets = {
        folder: [task for scene in own for task in tasks_of(scene, -(-4 // len(own)), rng)]
        for folder, own in scenes.items()
    }
    always = [
        (PHOTOGRAPHS, sets.pop(arguments.bsds500)),
        (DRAWN, [task for _ in range(200) for task in tasks_of(drawn(rng), 1, rng)]),
        (EDGES, [task for _ in range(400) for task in beside_an_edge(rng)]),
    ]
    if not arguments.folds:
        write(fit([*always, *map(weighted, sets.values())], rng))
        return
    folders, found = sorted(sets, key=lambda it: scenes[it][0].truth.ndim), {2: [], 3: []}
    for fold in range(arguments.folds):
        held = folders[fold :: arguments.folds]
        model = fit(always + [weighted(sets[it]) for it in folders if it not in held], rng)
        for folder in held:
            found[scenes[folder][0].truth.ndim].append(score(model, sets[folder]))
    for axes, name in (2, "images"), (3, "volumes"):
        print(f"{len(found[axes])} sets of {name}: {np.mean(found[axes]):.3f}")


if __name__ == "__main__":
    main()
