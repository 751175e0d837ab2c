"""Trains `any` on several headsets. Each headset's thresholds come from weights that never saw it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn

from eegauthd.encoders.bundle import Bundle, Description, collect
from eegauthd.encoders.universal import ARCH, MANY_CHANNELS, WINDOW_S, Comparer, Comparers, Stretch
from eegauthd.errors import UserError
from eegauthd.training.calibrate import admission_thresholds, calibration
from eegauthd.training.corpus import Corpus
from eegauthd.training.population import Population
from eegauthd.training.trials import Trials

_STEPS, _BATCH, _LEARNING_RATE = 1200, 128, 5e-3
_ONE_CHANNEL_MARGIN = 0.2  # strangers' scores on a single electrode vary most between headsets
_LENIENCE = 1.5  # times the false locks of a model trained for the headset


def train_universal(corpora: Sequence[Corpus], notify: Callable[[str], None], seed: int = 0) -> Bundle:
    """Admission takes the strictest of the headsets and channel counts; locks take them all together."""
    if len({corpus.montage.device for corpus in corpora}) < 2:
        raise UserError(f"{ARCH} needs manifests from two kinds of headset or more")
    headsets, admit, pooled = [Population(corpus) for corpus in corpora], [], Trials()
    for headset in headsets:
        notify(f"setting thresholds on {headset.device}, with weights from the other headsets")
        scorer = headset.scorer(_fit_comparers([h for h in headsets if h.device != headset.device], seed))
        for takes in headset.views():
            trials = Trials()
            trials.add_strangers(scorer, takes)
            admit.append(admission_thresholds(trials))
        pooled.add_strangers(scorer, headset.takes)
        pooled.add_wearings(scorer, headset.takes)
    thresholds = calibration(pooled, np.max(admit, axis=0), _LENIENCE)
    seen = {
        h.device: tuple(sorted({t.person for o in headsets if o.device == h.device for t in o.takes}))
        for h in headsets
    }
    description = Description(name=ARCH, arch=ARCH, heads=seen, window=WINDOW_S, calibration=thresholds)
    comparers = _fit_comparers(headsets, seed)
    comparers.naming.get_buffer("zero")[1] += _ONE_CHANNEL_MARGIN * comparers.naming.get_buffer("unit")[1]
    return Bundle(description, collect(comparers=comparers))


def _fit_comparers(headsets: Sequence[Population], seed: int) -> Comparers:
    torch.manual_seed(seed)
    comparers, random = Comparers(), np.random.default_rng(seed)
    _fit(comparers.naming, headsets, random, one_wearing=False)
    _fit(comparers.tracking, headsets, random, one_wearing=True)
    return comparers.requires_grad_(False)


def _fit(
    comparer: Comparer, headsets: Sequence[Population], random: np.random.Generator, one_wearing: bool
) -> None:
    _whiten(comparer, [h.draw(random, np.ones(1024, bool), one_wearing=False) for h in headsets])
    optimiser = torch.optim.AdamW(comparer.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_STEPS)
    # A tracker has to be sure of the wearer's worst moments, so it sees more of them and they weigh more.
    same = np.arange(_BATCH) % (4 if one_wearing else 2) > 0
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(10.0 if one_wearing else 0.1))
    for _ in range(_STEPS):
        optimiser.zero_grad()
        for headset in headsets:
            odds = comparer(*headset.thin(random, headset.draw(random, same, one_wearing)))
            loss(odds, torch.from_numpy(same).float()).backward()
        optimiser.step()
        schedule.step()
    _standardise(comparer, headsets, random, one_wearing)


@torch.no_grad()
def _standardise(
    comparer: Comparer, headsets: Sequence[Population], random: np.random.Generator, one_wearing: bool
) -> None:
    """Put the output on a common scale, since thresholds are set with other weights than they are used with.

    Strangers' 90th and 99.8th percentiles become 0 and 1 for naming; a wearer's 1st and 50th for tracking.
    """
    same = np.full(1000, one_wearing)
    draws = [h.thin(random, h.draw(random, same, one_wearing)) for h in headsets for _ in range(24)]
    odds = torch.cat([comparer(*draw) for draw in draws])
    counts = torch.cat([(first[0][2] * second[0][2]).sum(1) for first, second in draws])
    for count in range(1, MANY_CHANNELS + 1):
        own = odds[counts == counts.unique()[(counts.unique() - count).abs().argmin()]]
        zero, one = own.quantile(torch.tensor([0.01, 0.5] if one_wearing else [0.9, 0.998]))
        comparer.get_buffer("zero")[count], comparer.get_buffer("unit")[count] = zero, one - zero


def _whiten(comparer: Comparer, draws: list[list[tuple[Stretch, ...]]]) -> None:
    """Start each unit's comparer in the space where one person's shifts are white."""
    for kind, unit in enumerate(comparer.units):
        shifts = [torch.from_numpy((a[kind][0] - b[kind][0])[a[kind][2] * b[kind][2] > 0]) for a, b in draws]
        covariance = torch.stack([rows.T @ rows / max(1, len(rows)) for rows in shifts]).mean(0)
        scale = (covariance.diagonal() + 1e-6).sqrt()
        values, vectors = torch.linalg.eigh(covariance / scale / scale[:, None])
        unit.get_buffer("whitening").copy_(vectors / (0.8 * values + 0.2).sqrt() @ vectors.T / scale[:, None])
