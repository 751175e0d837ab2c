"""What a protocol found."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eegauthd.evaluation.scores import Scores

SAME_VISIT, ANOTHER_DAY = "same visit", "another day"


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """`figures` is ready for JSON. The arrays and scores are for the score file and the report."""

    label: str
    figures: dict[str, Any]
    warning: str | None = None
    similarity: Scores | None = None
    identification: Scores | None = None  # what names the person: a classifier's output, or the similarity
    embeddings: np.ndarray | None = None  # (points, dimensions), all from one encoder
    embedded_people: list[str] = field(default_factory=list)
    attention: np.ndarray | None = None  # (probes, steps)
