"""The plot styles shared by this report and the study. The palette is Okabe and Ito's, colour-blind safe."""

from kernelscale.report.figures import GREY, Series

ORANGE, SKY_BLUE, GREEN, BLUE, VERMILION, PURPLE = (
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#0072B2",
    "#D55E00",
    "#CC79A7",
)

LINEAR = Series("Linear SVM", "SVM linéaire", GREY, "D")
RFF = Series("Random features", "Descripteurs aléatoires", ORANGE, "^")
NYSTROEM = Series("Nyström", "Nyström", BLUE, "o")
KERNEL_SVC = Series("KernelSVC", "KernelSVC", VERMILION, "*")
