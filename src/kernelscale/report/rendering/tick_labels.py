"""Tick labels in the figure's language."""

from collections.abc import Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axis import Axis

from kernelscale.report.rendering.locale import NumberFormatter


class DecimalFormatter(ticker.Formatter):
    """Formats every tick of an axis with the fewest decimals that represent them all."""

    def __init__(self, number_formatter: NumberFormatter) -> None:
        self.number_formatter, self.decimals = number_formatter, 0

    def set_locs(self, locs: Sequence[float]) -> None:
        self.decimals = next(
            (decimals for decimals in range(9) if np.allclose(locs, np.round(locs, decimals), 0, 1e-11)), 3
        )

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.number_formatter.format_decimal(x, self.decimals)


def localize_ticks(axis: Axis, number_formatter: NumberFormatter) -> None:
    """Replace Matplotlib's default tick formatter. Custom formatters are kept."""
    if not isinstance(axis.get_major_formatter(), ticker.ScalarFormatter | ticker.LogFormatter):
        return
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        if high / low < 400 and isinstance(axis.get_major_locator(), ticker.LogLocator):
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        use_scientific = low < 1e-4 or high > 1e6
        axis.set_major_formatter(
            lambda value, _: (
                number_formatter.format_scientific(value, 1)
                if use_scientific
                else number_formatter.format_plain(value)
            )
        )
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_formatter(DecimalFormatter(number_formatter))
