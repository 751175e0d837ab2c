"""The report's charts. Each draws on the axes that it is given."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product
from textwrap import fill
from typing import Any, TypeVar, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter
from scipy.special import ndtr, ndtri
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from eegauthd.evaluation.scores import Scores
from eegauthd.evaluation.summary import INTERVAL, Summary, is_share, side_by_side
from eegauthd.text import printable

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#8a8a8a"
MAP_POINTS = 600
MAX_NAMES = 48  # along one axis
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.9)
_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's

_Result = TypeVar("_Result")


def roc_curve(axes: Axes, models: Mapping[str, Scores]) -> None:
    for scores, style in _styled(models):
        curve = scores.roc()
        axes.plot(np.maximum(curve.fmr, 1e-9), 1 - curve.fnmr, **style)
    chance = np.geomspace(1e-4, 1)
    axes.plot(chance, chance, ":", color=GREY, label="chance")
    axes.set(xscale="log", xlim=(1e-4, 1), ylim=(0, 1.02))
    axes.set(xlabel="false accept rate", ylabel="true accept rate")
    axes.xaxis.set_major_formatter(_percent)
    axes.yaxis.set_major_formatter(_percent)
    axes.legend(loc="lower right")


def det_curve(axes: Axes, models: Mapping[str, Scores]) -> None:
    limits = (5e-4, 0.95)
    probit = (lambda p: ndtri(np.clip(p, 1e-9, 1 - 1e-9))), ndtr
    axes.set_xscale("function", functions=probit)
    axes.set_yscale("function", functions=probit)
    axes.plot(limits, limits, ":", color=GREY)
    for scores, style in _styled(models):
        curve = scores.roc()
        style["label"] += f": EER {curve.eer:.2%}"
        axes.plot(curve.fmr, curve.fnmr, **style)
        axes.plot(*[max(curve.eer, limits[0])] * 2, "o", color=style["color"])
    axes.set(xlim=limits, ylim=limits, xticks=_DET_TICKS, yticks=_DET_TICKS)
    axes.set(xlabel="false match rate", ylabel="false non-match rate")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_percent)
        axis.set_minor_locator(NullLocator())
    axes.legend(loc="best")


def distributions(axes: Axes, scores: Scores) -> None:
    scored = np.isfinite(scores.values)
    edges = np.histogram_bin_edges(scores.values[scored].astype(float), 50)
    for name, kind, colour in (("impostor", ~scores.genuine, ORANGE), ("genuine", scores.genuine, BLUE)):
        counts, _ = np.histogram(scores.values[scored & kind], edges)
        axes.stairs(counts / (counts.sum() or 1), edges, fill=True, alpha=0.55, color=colour, label=name)
    axes.set(xlabel="score", ylabel="share of trials")
    axes.yaxis.set_major_formatter(_percent)
    axes.legend()


def cmc(axes: Axes, models: Mapping[str, Scores]) -> None:
    for scores, style in _styled(models):
        ranks = np.arange(1, scores.compared.sum(axis=1).max() + 1)
        axes.plot(ranks, [(scores.ranks <= rank).mean() for rank in ranks], marker=".", **style)
    axes.legend(loc="lower right")
    axes.set(xlabel="rank", ylabel="probes whose person is within the rank")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(_percent)


def confusion(axes: Axes, scores: Scores) -> None:
    scored, people = ~np.isnan(scores.values).all(axis=1), len(scores.people)
    counts = np.zeros((people, people))
    np.add.at(counts, (scores.owners[scored], np.nanargmax(scores.values[scored], axis=1)), 1)
    probes = np.bincount(scores.owners, minlength=people).clip(1)
    image = axes.imshow(counts / probes[:, None], cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.figure.colorbar(image, format=PercentFormatter(1), shrink=0.8)
    axes.set_xticks(*_ticks(scores.people), rotation=90, fontsize=5)
    axes.set_yticks(*_ticks(scores.people), fontsize=5)
    axes.set(xlabel="taken for", ylabel="wearer")
    axes.grid(False)


def error_by_person(axes: Axes, scores: Scores) -> None:
    """Each person's errors at the common threshold of the EER: as a wearer, and as a target of others."""
    accepted, people = scores.values >= scores.eer_threshold(), np.arange(len(scores.people))
    kinds = (
        ("own probes rejected", scores.compared & scores.genuine, ~accepted, BLUE, -0.2),
        ("others accepted as them", scores.compared & ~scores.genuine, accepted, ORANGE, 0.2),
    )
    for name, trials, wrong, colour, offset in kinds:
        rate = (trials & wrong).sum(axis=0) / trials.sum(axis=0).clip(1)
        axes.bar(people + offset, rate, 0.4, color=colour, label=name)
    axes.set_xticks(*_ticks(scores.people), rotation=90, fontsize=6)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(_percent)
    axes.grid(False, axis="x")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def embedding_map(axes: Axes, embeddings: np.ndarray, people: Sequence[str]) -> None:
    chosen = np.random.default_rng(0).permutation(len(embeddings))[:MAP_POINTS]
    tsne = TSNE(perplexity=min(30, (len(chosen) - 1) / 3), init="random", max_iter=500, random_state=0)
    points = tsne.fit_transform(normalize(np.nan_to_num(embeddings[chosen])))
    owners = np.array(people)[chosen]
    names = np.unique(owners)
    for index, name in enumerate(names):
        own = points[owners == name]
        axes.scatter(
            own[:, 0], own[:, 1], 12, color=colormaps["tab20"](index % 20), marker="os^Dv"[index // 20 % 5]
        )
        if len(names) <= MAX_NAMES:
            centre = tuple(np.median(own, axis=0))
            axes.annotate(_short(name), centre, (0, 8), textcoords="offset points", fontsize=7, ha="center")
    axes.set(xticks=[], yticks=[])


def attention(axes: Axes, weights: np.ndarray, window: float) -> None:
    seconds, relative = np.linspace(0, window, weights.shape[1]), weights * weights.shape[1]
    low, high = np.quantile(relative, [0.1, 0.9], axis=0)
    axes.fill_between(seconds, low, high, color=BLUE, alpha=0.2, linewidth=0, label="80% of windows")
    axes.plot(seconds, relative[0], color=ORANGE, linewidth=0.7, label="one window")
    axes.plot(seconds, relative.mean(axis=0), color=BLUE, label="mean")
    axes.set(xlabel="seconds into the window", ylabel="weight (1 is uniform)")
    axes.legend()


def shares(axes: Axes, models: Mapping[str, Summary]) -> None:
    figures = {key for summary in models.values() for key, v in summary.items() if isinstance(v, float)}
    figures.discard("false_accept_rate")
    shown = [row for row, *_ in side_by_side([*models.values()]) if row.key in figures and is_share(row.key)]
    for k, (summary, style) in enumerate(_styled(models)):
        positions = np.arange(len(shown)) + 0.7 * ((k + 0.5) / len(models) - 0.5)
        ends = np.array([summary.get(row.key + INTERVAL) or [None] * 2 for row in shown], float)
        axes.hlines(positions, *ends.reshape(-1, 2).T, color=style["color"], alpha=0.5)
        values = np.array([summary.get(row.key) for row in shown], float)
        axes.plot(values, positions, "o", color=style["color"], label=style["label"])
    axes.set_yticks(range(len(shown)), [fill(row.name, 24) for row in shown])
    cast(Figure, axes.figure).set_figheight(max(4, len(shown) / 2))
    axes.set(xlim=(-0.03, 1.03), ylim=(len(shown) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(_percent)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)


def _styled(models: Mapping[str, _Result]) -> Iterator[tuple[_Result, dict[str, Any]]]:
    """Each model has the same line in every chart. A legend would leave out a label that starts with _."""
    lines = cycle(product(("-", "--", "-."), _COLOURS))
    for (name, result), (dashes, colour) in zip(models.items(), lines, strict=False):
        yield result, {"label": f" {_short(name, 24)}", "color": colour, "linestyle": dashes}


def _percent(value: float, _: float) -> str:
    return f"{100 * value:.3g}%"


def _ticks(people: Sequence[str]) -> tuple[range, list[str]]:
    positions = range(0, len(people), -(-len(people) // MAX_NAMES))
    return positions, [_short(people[position]) for position in positions]


def _short(name: str, length: int = 14) -> str:
    name = printable(name)
    return name if len(name) <= length else f"{name[: length // 2 - 1]}…{name[-length // 2 :]}"
