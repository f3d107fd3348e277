"""Figures: the Matplotlib style, a localized canvas, and deterministic SVG output."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, overload

from numpy.typing import ArrayLike
lazy from matplotlib import style
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from kernelscale.report.estimates import Estimate
from kernelscale.report.figure_values import SERIES_PREFIX, export_csv
from kernelscale.report.rendering.locale import NumberFormatter, apply_typography
from kernelscale.report.results import Results
lazy from kernelscale.report.rendering.figure_layout import SnappedLayout
lazy from kernelscale.report.rendering.tick_labels import localize_ticks

FIGURE_FORMATS = ("svg", "csv")
FOREGROUND, GREY = "#222222", "#777777"
# A small width and a large font size suit mobile viewports. The dark theme inverts lightness in CSS.
WIDTH_INCHES = 6.0
MATPLOTLIB_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "kernelscale",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 11,
    "text.parse_math": False,
    "text.color": FOREGROUND,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GREY,
    "grid.alpha": 0.2,
    "legend.frameon": False,
    "legend.fontsize": 10.5,
    "lines.markersize": 5,
}


@dataclass(frozen=True)
class Series:
    """The label and line style of one method, shared by all figures."""

    en: str
    fr: str
    colour: str
    marker: str = "o"
    line: str = "-"


class Canvas:
    """One figure in one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.number_formatter = NumberFormatter(language)
        self.figure = Figure(layout=SnappedLayout())

    def t(self, en: str, fr: str) -> str:
        return apply_typography(fr if self.language == "fr" else en, self.language)

    def get_label(self, series: Series) -> str:
        return self.t(series.en, series.fr)

    def axes(self, rows: int = 1, columns: int = 1, height: float = 3.9, **options: Any) -> Any:
        """Call `Figure.subplots`. Prefer `rows` to `columns`, which are illegible on mobile viewports."""
        self.figure.set_size_inches(WIDTH_INCHES, height)
        return self.figure.subplots(rows, columns, **options)

    def curve(self, axes: Axes, x: ArrayLike, y: Any, series: Series, **options: Any) -> None:
        """Plot `y` against `x`, both of shape (n_points,), with the interval of an `Estimate` as a band."""
        if isinstance(y, Estimate):
            label = SERIES_PREFIX + (options.get("label") or self.get_label(series))
            axes.fill_between(x, y.low, y.high, color=series.colour, alpha=0.18, linewidth=0, label=label)
        line_style = {"color": series.colour, "marker": series.marker, "linestyle": series.line}
        axes.plot(x, getattr(y, "value", y), **{**line_style, "label": self.get_label(series), **options})

    def plot_baseline(self, axes: Axes, y: Estimate, series: Series) -> None:
        """Plot a scalar estimate as a horizontal line, with its interval as a band."""
        label = SERIES_PREFIX + self.get_label(series)
        axes.axhspan(y.low, y.high, color=series.colour, alpha=0.12, linewidth=0, label=label)
        axes.axhline(
            y.value, color=series.colour, linestyle=series.line, lw=1.2, label=self.get_label(series)
        )

    def legend(self, columns: int = 2) -> None:
        """Add one legend for all axes, below them."""
        entries: dict[str, Any] = {}
        for axes in self.figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        self.figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)


type DrawFunction = Callable[[Results, Canvas], None]


@dataclass(frozen=True)
class FigureDefinition:
    name: str
    draw: DrawFunction


@overload
def figure(name: str, /) -> Callable[[DrawFunction], FigureDefinition]: ...
@overload
def figure(draw: DrawFunction, /) -> FigureDefinition: ...
def figure(name_or_draw: str | DrawFunction, /) -> Any:
    """Declare a figure in a present.py, as `@figure("name")`. A bare `@figure` uses the function's name."""
    if isinstance(name_or_draw, str):
        return partial(FigureDefinition, name_or_draw)
    return FigureDefinition(name_or_draw.__name__, name_or_draw)


def render_figure(definition: FigureDefinition, results: Results, language: str) -> dict[str, bytes]:
    """Return the figure in each of `FIGURE_FORMATS`."""
    with style.context(["default", MATPLOTLIB_STYLE]):
        canvas = Canvas(language)
        definition.draw(results, canvas)
        csv_content = export_csv(canvas.figure)
        for axes in canvas.figure.axes:
            localize_ticks(axes.xaxis, canvas.number_formatter)
            localize_ticks(axes.yaxis, canvas.number_formatter)
        svg = io.StringIO()
        canvas.figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    # Matplotlib derives clip path ids from a hash of floats, which is sensitive to rounding.
    stable_ids: dict[str, str] = {}
    id_pattern = r'(?:(?<=id=")|(?<=#))[pmC][0-9a-f_]{10,}(?=[")])'
    text = re.sub(
        id_pattern, lambda match: stable_ids.setdefault(match[0], f"k{len(stable_ids)}"), svg.getvalue()
    )
    return {"svg": text.encode(), "csv": csv_content}
