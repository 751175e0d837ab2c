"""One HTML file with the figures and charts of one model or several. It loads nothing and runs no script."""

import io
import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any
from warnings import catch_warnings, filterwarnings

from matplotlib import rc_context
from matplotlib.figure import Figure

from eegauthd.evaluation import charts
from eegauthd.evaluation.outcome import ANOTHER_DAY, Outcome
from eegauthd.evaluation.summary import Row, Summary, is_common, names, side_by_side, warnings
from eegauthd.evaluation.terms import PROTOCOLS, terms
from eegauthd.text import printable

_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "text.parse_math": False,  # a name may hold a $
}
_WITHIN_A_VISIT = (
    "Within a visit, a model also recognises how the electrodes sit. Expect more errors on another day."
)
_ACROSS_DAYS = "People were tested on days that they were not enrolled on."
_FEWEST_MAP_POINTS = 5


def render(results: Sequence[tuple[Summary, Outcome]]) -> str:
    """The results are of one protocol on the same recordings."""
    summaries = [summary for summary, _ in results]
    first, models = summaries[0], dict(zip(names(summaries), results, strict=True))
    measured = {key for _, outcome in results for key, v in outcome.figures.items() if isinstance(v, float)}
    table = side_by_side(summaries)
    common = [line for line in table if is_common(line) and line[0].key not in measured]
    notes = [
        PROTOCOLS.get(first["protocol"]),
        _ACROSS_DAYS if first["label"] == ANOTHER_DAY else _WITHIN_A_VISIT,
    ]
    meanings = terms({key for summary in summaries for key in summary})
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=_text(f"{', '.join(models)}: {first['protocol']}, {first['label']}"),
        notes=_each("p", filter(None, notes)) + _each("p", warnings(summaries), ' role="alert"'),
        names=_each("th", models, ' scope="col"'),
        figures="\n".join(_row(line) for line in table if line not in common),
        settings="\n".join(_row(line[:1]) for line in common),
        terms="\n".join(_each("dt", [term]) + _each("dd", [meaning]) for term, meaning in meanings.items()),
        overlaid="\n".join(_overlaid(models)),
        sections="\n".join(_section(name, *result) for name, result in models.items()),
    )


def _overlaid(models: Mapping[str, tuple[Summary, Outcome]]) -> Iterator[str]:
    if scores := {name: outcome.similarity for name, (_, outcome) in models.items() if outcome.similarity}:
        caption = (
            "Detection error trade-off: both errors at every threshold. Lower and further left is better."
        )
        yield _chart("DET curve", caption, charts.det_curve, scores)
        caption = "Receiver operating characteristic: who is accepted at every threshold. Higher is better."
        yield _chart("ROC curve", caption, charts.roc_curve, scores)
    else:
        summaries = {name: summary for name, (summary, _) in models.items()}
        yield _chart("Shares", "Each with its 95% interval.", charts.shares, summaries)
    if ranked := {name: found.identification for name, (_, found) in models.items() if found.identification}:
        caption = "Cumulative match characteristic: how often the right person is among the best matches."
        yield _chart("CMC curve", caption, charts.cmc, ranked)


def _section(name: str, summary: Summary, outcome: Outcome) -> str:
    """What is shown of each model on its own, if anything is."""
    recipe = ", ".join(f"{key}={json.dumps(value)}" for key, value in summary.get("recipe", {}).items())
    drawn = "\n".join(_charts(summary, outcome))
    if not (recipe or drawn):
        return ""
    settings = recipe and f"<p>Recipe: {_each('code', [recipe])}</p>"
    return f'{_each("h2", [name])}{settings}<div class="columns">{drawn}</div>'


def _charts(summary: Summary, outcome: Outcome) -> Iterator[str]:
    if scores := outcome.similarity:
        yield _chart("Score distributions", "Unscored trials are left out.", charts.distributions, scores)
        yield _chart("Error by person", "At the threshold of the EER.", charts.error_by_person, scores)
    if named := outcome.identification:
        caption = "Whom each wearer's probes matched best, among the people that they were compared with."
        yield _chart("Confusion matrix", caption, charts.confusion, named)
    if outcome.embeddings is not None and len(outcome.embeddings) >= _FEWEST_MAP_POINTS:
        caption = "Test embeddings, coloured by person, and placed by t-SNE so that alike ones lie close."
        yield _chart(
            "Embedding map", caption, charts.embedding_map, outcome.embeddings, outcome.embedded_people
        )
    if outcome.attention is not None:
        caption = "Where in a test window the model looks."
        yield _chart("Attention weights", caption, charts.attention, outcome.attention, summary["window_s"])


def _chart(title: str, caption: str, draw: Callable[..., None], *data: object) -> str:
    image = io.BytesIO()
    with rc_context(_STYLE), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(5.2, 4), layout="constrained")
        draw(figure.subplots(), *data)
        figure.savefig(image, format="svg")
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    picture = f'<img alt="{title}" src="{source}">'
    return f"<figure><h3>{title}</h3>{picture}<figcaption>{caption}</figcaption></figure>"


def _row(line: Sequence[Row]) -> str:
    cells = (f"<td>{_text(row.value)}{row.interval and _each('small', [row.interval])}</td>" for row in line)
    return f'<tr><th scope="row">{_text(line[0].name)}</th>{"".join(cells)}</tr>'


def _each(tag: str, texts: Iterable[str], attributes: str = "") -> str:
    return "".join(f"<{tag}{attributes}>{_text(text)}</{tag}>" for text in texts)


def _text(text: str) -> str:
    return escape(printable(text))
