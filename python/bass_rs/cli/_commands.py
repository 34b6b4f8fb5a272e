"""The commands and their options."""

import importlib
import math
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

import bass_rs
from bass_rs._arguments import INT32_MAX
from bass_rs._input import Labels
from bass_rs._steering import DEFAULT_COUNT, read_sizes
from bass_rs.cli import _batch, _whole
from bass_rs.cli._guides import Guides
from bass_rs.cli._picture import MAX_MEGAPIXELS, Limit, Picture
from bass_rs.cli._results import Existing
from bass_rs.cli._write import POLYGONS, Format

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Method(str, Enum):
    bass = "bass"
    slic = "slic"


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise BadParameter(f"{value} is not a finite number.")
    return value


_FILES, _STEERING, _TILES = "Files", "Steering", "Images too large for memory"

Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        readable=False,
        help="Images (JPEG, PNG, WebP, TIFF, slides, .npy, Zarr and others), or folders of them.",
    ),
]
Output = Annotated[
    Path,
    Option("--output", "-o", metavar="DIR", file_okay=False, help="The folder for the results."),
]
Count = Annotated[
    int | None,
    Option(
        "--n-segments",
        "-n",
        min=1,
        metavar="N",
        show_default=str(DEFAULT_COUNT),
        help="The number of superpixels.",
    ),
]
Methods = Annotated[Method, Option(help="How the superpixels are found.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", show_default="all cores", help="Threads to use.")
]
Formats = Annotated[
    Format | None,
    Option(
        "--format",
        show_default="npy",
        help="The labels' format. tif keeps a map's place; gpkg and geojson hold polygons.",
        rich_help_panel=_FILES,
    ),
]
Table = Annotated[
    bool,
    Option("--table", help="Write STEM.regions.csv, a row a region.", rich_help_panel=_FILES),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace files of the results' names.", rich_help_panel=_FILES)
]
SkipExisting = Annotated[
    bool,
    Option("--skip-existing", help="Pass over inputs that have results.", rich_help_panel=_FILES),
]
StartLabel = Annotated[
    int,
    Option(
        min=0,
        max=INT32_MAX,
        metavar="N",
        help="The first label. Transparent and missing pixels get one less.",
        rich_help_panel=_FILES,
    ),
]
Pictures = Annotated[bool, Option(help="Draw the two pictures.", rich_help_panel=_FILES)]
Recursive = Annotated[
    bool, Option("--recursive", "-r", help="Look in subfolders too.", rich_help_panel=_FILES)
]
BandAxis = Annotated[
    int | None,
    Option(
        min=-3,
        max=2,
        metavar="AXIS",
        help="The axis of the bands in .npy and Zarr.",
        rich_help_panel=_FILES,
    ),
]
Megapixels = Annotated[
    int, Option(min=1, metavar="N", help="Refuse to decode more at once.", rich_help_panel=_FILES)
]
MinArea = Annotated[
    int | None,
    Option(
        min=1, metavar="N", help="The fewest pixels in a superpixel.", rich_help_panel=_STEERING
    ),
]
MaxArea = Annotated[
    int | None,
    Option(min=1, metavar="N", help="The most pixels in a superpixel.", rich_help_panel=_STEERING),
]
Edges = Annotated[
    Path | None,
    Option(
        exists=True,
        metavar="FILE",
        help="A map of borders to follow: black to white, or floats from 0 to 1.",
        rich_help_panel=_STEERING,
    ),
]
Within = Annotated[
    Path | None,
    Option(
        exists=True,
        metavar="FILE",
        help="A label map whose borders no superpixel crosses.",
        rich_help_panel=_STEERING,
    ),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        print("bass-rs", bass_rs.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Split images into superpixels, or into larger regions.

    To start: `bass-rs segment photo.jpg -o results`
    """


@app.command()
def segment(
    inputs: Inputs,
    output: Output,
    n_segments: Count = None,
    adaptive: Annotated[
        bool, Option("--adaptive", help="As many superpixels as the image calls for, around -n.")
    ] = False,
    method: Methods = Method.bass,
    regularity: Annotated[
        float | None,
        Option(
            min=0.01,
            max=100,
            metavar="R",
            callback=_finite,
            show_default="1",
            help="Above 1 rounder, below 1 closer to edges.",
        ),
    ] = None,
    threads: Threads = None,
    min_area: MinArea = None,
    max_area: MaxArea = None,
    edges: Edges = None,
    within: Within = None,
    form: Formats = None,
    start_label: StartLabel = 0,
    pictures: Pictures = True,
    table: Table = False,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    recursive: Recursive = False,
    channel_axis: BandAxis = None,
    max_megapixels: Megapixels = MAX_MEGAPIXELS,
    area: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Segment in tiles, at this many pixels a superpixel, into Zarr by default.",
            rich_help_panel=_TILES,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Run the tiles on this Dask scheduler, whose workers see the same files.",
            rich_help_panel=_TILES,
        ),
    ] = None,
) -> None:
    """Split each image into superpixels.

    Writes STEM.labels.npy, STEM.boundaries.png and STEM.mean.png for each input.

    Example: `bass-rs segment photo.jpg scans/ -o results -n 1000`
    """
    existing = _existing(overwrite, skip_existing)
    limit = Limit(max_megapixels)
    guides = Guides(edges, within, limit)
    files = _batch.Files(inputs, output, recursive, limit, channel_axis, existing, guides.paths)
    _require_for(form)
    slic = method is Method.slic
    if slic:
        _exclude("--method slic", {"--adaptive": adaptive, "--regularity": regularity is not None})
        _exclude("--method slic", {"--min-area": min_area, "--max-area": max_area})
        _exclude("--method slic", {"--edges": edges, "--within": within})
    regularity = 1.0 if regularity is None else regularity
    try:
        sizes = read_sizes(None, area, min_area, max_area)
    except ValueError as error:
        raise BadParameter(f"{error}.".replace("_area", "-area")) from None

    if area is not None:
        clashes = {"-n": n_segments, "--adaptive": adaptive, "--method slic": slic}
        _exclude("--area", clashes)
        if form not in (None, Format.tif, *POLYGONS):
            raise BadParameter("--area writes Zarr, tif, gpkg or geojson.", param_hint="--format")
        _require("--area", "dask", "dask.array", "zarr")
        from bass_rs.cli import _tiles

        _tiles.run(files, sizes, guides, regularity, form, start_label, table, scheduler, threads)
    elif scheduler is not None:
        raise BadParameter("it works only with --area.", param_hint="--scheduler")
    else:
        options = {"min_area": min_area, "max_area": max_area}
        label = _superpixels(
            method, n_segments, threads, guides, adaptive=adaptive, regularity=regularity, **options
        )
        _whole.run(files, label, form or Format.npy, start_label, pictures, table, threads)


@app.command()
def group(
    inputs: Inputs,
    output: Output,
    regions: Annotated[
        int | None, Option(min=1, metavar="N", help="Exactly this many regions.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            min=0,
            metavar="T",
            callback=_finite,
            show_default="from the image",
            help="The largest regions that vary less than this, in CIELAB units.",
        ),
    ] = None,
    connected: Annotated[
        bool, Option("--connected", help="Keep every region in one piece.")
    ] = False,
    n_segments: Count = None,
    method: Methods = Method.bass,
    threads: Threads = None,
    form: Formats = None,
    start_label: StartLabel = 0,
    pictures: Pictures = True,
    table: Table = False,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    recursive: Recursive = False,
    channel_axis: BandAxis = None,
    max_megapixels: Megapixels = MAX_MEGAPIXELS,
) -> None:
    """Group each image's superpixels into larger regions.

    Writes STEM.labels.npy, STEM.boundaries.png and STEM.mean.png for each input.

    Example: `bass-rs group photo.jpg -o results --regions 12`
    """
    if regions is not None:
        _exclude("--regions", {"--threshold": threshold is not None})
        if regions > (leaves := n_segments or DEFAULT_COUNT):
            problem = f"{regions} is more than the {leaves} superpixels; raise -n."
            raise BadParameter(problem, param_hint="--regions")

    superpixels = _superpixels(method, n_segments, threads)

    def label(picture: Picture) -> Labels:
        leaves = superpixels(picture)
        tree = bass_rs.hierarchy(
            picture.pixels, leaves, connected=connected, channel_axis=-1, threads=threads
        )
        return tree.select(threshold) if regions is None else tree.cut(regions)

    existing = _existing(overwrite, skip_existing)
    files = _batch.Files(inputs, output, recursive, Limit(max_megapixels), channel_axis, existing)
    _require_for(form)
    _whole.run(files, label, form or Format.npy, start_label, pictures, table, threads)


def _superpixels(
    method: Method,
    n_segments: int | None,
    threads: int | None,
    guides: Guides | None = None,
    **options: Any,
) -> Callable[[Picture], Labels]:
    def label(picture: Picture) -> Labels:
        pixels = picture.pixels
        if method is Method.slic:
            return bass_rs.slic(
                pixels, n_segments or DEFAULT_COUNT, channel_axis=-1, threads=threads
            )
        maps = guides.read(picture) if guides else {}
        return bass_rs.segment(
            pixels, n_segments, channel_axis=-1, threads=threads, **options, **maps
        )

    return label


def _existing(overwrite: bool, skip: bool) -> Existing:
    if overwrite:
        _exclude("--overwrite", {"--skip-existing": skip})
    return Existing.overwrite if overwrite else Existing.skip if skip else Existing.refuse


def _require_for(form: Format | None) -> None:
    if form in POLYGONS:
        _require(f"--format {form.value}", "geo", "geopandas", "pyogrio")


def _require(option: str, extra: str, *modules: str) -> None:
    """Say what is missing before the work, not after it."""
    try:
        for module in modules:
            importlib.import_module(module)
    except ModuleNotFoundError as missing:
        sys.exit(f'bass-rs: {option} needs {missing.name}: pip install "bass-rs[cli,{extra}]"')


def _exclude(option: str, others: Mapping[str, object]) -> None:
    for other, given in others.items():
        if given:
            raise BadParameter(f"it cannot be combined with {option}.", param_hint=other)
