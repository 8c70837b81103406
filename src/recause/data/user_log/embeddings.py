"""Vectors for items' text, from a sentence-embedding model."""

import numpy as np

from recause import devices
from recause.data.columns import ITEM
from recause.data.log import Log
from recause.data.user_log.features import texts
from recause.dependencies import needing_extra
from recause.errors import RecauseError

EMBEDDING = "text embedding"


def with_embeddings(log: Log, text_model: str) -> Log:
    """Add a column of vectors to the log's item features. Rows that have one already keep it.

    Args:
        text_model: A Sentence Transformers model: its name on huggingface.co, or a folder.
    """
    table = log.features.get(ITEM)
    if table is None or not (text := texts(table)).str.len().any():
        raise RecauseError("text_model needs item features with a column of text, such as titles.")
    wanted = (text != "") & (table[EMBEDDING].isna() if EMBEDDING in table else True)
    vectors = table[EMBEDDING].to_numpy(object, copy=True) if EMBEDDING in table else np.full(len(table), None)
    if wanted.any():
        for row, vector in zip(np.flatnonzero(wanted), _encode(text[wanted].tolist(), text_model), strict=True):
            vectors[row] = vector
    return log.model_copy(update={"features": log.features | {ITEM: table.assign(**{EMBEDDING: vectors})}})


def _encode(sentences: list[str], text_model: str) -> np.ndarray:
    with needing_extra("embeddings", "text_model"):
        from sentence_transformers import SentenceTransformer
    try:
        model = SentenceTransformer(text_model, device=devices.current())
    except (OSError, ValueError) as error:
        raise RecauseError(f"Cannot load the text model {text_model!r}: {str(error).splitlines()[0]}") from error
    return np.asarray(model.encode(sentences, show_progress_bar=False), np.float32)
