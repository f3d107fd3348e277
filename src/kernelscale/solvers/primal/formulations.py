"""The learning tasks that are expressed as a `PrimalProblem`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kernelscale.solvers.primal.problem import LossTerms


@dataclass(frozen=True)
class OneVsRestProblem:
    """Binary classification of one class against the others. The targets are class indices."""

    class_index: int
    positive_cost: float
    negative_cost: float
    term_count: ClassVar[int] = 1
    margin_width: ClassVar[float] = 1.0
    target_scale: ClassVar[float] = 1.0

    @property
    def max_cost(self) -> float:
        return max(self.positive_cost, self.negative_cost)

    def build_terms(self, targets: np.ndarray, sample_weight: np.ndarray) -> LossTerms:
        cost = np.where(targets == self.class_index, self.positive_cost, -self.negative_cost)
        return LossTerms((sample_weight * cost)[None], 1.0)


@dataclass(frozen=True)
class EpsilonInsensitiveProblem:
    """Regression. One term penalises predictions below y − epsilon, the other those above y + epsilon."""

    max_cost: float
    epsilon: float
    target_scale: float
    target_offset: float = 0.0  # subtracted from the targets
    term_count: ClassVar[int] = 2

    @property
    def margin_width(self) -> float:
        return self.epsilon

    def build_terms(self, targets: np.ndarray, sample_weight: np.ndarray) -> LossTerms:
        signs = np.array([[1.0], [-1.0]])
        return LossTerms(
            signs * self.max_cost * sample_weight, signs * (targets - self.target_offset) - self.epsilon
        )


def build_one_vs_rest_problems(C: float, class_weight: np.ndarray) -> list[OneVsRestProblem]:
    """One problem for two classes, else one per class. `class_weight` has shape (n_classes,).

    As in LIBLINEAR, with three classes or more a class's weight applies only in its own problem.
    """
    costs = (C * class_weight).tolist()
    if len(costs) == 2:
        return [OneVsRestProblem(1, costs[1], costs[0])]
    return [OneVsRestProblem(class_index, cost, float(C)) for class_index, cost in enumerate(costs)]
