"""Runs recorded samples through the daemon's own path, at full speed."""

from collections.abc import Iterable, Iterator

import numpy as np

from eegauthd.dsp.frontend import Frame
from eegauthd.identity.evidence import Seconds
from eegauthd.identity.model import Embedder
from eegauthd.identity.scoring import Scorer

Observation = tuple[Frame, np.ndarray | None]

_PIECE_S = 20  # of signal, whose windows are held at once


def observe(model: Embedder, blocks: Iterable[np.ndarray], hop: float) -> Iterator[Observation]:
    """Each frame, with its embedding if it is usable."""
    frontend = model.frontend(hop)
    step = round(_PIECE_S * model.montage.rate)
    for block in blocks:
        for start in range(0, len(block), step):
            frames = frontend.push(block[start : start + step])
            usable = [frame.window for frame in frames if frame.window is not None]
            embeddings = iter(model.embed(usable) if usable else ())
            for frame in frames:
                yield frame, None if frame.window is None else next(embeddings)


def trace(model: Embedder, samples: np.ndarray, hop: float) -> list[Observation]:
    """All of a recording's observations, without the windows, to be gone through more than once."""
    observations = []
    for frame, embedding in observe(model, [samples], hop):
        frame.window = frame.context = None
        observations.append((frame, embedding))
    return observations


def seconds_of(scorer: Scorer, observations: Iterable[Observation], hop: float) -> np.ndarray:
    """(seconds, evidence) of the usable signal, as a decider would gather them."""
    gathered = Seconds(hop)
    seconds = (gathered.add(scorer.evidence(e, frame.good)) for frame, e in observations if e is not None)
    return np.array([second for second in seconds if second is not None])
