"""The candidates of a search: given or default values of C and gamma, and their neighborhoods."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_array

from kernelscale.kernels.gamma import resolve_gamma
from kernelscale.utils.arrays import MatrixLike

type Gamma = float | str | None  # None if the estimator has no gamma to search

STEP_FACTOR = 4.0
MAX_EXTENSION_STEPS = 4  # on each side of a default axis


class Candidate(NamedTuple):
    C: float
    gamma: Gamma


@dataclass
class Axis[Value]:
    """The values of one parameter. A position is a logarithm, in steps of the default grid."""

    values: list[Value]  # in the order of `cv_results_`
    positions: dict[Value, float]  # also has the values that `extend_axis` may add

    def find_nearest(self, position: float) -> Value:
        return min(self.values, key=lambda value: abs(self.positions[value] - position))

    def find_neighbors(self, value: Value) -> list[Value]:
        """`value`, the adjacent values, and all others within one step."""
        sorted_values = sorted(set(self.values), key=self.positions.__getitem__)
        index, position = sorted_values.index(value), self.positions[value]
        return [
            other
            for other_index, other in enumerate(sorted_values)
            if abs(other_index - index) <= 1 or abs(self.positions[other] - position) <= 1 + 1e-9
        ]

    def is_edge(self, value: Value) -> bool:
        positions = [self.positions[other] for other in self.values]
        return self.positions[value] in (min(positions), max(positions))

    def extend_axis(self, value: Value) -> None:
        """Add the reserved values that are one step from `value`."""
        position = self.positions[value]
        new_values = [v for v, p in self.positions.items() if abs(p - position) == 1 and v not in self.values]
        if new_values:
            self.values = sorted(self.values + new_values, key=self.positions.__getitem__)


@dataclass
class Grid:
    Cs: Axis[float]
    gammas: Axis[Gamma]
    gamma_name: str | None

    @classmethod
    def from_data(
        cls,
        estimator: BaseEstimator,
        X: MatrixLike,
        y: np.ndarray,
        sample_weight: np.ndarray | None,
        Cs: ArrayLike | None,
        gammas: ArrayLike | None,
    ) -> Self:
        """The default C axis is scaled to a regression target `y`, and the default gamma axis to `X`."""
        C_origin = 2 * compute_target_scale(estimator, y, sample_weight)
        if Cs is None:
            C_axis = _build_default_axis(C_origin, STEP_FACTOR, range(-2, 5))
        else:
            C_values = _validate_values("Cs", Cs, ())
            C_axis = Axis(C_values, {C: math.log(C / C_origin, STEP_FACTOR) for C in C_values})

        parameters = estimator.get_params()
        prefix = "features__" if "features" in parameters else ""
        gamma_name, kernel = f"{prefix}gamma", parameters.get(f"{prefix}kernel", "rbf")
        has_gamma = (
            gamma_name in parameters and not callable(kernel) and kernel not in ("linear", "precomputed")
        )
        if not has_gamma:
            if gammas is not None:
                raise ValueError(f"gammas must be None, because {estimator!r} has no gamma to search.")
            return cls(C_axis, Axis([None], {None: 0.0}), None)

        matrix = check_array(X, accept_sparse="csr", input_name="X")
        gamma_origin = resolve_gamma(parameters[gamma_name] or "scale", matrix, sample_weight)
        if kernel == "laplacian" and parameters[gamma_name] == "scale":
            # L1 distances grow with the standard deviation.
            gamma_origin = math.sqrt(gamma_origin / matrix.shape[1])
        factor = STEP_FACTOR ** (1 / max(parameters["degree"], 1)) if kernel == "poly" else STEP_FACTOR
        if gammas is None:
            return cls(C_axis, _build_default_axis(gamma_origin, factor, range(-2, 3)), gamma_name)
        gamma_values = _validate_values("gammas", gammas, ("scale", "auto"))
        positions = {
            v: math.log(resolve_gamma(v, matrix, sample_weight) / gamma_origin, factor) for v in gamma_values
        }
        return cls(C_axis, Axis(gamma_values, positions), gamma_name)

    @property
    def candidates(self) -> list[Candidate]:
        """In the order of `GridSearchCV`."""
        return _combine_values(self.Cs.values, self.gammas.values)

    def get_params(self, candidate: Candidate) -> dict[str, float | str | None]:
        return {"C": candidate.C} | ({self.gamma_name: candidate.gamma} if self.gamma_name else {})

    def find_nearest(self, C_positions: Sequence[int], gamma_positions: Sequence[int]) -> list[Candidate]:
        Cs, gammas = map(self.Cs.find_nearest, C_positions), map(self.gammas.find_nearest, gamma_positions)
        return _combine_values(Cs, gammas)

    def find_neighbors(self, candidate: Candidate) -> list[Candidate]:
        """Excludes steps of equal sign in C and gamma: high scores lie along the anti-diagonal."""
        C_positions, gamma_positions = self.Cs.positions, self.gammas.positions
        neighbors = _combine_values(
            self.Cs.find_neighbors(candidate.C), self.gammas.find_neighbors(candidate.gamma)
        )
        return [
            other
            for other in neighbors
            if not (C_positions[other.C] - C_positions[candidate.C])
            * (gamma_positions[other.gamma] - gamma_positions[candidate.gamma])
            > 0
        ]


def compute_target_scale(estimator: BaseEstimator, y: np.ndarray, sample_weight: np.ndarray | None) -> float:
    """The power of two nearest to a regression target's standard deviation; 1 for a classifier."""
    if is_classifier(estimator):
        return 1.0
    targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    variance = np.average((targets - np.average(targets, weights=sample_weight)) ** 2, weights=sample_weight)
    return 2.0 ** round(math.log2(variance) / 2) if np.ptp(targets) > 0 and variance > 0 else 1.0


def _build_default_axis(origin: float, factor: float, steps: range) -> Axis:
    reserved_steps = range(steps.start - MAX_EXTENSION_STEPS, steps.stop + MAX_EXTENSION_STEPS)
    return Axis(
        [origin * factor**step for step in steps], {origin * factor**step: step for step in reserved_steps}
    )


def _validate_values(parameter_name: str, values: ArrayLike, keywords: tuple[str, ...]) -> list:
    items = np.asarray(values, dtype=object).tolist()
    if not isinstance(items, list) or not items:
        raise ValueError(f"{parameter_name} must be a non-empty sequence, not {values!r}.")
    for item in items:
        if not (item in keywords if isinstance(item, str) else isinstance(item, Real) and float(item) > 0):
            allowed_values = " or ".join(["positive numbers", *map(repr, keywords)])
            raise ValueError(f"{parameter_name} must contain only {allowed_values}, not {item!r}.")
    return items


def _combine_values(Cs: Iterable[float], gammas: Iterable[Gamma]) -> list[Candidate]:
    return [Candidate(*pair) for pair in product(Cs, gammas)]
