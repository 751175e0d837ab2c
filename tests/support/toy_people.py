"""Made-up people, each with a rhythm of their own, for testing that a model learns at all."""

import numpy as np
from scipy.signal import lfilter

from eegauthd.encoders.base import IDENTITY, Segment, Shape, TrainingSet
from eegauthd.training.recipe import load_recipe

PEOPLE = 3
HEADS = {IDENTITY: ("a", "b", "c"), "language": ("native", "non-native"), "delivery": ("bone", "in-ear")}


def build(arch, *overrides, channels=2, rate=100.0, heads=HEADS):
    return load_recipe(arch, overrides=overrides).build(Shape(channels, rate, heads))


def segments(seconds, *, channels=2, rate=100.0, seed=0):
    """Two recordings a person, the first of which has no language."""
    random, made = np.random.default_rng(seed), []
    for person in range(PEOPLE):
        resonance = [1, -1.8 * np.cos(2 * np.pi * (6 + 11 * person) / rate), 0.81]
        for run, labels in enumerate([{"delivery": 0}, {"delivery": 1, "language": person % 2}]):
            noise = 5 * random.standard_normal((channels, round(seconds * rate)))
            signal = lfilter([1], resonance, noise).astype(np.float32)
            made.append(Segment(signal, {IDENTITY: person, **labels}, str(run), len(made)))
    return made


def training_set(seconds=12, **options):
    return TrainingSet(segments(seconds, **options), segments(5, seed=1, **options))
