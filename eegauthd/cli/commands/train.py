"""`eegauthd train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eegauthd.cli import training_options
from eegauthd.cli.options import AsJson, Channels, comma_list
from eegauthd.cli.terminal import notify
from eegauthd.cli.training_options import refuse_options, with_window
from eegauthd.errors import UserError
from eegauthd.text import printable

app = typer.Typer()


@app.command()
def train(
    manifests: Annotated[
        list[Path],
        Argument(metavar="MANIFEST...", help="A manifest or a data set's folder; several for --arch any."),
    ],
    out: Annotated[Path, Option(help="The bundle's folder: new, empty, or an earlier bundle.")],
    arch: training_options.Arch = None,
    recipe: training_options.RecipeFile = None,
    overrides: training_options.Overrides = None,
    window: training_options.Window = None,
    epochs: training_options.Epochs = None,
    seed: training_options.Seed = 0,
    channels: Channels = None,
    task: training_options.Tasks = None,
    samples_per_person: training_options.SamplesPerPerson = None,
    compute: training_options.Compute = "auto",
    as_json: AsJson = False,
) -> None:
    """Train a model on recordings of many people. After an interruption, run it again to carry on."""
    if arch == "any":
        settings = {"--recipe": recipe, "--set": overrides or None, "--window": window, "--epochs": epochs}
        refuse_options(settings | {"--samples-per-person": samples_per_person}, "`any` has fixed settings")
    elif len(manifests) > 1:
        raise UserError("only --arch any learns from several manifests")

    import json
    from functools import partial

    from eegauthd.training import destination
    from eegauthd.training.corpus import load_corpus
    from eegauthd.training.loop import Loop
    from eegauthd.training.prior import train_prior
    from eegauthd.training.recipe import load_recipe
    from eegauthd.training.train import FEWEST_TO_CALIBRATE
    from eegauthd.training.train import train as train_bundle

    out = out.resolve()
    destination.check_destination(out)
    checkpoint = destination.checkpoint_folder(out)
    loop = Loop(seed, compute, checkpoint)
    load = partial(load_corpus, channels=comma_list(channels), tasks=comma_list(task))
    if arch == "any":
        bundle = train_prior([load(manifest) for manifest in manifests], notify)
    else:
        chosen = load_recipe(arch, recipe, with_window(overrides, window), epochs, samples_per_person)
        if hasattr(chosen.options, "epochs"):
            destination.check_folder(checkpoint)
        corpus = load(manifests[0], min_people=FEWEST_TO_CALIBRATE)
        notify(f"training {chosen.arch} on {len(corpus.people)} people, {corpus.montage}")
        bundle = train_bundle(corpus, chosen, loop, name=out.name, notify=notify)
    destination.install(bundle, out)
    loop.discard_checkpoint()
    if as_json:
        print(json.dumps({"path": str(out), "id": bundle.id, "notes": bundle.description.notes}))
    else:
        print(printable(f"Saved {out}, a model for {bundle.montage or 'any headset'}."))
