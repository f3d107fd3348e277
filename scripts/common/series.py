"""The plot style of each method across the site.

The palette and the styles that `kernelscale report --data` also draws are defined in the package.
"""

from kernelscale.data_report.series import (
    BLUE,
    GREEN,
    KERNEL_SVC,
    LINEAR,
    NYSTROEM,
    ORANGE,
    PURPLE,
    RFF,
    SKY_BLUE,
    VERMILION,
)
from kernelscale.report.figures import FOREGROUND, GREY, Series

__all__ = [
    "BLUE",
    "EXACT",
    "EXACT_LAPLACIAN",
    "GREEN",
    "KERNEL_SVC",
    "LINEAR",
    "LINEARIZED_SVC",
    "LINEAR_DUAL",
    "NYSTROEM",
    "NYSTROEM_LAPLACIAN",
    "ORANGE",
    "PURPLE",
    "RFF",
    "RFF_LAPLACIAN",
    "SKY_BLUE",
    "STACK",
    "VERMILION",
]

EXACT = Series("Exact SVM (SVC)", "SVM exacte (SVC)", FOREGROUND, "s")
EXACT_LAPLACIAN = Series("Exact SVM, Laplacian", "SVM exacte, laplacien", FOREGROUND, "s", "--")
LINEAR_DUAL = Series("Linear SVM, dual solver", "SVM linéaire, solveur dual", GREY, "d", "--")
RFF_LAPLACIAN = Series("Random features, Laplacian", "Descr. aléatoires, laplacien", ORANGE, "v", "--")
NYSTROEM_LAPLACIAN = Series("Nyström, Laplacian", "Nyström, laplacien", BLUE, "X", "--")
STACK = Series("Stacked Nyström", "Nyström empilé", PURPLE, "P")
LINEARIZED_SVC = Series("LinearizedSVC", "LinearizedSVC", GREEN, "h")
