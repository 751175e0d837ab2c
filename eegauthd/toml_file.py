"""Reads the TOML files that users write: configs, headset profiles and recipes."""

import tomllib
from functools import reduce
from importlib.resources.abc import Traversable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from eegauthd.errors import UserError

_Settings = TypeVar("_Settings", bound=msgspec.Struct)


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


def convert(settings: dict[str, Any], kind: type[_Settings]) -> _Settings:
    """`msgspec.convert`, but one of a setting's fixed choices may be in any letter case, as in "CUDA"."""
    return msgspec.convert(_respelt(settings, inspect.type_info(kind)), kind)


def _respelt(value: Any, kind: inspect.Type | None) -> Any:
    if isinstance(kind, inspect.UnionType):
        return reduce(_respelt, kind.types, value)
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        types = {field.encode_name: field.type for field in kind.fields}
        return {key: _respelt(item, types.get(key)) for key, item in value.items()}
    if isinstance(kind, inspect.VarTupleType) and isinstance(value, list):
        return [_respelt(item, kind.item_type) for item in value]
    if isinstance(kind, inspect.LiteralType) and isinstance(value, str):
        return {str(choice).lower(): choice for choice in kind.values}.get(value.lower(), value)
    return value
