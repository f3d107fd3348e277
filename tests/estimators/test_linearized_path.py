import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.metrics import get_scorer
from sklearn.preprocessing import FunctionTransformer

from kernelscale import LinearizedSVC, LinearizedSVR, Nystroem

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

X, y = make_classification(2100, 8, n_informative=5, n_classes=3, class_sep=2, random_state=0)
WEIGHTS = np.random.default_rng(0).integers(3, size=len(y)) / 2
FEATURE_MAP = Nystroem(n_components=50, random_state=0)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearizedSVC(FEATURE_MAP, class_weight="balanced"),
        LinearizedSVC(FEATURE_MAP, max_memory=1),
        LinearizedSVC(FEATURE_MAP, loss="hinge"),
        LinearizedSVC(Nystroem(n_components=20, landmarks="support"), random_state=0),
        LinearizedSVR(FEATURE_MAP, epsilon=0.1),
        LinearizedSVR(FEATURE_MAP, epsilon=0.8, loss="squared_epsilon_insensitive", max_memory=1),
        LinearizedSVR(FEATURE_MAP, loss="squared_epsilon_insensitive"),
    ],
    ids=["squared hinge", "batches", "hinge", "support", "absolute", "screened", "ridge"],
)
def test_path_matches_independent_fits(estimator):
    Cs = [0.1, 30, 1]
    models = list(estimator._iterate_path(X, y, Cs, WEIGHTS))
    cached_rows = models[0]._cache_rows(X[:100])
    for C, model in zip(Cs, models, strict=True):
        expected = clone(estimator).set_params(C=C).fit(X, y, WEIGHTS)
        assert model.C == C
        np.testing.assert_allclose(model.objective_, expected.objective_, rtol=2e-5)
        np.testing.assert_allclose(model.predict(cached_rows), model.predict(X[:100]))
    assert not hasattr(estimator, "coef_")


def test_path_is_lazy_and_maps_each_row_once():
    row_counts = []
    features = FunctionTransformer(lambda rows: row_counts.append(len(rows)) or np.tanh(rows))
    path = LinearizedSVC(features)._iterate_path(X, y, [1, 2, -1])
    first_model = next(path)
    cached_rows = first_model._cache_rows(X[:100])
    row_counts.clear()
    second_model = next(path)
    score = get_scorer("accuracy")(second_model, cached_rows, y[:100])
    assert not row_counts
    assert score == second_model.score(X[:100], y[:100])
    with pytest.raises(ValueError, match=r"'C'.*-1"):
        next(path)
