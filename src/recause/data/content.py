"""What describes each user or item, as vectors whose products say how alike two are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recause.data.columns import ID, TAGS, TRAITS, USER
from recause.data.log import Log

_WORD = r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_]+"  # Chinese and Japanese have no spaces, so each character counts
_MOST_DIMENSIONS = 128


@dataclass(frozen=True)
class Content:
    """Rows have length 1, or 0 for an entry without a description."""

    terms: csr_array  # [entries, terms]: TF-IDF of the tags, traits and words that two or more entries share
    vectors: np.ndarray  # [entries, k]: the given vectors, centred, along their main directions. k may be 0.

    @classmethod
    def of(cls, log: Log, kind: str) -> Self | None:
        """Describe the log's users or its items. None if nothing tells any two apart."""
        names = log.users if kind == USER else log.items
        content = cls(_terms(names), _vectors(names, log.features.get(kind, names[[ID]])))
        return content if content.terms.nnz or content.vectors.any() else None


def unit_rows(table: np.ndarray) -> np.ndarray:
    return (table / np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-9)).astype(np.float32)


def _terms(names: pd.DataFrame) -> csr_array:
    tags, traits = (
        names.get(kind, pd.Series()).reset_index(drop=True).explode().dropna().astype(str) for kind in (TAGS, TRAITS)
    )
    texts = traits.str.replace(r"^[^=]*=([-+\d./e]*$)?", "", regex=True)  # less the column's name, and numbers
    words = texts.str.findall(_WORD).explode().dropna().astype(str)
    owned = pd.concat([tags, traits, words])
    term, distinct = pd.factorize(owned, sort=True)
    has = csr_array((np.ones(len(term), bool), (owned.index.to_numpy(np.int32), term)), (len(names), len(distinct)))
    counts = has.sum(0)
    shared = np.flatnonzero((counts > 1) & (counts < len(names)))
    weights = has[:, shared] * np.log(len(names) / counts[shared])
    return (weights / np.maximum(np.sqrt((weights**2).sum(1)), 1e-9)[:, None]).tocsr().astype(np.float32)


def _vectors(names: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    parts = [np.zeros((len(names), 0), np.float32)]
    for _, column in table.set_index(ID).items():
        if column.dtype == object and len(column := column.dropna()):
            given = np.stack(column.tolist())
            parts.append(np.zeros((len(names), given.shape[1]), np.float32))
            parts[-1][pd.Index(names[ID]).get_indexer(column.index)] = unit_rows(given - given.mean(0))
    vectors = np.hstack(parts)
    if vectors.shape[1] > _MOST_DIMENSIONS:
        vectors = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_MOST_DIMENSIONS:]
    return unit_rows(vectors)
