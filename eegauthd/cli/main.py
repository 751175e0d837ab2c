"""The `eegauthd` command."""

import pkgutil
import sys
from importlib import import_module

import typer

from eegauthd.cli import commands
from eegauthd.errors import UserError, printable


def build_app(command: str | None = None) -> typer.Typer:
    """All commands; or, which starts sooner, just `command` if there is one of that name."""
    app = typer.Typer(
        help="Says, continuously, who is wearing an EEG headset. Without a command, it does `run`.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [command] if command in names else names:
        app.add_typer(import_module(f"{commands.__name__}.{name}").app)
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
        build_app(arguments[0])(arguments, prog_name="eegauthd")
    except (UserError, OSError) as error:
        sys.exit(f"eegauthd: {printable(str(error))}")
    except ModuleNotFoundError as error:
        sys.exit(f"eegauthd: this needs {error.name}; try `pip install 'eegauthd[research]'`")
