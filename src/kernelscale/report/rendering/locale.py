"""Locale-specific number formats and punctuation."""

import math
import re
from decimal import Decimal

import babel.numbers

LANGUAGES = ("en", "fr")
NBSP, THIN_NBSP = "\u00a0", "\u202f"
MAX_EXTRA_DIGITS = 3
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Code, formulas, HTML tags, link targets, attribute lists and admonition markers are not prose.
VERBATIM_PATTERN = re.compile(
    r"(```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]+\$|<[a-zA-Z/!][^>]*>|\]\([^)]*\)|\{[ :][^}\n]*\}|!!!|\?\?\?)",
    re.DOTALL,
)
# The `NumberFormatter` method of each template filter.
FORMAT_FILTERS = {
    "num": "format_decimal",
    "sig": "format_significant",
    "sci": "format_scientific",
    "plain": "format_plain",
    "pct": "format_percent",
    "times": "format_ratio",
    "duration": "format_duration",
    "size": "format_size",
}


class NumberFormatter:
    """Formats numbers for one language. `FORMAT_FILTERS` exposes the methods to templates."""

    def __init__(self, language: str) -> None:
        self.language = language

    def format_decimal(self, value: float, decimals: int = 0) -> str:
        if not math.isfinite(value):
            return "–"
        # Adding zero normalizes negative zero.
        rounded_value = Decimal(f"{value:.{decimals}f}") + 0
        pattern = "#,##0" + ("." + "0" * decimals if decimals else "")
        return babel.numbers.format_decimal(rounded_value, pattern, self.language).replace("-", "−")

    def format_significant(self, value: float, digits: int = 2) -> str:
        """Format with `digits` significant digits."""
        if value == 0 or not math.isfinite(value):
            return self.format_decimal(value)
        rounded_value = Decimal(f"{value:.{digits - 1}e}")
        return self.format_decimal(float(rounded_value), max(0, digits - 1 - rounded_value.adjusted()))

    def format_scientific(self, value: float, digits: int = 2) -> str:
        if value == 0 or not math.isfinite(value):
            return self.format_decimal(value)
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        scale = "10" + str(int(exponent)).translate(SUPERSCRIPTS)
        return (
            scale
            if mantissa == "1"
            else f"{self.format_decimal(float(mantissa), digits - 1)}{NBSP}×{NBSP}{scale}"
        )

    def format_plain(self, value: float) -> str:
        """Format a parameter or a count without trailing zeros."""
        if value and abs(value) < 1e-3:
            return self.format_scientific(value, len(Decimal(f"{value:.3g}").normalize().as_tuple().digits))
        if float(value).is_integer() or not math.isfinite(value):
            return self.format_decimal(value)
        return self.format_decimal(value, max(0, -int(Decimal(f"{value:.6g}").as_tuple().exponent)))

    def format_percent(self, value: float, decimals: int = 1) -> str:
        return self.format_decimal(100 * value, decimals) + (THIN_NBSP if self.language == "fr" else "") + "%"

    def format_ratio(self, value: float, digits: int = 2) -> str:
        return self.format_significant(value, digits) + "×"

    def format_duration(self, seconds: float, digits: int = 2) -> str:
        unit, unit_seconds = ("s", 1) if seconds >= 0.1 else ("ms", 1e-3) if seconds >= 1e-4 else ("µs", 1e-6)
        digits = max(digits, 3) if seconds >= 100 else digits
        return f"{self.format_significant(seconds / unit_seconds, digits)}{NBSP}{unit}"

    def format_size(self, byte_count: float, digits: int = 2) -> str:
        prefix, unit_bytes = (
            ("G", 1e9) if byte_count >= 1e9 else ("M", 1e6) if byte_count >= 1e6 else ("k", 1e3)
        )
        unit = prefix + ("o" if self.language == "fr" else "B")
        return f"{self.format_significant(byte_count / unit_bytes, digits)}{NBSP}{unit}"

    def choose_precision(self, filter_name: str, low: float, high: float, *options: int) -> tuple[int, ...]:
        """Return the filter's `options`, with the fewest extra digits that distinguish `low` from `high`."""
        method = getattr(self, FORMAT_FILTERS[filter_name])
        for precision in options or method.__defaults__ or ():
            for digits in range(precision, precision + MAX_EXTRA_DIGITS + 1):
                if method(low, digits) != method(high, digits):
                    return (digits,)
        return options


def apply_typography(markdown: str, language: str) -> str:
    """Use typographic apostrophes and, in French, no-break spaces around punctuation."""
    parts = VERBATIM_PATTERN.split(markdown)
    for index in range(0, len(parts), 2):
        fragment = parts[index].replace("'", "’")
        if language == "fr":
            fragment = re.sub(r"(?<=[^\s|]) (?=[:»])|^ (?=[:»])|(?<=«) ", NBSP, fragment)
            fragment = re.sub(r"(?:(?<=\S)|^) (?=[;?]|!(?!\[))", THIN_NBSP, fragment)
        parts[index] = fragment
    return "".join(parts)


def escape_markdown(text: object) -> str:
    """Escape `text` so that Markdown renders it verbatim."""
    return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", re.sub(r"\s", " ", str(text)))
