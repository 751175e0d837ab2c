"""Where config, state and sockets live: by XDG, or all under `EEGAUTHD_HOME`."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs


@dataclass(frozen=True)
class Paths:
    config: Path
    state: Path
    runtime: Path

    @classmethod
    def under(cls, home: Path) -> Self:
        home = home.absolute()
        return cls(config=home, state=home / "state", runtime=home / "run")

    @classmethod
    def from_environment(cls) -> Self:
        if home := os.environ.get("EEGAUTHD_HOME"):
            return cls.under(Path(home))
        folders = platformdirs.PlatformDirs("eegauthd")
        with warnings.catch_warnings(action="ignore"):  # of its private stand-in for an unset XDG_RUNTIME_DIR
            return cls(folders.user_config_path, folders.user_state_path, folders.user_runtime_path)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def profiles(self) -> Path:
        return self.config / "devices"

    @property
    def events_socket(self) -> Path:
        return self.runtime / "events"

    @property
    def control_socket(self) -> Path:
        return self.runtime / "control"

    @property
    def events_endpoint(self) -> str:
        return f"ipc://{self.events_socket}"

    @property
    def control_endpoint(self) -> str:
        return f"ipc://{self.control_socket}"
