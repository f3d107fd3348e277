"""A model's hyperparameters, which define both the estimator that is measured and its source code."""

from dataclasses import dataclass
from typing import Literal, get_args

from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.svm import LinearSVC, LinearSVR

from kernelscale.estimators.kernel_svc import KernelSVC
from kernelscale.estimators.kernel_svr import KernelSVR
from kernelscale.estimators.linearized_svc import LinearizedSVC
from kernelscale.estimators.linearized_svr import LinearizedSVR
from kernelscale.features.nystroem import Nystroem
from kernelscale.features.random_features import RandomFeatures

# In order of increasing complexity. For regression, "majority" predicts the mean.
Method = Literal["majority", "linear", "exact", "nystroem", "random_features", "boosting"]
METHODS: tuple[Method, ...] = get_args(Method)
FEATURE_MAP_METHODS: tuple[Method, ...] = ("nystroem", "random_features")
SVM_METHODS: tuple[Method, ...] = ("linear", "exact", *FEATURE_MAP_METHODS)
# The scalings of `Preparation`, or "each" followed by `AsinhScaler`.
FeatureScaling = Literal["each", "common", "asinh"]
# Newton's method stores an (n_features, n_features) Hessian. Above this `n_features`, LIBLINEAR is faster.
MAX_NEWTON_FEATURES = 1500


class ConstructorCall:
    """An estimator class and its arguments. `repr` returns the source code of the call."""

    def __init__(self, estimator_class: type[BaseEstimator], **arguments: object) -> None:
        self.estimator_class, self.arguments = estimator_class, arguments

    def build_estimator(self) -> BaseEstimator:
        arguments = {
            name: value.build_estimator() if isinstance(value, ConstructorCall) else value
            for name, value in self.arguments.items()
        }
        return self.estimator_class(**arguments)

    def list_classes(self) -> list[type[BaseEstimator]]:
        nested_calls = [value for value in self.arguments.values() if isinstance(value, ConstructorCall)]
        return [call.estimator_class for call in (self, *nested_calls)]

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        is_nested = len(self.list_classes()) > 1
        return self.estimator_class.__name__ + (f"(\n    {arguments}\n)" if is_nested else f"({arguments})")


@dataclass(frozen=True)
class ModelConfig:
    """A method and its hyperparameters, fitted on the first `row_count` training rows."""

    method: Method
    row_count: int
    scaling: FeatureScaling = "each"
    C: float = 1.0
    gamma: float | None = None
    n_components: int | None = None
    is_regression: bool = False
    is_class_weighted: bool = False
    # One factor for each prepared feature.
    feature_scales: tuple[float, ...] | None = None

    @property
    def has_kernel(self) -> bool:
        return self.method in ("exact", *FEATURE_MAP_METHODS)

    def uses_liblinear(self, n_features: int) -> bool:
        return self.method == "linear" and n_features > MAX_NEWTON_FEATURES

    def get_constructor_call(self, n_features: int) -> ConstructorCall:
        def select_class(
            classifier: type[BaseEstimator], regressor: type[BaseEstimator]
        ) -> type[BaseEstimator]:
            return regressor if self.is_regression else classifier

        if self.method == "majority":
            return ConstructorCall(select_class(DummyClassifier, DummyRegressor))
        if self.method == "boosting":
            boosting_class = select_class(HistGradientBoostingClassifier, HistGradientBoostingRegressor)
            return ConstructorCall(boosting_class, random_state=0)
        arguments: dict[str, object] = {"C": self.C}
        if self.is_class_weighted:
            arguments["class_weight"] = "balanced"
        if self.method == "exact":
            arguments |= {"gamma": self.gamma} | ({} if self.is_regression else {"break_ties": True})
            return ConstructorCall(select_class(KernelSVC, KernelSVR), **arguments)
        if self.is_regression:
            arguments["loss"] = "squared_epsilon_insensitive"
        if self.uses_liblinear(n_features):
            return ConstructorCall(select_class(LinearSVC, LinearSVR), **arguments, random_state=0)
        features: object = "passthrough"
        if self.method in FEATURE_MAP_METHODS:
            map_class = Nystroem if self.method == "nystroem" else RandomFeatures
            features = ConstructorCall(
                map_class, gamma=self.gamma, n_components=self.n_components, random_state=0
            )
        return ConstructorCall(select_class(LinearizedSVC, LinearizedSVR), features=features, **arguments)
