"""A figure's values as CSV, read from its Matplotlib artists."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from matplotlib import category, collections, colors, lines, patches, text, ticker
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

CSV_COLUMNS = (
    *("panel", "x_axis", "y_axis", "series", "element"),
    *("x", "y", "x_end", "y_end", "x_category", "y_category", "value"),
)
# Prefix of an artist label that names its series in the CSV. The underscore excludes it from legends.
SERIES_PREFIX = "_series:"
FORMULA_PATTERN = re.compile(r"[\t\r\n]|\s*[=+@＝＋－＠]|\s*-(?!\d+(\.\d+)?\Z)")
type Row = dict[str, Any]


def export_csv(figure: Figure) -> bytes:
    """Return one row per point, interval, bar, cell or annotation."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for index, axes in enumerate(figure.axes, start=1):
        panel_fields = {
            "panel": axes.get_title("left") or axes.get_title() or index,
            "x_axis": _get_axis_label(axes.get_shared_x_axes().get_siblings(axes), axes, "xaxis")
            or figure.get_supxlabel(),
            "y_axis": _get_axis_label(axes.get_shared_y_axes().get_siblings(axes), axes, "yaxis")
            or figure.get_supylabel(),
        }
        writer.writerows(
            [_format_cell((panel_fields | row).get(name)) for name in CSV_COLUMNS] for row in _read_axes(axes)
        )
    # Spreadsheets need the byte order mark to detect UTF-8.
    return output.getvalue().encode("utf-8-sig")


def _get_axis_label(siblings: list[Axes], axes: Axes, axis_name: str) -> str:
    axis_label, *shared_labels = (getattr(item, axis_name).get_label_text() for item in (axes, *siblings))
    return axis_label or max(shared_labels)


def _format_cell(value: Any) -> str:
    if isinstance(value, str):
        return "'" * bool(FORMULA_PATTERN.match(value)) + " ".join(value.splitlines())
    if value is None or not np.isfinite(value):
        return ""
    return str(int(value)) if float(value).is_integer() else f"{value:.6g}"


def _read_axes(axes: Axes) -> Iterator[Row]:
    artists = [*axes.lines, *axes.collections, *axes.patches, *axes.texts]
    labels = {artist: artist.get_label() for artist in artists}
    labels |= {child: group.get_label() for group in axes.containers for child in group.get_children()}
    series_names = {
        artist: str(label).removeprefix(SERIES_PREFIX) for artist, label in labels.items() if label
    }
    series_names = {artist: name for artist, name in series_names.items() if not name.startswith("_")}
    categories = {"x": _get_categories(axes.xaxis), "y": _get_categories(axes.yaxis)}
    for artist in artists:
        series = series_names.get(artist) or _find_series_by_color(artist, series_names)
        for row in _read_artist(artist, axes):
            for name, tick_labels in categories.items():
                if row.get(name) is not None:
                    center = np.mean([row[name], row.get(f"{name}_end", row[name])])
                    row[f"{name}_category"] = tick_labels.get(round(center, 6))
            yield {"series": series, **row}


def _find_series_by_color(artist: Any, series_names: dict[Any, str]) -> str:
    """Return the name of the only labelled line with the color of `artist`, such as an error bar."""
    if not isinstance(artist, lines.Line2D | collections.LineCollection):
        return ""
    color = colors.to_rgba_array(artist.get_color())[:, :3]
    matches = {
        name
        for line, name in series_names.items()
        if isinstance(line, lines.Line2D) and np.array_equal(color, [colors.to_rgb(line.get_color())])
    }
    return matches.pop() if len(matches) == 1 else ""


def _get_categories(axis: Any) -> dict[float, str]:
    """Return the tick labels by position if they were set explicitly."""
    formatter = axis.get_major_formatter()
    if isinstance(formatter, ticker.ScalarFormatter | ticker.LogFormatter) or not isinstance(
        axis.get_major_locator(), ticker.FixedLocator | category.StrCategoryLocator
    ):
        return {}
    positions = axis.get_majorticklocs()
    return dict(zip(np.round(positions, 6), formatter.format_ticks(positions), strict=True))


def _read_artist(artist: Any, axes: Axes) -> Iterator[Row]:
    match artist:
        case lines.Line2D():
            rows = [{"element": "point", "x": x, "y": y} for x, y in np.asarray(artist.get_xydata())]
            yield from _drop_axes_coordinates(rows, artist.get_transform(), axes, "reference line")
        case patches.Rectangle():
            (x, y), (x_end, y_end) = artist.get_bbox().get_points()
            rows = [{"element": "bar", "x": x, "y": y, "x_end": x_end, "y_end": y_end}]
            yield from _drop_axes_coordinates(rows, artist.get_data_transform(), axes, "band")
        case collections.LineCollection():
            for segment in filter(len, artist.get_segments()):
                (x, y), (x_end, y_end) = segment[0], segment[-1]
                yield {"element": "interval", "x": x, "y": y, "x_end": x_end, "y_end": y_end}
        case collections.PolyCollection():
            for path in artist.get_paths():
                x_values, y_values = np.transpose(path.vertices)
                for x in np.unique(x_values):
                    bounds = y_values[x_values == x]
                    yield {"element": "band", "x": x, "y": bounds.min(), "y_end": bounds.max()}
        case collections.PathCollection():
            yield from (
                {"element": "point", "x": x, "y": y} for x, y in np.ma.filled(artist.get_offsets(), np.nan)
            )
        case collections.QuadMesh():
            corners = np.asarray(artist.get_coordinates())
            centers = (corners[:-1, :-1] + corners[1:, 1:]) / 2
            for index, value in np.ma.ndenumerate(np.ma.array(artist.get_array()).reshape(centers.shape[:2])):
                yield {
                    "element": "color scale",
                    "x": centers[index][0],
                    "y": centers[index][1],
                    "value": value,
                }
        case text.Annotation() if artist.xycoords == "data":
            x, y = axes.convert_xunits(artist.xy[0]), axes.convert_yunits(artist.xy[1])
            yield {"element": "text", "x": x, "y": y, "value": artist.get_text()}
        case text.Text() if artist.get_transform() is axes.transData:
            x, y = artist.get_unitless_position()
            yield {"element": "text", "x": x, "y": y, "value": artist.get_text()}


def _drop_axes_coordinates(rows: list[Row], transform: Any, axes: Axes, spanning_element: str) -> list[Row]:
    """An artist that spans the axes, such as `axhline`, has data coordinates in one direction only."""
    uses_data_coordinates = dict(zip("xy", transform.contains_branch_separately(axes.transData), strict=True))
    if all(uses_data_coordinates.values()):
        return rows
    return [
        {"element": spanning_element}
        | {name: value for name, value in row.items() if uses_data_coordinates.get(name[0])}
        for row in rows[:1]
    ]
