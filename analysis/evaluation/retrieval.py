"""Recall and accuracy from embeddings, each with what guessing would give."""

from collections.abc import Sequence

import numpy as np
import torch
from pydantic import BaseModel
from scipy.stats import hypergeom
from torch.nn.functional import normalize

QUERIES = 512  # ranked at once


class Scores(BaseModel):
    items: int
    texts: int  # different captions, or classes
    overlapping: int = 0  # rows left out because their video is in the training data
    values: dict[str, float]
    chance: dict[str, float]


def retrieval(media: torch.Tensor, texts: torch.Tensor, pairs: np.ndarray) -> Scores:
    """`pairs` has a row (item, text) for each caption of each item."""
    scores = Scores(items=len(media), texts=len(texts), values={}, chance={})
    _recall(scores, "media to text recall", media, texts, pairs, (1, 5, 10))
    _recall(scores, "text to media recall", texts, media, pairs[:, ::-1], (1, 5, 10))
    return scores


def zero_shot(media: torch.Tensor, classes: torch.Tensor, pairs: np.ndarray) -> Scores:
    scores = Scores(items=len(media), texts=len(classes), values={}, chance={})
    _recall(scores, "accuracy", media, classes, pairs, (1, 5))
    return scores


def _recall(
    scores: Scores, name: str, queries: torch.Tensor, candidates: torch.Tensor, pairs: np.ndarray, tops: Sequence[int]
) -> None:
    """A query is a hit if any right candidate is among the top. Ties count against it, so a collapsed model fails."""
    queries, candidates, pairs = normalize(queries), normalize(candidates), np.unique(pairs, axis=0)
    ahead = []
    for start in range(0, len(queries), QUERIES):
        similarity = (queries[start : start + QUERIES] @ candidates.T).nan_to_num(-2)
        own = pairs[(start <= pairs[:, 0]) & (pairs[:, 0] < start + QUERIES)]
        is_right = torch.zeros_like(similarity, dtype=torch.bool)
        is_right[own[:, 0] - start, own[:, 1]] = True
        best = similarity.masked_fill(~is_right, -2).amax(1, keepdim=True)
        ahead.append(((similarity >= best) & ~is_right).sum(1))
    rights, weights = np.unique(np.bincount(pairs[:, 0]), return_counts=True)
    for top in tops:
        scores.values[f"{name}@{top}"] = float((torch.cat(ahead) < top).double().mean())
        lucky = hypergeom.sf(0, len(candidates), rights, min(top, len(candidates)))
        scores.chance[f"{name}@{top}"] = float(np.average(lucky, weights=weights))
