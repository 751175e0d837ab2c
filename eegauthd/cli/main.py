"""The `eegauthd` command."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from eegauthd.cli import commands
from eegauthd.errors import UserError
from eegauthd.text import printable

TASKS = {
    "Get started": ("setup", "demo", "devices", "doctor"),
    "Every day": ("run", "vouch", "guard", "status", "dashboard", "service"),
    "Recognition by EEG": ("enroll", "users", "check"),
    "For other programs": ("events", "bridge", "keys"),
    "Recordings and models": ("record", "inspect", "replay", "verify", "train", "evaluate"),
}


class _ByTask(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each command under its task, with the whole first paragraph of its help."""
        rest = dict(self.commands)
        groups = {
            task: {name: rest.pop(name) for name in names if name in rest} for task, names in TASKS.items()
        }
        width = max(map(len, self.commands))
        for task, group in (groups | {"Other": rest}).items():
            rows = [(name.ljust(width), (each.help or "").split("\n\n")[0]) for name, each in group.items()]
            if rows:
                with formatter.section(task):
                    formatter.write_dl(rows)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"eegauthd {version('eegauthd')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


def build_app(command: str | None = None) -> typer.Typer:
    """All commands; or, which starts sooner, just `command` if there is one of that name."""
    app = typer.Typer(
        help="Says, continuously, who is wearing an EEG headset. Without a command, it does `run`.",
        cls=_ByTask,
        callback=_options,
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
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help", "--version")):
        arguments.insert(0, "run")
    try:
        build_app(arguments[0])(arguments, prog_name="eegauthd")
    except (UserError, OSError) as error:
        sys.exit(f"eegauthd: {printable(str(error))}")
    except ModuleNotFoundError as error:
        sys.exit(f"eegauthd: this needs {error.name}; in the source folder, run `pip install '.[research]'`")
