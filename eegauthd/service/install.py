"""Writes the shipped systemd units, with this installation's paths in them."""

import os
import sys
from importlib import resources
from pathlib import Path

import platformdirs

import eegauthd
from eegauthd.config import load_config
from eegauthd.errors import UserError
from eegauthd.paths import Paths

SYSTEM_STEPS = (
    "useradd --system --user-group --groups dialout --home-dir /var/lib/eegauthd eegauthd",
    "systemctl daemon-reload",
    "systemctl enable --now eegauthd",
)
USER_STEPS = ("systemctl --user daemon-reload", "systemctl --user enable --now eegauthd eegauthd-guard")

_SYSTEM_UNITS = {"eegauthd.service": "eegauthd-system.service"}  # installed name: shipped name
_USER_UNITS = {name: name for name in ("eegauthd.service", "eegauthd-guard.service")}
_SHIPPED_START = "ExecStart=/usr/bin/env eegauthd "
_LOCATIONS = ("EEGAUTHD_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_HOMES = ("/home", "/root", "/run/user")


def install(*, system: bool, config: Path | None, folder: Path | None, force: bool) -> list[Path]:
    if config is not None:
        load_config(Paths.from_environment(), config)
    if folder is None:
        folder = Path("/etc/systemd/system") if system else platformdirs.user_config_path("systemd") / "user"
    names = _SYSTEM_UNITS if system else _USER_UNITS
    units = {folder / name: _render(shipped, system, config) for name, shipped in names.items()}
    for file, text in units.items():
        if not force and file.exists() and file.read_bytes() != text.encode():
            raise UserError(f"{file} is there already and differs; --force replaces it")
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in units.items():
        file.write_bytes(text.encode())
    return list(units)


def _render(shipped: str, system: bool, config: Path | None) -> str:
    lines = []
    for line in resources.files("eegauthd.units").joinpath(shipped).read_text().splitlines():
        if line.startswith(_SHIPPED_START):
            lines += [] if system else _environment()
            lines.append(_start(line.removeprefix(_SHIPPED_START), config))
        elif line == "ProtectHome=yes" and _needs_a_home(config):
            lines.append("ProtectHome=read-only")
        else:
            lines.append(line)
    return "\n".join(lines) + "\n"


def _start(arguments: str, config: Path | None) -> str:
    """-P keeps the working folder, which is the user's home, off the import path."""
    option = "" if config is None else f" --config {_quoted(str(config.absolute()).replace('$', '$$'))}"
    return f"ExecStart={_quoted(sys.executable)} -P -m eegauthd {arguments}{option}"


def _environment() -> list[str]:
    """The service manager does not inherit the shell's idea of where things are."""
    folders = {name: Path(os.environ[name]).absolute() for name in _LOCATIONS if os.environ.get(name)}
    return [f"Environment={_quoted(f'{name}={folder}')}" for name, folder in folders.items()]


def _needs_a_home(config: Path | None) -> bool:
    needed = [Path(sys.executable), Path(eegauthd.__file__), *([config.absolute()] if config else [])]
    return any(
        each.is_relative_to(home) for path in needed for each in (path, path.resolve()) for home in _HOMES
    )


def _quoted(word: str) -> str:
    """One word of a unit file; see systemd.syntax(7)."""
    if not word.isprintable():
        raise UserError(f"{word} cannot be written in a unit")
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
