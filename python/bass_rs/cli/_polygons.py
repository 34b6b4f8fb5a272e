"""Polygons as a GeoPackage or as GeoJSON, a batch at a time.

GDAL encodes each batch in memory, and the batches are joined here. Writing to the disk itself, GDAL
would not tell why it failed, and would take some names of folders for archives.
"""

import io
import json
import math
import re
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from bass_rs.cli._grid import Grid
from bass_rs.cli._outputs import SOFTWARE, Format
from bass_rs.cli._picture import Picture, describe_size
from bass_rs.cli.formats._signatures import head
from bass_rs.geo._place import Place
from bass_rs.geo._table import Columns

_LAYER = "regions"
_FIRST_FEATURE, _LAST_FEATURE = b'"features": [\n', b"\n]\n}\n"
_USE_GPKG = "GeoJSON needs longitude and latitude; use --format gpkg"


def note(picture: Picture) -> str:
    """The layer's description, by which --skip-existing knows whose regions these are."""
    place = picture.known_place()
    text = f"{SOFTWARE}: regions of {describe_size(picture.shape)} pixels"
    if place.has_transform:
        text += " at " + " ".join(f"{number + 0.0:.10g}" for number in place.transform)
    if name := re.search(r'"([^"]*)"', place.crs or ""):
        text += " in " + re.sub(r"[^A-Za-z0-9]+", " ", name[1]).strip()
    return text


def read_note(path: Path, form: Format) -> str | None:
    if form is Format.geojson:
        found = re.findall(r'"description": "([^"]*)"', head(path).decode("latin-1"))
    else:
        found = []
        with suppress(sqlite3.Error), _read_only(path) as file:
            found = [text for (text,) in file.execute("SELECT description FROM gpkg_contents")]
    return next((text for text in found if str(text).startswith(f"{SOFTWARE}: ")), None)


def have_the_same_rows(first: Path, second: Path) -> bool:
    with suppress(sqlite3.Error), _read_only(first) as one, _read_only(second) as other:
        rows = (file.execute(f"SELECT * FROM {_LAYER}") for file in (one, other))
        return all(ours == theirs for ours, theirs in zip_longest(*rows))
    return False


def require_longitudes(place: Place, shape: tuple[int, ...]) -> None:
    """For GeoJSON. An image without any place is written in pixels."""
    if place.crs:
        import pyproj

        try:
            pyproj.Transformer.from_crs(place.crs, "OGC:CRS84")
        except pyproj.exceptions.ProjError:
            raise ValueError(f"has a CRS that is not tied to the Earth, and {_USE_GPKG}") from None
    elif place.has_transform:
        x, y = place.to_map(*(np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * (np.c_[[*shape]] - 1) + 0.5))
        if np.abs(x).max() > 360 or np.abs(y).max() > 90:
            raise ValueError(f"has coordinates but no CRS, and {_USE_GPKG}")


def write_geopackage(
    path: Path, batches: Iterable[Columns], place: Place, note: str, kind: str | None
) -> None:
    """`kind` is the type of all the geometries, which one batch cannot tell if there are more."""
    part = path.with_name("batch.gpkg")
    for number, columns in enumerate(_numbered(batches)):
        content = _encode(columns, place, "GPKG", {"DESCRIPTION": note}, kind)
        (part if number else path).write_bytes(content)
        if number:
            _append(path, part)
            part.unlink()


def write_geojson(path: Path, batches: Iterable[Columns], place: Place, note: str) -> None:
    import shapely
    from pyogrio.errors import FeatureError

    # The standard asks for longitude and latitude. Its 7 decimals are too few for a drone.
    standard = {"RFC7946": True, "COORDINATE_PRECISION": 12} if place.crs else {}
    with path.open("wb") as file:
        for number, columns in enumerate(batches):
            columns = columns | {"geometry": shapely.orient_polygons(columns["geometry"])}
            try:
                content = _encode(columns, place, "GeoJSON", {"DESCRIPTION": note, **standard})
            except FeatureError:
                raise ValueError(
                    f"has pixels beyond the edge of the Earth, and {_USE_GPKG}, or --mask them"
                ) from None
            start, mark, features = content.removesuffix(_LAST_FEATURE).partition(_FIRST_FEATURE)
            file.writelines([b",\n" if number else start + mark, features])
        file.write(_LAST_FEATURE)


def for_qupath(columns: Columns, grid: Grid) -> Columns:
    """QuPath makes an annotation of a feature without this type, and ignores other properties."""
    numbers = {name: values for name, values in columns.items() if name != "geometry"}
    if grid.is_complete and (microns := grid.factor_to("micrometer")):
        numbers["Area µm^2"] = columns["pixels"] * math.prod(np.array(grid.lengths) * microns)
    rows = zip(*(values.tolist() for values in numbers.values()), strict=True)
    # GDAL writes such text as an object. QuPath fails on a null in it.
    measurements = [
        json.dumps({name: at for name, at in zip(numbers, row, strict=True) if math.isfinite(at)})
        for row in rows
    ]
    kinds = np.full(len(measurements), "detection", object)
    return columns | {"objectType": kinds, "measurements": np.array(measurements, object)}


def _encode(
    columns: Columns, place: Place, driver: str, options: dict[str, Any], kind: str | None = None
) -> bytes:
    import pyogrio

    from bass_rs.geo._outlines import to_frame

    content, frame = io.BytesIO(), to_frame(columns, place)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(
            frame, content, _LAYER, driver, geometry_type=kind, layer_options=options
        )
    return content.getvalue()


def _numbered(batches: Iterable[Columns]) -> Iterator[Columns]:
    """GDAL takes the column `fid` for the rows' keys."""
    first = 1
    for columns in batches:
        count = len(columns["label"])
        yield {"fid": np.arange(first, first + count)} | columns
        first += count


def _append(path: Path, part: Path) -> None:
    """The layer's triggers call functions of GDAL's, so their work is done here instead."""
    extent = ", ".join(
        f"{edge}_{axis} = {edge}({edge}_{axis}, (SELECT {edge}_{axis} FROM part.gpkg_contents))"
        for edge in ("min", "max")
        for axis in "xy"
    )
    try:
        with closing(sqlite3.connect(_address(path), uri=True)) as file:
            query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
            triggers = dict(file.execute(query, [_LAYER]))
            file.execute("ATTACH ? AS part", [_address(part)])
            file.executescript(f"""
                PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;
                {"".join(f'DROP TRIGGER main."{name}";' for name in triggers)}
                INSERT INTO main.{_LAYER} SELECT * FROM part.{_LAYER};
                INSERT INTO main.rtree_{_LAYER}_geom SELECT * FROM part.rtree_{_LAYER}_geom;
                UPDATE main.gpkg_contents SET {extent};
                UPDATE main.gpkg_ogr_contents
                SET feature_count = feature_count + (SELECT count(*) FROM part.{_LAYER});
                {";".join(triggers.values())}; COMMIT;
            """)
    except sqlite3.OperationalError:
        with path.open("ab") as spoiled:  # If the disk is the cause, this fails too, and says so.
            spoiled.write(part.read_bytes() * 2)
        raise


def _address(path: Path) -> str:
    """SQLite refuses a host, so the server of a Windows share must be part of the path."""
    return re.sub(r"^file://(?!/)", "file:////", path.absolute().as_uri())


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{_address(path)}?immutable=1", uri=True))
