"""The concatenation of several feature maps."""

from functools import partial
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone

from kernelscale.features.base import FeatureMap
from kernelscale.features.factorization import Factorization, RowIndexable
from kernelscale.features.training_set import TrainingSet


class Stack(FeatureMap):
    """The features of several maps, concatenated. Their kernel is the mean, or the sum, of the maps' kernels.

    Parameters
    ----------
    maps : list of Nystroem, RandomFeatures or Stack
    average : bool
        Scale the features by 1/√len(maps), so that the scale of C is independent of len(maps).

    Attributes
    ----------
    maps_ : list
        The fitted maps.
    """

    _parameter_constraints: ClassVar[dict] = {"maps": [list, tuple], "average": ["boolean"]}

    def __init__(self, maps: list[FeatureMap], *, average: bool = True):
        self.maps = maps
        self.average = average

    @property
    def depends_on_C(self) -> bool:
        return any(feature_map.depends_on_C for feature_map in self.maps)

    def _fit_factorization(self, data: TrainingSet) -> Factorization:
        if not self.maps or not all(isinstance(feature_map, FeatureMap) for feature_map in self.maps):
            raise ValueError(f"maps must list one or more of kernelscale's feature maps, not {self.maps!r}.")
        self.maps_ = [clone(feature_map).fit_validated(data) for feature_map in self.maps]
        factorizations = [feature_map.factorization_ for feature_map in self.maps_]
        projection = block_diag(
            *(
                np.eye(factorization.basis_size)
                if factorization.projection is None
                else factorization.projection
                for factorization in factorizations
            )
        )
        if self.average:
            projection /= np.sqrt(len(factorizations))
        return Factorization(partial(_fill_basis, factorizations), len(projection), projection)


def _fill_basis(factorizations: list[Factorization], X: RowIndexable, out: np.ndarray) -> None:
    np.concatenate(
        [factorization.compute_basis(X, out.dtype) for factorization in factorizations], axis=1, out=out
    )
