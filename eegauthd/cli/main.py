"""The `eegauthd` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from eegauthd.cli import commands
from eegauthd.errors import UserError, printable


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Says, continuously, who is wearing an EEG headset. Without a command, it does `run`.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        app.add_typer(import_module(module.name).app)
    return app


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        from importlib.metadata import version

        print(f"eegauthd {version('eegauthd')}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments.insert(0, "run")
    try:
        build_app()(arguments, prog_name="eegauthd")
    except (UserError, OSError) as error:
        sys.exit(f"eegauthd: {printable(str(error))}")
    except ModuleNotFoundError as error:
        sys.exit(f"eegauthd: this needs {error.name}; try `pip install 'eegauthd[research]'`")
