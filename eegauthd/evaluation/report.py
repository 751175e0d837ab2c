"""One HTML file with a protocol's figures and charts. It loads nothing and runs no script."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from eegauthd.errors import printable
from eegauthd.evaluation import charts
from eegauthd.evaluation.outcome import ANOTHER_DAY, Outcome
from eegauthd.evaluation.summary import rows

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


def render(summary: dict[str, Any], outcome: Outcome) -> str:
    table = list(rows(summary))
    details = {key for key in summary if not isinstance(outcome.figures.get(key), float)}
    results = [row for row in table if row.interval or row.key not in details]
    notes = [_ACROSS_DAYS if summary["label"] == ANOTHER_DAY else _WITHIN_A_VISIT, summary.get("warning")]
    title = f"{summary.get('arch') or summary['model']}: {summary['protocol']}, {summary['label']}"
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=_text(title),
        notes="".join(f"<p>{_text(note)}</p>" for note in notes if note),
        figures="\n".join(_row(row.name, row.value, row.interval) for row in results),
        facts="\n".join(_row(row.name, row.value) for row in table if row not in results),
        charts="\n".join(_charts(summary, outcome)),
    )


def _charts(summary: dict[str, Any], outcome: Outcome) -> Iterator[str]:
    if scores := outcome.similarity:
        yield _chart("ROC curve", "One threshold for everybody.", charts.roc_curve, scores)
        yield _chart("DET curve", "Both errors on normal-deviate scales.", charts.det_curve, scores)
        yield _chart("Score distributions", "Unscored trials are left out.", charts.distributions, scores)
        yield _chart("Error by person", "At the threshold of the EER.", charts.error_by_person, scores)
    else:
        yield _chart("Shares", "Each with its 95% interval.", charts.shares, summary)
    if named := outcome.identification:
        among = "Among the people that a probe was compared with."
        yield _chart("CMC curve", among, charts.cmc, named)
        yield _chart("Confusion matrix", among, charts.confusion, named)
    if outcome.embeddings is not None and len(outcome.embeddings) >= _FEWEST_MAP_POINTS:
        caption = "t-SNE of test embeddings from one model, coloured by person."
        yield _chart(
            "Embedding map", caption, charts.embedding_map, outcome.embeddings, outcome.embedded_people
        )
    if outcome.attention is not None:
        caption = "Where in a test window the model looks."
        yield _chart("Attention weights", caption, charts.attention, outcome.attention, summary["window_s"])


def _chart(title: str, caption: str, draw: Callable[..., None], *data: object) -> str:
    image = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(figsize=(5.2, 4), layout="constrained")
        draw(figure.subplots(), *data)
        figure.savefig(image, format="svg")
    source = f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"
    picture = f'<img alt="{title}" src="{source}">'
    return f"<figure><h3>{title}</h3>{picture}<figcaption>{caption}</figcaption></figure>"


def _row(name: str, *cells: str) -> str:
    return (
        f'<tr><th scope="row">{_text(name)}</th>{"".join(f"<td>{_text(cell)}</td>" for cell in cells)}</tr>'
    )


def _text(text: str) -> str:
    return escape(printable(text))
