"""Which HTTP requests are answered: those for this address, from a listed origin, with the token."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field

from aiohttp import web

from eegauthd.errors import UserError

_ORIGIN = re.compile(r"([a-z][a-z0-9+.-]*)://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?/?")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def parse_origin(text: str) -> str:
    """An origin as a browser sends it (RFC 6454). Any site can pose as `null`, so that is none."""
    if not (parts := _ORIGIN.fullmatch(text.strip().lower())):
        raise UserError(f"`{text}` is not an origin, such as http://127.0.0.1:8000, with no path or wildcard")
    scheme, host, port = parts.groups("")
    return f"{scheme}://{host}{'' if port == _DEFAULT_PORTS.get(scheme) else port}"


@dataclass(frozen=True)
class Access:
    port: int
    origins: Collection[str]
    token: str = field(repr=False)

    def check(self, request: web.BaseRequest) -> dict[str, str]:
        """The headers of the answer to a GET that may have one. Any other answer is raised."""
        # A site whose name resolves to loopback is its own origin, but its name is still in Host.
        host = request.headers.get("Host", "").lower().removesuffix(f":{self.port}")
        if host not in ("127.0.0.1", "localhost", "[::1]"):
            raise web.HTTPMisdirectedRequest(text=f"the Host must be 127.0.0.1:{self.port}\n")
        headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
        if (origin := request.headers.get("Origin")) is not None:
            if origin not in self.origins:
                raise web.HTTPForbidden(text="this origin is not listed with --origin\n")
            headers["Access-Control-Allow-Origin"] = origin
        if request.method == "OPTIONS":  # a browser asks, without the token, whether it may send it
            raise web.HTTPNoContent(headers=headers | {"Access-Control-Allow-Headers": "Authorization"})
        if not secrets.compare_digest(_token_of(request).encode("ascii", "replace"), self.token.encode()):
            raise web.HTTPUnauthorized(
                headers=headers | {"WWW-Authenticate": "Bearer"},
                text="the token is missing or wrong; send `Authorization: Bearer TOKEN` or `?token=TOKEN`\n",
            )
        if request.method != "GET":
            raise web.HTTPMethodNotAllowed(request.method, ["GET"], headers=headers, text="it is read-only\n")
        return headers


def _token_of(request: web.BaseRequest) -> str:
    """From the header, or from the query, since a browser's EventSource can set no header."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.query.get("token", "")
