"""The commands and their options."""

import importlib
import math
import sys
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Option

import bass_rs
from bass_rs._core import DEFAULT_COUNT
from bass_rs._inputs.images import Labels, Weights, read_spacing, read_weights
from bass_rs._inputs.problem import Request, read_request
from bass_rs._inputs.scalars import INT32_MAX
from bass_rs._measure import GROUPS, Group, read_groups
from bass_rs.cli import _batch, _whole
from bass_rs.cli._grouping import Grouper
from bass_rs.cli._guides import Guides
from bass_rs.cli._outputs import POLYGONS, Format
from bass_rs.cli._picture import MAX_MEGAPIXELS, Limit, Picture, Reading
from bass_rs.cli._results import Existing

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Grouping(str, Enum):
    outlines = "outlines"
    pagerank = "pagerank"


class Method(str, Enum):
    bass = "bass"
    slic = "slic"


def _finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise BadParameter(f"{value} is not a finite number.")
    return value


_FILES, _STEERING, _VOLUMES, _TILES = "Files", "Steering", "Volumes", "Inputs too large for memory"

InputsArgument = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        readable=False,
        help="Images or volumes (JPEG, TIFF, slides, NIfTI, DICOM, Zarr and more), or folders.",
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
        show_default="npy, or a volume's own",
        help="The labels' format. tif keeps a map's place; gpkg and geojson hold polygons.",
        rich_help_panel=_FILES,
    ),
]
Table = Annotated[
    bool,
    Option("--table", help="Write STEM.regions.csv, a row a region.", rich_help_panel=_FILES),
]
Measure = Annotated[
    str | None,
    Option(
        metavar="GROUPS",
        help=f"More columns for the table or the polygons: some of {', '.join(GROUPS)}.",
        rich_help_panel=_FILES,
    ),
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
Stack = Annotated[
    bool,
    Option("--stack", help="Take the inputs as the bands of one image.", rich_help_panel=_FILES),
]
BandAxis = Annotated[
    int | None,
    Option(
        min=-4,
        max=3,
        metavar="AXIS",
        help="The axis of the bands, in a file that does not say.",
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
Volume = Annotated[
    bool,
    Option(
        "--volume",
        help="Take the pages of a stack, or the slices in a folder, as depth.",
        rich_help_panel=_VOLUMES,
    ),
]
SpacingOption = Annotated[
    str | None,
    Option(
        metavar="Z,Y,X",
        show_default="from the file",
        help="The length of a pixel along each axis, as in 2,0.5,0.5. For an image, Y,X.",
        rich_help_panel=_VOLUMES,
    ),
]
WeightsOption = Annotated[
    str | None,
    Option(
        metavar="W,W,...",
        help="How much each band counts, as in 1,1,1,0.2. 0 drops a band.",
        rich_help_panel=_STEERING,
    ),
]
MaskOption = Annotated[
    Path | None,
    Option(
        exists=True,
        metavar="FILE",
        help="Leave out the pixels at which this file is 0.",
        rich_help_panel=_STEERING,
    ),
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
Area = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="Segment in tiles, at this many pixels a superpixel. An image gives Zarr.",
        rich_help_panel=_TILES,
    ),
]
Scheduler = Annotated[
    str | None,
    Option(
        metavar="ADDRESS",
        help="Run the tiles on this Dask scheduler, whose workers see the same files.",
        rich_help_panel=_TILES,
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
    """Split images and volumes into superpixels, or into larger regions.

    To start: `bass-rs segment photo.jpg -o results`
    """


@app.command()
def segment(
    inputs: InputsArgument,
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
    weights: WeightsOption = None,
    mask: MaskOption = None,
    edges: Edges = None,
    within: Within = None,
    volume: Volume = False,
    spacing: SpacingOption = None,
    form: Formats = None,
    start_label: StartLabel = 0,
    pictures: Pictures = True,
    table: Table = False,
    measure: Measure = None,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    recursive: Recursive = False,
    stack: Stack = False,
    channel_axis: BandAxis = None,
    max_megapixels: Megapixels = MAX_MEGAPIXELS,
    area: Area = None,
    scheduler: Scheduler = None,
) -> None:
    """Split each image into superpixels, or each volume into supervoxels.

    Writes STEM.labels.npy, STEM.boundaries.png and STEM.mean.png for each input. A volume's labels
    have the volume's own format and geometry.

    Example: `bass-rs segment photo.jpg scans/ -o results -n 1000`
    """
    existing = _existing(overwrite, skip_existing)
    guides, lengths = Guides(Limit(max_megapixels), mask, edges, within), _lengths(spacing, volume)
    shares = _weights(weights)
    volume = volume or len(lengths or ()) == 3
    reading = Reading(guides.limit, channel_axis, volume, lazy=area is not None)
    files = _batch.Files(
        inputs, output, recursive, stack, reading, lengths, form, existing, guides.paths
    )
    _require_for(form)
    table, groups = _columns(table, measure, form)
    slic = method is Method.slic
    if slic:
        _exclude("--method slic", {"--adaptive": adaptive, "--regularity": regularity is not None})
        _exclude("--method slic", {"--min-area": min_area, "--max-area": max_area})
        _exclude("--method slic", {"--edges": edges, "--within": within})
    regularity = 1.0 if regularity is None else regularity
    request = _request(area, min_area, max_area)

    _check_tiles(
        area, scheduler, form, {"-n": n_segments, "--adaptive": adaptive, "--method slic": slic}
    )
    if area is not None:
        from bass_rs.cli import _tiles

        request = request._replace(regularity=regularity, start_label=start_label)
        _tiles.run(files, request, shares, guides, table, groups, scheduler, threads)
    else:
        options: dict[str, Any] = {"adaptive": adaptive, "regularity": regularity}
        options |= {"min_area": min_area, "max_area": max_area}

        def label(picture: Picture) -> Labels:
            shared = _arguments(picture, guides, shares, threads)
            return _superpixels(picture, method, n_segments, shared, **options)

        _whole.run(files, label, start_label, pictures, table, groups, threads)


@app.command()
def group(
    inputs: InputsArgument,
    output: Output,
    regions: Annotated[
        int | None, Option(min=1, metavar="N", help="Exactly this many regions.")
    ] = None,
    scale: Annotated[
        float | None,
        Option(
            min=0,
            max=1,
            metavar="S",
            callback=_finite,
            help="Whole objects: merge while the probability of an outline is below S.",
        ),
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
    grouping: Annotated[
        Grouping, Option(help="What decides which regions merge first.")
    ] = Grouping.outlines,
    connected: Annotated[
        bool, Option("--connected", help="Keep every region in one piece.")
    ] = False,
    n_segments: Count = None,
    method: Methods = Method.bass,
    threads: Threads = None,
    min_area: Annotated[
        int | None,
        Option(
            min=1,
            max=INT32_MAX,
            metavar="N",
            help="The fewest pixels in a region.",
            rich_help_panel=_STEERING,
        ),
    ] = None,
    weights: WeightsOption = None,
    mask: MaskOption = None,
    edges: Edges = None,
    volume: Volume = False,
    spacing: SpacingOption = None,
    form: Formats = None,
    start_label: StartLabel = 0,
    pictures: Pictures = True,
    table: Table = False,
    measure: Measure = None,
    overwrite: Overwrite = False,
    skip_existing: SkipExisting = False,
    recursive: Recursive = False,
    stack: Stack = False,
    channel_axis: BandAxis = None,
    max_megapixels: Megapixels = MAX_MEGAPIXELS,
    area: Area = None,
    scheduler: Scheduler = None,
) -> None:
    """Group each image's superpixels into larger regions.

    Writes STEM.labels.npy, STEM.boundaries.png and STEM.mean.png for each input.

    Example: `bass-rs group photo.jpg -o results --scale 0.5`
    """
    if scale is not None:
        others = {"--regions": regions, "--threshold": threshold is not None}
        _exclude("--scale", others | {"--grouping pagerank": grouping is Grouping.pagerank})
    if regions is not None:
        _exclude("--regions", {"--threshold": threshold is not None})
        if area is None and regions > (leaves := n_segments or DEFAULT_COUNT):
            problem = f"{regions} is more than the {leaves} superpixels; raise -n."
            raise BadParameter(problem, param_hint="--regions")
    slic = method is Method.slic
    if slic:
        _exclude("--method slic", {"--edges": edges})
    _check_tiles(area, scheduler, form, {"-n": n_segments, "--method slic": slic})

    existing = _existing(overwrite, skip_existing)
    guides, lengths = Guides(Limit(max_megapixels), mask, edges), _lengths(spacing, volume)
    volume = volume or len(lengths or ()) == 3
    reading = Reading(guides.limit, channel_axis, volume, lazy=area is not None)
    files = _batch.Files(
        inputs, output, recursive, stack, reading, lengths, form, existing, guides.paths
    )
    _require_for(form)
    table, groups = _columns(table, measure, form)
    shares = _weights(weights)
    grouper = Grouper(grouping.value, connected, min_area, regions, scale, threshold)

    def label(picture: Picture) -> Labels:
        shared = _arguments(picture, guides, shares, threads)
        leaves = _superpixels(picture, method, n_segments, shared)
        return grouper.whole(picture.pixels, leaves, **shared)

    if area is None:
        _whole.run(files, label, start_label, pictures, table, groups, threads)
    else:
        from bass_rs.cli import _tiles

        request = _request(area, None, None)._replace(start_label=start_label)
        _tiles.run(files, request, shares, guides, table, groups, scheduler, threads, grouper)


def _request(area: int | None, min_area: int | None, max_area: int | None) -> Request:
    try:
        return read_request(None, area, min_area, max_area).checked()
    except ValueError as error:
        raise BadParameter(f"{error}.".replace("_area", "-area")) from None


def _check_tiles(
    area: int | None, scheduler: str | None, form: Format | None, clashes: Mapping[str, object]
) -> None:
    if area is not None:
        _exclude("--area", clashes)
        if form in (Format.png, Format.csv):
            raise BadParameter("--area writes neither png nor csv.", param_hint="--format")
        _require("--area", "dask", "dask.array", "zarr")
    elif scheduler is not None:
        raise BadParameter("it works only with --area.", param_hint="--scheduler")


def _arguments(
    picture: Picture, guides: Guides, weights: Weights, threads: int | None
) -> dict[str, Any]:
    """Those that superpixels and their tree share."""
    shared = {"spacing": picture.spacing, "channel_axis": -1, "threads": threads}
    return shared | {"weights": weights} | guides.read(picture)


def _superpixels(
    picture: Picture, method: Method, n_segments: int | None, shared: dict[str, Any], **options: Any
) -> Labels:
    if method is Method.slic:
        return bass_rs.slic(picture.pixels, n_segments or DEFAULT_COUNT, **shared)
    return bass_rs.segment(picture.pixels, n_segments, **shared, **options)


def _lengths(spacing: str | None, volume: bool) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    try:
        return read_spacing([float(word) for word in spacing.split(",")], 3 if volume else None)
    except ValueError:
        wanted = "three" if volume else "two or three"
        problem = f"give {wanted} positive lengths with commas between them, as in 2,0.5,0.5."
        raise BadParameter(problem, param_hint="--spacing") from None


def _weights(weights: str | None) -> tuple[float, ...] | None:
    if weights is None:
        return None
    try:
        return read_weights([float(word) for word in weights.split(",")])
    except ValueError:
        problem = "give a number from 0 up for each band, not all 0, as in 1,1,1,0.2."
        raise BadParameter(problem, param_hint="--weights") from None


def _columns(
    table: bool, measure: str | None, form: Format | None
) -> tuple[bool, tuple[Group, ...]]:
    """Whether to write a table, and its further groups. Without polygons, they call for one."""
    if measure is None:
        return table, ()
    try:
        groups = read_groups([word.strip() for word in measure.split(",")], has_image=True)
    except ValueError:
        problem = f"give some of {', '.join(GROUPS)}, with commas between them."
        raise BadParameter(problem, param_hint="--measure") from None
    return table or form not in POLYGONS, groups


def _existing(overwrite: bool, skip: bool) -> Existing:
    if overwrite:
        _exclude("--overwrite", {"--skip-existing": skip})
    return Existing.overwrite if overwrite else Existing.skip if skip else Existing.refuse


def _require_for(form: Format | None) -> None:
    if form and form in POLYGONS:
        _require(f"--format {form.value}", "geo", "geopandas", "pyogrio")
    if form is Format.zarr:
        _require("--format zarr", "dask", "zarr")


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
