"""Reads the TOML files that users write: configs, headset profiles and recipes."""

import tomllib
from importlib.resources.abc import Traversable
from typing import Any

from eegauthd.errors import UserError


def read_toml(file: Traversable, max_bytes: int) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            content = stream.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise UserError(f"{file} is too large: it may have at most {max_bytes} bytes")
        return tomllib.loads(content.decode("utf-8-sig"))
    except RecursionError:
        raise UserError(f"{file}: it is nested too deeply") from None
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text") from None
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from error
    except ValueError as error:
        raise UserError(f"{file}: {error}") from error
