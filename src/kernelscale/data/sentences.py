"""TF-IDF features of a column of sentences."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
lazy from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
lazy from sklearn.preprocessing import normalize

from kernelscale.data.columns import Column

MAX_TERMS = 10_000


@dataclass(frozen=True)
class Vocabulary:
    """Lowercase words, and their inverse document frequencies, of shape (n_terms,)."""

    terms: list[str]
    idf: np.ndarray

    @classmethod
    def from_column(cls, column: Column) -> Self | None:
        """None if no word occurs in two rows."""
        sentences = np.array(column.levels, object)[column.values[column.is_present].astype(int)]
        try:
            vectorizer = TfidfVectorizer(min_df=2, max_features=MAX_TERMS).fit(sentences)
        except ValueError:
            return None
        return cls(vectorizer.get_feature_names_out().tolist(), vectorizer.idf_)

    def compute_features(self, column: Column) -> sparse.csr_matrix:
        """Shape (n_rows, n_terms). A row has unit norm, or is zero if it has no known word."""
        codes, inverse_indices = np.unique(
            np.where(column.is_present, column.values, -1), return_inverse=True
        )
        sentences = np.array([*(column.levels or []), ""], object)[codes.astype(int)]
        counts = CountVectorizer(vocabulary=self.terms).transform(sentences)
        return sparse.csr_matrix(normalize(counts.multiply(self.idf).tocsr()))[inverse_indices]


def compute_mean_word_count(column: Column, codes: np.ndarray) -> float:
    """Estimated from at most 1,000 of the levels at `codes`, of shape (n_distinct,)."""
    levels = column.levels or []
    return float(np.mean([len(levels[int(code)].split()) for code in codes[:: 1 + len(codes) // 1000]]))
