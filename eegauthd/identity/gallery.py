"""The people who are enrolled with one model on one headset."""

from collections.abc import Iterable, Sequence

import numpy as np

from eegauthd.identity.model import Model
from eegauthd.identity.scoring import Matcher
from eegauthd.identity.template import Template


class Gallery:
    """Keeps those of `templates` that fit the model."""

    def __init__(self, model: Model, templates: Iterable[Template]) -> None:
        own = [t for t in templates if (t.model, t.montage) == (model.id, model.montage) and t.enrolments]
        self.names = [template.name for template in own]
        self._matcher = matcher_of(model, own) if own else None
        prints = b"".join(enrolment.fingerprints for template in own for enrolment in template.enrolments)
        self._fingerprints = np.sort(np.frombuffer(prints, "<u4"))

    def __len__(self) -> int:
        return len(self.names)

    def best(self, probe: np.ndarray) -> tuple[str, float]:
        assert self._matcher is not None
        index, score = self._matcher.best(probe)
        return self.names[index], score

    def has_seen(self, fingerprints: np.ndarray) -> np.ndarray:
        """Which of them come from somebody's enrolment."""
        known = self._fingerprints
        return known.searchsorted(fingerprints, "right") > known.searchsorted(fingerprints, "left")


def matcher_of(model: Model, templates: Sequence[Template]) -> Matcher:
    """Every template must have an enrolment."""
    rows = []
    for template in templates:
        sittings = [np.frombuffer(enrolment.vector, "<f4") for enrolment in template.enrolments]
        rows.append(sittings[0] if len(sittings) == 1 else model.scorer.combine(np.stack(sittings)))
    return model.scorer.matcher(np.stack(rows))
