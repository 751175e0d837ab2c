"""`eegauthd evaluate`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import training_options
from eegauthd.cli.options import AsJson, Channels, comma_list
from eegauthd.cli.terminal import notify
from eegauthd.cli.training_options import check_outputs, refuse_options, with_window
from eegauthd.errors import UserError

app = typer.Typer()


class Protocol(StrEnum):
    OPEN_SET = "open-set"
    CLOSED_SET = "closed-set"
    CROSS_DAY = "cross-day"
    CONTINUOUS = "continuous"
    TAKEOVER = "takeover"
    WEARING = "wearing"


class Split(StrEnum):
    TIME = "time"
    RANDOM = "random"


class Tracking(StrEnum):
    PATIENT = "patient"
    STRICT = "strict"
    OFF = "off"


_OPEN, _VOUCHED = (Protocol.OPEN_SET, Protocol.CONTINUOUS), (Protocol.TAKEOVER, Protocol.WEARING)


@app.command()
def evaluate(
    manifest: Annotated[Path, Argument(help="A manifest, or a published data set's folder.")],
    arch: training_options.Archs = None,
    models: Annotated[
        list[str] | None, Option("--model", help="A shipped model or a bundle's path; repeat it to compare.")
    ] = None,
    protocol: Annotated[Protocol, Option(help="What to measure.")] = Protocol.OPEN_SET,
    recipe: training_options.RecipeFile = None,
    overrides: training_options.Overrides = None,
    window: training_options.Window = None,
    epochs: training_options.Epochs = None,
    seed: training_options.Seed = 0,
    channels: Channels = None,
    task: training_options.Tasks = None,
    split: Annotated[
        Split | None, Option(help="How closed-set picks its test: the latest time (default), or at random.")
    ] = None,
    samples_per_person: training_options.SamplesPerPerson = None,
    enrol_days: Annotated[
        int | None, Option(min=1, help="Enrol on this many sessions; 1 by default.")
    ] = None,
    enrol_wearings: Annotated[
        int | None, Option(min=1, help="Learn this many of each owner's sessions, or recordings, whole.")
    ] = None,
    guests: Annotated[int | None, Option(min=0, max=24, help="Give each owner this many guests.")] = None,
    false_accept_rate: Annotated[
        float | None, Option(min=1e-6, max=0.1, help="For continuous; 0.01 by default.")
    ] = None,
    tracking: Annotated[Tracking | None, Option(help="For takeover and wearing; patient by default.")] = None,
    setup: Annotated[
        str | None, Option(help="Do the same to all who are tested: line, floating, band-pass and more.")
    ] = None,
    off_head: Annotated[
        list[Path] | None, Option(metavar="FILE", help="For wearing: a recording of a headset on no head.")
    ] = None,
    scores: Annotated[Path | None, Option(help="Write every trial's score to this CSV file.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    as_json: AsJson = False,
    compute: training_options.Compute = "auto",
) -> None:
    """Measure architectures, or trained models, on recordings of several people."""
    archs = comma_list(arch) or (None,)
    if models:
        training = {"--arch": arch, "--recipe": recipe, "--set": overrides or None, "--window": window}
        training |= {"--epochs": epochs, "--samples-per-person": samples_per_person}
        refuse_options(training, "with --model nothing is trained")
    for given, protocols in (
        ({"--split": split}, [Protocol.CLOSED_SET]),
        ({"--enrol-days": enrol_days, "--enrol-wearings": enrol_wearings, "--guests": guests}, _OPEN),
        ({"--false-accept-rate": false_accept_rate}, [Protocol.CONTINUOUS]),
        ({"--tracking": tracking}, _VOUCHED),
        ({"--off-head": off_head or None}, [Protocol.WEARING]),
        ({"--setup": setup}, _OPEN + _VOUCHED),
    ):
        if protocol not in protocols:
            refuse_options(given, f"it is for --protocol {' or '.join(protocols)}")
    if enrol_wearings:
        refuse_options({"--enrol-days": enrol_days}, "--enrol-wearings takes its place")
    if protocol in (Protocol.CONTINUOUS, *_VOUCHED):
        refuse_options({"--scores": scores}, f"{protocol} yields decisions, not scores")
    if len(models or archs) > 1:
        refuse_options({"--scores": scores}, "a score file is for one model")
    if "any" in archs:
        raise UserError("train `any` on other data sets, then test it with --model")
    check_outputs([scores, report], [manifest, recipe, *(off_head or ())])

    import msgspec

    from eegauthd.config import Decision
    from eegauthd.evaluation.bench import Bench, fewest_people
    from eegauthd.evaluation.folds import Plan
    from eegauthd.evaluation.off_head import recorded
    from eegauthd.evaluation.summary import as_text
    from eegauthd.identity.model import Model, choose_model
    from eegauthd.recordings.datasets import MANIFEST_NAME
    from eegauthd.recordings.reader import open_recording
    from eegauthd.training.corpus import load_corpus
    from eegauthd.training.loop import Loop
    from eegauthd.training.recipe import Recipe, load_recipe

    if report:  # now, so that a missing extra is found before the work
        from eegauthd.evaluation.report import render

    loop, fewest = Loop(seed, compute), fewest_people(protocol, trains=not models)
    corpus = load_corpus(manifest, channels=comma_list(channels), tasks=comma_list(task), min_people=fewest)
    check_outputs([scores, report], [manifest / MANIFEST_NAME, *(entry.path for entry in corpus.entries)])
    subjects: list[Recipe | Model] = [choose_model(model, corpus.montage) for model in models or ()] or [
        load_recipe(each, recipe, with_window(overrides, window), epochs, samples_per_person)
        for each in archs
    ]
    chosen = {"false_accept_rate": false_accept_rate, "tracking": tracking and tracking.value}
    settings = msgspec.convert({key: value for key, value in chosen.items() if value}, Decision)
    plan = Plan(
        days=enrol_days or 1, wearings=enrol_wearings, guests=guests or 0, settings=settings, seed=seed
    )
    real = {file.stem: recorded((own := open_recording(file)).read(), own.rate) for file in off_head or ()}
    bench = partial(
        Bench,
        corpus=corpus,
        loop=loop,
        notify=notify,
        manifest=str(manifest),
        plan=plan,
        setup=setup,
        off_head=real,
        shuffle=split == Split.RANDOM,
    )
    results = [bench(subject=subject).run(protocol.value) for subject in subjects]
    summaries = [summary for summary, _ in results]
    print(
        msgspec.json.Encoder().encode_lines(summaries).decode().rstrip() if as_json else as_text(*summaries),
        flush=True,
    )
    if scores and (similarity := results[0][1].similarity):
        scores.write_text(similarity.csv(), encoding="utf-8")
    if report:
        report.write_text(render(results), encoding="utf-8")
