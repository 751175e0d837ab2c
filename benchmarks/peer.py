"""What a competent user would assemble: MNE-LSL, pyRiemann and pyzmq.

    python -m benchmarks.peer NAME ENDPOINT

It enrols the wearer from the first windows, then scores a 2-s window five times a second in the tangent
space of one band. It does no quality or replay check. LSLAPICFG must keep liblsl on loopback.
"""

import itertools
import sys
import time
from collections.abc import Iterator

import numpy as np
import zmq
from mne_lsl import set_log_level
from mne_lsl.stream import StreamLSL
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace

WINDOW_S, HOP_S, POLL_S = 2.0, 0.2, 0.001
ENROLMENT_WINDOWS = 30


def windows(name: str) -> Iterator[tuple[np.ndarray, float]]:
    """Each window, with the timestamp of its last sample."""
    stream = StreamLSL(bufsize=WINDOW_S, name=name).connect(timeout=30)
    stream.filter(1.0, 40.0)
    hop = round(HOP_S * stream.info["sfreq"])
    while True:
        if stream.n_new_samples < hop:
            time.sleep(POLL_S)
            continue
        data, stamps = stream.get_data(WINDOW_S)
        if stamps[0]:  # the buffer has filled
            yield data, float(stamps[-1])


def main(name: str, endpoint: str) -> None:
    set_log_level("ERROR")
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(endpoint)
    signal, covariances = windows(name), Covariances("scm")
    enrolled = covariances.transform(np.stack([x for x, _ in itertools.islice(signal, ENROLMENT_WINDOWS)]))
    space = TangentSpace().fit(enrolled)
    threshold = 1.5 * np.linalg.norm(space.transform(enrolled), axis=1).max()
    for window, stamp in signal:
        distance = np.linalg.norm(space.transform(covariances.transform(window[None])))
        publisher.send_json({"match": bool(distance < threshold), "distance": distance, "last_sample": stamp})


if __name__ == "__main__":
    main(*sys.argv[1:])
