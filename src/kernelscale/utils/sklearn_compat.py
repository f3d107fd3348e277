"""Every private scikit-learn name that this package uses, so that an upgrade breaks one file at most."""

from collections.abc import Callable
from functools import cache
from inspect import signature

from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing as index_rows
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _check_y as check_y
from sklearn.utils.validation import _num_samples as count_samples

__all__ = [
    "CachedParamsEstimator",
    "HasMethods",
    "Interval",
    "StrOptions",
    "accepts_sample_weight",
    "check_sample_weight",
    "check_y",
    "count_samples",
    "index_rows",
    "needs_probabilities",
]


class CachedParamsEstimator(BaseEstimator):
    """Caches the constructor's parameter names: inspecting them takes 10% of the time of a small fit."""

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()


def accepts_sample_weight(scorer: Callable) -> bool:
    if hasattr(scorer, "_accept_sample_weight"):
        return scorer._accept_sample_weight()
    return "sample_weight" in signature(scorer).parameters


def needs_probabilities(scorer: Callable) -> bool:
    return getattr(scorer, "_response_method", None) == "predict_proba"
